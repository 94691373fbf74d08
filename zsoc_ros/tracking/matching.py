"""The one answer to "which of these is which of those?", in pixels or in metres."""

import numpy as np
from numpy.typing import ArrayLike


def assign(costs: ArrayLike) -> dict[int, int]:
    """Map rows to columns, one to one, at the least cost. A cost of 1 or more is no match."""
    from scipy.optimize import linear_sum_assignment

    # At the cap, a pair that is no match costs what it does to leave both alone.
    capped = np.minimum(costs, 1.0)
    rows, columns = linear_sum_assignment(capped)
    pairs = zip(rows.tolist(), columns.tolist(), strict=True)
    return {row: column for row, column in pairs if capped[row, column] < 1}
