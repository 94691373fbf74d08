"""Everything that is counted for one target. A frame costs a few bytes, and no pixels."""

from array import array
from collections.abc import Iterable

import numpy as np

from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.core.targets import AnyTarget
from zsoc_ros.evaluation.recordings.budget import FalseTracks
from zsoc_ros.evaluation.recordings.curves import Counts, Curve
from zsoc_ros.evaluation.recordings.matching import Verdict
from zsoc_ros.evaluation.recordings.mistakes import Worst
from zsoc_ros.sources.times import Sightings


class Tally:
    def __init__(
        self, target: AnyTarget, min_score: float, *, heeds_min_score: bool = True
    ) -> None:
        self.target, self.min_score, self.heeds_min_score = target, min_score, heeds_min_score
        self.false_tracks = FalseTracks()
        self.true_counts, self.hit_counts, self.false_counts = array("I"), array("I"), array("I")
        self.never_boxed = 0
        self.whole_frame_true = self.whole_frame_false = 0
        self.false_sightings = 0
        self.appearances = 0
        self.first_finds_s: list[float] = []
        self.worst_false_finds, self.worst_misses = Worst(), Worst()
        self._frames, self._scores, self._gains = array("I"), array("d"), array("i")
        self._false = Sightings()
        self._in_view_since_ns: int | None = None
        self._is_found = False

    def add(self, verdict: Verdict, replayed: Iterable[tuple[float, Verdict]]) -> None:
        """`replayed` is the same frame's verdict at each min_score, from the highest down."""
        hits = false = 0
        for score, other in replayed:
            gain = other.hit_count - hits, len(other.false_finds) - false
            hits, false = other.hit_count, len(other.false_finds)
            if any(gain):
                self._frames.append(len(self.true_counts))
                self._scores.append(score)
                self._gains.extend(gain)
        self.true_counts.append(verdict.true_count)
        self.hit_counts.append(verdict.hit_count)
        self.false_counts.append(len(verdict.false_finds))
        self.never_boxed += sum(not miss.rejected for miss in verdict.misses)
        if verdict.has_whole_frame_find:
            self.whole_frame_true += verdict.is_in_view
            self.whole_frame_false += not verdict.is_in_view

    def follow(self, verdict: Verdict, time_ns: int, since_ns: int | None) -> None:
        """Count what spans a recording's frames. `since_ns` is an interval's start, if known."""
        self.false_sightings += bool(self._false.add(time_ns, 1 if verdict.false_finds else None))
        if not verdict.true_count:
            self._in_view_since_ns = None
            return
        if self._in_view_since_ns is None or since_ns not in (None, self._in_view_since_ns):
            self._in_view_since_ns = time_ns if since_ns is None else since_ns
            self._is_found = False
            self.appearances += 1
        if verdict.hit_count and not self._is_found:
            self._is_found = True
            self.first_finds_s.append(max(time_ns - self._in_view_since_ns, 0) / NS_PER_S)

    def end_recording(self) -> None:
        self.false_sightings += bool(self._false.close())
        self._in_view_since_ns = None

    @property
    def counts(self) -> Counts:
        hits = sum(self.hit_counts)
        return Counts(hits, sum(self.false_counts), sum(self.true_counts) - hits)

    def curve(self, first_frame: int = 0, end_frame: int | None = None) -> Curve:
        frames = np.array(self._frames)
        inside = (frames >= first_frame) & (end_frame is None or frames < end_frame)
        scores, gains = np.array(self._scores), np.array(self._gains).reshape(-1, 2)
        return Curve(scores[inside], gains[inside], sum(self.true_counts[first_frame:end_frame]))
