"""From unlabelled vectors to a threshold: what `zsoc threshold` and the node share."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Floats, Indices
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.settings import Settings
from zsoc_ros.thresholds.curves import PairCounts

LEAST_OBJECTS = 40
_SAMPLE_SIZE = 1024
_NEIGHBOURS = 10


class Threshold(NamedTuple):
    distance: float
    estimated_tpr: float
    estimated_tnr: float
    method: str


def estimate_threshold(
    vectors: Floats,
    groups: Sequence[Hashable] | None = None,
    *,
    tpr: float | None = None,
    tnr: float | None = None,
    fingerprint: str,
    settings: Settings | None = None,
    method: str = "neighbours",
) -> Threshold:
    """Find the distance at which pairs of one kind are accepted at `tpr`, or others refused at
    `tnr`. Vectors that share a group show one object, and never count as a pair."""
    rate = tpr if tnr is None else tnr
    if rate is None or (tpr is not None and tnr is not None):
        raise ZsocError("give a TPR or a TNR to aim for, and not both")
    if not 0 < rate < 1:
        raise ZsocError(f"the rate to aim for must be between 0 and 1, not {rate:g}")
    rows = _one_of_each(range(len(vectors)) if groups is None else groups)
    if len(rows) < LEAST_OBJECTS:
        raise ZsocError(
            f"a threshold needs at least {LEAST_OBJECTS} different pictures or tracked objects, "
            f"and there are {len(rows)}; give more"
        )
    sample = vectors[np.random.default_rng(0).permutation(rows)[:_SAMPLE_SIZE]]
    cosines = sample @ sample.T
    is_near = (-cosines).argsort(1).argsort(1) <= _NEIGHBOURS
    pairs, counts = np.triu_indices(len(sample), 1), PairCounts()
    counts.add(cosines[pairs], (is_near | is_near.T)[pairs])
    curves = counts.curves()
    distance = curves.distance_for_tpr(rate) if tnr is None else curves.distance_for_tnr(rate)
    return Threshold(distance, *curves.at(distance), method)


def _one_of_each(groups: Sequence[Hashable]) -> Indices:
    return np.array(list({group: row for row, group in enumerate(groups)}.values()), dtype=np.intp)
