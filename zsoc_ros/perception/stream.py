"""The pipeline. The node, the command line and every evaluation run a frame through it."""

import numbers
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

from numpy.typing import ArrayLike

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.core.boxes import Cutout
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import (
    Frame,
    Geometry,
    Need,
    Observation,
    Observations,
    Proposal,
    checked_rgb,
)
from zsoc_ros.core.results import Result
from zsoc_ros.core.targets import AnyTarget, Targets, open_queries
from zsoc_ros.decision.conditions import RoomCheck
from zsoc_ros.geometry.given import GivenGeometry
from zsoc_ros.geometry.positions import locate
from zsoc_ros.geometry.rooms import Rooms
from zsoc_ros.models.encoders.encoder import CropEncoder
from zsoc_ros.perception.box_sources import BoxSource, Sought
from zsoc_ros.perception.key_frames import KeyFrames, proposed
from zsoc_ros.perception.schedule import Crops, Schedule, share_of
from zsoc_ros.settings import Settings, quarter_turns
from zsoc_ros.tracking.colours import borrowed_colours
from zsoc_ros.tracking.motion import Flow
from zsoc_ros.tracking.track import Track
from zsoc_ros.tracking.tracker import Tracker

STAGES = ("detect", "track", "embed", "decide")


class Seeker(Protocol):
    """What may change between two frames. `Finder` is one."""

    @property
    def settings(self) -> Settings: ...

    @property
    def targets(self) -> Targets: ...

    @property
    def rooms(self) -> Rooms: ...

    @property
    def is_guarded(self) -> bool: ...

    def needs(self, sought: Sequence[AnyTarget]) -> Callable[[Proposal], Need]: ...

    def decide(self, observations: Observations, targets: Targets) -> Result: ...


class Live(NamedTuple):
    """What a caller can tell whose frames keep coming while one is in work."""

    is_overtaken: Callable[[], bool]
    """A newer frame is waiting, so slow work holds this one up no longer."""
    geometry: Callable[[], Geometry]
    """The frame's, which may have come after it."""
    remember: Callable[[Frame], None] | None = None
    """Keeps the frame once its geometry has come, and does not wait for that."""


class Following(NamedTuple):
    """What a stream needs to track. Cameras share a schedule, and each has its own tracker."""

    tracker: Tracker
    schedule: Schedule


@dataclass
class Work:
    """What a frame cost, and what it left undone."""

    seconds: dict[str, float] = field(default_factory=lambda: dict.fromkeys(STAGES, 0.0))
    crop_count: int = 0
    pending_count: int = 0
    """The boxes that a target is likely to want, and that still wait for their crop."""
    sharers: int = 1
    """The cameras that lose frames and take turns at the networks, with this one."""

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        started_s = time.perf_counter()
        yield
        self.seconds[stage] += time.perf_counter() - started_s


class Processed:
    """One frame's evidence. Any targets can be decided on it, unless they need other boxes."""

    def __init__(
        self, seeker: Seeker, observations: Observations, work: Work, tracker: Tracker | None = None
    ) -> None:
        self.observations, self.work = observations, work
        seen, self._seeker, self._tracker = observations, seeker, tracker
        self._decided: dict[Targets, Result] = {}
        self.result = Result(seen.width, seen.height, seen.stamp_ns, seeker.targets.revision, ())
        """For a `Live` caller it has no positions, since the depth may be yet to come."""

    @property
    def is_searched(self) -> bool:
        """False if nothing was sought, so that no detector has run."""
        return bool(self._decided)

    def decided(self, targets: Targets) -> Result:
        """Without positions, and so with nothing in any room."""
        if targets not in self._decided:
            self._decided[targets] = self._seeker.decide(self.observations, targets)
        return self._decided[targets]

    def located(self, targets: Targets, geometry: Geometry) -> Result:
        if not any(it.room for it in targets):
            return locate(self.decided(targets), geometry)
        # A choice such as 'nearest' is among what is in the room, so all is decided again.
        seen = self.observations
        where = RoomCheck(self._seeker.rooms, geometry, (seen.width, seen.height))
        result = locate(self._seeker.decide(replace(seen, whereabouts=where), targets), geometry)
        if self._tracker:
            self._tracker.learn_rooms(result)
        return result


class Stream:
    """One camera's frames, in order, on one thread. Without `following`, each is a picture."""

    def __init__(
        self,
        seeker: Seeker,
        sources: Sequence[BoxSource],
        encoder: CropEncoder,
        following: Following | None,
        remember: Callable[[Frame], None] | None = None,
        recognise: Callable[[Result, Targets], Result] = lambda result, _: result,
    ) -> None:
        self._seeker, self._sources, self._recognise = seeker, sources, recognise
        self._encoder, self._following, self._remember = encoder, following, remember
        self._given, self._flow, self._key_frames = GivenGeometry(), Flow(), KeyFrames()
        self._sought: Sought = ()
        self._in_view: list[Track] = []

    def process(
        self,
        frame: Frame,
        targets: Targets | None = None,
        *,
        later: Iterable[AnyTarget] = (),
        confirming: Iterable[AnyTarget] = (),
        fallbacks: bool | None = None,
        live: Live | None = None,
    ) -> Processed:
        """Run the frame through every step, by default for the standing targets.

        Boxes are also sought for the targets that the caller means to decide on `later`, or is
        `confirming` with fresh crops. Fallback boxes are of use to the guard alone, so by default
        they come with it.
        """
        seeker, following, work = self._seeker, self._following, Work()
        fallbacks = seeker.is_guarded if fallbacks is None else fallbacks
        sources = [each for each in self._sources if fallbacks or not each.source.is_fallback]
        goals = tuple(confirming)
        further = (*later, *goals)
        sought = (*(seeker.targets if targets is None else targets), *further)
        try:
            if following:
                items = self._follow(following, frame, sources, sought, goals, live, work)
                labels = self._key_frames.open_labels
            else:
                items = self._look_at_all(frame, sources, sought, work)
                labels = tuple(open_queries(sought))
        except Exception:
            self._flow.reset()  # The tracks may be half way to this frame.
            raise

        with work.timed("decide"):
            seen = Observations(*frame.size, frame.stamp_ns, items, labels, frame.quarter_turns)
            # Read this late so that a target that was set during the slow steps counts already.
            targets = seeker.targets if targets is None else targets
            processed = Processed(seeker, seen, work, following.tracker if following else None)
            processed.result = processed.decided(targets)
            if not live:
                located = processed.located(targets, frame.geometry)
                processed.result = self._recognise(located, targets)
            if following:
                if live and frame.geometry.depth_m is None:
                    frame = replace(frame, geometry=live.geometry())
                asked = (targets, Targets(further)) if further else (targets,)
                following.tracker.learn([processed.decided(it) for it in asked], frame)
            return processed

    def _look_at_all(
        self, frame: Frame, sources: Sequence[BoxSource], sought: Sought, work: Work
    ) -> tuple[Observation, ...]:
        with work.timed("detect"):
            found = proposed(frame, sources, sought)
        with work.timed("embed"):
            embeddings = self._embed([frame.cutout(it.box) for it in found])
            work.crop_count = len(found)
            return tuple(
                Observation(it, embedding, borrowed_colours=borrowed_colours(frame.rgb, it, found))
                for it, embedding in zip(found, embeddings, strict=True)
            )

    def _follow(
        self,
        following: Following,
        frame: Frame,
        sources: Sequence[BoxSource],
        sought: Sought,
        goals: Sought,
        live: Live | None,
        work: Work,
    ) -> tuple[Observation, ...]:
        tracker, schedule = following
        is_overtaken, labels = live.is_overtaken if live else None, [it.label for it in goals]
        with work.timed("track"):
            step = self._flow.step(frame)
            work.sharers = schedule.sharers(self) if is_overtaken and is_overtaken() else 1
            share = share_of(work.sharers, step, self._in_view, labels)
        with work.timed("detect"):
            scans = self._key_frames.scans(step, sources, sought, share, is_overtaken)
        with work.timed("track"):
            self._in_view, need = tracker.update(step, scans), self._seeker.needs(sought)
            needs = {track: track.need(need(track.proposal)) for track in self._in_view}
            is_new, self._sought = sought != self._sought, sought
            crops = schedule.crops(self, step, needs, share, labels, is_new_question=is_new)
        with work.timed("embed"):
            work.crop_count = self._crop(crops, is_overtaken)
        work.pending_count = sum(it.is_waiting and needs[it] is Need.URGENT for it in needs)
        return tuple(it.observation(frame.size, is_needed=needs[it] > Need.NONE) for it in needs)

    def _crop(self, crops: Crops, is_overtaken: Callable[[], bool] | None) -> int:
        first, rest = crops
        if is_overtaken is None:
            return self._embed_offers(first + rest)
        count, size = self._embed_offers(first), max(len(first), 1)
        for start in range(0, len(rest), size):
            if is_overtaken():
                break
            count += self._embed_offers(rest[start : start + size])
        return count

    def _embed_offers(self, tracks: list[Track]) -> int:
        """They make one batch, though each is cut from its own key frame, of any camera."""
        offers = {track: track.offer for track in tracks if track.offer}
        cutouts = [it.step.frame.cutout(it.proposal.box) for it in offers.values()]
        for (track, glimpse), embedding in zip(offers.items(), self._embed(cutouts), strict=True):
            track.take(glimpse, embedding)
        return len(offers)

    def _embed(self, cutouts: list[Cutout]) -> list[Floats]:
        return list(self._encoder.embed_crops(cutouts)) if cutouts else []

    def update(
        self,
        rgb: Rgb,
        stamp_ns: int,
        *,
        depth: ArrayLike | None = None,
        camera: Any = None,
        pose: ArrayLike | None = None,
    ) -> Result:
        """Take the camera's next picture. The keywords are those of `Finder.find`."""
        if not isinstance(stamp_ns, numbers.Integral):
            raise ZsocError(f"stamp_ns must be a whole number of nanoseconds, not {stamp_ns!r}")
        return self.process_arrays(rgb, int(stamp_ns), depth, camera, pose)

    def process_arrays(
        self,
        rgb: Rgb,
        stamp_ns: int | None,
        depth: ArrayLike | None,
        camera: Any,
        pose: ArrayLike | None,
    ) -> Result:
        """Check what a program hands over."""
        rgb, settings = checked_rgb(rgb), self._seeker.settings
        geometry = self._given.checked(rgb, stamp_ns, depth, camera, pose, settings)
        if self._remember and (depth is None or pose is None):
            raise ZsocError("with a memory_file, each frame needs its depth, camera and pose")
        # A key frame is kept, and the caller may fill the same array again.
        frame = Frame(rgb.copy(), stamp_ns, geometry, quarter_turns=quarter_turns(settings))
        return self.take(frame).result

    def take(
        self, frame: Frame, goals: Sequence[AnyTarget] = (), live: Live | None = None
    ) -> Processed:
        """Remember the frame, if there is a memory, and look for what is sought, if anything is."""
        if remember := live.remember if live else self._remember:
            remember(frame)
        if self._seeker.targets or goals:
            return self.process(frame, confirming=goals, live=live)
        return Processed(self._seeker, Observations(*frame.size, frame.stamp_ns, ()), Work())
