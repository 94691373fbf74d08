"""Labelled data: class folders, published sets and truth files."""
