"""Trains the `neighbours` estimator: several small networks side by side."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from zsoc_ros.thresholds.opengcn import Standardise
from zsoc_ros.thresholds.training.batches import Pairs
from zsoc_ros.thresholds.training.descent import descend, tensors_of
from zsoc_ros.thresholds.training.losses import balanced_loss, curve_loss
from zsoc_ros.thresholds.weights_file import Tensors

_NETWORKS = 4
_WIDTH = 32
_MIXTURES_A_STEP = 4
_CURVE_WEIGHT = 20
_RATE = 0.01


class Ensemble(Standardise):
    def __init__(self, size: int) -> None:
        super().__init__(size)
        shapes = list(pairwise((size, _WIDTH, _WIDTH, 1)))
        self.weights = nn.ParameterList(
            torch.randn(_NETWORKS, rows, columns) / (2 * rows) ** 0.5 for rows, columns in shapes
        )
        self.biases = nn.ParameterList(torch.zeros(_NETWORKS, 1, columns) for _, columns in shapes)

    def forward(self, rows: Tensor) -> Tensor:
        """Takes networks x pairs x features, and gives each network's log-odds."""
        values = super().forward(rows)
        for layer, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = torch.baddbmm(biases, values.relu() if layer else values, weights)
        return values[..., 0]


def train_neighbours(lessons: Sequence[Pairs], steps: int) -> Tensors:
    everything = Pairs(*map(torch.stack, zip(*lessons, strict=True)))
    ensemble = Ensemble(everything.features.shape[-1])
    ensemble.fit(everything.features.flatten(0, 1))

    def loss() -> Tensor:
        # Each network gets mixtures of its own, so that their errors differ.
        chosen = torch.randint(len(lessons), (_NETWORKS, _MIXTURES_A_STEP))
        pairs = Pairs(*(each[chosen] for each in everything))
        logits = ensemble(pairs.features.flatten(1, 2)).view_as(pairs.same)
        return balanced_loss(logits, pairs) + _CURVE_WEIGHT * curve_loss(logits, pairs)

    descend(ensemble.parameters(), loss, steps, _RATE, "Training neighbours")
    return tensors_of(ensemble)
