"""The linear layer that turns a trunk's features into embeddings, as in the OpenGCN paper."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from zsoc_ros.core.arrays import unit
from zsoc_ros.papers.thresholds.labelled import LabelledVectors
from zsoc_ros.papers.thresholds.training.batches import class_balanced_rows
from zsoc_ros.papers.thresholds.training.networks import optimise, seeded
from zsoc_ros.thresholds.opengcn import GRAPH_SIZE

_WIDTH = 128
_EPOCHS = 50
_RATE = 0.0003
_TEMPERATURE = 0.01

Projection = Callable[[LabelledVectors], LabelledVectors]


def train_projection(training: LabelledVectors, seed: int) -> Projection:
    rng, mean = np.random.default_rng(seed), training.vectors.mean(axis=0)
    features, labels = torch.from_numpy(training.vectors - mean), torch.from_numpy(training.labels)
    with seeded(seed):
        layer = nn.Linear(len(mean), _WIDTH, bias=False)

    def loss() -> Tensor:
        rows = torch.from_numpy(class_balanced_rows(training, rng))
        return 1 - smooth_ap(nn.functional.normalize(layer(features[rows])), labels[rows])

    steps = math.ceil(_EPOCHS * len(labels) / GRAPH_SIZE)
    optimise(layer.parameters(), loss, steps, _RATE, "Training the embedding")
    weights = layer.weight.detach().numpy().T
    return lambda data: LabelledVectors(unit((data.vectors - mean) @ weights), data.labels)


def smooth_ap(vectors: Tensor, labels: Tensor) -> Tensor:
    """Smooth-AP (Brown et al., 2020): the mean average precision, with sigmoids for the ranks."""
    is_other = ~torch.eye(len(labels), dtype=torch.bool)
    same, cosines = (labels[:, None] == labels) & is_other, vectors @ vectors.T
    queries, hits = same.nonzero().T
    ahead = ((cosines[queries] - cosines[queries, hits, None]) / _TEMPERATURE).sigmoid()
    ahead = ahead * is_other[queries] * is_other[hits]
    precisions = (1 + (ahead * same[queries]).sum(dim=1)) / (1 + ahead.sum(dim=1))
    return (precisions / same.sum(dim=1)[queries]).sum() / same.any(dim=1).sum()
