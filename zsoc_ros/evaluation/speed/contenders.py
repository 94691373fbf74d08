"""The three approaches. Each function has a process to itself, so that its memory is its own."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.core.boxes import Region
from zsoc_ros.core.frames import Frame, Observations, Proposal
from zsoc_ros.evaluation.speed.agreement import Accept, accepts_in
from zsoc_ros.evaluation.speed.footage import Footage
from zsoc_ros.models.detectors.detector import Detector, load_detector
from zsoc_ros.models.encoders.encoder import Encoder, load_encoder
from zsoc_ros.perception.box_sources import Observer
from zsoc_ros.perception.finder import Finder, Stream
from zsoc_ros.settings import DECLARATIONS, Settings


@dataclass
class Timings:
    """Of one approach on one piece of footage. Decoding is left out."""

    frames: list[dict[str, float]] = field(default_factory=list)
    """The seconds of each stage, and of the whole 'frame'."""
    crop_count: int = 0
    accepts: list[list[Accept]] = field(default_factory=list)


@dataclass
class Run:
    timings: list[Timings]
    peak_memory_mb: float
    runtime: str = ""
    first_result_s: float = 0.0
    """On the steady clock, which all processes share."""


class _Stopwatch:
    """Stands in for both networks, and times them."""

    def __init__(self, detector: Detector, encoder: Encoder) -> None:
        self._detector, self._encoder = detector, encoder
        self.class_names = detector.class_names
        self.fingerprint, self.runtime = encoder.fingerprint, encoder.runtime
        self.embed_texts, self.embed_photos = encoder.embed_texts, encoder.embed_photos
        self.timings = Timings()
        self._seconds: dict[str, float] = defaultdict(float)

    def detect(self, rgb: Rgb) -> list[Proposal]:
        with self.stage("detect"):
            return self._detector.detect(rgb)

    def embed_crops(self, rgb: Rgb, regions: Sequence[Region]) -> Floats:
        self.timings.crop_count += len(regions)
        with self.stage("embed"):
            return self._encoder.embed_crops(rgb, regions)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started_s = time.perf_counter()
        yield
        self._seconds[name] += time.perf_counter() - started_s

    @contextmanager
    def frame(self, *stages: str) -> Iterator[dict[str, float]]:
        self._seconds = dict.fromkeys((*stages, "frame"), 0.0)
        with self.stage("frame"):
            yield self._seconds
        self.timings.frames.append(self._seconds)


def run_product(settings: Settings, footage: Sequence[Footage]) -> Run:
    watch = _Stopwatch(load_detector(settings), load_encoder(settings))
    finder = Finder(settings, encoder=watch, detector=watch)
    finder.warm_up()
    run = Run([], 0.0, watch.runtime)
    for piece in footage:
        finder.clear_targets()
        for request in piece.requests:
            finder.apply(request, add=True)
        stream, watch.timings = finder.stream(), Timings()
        for frame in piece.frames():
            with watch.frame("detect", "track", "embed", "decide") as seconds:
                with watch.stage("track"):
                    observations = _observe(finder, stream, frame)
                seconds["track"] -= seconds["detect"] + seconds["embed"]
                with watch.stage("decide"):
                    result = finder.judge.decide(observations, finder.targets)
            run.first_result_s = run.first_result_s or time.monotonic()
            watch.timings.accepts.append(accepts_in(result))
        run.timings.append(watch.timings)
    return replace(run, peak_memory_mb=_peak_memory_mb())


def run_plain(settings: Settings, footage: Sequence[Footage], samples: Sequence[set[int]]) -> Run:
    """The detector in PyTorch, then all its confident boxes through the image tower at once."""
    settings = _plain(settings)
    watch = _Stopwatch(load_detector(settings), load_encoder(settings))
    observer = Observer(watch, watch, settings)
    observer.warm_up()

    def time_frame(rgb: Rgb) -> None:
        with watch.frame("detect", "embed"):
            observer.observe(rgb, extras=False)

    timings = []
    for piece, sample in zip(footage, samples, strict=True):
        watch.timings = Timings()
        _on_sample(piece, sample, time_frame)
        timings.append(watch.timings)
    return Run(timings, _peak_memory_mb())


def run_detector(
    settings: Settings, footage: Sequence[Footage], samples: Sequence[set[int]]
) -> Run:
    detector = load_detector(_plain(settings))
    timings: list[Timings] = []

    def time_frame(rgb: Rgb) -> None:
        started_s = time.perf_counter()
        detector.detect(rgb)
        timings[-1].frames.append({"frame": time.perf_counter() - started_s})

    for piece, sample in zip(footage, samples, strict=True):
        timings.append(Timings())
        _on_sample(piece, sample, time_frame)
    return Run(timings, _peak_memory_mb())


def _observe(finder: Finder, stream: Stream, frame: Frame) -> Observations:
    if frame.stamp_ns is None:
        return finder.observer.observe(frame.rgb, extras=finder.judge.is_guarded)
    return stream.observe(frame.rgb, frame.stamp_ns)


def _plain(settings: Settings) -> Settings:
    confidence = DECLARATIONS["detector_confidence"].default
    return replace(
        settings, runtime="torch", threads=0, faint_boxes=0, detector_confidence=confidence
    )


def _on_sample(piece: Footage, sample: set[int], take: Callable[[Rgb], None]) -> None:
    for number, frame in enumerate(piece.frames()):
        if number in sample:
            take(frame.rgb)


def _peak_memory_mb() -> float:
    # getrusage would count the peak of the process that started this one.
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
