"""Frames, targets, results and the decision rules. Needs NumPy alone."""
