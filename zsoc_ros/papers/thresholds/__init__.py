"""The OpenGCN paper: training the estimators of distance thresholds, and their benchmark."""
