"""Chooses a min_score for one target: for the best F1, or for a stated rate of false finds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from zsoc_ros.evaluation.recordings.metrics import (
    LOWEST_MIN_SCORE,
    Counts,
    Curve,
    TargetMetrics,
    rounded,
)

MIN_TRUE_IN_A_PART = 3
LEAST_GAIN = 0.01
"""Of F1 in the check, for which a change of min_score is worth advising."""
RISK = 0.05
"""That the true rate is over the budget. The interval leaves as much out at its other end."""


@dataclass(frozen=True)
class Check:
    """How both values did on the frames that the tuning did not see."""

    first_frame: int
    tuned_min_score: float
    tuned: Counts
    present: Counts

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"tuned": self.tuned.to_json(), "present": self.present.to_json()}


@dataclass(frozen=True)
class Recommendation:
    min_score: float | None
    reason: str
    check: Check | None = None

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"check": self.check and self.check.to_json()}


def recommend(metrics: TargetMetrics, clip_starts: Sequence[int]) -> Recommendation:
    """Tune on the first part of the frames, and check on the rest."""
    cut, splits_an_appearance = _cut(np.array(metrics.true_counts), clip_starts)
    tuning, checking = metrics.curve(0, cut), metrics.curve(cut)
    if min(tuning.true_count, checking.true_count) < MIN_TRUE_IN_A_PART:
        return Recommendation(None, "too little truth to tune on one part and check on another")
    if not tuning.hits.any():
        return Recommendation(None, "no min_score finds it in the part that is tuned on")
    tuned = _best_min_score(tuning, metrics.min_score)
    check = Check(cut, tuned, checking.at(tuned), checking.at(metrics.min_score))
    gain = (check.tuned.f1 or 0) - (check.present.f1 or 0)
    if tuned == metrics.min_score:
        chosen, reason = tuned, "the present value is the best on the part that is tuned on"
    elif gain < 0:
        chosen, reason = metrics.min_score, f"the tuned {tuned:g} did worse in the check"
    elif not check.tuned.true_positives:
        chosen, reason = metrics.min_score, f"the tuned {tuned:g} found nothing in the check"
    elif gain < LEAST_GAIN:
        chosen, reason = metrics.min_score, f"the tuned {tuned:g} gained nothing in the check"
    else:
        chosen, reason = tuned, "tuned, and better in the check"
    if splits_an_appearance:
        reason += "; both parts share one appearance, so the check is weak"
    return Recommendation(chosen, reason, check)


def _cut(true_counts: np.ndarray, clip_starts: Sequence[int]) -> tuple[int, bool]:
    """Halve the truth, between two appearances if possible, since neighbouring frames are alike."""
    frames = np.flatnonzero(true_counts)
    if len(frames) < 2:
        return 0, False
    before = np.cumsum(true_counts[frames])[:-1]
    smaller_part = np.minimum(before, true_counts.sum() - before)
    is_break = (np.diff(frames) > 1) | np.isin(frames[1:], clip_starts)
    is_usable = is_break & (smaller_part >= MIN_TRUE_IN_A_PART)
    index = int((smaller_part * is_usable if is_usable.any() else smaller_part).argmax())
    return int(frames[index] + frames[index + 1] + 1) // 2, not is_break[index]


def _best_min_score(curve: Curve, present: float) -> float:
    """Return a short number near the middle of the range of scores in which F1 is highest."""
    best = int(curve.f1.argmax())
    if (curve.at(present).f1 or 0) >= curve.f1[best]:
        return present
    high, low = np.append(curve.scores, LOWEST_MIN_SCORE)[best : best + 2].tolist()
    short = (round((low + high) / 2, digits) for digits in range(2, 17))
    # In a targets file, 0 would stand for the node's own min_score.
    return next((value for value in short if low < value <= high), high) or present


@dataclass(frozen=True)
class RateThreshold:
    false_per_minute: float
    minutes: float
    minutes_needed: float
    reason: str
    min_score: float | None = None
    interval: tuple[float, float] | None = None
    """Holds the min_score that gives exactly the rate. `min_score` is its safe end."""
    false_tracks: int | None = None
    """Those of this recording that pass `min_score`."""

    def to_json(self) -> dict[str, Any]:
        minutes = {name: rounded(getattr(self, name)) for name in ("minutes", "minutes_needed")}
        return vars(self) | minutes


def min_score_for_rate(
    peaks: Sequence[float], minutes: float, false_per_minute: float
) -> RateThreshold:
    """Return the min_score that keeps false finds under the rate: a quantile over tracks.

    Tracks are taken to come independently, so the count whose peak passes a score is Poisson.
    """
    # Even with no false track, fewer than about three expected ones prove nothing.
    least_expected = -math.log(RISK)
    facts = false_per_minute, minutes, least_expected / false_per_minute
    expected = false_per_minute * minutes
    if not minutes:
        return RateThreshold(*facts, "the target is never absent for any length of time")
    if expected < least_expected:
        return RateThreshold(
            *facts,
            f"the recording is too short: {minutes:.3g} min without the target support no rate "
            f"under {least_expected / minutes:.3g} a minute; record {facts[2]:.3g} min",
        )
    from scipy.special import pdtr  # Late, since few runs ask for a budget.

    ranked = np.sort(peaks)[::-1]
    # The chance of 0, 1, 2... false tracks or fewer, at a min_score that gives exactly the rate.
    chances = pdtr(np.arange(len(ranked) + 1), expected)
    allowed = max(int((chances <= RISK).sum()) - 1, 0)
    high, low = (_above(ranked, rank) for rank in (allowed, int((chances < 1 - RISK).sum())))
    if high > 1:
        return RateThreshold(
            *facts, "false finds score 1, so no min_score stops them; add negatives"
        )
    reason = f"under the rate, with {1 - RISK:.0%} confidence"
    if allowed >= len(ranked):
        reason = "even the lowest that is tried is " + reason
    return RateThreshold(*facts, reason, high, (low, high), int((ranked >= high).sum()))


def _above(ranked: np.ndarray, rank: int) -> float:
    """Return a short number just over that peak, which stays so as a message's float32."""
    if rank >= len(ranked):
        return LOWEST_MIN_SCORE
    peak = float(ranked[rank])
    short = (round(math.ceil((peak + 1e-7) * 10**it) / 10**it, it) for it in range(3, 8))
    return next((value for value in short if 1 - value > (1 - peak) / 2), 1 if peak < 1 else 2)
