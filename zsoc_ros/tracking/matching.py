"""The one answer to "which of these is which of those?", in pixels or in metres."""

import numpy as np
from numpy.typing import ArrayLike

from zsoc_ros.core.arrays import Doubles


def assign(costs: ArrayLike) -> dict[int, int]:
    """Map rows to columns, one to one, at the least cost. A cost of 1 or more is no match."""
    from scipy.optimize import linear_sum_assignment

    # At the cap, a pair that is no match costs what it does to leave both alone.
    capped = np.minimum(costs, 1.0)
    rows, columns = linear_sum_assignment(capped)
    pairs = zip(rows.tolist(), columns.tolist(), strict=True)
    return {row: column for row, column in pairs if capped[row, column] < 1}


def overlaps(boxes: ArrayLike, others: ArrayLike) -> Doubles:
    """Return the IoU of each pair, as boxes x others."""
    a, b = np.array(boxes, float).reshape(-1, 1, 4), np.array(others, float).reshape(1, -1, 4)
    sides = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = sides.clip(0).prod(axis=2)
    areas = sum((it[..., 2:] - it[..., :2]).prod(axis=2) for it in (a, b))
    return np.asarray(shared / (areas - shared))
