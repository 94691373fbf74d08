"""What was really there, as people label it: boxes on frames, or intervals of time."""
