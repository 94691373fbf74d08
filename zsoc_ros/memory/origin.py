"""Whether a run's poses are in the map of the memory. Another origin would mix two buildings."""

import logging
import math
from collections.abc import Callable

import numpy as np

from zsoc_ros.core.arrays import unit
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.geometry.depth import moved
from zsoc_ros.memory.file import MemoryFile
from zsoc_ros.memory.jumps import misalignment
from zsoc_ros.memory.views import View, Viewpoint

# A smaller shift is a localisation error, and is followed as a jump of the map.
_OTHER_ORIGIN_M = 1.0
# Two corridors may look alike, and a door may have been shut, so one view proves nothing.
_VIEWS_TO_REFUSE = 3
_LOOK_ALIKES = 2
_NEAR_M, _NEAR_DEGREES = 1.0, 30.0
# Of a view's points: so many must lie so far before what the other view shows.
_CLASHING_SHARE, _CLASH_M = 0.2, 0.5

log = logging.getLogger(__name__)


class OriginCheck:
    """It compares a run's views with those of earlier runs, until one of them agrees."""

    def __init__(self, file: MemoryFile) -> None:
        self._file, self._gists = file, file.gists()
        self._clashes = 0
        self._is_settled = not file.view_count()
        self._last_id = max((it.id for it in file.viewpoints()), default=0)

    def admits(self, view: View, take_back: Callable[[], None]) -> bool:
        """Before it refuses the run, it has what the run has stored taken back."""
        # Once the earlier runs are forgotten, there is nothing to clash with.
        if self._clashes and not any(it.id <= self._last_id for it in self._file.viewpoints()):
            self._is_settled = True
        if self._is_settled or (verdict := self._fits(view)):
            self._is_settled = True
            return True
        self._clashes += verdict is False
        cause = f"the camera's poses do not fit what {self._file.path} holds"
        if self._clashes >= _VIEWS_TO_REFUSE:
            take_back()
            raise ZsocError(
                f"{cause}, so nothing is added; localise the robot in the map that the file was "
                "made in, or give a map with another origin another memory_file"
            )
        if verdict is False and self._clashes == 1:
            log.warning("A view is left out, since %s; has the map another origin?", cause)
        return verdict is None

    def doubts(self, last: View, view: View) -> bool:
        """Tell whether the robot is elsewhere after a gap, and no picture links the two places."""
        is_elsewhere = math.dist(last.at.position, view.at.position) > _OTHER_ORIGIN_M
        return self._is_settled and is_elsewhere and misalignment(last, view) is None

    def _fits(self, view: View) -> bool | None:
        """Return None for a place that the memory does not know."""
        around = self._file.viewpoints_near(view.at.position, _NEAR_M)
        near = [
            it for it in around if it.id <= self._last_id and it.turn_to(view.at) < _NEAR_DEGREES
        ]
        nearest = min(near, key=lambda it: _apart(it, view.at), default=None)
        verdict, jumps = None, self._file.jumps()
        for at in filter(None, [nearest, *map(self._file.viewpoint, self._look_alikes(view))]):
            if (kept := self._file.view(at)) is None:
                continue
            ahead = at.position + at.pose[:3, 2]
            places = jumps.places(ahead, at.epoch, jumps.epoch)
            if np.linalg.norm(places - ahead, axis=1).max() > _CLASH_M:
                continue  # The map is known to have jumped since.
            if found := misalignment(kept, view):
                if found[1] < _OTHER_ORIGIN_M:
                    return True
                verdict = False
            # What has come or gone clashes one way only.
            elif at is nearest and _clashes(kept, view) and _clashes(view, kept):
                verdict = False
        return verdict

    def _look_alikes(self, view: View) -> list[int]:
        own = view.gist
        gists = {key: it for key, it in self._gists.items() if len(it) == len(own)}
        rows = np.frombuffer(b"".join([own, *gists.values()]), np.uint8).reshape(-1, len(own))
        first, *_ = patterns = unit(rows - rows.mean(axis=1, keepdims=True))
        return [[*gists][row] for row in np.argsort(-(patterns[1:] @ first))[:_LOOK_ALIKES]]


def _apart(a: Viewpoint, b: Viewpoint) -> float:
    return math.dist(a.position, b.position) / _NEAR_M + a.turn_to(b) / _NEAR_DEGREES


def _clashes(view: View, other: View) -> bool:
    """Tell whether the other sees far through much of what this one shows."""
    points = view.points[::3, ::3].reshape(-1, 3)
    found, z_m = other.compare(points), moved(points, np.linalg.inv(other.at.pose))[:, 2]
    is_through = found.is_missing & (other.depth_m[other.cells(found.pixels)] > z_m + _CLASH_M)
    return bool(is_through.sum() > _CLASHING_SHARE * max(found.is_known.sum(), len(points) / 2))
