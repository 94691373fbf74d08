"""The min_score that keeps false finds under a stated rate: a quantile over tracks.

Tracks are taken to come independently, so the count of those whose peak passes a score is Poisson.
"""

import math
from array import array
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.evaluation.recordings.curves import LOWEST_MIN_SCORE, rounded
from zsoc_ros.evaluation.recordings.replay import Steps

RISK = 0.05
"""That the true rate is over the budget. The interval leaves as much out at its other end."""
# What has no track of its own, such as the whole frame, counts once in each stretch this long.
_STRETCH_NS = 2 * NS_PER_S
# A gap between two frames that is longer than both of these is a hole, in which nothing was seen.
_HOLE_S, _HOLE_USUAL_GAPS = 1.0, 3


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


@dataclass(frozen=True)
class Budget:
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


def within_budget(peaks: Sequence[float], minutes: float, false_per_minute: float) -> Budget:
    # Even with no false track, fewer than about three expected ones prove nothing.
    least_expected = -math.log(RISK)
    facts = false_per_minute, minutes, least_expected / false_per_minute
    expected = false_per_minute * minutes
    if not minutes:
        return Budget(*facts, "the target is never absent for any length of time")
    if expected < least_expected:
        return Budget(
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
        return Budget(*facts, "false finds score 1, so no min_score stops them; add negatives")
    reason = f"under the rate, with {1 - RISK:.0%} confidence"
    if allowed >= len(ranked):
        reason = "even the lowest that is tried is " + reason
    return Budget(*facts, reason, high, (low, high), int((ranked >= high).sum()))


def _above(ranked: np.ndarray, rank: int) -> float:
    """Return a short number just over that peak, which stays so as a message's float32."""
    if rank >= len(ranked):
        return LOWEST_MIN_SCORE
    peak = float(ranked[rank])
    short = (round(math.ceil((peak + 1e-7) * 10**it) / 10**it, it) for it in range(3, 8))
    return next((value for value in short if 1 - value > (1 - peak) / 2), 1 if peak < 1 else 2)
