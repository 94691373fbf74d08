"""Which tracks are embedded in a frame. It counts crops and stamps, never the machine's time."""

from collections import deque
from collections.abc import Sequence

from zsoc_ros.tracking.track import Track

# For each crop of a frame's budget, how many a second go to work that can wait.
_SPARE_CROPS_HZ = 1.5
# Most faint boxes are gone in a frame or two.
_FAINT_AGE_S = 0.1
_STARVED_S = 3.0
# A track with no verdict needs its crop more than one whose verdict is merely old.
_RENEWAL_DELAY_S = 1.0
# After such a gap the next frame is far off too, so no confident box is left waiting for it.
# Fallback boxes are, or a slow machine's own work would make every gap a long one.
_LONG_GAP_S = 1.0


class CropBudget:
    """Confident boxes without an embedding come first. The rest share a trickle."""

    def __init__(self, crop_count: int) -> None:
        self._crop_count = crop_count
        self._spare_crops, self._turn = 0.0, 0
        self._last_s: float | None = None

    def choose(self, tracks: Sequence[Track], now_s: float) -> list[Track]:
        last_s, self._last_s = self._last_s, now_s
        if last_s is None:
            return list(tracks)  # With nothing to go on, a frame is a still picture.
        chosen = self._within_budget(tracks, now_s, now_s - last_s)
        if now_s - last_s >= _LONG_GAP_S:
            confident = [track for track in tracks if not track.proposal.is_fallback]
            chosen += [track for track in confident if track.is_waiting or track.has_drifted]
        return list(dict.fromkeys(chosen))

    def _within_budget(self, tracks: Sequence[Track], now_s: float, gap_s: float) -> list[Track]:
        earned = _SPARE_CROPS_HZ * self._crop_count * gap_s
        self._spare_crops = min(self._spare_crops + earned, self._crop_count)
        # Newcomers take turns, or a target would never be reached while tracks keep breaking.
        urgent = deque(filter(_is_urgent, tracks))
        urgent.rotate(-self._turn)
        self._turn += self._crop_count if len(urgent) > self._crop_count else 0
        spare = [track for track in tracks if not _is_urgent(track) and _is_due(track, now_s)]
        spare = sorted(spare, key=_queued_s)[: int(self._spare_crops)]
        # Without this, a stream of newcomers would keep the others waiting for ever.
        starved = [track for track in spare[:1] if now_s - _queued_s(track) > _STARVED_S]
        queue = [*starved, *sorted(urgent, key=_queued_s), *spare]
        chosen = list(dict.fromkeys(queue))[: self._crop_count]
        self._spare_crops -= sum(track in spare for track in chosen)
        return chosen


def _is_urgent(track: Track) -> bool:
    return track.is_waiting and not track.proposal.is_fallback


def _is_due(track: Track, now_s: float) -> bool:
    if not track.is_waiting:
        return track.is_stale(now_s)
    return now_s - track.born_s >= _FAINT_AGE_S


def _queued_s(track: Track) -> float:
    return track.since_s + (0 if track.is_waiting else _RENEWAL_DELAY_S)
