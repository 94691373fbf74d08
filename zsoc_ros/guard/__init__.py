"""The learned second stage: the evidence that it weighs, and its vetoes."""
