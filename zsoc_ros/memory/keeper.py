"""Which frames become views: a new place, a new visit, a changed scene, or a sharper picture."""

import math
from collections import deque
from dataclasses import replace

import cv2
import numpy as np

from zsoc_ros.core.arrays import Doubles
from zsoc_ros.core.frames import NS_PER_S, Frame
from zsoc_ros.geometry.depth import moved
from zsoc_ros.memory.file import MemoryFile
from zsoc_ros.memory.jumps import jump_between
from zsoc_ros.memory.origin import OriginCheck
from zsoc_ros.memory.views import View, Viewpoint, is_a_date
from zsoc_ros.tracking.appearance import sharpness

# Each is in metres and degrees.
_SAME_PLACE, _SAME_SPOT, _OVERLAPPING = (0.4, 20.0), (0.02, 1.0), (1.5, 35.0)
_STEP_SHARE, _LEAST_STEP_M = 0.2, 0.2
_AWAY_S = 10.0
_CHECK_S = 0.5
_LATEST_FRAME_NS, _STALE_NS = 2 * NS_PER_S, 3600 * NS_PER_S
_UNSTAMPED_GAP_S = 1 / 30
_LEAST_CHANGED_CELLS = 10
_MOST_TAKEN_BACK = 100
_SHARPER = 1.5


class Keeper:
    """One camera's frames, in order, on one thread."""

    def __init__(self, file: MemoryFile) -> None:
        self._file, self._origin = file, OriginCheck(file)
        self._stamp_ns: int | None = None
        self._offset_ns = 0
        """From its stamps to the memory's time."""
        self._now_s = self._checked_s = 0.0
        self._visited_s: dict[int, float] = {}
        self._last: View | None = None
        self._epoch = 0
        """Of the last frame."""
        self._checked: View | None = None
        self._on_arrival: View | None = None
        """The scene when the camera came to rest."""
        self._sharpness = 0.0
        """Of the last view."""
        self._added: deque[tuple[int, int]] = deque(maxlen=_MOST_TAKEN_BACK)
        """The stamps and ids of its last views."""

    def offer(self, frame: Frame, *, is_wanted: bool = False) -> bool:
        """Tell whether the frame was kept. One without depth or a pose never is."""
        if since_ns := frame.geometry.wrong_since_ns:
            self._take_back(since_ns, frame.stamp_ns or 0)
        if (view := View.of(frame)) is None:
            return False
        at = view.at._replace(time_ns=self._time_of(view.at.stamp_ns))
        view, epoch = replace(view, at=at), self._file.jumps().epoch
        if self._last and epoch != self._epoch and self._is_from_before(epoch, at):
            return False
        last, self._last = self._last, view
        if last:
            gap_s = (view.at.stamp_ns - last.at.stamp_ns) / NS_PER_S
            self._now_s += gap_s if gap_s > 0 else _AWAY_S if gap_s else _UNSTAMPED_GAP_S
            # SLAM may have been started anew meanwhile, or given another map.
            if abs(gap_s) > _AWAY_S and self._origin.doubts(last, view):
                self._origin = OriginCheck(self._file)
                self._added.clear()
        # Another camera has met a jump since this one's last frame, and it must count only once.
        last, self._epoch = last if epoch == self._epoch else None, epoch
        same_place = _same_place(view)
        around = self._file.viewpoints_near(at.position, _OVERLAPPING[0])
        here = [it for it in around if _is_within(at, it, same_place)]
        current = [it for it in here if it.epoch == epoch and self._is_of_this_visit(it, at)]
        self._visited_s |= {it.id: self._now_s for it in current}
        is_news = is_wanted or not current or self._has_changed(view, current)
        own_sharpness, blurred = sharpness(view.rgb), self._added[-1][1] if self._added else None
        is_sharper = own_sharpness > _SHARPER * self._sharpness and any(
            it.id == blurred and not _is_within(at, it, _SAME_SPOT) for it in current
        )
        if not ((is_news or is_sharper) and self._origin.admits(view, self._take_all_back)):
            return False

        overlapping = [
            it for it in around if it.epoch == epoch and _is_within(at, it, _OVERLAPPING)
        ]
        jump = self._jump(view, last, overlapping)
        self._file.make_room()
        self._epoch += jump is not None
        view = replace(view, at=at._replace(epoch=self._epoch))
        key = self._file.add_view(view, here if is_news else [], jump)
        if blurred and not is_news:
            self._file.drop_unscanned(blurred)
        self._added.append((at.stamp_ns, key))
        recent = (it for it in self._visited_s.items() if self._now_s - it[1] < _AWAY_S)
        self._visited_s = {**dict(recent), key: self._now_s}
        self._checked, self._on_arrival, self._checked_s = view, view, self._now_s
        self._sharpness = own_sharpness
        return True

    def _time_of(self, stamp_ns: int) -> int:
        """A run that starts at a date is taken at its word, as an old bag must be.

        A clock that counts from its start, jumps back or was ahead goes on from the latest view.
        """
        last_ns, self._stamp_ns = self._stamp_ns, stamp_ns
        # A robot without a battery for its clock learns the date some time after it has started.
        if last_ns is None or is_a_date(last_ns) != is_a_date(stamp_ns):
            is_trusted, self._offset_ns = self._file.trusts(stamp_ns), 0
        else:  # A driver may repeat a stamp, or swap two.
            is_trusted = stamp_ns > last_ns - _LATEST_FRAME_NS * is_a_date(stamp_ns)
        if not is_trusted and (latest := self._file.latest()):
            self._offset_ns = max(latest.time_ns + 1, self._file.time_of(stamp_ns)) - stamp_ns
        return stamp_ns + self._offset_ns

    def _take_all_back(self) -> None:
        self._take_back(-(2**63), 2**63)

    def _take_back(self, since_ns: int, until_ns: int) -> None:
        """A fault shows only after some views, whose objects would be recalled in wrong places."""
        if wrong := [key for stamp_ns, key in self._added if since_ns <= stamp_ns <= until_ns]:
            self._file.take_back(wrong)
            self._last = self._checked = self._on_arrival = None
        self._added.clear()

    def _is_from_before(self, epoch: int, at: Viewpoint) -> bool:
        """A slower camera's frame has the old pose, though another camera has met the jump."""
        first = next((it for it in self._file.viewpoints() if it.epoch == epoch), None)
        return first is not None and 0 < first.stamp_ns - at.stamp_ns < _LATEST_FRAME_NS

    def _is_of_this_visit(self, kept: Viewpoint, at: Viewpoint) -> bool:
        """A view from this very spot is as good as one, since any change would show."""
        if at.time_ns - kept.time_ns > _STALE_NS:  # Else its objects would count as not seen again.
            return False
        away_s = self._now_s - self._visited_s.get(kept.id, -math.inf)
        return away_s < _AWAY_S or (
            _is_within(at, kept, _SAME_SPOT) and not self._is_outdated(kept)
        )

    def _is_outdated(self, kept: Viewpoint) -> bool:
        """If a thing has gone since and is back now, the scene is as this view shows it."""
        known = self._file.objects.summaries()
        gone = known[~known["state"]["present"] & (known["state"]["time_ns"] > kept.time_ns)]
        pixels = kept.lens.pixels(moved(gone["position"], np.linalg.inv(kept.pose)))
        return bool(np.isfinite(pixels).any())

    def _has_changed(self, view: View, current: list[Viewpoint]) -> bool:
        before = self._checked
        if before and self._now_s - self._checked_s < _CHECK_S:
            return False
        self._checked, self._checked_s = view, self._now_s
        arrival = self._on_arrival
        if before and arrival and _is_within(view.at, arrival.at, _SAME_SPOT):
            # Only what has come to rest counts, and not a person who walks by or a screen.
            moving = cv2.dilate(view.recoloured(before).astype(np.uint8), np.ones((15, 15))) > 0
            return _is_a_thing(view.recoloured(arrival) & ~moving)
        self._on_arrival = view
        on_the_spot = [it for it in current if _is_within(view.at, it, _SAME_SPOT)]
        if (kept := self._file.view((on_the_spot or current)[-1])) is None:
            return True
        if on_the_spot:
            return _is_a_thing(view.recoloured(kept))
        return _is_a_thing(view.lacks(kept)) or _is_a_thing(kept.lacks(view))

    def _jump(self, view: View, last: View | None, overlapping: list[Viewpoint]) -> Doubles | None:
        """A large jump shows against the last frame, and a small one against a kept view."""
        if last and (jump := jump_between(last, view)) is not None:
            return jump
        nearest = min(overlapping, key=lambda it: _apart(view.at, it, _SAME_PLACE), default=None)
        kept = self._file.view(nearest) if nearest else None
        return jump_between(kept, view) if kept else None


def _same_place(view: View) -> tuple[float, float]:
    """Close to a table, a shorter step already shows other things."""
    known_m = view.depth_m[::4, ::4][np.isfinite(view.depth_m[::4, ::4])]
    step_m = _STEP_SHARE * float(np.median(known_m)) if len(known_m) else math.inf
    return min(max(step_m, _LEAST_STEP_M), _SAME_PLACE[0]), _SAME_PLACE[1]


def _apart(a: Viewpoint, b: Viewpoint, limits: tuple[float, float]) -> float:
    return max(math.dist(a.position, b.position) / limits[0], a.turn_to(b) / limits[1])


def _is_within(a: Viewpoint, b: Viewpoint, limits: tuple[float, float]) -> bool:
    return _apart(a, b, limits) < 1


def _is_a_thing(cells: np.ndarray) -> bool:
    """Noise and edges are thinner than that."""
    solid = cv2.morphologyEx(cells.astype(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    areas = cv2.connectedComponentsWithStats(solid)[2][1:, cv2.CC_STAT_AREA]
    return bool(areas.max(initial=0) >= _LEAST_CHANGED_CELLS)
