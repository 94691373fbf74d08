"""Scores the pipeline on labelled bags, videos and pictures."""
