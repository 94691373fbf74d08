"""From a box's embedding to a verdict. Start with decider.py."""
