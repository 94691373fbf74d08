"""Follows one camera's objects, so that an object is embedded and not every sighting of it."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Protocol

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.frames import NS_PER_S, Frame, Observation, Proposal
from zsoc_ros.models.runtimes import crop_budget
from zsoc_ros.settings import Settings, takes_boxes_from_topic
from zsoc_ros.tracking.appearance import Thumbnail
from zsoc_ros.tracking.crop_budget import CropBudget
from zsoc_ros.tracking.identity import BoxMatcher
from zsoc_ros.tracking.track import BoxTrack, Track, WholeFrameTrack

_LOST_S = 1.0
# The longest that a still scene keeps its boxes without the detector.
_STILL_S = 0.5
# Too long for anything to be taken on trust, and longer than the slowest machine's frame.
_PAUSE_NS = 30 * NS_PER_S
# Some drivers leave the stamp at zero, and tracks must age all the same.
_UNSTAMPED_GAP_S = 1 / 30


class Tracker(Protocol):
    """For each frame, its methods are called in this order."""

    def advance(self, frame: Frame, sources: object) -> bool:
        """Tell whether it needs new boxes. `sources` changes when they would give others."""

    def match(self, frame: Frame, proposals: Sequence[Proposal]) -> None:
        """Take those boxes, if it did."""

    def to_embed(self) -> list[Proposal]: ...

    def observations(self, embeddings: Sequence[Floats]) -> tuple[Observation, ...]:
        """Take an embedding for each of those, and return every box that is in view."""


class NoTracker:
    """For pictures, and `track: false`: every box of every frame is embedded."""

    def advance(self, frame: Frame, sources: object) -> bool:
        return True

    def match(self, frame: Frame, proposals: Sequence[Proposal]) -> None:
        self._proposals = list(proposals)

    def to_embed(self) -> list[Proposal]:
        return self._proposals

    def observations(self, embeddings: Sequence[Floats]) -> tuple[Observation, ...]:
        return tuple(map(Observation, self._proposals, embeddings))


class ObjectTracker:
    def __init__(self, crop_count: int, ids: Iterator[str]) -> None:
        self._crop_count, self._ids = crop_count, ids
        self._last: tuple[Thumbnail, int] | None = None
        self._now_s = 0.0
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._matcher, self._budget = BoxMatcher(), CropBudget(self._crop_count)
        self._known: dict[int | None, Track] = {}
        self._in_view: list[Track] = []
        self._detected: tuple[Thumbnail, float, object] | None = None

    def advance(self, frame: Frame, sources: object) -> bool:
        thumbnail, stamp_ns = Thumbnail.of(frame.rgb), frame.stamp_ns or 0
        # `_last` is empty until the frame is done, so that the one after a fault starts afresh.
        last, self._last, self._current = self._last, None, (thumbnail, stamp_ns)
        if not (last and 0 <= stamp_ns - last[1] < _PAUSE_NS) or thumbnail.is_cut_from(last[0]):
            self._start_afresh()
        else:
            self._now_s += (stamp_ns - last[1]) / NS_PER_S or _UNSTAMPED_GAP_S
        if frame.boxes is None and self._boxes_hold(frame, thumbnail, sources):
            return False
        self._detected = thumbnail, self._now_s, sources
        return True

    def match(self, frame: Frame, proposals: Sequence[Proposal]) -> None:
        known = {
            key: track
            for key, track in self._known.items()
            if track in self._in_view or self._now_s - track.seen_s <= _LOST_S
        }
        tracks = []
        for key, proposal in zip(self._matcher.keys(proposals), proposals, strict=True):
            if key in known:
                known[key].see(frame.rgb, proposal, self._now_s)
            elif key is None:
                known[key] = WholeFrameTrack(frame.rgb, proposal, self._now_s)
            else:
                known[key] = BoxTrack(frame.rgb, proposal, self._now_s, self._ids)
            tracks.append(known[key])
        # What CLIP saw in the whole frame may have been the object that has just left it.
        lost = (track for track in self._in_view if track not in tracks)
        if None in known and any(track.has_left(frame.rgb) for track in lost):
            known[None].doubt(self._now_s)
        self._known, self._in_view = known, tracks

    def to_embed(self) -> list[Proposal]:
        self._chosen = self._budget.choose(self._in_view, self._now_s)
        return [track.proposal for track in self._chosen]

    def observations(self, embeddings: Sequence[Floats]) -> tuple[Observation, ...]:
        for track, embedding in zip(self._chosen, embeddings, strict=True):
            track.take(embedding, self._now_s)
        self._last = self._current
        return tuple(track.observation() for track in self._in_view)

    def _boxes_hold(self, frame: Frame, thumbnail: Thumbnail, sources: object) -> bool:
        if self._detected is None:
            return False
        then, then_s, its_sources = self._detected
        is_recent = self._now_s - then_s < _STILL_S
        is_still = is_recent and its_sources == sources and thumbnail.is_still_since(then)
        # A small or dark object can change without moving any cell of the thumbnail.
        boxed = (track for track in self._in_view if isinstance(track, BoxTrack))
        return is_still and not any(track.has_left(frame.rgb) for track in boxed)


def make_tracker(settings: Settings, ids: Iterator[str] | None = None) -> Tracker:
    """Trackers that share `ids` never give two tracks the same one."""
    if not settings.track:
        return NoTracker()
    return ObjectTracker(crop_budget(settings), ids or track_ids(settings))


def track_ids(settings: Settings) -> Iterator[str]:
    # Another node may give some of its boxes numbers of its own.
    prefix = "zsoc-" if takes_boxes_from_topic(settings) else ""
    return (f"{prefix}{number}" for number in itertools.count(1))
