"""An object's depth from a lidar's beams.

Beams miss small things, and a lidar sees over what hides the background from the camera. So points
in a box are not yet the object's: they must end where the box does, or fill it as one flat surface.
"""

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.boxes import Box

_LEAST_SOLID = 0.5
_LEAST_POINTS, _LEAST_BEAMS = 3, 3
# Shares of the box: across which the object's points spread, and beside it where they must end.
_SPAN, _BESIDE = 0.4, 0.25
# Shares of the depth, by which one surface stands before another, and of the points in a flat box.
_STANDS_OUT, _MOST_POINTS = 0.04, 0.8


def beam_axis(depth_m: Floats) -> int | None:
    """Return the image's axis across which the depth has gaps everywhere. None if it is solid."""
    known = np.isfinite(depth_m)
    solid = [
        min(np.count_nonzero(it[step:] & it[:-step]) for step in (2, 3, 4))
        for it in (known, known.T)
    ]
    return int(np.argmin(solid)) if min(solid) < _LEAST_SOLID * np.count_nonzero(known) else None


def object_depths(depth_m: Floats, box: Box, width_per_m: float, axis: int) -> Floats | None:
    """Return the depths of the points that hit the object, or None if none is known to."""
    if axis:
        depth_m, box = depth_m.T, Box(box.y0, box.x0, box.y1, box.x1)
    rows, columns = np.nonzero(np.isfinite(depth_m))
    across, down = (columns + 0.5 - box.x0) / box.width, (rows + 0.5 - box.y0) / box.height
    reach = max(_BESIDE, 4 / box.width)
    is_near = (abs(across - 0.5) < 0.5 + reach) & (abs(down - 0.5) < 0.5)
    rows, across, depths_m = rows[is_near], across[is_near], depth_m[rows, columns][is_near]
    is_inside = abs(across - 0.5) < 0.5
    remaining = is_inside.copy()
    while remaining.sum() >= _LEAST_POINTS:
        nearest_m = depths_m[remaining].min()
        layer = remaining & (depths_m <= nearest_m * (1 + max(width_per_m / 2, _STANDS_OUT)))
        if layer.sum() >= _LEAST_POINTS and np.ptp(across[layer]) >= _SPAN:
            is_level = abs(rows - np.median(rows[layer])) <= np.ptp(rows[layer]) / 2 + 1
            sides = is_level & (across < 0), is_level & (across > 1)
            if all(_ends(depths_m[layer], depths_m[side]) for side in sides):
                return np.asarray(depths_m[layer])
            if layer.sum() >= _MOST_POINTS * is_inside.sum() and _fills(rows[layer], box):
                return np.asarray(depths_m[layer])
        remaining &= ~layer
    return None


def _ends(own_m: Floats, beside_m: Floats) -> bool:
    """Whether what the beams hit beside the box lies behind it, if they hit anything."""
    return not len(beside_m) or bool(np.median(beside_m) > np.median(own_m) * (1 + _STANDS_OUT))


def _fills(rows: NDArray[np.intp], box: Box) -> bool:
    beam_count = 1 + np.count_nonzero(np.diff(np.unique(rows)) > 1)
    is_hit = beam_count >= _LEAST_BEAMS or len(np.unique(rows)) > box.height * _MOST_POINTS
    return bool(is_hit and np.ptp(rows) >= _SPAN * box.height)
