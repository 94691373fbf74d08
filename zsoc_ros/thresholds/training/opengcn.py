"""Trains OpenGCN in two stages: all of it, then the pair head alone on other classes."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from zsoc_ros.models.opengcn import OpenGcn
from zsoc_ros.thresholds.training.batches import Graph, Pairs
from zsoc_ros.thresholds.training.descent import descend
from zsoc_ros.thresholds.training.losses import balanced_loss, curve_loss, plain_loss

_DENSITY_WEIGHT = 10
_CURVE_WEIGHT = 20
_GRAPHS_A_TUNING_STEP = 4
_PRE_RATE = 0.005
_TUNE_RATE = 0.002


class Objective(NamedTuple):
    """The ablations switch its parts off."""

    balanced: bool = True
    average_density: bool = True
    neighbourhood_density: bool = True
    curves: bool = True

    def on_pairs(self, network: OpenGcn, states: Tensor, pairs: Pairs, curves=True) -> Tensor:
        logits = network.connect(states, pairs.first, pairs.second, pairs.features)
        loss = (balanced_loss if self.balanced else plain_loss)(logits, pairs)
        return loss + _CURVE_WEIGHT * curve_loss(logits, pairs) if self.curves and curves else loss

    def on_graph(self, network: OpenGcn, graph: Graph) -> Tensor:
        states = network.encode(graph.nodes, graph.edges.float())
        average, neighbourhood = network.densities(states)
        return self.on_pairs(network, states, graph.pairs, False) + _DENSITY_WEIGHT * (
            self.average_density * mse_loss(average, graph.average_density)
            + self.neighbourhood_density * mse_loss(neighbourhood, graph.neighbourhood_density)
        )


def pretrain(graphs: Sequence[Graph], steps: int, objective: Objective) -> OpenGcn:
    nodes = torch.cat([graph.nodes for graph in graphs])
    edges = torch.cat([graph.edges[-1].float() for graph in graphs])
    pairs = torch.cat([graph.pairs.features for graph in graphs])
    network = OpenGcn(nodes.shape[1], edges.shape[1], pairs.shape[1])
    network.node_scale.fit(nodes)
    network.edge_scale.fit(edges)
    network.pair_scale.fit(pairs)

    def loss() -> Tensor:
        return objective.on_graph(network, graphs[int(torch.randint(len(graphs), ()))])

    descend(network.parameters(), loss, steps, _PRE_RATE, "Pretraining OpenGCN")
    return network


def fine_tune(
    pretrained: OpenGcn, graphs: Sequence[Graph], steps: int, objective: Objective
) -> OpenGcn:
    network = copy.deepcopy(pretrained)
    with torch.no_grad():
        states = [network.encode(graph.nodes, graph.edges.float()) for graph in graphs]

    def loss() -> Tensor:
        chosen = torch.randint(len(graphs), (_GRAPHS_A_TUNING_STEP,)).tolist()
        losses = [objective.on_pairs(network, states[each], graphs[each].pairs) for each in chosen]
        return torch.stack(losses).mean()

    descend(network.pair_head.parameters(), loss, steps, _TUNE_RATE, "Fine-tuning OpenGCN")
    return network
