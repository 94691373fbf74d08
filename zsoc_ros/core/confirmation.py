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


@dataclass(frozen=True)
class Streak(Generic[Frame]):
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
        # At a slow frame rate, an object's box does not overlap its last one.
        reach = result.width * min(_DRIFT_PER_S * gap_s, _MOST_DRIFT)
        objects = [seen for seen in result.accepted if seen.localized]
        earlier = self._earlier([seen.box for seen in objects], reach)
        self._streaks = [_extended(earlier.get(at), seen, frame) for at, seen in enumerate(objects)]
        return [streak for streak in self._streaks if streak.length >= frame_count]

    def _earlier(self, boxes: list[Box], reach: float) -> dict[int, Streak[Frame]]:
        """Each streak goes to one box, so that a newcomer cannot borrow its neighbour's."""
        pairs = sorted(
            (math.dist(box, streak.box), new, old)
            for new, box in enumerate(boxes)
            for old, streak in enumerate(self._streaks)
            if shared_area(box.grown(reach, reach), streak.box)
        )
        taken: dict[int, int] = {}
        for _, new, old in pairs:
            if new not in taken and old not in taken.values():
                taken[new] = old
        return {new: self._streaks[old] for new, old in taken.items()}


def _extended(streak: Streak[Frame] | None, seen: SeenObject, frame: Frame) -> Streak[Frame]:
    length = streak.length + 1 if streak else 1
    if streak and streak.seen.position and not seen.position:
        return Streak(seen.box, length, streak.seen, streak.frame)
    return Streak(seen.box, length, seen, frame)
