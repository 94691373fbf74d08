"""What a search reads from the memory's views: what they have shown, from where, and when."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Doubles, unit
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.geometry.depth import moved
from zsoc_ros.geometry.field_of_view import FieldOfView
from zsoc_ros.memory.file import MemoryFile
from zsoc_ros.memory.views import Viewpoint
from zsoc_ros.search.leads import Lead
from zsoc_ros.search.places import Seen

# Even a minute after a view, the thing may have been put there.
_TRUST_IN_EARLIER, _HALF_LIFE_NS = 0.7, 86_400 * NS_PER_S
_MOST_EARLIER_VIEWS, _RANGE_M, _CUBE_M = 500, 5.0, 0.1
# A look is planned so far round from the others, and counts though the robot stops a little off.
_OTHER_SIDE, _AS_COUNTED = math.radians(35), math.radians(25)


def is_other_side(
    bearings: Doubles | float, sides: Sequence[float], apart: float = _OTHER_SIDE
) -> NDArray[np.bool_]:
    turns = np.angle(np.exp(1j * np.subtract.outer(bearings, sides)))
    return np.asarray((np.abs(turns) > apart).all(axis=-1))


class Looks:
    def __init__(self, file: MemoryFile) -> None:
        self._file = file
        self._before_stop = file.last_view_id()
        self.earlier = range(self._before_stop + 1)
        """The ids of the views from before the search."""
        self._points: dict[int, Doubles] = {}

    def take(self, look: Callable[[], None]) -> range:
        """The robot has stopped. Return the ids of its views, and of a sharper one to come."""
        self._before_stop = self._file.last_view_id()
        look()
        return range(self._before_stop + 1, self._file.last_view_id() + 2)

    def newest(self) -> range:
        return range(last := self._file.last_view_id(), last + 1)

    def is_from(self, place: Sequence[float], reach_m: float) -> bool:
        """Tell whether the robot stands there."""
        own = self._of_this_stop()
        stands = (
            moved(np.array(it.base.offset), it.pose) if it.base else it.position for it in own
        )
        return any(math.dist(it[:2], place[:2]) < reach_m for it in stands)

    def has_shown(self, lead: Lead) -> bool:
        return any(it.stamp_ns == lead.object.last_seen_ns for it in self._of_this_stop())

    def camera(self) -> FieldOfView | None:
        """Of those that have looked at this stop, the one that looks most nearly ahead."""
        own = self._of_this_stop()
        cameras = (FieldOfView.of(it.pose, it.base, it.lens.camera, it.lens.size) for it in own)
        return min(cameras, key=lambda it: abs(it.yaw), default=None)

    def sides(self, lead: Lead, reach_m: float) -> list[float]:
        """Return the sides from which its place has been in clear view, and that near."""
        position, sides, unscanned = np.array([lead.position]), list[float](), self._unscanned()
        for at in self._file.viewpoints_near(lead.position, reach_m):
            side = lead.side_of(at.position)
            is_near = lead.gap_m(at.position) < reach_m
            is_since = at.stamp_ns >= lead.object.first_seen_ns or at.id not in self.earlier
            is_new = at.id not in unscanned and is_other_side(side, sides, _AS_COUNTED)
            if is_near and is_since and is_new and (view := self._file.view(at)):
                shown = view.compare(position - unit(position - at.position) * lead.length_m / 2)
                if np.isfinite(shown.pixels).all() and not shown.is_hidden[0]:
                    sides.append(side)
        return sides

    def seen(self, robot: Sequence[float], missed_ns: int | None) -> Iterator[Seen]:
        """This search's own views, and the nearest of the earlier ones.

        A view from before the object was missed shows the furniture, but not where it has gone.
        """
        views, unscanned = self._file.viewpoints(), self._unscanned()
        earlier = [it for it in views if it.id in self.earlier]
        earlier.sort(key=lambda it: math.dist(it.position, robot))
        own = [it for it in views if it.id not in self.earlier and it.id not in unscanned]
        for some, trust in ((own, 1), (earlier[:_MOST_EARLIER_VIEWS], _TRUST_IN_EARLIER)):
            for at in some:
                points = self._points_of(at)
                fading = 0.5 ** ((views[-1].time_ns - at.time_ns) / _HALF_LIFE_NS)
                fading *= some is own or missed_ns is None or at.time_ns > missed_ns
                yield Seen(points, np.hypot(*(points - at.position)[:, :2].T), trust * fading)

    def _unscanned(self) -> set[int]:
        """Nothing has been sought in these yet."""
        return {it.id for it in self._file.unscanned()}

    def _points_of(self, at: Viewpoint) -> Doubles:
        """One to a cube. What hangs well above the camera hides nothing."""
        if at.id not in self._points:
            view, some = self._file.view(at), np.s_[::2, ::2]
            points = view.points[some][view.depth_m[some] < _RANGE_M] if view else np.zeros((0, 3))
            points = points[points[:, 2] < at.position[2] + 2 * _CUBE_M]
            cubes = np.floor((points - at.position) / _CUBE_M) @ (1e6, 1e3, 1)
            self._points[at.id] = points[np.unique(cubes, return_index=True)[1]]
        return self._points[at.id]

    def _of_this_stop(self) -> list[Viewpoint]:
        return self._file.viewpoints_after(self._before_stop)
