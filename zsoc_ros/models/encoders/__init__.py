"""CLIP models, which embed crops and texts."""
