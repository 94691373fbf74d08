"""The free space that depth images show. The frame's z axis points up, from any height."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from zsoc_ros.core.arrays import Doubles, Floats
from zsoc_ros.core.frames import Geometry
from zsoc_ros.geometry.cameras import Camera
from zsoc_ros.geometry.depth import moved
from zsoc_ros.geometry.field_of_view import FieldOfView, heading_of
from zsoc_ros.geometry.free_space import Cells, Footprint, FreeSpace, at

_CELL_M = 0.05
_DEPTH_SIDE_PX, _TABLE_PX = 200, 400
_RANGE_M = 6.0
# The noise of the sensor and of the camera's tilt. What is lower than this passes for floor.
_FLAT_M, _FLAT_SHARE = 0.04, 0.015
# A free cell is seen to be empty up to a counter's height. What hangs above the head is no matter.
_COUNTER_M, _HEAD_M = 1.0, 1.5
# The lowest thing in view is the floor only if it is wider than a bed, and than a table.
_LOWEST_PERCENT, _STRAY_SHARE, _FURNITURE_M = 2, 0.002, 2.5
# A base_link may be at the axle. Ground that is lower than this may lie beyond a stair.
_AXLE_M = 0.12
# What the poses of two views, or of a view and a costmap, may be off by.
_POSE_ERROR_M = 0.1
# So many radii ahead, any lens's view is as wide as the robot.
_LANE_RADII = 4
_LEAST_POINTS = 20
_SAME_SURFACE_SHARE, _PINHOLE_PX, _NOTHING_M = 0.05, 2, 1e6


class _Look(NamedTuple):
    """Places on the floor, one to a row."""

    free: Doubles
    way: Doubles


class _Optics(NamedTuple):
    rays: Doubles
    """Through each cell of the depth, one to a row."""
    table: np.ndarray
    """The cell in each direction, or -1. It is much faster than a lens's own model."""
    scale: float
    """From a unit direction's x and y to the table, whose middle is straight ahead."""


class DepthView:
    """A frame's depth and pose. `size` is that of its picture. Keep it, and its work is shared."""

    def __init__(self, geometry: Geometry, size: tuple[int, int]) -> None:
        self._geometry, self._size = geometry, size
        self.pose = np.eye(4) if geometry.pose is None else geometry.pose
        self.base = geometry.base
        self._camera = geometry.camera if isinstance(geometry.camera, Camera) else None
        self._looks: dict[tuple[float, float], _Look] = {}

    @cached_property
    def stand(self) -> Doubles:
        """Where the robot's middle was. Without a base, the camera's place is all that is known."""
        offset = self.base.offset if self.base else (0, 0, 0)
        return np.asarray(self.pose[:3, :3] @ offset + self.pose[:3, 3])

    @cached_property
    def field_of_view(self) -> FieldOfView | None:
        camera = self._camera
        return FieldOfView.of(self.pose, self.base, camera, self._size) if camera else None

    @cached_property
    def points(self) -> Doubles:
        """In the map, one to a cube of a cell's size, and only those that are within range."""
        points = self._points.compress(self._depth_m.ravel() < _RANGE_M, axis=0)
        cubes = np.floor((points - self.pose[:3, 3]) / _CELL_M).astype(np.int64)
        keys = (cubes[:, 0] * 4096 + cubes[:, 1]) * 4096 + cubes[:, 2]
        return np.asarray(points[np.unique(keys, return_index=True)[1]], np.float64)

    def flat_m(self, points: np.ndarray) -> Doubles:
        """How far from a level each point may be, and still lie on it."""
        return np.asarray(_FLAT_M + _FLAT_SHARE * np.hypot(*(points[:, :2] - self.pose[:2, 3]).T))

    def obstacles(self, floor_z: float) -> Doubles:
        points, head_m = self.points, max(_HEAD_M, self.pose[2, 3] - floor_z)
        heights = points[:, 2] - floor_z
        return np.asarray(points[(heights > self.flat_m(points)) & (heights < head_m)])

    def sees_through(self, points: Doubles) -> Cells:
        ahead = moved(points, self._back)
        is_gone, cells = self._cells(ahead)
        is_gone[is_gone] = self._nearest_m.take(cells) > ahead[is_gone, 2] + _POSE_ERROR_M
        return is_gone

    def look(self, floor_z: float, radius_m: float) -> _Look:
        if (key := (floor_z, radius_m)) not in self._looks:
            self._looks[key] = self._look(floor_z, radius_m)
        return self._looks[key]

    def _look(self, floor_z: float, radius_m: float) -> _Look:
        """A way is clear as far as it is in view. A gap in the depth shows nothing, so is neither.

        That takes in the ground just before the robot, which lies under and beside the picture.
        """
        places = _places_around(self.pose[:2, 3], _RANGE_M)
        away = (places - self.pose[:2, 3]).view(complex)[:, 0] * complex(*self._heading).conjugate()
        is_lane = (np.abs(away.imag) < radius_m + _CELL_M) & (away.real > -radius_m)
        is_lane &= away.real < _LANE_RADII * radius_m
        rows = np.flatnonzero(is_lane | (away.real >= self._widest_cosine * np.abs(away)))
        places, is_lane, rows = places[rows], is_lane[rows], np.arange(len(rows))
        is_whole, is_seen = np.ones(len(places), bool), np.zeros(len(places), bool)
        eye_m = self.pose[2, 3] - floor_z
        on_floor = moved(np.c_[places, np.full(len(places), floor_z)], self._back)
        for height_m in np.arange(0, np.clip(eye_m, _COUNTER_M, _HEAD_M), _CELL_M):
            ahead = on_floor.take(rows, axis=0) + height_m * self._back[:3, 2]
            is_in_view, cells = self._cells(ahead)
            is_kept = ~is_in_view
            if height_m:
                is_kept[is_in_view] = self._depth_m.take(cells) > ahead[:, 2][is_in_view]
            else:
                hits = self._points.take(cells, axis=0)
                is_kept[is_in_view] = np.abs(hits[:, 2] - floor_z) <= self.flat_m(hits)
            is_whole[rows[~is_in_view]] &= height_m > max(min(eye_m, _COUNTER_M), 0)
            is_seen[rows[is_in_view]] = True
            rows = rows[is_kept]
        return _Look(places[rows[is_whole[rows]]], places[rows[(is_seen | is_lane)[rows]]])

    def _cells(self, ahead: Doubles) -> tuple[Cells, np.ndarray]:
        """Return which points of the optical frame are in view, and their cells of the depth."""
        (x, y, z), (_, table, scale) = ahead.T, self._optics
        share = scale / np.sqrt(x * x + y * y + z * z).clip(1e-9)
        columns, rows = ((it * share + _TABLE_PX / 2).astype(np.intp) for it in (x, y))
        cells = table[rows.clip(0, _TABLE_PX - 1), columns.clip(0, _TABLE_PX - 1)]
        is_in_view = (cells >= 0) & (z > 0)
        return is_in_view, cells[is_in_view]

    @cached_property
    def _optics(self) -> _Optics:
        return _optics_of(self._camera, self._size, self._depth_m.shape)

    @cached_property
    def _points(self) -> Floats:
        """Of each cell of the depth, in the map, one to a row."""
        points = moved(self._optics.rays * self._depth_m.reshape(-1, 1), self.pose)
        return points.astype(np.float32)

    @cached_property
    def _heading(self) -> Doubles:
        return np.array([heading_of(self.pose)]).view(np.float64)

    @cached_property
    def _widest_cosine(self) -> float:
        """Of the bearings in view, from the heading. It only saves time."""
        flat = moved(self._optics.rays[::7], self.pose)[:, :2] - self.pose[:2, 3]
        return float(np.min((flat * self._heading).sum(axis=1) / np.hypot(*flat.T).clip(1e-9)))

    @cached_property
    def _back(self) -> Doubles:
        return np.asarray(np.linalg.inv(self.pose), np.float64)

    @cached_property
    def _nearest_m(self) -> np.ndarray:
        """Around each cell, so that nothing is seen through at an edge or a gap."""
        return cv2.erode(np.nan_to_num(self._depth_m), np.ones((5, 5)))

    @cached_property
    def _depth_m(self) -> Floats:
        if (depth_m := self._geometry.depth_m) is None or self._camera is None:
            return np.full((1, 1), np.nan, np.float32)
        share = min(_DEPTH_SIDE_PX / max(depth_m.shape), 1)
        size = [max(round(side * share), 1) for side in depth_m.shape[::-1]]
        return _without_speckle(cv2.resize(depth_m, size, interpolation=cv2.INTER_NEAREST_EXACT))


def free_space_in(
    views: Sequence[DepthView],
    centre: Sequence[float],
    reach_m: float,
    footprint: Footprint,
) -> FreeSpace:
    """Free is where the floor was seen with nothing over it, and where the robot stood."""
    radius_m, window = footprint.radius_m, _Window(centre, reach_m, footprint)
    floor_z, is_floor = _floor(views, radius_m)
    under_m = radius_m + math.sqrt(0.5) * _CELL_M
    stood = [_places_around(view.stand[:2], under_m) for view in views]
    looks = [view.look(floor_z, radius_m) for view in views if is_floor]
    is_free = window.marked(*stood, *(it.free for it in looks))
    is_way = window.marked(*stood, *(it.way for it in looks))
    return window.space(is_free, is_way, _obstacles(views, floor_z, window))


def missing_from(
    costmap: FreeSpace,
    views: Sequence[DepthView],
    centre: Sequence[float],
    reach_m: float,
) -> FreeSpace:
    """Return the obstacles that only the views show, such as a table's top over a lidar's plane."""
    window = _Window(centre, reach_m, costmap.footprint)
    floor_z, _ = _floor(views, costmap.footprint.radius_m)
    # With no such margin, a view's error in height would make an obstacle of all the floor.
    points = _obstacles(views, floor_z + _POSE_ERROR_M / 2, window)
    points = points[at(costmap.clearance_m, costmap.in_cells(points)) > _POSE_ERROR_M]
    everywhere = ~window.marked()
    return window.space(everywhere, everywhere, points)


class _Window:
    """A square of cells. Those of all windows line up, so that one look serves every object."""

    def __init__(self, centre: Sequence[float], reach_m: float, footprint: Footprint) -> None:
        half = math.ceil((reach_m + footprint.radius_m) / _CELL_M) + 3
        self._corner = (np.floor(np.divide(centre[:2], _CELL_M)) - half) * _CELL_M
        self._side, self._footprint = 2 * half, footprint

    def inside(self, points: Doubles) -> Doubles:
        x, y = ((points[:, axis] - self._corner[axis]) / _CELL_M for axis in (0, 1))
        return points.compress((x >= 0) & (x < self._side) & (y >= 0) & (y < self._side), axis=0)

    def marked(self, *places: Doubles) -> Cells:
        cells = np.zeros((self._side,) * 2, bool)
        for each in places:
            columns, rows = ((self.inside(each)[:, :2] - self._corner) / _CELL_M).astype(np.intp).T
            cells[rows, columns] = True
        return cells

    def space(self, is_free: Cells, is_way: Cells, obstacles: Doubles) -> FreeSpace:
        is_obstacle, (x, y) = self.marked(obstacles), self._corner.tolist()
        is_free = is_free & ~is_obstacle
        return FreeSpace(is_free, is_obstacle, is_way, _CELL_M, (x, y, 0.0), self._footprint)


def _obstacles(views: Sequence[DepthView], floor_z: float, window: _Window) -> Doubles:
    """What a later view sees through has gone."""
    points = np.zeros((0, 3))
    for view in views:
        kept = points.compress(~view.sees_through(points), axis=0)
        points = np.vstack([kept, window.inside(view.obstacles(floor_z))])
    return points


def _floor(views: Sequence[DepthView], radius_m: float) -> tuple[float, bool]:
    """Return the floor's height and True, or else a height over which nothing is floor and False.

    It is rounded, so that objects on one floor share their looks.
    """
    # The views of an older memory have no base, and must not spoil what the others know.
    based = [view for view in views if view.base]
    stands = np.array([view.stand for view in based or views])
    base_z = float(np.median(stands[:, 2]))
    if based and all(view.base and view.base.is_on_floor for view in based):
        return round(base_z, 2), True
    points = np.vstack([view.points for view in views])
    flat_m, heights = np.concatenate([view.flat_m(view.points) for view in views]), points[:, 2]
    if not len(points):
        return base_z, False
    lowest = np.percentile(heights, _LOWEST_PERCENT, method="lower")
    level = round(float(np.median(heights[np.abs(heights - lowest) < _AXLE_M])) * 50) / 50
    on_it = points[np.abs(heights - level) < flat_m, :2].astype(np.float32)
    is_floor = len(on_it) > 0 and 2 * cv2.minEnclosingCircle(on_it)[1] > _FURNITURE_M
    is_floor &= bool(np.mean(heights < level - flat_m) < _STRAY_SHARE and level < base_z + _FLAT_M)
    if not based:
        return level, is_floor
    is_trodden = np.zeros(len(points), bool)
    for x, y, _ in stands:
        is_trodden |= (points[:, 0] - x) ** 2 + (points[:, 1] - y) ** 2 < radius_m**2
    if len(trodden := heights[is_trodden & (heights < base_z + _FLAT_M)]) >= _LEAST_POINTS:
        low, middle = np.percentile(trodden, [10, 50]).tolist()
        # Unless it is level, it is the side of something that stands there now.
        if middle - low < _FLAT_M:
            return round(middle * 50) / 50, True
    return (level, True) if is_floor and level > base_z - _AXLE_M else (base_z, False)


def _places_around(centre: Doubles, radius_m: float) -> Doubles:
    """The middles of the cells round the one that holds the centre."""
    return np.asarray(_disc(radius_m) + (np.floor(centre / _CELL_M) + 0.5) * _CELL_M)


@lru_cache(maxsize=4)
def _disc(radius_m: float) -> Doubles:
    half = math.ceil(radius_m / _CELL_M)
    offsets = (np.indices((2 * half + 1,) * 2).reshape(2, -1).T - half) * _CELL_M
    return np.ascontiguousarray(offsets[np.hypot(*offsets.T) < radius_m])


@lru_cache(maxsize=8)
def _optics_of(camera: Camera | None, size: tuple[int, int], shape: tuple[int, ...]) -> _Optics:
    if camera is None:
        rays = np.tile((0.0, 0.0, 1.0), (math.prod(shape), 1))
        return _Optics(rays, np.full((_TABLE_PX,) * 2, -1), 1.0)
    pixels = (np.indices(shape)[::-1].reshape(2, -1).T + 0.5) * size / shape[::-1]
    rays = np.c_[camera.rays(pixels), np.ones(len(pixels))]
    widest = math.sin(math.atan(np.nanmax(np.hypot(rays[:, 0], rays[:, 1]))))
    scale = (_TABLE_PX / 2 - 2) / max(widest, 1e-3)
    sines = (np.indices((_TABLE_PX,) * 2)[::-1].reshape(2, -1).T + 0.5 - _TABLE_PX / 2) / scale
    # A lens may fold what is far outside the view back into it.
    inside = np.flatnonzero(np.hypot(*sines.T) < widest)
    ahead = np.c_[sines[inside], np.sqrt(1 - np.hypot(*sines[inside].T) ** 2)]
    cells = np.arange(len(rays)).reshape(shape) + 1
    table = np.full(_TABLE_PX**2, -1)
    table[inside] = at(cells, camera.pixels(ahead) * shape[::-1] / size) - 1
    return _Optics(rays, table.reshape(_TABLE_PX, _TABLE_PX), scale)


def _without_speckle(depth_m: np.ndarray) -> Floats:
    """Drop the pixels that their neighbours deny, and fill pinholes with the nearest around."""
    padded = np.pad(depth_m.astype(np.float32), 1, constant_values=np.nan)
    height, width = depth_m.shape
    around = np.array([padded[y : y + height, x : x + width] for y, x in np.ndindex(3, 3)])
    agreeing = (np.abs(around - depth_m) < _SAME_SURFACE_SHARE * depth_m).sum(axis=0)
    is_kept = agreeing >= np.isfinite(around).sum(axis=0).clip(1, 3)
    kept_m = np.where(is_kept, depth_m, np.inf).astype(np.float32)
    for _ in range(_PINHOLE_PX):
        kept_m = np.where(kept_m < _NOTHING_M, kept_m, cv2.erode(kept_m, np.ones((3, 3))))
    return np.asarray(np.where(kept_m < _NOTHING_M, kept_m, np.nan), np.float32)
