"""How far away the object in a box is, when the box holds other things too."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.boxes import Box, Outline

_GRID = 64
_LEAST_SAMPLES = 4
# More than a pole or a table's edge in front covers, and less than the object in a loose box.
_SPAN = 0.6
# The half thickness of the layer that is taken for the object, as a share of its width; and at
# least, for the sensor's noise, as a share of its depth.
_THICKNESS, _NOISE = 0.25, 0.05
_SURROUNDINGS = 0.15


class Surface(NamedTuple):
    depth_m: float
    """The median over the object, along the optical axis."""
    thickness_m: float
    """From the nearest to the farthest of what is seen of it, outliers aside."""


def object_surface(
    depth_m: Floats, box: Box, outline: Outline | None, width_per_m: float
) -> Surface | None:
    """Take the nearest layer that spans the box, or None if the object gave no depth.

    The object reaches across most of its box's rows and columns even if it is hollow. What stands
    in front of it does not, and the background comes later. `depth_m` is NaN where unknown, `box`
    and `outline` are in its pixels, and `width_per_m` is the box's size at a depth of one metre.
    """
    xs, ys = _grid(box)
    samples = _sample(depth_m, xs, ys)
    if outline:
        samples[~_inside(outline, xs, ys)] = np.inf
    known = samples[np.isfinite(samples)]
    if len(known) < _LEAST_SAMPLES:
        return None
    middle_m = max(_spanned_at(samples.min(axis=axis)) for axis in (0, 1))
    half_m = middle_m * max(_THICKNESS * width_per_m, _NOISE)
    # That is the layer's near side, from which the median moves to its middle.
    for _ in range(3):
        layer = np.sort(known[np.abs(known - middle_m) <= half_m])
        middle_m = float(layer[len(layer) // 2])
    if _is_background(depth_m, box, middle_m):
        return None
    near_m, far_m = np.percentile(layer, [5, 95])
    return Surface(middle_m, float(far_m - near_m))


def _grid(box: Box) -> tuple[Floats, Floats]:
    steps = (np.arange(_GRID, dtype=np.float32) + 0.5) / _GRID
    xs, ys = np.meshgrid(box.x0 + steps * box.width, box.y0 + steps * box.height)
    return xs.astype(np.float32), ys.astype(np.float32)


def _sample(depth_m: Floats, xs: Floats, ys: Floats) -> Floats:
    """Return the median of the known depths around each point, which speckle does not move."""
    height, width = depth_m.shape
    dx, dy = np.mgrid[-1:2, -1:2].reshape(2, 9, 1, 1)
    around = depth_m[
        np.clip(ys.astype(int) + dy, 0, height - 1), np.clip(xs.astype(int) + dx, 0, width - 1)
    ]
    middle = np.isfinite(around).sum(axis=0, keepdims=True) // 2
    medians = np.take_along_axis(np.sort(around, axis=0), middle, axis=0)[0]
    return np.asarray(np.nan_to_num(medians, nan=np.inf))


def _inside(outline: Outline, xs: Floats, ys: Floats) -> NDArray[np.bool_]:
    """A point is inside if an odd number of edges cross its row to the left of it."""
    start = np.asarray(outline)
    (x0, y0), (x1, y1) = start.T, np.roll(start, 1, axis=0).T
    inside = np.zeros(xs.shape, dtype=bool)
    for row, y in enumerate(ys[:, 0]):
        cut = (y0 > y) != (y1 > y)
        crossings = x0[cut] + (y - y0[cut]) * (x1 - x0)[cut] / (y1 - y0)[cut]
        inside[row] = np.searchsorted(np.sort(crossings), xs[row]) % 2
    return inside


def _spanned_at(nearest_m: Floats) -> float:
    """Return the depth by which most of the rows, or of the columns, have met something."""
    known = np.sort(nearest_m[np.isfinite(nearest_m)])
    return float(known[int(_SPAN * len(known))])


def _is_background(depth_m: Floats, box: Box, found_m: float) -> bool:
    """Glass and black things leave a hole, and the box's corners then see what is behind."""
    center = _sample(depth_m, *_grid(box.grown(-box.width / 4, -box.height / 4)))
    if np.isfinite(center).mean() > 0.2:
        return False
    wider = box.grown(_SURROUNDINGS * box.width, _SURROUNDINGS * box.height)
    samples = _sample(depth_m, *_grid(wider))
    rim = np.concatenate([samples[0], samples[-1], samples[:, 0], samples[:, -1]])
    return bool(np.mean(rim < found_m * (1 + _NOISE)) > 0.25)
