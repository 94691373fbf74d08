"""Decides on observed frames, at the present min_score and at every other, and keeps the score."""

import time
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import NamedTuple

from zsoc_ros.core.errors import ModelError, ZsocError
from zsoc_ros.core.frames import NS_PER_S, Observations
from zsoc_ros.core.labels import plain
from zsoc_ros.core.results import NOT_PROPOSED, UNJUDGED, Result
from zsoc_ros.core.targets import Targets
from zsoc_ros.evaluation.recordings.matching import (
    Claim,
    FrameMatch,
    Steps,
    by_boxes,
    by_presence,
)
from zsoc_ros.evaluation.recordings.metrics import (
    LOWEST_MIN_SCORE,
    Mistake,
    Tally,
    TargetMetrics,
    seconds_a_frame,
)
from zsoc_ros.evaluation.recordings.observing import CachingObserver, Observed
from zsoc_ros.evaluation.recordings.planning import Clip
from zsoc_ros.evaluation.truth.boxes import Annotation, TrueBox
from zsoc_ros.perception.finder import Finder
from zsoc_ros.sources.recordings import Selection


class Span(NamedTuple):
    """A clip's frames, among those of all."""

    clip: Clip
    frames: slice
    duration_s: float


class ClipScore:
    """What one clip adds to the score. It is small, and may come from another process."""

    def __init__(self, target_count: int, error: ZsocError | None = None) -> None:
        self.tallies = [Tally() for _ in range(target_count)]
        self.times_s, self.latencies_s = array("d"), array("d")
        self.error = error
        """What ended the clip early. The frames before it still count."""
        self.warnings: list[str] = []
        self.reused_count = 0


class ClipScorer:
    """The score over all clips."""

    def __init__(self, finder: Finder) -> None:
        self.per_target = [
            TargetMetrics(
                it,
                it.min_score or finder.settings.min_score,
                heeds_min_score=finder.heeds_min_score(it),
            )
            for it in finder.targets
        ]
        self.spans: list[Span] = []
        self.watched_s = 0.0
        """The spans' durations, less their holes."""
        self.times_s, self.latencies_s = array("d"), array("d")
        self.reused_count = 0

    def add(self, clip: Clip, score: ClipScore) -> None:
        self.reused_count += score.reused_count
        if clip.recording:
            known = clip.recording.warnings
            known += [it for it in score.warnings if it not in known]
        first, count = len(self.times_s), len(score.times_s)
        if not count:
            return
        for metrics, tally in zip(self.per_target, score.tallies, strict=True):
            metrics.extend(tally, clip)
        self.times_s += score.times_s
        self.latencies_s += score.latencies_s
        # The last frame stands for as long as the others do.
        duration_s = (score.times_s[-1] - score.times_s[0]) * count / max(count - 1, 1)
        self.spans.append(Span(clip, slice(first, first + count), duration_s))
        self.watched_s += seconds_a_frame(score.times_s) * count


def score_clip(observer: CachingObserver, selection: Selection, clip: Clip) -> ClipScore:
    score = ClipScore(len(observer.finder.targets))
    try:
        for frame in observer.observe(clip, selection):
            _add_frame(score, observer.finder, frame, is_timed=bool(clip.recording))
    except ModelError:
        raise
    except ZsocError as error:
        score.error = error
    frame_s = seconds_a_frame(score.times_s)
    for tally in score.tallies:
        tally.end_recording()
        tally.false_tracks.end_recording(frame_s)
    score.warnings = list(clip.recording.warnings) if clip.recording else []
    return score


def _add_frame(score: ClipScore, finder: Finder, frame: Observed, *, is_timed: bool) -> None:
    shot, truth, observations, observing_s, is_from_cache = frame
    score.reused_count += is_from_cache
    boxes: dict[str, list[TrueBox]] = {}
    if isinstance(truth, Annotation):
        for true in truth.in_pixels(observations.width, observations.height):
            boxes.setdefault(plain(true.label), []).append(true)
    targets, started_s = finder.targets, time.perf_counter()
    result = finder.decide(observations, targets)
    score.latencies_s.append(observing_s + time.perf_counter() - started_s)
    score.times_s.append(shot.time_ns / NS_PER_S)
    rows = zip(targets, score.tallies, replay(finder, observations, targets, result), strict=True)
    for index, (target, tally, steps) in enumerate(rows):
        label, own = plain(target.label), judged_for(result, index)
        if isinstance(truth, Annotation):
            compare, since_ns = partial(by_boxes, truth=boxes.get(label, ())), None
        else:
            compare, since_ns = partial(by_presence, is_in_view=label in truth), truth.get(label)
        match = compare(own)
        tally.add(match, ((min_score, compare(judged)) for min_score, judged in steps))
        if is_timed:
            tally.follow(match, shot.time_ns, since_ns)
        if is_timed and not match.is_in_view:
            tally.false_tracks.add(shot.time_ns, steps)
        _offer_mistakes(tally, match, shot.place)


def _offer_mistakes(tally: Tally, match: FrameMatch, place: tuple[int, int]) -> None:
    for judged in match.false_finds:
        tally.worst_false_finds.offer(Mistake.of(judged.decision.score, place, judged, None))
    for box, rejected in match.misses:
        # The larger an object, the less excuse for missing it.
        severity = box.area if box else -(rejected.decision.score if rejected else 0)
        tally.worst_misses.offer(Mistake.of(severity, place, rejected, box))


def judged_for(result: Result, target_index: int) -> list[Claim]:
    judged = (Claim(seen, seen.decisions[target_index]) for seen in result.objects)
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


def by_score(judged: Sequence[Claim]) -> Steps:
    """The rule alone heeds no min_score, so this moves its threshold."""
    return [(score, [_cut_at(score, each) for each in judged]) for score in _scores(judged)]


def _scores(judged: Sequence[Claim]) -> list[float]:
    decisions = [each.decision for each in judged if each.decision.reason not in UNJUDGED]
    tried = {it.score for it in decisions if it.score >= min(LOWEST_MIN_SCORE, it.min_score)}
    return sorted(tried, reverse=True)


def _cut_at(min_score: float, judged: Claim) -> Claim:
    if judged.decision.reason in UNJUDGED:
        return judged
    reason = "accepted" if judged.decision.score >= min_score else "rule"
    return judged._replace(decision=replace(judged.decision, reason=reason))
