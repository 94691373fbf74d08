"""Each estimator gives the chance that a pair is of one class, and the curves follow from it."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from zsoc_ros.core.arrays import Floats, sigmoid, unit
from zsoc_ros.thresholds.curves import Curves, PairCounts, distances
from zsoc_ros.thresholds.evidence import Evidence
from zsoc_ros.thresholds.hierarchy import Hierarchy
from zsoc_ros.thresholds.methods import NEIGHBOURS, OPENGCN
from zsoc_ros.thresholds.weights_file import Tensors

Guesses = Iterator[tuple[Floats, Floats]]
"""Batches of pairs: their cosines, and the chance that each is of one class."""

_PAIRS_AT_ONCE = 8192
_MOST_GRAPHS = 24


def curves_from(guesses: Iterable[tuple[Floats, Floats]]) -> Curves:
    counts = PairCounts()
    for cosines, chances in guesses:
        counts.add(cosines, chances)
    return counts.curves()


def by_clusters(sample: Floats) -> Guesses:
    """Needs no weights: a pair is of one class if the best cuts of Ward's tree keep it together."""
    centred = unit(sample - sample.mean(axis=0))
    tree = Hierarchy(distances(centred @ centred.T), "ward")
    pairs = np.triu_indices(len(sample), 1)
    yield (sample @ sample.T)[pairs], tree.agreement(0.03)[tree.merge_of[pairs]]


def by_neighbours(evidence: Evidence, tensors: Tensors) -> Guesses:
    """A few small networks on the evidence for every pair, with no graph and no PyTorch."""
    firsts, seconds = np.triu_indices(len(evidence), 1)
    for start in range(0, len(firsts), _PAIRS_AT_ONCE):
        pairs = firsts[start : start + _PAIRS_AT_ONCE], seconds[start : start + _PAIRS_AT_ONCE]
        values = (evidence.pairs(*pairs) - tensors["mean"]) / tensors["spread"]
        for layer in range(3):
            inputs = np.maximum(values, 0) if layer else values
            values = inputs @ tensors[f"weights.{layer}"] + tensors[f"biases.{layer}"]
        yield evidence.cosines[pairs], sigmoid(values.mean(axis=(0, 2)))


def by_opengcn(evidence: Evidence, tensors: Tensors) -> Guesses:
    """Random full graphs, enough of them to see each pair about twice."""
    import torch

    from zsoc_ros.thresholds.opengcn import GRAPH_SIZE, OpenGcn

    network, rng = OpenGcn.from_tensors(tensors), np.random.default_rng(0)
    size = min(len(evidence), GRAPH_SIZE)
    first, second = np.triu_indices(size, 1)
    count = 1 if size == len(evidence) else math.ceil(2 * (len(evidence) / size) ** 2)
    for _ in range(min(count, _MOST_GRAPHS)):
        rows = rng.permutation(len(evidence))[:size]
        pairs = rows[first], rows[second]
        graph = map(torch.from_numpy, (evidence.nodes[rows], evidence.edges(rows)))
        asked = map(torch.from_numpy, (first, second, evidence.pairs(*pairs)))
        with torch.inference_mode():
            chances = network.connect(network.encode(*graph), *asked).sigmoid()
        yield evidence.cosines[pairs], chances.numpy()


LEARNED = {NEIGHBOURS: by_neighbours, OPENGCN: by_opengcn}
