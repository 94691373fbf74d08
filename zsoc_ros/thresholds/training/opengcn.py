"""Trains OpenGCN in two stages: all of it, then the pair head alone on other classes."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from zsoc_ros.thresholds.opengcn import OpenGcn
from zsoc_ros.thresholds.training.batches import Graph, Pairs
from zsoc_ros.thresholds.training.descent import descend
from zsoc_ros.thresholds.training.losses import balanced_loss, curve_loss, plain_loss

_DENSITY_WEIGHT = 10
_CURVE_WEIGHT = 20
_GRAPHS_A_TUNING_STEP = 4
_PRETRAINING_RATE = 0.005
_TUNING_RATE = 0.002


class Objective(NamedTuple):
    """The ablations switch its parts off."""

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
    nodes = torch.cat([graph.nodes for graph in graphs])
    edges = torch.cat([graph.edges[-1].float() for graph in graphs])
    pairs = torch.cat([graph.pairs.features for graph in graphs])
    network = OpenGcn(nodes.shape[1], edges.shape[1], pairs.shape[1])
    network.node_scale.fit(nodes)
    network.edge_scale.fit(edges)
    network.pair_scale.fit(pairs)

    def loss() -> Tensor:
        return objective.for_pretraining(network, graphs[int(torch.randint(len(graphs), ()))])

    descend(network.parameters(), loss, steps, _PRETRAINING_RATE, "Pretraining OpenGCN")
    return network


def fine_tune(
    pretrained: OpenGcn, graphs: Sequence[Graph], steps: int, objective: Objective
) -> OpenGcn:
    network = copy.deepcopy(pretrained)
    with torch.no_grad():
        states = [network.encode(graph.nodes, graph.edges.float()) for graph in graphs]

    def loss() -> Tensor:
        chosen = torch.randint(len(graphs), (_GRAPHS_A_TUNING_STEP,)).tolist()
        losses = [
            objective.for_tuning(network, states[each], graphs[each].pairs) for each in chosen
        ]
        return torch.stack(losses).mean()

    descend(network.pair_head.parameters(), loss, steps, _TUNING_RATE, "Fine-tuning OpenGCN")
    return network
