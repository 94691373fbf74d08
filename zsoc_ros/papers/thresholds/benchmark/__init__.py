"""The benchmark of the OpenGCN paper: how well TPR and TNR curves are estimated without labels."""
