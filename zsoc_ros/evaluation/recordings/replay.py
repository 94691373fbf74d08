"""Decides on one frame again under every min_score at which something can change.

Sorting by score would not do: which boxes the guard vetoes, and which of two it drops as a
duplicate, depend on min_score too.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from zsoc_ros.core.frames import Observations
from zsoc_ros.core.results import Result
from zsoc_ros.core.targets import Targets
from zsoc_ros.evaluation.recordings.curves import LOWEST_MIN_SCORE
from zsoc_ros.evaluation.recordings.matching import Judged
from zsoc_ros.perception.finder import Finder

Steps = list[tuple[float, list[Judged]]]
"""A target's scores in the frame, from the highest down, with what each gives as min_score."""


def judged_for(result: Result, target_index: int) -> list[Judged]:
    return [Judged(seen, seen.decisions[target_index]) for seen in result.objects]


def replay(
    finder: Finder, observations: Observations, targets: Targets, result: Result
) -> Iterator[Steps]:
    """Yield each target's steps. `result` is the finder's for the targets as they are."""
    judged = [judged_for(result, index) for index in range(len(targets))]
    heeded = [finder.heeds_min_score(target) for target in targets]
    scores = [_scores(own) if heeds else [] for own, heeds in zip(judged, heeded, strict=True)]
    pairs = zip(targets, scores, strict=True)
    queries = [(target, score) for target, own in pairs for score in own]
    again, indices = finder.decide(observations, targets, queries), count()
    for first, heeds, own in zip(judged, heeded, scores, strict=True):
        yield [(it, judged_for(again, next(indices))) for it in own] if heeds else by_score(first)


def by_score(judged: Sequence[Judged]) -> Steps:
    """The rule alone heeds no min_score, so this moves its threshold."""
    return [(score, [_cut_at(score, each) for each in judged]) for score in _scores(judged)]


def _scores(judged: Sequence[Judged]) -> list[float]:
    decisions = [each.decision for each in judged if each.decision.reason != "pending"]
    tried = {it.score for it in decisions if it.score >= min(LOWEST_MIN_SCORE, it.min_score)}
    return sorted(tried, reverse=True)


def _cut_at(min_score: float, judged: Judged) -> Judged:
    if judged.decision.reason == "pending":
        return judged
    reason = "accepted" if judged.decision.score >= min_score else "rule"
    return judged._replace(decision=replace(judged.decision, reason=reason))
