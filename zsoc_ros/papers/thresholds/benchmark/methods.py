"""The methods that are compared: our estimators, their ablations, and the paper's baselines."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.cluster import DBSCAN, OPTICS, KMeans, SpectralClustering
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

from zsoc_ros.core.arrays import Doubles, Floats, Indices
from zsoc_ros.papers.thresholds.benchmark.options import (
    CLUSTERINGS,
    HILANDER,
    JOINT,
    TRAINING_CURVE,
)
from zsoc_ros.papers.thresholds.labelled import LabelledVectors, joined, mae_comb, true_curves
from zsoc_ros.thresholds import CLUSTERS, NEIGHBOURS, OPENGCN
from zsoc_ros.thresholds.curves import Curves, PairCounts, distances
from zsoc_ros.thresholds.estimate import Estimator
from zsoc_ros.thresholds.weights_file import Tensors, ThresholdWeights

if TYPE_CHECKING:
    from zsoc_ros.papers.thresholds.training.trainer import Trainer

Method = Callable[[LabelledVectors], Curves]
CALIBRATION_PERCENTS = (5, 10, 20, 50)
_HISTOGRAM_BINS = 100
_MOST_VECTORS = 3000


class Split:
    """One seed's training and calibration classes, on which every method is fitted."""

    def __init__(
        self,
        training: Sequence[LabelledVectors],
        calibration: Sequence[LabelledVectors],
        axes: Floats | None,
        seed: int,
    ) -> None:
        self._training, self._calibration, self.seed = training, calibration, seed
        self._axes = axes
        self.training_curves = true_curves(joined(training))
        self.calibration_curves = true_curves(joined(calibration))

    def fit(self, name: str) -> Method:
        if name == CLUSTERS:
            return unlabelled(Estimator(CLUSTERS, None))
        if name in (NEIGHBOURS, OPENGCN):
            trainer = self._trainer
            return self._learned(
                name, trainer.opengcn() if name == OPENGCN else trainer.neighbours()
            )
        if name in CLUSTERINGS:
            return self._pseudo_labelled(CLUSTERING_OF[name])
        if name.removesuffix(JOINT) == HILANDER:
            pools = [*self._training, *(self._calibration if name.endswith(JOINT) else ())]
            return self._pseudo_labelled(_hilander(pools, self.seed))
        if name == TRAINING_CURVE:
            return _constant(self.training_curves)
        target = self._joint_curves if name.endswith(JOINT) else self.calibration_curves
        return _constant(calibrated(name.removesuffix(JOINT), self.training_curves, target))

    def ablations(self) -> Iterator[tuple[str, Method]]:
        from zsoc_ros.papers.thresholds.training.networks import Objective

        trainer = self._trainer
        yield "no_fine_tuning", self._learned(OPENGCN, trainer.opengcn_without_fine_tuning())
        yield "joint_training", self._learned(OPENGCN, trainer.opengcn_trained_jointly())
        for name, objective in {
            "plain_cross_entropy": Objective(balanced=False),
            "average_density_only": Objective(neighbourhood_density=False),
            "neighbourhood_density_only": Objective(average_density=False),
            "no_density": Objective(average_density=False, neighbourhood_density=False),
            "no_curve_loss": Objective(curves=False),
        }.items():
            yield name, self._learned(OPENGCN, trainer.opengcn(objective))
        whole = joined(self._calibration)
        order = np.random.default_rng(self.seed).permutation(len(whole.members))
        for percent in CALIBRATION_PERCENTS:
            kept = order[: max(round(len(order) * percent / 100), 2)]
            part = whole.take(np.concatenate([whole.members[each] for each in kept]))
            tuned = trainer.opengcn(calibration=[part])
            isotonic = calibrated("isotonic", self.training_curves, true_curves(part))
            yield f"opengcn_calibration_{percent}", self._learned(OPENGCN, tuned)
            yield f"isotonic_calibration_{percent}", _constant(isotonic)

    def _pseudo_labelled(self, clustering: "Clustering") -> Method:
        return PseudoLabeller(clustering, joined(self._calibration), self.seed).curves

    def _learned(self, name: str, tensors: Tensors) -> Method:
        weights = ThresholdWeights("the benchmark", "", {name: tensors}, self._axes, {})
        return unlabelled(Estimator(name, weights))

    @cached_property
    def _joint_curves(self) -> Curves:
        return true_curves(joined([*self._training, *self._calibration]))

    @cached_property
    def _trainer(self) -> "Trainer":
        from zsoc_ros.papers.thresholds.training.trainer import Trainer

        return Trainer(self._training, self._calibration, self._axes, self.seed)


def unlabelled(estimator: Estimator) -> Method:
    return lambda test: estimator.curves(test.vectors)


def _constant(curves: Curves) -> Method:
    return lambda _: curves


# Baselines that map the training curve onto another curve, and never see the test set.


def calibrated(name: str, training: Curves, target: Curves) -> Curves:
    fit = {"platt": _platt, "beta": _beta, "isotonic": _isotonic, "histogram": _histogram}[name]
    return Curves(fit(training.tpr, target.tpr), fit(training.tnr, target.tnr))


def _platt(source: Doubles, target: Doubles) -> Doubles:
    # On the log-odds, so that the identity is among the maps that it can fit.
    return _logistic(_logs(source).sum(axis=1, keepdims=True), target)


def _beta(source: Doubles, target: Doubles) -> Doubles:
    return _logistic(_logs(source), target)


def _isotonic(source: Doubles, target: Doubles) -> Doubles:
    return np.asarray(IsotonicRegression().fit_transform(source, target))


def _histogram(source: Doubles, target: Doubles) -> Doubles:
    bins = np.minimum(source * _HISTOGRAM_BINS, _HISTOGRAM_BINS - 1).astype(np.intp)
    return np.asarray(np.bincount(bins, target)[bins] / np.bincount(bins)[bins])


def _logs(rates: Doubles) -> Doubles:
    inside = rates.clip(1e-6, 1 - 1e-6)
    return np.column_stack([np.log(inside), -np.log1p(-inside)])


def _logistic(features: Doubles, target: Doubles) -> Doubles:
    # A rate is a soft label: its point counts once as a yes and once as a no, weighted.
    labels, weights = np.repeat([1, 0], len(target)), np.concatenate([target, 1 - target])
    model = LogisticRegression(C=1e6, max_iter=1000)
    model.fit(np.tile(features, (2, 1)), labels, weights.clip(0, 1))
    return np.asarray(model.predict_proba(features)[:, 1])


# Baselines that cluster the test set, and take the clusters for its classes.


class _ClusterInput(NamedTuple):
    vectors: Floats
    cosines: Floats
    distances: Floats
    class_count: int
    seed: int


Clustering = tuple[Callable[[_ClusterInput, float], Indices], Sequence[float]]
"""With the candidates for its parameter, which is tuned on the calibration classes."""


class PseudoLabeller:
    def __init__(self, clustering: Clustering, calibration: LabelledVectors, seed: int) -> None:
        self._cluster, values = clustering
        self._seed, self._value = seed, values[0]
        if len(values) > 1:
            inputs, true = self._inputs(calibration), true_curves(calibration)
            self._value = min(values, key=lambda each: mae_comb(self._curves(inputs, each), true))

    def curves(self, test: LabelledVectors) -> Curves:
        """The labels only give K-means and spectral clustering the number of classes."""
        return self._curves(self._inputs(test), self._value)

    def _inputs(self, data: LabelledVectors) -> _ClusterInput:
        rng = np.random.default_rng(self._seed)
        data = data.take(rng.permutation(len(data.labels))[:_MOST_VECTORS])
        cosines = data.vectors @ data.vectors.T
        apart = distances(cosines)
        np.fill_diagonal(apart, 0)
        return _ClusterInput(data.vectors, cosines, apart, len(data.members), self._seed % 2**32)

    def _curves(self, inputs: _ClusterInput, value: float) -> Curves:
        with warnings.catch_warnings():
            # They warn of a disconnected graph, and of an accelerator that FINCH does not need.
            warnings.simplefilter("ignore")
            labels = self._cluster(inputs, value)
        first, second = np.triu_indices(len(labels), 1)
        same, counts = (labels[first] == labels[second]) & (labels[first] >= 0), PairCounts()
        counts.add(inputs.cosines[first, second], same)
        return counts.curves()


def _dbscan(inputs: _ClusterInput, eps: float) -> Indices:
    return np.asarray(
        DBSCAN(eps, min_samples=2, metric="precomputed").fit_predict(inputs.distances)
    )


def _optics(inputs: _ClusterInput, least: float) -> Indices:
    model = OPTICS(min_samples=min(int(least), len(inputs.vectors)), xi=0.02, metric="precomputed")
    return np.asarray(model.fit_predict(inputs.distances))


def _finch(inputs: _ClusterInput, level: float) -> Indices:
    from finch import FINCH

    partitions = FINCH(inputs.vectors)[0]
    return np.asarray(partitions[:, min(int(level), partitions.shape[1] - 1)])


def _kmeans(inputs: _ClusterInput, _: float) -> Indices:
    model = KMeans(inputs.class_count, n_init=3, random_state=inputs.seed)
    return np.asarray(model.fit_predict(inputs.vectors))


def _spectral(inputs: _ClusterInput, _: float) -> Indices:
    model = SpectralClustering(
        inputs.class_count,
        affinity="nearest_neighbors",
        assign_labels="cluster_qr",
        random_state=inputs.seed,
    )
    return np.asarray(model.fit_predict(inputs.vectors))


def _hilander(pools: Sequence[LabelledVectors], seed: int) -> Clustering:
    from zsoc_ros.papers.thresholds.benchmark.hilander import train_lander

    network = train_lander(pools, seed)
    # Even in log-odds: a network that met only well-parted classes is sure of every edge.
    least_chances = expit(np.arange(-4, 8, 0.5)).tolist()
    return lambda inputs, least: network.cluster(inputs.vectors, least), least_chances


CLUSTERING_OF: dict[str, Clustering] = {
    "dbscan": (_dbscan, [step / 25 for step in range(3, 33)]),
    "optics": (_optics, (2, 4)),
    "finch": (_finch, (0, 1, 2)),
    "kmeans": (_kmeans, (0,)),
    "spectral": (_spectral, (0,)),
}
