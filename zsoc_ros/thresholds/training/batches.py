"""A mixture as tensors: a weighted sample of its pairs, and a graph over some of its vectors."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from zsoc_ros.core.arrays import Floats, Indices
from zsoc_ros.thresholds.curves import distance_bins
from zsoc_ros.thresholds.evidence import Evidence
from zsoc_ros.thresholds.opengcn import GRAPH_SIZE
from zsoc_ros.thresholds.training.labelled import Labelled

_SAME_PAIRS = 384
_OTHER_PAIRS = 640
_PER_CLASS = 4


class Pairs(NamedTuple):
    """With their weights these stand for all pairs, of which most are plainly unlike."""

    first: Tensor
    second: Tensor
    features: Tensor
    same: Tensor
    weights: Tensor
    bins: Tensor


class Graph(NamedTuple):
    nodes: Tensor
    edges: Tensor
    pairs: Pairs
    average_density: Tensor
    neighbourhood_density: Tensor


def densities(cosines: Floats, labels: Indices) -> tuple[Floats, Floats]:
    """Return s_avg and s_nbr for each node, whose neighbourhood is all the other nodes."""
    a = cosines * ~np.eye(len(labels), dtype=bool)
    e = (labels[:, None] == labels).astype(np.float32)
    others = len(labels) - 1
    return (a * e).sum(axis=1) / others, (a * (2 * e - 1)).sum(axis=1) / others


def class_balanced_rows(world: Labelled, rng: Generator) -> Indices:
    """Four of each class. With too few classes to fill a graph, each gives four more."""
    places = np.empty(len(world.labels))
    for rows in world.members:
        places[rng.permutation(rows)] = np.arange(len(rows)) // _PER_CLASS + rng.random()
    return np.argsort(places)[:GRAPH_SIZE]


def random_rows(world: Labelled, rng: Generator) -> Indices:
    return rng.permutation(len(world.labels))[:GRAPH_SIZE]


def sample_pairs(
    evidence: Evidence, labels: Indices, rows: Indices, rng: Generator
) -> Pairs | None:
    """Return None if the pairs among `rows` are all of one sort, which teaches nothing."""
    first, second = np.triu_indices(len(rows), 1)
    same = labels[rows[first]] == labels[rows[second]]
    if same.all() or not same.any():
        return None
    nearness = 1 / (evidence.ranks[rows[first], rows[second]] + 5.0).astype(np.float64)
    chosen, weights = [], []
    for count, chances in ((_SAME_PAIRS, same * 1.0), (_OTHER_PAIRS, ~same * nearness)):
        # Evenly spaced draws vary less than independent ones.
        ends = np.cumsum(chances)
        drawn = np.searchsorted(
            ends, (np.arange(count) + rng.uniform(0.01, 0.99)) * ends[-1] / count
        )
        chosen.append(drawn)
        weights.append(ends[-1] / (count * chances[drawn] * len(same)))
    drawn = np.concatenate(chosen)
    first, second = first[drawn], second[drawn]
    arrays = (
        first,
        second,
        evidence.pairs(rows[first], rows[second]),
        same[drawn].astype(np.float32),
        np.concatenate(weights).astype(np.float32),
        distance_bins(evidence.cosines[rows[first], rows[second]]),
    )
    return Pairs(*map(torch.from_numpy, arrays))


def sample_graph(
    evidence: Evidence, labels: Indices, rows: Indices, rng: Generator
) -> Graph | None:
    pairs = sample_pairs(evidence, labels, rows, rng)
    if not pairs:
        return None
    average, neighbourhood = densities(evidence.cosines[np.ix_(rows, rows)], labels[rows])
    return Graph(
        torch.from_numpy(evidence.nodes[rows]),
        torch.from_numpy(evidence.edges(rows)).half(),
        pairs,
        torch.from_numpy(average),
        torch.from_numpy(neighbourhood),
    )
