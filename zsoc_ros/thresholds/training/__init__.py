"""Training the learned estimators."""
