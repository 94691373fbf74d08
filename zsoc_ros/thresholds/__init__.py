"""Image-to-image distance thresholds, estimated from embeddings that have no labels."""

# The estimators' names are apart from their slow imports, so that a command starts fast.
NEIGHBOURS = "neighbours"
OPENGCN = "opengcn"
CLUSTERS = "clusters"
ESTIMATORS = (NEIGHBOURS, OPENGCN, CLUSTERS)
DEFAULT = NEIGHBOURS
