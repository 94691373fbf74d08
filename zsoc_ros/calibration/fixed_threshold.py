"""The paper's fixed threshold (Section 4): the best mean macro F1 over many tasks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Floats
from zsoc_ros.evaluation.benchmark.metrics import f1_by_threshold

PLATEAU_DEPTH = 0.5
"""How far below its peak, in points of macro F1, the curve still counts as the plateau."""
_STEP = 0.0005


class ThresholdFit(NamedTuple):
    threshold: float
    macro_f1: float
    plateau: tuple[float, float]
    peak: float
    peak_macro_f1: float


def fit_fixed_threshold(similarities: Sequence[Floats], positive_count: int) -> ThresholdFit:
    """Return the middle of the plateau, whose edges are steep while its peak is noise.

    Each data set gives one array of tasks by queries, the positives first.
    """
    tasks = np.concatenate(similarities)
    steps = np.arange(np.floor(tasks.min() / _STEP), np.ceil(tasks.max() / _STEP) + 1)
    grid = (steps * _STEP).astype(np.float32)
    curve = f1_by_threshold(tasks, positive_count, grid).mean(axis=0)
    peak = int(curve.argmax())
    # Only the stretch around the peak: the middle between two humps could be a valley.
    below = np.flatnonzero(curve < curve[peak] - PLATEAU_DEPTH)
    first = int(below[below < peak].max(initial=-1)) + 1
    last = int(below[below > peak].min(initial=len(grid))) - 1
    middle = (first + last) // 2
    low, chosen, high, best = (round(float(grid[at]), 4) for at in (first, middle, last, peak))
    return ThresholdFit(
        chosen, round(float(curve[middle]), 2), (low, high), best, round(float(curve[peak]), 2)
    )
