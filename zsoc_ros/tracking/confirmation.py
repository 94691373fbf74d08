"""When an object has been seen often enough to act on."""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from zsoc_ros.core.boxes import Box, shared_area
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.core.results import NO_POSITION, PENDING, Result, SeenObject
from zsoc_ros.tracking.matching import assign

Frame = TypeVar("Frame")

# A track keeps one crop for many frames, and one crop may be a fluke.
_FRESH_CROPS = 2
# How far an object without a track may have moved, as a share of the image's width.
_DRIFT_PER_S, _MOST_DRIFT = 0.25, 0.4


@dataclass(frozen=True, eq=False)
class Streak(Generic[Frame]):
    id: str | None
    box: Box
    length: int
    fresh_count: int
    """The frames among those in which it was embedded."""
    seen: SeenObject
    """The last sighting that had a position, since a frame may lose its depth; else the last."""
    frame: Frame
    """What the caller gave with that sighting."""


class Confirmation(Generic[Frame]):
    """Counts the frames in a row on which each object is accepted."""

    def __init__(self) -> None:
        self._streaks: Sequence[Streak[Frame]] = ()
        self._stamp_ns = 0

    def update(
        self, result: Result, frame_count: int, frame: Frame, reused: Container[Box] = ()
    ) -> list[Streak[Frame]]:
        """Return the objects that have been there for `frame_count` frames, the surest first.

        The `reused` boxes were judged on the crop of an earlier frame.
        """
        stamp_ns = result.stamp_ns or 0
        gap_s, self._stamp_ns = abs(stamp_ns - self._stamp_ns) / NS_PER_S, stamp_ns
        objects = [seen for seen in result.accepted if seen.localized]
        rows = self._continued(objects, min(_DRIFT_PER_S * gap_s, _MOST_DRIFT), result)
        earlier = {new: self._streaks[old] for new, old in rows.items()}
        streaks = [
            _extended(earlier.get(at), seen, frame, seen.box not in reused)
            for at, seen in enumerate(objects)
        ]
        # A frame in which a track lacks its embedding or its room counts neither way.
        pending = {it.id for it in result.objects if it.best.reason in (PENDING, NO_POSITION)}
        paused = [it for it in self._streaks if it.id in pending and it not in earlier.values()]
        self._streaks = streaks + paused
        fresh_count = _FRESH_CROPS if frame_count > 1 else 0
        return [it for it in streaks if it.length >= frame_count and it.fresh_count >= fresh_count]

    def _continued(self, objects: list[SeenObject], drift: float, result: Result) -> dict[int, int]:
        """The id settles it. An object whose id is gone goes on as a new one that is near."""
        lasting = {it.id for it in self._streaks if it.id} & {it.id for it in objects}
        reach, farthest = drift * result.width, 2 * math.hypot(result.width, result.height)

        def cost(new: SeenObject, old: Streak[Frame]) -> float:
            if {new.id, old.id} & lasting:
                return new.id != old.id
            is_near = shared_area(new.box.grown(reach, reach), old.box) > 0
            return math.dist(new.box, old.box) / farthest if is_near else 1

        costs = [cost(new, old) for new in objects for old in self._streaks]
        return assign(np.reshape(costs, (len(objects), len(self._streaks))))


def _extended(
    streak: Streak[Frame] | None, seen: SeenObject, frame: Frame, is_fresh: bool
) -> Streak[Frame]:
    if streak is None:
        return Streak(seen.id, seen.box, 1, is_fresh, seen, frame)
    last = (
        (streak.seen, streak.frame) if streak.seen.position and not seen.position else (seen, frame)
    )
    return Streak(seen.id, seen.box, streak.length + 1, streak.fresh_count + is_fresh, *last)
