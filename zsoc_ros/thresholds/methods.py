"""The estimators' names, kept apart from their slow imports so that a command starts fast."""

NEIGHBOURS = "neighbours"
OPENGCN = "opengcn"
CLUSTERS = "clusters"
ESTIMATORS = (NEIGHBOURS, OPENGCN, CLUSTERS)
DEFAULT = NEIGHBOURS
