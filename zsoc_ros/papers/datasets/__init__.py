"""Labelled pictures: class folders and the published sets."""
