"""Decides on observed frames, at the present min_score and at every other, and keeps the score."""

import time
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import NamedTuple

from zsoc_ros.core.frames import NS_PER_S, Observations
from zsoc_ros.core.labels import plain
from zsoc_ros.core.results import NOT_PROPOSED, UNJUDGED, Result
from zsoc_ros.core.targets import Targets
from zsoc_ros.datasets.truth.boxes import Annotation, TrueBox
from zsoc_ros.evaluation.recordings.matching import (
    Candidate,
    FrameMatch,
    Steps,
    by_boxes,
    by_presence,
)
from zsoc_ros.evaluation.recordings.metrics import (
    LOWEST_MIN_SCORE,
    Mistake,
    TargetMetrics,
    seconds_a_frame,
)
from zsoc_ros.evaluation.recordings.observing import Observed
from zsoc_ros.evaluation.recordings.planning import Clip
from zsoc_ros.perception.finder import Finder


class Span(NamedTuple):
    """A clip's frames, among those of all."""

    clip: Clip
    frames: slice
    duration_s: float


class Scorer:
    def __init__(self, finder: Finder) -> None:
        self._finder, self._targets = finder, finder.targets
        self.per_target = [
            TargetMetrics(
                it,
                it.min_score or finder.settings.min_score,
                heeds_min_score=finder.heeds_min_score(it),
            )
            for it in self._targets
        ]
        self.spans: list[Span] = []
        self.watched_s = 0.0
        """The spans' durations, less their holes."""
        self.times_s, self.latencies_s = array("d"), array("d")

    def add(self, clip: Clip, frames: Iterable[Observed]) -> None:
        """If `frames` raises, those that came before still count."""
        first = len(self.times_s)
        try:
            for frame in frames:
                self._add_frame(clip, frame)
        finally:
            for metrics in self.per_target:
                metrics.end_recording()
            if count := len(self.times_s) - first:
                # The last frame stands for as long as the others do.
                duration_s = (self.times_s[-1] - self.times_s[first]) * count / max(count - 1, 1)
                self.spans.append(Span(clip, slice(first, first + count), duration_s))
                frame_s = seconds_a_frame(self.times_s[first:])
                self.watched_s += frame_s * count
                for metrics in self.per_target:
                    metrics.false_tracks.end_recording(frame_s)

    def _add_frame(self, clip: Clip, frame: Observed) -> None:
        shot, truth, observations, observing_s = frame
        boxes: dict[str, list[TrueBox]] = {}
        if isinstance(truth, Annotation):
            for true in truth.in_pixels(observations.width, observations.height):
                boxes.setdefault(plain(true.label), []).append(true)
        started_s = time.perf_counter()
        result = self._finder.decide(observations, self._targets)
        if observing_s is not None:
            self.latencies_s.append(observing_s + time.perf_counter() - started_s)
        self.times_s.append(shot.time_ns / NS_PER_S)
        replayed = replay(self._finder, observations, self._targets, result)
        for index, (metrics, steps) in enumerate(zip(self.per_target, replayed, strict=True)):
            label, own = plain(metrics.target.label), judged_for(result, index)
            if isinstance(truth, Annotation):
                compare, since_ns = partial(by_boxes, truth=boxes.get(label, ())), None
            else:
                compare, since_ns = (
                    partial(by_presence, is_in_view=label in truth),
                    truth.get(label),
                )
            match = compare(own)
            metrics.add(match, ((score, compare(judged)) for score, judged in steps))
            if clip.recording:
                metrics.follow(match, shot.time_ns, since_ns)
            if clip.recording and not match.is_in_view:
                metrics.false_tracks.add(shot.time_ns, steps)
            _offer_mistakes(metrics, match, clip, shot.place)


def _offer_mistakes(
    metrics: TargetMetrics, match: FrameMatch, clip: Clip, place: tuple[int, int]
) -> None:
    for judged in match.false_finds:
        metrics.worst_false_finds.offer(Mistake(judged.decision.score, clip, place, judged))
    for box, rejected in match.misses:
        # The larger an object, the less excuse for missing it.
        severity = box.area if box else -(rejected.decision.score if rejected else 0)
        metrics.worst_misses.offer(Mistake(severity, clip, place, rejected, box))


def judged_for(result: Result, target_index: int) -> list[Candidate]:
    judged = (Candidate(seen, seen.decisions[target_index]) for seen in result.objects)
    return [each for each in judged if each.decision.reason != NOT_PROPOSED]


def replay(
    finder: Finder, observations: Observations, targets: Targets, result: Result
) -> Iterator[Steps]:
    """Decide again under every min_score at which something can change, for each target.

    Sorting `result` by score would not do: which boxes the guard vetoes, and which of two it drops
    as a duplicate, depend on min_score too.
    """
    judged = [judged_for(result, index) for index in range(len(targets))]
    heeded = [finder.heeds_min_score(target) for target in targets]
    scores = [_scores(own) if heeds else [] for own, heeds in zip(judged, heeded, strict=True)]
    pairs = zip(targets, scores, strict=True)
    queries = [(target, score) for target, own in pairs for score in own]
    again, indices = finder.decide(observations, targets, queries), count()
    for first, heeds, own in zip(judged, heeded, scores, strict=True):
        yield [(it, judged_for(again, next(indices))) for it in own] if heeds else by_score(first)


def by_score(judged: Sequence[Candidate]) -> Steps:
    """The rule alone heeds no min_score, so this moves its threshold."""
    return [(score, [_cut_at(score, each) for each in judged]) for score in _scores(judged)]


def _scores(judged: Sequence[Candidate]) -> list[float]:
    decisions = [each.decision for each in judged if each.decision.reason not in UNJUDGED]
    tried = {it.score for it in decisions if it.score >= min(LOWEST_MIN_SCORE, it.min_score)}
    return sorted(tried, reverse=True)


def _cut_at(min_score: float, judged: Candidate) -> Candidate:
    if judged.decision.reason in UNJUDGED:
        return judged
    reason = "accepted" if judged.decision.score >= min_score else "rule"
    return judged._replace(decision=replace(judged.decision, reason=reason))
