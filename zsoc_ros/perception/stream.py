"""The pipeline. The node, the command line and every evaluation run a frame through `process`."""

import numbers
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol

from numpy.typing import ArrayLike

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Frame, Observations, Proposal, checked_rgb
from zsoc_ros.core.results import Result
from zsoc_ros.core.targets import AnyTarget, Targets, open_queries
from zsoc_ros.geometry.given import checked_geometry
from zsoc_ros.geometry.positions import locate
from zsoc_ros.models.encoders.encoder import Encoder
from zsoc_ros.perception.box_sources import BoxSource
from zsoc_ros.settings import Settings, quarter_turns
from zsoc_ros.tracking.tracker import Tracker

STAGES = ("detect", "track", "embed", "decide")


class Search(Protocol):
    """What may change between two frames. `Finder` is one."""

    @property
    def settings(self) -> Settings: ...

    @property
    def targets(self) -> Targets: ...

    @property
    def is_guarded(self) -> bool: ...

    def decide(self, observations: Observations, targets: Targets) -> Result: ...


class Processed(NamedTuple):
    result: Result
    observations: Observations
    """Other targets can be decided on these at almost no cost, unless they need other boxes."""
    crop_count: int
    seconds: dict[str, float]
    """For each of `STAGES`."""


class Stream:
    """One camera's frames, in order, on one thread."""

    def __init__(
        self, search: Search, sources: Sequence[BoxSource], encoder: Encoder, tracker: Tracker
    ) -> None:
        self._search, self._sources = search, sources
        self._encoder, self._tracker = encoder, tracker

    def process(
        self,
        frame: Frame,
        targets: Targets | None = None,
        *,
        later: Iterable[AnyTarget] = (),
        fallbacks: bool | None = None,
    ) -> Processed:
        """Run the frame through every step, by default for the standing targets.

        Boxes are also proposed for the targets that the caller means to decide on `later`.
        Fallback boxes are of use to the guard alone, so by default they come with it.
        """
        search, tracker, seconds = self._search, self._tracker, dict.fromkeys(STAGES, 0.0)
        fallbacks = search.is_guarded if fallbacks is None else fallbacks
        sources = tuple(each for each in self._sources if fallbacks or not each.source.is_fallback)
        sought = (*(search.targets if targets is None else targets), *later)
        open_labels = tuple(open_queries(sought))

        with _timed(seconds, "track"):
            needs_boxes = tracker.advance(frame, (sources, open_labels))
        if needs_boxes:
            with _timed(seconds, "detect"):
                proposals: list[Proposal] = []
                for source in sources:
                    proposals = source.propose(frame, proposals, sought)
            with _timed(seconds, "track"):
                tracker.match(frame, proposals)
        with _timed(seconds, "embed"):
            embeddings = self._embed(frame, tracker.to_embed())
        with _timed(seconds, "track"):
            items = tracker.observations(embeddings)
        with _timed(seconds, "decide"):
            observations = Observations(*frame.size, frame.stamp_ns, items, open_labels)
            # Read this late so that a target that was set during the slow steps counts already.
            result = search.decide(observations, search.targets if targets is None else targets)
            result = locate(result, frame.geometry)
        return Processed(result, observations, len(embeddings), seconds)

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
        """Check what a program hands over. With no target, no network runs."""
        rgb, settings = checked_rgb(rgb), self._search.settings
        size = rgb.shape[1], rgb.shape[0]
        geometry = checked_geometry(depth, camera, pose, size, settings)
        if not (targets := self._search.targets):
            return Result(*size, stamp_ns, targets.revision, ())
        turns = quarter_turns(settings)
        return self.process(Frame(rgb, stamp_ns, geometry, quarter_turns=turns)).result

    def _embed(self, frame: Frame, proposals: Sequence[Proposal]) -> list[Floats]:
        regions = [frame.upright_crop(proposal.box) for proposal in proposals]
        return list(self._encoder.embed_crops(frame.upright, regions)) if regions else []


@contextmanager
def _timed(seconds: dict[str, float], stage: str) -> Iterator[None]:
    started_s = time.perf_counter()
    yield
    seconds[stage] += time.perf_counter() - started_s
