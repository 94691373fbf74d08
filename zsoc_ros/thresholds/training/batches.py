"""Turns mixtures of classes into training batches: weighted samples of pairs, and graphs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from zsoc_ros.core.arrays import Floats, Indices
from zsoc_ros.progress import progress
from zsoc_ros.thresholds.curves import distance_bins
from zsoc_ros.thresholds.features import SampleFeatures
from zsoc_ros.thresholds.labelled import LabelledVectors
from zsoc_ros.thresholds.opengcn import GRAPH_SIZE
from zsoc_ros.thresholds.training.mixtures import mixture

_SAME_PAIRS = 384
_OTHER_PAIRS = 640
_PER_CLASS = 4


class Pairs(NamedTuple):
    """An importance sample of pairs, which favours near ones. The weights undo that bias."""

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


class Batches(NamedTuple):
    pairs: list[Pairs]
    """From whole mixtures."""
    balanced_graphs: list[Graph]
    random_graphs: list[Graph]


def draw_batches(
    pools: Sequence[LabelledVectors],
    axes: Floats | None,
    count: int,
    rng: Generator,
    *,
    random_graphs: bool = False,
) -> Batches:
    batches = Batches([], [], [])
    for _ in progress(range(count), "Drawing mixtures of classes"):
        data = mixture(pools, rng)
        features, labels = SampleFeatures(data.vectors, axes), data.labels
        if pairs := sample_pairs(features, labels, np.arange(len(labels)), rng):
            batches.pairs.append(pairs)
        rows = class_balanced_rows(data, rng)
        if graph := sample_graph(features, labels, rows, rng):
            batches.balanced_graphs.append(graph)
        rows = rng.permutation(len(labels))[:GRAPH_SIZE]
        if random_graphs and (graph := sample_graph(features, labels, rows, rng)):
            batches.random_graphs.append(graph)
    return batches


def sample_pairs(
    features: SampleFeatures, labels: Indices, rows: Indices, rng: Generator
) -> Pairs | None:
    """Return None if the pairs among `rows` are all of one class, or all of two."""
    first, second = np.triu_indices(len(rows), 1)
    same = labels[rows[first]] == labels[rows[second]]
    if same.all() or not same.any():
        return None
    nearness = 1 / (features.ranks[rows[first], rows[second]] + 5.0).astype(np.float64)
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
        features.pairs(rows[first], rows[second]),
        same[drawn].astype(np.float32),
        np.concatenate(weights).astype(np.float32),
        distance_bins(features.cosines[rows[first], rows[second]]),
    )
    return Pairs(*map(torch.from_numpy, arrays))


def sample_graph(
    features: SampleFeatures, labels: Indices, rows: Indices, rng: Generator
) -> Graph | None:
    pairs = sample_pairs(features, labels, rows, rng)
    if not pairs:
        return None
    average, neighbourhood = densities(features.cosines[np.ix_(rows, rows)], labels[rows])
    return Graph(
        torch.from_numpy(features.nodes[rows]),
        torch.from_numpy(features.edges(rows)).half(),
        pairs,
        torch.from_numpy(average),
        torch.from_numpy(neighbourhood),
    )


def densities(cosines: Floats, labels: Indices) -> tuple[Floats, Floats]:
    """Return s_avg and s_nbr for each node, whose neighbourhood is all the other nodes."""
    a = cosines * ~np.eye(len(labels), dtype=bool)
    e = (labels[:, None] == labels).astype(np.float32)
    others = len(labels) - 1
    return (a * e).sum(axis=1) / others, (a * (2 * e - 1)).sum(axis=1) / others


def class_balanced_rows(data: LabelledVectors, rng: Generator) -> Indices:
    """Four of each class. With too few classes to fill a graph, each gives four more."""
    places = np.empty(len(data.labels))
    for rows in data.members:
        places[rng.permutation(rows)] = np.arange(len(rows)) // _PER_CLASS + rng.random()
    return np.argsort(places)[:GRAPH_SIZE]
