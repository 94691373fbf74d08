"""When an object has been seen often enough to act on."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from zsoc_ros.core.boxes import Box, shared_area
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.core.results import Result, SeenObject

# How far a box may move between two frames, as a share of the image's width.
_DRIFT_PER_S, _MOST_DRIFT = 0.25, 0.4


class Streak(NamedTuple):
    box: Box
    length: int


class Confirmation:
    """Counts the frames in a row on which each object is accepted."""

    def __init__(self) -> None:
        self._streaks: Sequence[Streak] = ()
        self._stamp_ns = 0

    def update(self, result: Result, frame_count: int) -> list[SeenObject]:
        """Return the objects that have been there for `frame_count` frames, the surest first."""
        stamp_ns = result.stamp_ns or 0
        gap_s, self._stamp_ns = abs(stamp_ns - self._stamp_ns) / NS_PER_S, stamp_ns
        # At a slow frame rate, an object's box does not overlap its last one.
        reach = result.width * min(_DRIFT_PER_S * gap_s, _MOST_DRIFT)
        objects = [seen for seen in result.accepted if seen.localized]
        self._streaks = self._extended([seen.box for seen in objects], reach)
        pairs = zip(objects, self._streaks, strict=True)
        return [seen for seen, streak in pairs if streak.length >= frame_count]

    def _extended(self, boxes: list[Box], reach: float) -> list[Streak]:
        """Each streak goes to one box, so that a newcomer cannot borrow its neighbour's."""
        pairs = sorted(
            (math.dist(box, streak.box), new, old)
            for new, box in enumerate(boxes)
            for old, streak in enumerate(self._streaks)
            if shared_area(box.grown(reach, reach), streak.box)
        )
        lengths: dict[int, int] = {}
        taken: set[int] = set()
        for _, new, old in pairs:
            if new not in lengths and old not in taken:
                lengths[new] = self._streaks[old].length
                taken.add(old)
        return [Streak(box, lengths.get(new, 0) + 1) for new, box in enumerate(boxes)]
