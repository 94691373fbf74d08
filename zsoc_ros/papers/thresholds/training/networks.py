"""The training loops and losses of the two learned estimators, `neighbours` and OpenGCN."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss

from zsoc_ros.papers.thresholds.training.batches import Graph, Pairs
from zsoc_ros.support.progress import progress
from zsoc_ros.thresholds.curves import GRID, STEP
from zsoc_ros.thresholds.opengcn import OpenGcn, Standardise
from zsoc_ros.thresholds.weights_file import Tensors

_CURVE_WEIGHT = 20

# The estimator `neighbours`
_NETWORKS = 4
_WIDTH = 32
_MIXTURES_A_STEP = 4
_NEIGHBOURS_RATE = 0.01

# OpenGCN
_DENSITY_WEIGHT = 10
_GRAPHS_A_TUNING_STEP = 4
_PRETRAINING_RATE = 0.005
_TUNING_RATE = 0.002


class Ensemble(Standardise):
    """The `neighbours` estimator: several small networks side by side."""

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


def train_neighbours(mixtures: Sequence[Pairs], steps: int) -> Tensors:
    everything = Pairs(*map(torch.stack, zip(*mixtures, strict=True)))
    ensemble = Ensemble(everything.features.shape[-1])
    ensemble.fit(everything.features.flatten(0, 1))

    def loss() -> Tensor:
        # Each network gets mixtures of its own, so that their errors differ.
        chosen = torch.randint(len(mixtures), (_NETWORKS, _MIXTURES_A_STEP))
        pairs = Pairs(*(each[chosen] for each in everything))
        logits = ensemble(pairs.features.flatten(1, 2)).view_as(pairs.same)
        return balanced_loss(logits, pairs) + _CURVE_WEIGHT * curve_loss(logits, pairs)

    optimise(ensemble.parameters(), loss, steps, _NEIGHBOURS_RATE, "Training neighbours")
    return tensors_of(ensemble)


class Objective(NamedTuple):
    """The terms of OpenGCN's loss, which the ablations switch off."""

    balanced: bool = True
    average_density: bool = True
    neighbourhood_density: bool = True
    curves: bool = True

    def for_tuning(self, network: OpenGcn, states: Tensor, pairs: Pairs) -> Tensor:
        logits = network.connect(states, pairs.first, pairs.second, pairs.features)
        on_curves = self.curves * _CURVE_WEIGHT * curve_loss(logits, pairs)
        return self._connectivity(logits, pairs) + on_curves

    def for_pretraining(self, network: OpenGcn, graph: Graph) -> Tensor:
        states, pairs = network.encode(graph.nodes, graph.edges.float()), graph.pairs
        logits = network.connect(states, pairs.first, pairs.second, pairs.features)
        average, neighbourhood = network.densities(states)
        return self._connectivity(logits, pairs) + _DENSITY_WEIGHT * (
            self.average_density * mse_loss(average, graph.average_density)
            + self.neighbourhood_density * mse_loss(neighbourhood, graph.neighbourhood_density)
        )

    def _connectivity(self, logits: Tensor, pairs: Pairs) -> Tensor:
        return (balanced_loss if self.balanced else plain_loss)(logits, pairs)


def pretrain(graphs: Sequence[Graph], steps: int, objective: Objective) -> OpenGcn:
    """The first stage trains the whole network."""
    nodes = torch.cat([graph.nodes for graph in graphs])
    edges = torch.cat([graph.edges[-1].float() for graph in graphs])
    pairs = torch.cat([graph.pairs.features for graph in graphs])
    network = OpenGcn(nodes.shape[1], edges.shape[1], pairs.shape[1])
    network.node_scale.fit(nodes)
    network.edge_scale.fit(edges)
    network.pair_scale.fit(pairs)

    def loss() -> Tensor:
        return objective.for_pretraining(network, graphs[int(torch.randint(len(graphs), ()))])

    optimise(network.parameters(), loss, steps, _PRETRAINING_RATE, "Pretraining OpenGCN")
    return network


def fine_tune(
    pretrained: OpenGcn, graphs: Sequence[Graph], steps: int, objective: Objective
) -> OpenGcn:
    """The second stage trains the pair head alone, on other classes."""
    network = copy.deepcopy(pretrained)
    with torch.no_grad():
        states = [network.encode(graph.nodes, graph.edges.float()) for graph in graphs]

    def loss() -> Tensor:
        chosen = torch.randint(len(graphs), (_GRAPHS_A_TUNING_STEP,)).tolist()
        losses = [
            objective.for_tuning(network, states[each], graphs[each].pairs) for each in chosen
        ]
        return torch.stack(losses).mean()

    optimise(network.pair_head.parameters(), loss, steps, _TUNING_RATE, "Fine-tuning OpenGCN")
    return network


# The losses. Each tensor's last axis runs over one mixture's pairs.


def balanced_loss(logits: Tensor, pairs: Pairs) -> Tensor:
    """Cross-entropy, averaged apart over the same-class pairs and over the others.

    That treats half of all pairs as same-class. Taking the true odds off the logits here
    corrects for it, so that what the network gives is a probability as it stands.
    """
    same, other = pairs.weights * pairs.same, pairs.weights * (1 - pairs.same)
    same_total, other_total = same.sum(-1, keepdim=True), other.sum(-1, keepdim=True)
    errors = _cross_entropy(logits - (same_total / other_total).log(), pairs)
    return (errors * (same / same_total + other / other_total)).sum(-1).mean()


def plain_loss(logits: Tensor, pairs: Pairs) -> Tensor:
    return (_cross_entropy(logits, pairs) * pairs.weights).sum(-1).mean()


def curve_loss(logits: Tensor, pairs: Pairs) -> Tensor:
    """The area between the estimated and the true TPR curve, plus that for the TNR."""
    chances, loss = logits.sigmoid(), torch.zeros(())
    for estimated, true in ((chances, pairs.same), (1 - chances, 1 - pairs.same)):
        gaps = _shares(estimated * pairs.weights) - _shares(true * pairs.weights)
        by_bin = gaps.new_zeros(*gaps.shape[:-1], len(GRID)).scatter_add(-1, pairs.bins, gaps)
        loss = loss + STEP * by_bin.cumsum(-1).abs().sum(-1).mean()
    return loss


def _cross_entropy(logits: Tensor, pairs: Pairs) -> Tensor:
    return binary_cross_entropy_with_logits(logits, pairs.same, reduction="none")


def _shares(weights: Tensor) -> Tensor:
    return weights / weights.sum(-1, keepdim=True).clamp_min(1e-12)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


def optimise(
    parameters: Iterable[Tensor], loss: Callable[[], Tensor], steps: int, rate: float, title: str
) -> None:
    parameters = list(parameters)
    optimiser = torch.optim.AdamW(parameters, rate, weight_decay=0.05, foreach=True)
    warm_up = max(steps // 10, 1)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / warm_up, 1 - step / steps)
    )
    for _ in progress(range(steps), title):
        optimiser.zero_grad()
        loss().backward()
        nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        optimiser.step()
        schedule.step()


def tensors_of(network: nn.Module) -> Tensors:
    return {name: tensor.numpy().copy() for name, tensor in network.state_dict().items()}
