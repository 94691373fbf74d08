"""The next place to look from: where the most is seen for the least driving.

It is all on a coarse grid over the costmap. A cell is worth much if things are put down there, and
counts as seen by how near a view was, and how long ago.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from zsoc_ros.core.arrays import Doubles
from zsoc_ros.geometry.approach import Approach
from zsoc_ros.geometry.field_of_view import FieldOfView
from zsoc_ros.geometry.free_space import Cells, Footprint, FreeSpace, at

_CELL_M, _RAYS, _HEADINGS = 0.25, 96, 16
# What a square metre is worth. An obstacle that no view has shown may be a table or a wall.
_BESIDE_A_THING, _ON_FURNITURE, _ON_UNSEEN_OBSTACLE, _ELSEWHERE = 3.0, 1.0, 0.4, 0.15
_FURNITURE_M, _USUAL_TOP_M, _USUAL_DEPTH_M = 0.12, 0.7, 0.75
# A thing of this length is noticed one time in two. Many are thin, as a spoon is, or lie flat.
_HALF_NOTICED_PX, _HALF_NOTICED_M = 72, (1.6, 4.0)
_LEAST_GAIN_M2 = 0.08
# To stop and look takes as long as to drive this far.
_STOP_M = 3.0
_STANDS_AT_ONCE, _ROOM_TO_SPARE_M = 600, 0.1
# Half a plate, and what its place may be off by.
_AROUND_A_THING_M = 0.2


class Seen(NamedTuple):
    """What one view has shown."""

    points: Doubles
    """Of surfaces, in the map, one to a row."""
    ranges_m: Doubles
    """Along the floor, from the camera."""
    trust: float
    """From 0 to 1: how likely all is still as it was."""


class Place(NamedTuple):
    pose: Approach
    path_m: float


class Floor:
    """A costmap in coarse cells, with the length of the way from the robot to each."""

    def __init__(self, space: FreeSpace, robot: Sequence[float]) -> None:
        self.space, self._factor = space, max(round(_CELL_M / space.resolution_m), 1)
        self.cell_m = self._factor * space.resolution_m
        self.is_free = ~self.coarse(~space.is_free)
        self.is_obstacle = self.coarse(space.is_obstacle)
        self._is_reached = space.reached_from(space.in_cells(robot))
        self.paths_m = self.cell_m * _path_lengths(self.coarse(self._is_reached), self.cells(robot))

    def coarse(self, fine: Cells) -> Cells:
        """A cell is marked if any part of it is."""
        side = self._factor
        padded = np.pad(fine, [(0, -it % side) for it in fine.shape])
        return np.asarray(padded.reshape(len(padded) // side, side, -1, side).any(axis=(1, 3)))

    def cells(self, points: Sequence[float] | Doubles) -> Doubles:
        return self.space.in_cells(points) / self._factor

    def metres(self, cells: Doubles) -> Doubles:
        return self.space.in_metres(cells * self._factor)

    def path_m(self, point: Sequence[float]) -> float:
        """To a point that may lie on furniture, by way of the nearest floor."""
        cells = _middles(np.isfinite(self.paths_m))
        off_m = np.hypot(*(cells - self.cells(point)).T) * self.cell_m
        return float(at(self.paths_m, cells[off_m.argmin()]) + off_m.min()) if len(cells) else 0.0

    def paths_to(self, places: Doubles) -> Doubles:
        """For places that the robot can get to, one to a row."""
        return np.asarray(at(np.nan_to_num(self.paths_m, posinf=0), self.cells(places)))

    def stands(self) -> Doubles:
        """Every second cell on which the robot has room, the nearest first."""
        cells, space = _middles(np.isfinite(self.paths_m)), self.space
        fine = cells * self._factor
        is_kept = at(self._is_reached, fine) & (cells.astype(int) % 2 == 0).all(axis=1)
        is_kept &= at(space.clearance_m, fine) >= space.footprint.radius_m + _ROOM_TO_SPARE_M
        return np.asarray(cells[is_kept][np.argsort(at(self.paths_m, cells[is_kept]))])


class Coverage:
    """Where a thing of some size could be, and how well each such cell has been seen."""

    def __init__(
        self, floor: Floor, camera: FieldOfView, size_m: float, views: Iterable[Seen]
    ) -> None:
        self._floor, self._camera, shape = floor, camera, floor.is_free.shape
        self._half_m = float(np.clip(size_m * camera.focal_px / _HALF_NOTICED_PX, *_HALF_NOTICED_M))
        self._seen, tops = np.zeros(shape), np.full(shape, -np.inf)
        for view in views:
            cells = floor.cells(view.points)
            is_in = at(np.ones(shape, bool), cells)
            columns, rows = cells[is_in].astype(np.intp).T
            quality = view.trust * self._quality(view.ranges_m[is_in])
            np.maximum.at(self._seen, (rows, columns), quality)
            np.maximum.at(tops, (rows, columns), view.points[is_in, 2])

        is_shown = np.isfinite(tops)
        on_floor = tops[is_shown & floor.is_free]
        floor_z = min(float(np.median(on_floor)), camera.z) if on_floor.size else camera.z - 1
        # Nothing on top of what is higher than the camera can be seen.
        self._is_wall = (tops >= camera.z) | ~(is_shown | floor.is_free | floor.is_obstacle)
        self._is_unseen_obstacle = floor.is_obstacle & ~is_shown
        self._furniture_z = floor_z + _FURNITURE_M
        self._is_solid = tops > self._furniture_z
        is_furniture = self._is_solid & ~self._is_wall
        usual_z = min(floor_z + _USUAL_TOP_M, camera.z)
        self._z = np.select([is_furniture, floor.is_free], [tops, floor_z], usual_z)
        self._worth = np.select(
            [is_furniture, self._is_unseen_obstacle],
            [_ON_FURNITURE, _ON_UNSEEN_OBSTACLE],
            _ELSEWHERE,
        )
        stands = floor.stands()
        self._stands = stands[~self._is_near_a_solid(stands)]

    def favour(self, things: Doubles) -> None:
        """Things are put where these have stood, one to a row. That also reveals a shelf."""
        things = things[things[:, 2] > self._furniture_z]
        around = np.indices((3, 3)).reshape(2, -1).T - 1
        cells = self._floor.cells(things)[:, None] + around
        is_raised = at(self._is_solid, cells)
        columns, rows = cells[is_raised].astype(np.intp).T
        # Of a tall shelf only the front row of cells is seen, and it stands for all three.
        self._worth[rows, columns] = _BESIDE_A_THING * np.where(self._is_wall[rows, columns], 3, 1)
        self._z[rows, columns] = things[np.nonzero(is_raised)[0], 2]

    def keep_to(self, polygon: Doubles) -> None:
        """Leave out all that lies outside these corners of the map."""
        corners = np.floor(self._floor.cells(polygon)).astype(np.int32)
        self._worth *= cv2.fillPoly(np.zeros(self._worth.shape, np.uint8), [corners], (1,))

    def keep_off(self, things: Doubles) -> None:
        """Stand on none of these, one to a row. A plate is too flat for the depth to show it."""
        low = things[things[:, 2] < self._furniture_z]
        is_on_one = touches(low, self._floor.metres(self._stands), self._floor.space.footprint)
        self._stands = self._stands[~is_on_one]

    def strike_off(self, pose: Approach) -> None:
        """What a place was chosen for counts as seen, even if it turned out to be hidden."""
        cells, quality = self._rays(self._floor.cells(pose)[None])
        heading = pose.yaw + self._camera.yaw - self._floor.space.origin[2]
        is_shown = self._fans(np.array([heading]))[0][:, None] & (quality[0] > 0)
        columns, rows = cells[0][is_shown].astype(np.intp).T
        np.maximum.at(self._seen, (rows, columns), quality[0][is_shown])

    def next_place(self) -> Place | None:
        """Return None once all has been seen well."""
        floor, stands = self._floor, self._stands
        headings = np.arange(_HEADINGS) * math.tau / _HEADINGS
        areas_m2 = self._steps_m * floor.cell_m / 2 * math.tau / _RAYS
        for start in range(0, len(stands), _STANDS_AT_ONCE):
            some = stands[start : start + _STANDS_AT_ONCE]
            cells, quality = self._rays(some)
            news = at(self._worth, cells) * (quality - at(self._seen, cells)).clip(0)
            gains = news @ areas_m2 @ self._fans(headings).T
            paths_m = at(floor.paths_m, some)
            # Squared, since what is left behind in this room would cost the way back too.
            merits = gains * (gains >= _LEAST_GAIN_M2) / (paths_m[:, None] + _STOP_M) ** 2
            if merits.any():
                row, column = np.unravel_index(merits.argmax(), merits.shape)
                yaw = headings[column] + floor.space.origin[2] - self._camera.yaw
                x, y = floor.metres(some[row]).tolist()
                return Place(Approach(x, y, math.remainder(yaw, math.tau)), float(paths_m[row]))
        return None

    def _quality(self, ranges_m: Doubles) -> Doubles:
        return np.asarray((1.5 - ranges_m / self._half_m).clip(0, 1))

    @property
    def _steps_m(self) -> Doubles:
        step_m = self._floor.cell_m / 2
        return np.arange(step_m, 1.5 * self._half_m, step_m)

    def _rays(self, stands: Doubles) -> tuple[Doubles, Doubles]:
        """Return stands x rays x steps: the cells, and how well a look that way would show them."""
        steps_m, bearings = self._steps_m, np.arange(_RAYS) * math.tau / _RAYS
        directions = np.stack([np.cos(bearings), np.sin(bearings)], axis=-1)[:, None]
        cells = stands[:, None, None] + directions * steps_m[:, None] / self._floor.cell_m
        is_unseen = at(self._is_unseen_obstacle, cells)
        depths_m = is_unseen.cumsum(axis=2) * steps_m[0]
        is_hidden = (depths_m > _USUAL_DEPTH_M) | ((depths_m > 0) & ~is_unseen)
        is_hidden |= ~at(np.ones_like(self._is_wall), cells)
        is_hidden[..., 1:] |= at(self._is_wall, cells[:, :, :-1])
        is_shown = ~np.logical_or.accumulate(is_hidden, axis=2)
        is_shown &= self._camera.shows(steps_m, at(self._z, cells))
        return cells, is_shown * self._quality(steps_m)

    def _fans(self, headings: Doubles) -> NDArray[np.bool_]:
        """Return headings x rays. Each has a ray, however narrow the lens."""
        turns = np.angle(np.exp(1j * (np.arange(_RAYS) * math.tau / _RAYS - headings[:, None])))
        return np.asarray(np.abs(turns) < max(self._camera.half_width, math.tau / _RAYS))

    def _is_near_a_solid(self, stands: Doubles) -> Cells:
        """A costmap may lack a table's top, or a box on the floor."""
        reach = math.ceil(self._floor.space.footprint.radius_m / self._floor.cell_m)
        around = np.indices((2 * reach + 1,) * 2).reshape(2, -1).T - reach
        gaps_m = np.hypot(*(np.abs(around) - 0.5).clip(0).T) * self._floor.cell_m
        around = around[gaps_m < self._floor.space.footprint.radius_m]
        return np.asarray(at(self._is_solid & self._floor.is_free, stands[:, None] + around).any(1))


def touches(things: Doubles, places: Doubles, footprint: Footprint) -> Cells:
    """Mark the places at which the robot would stand on one of the things. Each is a row."""
    gaps_m = KDTree(things[:, :2]).query(places)[0]
    return np.asarray(gaps_m < footprint.radius_m + _AROUND_A_THING_M)


def _middles(cells: Cells) -> Doubles:
    return np.asarray(np.argwhere(cells)[:, ::-1] + 0.5)


def _path_lengths(is_open: Cells, start: Doubles) -> Doubles:
    """In cells, and infinite where there is no way."""
    lengths, cells = np.full(is_open.shape, np.inf), _middles(is_open)
    if not len(cells):
        return lengths
    numbers = np.zeros(is_open.shape, np.int32)
    numbers[is_open] = np.arange(len(cells)) + 1
    steps = np.array([(1, 0), (0, 1), (1, 1), (1, -1)])
    neighbours = at(numbers, cells[:, None] + steps)
    own, step = np.nonzero(neighbours)
    edges = np.hypot(*steps.T)[step], (own.astype(np.int32), neighbours[own, step] - 1)
    first = np.hypot(*(cells - start).T).argmin()
    lengths[is_open] = dijkstra(coo_array(edges, (len(cells),) * 2), directed=False, indices=first)
    return lengths
