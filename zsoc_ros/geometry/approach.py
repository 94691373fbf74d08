"""Where a robot should stand to look at an object. The frame's z axis points up from the floor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Doubles
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Geometry
from zsoc_ros.geometry.positions import Point

CLEARANCE_M = 0.3
"""What a pose keeps from obstacles, unless a costmap says how wide the robot is."""
_LEAST_BEARING_M = 0.01

# A place that the camera has been to is worth missing the standoff by this much.
_NEAR_ENOUGH_M = 0.3
_FLOOR_M, _HEAD_M = 0.15, 1.5
_SAMPLES, _LEAST_POINTS = (120, 90), 5

# As Nav2 publishes its costs. A plain map has only 0 and 100.
_INSCRIBED, _LETHAL = 99, 100
_PASSAGE_M = 0.15
_ROBOT_REACH_M = 1.0
_SEARCH_M = 3.0
# What one metre off the standoff is worth: of the highest cost, and of radians round the object.
_COST_WEIGHT, _TURN_WEIGHT = 0.2, 0.2
_CELLS_AT_ONCE, _LINE_STARTS = 256, 12


class Approach(NamedTuple):
    x: float
    y: float
    yaw: float


class Lookout(NamedTuple):
    """A frame in which the object was seen. It needs a pose, and may have depth."""

    geometry: Geometry
    size: tuple[int, int]


class NoApproachError(ZsocError):
    """The object is there, but no pose for it."""


class Planner(Protocol):
    def approach(
        self,
        position: Point,
        size: Point,
        views: Sequence[Lookout],
        standoff_m: float,
        robot: Point,
    ) -> Approach:
        """Face an object that was seen from `views`, or raise NoApproachError."""


class RefusedCostmap(NamedTuple):
    cause: str

    def approach(
        self,
        position: Point,
        size: Point,
        views: Sequence[Lookout],
        standoff_m: float,
        robot: Point,
    ) -> Approach:
        raise NoApproachError(self.cause)


class WithoutCostmap:
    def approach(
        self,
        position: Point,
        size: Point,
        views: Sequence[Lookout],
        standoff_m: float,
        robot: Point,
    ) -> Approach:
        """Stand where the camera saw it, or nearer as far as the depth shows the way clear."""
        goal, choices = np.array(position[:2]), []
        for view in views:
            camera = _camera_of(view)
            distance_m = math.dist(camera, goal)
            if distance_m < _LEAST_BEARING_M:
                continue
            heading, step_m = (goal - camera) / distance_m, 0.0
            if distance_m > standoff_m + _NEAR_ENOUGH_M:
                step_m = min(distance_m - standoff_m, _clear_way_m(view, heading))
            miss_m = abs(distance_m - step_m - standoff_m) + _NEAR_ENOUGH_M * (step_m > 0)
            x, y = camera + step_m * heading
            choices.append(
                (miss_m, Approach(float(x), float(y), math.atan2(heading[1], heading[0])))
            )
        if not choices:
            raise NoApproachError("it was seen only from straight above, so it has no side")
        return min(choices)[1]


def _camera_of(lookout: Lookout) -> Doubles:
    pose = lookout.geometry.pose
    return np.zeros(2) if pose is None else pose[:2, 3]


def _clear_way_m(lookout: Lookout, heading: Doubles) -> float:
    view = lookout.geometry
    if view.depth_m is None or view.camera is None or view.pose is None:
        return 0.0
    depth_m = cv2.resize(view.depth_m, _SAMPLES, interpolation=cv2.INTER_NEAREST_EXACT)
    # The median drops speckle, which would stand in the way.
    depth_m = cv2.medianBlur(np.nan_to_num(depth_m, nan=1e6), 5)
    cells = np.indices(_SAMPLES[::-1])[::-1].reshape(2, -1).T + 0.5
    rays = view.camera.rays(cells * lookout.size / _SAMPLES)
    points = (np.c_[rays, np.ones(len(rays))] * depth_m.reshape(-1, 1)) @ view.pose[:3, :3].T
    ahead, aside = points[:, :2] @ heading, points[:, :2] @ (-heading[1], heading[0])
    heights = points[:, 2] + view.pose[2, 3]
    is_in_the_way = (heights > _FLOOR_M) & (heights < _HEAD_M) & (np.abs(aside) < CLEARANCE_M)
    nearest_m = np.sort(ahead[is_in_the_way & (ahead > 0)])
    if len(nearest_m) < _LEAST_POINTS:
        return math.inf
    return max(float(nearest_m[_LEAST_POINTS - 1]) - CLEARANCE_M, 0.0)


@dataclass(frozen=True, eq=False)
class Costmap:
    """An occupancy grid, as in nav_msgs: 0 is free, 100 an obstacle and -1 unknown."""

    costs: NDArray[np.int8]
    """Rows go along the grid's y axis."""
    resolution_m: float
    origin: tuple[float, float, float]
    """The x, y and yaw of the first cell's corner."""

    def approach(
        self,
        position: Point,
        size: Point,
        views: Sequence[Lookout],
        standoff_m: float,
        robot: Point,
    ) -> Approach:
        """Stand where the robot can get to and see the object, as near the standoff as can be."""
        goal, standoff = self._in_cells(position[:2]), standoff_m / self.resolution_m
        cameras = np.array([self._in_cells(_camera_of(view)) for view in views])
        region = self._region_of(self._in_cells(robot[:2]))
        cells = self._free_cells(goal, standoff + _SEARCH_M / self.resolution_m)
        cells = cells[self._at(self._regions, cells) == region]
        if not len(cells):
            raise NoApproachError("the costmap has no free space near it that the robot can reach")

        away = cells - goal
        turns = np.angle((away @ (1, 1j))[:, None] * ((cameras - goal) @ (1, -1j)))
        misses_m = np.abs(np.hypot(*away.T) - standoff) * self.resolution_m
        misses_m += _TURN_WEIGHT * np.abs(turns).min(axis=1)
        misses_m += _COST_WEIGHT * self._at(self.costs, cells) / _LETHAL
        cells = cells[np.argsort(misses_m, kind="stable")]

        support, in_view = self._lines_of_sight(goal, size, cameras)
        for start in range(0, len(cells), _CELLS_AT_ONCE):
            some = cells[start : start + _CELLS_AT_ONCE]
            for cell in some[self._farthest_obstacles(goal, some) <= support]:
                # A grid cannot tell a wall from the shelf before it, but the camera could.
                if not self._farthest_obstacles(cell, in_view).all():
                    x, y = self._in_metres(cell)
                    return Approach(x, y, math.atan2(position[1] - y, position[0] - x))
        raise NoApproachError("no free space that the robot can reach has a view of it")

    def _lines_of_sight(
        self, goal: Doubles, size: Point, cameras: Doubles
    ) -> tuple[float, Doubles]:
        """Return how far the object and what it stands on reach, and points on the lines to it."""
        overlooked = self._farthest_obstacles(goal, cameras)
        own = math.hypot(*size[:2]) / 2 / self.resolution_m
        support = max(own, overlooked.min()) + CLEARANCE_M / self.resolution_m
        lengths = np.hypot(*(cameras - goal).T).clip(1e-6)
        past = np.minimum((overlooked + 2) / lengths, 1)
        shares = np.vstack([past, np.linspace(past * 0, 1, _LINE_STARTS)[1:]])
        return float(support), (goal + shares[..., None] * (cameras - goal)).reshape(-1, 2)

    def _farthest_obstacles(self, start: Doubles, ends: Doubles) -> Doubles:
        """On the line to each end, in cells from the start. 0 if the line is clear."""
        lengths = np.hypot(*(ends - start).T)
        shares = np.linspace(0, 1, 2 * int(lengths.max()) + 2)[1:]
        points = start + shares[:, None, None] * (ends - start)
        is_blocked = self._at(self.costs, points) >= _LETHAL
        return np.asarray((is_blocked * shares[:, None]).max(axis=0) * lengths)

    def _region_of(self, robot: Doubles) -> int:
        """The camera may hang over a cell on which the robot's middle could not be."""
        cells = self._free_cells(robot, _ROBOT_REACH_M / self.resolution_m)
        if not len(cells):
            raise NoApproachError("the robot is not in the costmap's free space")
        is_apart = self._farthest_obstacles(robot, cells) > 0
        nearest = np.lexsort((np.hypot(*(cells - robot).T), is_apart))[0]
        return int(self._at(self._regions, cells[nearest]))

    def _free_cells(self, centre: Doubles, radius: float) -> Doubles:
        (x0, y0), (x1, y1) = np.clip([centre - radius, centre + radius + 1], 0, 1e9).astype(int)
        cells = np.argwhere(self._is_free[y0:y1, x0:x1])[:, ::-1] + (x0 + 0.5, y0 + 0.5)
        return np.asarray(cells[np.hypot(*(cells - centre).T) <= radius])

    @cached_property
    def _clearance_m(self) -> np.ndarray:
        if (self.costs == _INSCRIBED).any():
            return np.where((self.costs >= 0) & (self.costs < _INSCRIBED), np.float32(np.inf), 0)
        is_open = (self.costs < _LETHAL).astype(np.uint8)
        cells = cv2.distanceTransform(is_open, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        return np.where(self.costs >= 0, (cells - 0.5) * self.resolution_m, 0)

    @cached_property
    def _is_free(self) -> NDArray[np.bool_]:
        return np.asarray(self._clearance_m >= CLEARANCE_M)

    @cached_property
    def _regions(self) -> np.ndarray:
        """A number for each connected piece. A door is narrower than a place to stand and turn."""
        is_passable = (self._clearance_m >= _PASSAGE_M).astype(np.uint8)
        return np.asarray(cv2.connectedComponents(is_passable, connectivity=4)[1])

    @staticmethod
    def _at(grid: np.ndarray, cells: Doubles) -> np.ndarray:
        """Outside the grid it is -1."""
        index = np.floor(cells).astype(np.intp)
        inside = index.clip(0, np.subtract(grid.shape[::-1], 1))
        return np.where((index == inside).all(axis=-1), grid[inside[..., 1], inside[..., 0]], -1)

    def _in_cells(self, point: Sequence[float] | Doubles) -> Doubles:
        x, y, yaw = self.origin
        cell = complex(point[0] - x, point[1] - y) * np.exp(-1j * yaw) / self.resolution_m
        return np.array([cell.real, cell.imag])

    def _in_metres(self, cell: Doubles) -> tuple[float, float]:
        x, y, yaw = self.origin
        point = complex(*cell) * self.resolution_m * np.exp(1j * yaw)
        return float(x + point.real), float(y + point.imag)
