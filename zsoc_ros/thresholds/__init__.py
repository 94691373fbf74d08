"""Image-to-image distance thresholds, estimated from embeddings that have no labels."""
