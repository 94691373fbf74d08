"""From unlabelled vectors to a threshold: what `zsoc threshold` and the node share."""

import logging
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.settings import Settings
from zsoc_ros.thresholds.curves import Curves
from zsoc_ros.thresholds.estimators import LEARNED, by_clusters, curves_from
from zsoc_ros.thresholds.evidence import Evidence
from zsoc_ros.thresholds.methods import CLUSTERS, DEFAULT, ESTIMATORS
from zsoc_ros.thresholds.samples import LEAST_OBJECTS, samples
from zsoc_ros.thresholds.weights_file import REMEDY, ThresholdWeights, find_threshold_weights

__all__ = ["LEAST_OBJECTS", "Estimator", "Threshold", "choose_estimator", "estimate_threshold"]

log = logging.getLogger(__name__)


class Threshold(NamedTuple):
    distance: float
    estimated_tpr: float
    estimated_tnr: float
    method: str


class Estimator(NamedTuple):
    method: str
    weights: ThresholdWeights | None

    def curves(self, vectors: Floats, groups: Sequence[Hashable] | None = None) -> Curves:
        if groups is not None and len(groups) != len(vectors):
            raise ValueError(f"{len(groups)} groups for {len(vectors)} vectors")
        vectors = np.asarray(vectors, dtype=np.float32)
        # One that is not a number would turn every figure into nonsense without a word.
        if len(vectors) and not np.allclose(np.einsum("ij,ij->i", vectors, vectors), 1, atol=0.02):
            raise ZsocError("the embeddings are not unit vectors; check the model and its runtime")
        parts = samples(vectors, groups)
        if not self.weights:
            return curves_from(batch for part in parts for batch in by_clusters(part))
        try:
            guess, tensors = LEARNED[self.method], self.weights.networks[self.method]
            evidence = (Evidence(part, self.weights.axes) for part in parts)
            return curves_from(batch for each in evidence for batch in guess(each, tensors))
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


def estimate_threshold(
    vectors: Floats,
    groups: Sequence[Hashable] | None = None,
    *,
    tpr: float | None = None,
    tnr: float | None = None,
    fingerprint: str,
    settings: Settings | None = None,
    method: str | None = None,
) -> Threshold:
    """Find the distance that accepts `tpr` of the pairs of one kind, or refuses `tnr` of the rest.

    Vectors that share a group show one object, and never count as a pair.
    """
    estimator = choose_estimator(fingerprint, settings or Settings(), method)
    return estimator.threshold(vectors, groups, tpr=tpr, tnr=tnr)
