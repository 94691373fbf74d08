"""The estimators' names, apart from their code, so that a command line parses at once."""

NEIGHBOURS = "neighbours"
OPENGCN = "opengcn"
CLUSTERS = "clusters"
ESTIMATORS = (NEIGHBOURS, OPENGCN, CLUSTERS)
DEFAULT = NEIGHBOURS
