"""Follows one camera's objects, so that an object is embedded and not every sighting of it."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import NS_PER_S, Frame, Geometry, Need, Observation, Proposal
from zsoc_ros.core.results import OTHER_TARGET, PENDING, SeenObject
from zsoc_ros.models.runtimes import crop_budget
from zsoc_ros.settings import Settings, takes_boxes_from_topic
from zsoc_ros.tracking import identity
from zsoc_ros.tracking.appearance import Thumbnail
from zsoc_ros.tracking.colours import borrowed_colours
from zsoc_ros.tracking.crop_budget import Choice, CropBudget
from zsoc_ros.tracking.motion import Motion, View, motion_between
from zsoc_ros.tracking.reidentification import Reidentifier
from zsoc_ros.tracking.track import BoxTrack, Track, WholeFrameTrack

# How long a track outlasts its box; and one that a target may want, on a moving camera.
_LOST_S, _LOST_WHILE_MOVING_S = 1.0, 4.0
# A camera that pauses for a frame or two is still a moving one.
_SETTLING_S = 0.5
# Too long for anything to be taken on trust, and longer than the slowest machine's frame.
_PAUSE_NS = 30 * NS_PER_S
# Some drivers leave the stamp at zero, or count frames in it. Tracks must age all the same.
_LEAST_GAP_S, _UNSTAMPED_GAP_S = 1e-4, 1 / 30

Needs = Callable[[Proposal], Need]


class Step(NamedTuple):
    """From the last frame to this one."""

    now_s: float
    thumbnail: Thumbnail
    motion: Motion | None
    """None if the two have nothing to do with each other."""
    promising: list[Box]
    """The last frame's boxes that scored well for a target."""
    sharers: int
    """With so many cameras to share the networks, each has a key frame in so many frames."""


class Tracker(Protocol):
    """For each frame, its methods are called in this order."""

    @property
    def pending_count(self) -> int:
        """The urgent boxes that the last frame left without an embedding."""

    def advance(self, frame: Frame, sharers: int = 1) -> Step | None:
        """Return None if it does not track."""

    def match(self, frame: Frame, proposals: Sequence[Proposal]) -> None: ...

    def to_embed(
        self, needs: Needs, question: object, confirming: Sequence[str]
    ) -> tuple[list[Proposal], list[Proposal]]:
        """Return the boxes that must be embedded, and those that should be if there is time.

        `question` changes with the targets. The best box of each label that the caller is
        `confirming` is embedded afresh.
        """

    def observations(self, embeddings: Sequence[Floats]) -> tuple[Observation, ...]:
        """Take embeddings for the first so many of those, and return every box that is in view."""

    def learn(
        self, objects: Sequence[SeenObject], geometry: Geometry
    ) -> tuple[Observation, ...] | None:
        """Take the verdicts on those boxes. If that changes an id, return the boxes again."""


class NoTracker:
    """For pictures, and `track: false`: every box of every frame is embedded."""

    pending_count = 0

    def advance(self, frame: Frame, sharers: int = 1) -> None:
        return None

    def match(self, frame: Frame, proposals: Sequence[Proposal]) -> None:
        self._rgb, self._proposals = frame.rgb, list(proposals)

    def to_embed(
        self, needs: Needs, question: object, confirming: Sequence[str]
    ) -> tuple[list[Proposal], list[Proposal]]:
        return self._proposals, []

    def observations(self, embeddings: Sequence[Floats]) -> tuple[Observation, ...]:
        return tuple(map(self._observation, self._proposals, embeddings))

    def _observation(self, proposal: Proposal, embedding: Floats | None) -> Observation:
        if embedding is None:
            return Observation(proposal, None, is_skipped=True)
        colours = borrowed_colours(self._rgb, proposal, self._proposals)
        return Observation(proposal, embedding, borrowed_colours=colours)

    def learn(self, objects: Sequence[SeenObject], geometry: Geometry) -> None:
        return None


class _Last(NamedTuple):
    stamp_ns: int
    thumbnail: Thumbnail
    view: View
    """These two are of the last frame that differed, so that a slow drift adds up."""


class ObjectTracker:
    def __init__(self, crop_count: int, ids: Iterator[str]) -> None:
        self._crop_count, self._ids = crop_count, ids
        self._last: _Last | None = None
        self._now_s = 0.0
        self._sharers, self._frames_since_crop = 1, math.inf
        self._question: object = None
        self._reidentifier = Reidentifier()
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._budget = CropBudget(self._crop_count)
        self._in_view: list[Track] = []
        self._lost: list[Track] = []
        self._best: dict[str, Track] = {}
        self._moved_s = -_SETTLING_S

    @property
    def _is_moving(self) -> bool:
        return self._now_s - self._moved_s < _SETTLING_S

    @property
    def pending_count(self) -> int:
        return sum(track.is_urgent for track in self._in_view)

    def advance(self, frame: Frame, sharers: int = 1) -> Step:
        thumbnail, stamp_ns = Thumbnail.of(frame.rgb), frame.stamp_ns or 0
        self._sharers, self._frames_since_crop = sharers, self._frames_since_crop + 1
        # `_last` is empty until the frame is done, so that the one after a fault starts afresh.
        last, self._last, motion = self._last, None, None
        if last and not (
            0 <= stamp_ns - last.stamp_ns < _PAUSE_NS and last.view.size == frame.size
        ):
            last = None
        if last and thumbnail.is_still_since(last.thumbnail):
            self._current, motion = last._replace(stamp_ns=stamp_ns), Motion()
        else:
            self._current = _Last(stamp_ns, thumbnail, View.of(frame))
            if last:
                motion = motion_between(last.view, self._current.view)
                if not motion.is_known and thumbnail.is_cut_from(last.thumbnail):
                    motion = None
        if last is None or motion is None:
            self._start_afresh()
            return Step(self._now_s, thumbnail, None, [], sharers)
        gap_s = (stamp_ns - last.stamp_ns) / NS_PER_S
        self._now_s += gap_s if gap_s >= _LEAST_GAP_S else _UNSTAMPED_GAP_S
        self._moved_s = self._now_s if motion.shift else self._moved_s
        promising = [track.box for track in self._in_view if track.is_promising]
        # The flow inside a lost box may be that of whatever hides it.
        for tracks, is_lost in ((self._in_view, False), (self._lost, True)):
            boxes = motion.carry([track.box for track in tracks], by_camera_alone=is_lost)
            for track, box in zip(tracks, boxes, strict=True):
                track.box = box
        return Step(self._now_s, thumbnail, motion, promising, sharers)

    def match(self, frame: Frame, proposals: Sequence[Proposal]) -> None:
        known = self._in_view + [track for track in self._lost if self._may_return(track)]
        expected = [
            identity.Expected(track.proposal, track.box, is_lost=row >= len(self._in_view))
            for row, track in enumerate(known)
        ]
        rows, tracks = identity.matches(expected, proposals, frame.size), []
        for at, proposal in enumerate(proposals):
            if at in rows:
                track = known[rows[at]]
                track.see(frame.rgb, proposal, self._now_s, is_moving=self._is_moving)
            elif proposal.source.localized:
                track = BoxTrack(frame.rgb, proposal, self._now_s, self._ids)
            else:
                track = WholeFrameTrack(frame.rgb, proposal, self._now_s)
            tracks.append(track)
        # What CLIP saw in the whole frame may have been the object that has just left it.
        gone = [track for track in self._in_view if track not in tracks]
        for whole in (it for it in tracks if isinstance(it, WholeFrameTrack) and not it.is_waiting):
            if any(track.has_left(frame.rgb) for track in gone):
                whole.doubt(self._now_s)
        self._rgb = frame.rgb
        self._in_view, self._lost = tracks, [track for track in known if track not in tracks]

    def to_embed(
        self, needs: Needs, question: object, confirming: Sequence[str]
    ) -> tuple[list[Proposal], list[Proposal]]:
        is_new, self._question = question != self._question, question
        for track in self._in_view:
            track.score = None if is_new else track.score
            track.need = needs(track.proposal)
            if track.is_promising:
                is_box = track.proposal.source.localized
                track.need = max(track.need, Need.URGENT if is_box else Need.SPARE)
        first, rest = self._choose(is_new_question=is_new)
        best = (self._best.get(label) for label in confirming)
        first += [it for it in best if it and it in self._in_view and it not in first + rest]
        self._chosen = first + rest
        return [it.proposal for it in first], [it.proposal for it in rest]

    def _choose(self, *, is_new_question: bool) -> Choice:
        # A crop costs several times what a key frame does, so it waits about twice as long.
        if self._frames_since_crop < 2 * self._sharers - 1 and not is_new_question:
            return Choice([], [])
        choice = self._budget.choose(
            self._in_view,
            self._now_s,
            is_moving=self._is_moving,
            is_new_question=is_new_question,
            sharers=self._sharers,
        )
        if choice.first:
            self._frames_since_crop = 0
        return choice

    def observations(self, embeddings: Sequence[Floats]) -> tuple[Observation, ...]:
        in_view = [track.proposal for track in self._in_view]
        for track, embedding in zip(self._chosen, embeddings, strict=False):
            track.take(embedding, self._now_s)
            track.borrowed_colours = borrowed_colours(self._rgb, track.proposal, in_view)
        self._last, self._fresh = self._current, self._chosen[: len(embeddings)]
        return self._observations()

    def _observations(self) -> tuple[Observation, ...]:
        return tuple(track.observation(is_fresh=track in self._fresh) for track in self._in_view)

    def learn(
        self, objects: Sequence[SeenObject], geometry: Geometry
    ) -> tuple[Observation, ...] | None:
        by_box, accepted = {(seen.box, seen.localized): seen for seen in objects}, {}
        for track in self._in_view:
            seen = by_box.get((track.proposal.box, track.proposal.source.localized))
            if seen and not track.is_waiting and seen.best.reason != PENDING:
                track.score = seen.score
                if seen.best.accepted and seen.localized:
                    accepted[track] = seen
        ranked = sorted(
            ((it, track) for track, seen in accepted.items() for it in seen.decisions),
            key=lambda pair: pair[0].score,
        )
        # A goal does not compete with the standing targets, though it is judged beside them here.
        held = ("accepted", OTHER_TARGET)
        self._best = {it.label: track for it, track in ranked if it.reason in held}
        others = [track for track in (*self._in_view, *self._lost) if track not in accepted]
        # Without a pose, positions move with the camera.
        has_changed = self._reidentifier.update(
            accepted, others, has_pose=geometry.pose is not None
        )
        return self._observations() if has_changed else None

    def _may_return(self, track: Track) -> bool:
        is_wanted = self._is_moving and track.is_promising
        return self._now_s - track.seen_s <= (_LOST_WHILE_MOVING_S if is_wanted else _LOST_S)


def make_tracker(settings: Settings, ids: Iterator[str] | None = None) -> Tracker:
    """Trackers that share `ids` never give two tracks the same one."""
    if not settings.track:
        return NoTracker()
    return ObjectTracker(crop_budget(settings), ids or track_ids(settings))


def track_ids(settings: Settings, numbers: Iterator[int] | None = None) -> Iterator[str]:
    # Another node may give some of its boxes numbers of its own.
    prefix = "zsoc-" if takes_boxes_from_topic(settings) else ""
    return (f"{prefix}{number}" for number in numbers or itertools.count(1))
