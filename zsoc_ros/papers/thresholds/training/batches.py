"""Training batches: weighted samples of pairs, and graphs.

They are drawn from random mixtures of reshaped classes, so that no data set is memorised.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from zsoc_ros.core.arrays import Floats, Indices, unit
from zsoc_ros.papers.thresholds.labelled import LabelledVectors, joined
from zsoc_ros.support.progress import progress
from zsoc_ros.thresholds.curves import distance_bins
from zsoc_ros.thresholds.features import SAMPLE_SIZE, SampleFeatures
from zsoc_ros.thresholds.opengcn import GRAPH_SIZE

_SAME_PAIRS = 384
_OTHER_PAIRS = 640
_PER_CLASS = 4

_CLASS_COUNTS = (5, 500)
_LEAST_SIZE = 40
_MIXED_SHARE = 0.2
_PLAIN_SHARE = 0.2
_RESIZED_SHARE = 0.4
_UNEVEN_SHARE = 0.3
_BURST_SHARE = 0.25
_FAMILY_SHARE = 0.4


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


def mixture(pools: Sequence[LabelledVectors], rng: Generator) -> LabelledVectors:
    """Draw 5 to 500 classes, as far as the pools have them. Larger pools are likelier."""
    source_count = min(2, len(pools)) if rng.random() < _MIXED_SHARE else 1
    sizes = np.array([len(pool.labels) for pool in pools])
    drawn = rng.choice(len(pools), source_count, replace=False, p=sizes / sizes.sum())
    sources = [pools[each] for each in drawn]
    is_plain = rng.random() < _PLAIN_SHARE
    mixed = joined([_draw(pool, source_count, is_plain, rng) for pool in sources])
    return mixed.take(rng.permutation(len(mixed.labels))[:SAMPLE_SIZE])


def _draw(
    pool: LabelledVectors, source_count: int, is_plain: bool, rng: Generator
) -> LabelledVectors:
    most = min(_CLASS_COUNTS[1], len(pool.members))
    count = round(_log_uniform(min(_CLASS_COUNTS[0], most), most, rng) / source_count)
    natural = len(pool.labels) / len(pool.members)
    if is_plain:
        count = min(most, max(count, round(_LEAST_SIZE / natural)))
    classes = _choose_classes(pool, max(count, 2), rng)
    if is_plain:
        return pool.take(np.concatenate([pool.members[each] for each in classes]))
    size = natural * rng.uniform(0.5, 1.2)
    if rng.random() < _RESIZED_SHARE:
        size = _log_uniform(3, 80, rng)
    size = float(np.clip(size, max(_LEAST_SIZE / len(classes), 2), SAMPLE_SIZE / len(classes)))
    spread = rng.uniform(0.3, 1) if rng.random() < _UNEVEN_SHARE else 0
    sizes = np.maximum(np.round(size * rng.lognormal(-(spread**2) / 2, spread, len(classes))), 1)
    sizes[0] = max(sizes[0], 2)
    return _reshaped(pool, classes, sizes.astype(np.intp), rng)


def _choose_classes(pool: LabelledVectors, count: int, rng: Generator) -> Indices:
    """Choose classes at random, or for a fine-grained mixture a few families of similar ones."""
    if rng.random() < 0.5:
        return rng.permutation(len(pool.members))[:count]
    directions = unit(pool.centres)
    families = rng.choice(len(directions), round(_log_uniform(1, max(count / 3, 1), rng)))
    ranks = np.argsort(np.argsort(-directions[families] @ directions.T, axis=1), axis=1)
    return np.argsort(ranks.min(axis=0) * rng.uniform(1, 2, len(directions)))[:count]


def _reshaped(
    pool: LabelledVectors, classes: Indices, sizes: Indices, rng: Generator
) -> LabelledVectors:
    """Make the classes larger, tighter or looser, and nearer or further apart."""
    centres = pool.centres[classes]
    if rng.random() < _FAMILY_SHARE:
        centres = _in_families(centres, rng)
    middle, scale = centres.mean(axis=0), _log_uniform(0.7, 1.25, rng)
    tightness, separation = _log_uniform(0.45, 1.2, rng), _log_uniform(0.7, 1.5, rng)
    unevenness, own_share = rng.uniform(0, 0.3), rng.uniform(0.1, 0.6)
    has_bursts = rng.random() < _BURST_SHARE
    vectors = []
    for each, centre, size in zip(classes, centres, sizes, strict=True):
        offsets = _offsets(pool, each, size, own_share, rng)
        if has_bursts:
            offsets = _in_bursts(offsets, rng)
        offsets *= tightness * rng.lognormal(0, unevenness)
        vectors.append(middle + scale * (separation * (centre - middle) + offsets))
    return LabelledVectors(unit(np.concatenate(vectors)), np.repeat(np.arange(len(classes)), sizes))


def _in_families(centres: Floats, rng: Generator) -> Floats:
    """Pull the centres towards a few of them, to imitate fine-grained kinds of one thing."""
    heads = centres[
        rng.permutation(len(centres))[: max(round(len(centres) / rng.uniform(2, 8)), 2)]
    ]
    nearest = heads[(centres @ unit(heads).T).argmax(axis=1)]
    shares = rng.uniform(0.35, 1, (len(centres), 1)).astype(np.float32)
    return np.asarray(nearest + shares * (centres - nearest))


def _offsets(
    pool: LabelledVectors, index: int, size: int, own_share: float, rng: Generator
) -> Floats:
    """How members differ from their centre. A class with too few borrows from those like it."""
    own = pool.vectors[rng.permutation(pool.members[index])] - pool.centres[index]
    if size <= len(own):
        return np.asarray(own[:size])
    similar = np.argsort(-unit(pool.centres) @ pool.centres[index])[: max(8, 6 * size // len(own))]
    donors = rng.choice(similar, (2, size))
    rows = [
        [pool.members[k][int(rng.random() * len(pool.members[k]))] for k in row] for row in donors
    ]
    borrowed = (pool.vectors[rows] - pool.centres[donors]) * rng.choice([-1, 1], (2, size, 1))
    blended = unit(rng.standard_normal((size, len(own))).astype(np.float32)) @ own
    own_share *= min(1, len(own) / 10)
    offsets = np.sqrt(own_share) * blended + np.sqrt((1 - own_share) / 2) * borrowed.sum(axis=0)
    return np.asarray(offsets, dtype=np.float32)


def _in_bursts(offsets: Floats, rng: Generator) -> Floats:
    """Pictures of one object, or from one place, are more alike than the rest of their class."""
    leaders = rng.integers(max(2, len(offsets) // 3), size=len(offsets)) % len(offsets)
    shared = rng.uniform(0, 0.7, (len(offsets), 1)) * (leaders != np.arange(len(offsets)))[:, None]
    mixed = np.sqrt(shared) * offsets[leaders] + np.sqrt(1 - shared) * offsets
    return np.asarray(mixed, dtype=np.float32)


def _log_uniform(low: float, high: float, rng: Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
