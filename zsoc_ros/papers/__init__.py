"""The two papers: their benchmarks, data sets, baselines and training. No robot imports it."""
