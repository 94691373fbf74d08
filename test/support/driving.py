"""A plain map as Nav2 inflates it and plans on it, with the defaults of nav2_bringup."""

import math
import zlib

import numpy as np
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

INFLATION_M, COST_SCALING = 0.7, 3.0
PLANNER_TOLERANCE_M, XY_TOLERANCE_M, YAW_TOLERANCE = 0.5, 0.25, 0.25
INSCRIBED, LETHAL = 99, 100


class Map:
    def __init__(self, is_obstacle, cell_m, origin, radius_m):
        self.cell_m, self.origin, self.radius_m = cell_m, np.array(origin), radius_m
        self._clearance_m = ndimage.distance_transform_edt(~is_obstacle) * cell_m
        beyond_m = self._clearance_m - radius_m
        falling = 1 + 97 * np.exp(-COST_SCALING * beyond_m.clip(0))
        kinds = [is_obstacle, beyond_m <= 0, self._clearance_m <= INFLATION_M]
        self.costs = np.select(kinds, [LETHAL, INSCRIBED, falling]).astype(np.int8)
        cells = np.argwhere(self.costs < INSCRIBED)
        self.places = self.origin + (cells[:, ::-1] + 0.5) * cell_m
        """Where the robot's middle may be, one to a row."""
        numbers = np.full(np.add(self.costs.shape, 2), -1)
        numbers[tuple(cells.T + 1)] = range(len(cells))
        steps = np.array([(0, 1), (1, 0), (1, 1), (1, -1)])
        others = numbers[tuple((cells[:, None] + 1 + steps).T)].T
        own, step = np.nonzero(others >= 0)
        self._edges = own, others[own, step]
        self._lengths_m = np.hypot(*steps.T)[step] * cell_m
        self._weights = self._lengths_m * (1 + self.costs[tuple(cells[own].T)] / 25)

    def collides(self, pose):
        column, row = ((np.array(pose[:2]) - self.origin) / self.cell_m).astype(int)
        return self._clearance_m[row, column] < self.radius_m

    def distances_m(self, start):
        """Of the shortest way to each of `places`."""
        return self._search(self._lengths_m, start)[0]

    def route(self, start, goal):
        """Return the poses from `start` on, a cell apart, or None if there is no way.

        Nav2 is content with a pose near the goal, so the last one falls short and is turned.
        """
        costs, previous = self._search(self._weights, start)
        off_m = np.where(np.isfinite(costs), np.hypot(*(self.places - goal[:2]).T), np.inf)
        if off_m.min() > PLANNER_TOLERANCE_M:
            return None
        rows = [off_m.argmin()]
        while previous[rows[-1]] >= 0:
            rows.append(previous[rows[-1]])
        path = self.places[rows[::-1]]
        rng = np.random.default_rng(zlib.crc32(np.round(goal, 2).tobytes()))
        short_m, turn = rng.uniform(0, XY_TOLERANCE_M), rng.uniform(-1, 1) * YAW_TOLERANCE
        end = np.flatnonzero(np.hypot(*(path - path[-1]).T) <= short_m)[0]
        ahead = path[(np.arange(len(path)) + 6).clip(max=len(path) - 1)] - path
        poses = np.c_[path, np.arctan2(*ahead.T[::-1])][: end + 1]
        poses[-1, 2] = math.remainder(goal[2] + turn, math.tau)
        return [tuple(it) for it in poses.tolist()]

    def _search(self, weights, start):
        graph = coo_array((weights, self._edges), (len(self.places),) * 2)
        first = np.hypot(*(self.places - start[:2]).T).argmin()
        return dijkstra(graph, directed=False, indices=first, return_predecessors=True)


def room_map():
    """Of the walls in room.py. Its things hang in the air, where a lidar misses them."""
    is_wall = np.pad(np.zeros((140, 160), bool), 2, constant_values=True)
    return Map(is_wall, 0.05, (-2.1, -3.6), 0.25)
