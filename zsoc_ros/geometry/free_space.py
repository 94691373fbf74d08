"""A grid of the floor that is known to be free, and where on it a robot can drive and stand."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Doubles

Cells = NDArray[np.bool_]

# As Nav2 publishes its costs.
_INSCRIBED, _LETHAL = 99, 100
# As a probability, from here on a cell is no likelier free than not.
_EVEN_ODDS = 50
_WIDEST_INFLATION_CELLS = 500
# The corners of a robot that is 1.7 times as long as wide reach twice as far as its sides.
_CORNER_TO_SIDE = 2
_ROBOT_REACH_M = 1.0


class Footprint(NamedTuple):
    radius_m: float
    """Of the circle in which the robot turns on the spot."""
    half_width_m: float | None = None
    """Of the gap through which it drives. Unless that is known, it needs the whole circle."""


@dataclass(frozen=True, eq=False)
class FreeSpace:
    """Rows go along the grid's y axis. Points on it are in cells, as x and y."""

    is_free: Cells
    is_obstacle: Cells
    """What is neither is unknown, and so is all beyond the edge."""
    is_way: Cells
    """Where the robot's middle may pass, if there is room on both sides."""
    resolution_m: float
    origin: tuple[float, float, float]
    """The x, y and yaw of the first cell's corner."""
    footprint: Footprint

    @classmethod
    def of_costmap(
        cls,
        costs: NDArray[np.int8],
        resolution_m: float,
        origin: tuple[float, float, float],
        footprint: Footprint,
        *,
        is_footprint_known: bool = True,
    ) -> "FreeSpace":
        """`costs` are a nav_msgs/OccupancyGrid's: a plain map, probabilities, or Nav2's costs."""
        inflation, inscribed = _inflation(costs)
        is_obstacle = (costs >= _EVEN_ODDS) & (costs > inflation)
        is_free = (costs >= 0) & ~is_obstacle
        if inscribed:
            # Nav2 marks the circle that fits inside the robot, which says little of its corners.
            corner_m = 0 if is_footprint_known else _CORNER_TO_SIDE * inscribed * resolution_m
            half_width_m = (inscribed - 0.5) * resolution_m
            footprint = Footprint(max(footprint.radius_m, corner_m), half_width_m)
        is_way = is_free & (costs < _INSCRIBED)
        return cls(is_free, is_obstacle, is_way, resolution_m, origin, footprint)

    def standing_room(self, centre: Doubles, reach: float, starts: Doubles) -> Doubles:
        """Return the cells within reach where all under the robot is free, and that it can get to.

        `starts` are places at which the robot is or has been.
        """
        regions = [self._region_of(start) for start in starts]
        cells = _cells_around(self._is_roomy, centre, reach)
        return np.asarray(cells[np.isin(at(self._regions, cells), list(filter(None, regions)))])

    def reached_from(self, start: Doubles) -> Cells:
        """Mark where the middle of a robot that is there can get to."""
        return np.asarray(self._regions == (self._region_of(start) or -1))

    def holds(self, start: Doubles) -> bool:
        """Whether a robot that is there can drive at all."""
        return bool(self._region_of(start))

    def farthest_obstacles(self, start: Doubles, ends: Doubles) -> Doubles:
        """On the line to each end, in cells from the start. 0 if the line is clear."""
        lengths = np.hypot(*(ends - start).T)
        shares = np.linspace(0, 1, 2 * int(min(lengths.max(), sum(self.is_free.shape))) + 2)[1:]
        is_blocked = at(self.is_obstacle, start + shares[:, None, None] * (ends - start))
        return np.asarray((is_blocked * shares[:, None]).max(axis=0) * lengths)

    def in_cells(self, points: Sequence[float] | Doubles) -> Doubles:
        x, y, yaw = self.origin
        away = np.asarray(points)[..., :2] @ (1, 1j) - complex(x, y)
        cells = away * np.exp(-1j * yaw) / self.resolution_m
        return np.stack([cells.real, cells.imag], axis=-1)

    def in_metres(self, cells: Doubles) -> Doubles:
        x, y, yaw = self.origin
        points = cells @ (1, 1j) * self.resolution_m * np.exp(1j * yaw)
        return np.stack([x + points.real, y + points.imag], axis=-1)

    @cached_property
    def clearance_m(self) -> np.ndarray:
        """From each cell's middle to the nearest corner of one that is not known to be free."""
        cells = _distances(np.pad(~self.is_free, 1, constant_values=True))[1:-1, 1:-1]
        return np.asarray((cells - math.sqrt(0.5)) * self.resolution_m)

    @cached_property
    def _is_roomy(self) -> Cells:
        return np.asarray(self.clearance_m >= self.footprint.radius_m)

    @cached_property
    def _regions(self) -> np.ndarray:
        """A number for each connected piece. A door is narrower than a place to stand and turn."""
        half_width_m = self.footprint.half_width_m or self.footprint.radius_m
        # The rays that clear a grid leave thin gaps between them.
        is_known = (self.is_free | self.is_way).astype(np.uint8)
        is_unknown = cv2.morphologyEx(is_known, cv2.MORPH_CLOSE, np.ones((3, 3))) == 0
        # The slack is for a resolution that came as a float32.
        is_wide = (
            _distances(self.is_obstacle | is_unknown) * self.resolution_m > half_width_m - 1e-4
        )
        return np.asarray(cv2.connectedComponents((self.is_way & is_wide).astype(np.uint8))[1])

    def _region_of(self, start: Doubles) -> int:
        """Return 0 for none. A camera may hang over a cell on which the robot could not be."""
        cells = _cells_around(self._regions, start, _ROBOT_REACH_M / self.resolution_m)
        if len(cells) and not at(self.is_obstacle, start):
            cells = cells[self.farthest_obstacles(start, cells) == 0]
        if not len(cells):
            return 0
        return int(at(self._regions, cells[np.hypot(*(cells - start).T).argmin()]))


def at(grid: np.ndarray, cells: Doubles) -> np.ndarray:
    """Outside the grid it is 0."""
    (height, width), x, y = grid.shape, cells[..., 0], cells[..., 1]
    index = y.astype(np.intp) * width + x.astype(np.intp)
    is_inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    return np.asarray(grid.take(index, mode="clip") * is_inside)


def _cells_around(grid: np.ndarray, centre: Doubles, radius: float) -> Doubles:
    (x0, y0), (x1, y1) = np.clip([centre - radius, centre + radius + 1], 0, 1e9).astype(int)
    cells = np.argwhere(grid[y0:y1, x0:x1])[:, ::-1] + (x0 + 0.5, y0 + 0.5)
    return np.asarray(cells[np.hypot(*(cells - centre).T) <= radius])


def _distances(cells: Cells) -> np.ndarray:
    """To the nearest of them, in cells."""
    others = (~cells).astype(np.uint8)
    return np.asarray(cv2.distanceTransform(others, cv2.DIST_L2, cv2.DIST_MASK_PRECISE))


def _inflation(costs: NDArray[np.int8]) -> tuple[np.ndarray | int, int]:
    """Return the most that Nav2's inflation explains of each cost, and its inscribed radius.

    Inflation depends on the distance to a lethal cell alone: 99 within that radius, and falling
    beyond it. So the usual cost at each distance tells it from a wall of 65, or from a stray 99.
    """
    is_lethal = costs == _LETHAL
    # A keepout zone is lethal too, but is drawn after the inflation.
    sources = is_lethal & (cv2.dilate((costs == _INSCRIBED).astype(np.uint8), np.ones((3, 3))) > 0)
    if not sources.any():
        return 0, 0
    rings = _distances(sources).clip(0, _WIDEST_INFLATION_CELLS).round().astype(np.int32)
    is_graded = (costs >= 0) & (costs < _LETHAL)
    bins = rings[is_graded] * _LETHAL + costs[is_graded]
    counts = np.bincount(bins, minlength=(_WIDEST_INFLATION_CELLS + 1) * _LETHAL)
    below = counts.reshape(-1, _LETHAL).cumsum(axis=1)
    medians = (2 * below >= below[:, -1:]).argmax(axis=1)
    usual = np.minimum.accumulate([_INSCRIBED, *medians[1:]]).astype(np.int8)
    inscribed = int((usual[1:] == _INSCRIBED).sum())
    # The ring before its own, since costs fall within a ring too.
    return (usual[(rings - 1).clip(0)], inscribed) if inscribed else (0, 0)
