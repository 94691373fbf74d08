"""Baselines that map the training curve onto another curve, and never see the test set."""

from collections.abc import Callable

import numpy as np
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

from zsoc_ros.thresholds.curves import Curves, Doubles

_HISTOGRAM_BINS = 100


def _platt(source: Doubles, target: Doubles) -> Doubles:
    # On the log-odds, or it could not even leave a curve as it is.
    return _logistic(_logs(source).sum(axis=1, keepdims=True), target)


def _beta(source: Doubles, target: Doubles) -> Doubles:
    return _logistic(_logs(source), target)


def _isotonic(source: Doubles, target: Doubles) -> Doubles:
    return np.asarray(IsotonicRegression().fit_transform(source, target))


def _histogram(source: Doubles, target: Doubles) -> Doubles:
    bins = np.minimum(source * _HISTOGRAM_BINS, _HISTOGRAM_BINS - 1).astype(np.intp)
    return np.asarray(np.bincount(bins, target)[bins] / np.bincount(bins)[bins])


_MAPS: dict[str, Callable[[Doubles, Doubles], Doubles]] = {
    "platt": _platt,
    "beta": _beta,
    "isotonic": _isotonic,
    "histogram": _histogram,
}


def calibrated(name: str, training: Curves, target: Curves) -> Curves:
    fit = _MAPS[name]
    return Curves(fit(training.tpr, target.tpr), fit(training.tnr, target.tnr))


def _logs(rates: Doubles) -> Doubles:
    inside = rates.clip(1e-6, 1 - 1e-6)
    return np.column_stack([np.log(inside), -np.log1p(-inside)])


def _logistic(features: Doubles, target: Doubles) -> Doubles:
    # A rate is a soft label: its point counts once as a yes and once as a no, weighted.
    labels, weights = np.repeat([1, 0], len(target)), np.concatenate([target, 1 - target])
    model = LogisticRegression(C=1e6, max_iter=1000)
    model.fit(np.tile(features, (2, 1)), labels, weights.clip(0, 1))
    return np.asarray(model.predict_proba(features)[:, 1])
