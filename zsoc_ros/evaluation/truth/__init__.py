"""Ground truth for evaluations: boxes on frames, or intervals of time."""
