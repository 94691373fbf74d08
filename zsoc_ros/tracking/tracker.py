"""Follows one camera's objects, so that an object is embedded and not every glimpse of it."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Doubles
from zsoc_ros.core.boxes import Box, clip_box
from zsoc_ros.core.frames import Frame, Proposal, Source
from zsoc_ros.core.results import NO_POSITION, OTHER_TARGET, UNJUDGED, Decision, Result
from zsoc_ros.settings import Settings, takes_boxes_from_topic
from zsoc_ros.tracking.matching import assign, overlaps
from zsoc_ros.tracking.motion import Motion, Step
from zsoc_ros.tracking.track import MEMORY_S, Glimpse, Track

_LEAST_IOU = 0.4
_LOST_S = 1.0
_KNOWN_PLACES = 500


class KeyScan(NamedTuple):
    """What the detectors found in a key frame."""

    key: Step
    proposals: Sequence[Proposal]
    since: Sequence[Motion]
    """From there to the present frame."""
    is_complete: bool
    """False if the open detector was left out."""


class Tracker:
    def __init__(self, ids: Iterator[str]) -> None:
        self._ids = ids
        self._tracks: list[Track] = []
        self._gone: list[Track] = []
        """Those that left the view, and whose place in the map is known."""

    def update(self, step: Step, scans: Sequence[KeyScan]) -> list[Track]:
        """Carry the tracks to the frame, match them with new boxes, and return those in view."""
        tracks, self._tracks = self._tracks, []
        for track in tracks:
            if step.motion and (track.is_shown or step.now_s - track.shown_s <= _LOST_S):
                self._tracks.append(track)
            elif track.place is not None:
                track.is_shown, track.is_doubted, track.offer = False, True, None
                self._gone = [*self._gone[-_KNOWN_PLACES:], track]
        if step.motion:
            boxes, are_shown = [it.box for it in self._tracks], [it.is_shown for it in self._tracks]
            for track, box in zip(self._tracks, step.motion.carry(boxes, are_shown), strict=True):
                track.box = box
                track.is_shown = _is_expected(track, step) and track.find(step)
        for scan in scans:
            self._match(step, scan)
        for track in self._tracks:
            if not track.is_shown:
                track.offer = None
                continue
            track.shown_s = step.now_s
            if not track.proposal.source.localized:
                track.box = Box(0.0, 0.0, *map(float, step.frame.size))
                track.doubt_if_changed(step)
        return [track for track in self._tracks if track.is_shown]

    def _match(self, step: Step, scan: KeyScan) -> None:
        boxes = [found.box for found in scan.proposals]
        for motion in scan.since:
            boxes = motion.carry(boxes)
        known = self._tracks + _back_in_view(self._gone, step.frame)
        costs = _costs(scan.proposals, boxes, known, step.frame.size)
        rows, seen = assign(costs), []
        for row, (found, box) in enumerate(zip(scan.proposals, boxes, strict=True)):
            glimpse = Glimpse(scan.key, found, scan.proposals)
            track = known[rows[row]] if row in rows else Track(glimpse, self._ids)
            is_followed = track.is_shown and step.is_moving
            track.see(glimpse, is_followed=is_followed, is_complete=scan.is_complete)
            track.box = box
            track.is_shown = track.find(step)
            seen.append(track)
        # A track that fits a box, and lost it to another, follows the same object twice. But only
        # the open detector can tell that of its own boxes, such as a jacket on a person.
        missed = [
            track
            for track, cost in zip(self._tracks, costs.min(axis=0, initial=1), strict=False)
            if track not in seen
            if cost >= 1 or (track.proposal.source is Source.OPEN and not scan.is_complete)
        ]
        for track in missed:
            if scan.is_complete or not _needs_open_detector(track.proposal):
                track.is_missed = True
                track.is_shown &= _is_expected(track, step)
        self._tracks, self._gone = seen + missed, [it for it in self._gone if it not in seen]

    def learn(self, results: Sequence[Result], frame: Frame) -> None:
        """Note how near each track came to being accepted, and where the accepted ones are."""
        judged: dict[tuple[Box, bool], list[Decision]] = defaultdict(list)
        for seen in (seen for result in results for seen in result.objects):
            judged[seen.box, seen.localized] += (
                it for it in seen.decisions if it.reason not in UNJUDGED
            )
        for track in (it for it in self._tracks if it.is_shown and not it.is_waiting):
            box, is_box = clip_box(track.box, *frame.size), track.proposal.source.localized
            decisions = judged[box or track.box, is_box]
            track.margins = {it.label: _logit(it.score) - _logit(it.min_score) for it in decisions}
            unplaced = (it.label for it in decisions if it.reason == NO_POSITION)
            labels = {it for it in unplaced if track.was_accepted.get(it, True)}
            track.accepted = (
                labels | {it.label for it in decisions if it.accepted} if is_box else set()
            )
            if box and track.accepted and (place := _place(box, frame)) is not None:
                track.place = place

    def learn_rooms(self, result: Result) -> None:
        """Take a result whose rooms are checked. It may come late, and on any thread."""
        decisions = {seen.id: seen.decisions for seen in result.objects if seen.id}
        for track in self._tracks:
            known = (it for it in decisions.get(track.id or "", ()) if it.reason != NO_POSITION)
            # A goal competes with nothing, but in the debug image it does.
            passed = {it.label: it.accepted or it.reason == OTHER_TARGET for it in known}
            track.was_accepted = track.was_accepted | passed


def _is_expected(track: Track, step: Step) -> bool:
    """Our detectors miss a thing now and then. Another node's word is final."""
    is_held = track.is_wanted and step.now_s - track.seen_s <= MEMORY_S
    return not track.is_missed or (is_held and step.frame.boxes is None)


def _needs_open_detector(found: Proposal) -> bool:
    return found.source is Source.OPEN or bool(found.open_logits)


def _costs(
    proposals: Sequence[Proposal], boxes: list[Box], tracks: list[Track], size: tuple[int, int]
) -> Doubles:
    """Return boxes x tracks."""
    if not (boxes and tracks):
        return np.zeros((len(boxes), len(tracks)))
    expected = [clip_box(track.box, *size) or track.box for track in tracks]
    ious = overlaps([clip_box(it, *size) or it for it in boxes], expected)
    costs = (1 - ious) / (1 - _LEAST_IOU)
    # A whole frame goes on as a whole frame, wherever the camera has turned.
    is_whole = np.array([[not it.source.localized] for it in proposals])
    was_whole = np.array([not track.proposal.source.localized for track in tracks])
    return np.asarray(np.where(is_whole | was_whole, is_whole != was_whole, costs))


def _place(box: Box, frame: Frame) -> Doubles | None:
    """Return the middle of the box in the map, and half its width and height, in metres."""
    depth_m, camera, pose = frame.geometry.depth_m, frame.geometry.camera, frame.geometry.pose
    if depth_m is None or camera is None or pose is None:
        return None
    core = np.array(box.grown(-box.width / 4, -box.height / 4)).reshape(2, 2)
    (x0, y0), (x1, y1) = (core * depth_m.shape[::-1] / frame.size).astype(int)
    depths_m = depth_m[y0 : y1 + 1, x0 : x1 + 1]
    if not (known := depths_m[np.isfinite(depths_m)]).size:
        return None
    corners = np.c_[camera.rays(np.array(box).reshape(2, 2)), np.ones(2)] * np.median(known)
    return np.asarray(np.r_[pose[:3] @ [*corners.mean(axis=0), 1], np.ptp(corners, axis=0) / 2])


def _back_in_view(gone: list[Track], frame: Frame) -> list[Track]:
    """Put each track's box where its place is in the picture, and return those that are in it."""
    camera, pose = frame.geometry.camera, frame.geometry.pose
    if not gone or camera is None or pose is None:
        return []
    middles, halves = np.hsplit(np.array([track.place for track in gone]), 2)
    middles = (middles - pose[:3, 3]) @ pose[:3, :3]
    edges = np.hstack([camera.pixels(middles - halves), camera.pixels(middles + halves)])
    for track, box in zip(gone, edges.tolist(), strict=True):
        track.box = Box(*box)
    return [track for track in gone if clip_box(track.box, *frame.size)]


def _logit(score: float) -> float:
    score = min(max(score, 1e-9), 1 - 1e-9)
    return float(np.log(score / (1 - score)))


def track_ids(settings: Settings, numbers: Iterator[int] | None = None) -> Iterator[str]:
    # Plain numbers may be taken: by another node's boxes, or by the objects of a memory.
    prefix = "zsoc-" if takes_boxes_from_topic(settings) else "t" if settings.memory_file else ""
    return (f"{prefix}{number}" for number in numbers or itertools.count(1))
