"""The map's background: what the memory's views show, seen from above."""

import base64
import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt

from zsoc_ros.console.replies import Reply
from zsoc_ros.core.arrays import Doubles
from zsoc_ros.memory.file import MemoryFile
from zsoc_ros.memory.views import Viewpoint

_MOST_VIEWS, _MOST_POINTS, _MOST_STOPS = 300, 1_500_000, 2000
_SIDE_PX, _LEAST_CELL_M, _GAP_M = 1000, 0.025, 0.3
# Far depth is noisy, and a ceiling would cover the room.
_FARTHEST_M, _ABOVE_THE_CAMERA_M = 5.0, 0.8


def floor_plan(file: MemoryFile) -> Reply:
    """Return the picture, its lower left and upper right corners, and the robot's latest path."""
    viewpoints = file.viewpoints()
    path = [at.position[:2].round(2).tolist() for at in viewpoints[-_MOST_STOPS:]]
    if not len(rows := _coloured_points(file, viewpoints)):
        return {"path": path}
    low, high = rows[:, :2].min(axis=0), rows[:, :2].max(axis=0)
    cell_m = max((high - low).max() / _SIDE_PX, _LEAST_CELL_M)
    bgra = _from_above(rows, low, cell_m)
    content = cv2.imencode(".webp", bgra[::-1], (cv2.IMWRITE_WEBP_QUALITY, 90))[1].tobytes()
    return {
        "path": path,
        "picture": f"data:image/webp;base64,{base64.b64encode(content).decode()}",
        "corners": [low.tolist(), (low + cell_m * np.array(bgra.shape[1::-1])).tolist()],
    }


def _coloured_points(file: MemoryFile, viewpoints: Sequence[Viewpoint]) -> Doubles:
    """Return rows of x, y, z, red, green and blue."""
    some = viewpoints[:: math.ceil(len(viewpoints) / _MOST_VIEWS) or 1]
    parts = [np.zeros((0, 6))]
    for view in filter(None, map(file.view, some)):
        is_low = view.points[..., 2] < view.at.position[2] + _ABOVE_THE_CAMERA_M
        rows = np.dstack([view.points, view.colours])[is_low & (view.depth_m < _FARTHEST_M)]
        parts.append(rows[:: len(rows) * len(some) // _MOST_POINTS + 1])
    return np.concatenate(parts)


def _from_above(rows: Doubles, low: Doubles, cell_m: float) -> NDArray[np.uint8]:
    """Each cell takes the colour of the highest point over it. What was not seen is transparent."""
    rows = rows[np.argsort(rows[:, 2])]
    xs, ys = ((rows[:, :2] - low) / cell_m).astype(int).T
    bgra = np.zeros((ys.max() + 1, xs.max() + 1, 4), np.uint8)
    bgra[ys, xs, :3], bgra[ys, xs, 3] = rows[:, :2:-1], 255
    # A floor that is seen at a low angle comes out in stripes.
    gap = np.ones((2 * round(_GAP_M / cell_m / 2) + 1,) * 2, np.uint8)
    nearest = tuple(distance_transform_edt(bgra[..., 3] == 0, return_indices=True)[1])
    is_filled = cv2.morphologyEx(bgra[..., 3], cv2.MORPH_CLOSE, gap) > 0
    bgra[is_filled] = bgra[nearest][is_filled]
    return bgra
