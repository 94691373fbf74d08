"""Which tracks are embedded in a frame. It counts crops and stamps, never the machine's time."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from zsoc_ros.core.frames import Need
from zsoc_ros.tracking.track import Track

# For each crop of a frame's budget, how many a second go to work that can wait.
_SPARE_CROPS_HZ, _SPARE_CROPS_MOVING_HZ = 1.5, 0.75
# Most faint boxes are gone in a frame or two.
_FAINT_AGE_S = 0.1
_SKIPPED_AGE_S = 1.0
_STARVED_S = 3.0
# A track with no verdict needs its crop more than one whose verdict is merely old.
_RENEWAL_DELAY_S = 1.0
# After such a gap the next frame is far off too, so no urgent box is left waiting for it;
_LONG_GAP_S = 1.0
# unless the last frame's crops, on a slow machine, may have made the gap.
_SLOW_CROP_S = 0.25


class Choice(NamedTuple):
    first: list[Track]
    """Within the budget."""
    rest: list[Track]
    """What makes the answer complete. It is left out if a newer frame is waiting."""


class CropBudget:
    """Urgent boxes without an embedding come first. The rest share a trickle."""

    def __init__(self, crop_count: int) -> None:
        self._crop_count = crop_count
        self._spare_crops, self._turn = 0.0, 0
        self._last_s: float | None = None
        self._last: list[Track] = []
        self._has_fed_starved = False

    def choose(
        self,
        tracks: Sequence[Track],
        now_s: float,
        *,
        is_moving: bool,
        is_new_question: bool,
        sharers: int = 1,
    ) -> Choice:
        """A camera that is one of several `sharers` of the networks has half the budget."""
        tracks = sorted(tracks, key=lambda it: (-it.need, -it.proposal.confidence))
        last_s, self._last_s = self._last_s, now_s
        gap_s = 0.0 if last_s is None else now_s - last_s
        first = self._within_budget(tracks, now_s, gap_s, is_moving, sharers)
        outdated = [it for it in tracks if it not in first and (it.is_waiting or it.has_drifted)]
        if last_s is None:  # With nothing to go on, a frame is a still picture.
            rest = [it for it in outdated if it.need or not it.proposal.source.localized]
        elif is_new_question or gap_s >= max(_LONG_GAP_S, _SLOW_CROP_S * len(self._last)):
            rest = [it for it in outdated if it.need is Need.URGENT]
        else:
            rest = []
        self._last = first + rest
        return Choice(first, rest)

    def _within_budget(
        self, tracks: Sequence[Track], now_s: float, gap_s: float, is_moving: bool, sharers: int
    ) -> list[Track]:
        count = self._crop_count if sharers == 1 else math.ceil(self._crop_count / 2)
        rate_hz = self._crop_count * (_SPARE_CROPS_MOVING_HZ if is_moving else _SPARE_CROPS_HZ)
        self._spare_crops = min(self._spare_crops + rate_hz * gap_s / sharers, count)
        # Newcomers take turns while tracks keep breaking, or a target would never be reached.
        has_lasted = any(track in tracks and not track.is_waiting for track in self._last)
        self._turn = 0 if has_lasted or not self._last else self._turn + count
        urgent = deque(track for track in tracks if track.is_urgent)
        urgent.rotate(-self._turn)
        spare = [it for it in tracks if not it.is_urgent and _is_due(it, now_s, is_moving)]
        spare.sort(key=lambda it: _rank(it, now_s, is_moving))
        del spare[int(self._spare_crops) :]
        # Without this, a stream of newcomers would keep the others waiting for ever.
        starved = [track for track in spare[:1] if now_s - _queued_s(track) > _STARVED_S]
        # And they in turn must not take the only place every time.
        if count == 1 and self._has_fed_starved:
            starved = []
        self._has_fed_starved = bool(starved)
        queue = [*starved, *sorted(urgent, key=_queued_s), *spare]
        chosen = list(dict.fromkeys(queue))[:count]
        self._spare_crops -= sum(track in spare for track in chosen)
        return chosen


def _is_due(track: Track, now_s: float, is_moving: bool) -> bool:
    if track.need is Need.NONE:
        # A still camera has the time to check on what the detector may have misnamed.
        return track.is_waiting and not is_moving and now_s - track.since_s >= _SKIPPED_AGE_S
    if not track.is_waiting:
        return track.is_stale(now_s, is_moving=is_moving)
    return now_s - track.born_s >= _FAINT_AGE_S


def _rank(track: Track, now_s: float, is_moving: bool) -> tuple[bool, bool, bool, float]:
    is_starved = now_s - _queued_s(track) > _STARVED_S
    return not track.need, not is_starved, not (is_moving and track.is_narrow), _queued_s(track)


def _queued_s(track: Track) -> float:
    return track.since_s + (0 if track.is_waiting else _RENEWAL_DELAY_S)
