"""The true curves, and how far an estimate is from them."""

import numpy as np
from scipy.integrate import trapezoid

from zsoc_ros.thresholds.curves import GRID, Curves, PairCounts
from zsoc_ros.thresholds.training.labelled import Labelled

LEVELS = (80, 90)
_MOST_ROWS = 8192
_ROWS_AT_ONCE = 128


def true_curves(data: Labelled) -> Curves:
    """Over all pairs. In a larger set, over those that have one end among `_MOST_ROWS` of it."""
    counts, size = PairCounts(), len(data.labels)
    shuffled = data.take(np.random.default_rng(0).permutation(size))
    for start in range(0, min(size, _MOST_ROWS), _ROWS_AT_ONCE):
        vectors, labels = shuffled.vectors[start:], shuffled.labels[start:]
        cosines = vectors[:_ROWS_AT_ONCE] @ vectors.T
        once = np.triu(np.ones(cosines.shape, dtype=bool), 1)
        counts.add(cosines[once], (labels[:_ROWS_AT_ONCE, None] == labels)[once])
    return counts.curves()


def mae_comb(estimated: Curves, true: Curves) -> float:
    errors = np.abs(estimated.tpr - true.tpr) + np.abs(estimated.tnr - true.tnr)
    return float(trapezoid(errors, GRID) / 2)


def scores(estimated: Curves, true: Curves) -> dict[str, float]:
    """MAE_comb, and in percent what the threshold solved for each level really gives."""
    found = {"mae_comb": mae_comb(estimated, true)}
    for level in LEVELS:
        tpr, _ = true.at(estimated.distance_for_tpr(level / 100))
        _, tnr = true.at(estimated.distance_for_tnr(level / 100))
        found[f"tpr_at_{level}"] = 100 * tpr
        found[f"tpr_error_at_{level}"] = abs(100 * tpr - level)
        found[f"tnr_error_at_{level}"] = abs(100 * tnr - level)
    return found
