"""When an object has been seen often enough to act on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from zsoc_ros.core.boxes import Box, shared_area
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.core.results import Result, SeenObject

Frame = TypeVar("Frame")

# How far a box may move between two frames, as a share of the image's width.
_DRIFT_PER_S, _MOST_DRIFT = 0.25, 0.4
# Over a longer gap than this, a moving object may come back as a new track.
_TRACKED_GAP_S = 0.25


@dataclass(frozen=True, eq=False)
class Streak(Generic[Frame]):
    id: str | None
    box: Box
    length: int
    seen: SeenObject
    """The last sighting that had a position, since a frame may lose its depth; else the last."""
    frame: Frame
    """What the caller gave with that sighting."""


class Confirmation(Generic[Frame]):
    """Counts the frames in a row on which each object is accepted."""

    def __init__(self) -> None:
        self._streaks: Sequence[Streak[Frame]] = ()
        self._stamp_ns = 0

    def update(self, result: Result, frame_count: int, frame: Frame) -> list[Streak[Frame]]:
        """Return the objects that have been there for `frame_count` frames, the surest first."""
        stamp_ns = result.stamp_ns or 0
        gap_s, self._stamp_ns = abs(stamp_ns - self._stamp_ns) / NS_PER_S, stamp_ns
        objects = [seen for seen in result.accepted if seen.localized]
        earlier = self._earlier(objects, gap_s, result.width)
        streaks = [_extended(earlier.get(at), seen, frame) for at, seen in enumerate(objects)]
        # A frame in which a track waits for its embedding counts neither for it nor against it.
        pending = {seen.id for seen in result.objects if seen.best.reason == "pending"}
        paused = [it for it in self._streaks if it.id in pending and it not in earlier.values()]
        self._streaks = streaks + paused
        return [streak for streak in streaks if streak.length >= frame_count]

    def _earlier(
        self, objects: list[SeenObject], gap_s: float, width: int
    ) -> dict[int, Streak[Frame]]:
        """Each streak goes to one box, so that a newcomer cannot borrow its neighbour's."""
        # At a slow frame rate, an object's box does not overlap its last one.
        reach = width * min(_DRIFT_PER_S * gap_s, _MOST_DRIFT)

        def may_continue(seen: SeenObject, streak: Streak[Frame]) -> bool:
            if seen.id and (seen.id == streak.id or gap_s <= _TRACKED_GAP_S):
                return seen.id == streak.id
            return shared_area(seen.box.grown(reach, reach), streak.box) > 0

        pairs = sorted(
            (seen.id != streak.id, math.dist(seen.box, streak.box), new, old)
            for new, seen in enumerate(objects)
            for old, streak in enumerate(self._streaks)
            if may_continue(seen, streak)
        )
        taken: dict[int, int] = {}
        for *_, new, old in pairs:
            if new not in taken and old not in taken.values():
                taken[new] = old
        return {new: self._streaks[old] for new, old in taken.items()}


def _extended(streak: Streak[Frame] | None, seen: SeenObject, frame: Frame) -> Streak[Frame]:
    length = streak.length + 1 if streak else 1
    if streak and streak.seen.position and not seen.position:
        return Streak(seen.id, seen.box, length, streak.seen, streak.frame)
    return Streak(seen.id, seen.box, length, seen, frame)
