"""Baselines that cluster the test set, and take the clusters for its classes."""

import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.cluster import DBSCAN, OPTICS, KMeans, SpectralClustering

from zsoc_ros.core.arrays import Floats, Indices
from zsoc_ros.thresholds.benchmark.metrics import mae_comb, true_curves
from zsoc_ros.thresholds.curves import Curves, PairCounts, distances
from zsoc_ros.thresholds.training.labelled import Labelled

_MOST_VECTORS = 3000


class _Problem(NamedTuple):
    vectors: Floats
    cosines: Floats
    distances: Floats
    class_count: int
    seed: int


def _dbscan(problem: _Problem, eps: float) -> Indices:
    return np.asarray(
        DBSCAN(eps, min_samples=2, metric="precomputed").fit_predict(problem.distances)
    )


def _optics(problem: _Problem, least: float) -> Indices:
    model = OPTICS(min_samples=min(int(least), len(problem.vectors)), xi=0.02, metric="precomputed")
    return np.asarray(model.fit_predict(problem.distances))


def _finch(problem: _Problem, level: float) -> Indices:
    from finch import FINCH

    partitions = FINCH(problem.vectors)[0]
    return np.asarray(partitions[:, min(int(level), partitions.shape[1] - 1)])


def _kmeans(problem: _Problem, _: float) -> Indices:
    model = KMeans(problem.class_count, n_init=3, random_state=problem.seed)
    return np.asarray(model.fit_predict(problem.vectors))


def _spectral(problem: _Problem, _: float) -> Indices:
    model = SpectralClustering(
        problem.class_count,
        affinity="nearest_neighbors",
        assign_labels="cluster_qr",
        random_state=problem.seed,
    )
    return np.asarray(model.fit_predict(problem.vectors))


# Each with the values of its parameter, among which the calibration classes choose.
_CLUSTERINGS: dict[str, tuple[Callable[[_Problem, float], Indices], Sequence[float]]] = {
    "dbscan": (_dbscan, [step / 25 for step in range(3, 33)]),
    "optics": (_optics, (2, 4)),
    "finch": (_finch, (0, 1, 2)),
    "kmeans": (_kmeans, (0,)),
    "spectral": (_spectral, (0,)),
}


class PseudoLabeller:
    def __init__(self, name: str, calibration: Labelled, seed: int) -> None:
        self._cluster, values = _CLUSTERINGS[name]
        self._seed, self._value = seed, values[0]
        if len(values) > 1:
            problem, true = self._problem(calibration), true_curves(calibration)
            self._value = min(values, key=lambda each: mae_comb(self._curves(problem, each), true))

    def curves(self, test: Labelled) -> Curves:
        """Of the labels, only K-means and spectral clustering get anything: how many there are."""
        return self._curves(self._problem(test), self._value)

    def _problem(self, data: Labelled) -> _Problem:
        rng = np.random.default_rng(self._seed)
        data = data.take(rng.permutation(len(data.labels))[:_MOST_VECTORS])
        cosines = data.vectors @ data.vectors.T
        apart = distances(cosines)
        np.fill_diagonal(apart, 0)
        return _Problem(data.vectors, cosines, apart, len(data.members), self._seed % 2**32)

    def _curves(self, problem: _Problem, value: float) -> Curves:
        with warnings.catch_warnings():
            # Of a graph in several pieces, and of an accelerator that FINCH does not need here.
            warnings.simplefilter("ignore")
            labels = self._cluster(problem, value)
        first, second = np.triu_indices(len(labels), 1)
        same, counts = (labels[first] == labels[second]) & (labels[first] >= 0), PairCounts()
        counts.add(problem.cosines[first, second], same)
        return counts.curves()
