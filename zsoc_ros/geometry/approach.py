"""Where a robot should stand to look at an object.

A pose lies in space that is known to be free for the robot's radius, and that is connected to it.
It is as near to the standoff as leaves the object in the camera's picture.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Doubles
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.geometry.field_of_view import FieldOfView
from zsoc_ros.geometry.free_space import Footprint, FreeSpace, at
from zsoc_ros.geometry.positions import Point
from zsoc_ros.geometry.seen_floor import DepthView, free_space_in, missing_from

SEARCH_M = 3.0
"""How much farther from the object than the standoff a pose may be."""
FARTHEST_STANDOFF_M = 20.0
# Of a large thing, this much of its height and of its width should be in the picture.
_SHOWN_HEIGHT_M, _SHOWN_WIDTH_M = 0.3, 1.5
# What the robot may overshoot by. A pose that shows too little is as bad as one so far off.
_OVERSHOOT_M, _CUT_OFF_M = 0.05, SEARCH_M
# How much farther than the camera had to, a pose may look across what the object stands on.
_SUPPORT_M = 0.3
# What a radian round the object is worth, in metres off the standoff. Depth knows the ground best
# along the camera's line of sight, and a costmap knows it all round.
_TURN_WEIGHT_IN_COSTMAP, _TURN_WEIGHT_IN_DEPTH = 0.2, 1.0
_ROOM_WEIGHT, _ROOM_TO_SPARE_M = 0.5, 0.2
_CELLS_AT_ONCE, _LINE_STARTS, _MOST_CAMERAS = 256, 12, 16
_RIM = np.exp(2j * np.pi * np.arange(12)[:, None] / 12).view(np.float64)

Penalty = Callable[[Doubles], Doubles]
"""What speaks against each place, in metres off the standoff. Infinity bars it."""


class Approach(NamedTuple):
    x: float
    y: float
    yaw: float


class Sought(NamedTuple):
    position: Point
    size: Point
    seen_from: Doubles
    """The cameras' positions, one to a row."""
    penalty: Penalty | None = None


class NoApproachError(ZsocError):
    """The object is there, but no pose for it."""


@dataclass(frozen=True)
class Planner:
    footprint: Footprint
    costmap: FreeSpace | None = None
    """It has a footprint of its own. Without it, the views' depth must show what is free."""
    refusal: str = ""
    """Why a costmap that there should be cannot be used."""

    def approach(
        self, sought: Sought, standoff_m: float, robot: Point, views: Iterable[DepthView]
    ) -> Approach:
        """Raises NoApproachError. The `views` come in the order of time."""
        if self.refusal:
            raise NoApproachError(self.refusal)
        views, missing = list(views), None
        camera = self.field_of_view(views)
        reach_m = min(standoff_m, FARTHEST_STANDOFF_M) + SEARCH_M
        if space := self.costmap:
            starts = space.in_cells(np.array([robot]))
            if not space.holds(starts[0]):
                raise NoApproachError("the robot is not in the costmap's free space")
            source, fix = "the costmap has no free space", "check robot_radius_m"
            if views:
                missing = missing_from(space, views, sought.position, reach_m)
        elif views:
            # A camera that is within reach may have its base behind it.
            reach_m += self.footprint.radius_m
            space = free_space_in(views, sought.position, reach_m, self.footprint)
            # The robot has been wherever a view was taken, so it can get there.
            stands = [view.stand for view in views]
            starts = space.in_cells(np.array(stands))
            source, fix = "the depth shows no free floor", "give a costmap, or look from nearer"
        else:
            raise NoApproachError("its views are no longer kept; look at it again")
        goal = space.in_cells(sought.position)
        cells = space.standing_room(goal, reach_m / space.resolution_m, starts)
        # A costmap knows nothing of a mug on the floor.
        own_m = min(sought.size[:2]) / 2 + space.footprint.radius_m
        cells = cells[np.hypot(*(cells - goal).T) * space.resolution_m >= own_m]
        if missing and len(cells):
            source = "the costmap and the depth have no free space"
            clearance_m = at(missing.clearance_m, missing.in_cells(space.in_metres(cells)))
            cells = cells[clearance_m >= space.footprint.radius_m]
        if not len(cells):
            room = f"for a radius of {space.footprint.radius_m:.2f} m"
            raise NoApproachError(f"{source} near it that the robot can reach, {room}; {fix}")
        distances_m = np.hypot(*(cells - goal).T) * space.resolution_m
        misses_m = np.abs(distances_m - standoff_m)
        misses_m += _CUT_OFF_M * _cuts_off(camera, sought, distances_m) if camera else 0
        misses_m += sought.penalty(space.in_metres(cells)) if sought.penalty else 0
        turn_weight = _TURN_WEIGHT_IN_COSTMAP if self.costmap else _TURN_WEIGHT_IN_DEPTH
        for cell in _best_of(cells, space, sought, misses_m, turn_weight):
            place = space.in_metres(cell)
            if not missing or _is_before(missing, place, views):
                (x, y), (to_x, to_y, _) = place.tolist(), sought.position
                bearing = math.atan2(to_y - y, to_x - x)
                return Approach(x, y, camera.robot_yaw(bearing) if camera else bearing)
        raise NoApproachError("no free space that the robot can reach has a view of it")

    def field_of_view(self, views: Sequence[DepthView]) -> FieldOfView | None:
        """Of several cameras, or of a head that turns, the one that looks most nearly ahead."""
        known = [it.field_of_view for it in reversed(views) if it.field_of_view]
        return min(known, key=lambda it: round(abs(it.yaw), 1), default=None)


def _cuts_off(camera: FieldOfView, sought: Sought, distances_m: Doubles) -> Doubles:
    """Return 0 where the picture holds the object, 1 where only its middle, and else 2."""
    z, half_z = sought.position[2], min(sought.size[2], _SHOWN_HEIGHT_M) / 2
    half_m = min(max(sought.size[:2]), _SHOWN_WIDTH_M) / 2
    deep_m = min(half_m, _SHOWN_HEIGHT_M / 2) + _OVERSHOOT_M
    corners = product((distances_m - deep_m, distances_m + deep_m), (z - half_z, z + half_z))
    is_whole = np.all([camera.shows(*it) for it in corners], axis=0)
    is_whole &= np.arctan2(half_m, distances_m - camera.ahead_m) < camera.half_width
    return np.where(is_whole, 0.0, np.where(camera.shows(distances_m, z), 1.0, 2.0))


def _is_before(missing: FreeSpace, place: Doubles, views: list[DepthView]) -> bool:
    """What the costmap lacks may go on behind the side that was seen, as a table's top does."""
    radius = missing.footprint.radius_m / missing.resolution_m
    rim = missing.in_cells(place) + radius * _RIM
    cameras = (missing.in_cells(view.pose[:3, 3]) for view in views)
    # Within the radius, a camera may see the robot itself.
    return any((missing.farthest_obstacles(it, rim) <= radius).all() for it in cameras)


def _best_of(
    cells: Doubles, space: FreeSpace, sought: Sought, misses_m: Doubles, turn_weight: float
) -> Iterator[Doubles]:
    """Yield the cells with a view of the object, those that miss by the least first."""
    seen_from = sought.seen_from[:: math.ceil(len(sought.seen_from) / _MOST_CAMERAS)]
    goal, cameras = space.in_cells(sought.position), space.in_cells(seen_from)
    away = cells - goal
    turns = np.abs(np.angle((away @ (1, 1j))[:, None] * ((cameras - goal) @ (1, -1j))))
    misses_m = misses_m + turn_weight * turns.min(axis=1)
    spare_m = at(space.clearance_m, cells) - space.footprint.radius_m
    misses_m -= _ROOM_WEIGHT * spare_m.clip(max=_ROOM_TO_SPARE_M)
    order = np.argsort(misses_m, kind="stable")[: np.isfinite(misses_m).sum()]

    supports, in_view = _lines_of_sight(space, goal, sought.size, cameras)
    for start in range(0, len(order), _CELLS_AT_ONCE):
        rows = order[start : start + _CELLS_AT_ONCE]
        some, support = cells[rows], supports[turns[rows].argmin(axis=1)]
        for cell in some[space.farthest_obstacles(goal, some) <= support]:
            # A grid cannot tell a wall from the shelf before it, but the camera could.
            if not space.farthest_obstacles(cell, in_view).all():
                yield cell


def _lines_of_sight(
    space: FreeSpace, goal: Doubles, size: Point, cameras: Doubles
) -> tuple[Doubles, Doubles]:
    """Return how far its support reaches towards each camera, and points on the lines to them."""
    overlooked = space.farthest_obstacles(goal, cameras)
    own = math.hypot(*size[:2]) / 2 / space.resolution_m
    supports = overlooked.clip(own) + _SUPPORT_M / space.resolution_m
    lengths = np.hypot(*(cameras - goal).T).clip(1e-6)
    past = np.minimum((overlooked + 2) / lengths, 1)
    shares = np.vstack([past, np.linspace(past * 0, 1, _LINE_STARTS)[1:]])
    return supports, (goal + shares[..., None] * (cameras - goal)).reshape(-1, 2)
