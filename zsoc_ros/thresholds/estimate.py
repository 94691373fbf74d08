"""Estimates a distance threshold from unlabelled vectors, for `zsoc threshold` and the node.

The vectors are cut into samples. An estimator gives each pair in a sample the probability that it
is of one class. Those probabilities give the TPR and TNR curves, and the curves the threshold.
"""

import logging
import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Floats, Indices, sigmoid, unit
from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.settings import Settings
from zsoc_ros.thresholds import CLUSTERS, DEFAULT, ESTIMATORS, NEIGHBOURS, OPENGCN
from zsoc_ros.thresholds.curves import Curves, PairCounts, distances
from zsoc_ros.thresholds.features import SAMPLE_SIZE, Hierarchy, SampleFeatures
from zsoc_ros.thresholds.weights_file import (
    REMEDY,
    Tensors,
    ThresholdWeights,
    find_threshold_weights,
)

LEAST_OBJECTS = 40
_MOST_SAMPLES = 6
# Above this, two vectors are copies of one picture, or frames in which nothing moved.
_COPY_COSINE = 0.995

Predictions = Iterator[tuple[Floats, Floats]]
"""Batches of pairs: their cosines, and the probability that each is of one class."""

_PAIRS_AT_ONCE = 8192
_MOST_GRAPHS = 24

log = logging.getLogger(__name__)


class Threshold(NamedTuple):
    distance: float
    estimated_tpr: float
    estimated_tnr: float
    method: str


class Estimator(NamedTuple):
    """A method with its weights, which `clusters` does not need."""

    method: str
    weights: ThresholdWeights | None

    def curves(self, vectors: Floats, groups: Sequence[Hashable] | None = None) -> Curves:
        if groups is not None and len(groups) != len(vectors):
            raise ValueError(f"{len(groups)} groups for {len(vectors)} vectors")
        vectors = np.asarray(vectors, dtype=np.float32)
        # A single NaN would silently spoil every figure.
        if len(vectors) and not np.allclose(np.einsum("ij,ij->i", vectors, vectors), 1, atol=0.02):
            raise ZsocError("the embeddings are not unit vectors; check the model and its runtime")
        parts = samples(vectors, groups)
        if not self.weights:
            return curves_from(batch for part in parts for batch in by_clusters(part))
        try:
            predict, tensors = LEARNED[self.method], self.weights.networks[self.method]
            features = (SampleFeatures(part, self.weights.axes) for part in parts)
            return curves_from(batch for each in features for batch in predict(each, tensors))
        except (KeyError, ValueError, RuntimeError) as error:
            raise ZsocError(
                f"the file of threshold weights for {self.weights.model} does not fit "
                f"{self.method} ({first_line(error)}); {REMEDY}"
            ) from error

    def threshold(
        self,
        vectors: Floats,
        groups: Sequence[Hashable] | None = None,
        *,
        tpr: float | None = None,
        tnr: float | None = None,
    ) -> Threshold:
        """Find the distance that accepts `tpr` of pairs of one kind, or refuses `tnr` of the rest.

        Vectors that share a group show one object, and never count as a pair.
        """
        rate = tpr if tnr is None else tnr
        if rate is None or (tpr is not None and tnr is not None):
            raise ZsocError("give a TPR or a TNR to aim for, and not both")
        if not 0 < rate < 1:
            raise ZsocError(f"the rate to aim for must be between 0 and 1, not {rate:g}")
        curves = self.curves(vectors, groups)
        distance = curves.distance_for_tpr(rate) if tnr is None else curves.distance_for_tnr(rate)
        reached_tpr, reached_tnr = curves.at(distance)
        figures = round(distance, 4), round(reached_tpr, 5), round(reached_tnr, 5)
        return Threshold(*figures, self.method)


def choose_estimator(fingerprint: str, settings: Settings, method: str | None = None) -> Estimator:
    """Without a `method`, take the best that this model has weights for."""
    if method not in (None, *ESTIMATORS):
        raise ZsocError(f"there is no method '{method}'; use one of {', '.join(ESTIMATORS)}")
    if method == CLUSTERS:
        return Estimator(CLUSTERS, None)
    if weights := find_threshold_weights(fingerprint, settings):
        return Estimator(method or DEFAULT, weights)
    lack = "this model has no threshold weights; fit them with zsoc calibrate --thresholds"
    if method:
        raise ZsocError(lack)
    log.warning("Estimating from clusters, which is coarser: %s", lack)
    return Estimator(CLUSTERS, None)


# Sampling


def samples(vectors: Floats, groups: Sequence[Hashable] | None = None) -> Iterator[Floats]:
    """Draw bounded samples with at most one vector per group, so that long tracks weigh no more."""
    numbers = _numbered(range(len(vectors)) if groups is None else groups)
    object_count, rng = len(np.unique(numbers)), np.random.default_rng(0)
    check_count(object_count)
    per_sample = min(object_count, SAMPLE_SIZE)
    sample_count = 1 if per_sample == len(vectors) else math.ceil(2 * len(vectors) / per_sample)
    # Sorted by content, so that the order in which the vectors came does not matter.
    order = np.argsort(vectors @ rng.standard_normal(vectors.shape[1], np.float32), kind="stable")
    for _ in range(min(sample_count, _MOST_SAMPLES)):
        shuffled = rng.permutation(order)
        _, firsts = np.unique(numbers[shuffled], return_index=True)
        sample = _without_copies(vectors, rng.permutation(shuffled[np.sort(firsts)]))
        check_count(len(sample))
        yield sample


def _numbered(groups: Sequence[Hashable]) -> Indices:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(each, len(numbers)) for each in groups], dtype=np.intp)


def _without_copies(vectors: Floats, rows: Indices) -> Floats:
    """Drop near copies, and draw further `rows` until the sample is at least half full."""
    sample = vectors[:0]
    for start in range(0, len(rows), SAMPLE_SIZE):
        drawn = vectors[rows[start : start + SAMPLE_SIZE]]
        drawn = drawn[~(drawn @ sample.T > _COPY_COSINE).any(axis=1)]
        drawn = drawn[~np.tril(drawn @ drawn.T > _COPY_COSINE, -1).any(axis=1)]
        sample = np.concatenate([sample, drawn])
        if len(sample) >= SAMPLE_SIZE // 2:
            break
    return sample[:SAMPLE_SIZE]


def check_count(count: int) -> None:
    if count < LEAST_OBJECTS:
        raise ZsocError(
            f"a threshold needs at least {LEAST_OBJECTS} different pictures or tracked objects, "
            f"and there are {count}; give more, with several of each kind"
        )


# The estimators


def by_clusters(sample: Floats) -> Predictions:
    """Needs no weights: a pair is of one class if the best cuts of Ward's tree keep it together."""
    centred = unit(sample - sample.mean(axis=0))
    tree = Hierarchy(distances(centred @ centred.T), "ward")
    pairs = np.triu_indices(len(sample), 1)
    yield (sample @ sample.T)[pairs], tree.agreement(0.03)[tree.merge_of[pairs]]


def by_neighbours(features: SampleFeatures, tensors: Tensors) -> Predictions:
    """A few small networks on the features of every pair, with no graph and no PyTorch."""
    firsts, seconds = np.triu_indices(len(features), 1)
    for start in range(0, len(firsts), _PAIRS_AT_ONCE):
        pairs = firsts[start : start + _PAIRS_AT_ONCE], seconds[start : start + _PAIRS_AT_ONCE]
        values = (features.pairs(*pairs) - tensors["mean"]) / tensors["spread"]
        for layer in range(3):
            inputs = np.maximum(values, 0) if layer else values
            values = inputs @ tensors[f"weights.{layer}"] + tensors[f"biases.{layer}"]
        yield features.cosines[pairs], sigmoid(values.mean(axis=(0, 2)))


def by_opengcn(features: SampleFeatures, tensors: Tensors) -> Predictions:
    """Random full graphs, enough of them to see each pair about twice."""
    import torch

    from zsoc_ros.thresholds.opengcn import GRAPH_SIZE, OpenGcn

    network, rng = OpenGcn.from_tensors(tensors), np.random.default_rng(0)
    size = min(len(features), GRAPH_SIZE)
    first, second = np.triu_indices(size, 1)
    count = 1 if size == len(features) else math.ceil(2 * (len(features) / size) ** 2)
    for _ in range(min(count, _MOST_GRAPHS)):
        rows = rng.permutation(len(features))[:size]
        pairs = rows[first], rows[second]
        graph = map(torch.from_numpy, (features.nodes[rows], features.edges(rows)))
        asked = map(torch.from_numpy, (first, second, features.pairs(*pairs)))
        with torch.inference_mode():
            chances = network.connect(network.encode(*graph), *asked).sigmoid()
        yield features.cosines[pairs], chances.numpy()


LEARNED = {NEIGHBOURS: by_neighbours, OPENGCN: by_opengcn}


def curves_from(predictions: Iterable[tuple[Floats, Floats]]) -> Curves:
    counts = PairCounts()
    for cosines, chances in predictions:
        counts.add(cosines, chances)
    return counts.curves()
