"""Measures the method and the pipeline: data sets, tasks, metrics and reports."""
