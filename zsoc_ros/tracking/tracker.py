"""Tells which box continues which track, with SORT (Bewley et al., 2016)."""

import itertools
from collections.abc import Iterator, Sequence

from trackforge import SORT

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.frames import Proposal
from zsoc_ros.settings import Settings
from zsoc_ros.tracking.appearance import look_of
from zsoc_ros.tracking.track import Track

_LEAST_IOU = 0.2
# Boxes are matched with a margin, so that one may move by its own size between two frames.
_REACH = 0.3
_LOST_S = 1.0
# SORT counts frames. This only bounds its memory: `_LOST_S` decides when a track ends.
_LOST_FRAMES = 60
# The whole frame is followed too, but not by its box.
_WHOLE_FRAME = -1


def track_ids(settings: Settings) -> Iterator[str]:
    # Another node may give some of its boxes numbers of its own.
    prefix = "zsoc-" if settings.detector.lower() == "topic" else ""
    return (f"{prefix}{number}" for number in itertools.count(1))


class Tracks:
    def __init__(self, ids: Iterator[str]) -> None:
        self._ids = ids
        self._sort = SORT(max_age=_LOST_FRAMES, min_hits=1, iou_threshold=_LEAST_IOU)
        self._known: dict[int, Track] = {}
        self._in_view: list[Track] = []

    def update(self, rgb: Rgb, proposals: Sequence[Proposal], now_s: float) -> list[Track]:
        """Return the track of each proposal."""
        known = {
            key: track
            for key, track in self._known.items()
            if track in self._in_view or now_s - track.seen_s <= _LOST_S
        }
        tracks = []
        for key, proposal in zip(self._keys(proposals), proposals, strict=True):
            look = look_of(rgb, proposal)
            if key in known:
                known[key].see(proposal, look, now_s)
            else:
                known[key] = Track(proposal, look, now_s, self._ids)
            tracks.append(known[key])
        # What CLIP saw in the whole frame may have been the object that has just left it.
        lost = (track for track in self._in_view if track not in tracks)
        if _WHOLE_FRAME in known and any(track.has_left(rgb) for track in lost):
            known[_WHOLE_FRAME].doubt(now_s)
        self._known, self._in_view = known, tracks
        return tracks

    def _keys(self, proposals: Sequence[Proposal]) -> list[int]:
        rows = [row for row, proposal in enumerate(proposals) if proposal.localized]
        boxes = [proposals[row].box for row in rows]
        boxes = [box.grown(_REACH * box.width, _REACH * box.height) for box in boxes]
        matched = self._sort.update([([it.x0, it.y0, it.width, it.height], 1.0, 0) for it in boxes])
        keys = [_WHOLE_FRAME] * len(proposals)
        for key, *_, place in matched:
            if place is not None:
                keys[rows[place]] = key
        return keys
