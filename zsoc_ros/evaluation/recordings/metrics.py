"""What is counted for one target: precision and recall at every min_score, and its mistakes.

A frame costs a few bytes, and no pixels.
"""

from array import array
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.core.results import Decision
from zsoc_ros.core.targets import AnyTarget
from zsoc_ros.evaluation.recordings.matching import Claim, FrameMatch, Steps
from zsoc_ros.evaluation.recordings.planning import Clip
from zsoc_ros.sources.times import Episodes

LOWEST_MIN_SCORE = 0.01
"""Where a curve ends. Below it lies nearly every box of every frame."""
# What has no track of its own, such as the whole frame, counts once in each stretch this long.
_STRETCH_NS = 2 * NS_PER_S
# A gap between two frames that is longer than both of these is a hole, in which nothing was seen.
_HOLE_S, _HOLE_USUAL_GAPS = 1.0, 3
_MISTAKES_KEPT = 6
# Frames closer than this show the same mistake.
_MOMENT_NS = 2 * NS_PER_S


class Counts(NamedTuple):
    """A ratio of nothing to nothing is None."""

    true_positives: int
    false_positives: int
    false_negatives: int

    @property
    def precision(self) -> float | None:
        return ratio(self.true_positives, self.true_positives + self.false_positives)

    @property
    def recall(self) -> float | None:
        return ratio(self.true_positives, self.true_positives + self.false_negatives)

    @property
    def f1(self) -> float | None:
        return ratio(2 * self.true_positives, self.true_positives + sum(self))

    def to_json(self) -> dict[str, Any]:
        ratios = {name: rounded(getattr(self, name)) for name in ("precision", "recall", "f1")}
        return ratios | self._asdict()


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def rounded(value: float | None, digits: int = 4) -> float | None:
    return None if value is None else round(float(value), digits)


class Curve:
    """The counts at each min_score that changes them, from the highest down."""

    def __init__(
        self, scores: NDArray[np.float64], gains: NDArray[np.int_], true_count: int
    ) -> None:
        """Each row of `gains` is the right and the false finds that come with its score."""
        order = np.argsort(-scores, kind="stable")
        ends = np.flatnonzero(np.diff(scores[order], append=-1.0))
        self.scores = scores[order][ends]
        totals = np.cumsum(gains[order], axis=0)[ends]
        self.hits, self.finds = totals[:, 0], totals.sum(axis=1)
        self.true_count = true_count

    @property
    def f1(self) -> NDArray[np.float64]:
        return np.asarray(2 * self.hits / (self.finds + self.true_count))

    def at(self, min_score: float) -> Counts:
        passed = int((self.scores >= min_score).sum())
        hits, finds = (
            (int(self.hits[passed - 1]), int(self.finds[passed - 1])) if passed else (0, 0)
        )
        return Counts(hits, finds - hits, self.true_count - hits)


class FalseTracks:
    """For one target, over the frames in which it is absent: each track's peak score."""

    def __init__(self) -> None:
        self.peaks = array("d")
        """The highest min_score under which each was accepted. Those under 0.01 are left out."""
        self.minutes = 0.0
        self._open: dict[Hashable, float] = {}
        self._frame_count = 0

    def add(self, time_ns: int, steps: Steps) -> None:
        self._frame_count += 1
        for min_score, judged in steps:
            for seen, decision in judged:
                if decision.accepted:
                    track = seen.id if seen.id and seen.localized else time_ns // _STRETCH_NS
                    self._open[track] = max(self._open.get(track, 0.0), min_score)

    def end_recording(self, frame_s: float) -> None:
        self.peaks.extend(self._open.values())
        self.minutes += self._frame_count * frame_s / 60
        self._open, self._frame_count = {}, 0


def seconds_a_frame(times_s: Sequence[float]) -> float:
    """How long each frame stands for. A pause, or a stretch without truth, proves nothing."""
    if not len(gaps_s := np.diff(times_s)):
        return 0.0
    return float(gaps_s.clip(max=max(_HOLE_S, _HOLE_USUAL_GAPS * np.median(gaps_s))).mean())


@dataclass(frozen=True, eq=False)
class Mistake:
    severity: float
    clip: Clip | None
    """None while its clip is being scored."""
    place: tuple[int, int]
    true_box: Box | None
    found_box: Box | None = None
    """None, like `decision`, for an object that was never boxed."""
    decision: Decision | None = None
    is_whole_frame: bool = False

    @classmethod
    def of(
        cls, severity: float, place: tuple[int, int], judged: Claim | None, true_box: Box | None
    ) -> "Mistake":
        found = (judged.seen.box, judged.decision, not judged.seen.localized) if judged else ()
        return cls(severity, None, place, true_box, *found)


class WorstMistakes:
    def __init__(self) -> None:
        self.mistakes: list[Mistake] = []

    def offer(self, new: Mistake) -> None:
        """All that are offered are of one clip."""
        alike = [old for old in self.mistakes if abs(old.place[0] - new.place[0]) < _MOMENT_NS]
        if all(new.severity > old.severity for old in alike):
            self._keep([*(old for old in self.mistakes if old not in alike), new])

    def extend(self, later: "WorstMistakes", clip: Clip) -> None:
        self._keep([*self.mistakes, *(replace(it, clip=clip) for it in later.mistakes)])

    def _keep(self, mistakes: list[Mistake]) -> None:
        self.mistakes = sorted(mistakes, key=lambda each: -each.severity)[:_MISTAKES_KEPT]


class Tally:
    """One target's counts, over one clip or over several."""

    def __init__(self) -> None:
        self.false_tracks = FalseTracks()
        self.true_counts, self.hit_counts, self.false_counts = array("I"), array("I"), array("I")
        self.never_boxed = 0
        self.rejections: Counter[str] = Counter()
        """Of the misses that were boxed, by their reason."""
        self.whole_frame_true = self.whole_frame_false = 0
        self.false_episodes = 0
        self.appearances = 0
        self.first_finds_s: list[float] = []
        self.worst_false_finds, self.worst_misses = WorstMistakes(), WorstMistakes()
        self._frames, self._scores, self._gains = array("I"), array("d"), array("i")
        self._false = Episodes()
        self._in_view_since_ns: int | None = None
        self._is_found = False

    def add(self, match: FrameMatch, replayed: Iterable[tuple[float, FrameMatch]]) -> None:
        """`replayed` is the same frame's match at each min_score, from the highest down."""
        hits = false = 0
        for score, other in replayed:
            gain = other.hit_count - hits, len(other.false_finds) - false
            hits, false = other.hit_count, len(other.false_finds)
            if any(gain):
                self._frames.append(len(self.true_counts))
                self._scores.append(score)
                self._gains.extend(gain)
        self.true_counts.append(match.true_count)
        self.hit_counts.append(match.hit_count)
        self.false_counts.append(len(match.false_finds))
        self.never_boxed += sum(not miss.rejected for miss in match.misses)
        self.rejections.update(it.rejected.decision.reason for it in match.misses if it.rejected)
        if match.has_whole_frame_find:
            self.whole_frame_true += match.is_in_view
            self.whole_frame_false += not match.is_in_view

    def follow(self, match: FrameMatch, time_ns: int, since_ns: int | None) -> None:
        """Count what spans a recording's frames. `since_ns` is an interval's start, if known."""
        self.false_episodes += bool(self._false.add(time_ns, 1 if match.false_finds else None))
        if not match.true_count:
            self._in_view_since_ns = None
            return
        if self._in_view_since_ns is None or since_ns not in (None, self._in_view_since_ns):
            self._in_view_since_ns = time_ns if since_ns is None else since_ns
            self._is_found = False
            self.appearances += 1
        if match.hit_count and not self._is_found:
            self._is_found = True
            self.first_finds_s.append(max(time_ns - self._in_view_since_ns, 0) / NS_PER_S)

    def end_recording(self) -> None:
        self.false_episodes += bool(self._false.close())
        self._in_view_since_ns = None

    def extend(self, later: "Tally", clip: Clip) -> None:
        """Append the counts of one clip, which has ended."""
        self._frames.extend(len(self.true_counts) + frame for frame in later._frames)
        self._scores += later._scores
        self._gains += later._gains
        self.true_counts += later.true_counts
        self.hit_counts += later.hit_counts
        self.false_counts += later.false_counts
        self.never_boxed += later.never_boxed
        self.rejections += later.rejections
        self.whole_frame_true += later.whole_frame_true
        self.whole_frame_false += later.whole_frame_false
        self.false_episodes += later.false_episodes
        self.appearances += later.appearances
        self.first_finds_s += later.first_finds_s
        self.false_tracks.peaks += later.false_tracks.peaks
        self.false_tracks.minutes += later.false_tracks.minutes
        self.worst_false_finds.extend(later.worst_false_finds, clip)
        self.worst_misses.extend(later.worst_misses, clip)

    @property
    def counts(self) -> Counts:
        hits = sum(self.hit_counts)
        return Counts(hits, sum(self.false_counts), sum(self.true_counts) - hits)

    def curve(self, first_frame: int = 0, end_frame: int | None = None) -> Curve:
        frames = np.array(self._frames)
        inside = (frames >= first_frame) & (end_frame is None or frames < end_frame)
        scores, gains = np.array(self._scores), np.array(self._gains).reshape(-1, 2)
        return Curve(scores[inside], gains[inside], sum(self.true_counts[first_frame:end_frame]))


class TargetMetrics(Tally):
    def __init__(
        self, target: AnyTarget, min_score: float, *, heeds_min_score: bool = True
    ) -> None:
        super().__init__()
        self.target, self.min_score, self.heeds_min_score = target, min_score, heeds_min_score
