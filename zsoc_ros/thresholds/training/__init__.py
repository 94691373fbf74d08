"""Fitting the learned estimators. It lies this low because the benchmark trains them too."""
