"""What `Finder` is built on, and the nodes and tools use: the models, targets and decider."""

import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core import rules
from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.boxes import Cutout, Region
from zsoc_ros.core.declarations import AUTO
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Observation, Observations
from zsoc_ros.core.results import Result
from zsoc_ros.core.targets import (
    AnyRequest,
    AnyTarget,
    ExampleRequest,
    ExampleTarget,
    Target,
    TargetRequest,
    Targets,
)
from zsoc_ros.decision.decider import Decider, Query
from zsoc_ros.decision.needs import Needs
from zsoc_ros.decision.starting_calibration import needs_calibration, starting_calibration
from zsoc_ros.decision.verdicts import Score
from zsoc_ros.geometry.rooms import Rooms, RoomsFile
from zsoc_ros.models.calibration import find_calibration
from zsoc_ros.models.detectors.detector import Detector, load_detector, prompted_half
from zsoc_ros.models.detectors.label_free import everyday_queries
from zsoc_ros.models.detectors.open_detector import OpenDetector, Scanner, load_open_detector
from zsoc_ros.models.encoders.encoder import Encoder, load_encoder
from zsoc_ros.models.runtimes import crop_budget
from zsoc_ros.perception.box_sources import make_box_sources
from zsoc_ros.perception.default_model import with_model
from zsoc_ros.perception.memory import Memory, open_memory_file
from zsoc_ros.perception.schedule import Schedule
from zsoc_ros.perception.stream import Following, Stream
from zsoc_ros.settings import Settings, takes_boxes_from_topic, without_targets
from zsoc_ros.sources.user_files import read_targets
from zsoc_ros.targets.examples import ExampleTargetMaker
from zsoc_ros.targets.maker import TargetMaker
from zsoc_ros.targets.saved import SavedTargets
from zsoc_ros.tracking.tracker import Tracker, track_ids


class Engine:
    """Any thread may call it. Of its names only `settings` and `targets` are public."""

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        encoder: Encoder | None = None,
        detector: Detector | None = None,
        open_detector: OpenDetector | None = None,
    ) -> None:
        settings = settings or Settings()
        settings = settings if encoder else with_model(settings)
        requests = starting_requests(settings)
        self.rooms_file = rooms_file = RoomsFile(settings.rooms_file, settings.memory_file)
        is_given, detector = detector is not None, detector or load_detector(settings)
        open_detector = open_detector or _open_detector_beside(detector, is_given, settings)
        self._encoder = encoder = encoder or load_encoder(settings)
        self.fingerprint = encoder.fingerprint
        """Of the only model under which the targets' vectors mean anything."""
        self.class_names = tuple(detector.class_names) if detector else ()
        if takes_boxes_from_topic(settings):
            self.class_names = tuple(filter(None, settings.detections_classes))
        self._calibration = cache(partial(find_calibration, encoder.fingerprint, settings))
        self._sources = make_box_sources(detector, open_detector, settings)
        self._detectors = detector, open_detector
        self._memory: Memory | None = None
        self._label_maker = TargetMaker(
            encoder, settings, open_detector, self.class_names, rooms_file.rooms
        )
        self.lexicon = self._label_maker.lexicon
        self._example_maker = ExampleTargetMaker(detector, encoder, open_detector)
        self._estimate = None
        # Only at the start: a change of settings has no time for it, and should not lose it.
        if needs_calibration(settings) and self._calibration() is None:
            self._estimate = starting_calibration(encoder, self.lexicon, settings)
        self._decider = self._decider_under(settings)
        self._label_maker.generator.announce()
        self._lock = threading.Lock()
        self._targets = Targets()
        if requests:
            self._targets = self._targets.replaced([self.make_target(each) for each in requests])
        for target in self._targets:
            self.follow_llm(target)

    @property
    def settings(self) -> Settings:
        return self._decider.settings

    @property
    def targets(self) -> Targets:
        return self._targets

    @property
    def rooms(self) -> Rooms:
        """Those of `rooms_file`, as it is now."""
        return self.rooms_file.rooms()

    def stream_with_ids(
        self, ids: Iterator[str] | None, schedule: Schedule | None = None
    ) -> Stream:
        """Streams that share `ids` never give two tracks the same one. They remember nothing."""
        return Stream(self, self._sources, self._encoder, self._following(ids, schedule))

    @property
    def open_detector(self) -> OpenDetector | None:
        return self._detectors[1]

    def stills(self) -> Stream:
        """Start on pictures that have nothing to do with one another."""
        return Stream(self, self._sources, self._encoder, None)

    def memory(self, *, creates: bool = False) -> Memory:
        """The file is opened at the first call."""
        with self._lock:
            if self._memory is None:
                file = open_memory_file(self.settings, creates=creates)
                models = self._encoder, self.lexicon, *self._detectors
                self._memory = Memory(file, weakref.proxy(self), *models)
            return self._memory

    def target_for(self, request: TargetRequest, stop: threading.Event | None = None) -> AnyTarget:
        """The label of a standing target stands for its examples, or for its negatives."""
        self.check(request)
        standing = self.targets.named(request.label)
        if (
            standing is None
            or request.negatives
            or (isinstance(standing, Target) and standing.refusal)
        ):
            return self.make_target(request, stop)
        return replace(standing, min_score=request.min_score or standing.min_score)

    def check(self, request: TargetRequest) -> None:
        """Refuse at once what `target_for` would. The name of a taught target is no phrase."""
        standing = self.targets.named(request.label)
        if not isinstance(standing, ExampleTarget):
            self._label_maker.read(request)
        elif request.negatives:
            raise ZsocError(f"'{standing.label}' was taught by example, and takes no negatives")

    def for_memory(self, target: AnyTarget) -> AnyTarget:
        """A live frame is spared the open detector where it can be. In a memory it has run."""
        return self._label_maker.with_all_queries(target) if isinstance(target, Target) else target

    def min_score(self, target: AnyTarget) -> float:
        return self._decider.min_score(target)

    @property
    def is_guarded(self) -> bool:
        return self._decider.is_guarded

    def heeds_min_score(self, target: AnyTarget) -> bool:
        return self._decider.heeds_min_score(target)

    def needs(self, sought: Sequence[AnyTarget]) -> Needs:
        return self._decider.needs(sought)

    def decide(
        self, observations: Observations, targets: Targets, queries: Sequence[Query] | None = None
    ) -> Result:
        path = self.settings.memory_file
        if not (self._memory or (path and Path(path).expanduser().exists())):
            return self._decider.decide(observations, targets, queries)
        said = (self._memory or self.memory()).corrections.said(waits=False)
        return self._decider.decide(observations, targets, queries, said.lesson_for)

    def score_crops(self, target: AnyTarget, images: Floats) -> list[Score]:
        return self._decider.score_crops(target, images)

    def score_boxes(self, target: AnyTarget, items: list[Observation]) -> list[Score]:
        return self._decider.score_boxes(target, items)

    def decide_on_photos(self, images: Floats, target: Target) -> tuple[Floats, NDArray[np.bool_]]:
        return self._decider.decide_on_photos(images, target)

    def make_target(self, request: AnyRequest, stop: threading.Event | None = None) -> AnyTarget:
        """Make a target without setting it. Setting `stop` ends a wait for the LLM."""
        if isinstance(request, ExampleRequest):
            return self._example_maker.make(request)
        return self._label_maker.make(request, stop)

    def read_saved(self, saved: SavedTargets) -> Targets | None:
        return saved.read(self._label_maker)

    def apply(
        self, request: AnyRequest, *, add: bool, stop: threading.Event | None = None
    ) -> AnyTarget:
        """Make a target of either kind, and set it."""
        target = self.make_target(request, stop)
        self._put(target, add)
        return target

    def follow_llm(self, target: AnyTarget, then: Callable[[], None] = lambda: None) -> None:
        """Let a late answer take over while `target` stands, and `then` say so, on any thread.

        A recording is searched without this, so that its results do not depend on timing.
        """
        if not isinstance(target, Target) or not (late := self._label_maker.late_answer(target)):
            return
        # Weak, so that a server that hangs keeps no models in memory.
        own, standing = weakref.ref(self), weakref.ref(target)

        def take_over(answer: Future[list[str]]) -> None:
            finder, old = own(), standing()
            if finder and old and not answer.exception() and finder._renew(old, answer.result()):
                then()

        late.add_done_callback(take_over)

    def resume(self, targets: Targets) -> None:
        """Go on from an earlier finder's targets and revision."""
        with self._lock:
            self._targets = targets

    def adopt(self, targets: Targets, fingerprint: str) -> None:
        """Take targets that another process has made, with the model of that fingerprint."""
        if fingerprint != self.fingerprint:
            raise ZsocError(f"its copy of {self.settings.model} differs from the driver's")
        self.resume(targets)

    def retune(self, settings: Settings) -> None:
        """Decide under other settings from the next frame on. Only the live ones may differ."""
        settings = replace(settings, model=self.settings.model)  # It may still say `auto`.
        if settings != self.settings:
            self._decider = self._decider_under(settings)

    def warm_up(self) -> None:
        """Do now what would slow down the first request or the first frame."""
        self.lexicon.load()
        if isinstance(self.open_detector, Scanner):
            everyday_queries(self.open_detector, self.settings)
        self._encoder.embed_crops([Cutout(np.zeros((8, 8, 3), np.uint8), Region(0, 0, 8, 8))])

    def _following(
        self, ids: Iterator[str] | None = None, schedule: Schedule | None = None
    ) -> Following | None:
        if not (settings := self.settings).track:
            return None
        tracker = Tracker(ids or track_ids(settings))
        return Following(tracker, schedule or Schedule(crop_budget(settings)))

    def _put(self, target: AnyTarget, add: bool) -> None:
        with self._lock:
            self._targets = self._targets.added(target) if add else self._targets.replaced([target])

    def _renew(self, old: Target, names: list[str]) -> bool:
        new = self._label_maker.with_answer(old, names)
        with self._lock:
            if stands := self._targets.named(old.label) is old:
                self._targets = self._targets.added(new)
        return stands

    def _decider_under(self, settings: Settings) -> Decider:
        # Read only if it counts, since `zsoc calibrate` must be able to replace a damaged one.
        counts = (
            settings.calibration or settings.guard or rules.needs_fixed_threshold(settings.rule)
        )
        calibration = (self._calibration() or self._estimate) if counts else None
        return Decider(settings, calibration, self.lexicon, self.class_names)


def _open_detector_beside(
    detector: Detector | None, is_given: bool, settings: Settings
) -> OpenDetector | None:
    """Whoever brings a detector has chosen the boxes, as with `detector: topic`."""
    if settings.open_detector == AUTO and (is_given or prompted_half(detector)):
        return prompted_half(detector)
    return load_open_detector(settings)


def for_observing(settings: Settings) -> Settings:
    """Return settings for work that decides nothing, and so needs no calibration or LLM."""
    undecided = replace(without_targets(settings), guard=False, rule="anp", calibration="")
    return replace(undecided, negative_source="lexicon", open_detector="none")


def starting_requests(settings: Settings) -> list[AnyRequest]:
    """Return the targets that the settings name: those of the file, then `target`."""
    requests = (
        read_targets(Path(settings.targets_file).expanduser()) if settings.targets_file else []
    )
    if settings.target:
        requests.append(TargetRequest.checked(settings.target, settings.negatives))
    elif settings.negatives:
        raise ZsocError("negatives are set, but no target; set the target that they belong to")
    return requests
