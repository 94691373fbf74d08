"""The pipeline that the node, the command line and every evaluation share."""

import numbers
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Observations, Proposal, checked_rgb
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
from zsoc_ros.decision.decider import Judge
from zsoc_ros.models.calibration import find_calibration
from zsoc_ros.models.detectors.detector import Detector, load_detector
from zsoc_ros.models.encoders.encoder import Encoder, load_encoder
from zsoc_ros.perception.box_sources import Observer
from zsoc_ros.perception.stream import Follower
from zsoc_ros.settings import Settings
from zsoc_ros.targets.examples import Teacher
from zsoc_ros.targets.maker import TargetMaker
from zsoc_ros.user_files import read_targets


class Finder:
    """Finds objects by name or by example. Targets may be changed from any thread, at any time.

    What docs/python.md does not list serves this package's own tools, and may change.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        encoder: Encoder | None = None,
        detector: Detector | None = None,
    ) -> None:
        settings = settings or Settings()
        requests = starting_requests(settings)
        detector = detector or load_detector(settings)
        encoder = encoder or load_encoder(settings)
        self._calibration = find_calibration(encoder.fingerprint, settings)
        self.observer = Observer(detector, encoder, settings)
        self.maker = TargetMaker(encoder, settings)
        self.teacher = Teacher(detector, encoder)
        self.judge = self._judge_under(settings)
        self.maker.generator.announce()
        self._lock = threading.Lock()
        self._targets = Targets()
        if requests:
            self._targets = self._targets.replaced([self._make(each) for each in requests])

    @property
    def settings(self) -> Settings:
        return self.judge.settings

    @property
    def targets(self) -> Targets:
        return self._targets

    def set_target(
        self,
        label: str,
        negatives: str | Sequence[str] | None = None,
        *,
        add: bool = False,
        min_score: float | None = None,
    ) -> Target:
        """Look for `label` in place of all targets, or with `add` beside them.

        Without `negatives` they are generated. After an error the targets are as they were.
        """
        target = self.maker.make(TargetRequest.checked(label, negatives, min_score))
        self._put(target, add)
        return target

    def teach_target(
        self,
        label: str,
        pictures: Sequence[Rgb],
        *,
        distance: float | None = None,
        add: bool = False,
        min_score: float | None = None,
    ) -> ExampleTarget:
        """Look for things like `pictures`, and call them `label`. The rest is as `set_target`.

        `distance` is how far an image may be from the examples, as `zsoc threshold` gives it.
        """
        target = self.teacher.make(ExampleRequest.checked(label, pictures, distance, min_score))
        self._put(target, add)
        return target

    def remove_target(self, label: str) -> None:
        with self._lock:
            self._targets = self._targets.removed(label)

    def clear_targets(self) -> None:
        with self._lock:
            self._targets = self._targets.replaced([])

    def find(self, rgb: Rgb) -> Result:
        """Decide on one picture, and keep nothing of it."""
        observe = partial(self.observer.observe, extras=self.judge.is_guarded)
        return self._process(rgb, None, observe)

    def stream(self) -> "Stream":
        """Start on one camera's frames."""
        return Stream(self)

    def apply(
        self, request: AnyRequest, *, add: bool, stop: threading.Event | None = None
    ) -> AnyTarget:
        """Set a target of either kind. Setting `stop` ends a wait for the LLM."""
        target = self._make(request, stop)
        self._put(target, add)
        return target

    def resume(self, targets: Targets) -> None:
        """Go on from an earlier finder's targets and revision."""
        with self._lock:
            self._targets = targets

    def retune(self, settings: Settings) -> None:
        """Decide under other settings from the next frame on. Only the live ones may differ."""
        if settings != self.settings:
            self.judge = self._judge_under(settings)

    def warm_up(self) -> None:
        """Do now what would slow down the first request or the first frame."""
        self.maker.lexicon.load()
        self.observer.warm_up()

    def _make(self, request: AnyRequest, stop: threading.Event | None = None) -> AnyTarget:
        if isinstance(request, ExampleRequest):
            return self.teacher.make(request)
        return self.maker.make(request, stop)

    def _put(self, target: AnyTarget, add: bool) -> None:
        with self._lock:
            self._targets = self._targets.added(target) if add else self._targets.replaced([target])

    def _judge_under(self, settings: Settings) -> Judge:
        class_names = self.observer.detector.class_names
        return Judge(settings, self._calibration, self.maker.lexicon, class_names)

    def _process(
        self, rgb: Rgb, stamp_ns: int | None, observe: Callable[[Rgb], Observations]
    ) -> Result:
        rgb = checked_rgb(rgb)
        if self._targets:
            observations = observe(rgb)
        else:
            observations = Observations(rgb.shape[1], rgb.shape[0], stamp_ns, ())
        # The targets are read again: one that was set during the slow half counts already.
        return self.judge.decide(observations, self._targets)


class Stream:
    """One camera's frames, in order, on one thread."""

    def __init__(self, finder: Finder, ids: Iterator[str] | None = None) -> None:
        """Streams that share `ids` never give two tracks the same one."""
        self._finder = finder
        self._follower = Follower(finder.observer, finder.settings, ids)

    def update(self, rgb: Rgb, stamp_ns: int) -> Result:
        if not isinstance(stamp_ns, numbers.Integral):
            raise ZsocError(f"stamp_ns must be a whole number of nanoseconds, not {stamp_ns!r}")
        stamp_ns = int(stamp_ns)
        return self._finder._process(rgb, stamp_ns, partial(self.observe, stamp_ns=stamp_ns))

    def observe(
        self,
        rgb: Rgb,
        stamp_ns: int,
        given: Sequence[Proposal] | None = None,
        *,
        extras: bool | None = None,
    ) -> Observations:
        """Do the slow half of `update`, for a caller that decides by itself."""
        extras = self._finder.judge.is_guarded if extras is None else extras
        return self._follower.observe(rgb, stamp_ns, given, extras=extras)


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
