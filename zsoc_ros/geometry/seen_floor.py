"""The free space that depth images show. The frame's z axis points up, from any height."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from zsoc_ros.core.arrays import Doubles, Floats
from zsoc_ros.core.frames import Geometry
from zsoc_ros.geometry.cameras import Camera
from zsoc_ros.geometry.free_space import Cells, Footprint, FreeSpace

_CELL_M = 0.05
_DEPTH_SIDE_PX = 200
_RANGE_M = 6.0
# The noise of the sensor and of the camera's tilt. What is lower than this passes for floor.
_FLAT_M, _FLAT_SHARE = 0.04, 0.015
# A free cell is seen to be empty up to a counter's height. What hangs above the head is no matter.
_COUNTER_M, _HEAD_M = 1.0, 1.5
_LOWEST_PERCENT = 2
# How far the floor may be from its first guess, and under a base that is at the axle.
_LEVEL_M, _AXLE_M = 0.1, 0.3
_SAME_SURFACE_SHARE, _PINHOLE_PX, _NOTHING_M = 0.05, 2, 1e6


class DepthView:
    """A frame's depth and pose. `size` is that of its picture."""

    def __init__(self, geometry: Geometry, size: tuple[int, int]) -> None:
        self._geometry, self._size = geometry, size
        self.pose = np.eye(4) if geometry.pose is None else geometry.pose

    @cached_property
    def points(self) -> Floats:
        """Of each cell of the depth, in the map, as rows x columns x 3."""
        depth_m, camera = self._depth_m, self._geometry.camera
        if camera is None:
            return np.full((*depth_m.shape, 3), np.nan, np.float32)
        cells = np.indices(depth_m.shape)[::-1].reshape(2, -1).T + 0.5
        rays = np.c_[camera.rays(cells * self._size / depth_m.shape[::-1]), np.ones(len(cells))]
        points = _moved(rays * depth_m.reshape(-1, 1), self.pose)
        return points.reshape(*depth_m.shape, 3).astype(np.float32)

    @cached_property
    def near_points(self) -> Floats:
        """Those that are known and within range, one to a row."""
        return np.asarray(self.points[self._depth_m < _RANGE_M])

    def obstacles(self, floor_z: float) -> Floats:
        points, head_m = self.near_points, max(_HEAD_M, self.pose[2, 3] - floor_z)
        heights = points[:, 2] - floor_z
        return np.asarray(points[(heights > self._flat_m(points)) & (heights < head_m), :2])

    def look_at(self, places: Doubles, floor_z: float) -> tuple[Cells, Cells]:
        """Return which places are seen to be free, and which are clear as far as they are in view.

        A gap in the depth shows nothing, so it is neither. The second takes in the ground just
        before the robot, which lies under the picture.
        """
        is_free, is_clear, is_seen = np.zeros((3, len(places)), bool)
        camera, eye_m = self._geometry.camera, self.pose[2, 3] - floor_z
        if not isinstance(camera, Camera) or eye_m <= 0:
            return is_free, is_clear
        rows = np.flatnonzero(self._may_show(places))
        is_free[rows] = True
        on_floor = _moved(np.c_[places, np.full(len(places), floor_z)], self._back)
        for height_m in np.arange(0, np.clip(eye_m, _COUNTER_M, _HEAD_M), _CELL_M):
            ahead = on_floor.take(rows, axis=0) + height_m * self._back[:3, 2]
            is_in_view, cells = self._cells(camera, ahead)
            if height_m:
                is_empty = self._depth_m[cells] > ahead[is_in_view, 2]
            else:
                hits = self.points[cells]
                is_empty = np.abs(hits[:, 2] - floor_z) <= self._flat_m(hits)
            is_free[rows[~is_in_view]] &= height_m > min(eye_m, _COUNTER_M)
            is_seen[rows[is_in_view]] = True
            rows = np.delete(rows, np.flatnonzero(is_in_view)[~is_empty])
        is_clear[rows] = is_seen[rows]
        return is_free & is_clear, is_clear

    def _may_show(self, places: Doubles) -> Cells:
        """Within range, and at a bearing that the depth has. It only saves time."""
        away, seen = (
            (it[:, 0] - self.pose[0, 3]) + 1j * (it[:, 1] - self.pose[1, 3])
            for it in (places, self.points[np.isfinite(self._depth_m)][::7])
        )
        ahead = complex(*self.pose[:2, 2]).conjugate()
        widest = np.abs(np.angle(seen * ahead)).max(initial=0)
        return np.asarray((np.abs(away) < _RANGE_M) & (np.abs(np.angle(away * ahead)) <= widest))

    def _cells(self, camera: Camera, ahead: Doubles) -> tuple[Cells, tuple[np.ndarray, ...]]:
        """Return which points of the optical frame are in view, and their cells of the depth."""
        # A lens may fold what is far outside the view back into it.
        is_in_view = np.hypot(ahead[:, 0], ahead[:, 1]) < self._widest_ray * ahead[:, 2]
        shares = camera.pixels(ahead[is_in_view]) / self._size
        is_inside = ((shares >= 0) & (shares < 1)).all(axis=1)
        is_in_view[is_in_view] = is_inside
        columns, rows = (shares[is_inside] * self._depth_m.shape[::-1]).astype(np.intp).T
        return is_in_view, (rows, columns)

    def _flat_m(self, points: Floats) -> np.ndarray:
        return np.asarray(_FLAT_M + _FLAT_SHARE * np.hypot(*(points[:, :2] - self.pose[:2, 3]).T))

    @cached_property
    def _back(self) -> Doubles:
        return np.asarray(np.linalg.inv(self.pose), np.float64)

    @cached_property
    def _widest_ray(self) -> float:
        camera, corners = self._geometry.camera, np.indices((2, 2)).reshape(2, -1).T * self._size
        return float(np.hypot(*camera.rays(corners.astype(float)).T).max()) if camera else 0.0

    @cached_property
    def _depth_m(self) -> Floats:
        if (depth_m := self._geometry.depth_m) is None:
            return np.full((1, 1), np.nan, np.float32)
        share = min(_DEPTH_SIDE_PX / max(depth_m.shape), 1)
        size = [max(round(side * share), 1) for side in depth_m.shape[::-1]]
        return _without_speckle(cv2.resize(depth_m, size, interpolation=cv2.INTER_NEAREST_EXACT))


def free_space_in(
    views: Sequence[DepthView],
    centre: Sequence[float],
    reach_m: float,
    footprint: Footprint,
    base_z: float | None = None,
) -> FreeSpace:
    """Free is where the floor was seen with nothing over it, and where the robot stood.

    `base_z` is the height of the robot's base, if that is known.
    """
    half = math.ceil((reach_m + footprint.radius_m) / _CELL_M) + 2
    corner, shape = np.subtract(centre[:2], half * _CELL_M), (2 * half, 2 * half)
    places = (np.indices(shape)[::-1].reshape(2, -1).T + 0.5) * _CELL_M + corner
    is_free, is_way, is_obstacle = np.zeros((3, *shape), bool)
    floor_z = _floor_z(views, base_z)
    for view in views:
        is_seen_free, is_clear = view.look_at(places, floor_z)
        own = (np.floor((view.pose[:2, 3] - corner) / _CELL_M) + 0.5) * _CELL_M + corner
        is_under = np.hypot(*(places - own).T) < footprint.radius_m + math.sqrt(0.5) * _CELL_M
        is_free |= (is_seen_free | is_under).reshape(shape)
        is_way |= (is_clear | is_under).reshape(shape)
        cells = np.floor((view.obstacles(floor_z) - corner) / _CELL_M).astype(np.intp)
        columns, rows = cells[((cells >= 0) & (cells < 2 * half)).all(axis=1)].T
        is_obstacle[rows, columns] = True
    origin = float(corner[0]), float(corner[1]), 0.0
    return FreeSpace(is_free & ~is_obstacle, is_obstacle, is_way, _CELL_M, origin, footprint)


def _floor_z(views: Iterable[DepthView], base_z: float | None) -> float:
    """The floor is what lies just under the robot's base, or else the lowest thing in view.

    Where that is no floor, as on a wall or at the foot of some stairs, nothing comes out free.
    """
    heights = np.concatenate([view.near_points[:, 2] for view in views])
    if base_z is None:
        level = float(np.percentile(heights, _LOWEST_PERCENT)) if len(heights) else 0.0
    else:
        level = base_z
    under_m = _LEVEL_M if base_z is None else _AXLE_M
    around = heights[(heights > level - under_m) & (heights < level + _LEVEL_M)]
    return float(np.median(around)) if len(around) else level


def _without_speckle(depth_m: np.ndarray) -> Floats:
    """Drop the pixels that their neighbours deny, and fill pinholes with the nearest around."""
    padded = np.pad(depth_m.astype(np.float32), 1, constant_values=np.nan)
    around, own = sliding_window_view(padded, (3, 3)), depth_m[..., None, None]
    agreeing = (np.abs(around - own) < _SAME_SURFACE_SHARE * own).sum(axis=(2, 3))
    is_kept = agreeing >= np.isfinite(around).sum(axis=(2, 3)).clip(1, 3)
    kept_m = np.where(is_kept, depth_m, np.inf).astype(np.float32)
    for _ in range(_PINHOLE_PX):
        kept_m = np.where(kept_m < _NOTHING_M, kept_m, cv2.erode(kept_m, np.ones((3, 3))))
    return np.asarray(np.where(kept_m < _NOTHING_M, kept_m, np.nan), np.float32)


def _moved(points: Doubles, pose: Doubles) -> Doubles:
    # @ would wake BLAS's threads, which then spin on the networks' cores.
    return np.asarray(cv2.transform(points[:, None], pose[:3])[:, 0], np.float64)
