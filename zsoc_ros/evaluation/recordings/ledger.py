"""Decides on observed frames, and keeps the score."""

import time
from array import array
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.core.labels import plain
from zsoc_ros.datasets.truth.boxes import Annotation, TrueBox
from zsoc_ros.evaluation.recordings.budget import seconds_a_frame
from zsoc_ros.evaluation.recordings.clips import Clip
from zsoc_ros.evaluation.recordings.matching import Verdict, by_boxes, by_presence
from zsoc_ros.evaluation.recordings.mistakes import Mistake
from zsoc_ros.evaluation.recordings.replay import judged_for, replay
from zsoc_ros.evaluation.recordings.store import Observed
from zsoc_ros.evaluation.recordings.tally import Tally
from zsoc_ros.perception.finder import Finder


class Span(NamedTuple):
    """A clip's frames, among those of all."""

    clip: Clip
    frames: slice
    duration_s: float


class Ledger:
    def __init__(self, finder: Finder) -> None:
        self._finder, self._targets = finder, finder.targets
        self.tallies = [
            Tally(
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
            for tally in self.tallies:
                tally.end_recording()
            if count := len(self.times_s) - first:
                # The last frame stands for as long as the others do.
                duration_s = (self.times_s[-1] - self.times_s[first]) * count / max(count - 1, 1)
                self.spans.append(Span(clip, slice(first, first + count), duration_s))
                frame_s = seconds_a_frame(self.times_s[first:])
                self.watched_s += frame_s * count
                for tally in self.tallies:
                    tally.false_tracks.end_recording(frame_s)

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
        for index, (tally, steps) in enumerate(zip(self.tallies, replayed, strict=True)):
            label, own = plain(tally.target.label), judged_for(result, index)
            if isinstance(truth, Annotation):
                match, since_ns = partial(by_boxes, truth=boxes.get(label, ())), None
            else:
                match, since_ns = partial(by_presence, is_in_view=label in truth), truth.get(label)
            verdict = match(own)
            tally.add(verdict, ((score, match(judged)) for score, judged in steps))
            if clip.recording:
                tally.follow(verdict, shot.time_ns, since_ns)
            if clip.recording and not verdict.is_in_view:
                tally.false_tracks.add(shot.time_ns, steps)
            _offer_mistakes(tally, verdict, clip, shot.place)


def _offer_mistakes(tally: Tally, verdict: Verdict, clip: Clip, place: tuple[int, int]) -> None:
    for judged in verdict.false_finds:
        tally.worst_false_finds.offer(Mistake(judged.decision.score, clip, place, judged))
    for box, rejected in verdict.misses:
        # The larger an object, the less excuse for missing it.
        gravity = box.area if box else -(rejected.decision.score if rejected else 0)
        tally.worst_misses.offer(Mistake(gravity, clip, place, rejected, box))
