"""A min_score for one target: tuned on the first part of the frames, and checked on the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from zsoc_ros.evaluation.recordings.curves import LOWEST_MIN_SCORE, Counts, Curve
from zsoc_ros.evaluation.recordings.tally import Tally

MIN_TRUE_IN_A_PART = 3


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


def recommend(tally: Tally, clip_starts: Sequence[int]) -> Recommendation:
    cut, splits_an_appearance = _cut(np.array(tally.true_counts), clip_starts)
    tuning, checking = tally.curve(0, cut), tally.curve(cut)
    if min(tuning.true_count, checking.true_count) < MIN_TRUE_IN_A_PART:
        return Recommendation(None, "too little truth to tune on one part and check on another")
    if not tuning.hits.any():
        return Recommendation(None, "no min_score finds it in the part that is tuned on")
    tuned = _best_min_score(tuning, tally.min_score)
    check = Check(cut, tuned, checking.at(tuned), checking.at(tally.min_score))
    if tuned == tally.min_score:
        chosen, reason = tuned, "the present value is already the best"
    elif (check.tuned.f1 or 0) < (check.present.f1 or 0):
        chosen, reason = tally.min_score, f"the tuned {tuned:g} did worse in the check"
    elif not check.tuned.true_positives:
        chosen, reason = tally.min_score, f"the tuned {tuned:g} found nothing in the check"
    else:
        chosen, reason = tuned, "tuned, and no worse in the check"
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
