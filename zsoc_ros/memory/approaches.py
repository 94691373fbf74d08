"""Where to stand to look at a remembered object, from the views around it."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from zsoc_ros.geometry.approach import Approach, NoApproachError, Penalty, Planner, Sought
from zsoc_ros.geometry.positions import Point, as_point
from zsoc_ros.geometry.seen_floor import DepthView
from zsoc_ros.memory.file import MemoryFile
from zsoc_ros.memory.views import Viewpoint

# So many views of the object, and as many from around it, one to a spot.
_FLOOR_VIEWS, _SPOT_M, _AROUND_M = 8, 0.5, 8.0


class Approaches:
    """`note` is told why an object has no pose."""

    def __init__(self, file: MemoryFile, planner: Planner, note: Callable[[str], None]) -> None:
        self._file, self._planner, self._note = file, planner, note
        self._depths: dict[int, DepthView] = {}

    def plan(
        self, known: np.void, standoff_m: float, robot: Point, penalty: Penalty | None = None
    ) -> Approach | None:
        found, position = self._file.objects.get(int(known["id"])), as_point(known["position"])
        if found is None:
            return None
        near = self._file.viewpoints_near(position, _AROUND_M)
        around = [at for at in near if at.epoch == known["epoch"]]
        showing = [at for at in around if at.id in found.sightings["view"]]
        chosen = {at.id: at for it in (showing, around) for at in _nearest(it, position)}
        sought = Sought(position, as_point(known["size"]), found.sightings["camera"], penalty)
        while True:
            views = self._depths_of(sorted(chosen.values(), key=lambda at: at.time_ns))
            try:
                pose = self._planner.approach(sought, standoff_m, robot, views)
            except NoApproachError as error:
                self._note(f"object {found.id} has no approach pose: {error}")
                return None
            # Without a costmap, only other views may know what stands at the pose itself.
            stand = np.array(pose[:2])
            facing = [at for at in around if (stand - at.position[:2]) @ at.pose[:2, 2] > 0]
            facing.sort(key=lambda at: math.dist(at.position[:2], stand))
            further = {at.id: at for at in facing[:_FLOOR_VIEWS] if at.id not in chosen}
            if self._planner.costmap or not further:
                return pose
            chosen |= further

    def _depths_of(self, viewpoints: Iterable[Viewpoint]) -> Iterator[DepthView]:
        self._depths = dict([*self._depths.items()][-4 * _FLOOR_VIEWS :])
        for at in viewpoints:
            if at.id not in self._depths and (view := self._file.view(at)):
                self._depths[at.id] = DepthView(view.frame.geometry, at.lens.size)
            if at.id in self._depths:
                yield self._depths[at.id]


def _nearest(viewpoints: Sequence[Viewpoint], position: Point) -> list[Viewpoint]:
    """Of those that share a spot and a direction, the last one tells how things stand."""
    spots = {
        tuple(np.round([*at.position[:2] / _SPOT_M, *at.pose[:2, 2]])): at for at in viewpoints
    }
    return sorted(spots.values(), key=lambda at: math.dist(at.position, position))[:_FLOOR_VIEWS]
