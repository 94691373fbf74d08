"""From a label or examples to a target: its negatives, its vectors, and its file."""
