"""The pipeline. The node, the command line and every evaluation run a frame through `process`."""

import numbers
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

from numpy.typing import ArrayLike

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Frame, Geometry, Observations, Proposal, checked_rgb
from zsoc_ros.core.results import Result
from zsoc_ros.core.targets import AnyTarget, Targets
from zsoc_ros.geometry.given import GivenGeometry
from zsoc_ros.geometry.positions import locate
from zsoc_ros.models.encoders.encoder import CropEncoder
from zsoc_ros.perception.box_sources import BoxSource
from zsoc_ros.perception.key_frames import KeyFrames
from zsoc_ros.settings import Settings, quarter_turns
from zsoc_ros.tracking.tracker import Needs, Tracker

STAGES = ("detect", "track", "embed", "decide")


class Search(Protocol):
    """What may change between two frames. `Finder` is one."""

    @property
    def settings(self) -> Settings: ...

    @property
    def targets(self) -> Targets: ...

    @property
    def is_guarded(self) -> bool: ...

    def needs(self, sought: Sequence[AnyTarget]) -> Needs: ...

    def decide(self, observations: Observations, targets: Targets) -> Result: ...


class Live(NamedTuple):
    """What a caller can tell whose frames keep coming while one is in work."""

    is_overtaken: Callable[[], bool]
    """A newer frame is waiting, so slow work holds this one up no longer."""
    geometry: Callable[[], Geometry]
    """The frame's, which may have come after it."""
    sharers: int = 1
    """The cameras that take turns at the networks, with this one."""


class Processed(NamedTuple):
    result: Result
    observations: Observations
    """Other targets can be decided on these at almost no cost, unless they need other boxes."""
    crop_count: int
    seconds: dict[str, float]
    """For each of `STAGES`."""
    pending_count: int
    """The boxes that a target is likely to want, and that still wait for their crop."""


class Stream:
    """One camera's frames, in order, on one thread."""

    def __init__(
        self,
        search: Search,
        sources: Sequence[BoxSource],
        encoder: CropEncoder,
        tracker: Tracker,
        remember: Callable[[Frame], None] | None = None,
    ) -> None:
        self._search, self._sources = search, sources
        self._encoder, self._tracker = encoder, tracker
        self._key_frames, self._remember = KeyFrames(), remember
        self._given = GivenGeometry()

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
        search, tracker, seconds = self._search, self._tracker, dict.fromkeys(STAGES, 0.0)
        fallbacks = search.is_guarded if fallbacks is None else fallbacks
        sources = [each for each in self._sources if fallbacks or not each.source.is_fallback]
        confirming, is_overtaken = tuple(confirming), live.is_overtaken if live else None
        sought = (*(search.targets if targets is None else targets), *later, *confirming)

        with _timed(seconds, "track"):
            # A goal counts frames, to confirm and to choose, so each must get the networks.
            step = tracker.advance(frame, live.sharers if live and not confirming else 1)
        with _timed(seconds, "detect"):
            proposals = self._key_frames.propose(frame, step, sources, sought, is_overtaken)
        with _timed(seconds, "track"):
            tracker.match(frame, proposals)
            labels = [target.label for target in confirming]
            first, rest = tracker.to_embed(search.needs(sought), sought, labels)
        with _timed(seconds, "embed"):
            embeddings = self._embed(frame, first, rest, is_overtaken)
        with _timed(seconds, "decide"):
            if live and frame.geometry.depth_m is None:
                frame = replace(frame, geometry=live.geometry())
            items, open_labels = tracker.observations(embeddings), self._key_frames.open_labels
            observations = Observations(
                *frame.size, frame.stamp_ns, items, open_labels, frame.quarter_turns
            )
            # Read this late so that a target that was set during the slow steps counts already.
            targets = search.targets if targets is None else targets
            result = judged = self._decide(frame, observations, targets)
            if step and sought != targets.items:
                judged = self._decide(frame, observations, Targets(sought))
            if renamed := tracker.learn(judged.objects, frame.geometry):
                observations = replace(observations, items=renamed)
                result = self._decide(frame, observations, targets)
        return Processed(result, observations, len(embeddings), seconds, tracker.pending_count)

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
        rgb, settings = checked_rgb(rgb), self._search.settings
        geometry = self._given.checked(rgb, stamp_ns, depth, camera, pose, settings)
        if self._remember and (depth is None or pose is None):
            raise ZsocError("with a memory_file, each frame needs its depth, camera and pose")
        # A key frame is kept, and the caller may fill the same array again.
        return self.take(
            Frame(rgb.copy(), stamp_ns, geometry, quarter_turns=quarter_turns(settings))
        )

    def take(self, frame: Frame) -> Result:
        """Remember the frame, if there is a memory, and look for the targets, if there are any."""
        if self._remember:
            self._remember(frame)
        if not (targets := self._search.targets):
            return Result(*frame.size, frame.stamp_ns, targets.revision, ())
        return self.process(frame).result

    def _embed(
        self,
        frame: Frame,
        first: list[Proposal],
        rest: list[Proposal],
        is_overtaken: Callable[[], bool] | None,
    ) -> list[Floats]:
        def embed(proposals: list[Proposal]) -> list[Floats]:
            regions = [frame.upright_crop(proposal.box) for proposal in proposals]
            return list(self._encoder.embed_crops(frame.upright, regions)) if regions else []

        if is_overtaken is None:
            return embed(first + rest)
        embeddings, count = embed(first), max(len(first), 1)
        for start in range(0, len(rest), count):
            if is_overtaken():
                break
            embeddings += embed(rest[start : start + count])
        return embeddings

    def _decide(self, frame: Frame, observations: Observations, targets: Targets) -> Result:
        return locate(self._search.decide(observations, targets), frame.geometry)


@contextmanager
def _timed(seconds: dict[str, float], stage: str) -> Iterator[None]:
    started_s = time.perf_counter()
    yield
    seconds[stage] += time.perf_counter() - started_s
