"""Measures the pipeline on recordings: truth, metrics, speed and reports."""
