"""Times the product, the plain approach and each detector alone on the same footage.

Each `run_` function is given a process to itself, so that its memory is its own.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import Frame
from zsoc_ros.core.results import Result
from zsoc_ros.core.targets import AnyRequest, open_queries
from zsoc_ros.models.detectors.detector import load_detector
from zsoc_ros.models.detectors.open_detector import load_open_detector
from zsoc_ros.models.encoders.encoder import load_encoder
from zsoc_ros.perception.engine import for_observing
from zsoc_ros.perception.finder import Finder
from zsoc_ros.perception.stream import STAGES, Stream
from zsoc_ros.settings import DECLARATIONS, Settings, quarter_turns
from zsoc_ros.sources.bags.rgbd import DepthTopics, open_rgbd
from zsoc_ros.sources.discovery import SourceFile, decoded_frames, open_recording
from zsoc_ros.sources.pictures import read_picture
from zsoc_ros.sources.recordings import Selection
from zsoc_ros.support.progress import progress


@dataclass(frozen=True)
class Footage:
    requests: Sequence[AnyRequest]
    recording: Path | None = None
    pictures: Sequence[Path] = ()
    topic: str | None = None
    selection: Selection = field(default_factory=Selection)
    depth_topics: DepthTopics | None = None

    @property
    def name(self) -> str:
        return self.recording.name if self.recording else "pictures"

    def with_pictures_sampled(self, size: int) -> "Footage":
        """Every approach must see the same pictures, since their boxes differ so in number."""
        chosen = sorted(spread(len(self.pictures), size))
        return replace(self, pictures=[self.pictures[at] for at in chosen])

    def frames(self, settings: Settings) -> Iterator[Frame]:
        if self.recording is None:
            for path in progress(self.pictures, self.name):
                yield Frame(read_picture(path), quarter_turns=quarter_turns(settings))
            return
        with (
            open_recording(self.recording, self.topic) as recording,
            open_rgbd(recording, self.depth_topics, settings) as rgbd,
        ):
            for shot, rgb in decoded_frames(recording, self.selection):
                frame = shot.frame(rgb, settings)
                geometry = rgbd.lookup(shot, rgb).geometry if rgbd else frame.geometry
                yield replace(frame, geometry=geometry)


def footage_of(
    sources: Sequence[SourceFile],
    requests: Sequence[AnyRequest],
    topic: str | None,
    selection: Selection,
    depth_topics: DepthTopics | None,
) -> list[Footage]:
    footage = [
        Footage(requests, source.path, topic=topic, selection=selection, depth_topics=depth_topics)
        for source in sources
        if source.kind != "picture"
    ]
    pictures = [source.path for source in sources if source.kind == "picture"]
    return footage + ([Footage(requests, pictures=pictures)] if pictures else [])


def spread(frame_count: int, sample_size: int) -> set[int]:
    """Return the numbers of frames that lie evenly over the footage."""
    size = min(sample_size, frame_count)
    return {int((at + 0.5) * frame_count / size) for at in range(size)}


class Accept(NamedTuple):
    label: str
    box: Box
    localized: bool


def accepts_in(result: Result) -> list[Accept]:
    return [
        Accept(decision.label, seen.box, seen.localized)
        for seen in result.objects
        for decision in seen.decisions
        if decision.accepted
    ]


@dataclass
class Timings:
    """Of one approach on one piece of footage. Decoding is left out."""

    frames: list[dict[str, float]] = field(default_factory=list)
    """The seconds of each stage, and of the whole 'frame'."""
    crop_count: int = 0
    accepts: list[list[Accept]] = field(default_factory=list)

    def process(self, stream: Stream, frame: Frame, stages: Sequence[str]) -> Result:
        started_s = time.perf_counter()
        processed = stream.process(frame)
        whole = {"frame": time.perf_counter() - started_s}
        self.frames.append({stage: processed.work.seconds[stage] for stage in stages} | whole)
        self.crop_count += processed.work.crop_count
        return processed.result


@dataclass
class TimedRun:
    timings: list[Timings]
    peak_memory_mb: float
    runtime: str = ""
    first_result_s: float = 0.0
    """On the steady clock, which all processes share."""
    has_open_labels: bool = False


def run_product(settings: Settings, footage: Sequence[Footage]) -> TimedRun:
    encoder = load_encoder(settings)
    finder = Finder(settings, encoder=encoder)
    finder.warm_up()
    run = TimedRun([], 0.0, encoder.runtime)
    for piece in footage:
        finder.clear_targets()
        for request in piece.requests:
            finder.apply(request, add=True)
        run.has_open_labels |= bool(open_queries(finder.targets))
        stream = finder.stream_with_ids(None) if piece.recording else finder.stills()
        timings = Timings()
        for frame in piece.frames(settings):
            result = timings.process(stream, frame, STAGES)
            run.first_result_s = run.first_result_s or time.monotonic()
            timings.accepts.append(accepts_in(result))
        run.timings.append(timings)
    return replace(run, peak_memory_mb=_peak_memory_mb())


def run_plain(
    settings: Settings, footage: Sequence[Footage], samples: Sequence[set[int]]
) -> TimedRun:
    """The detector in PyTorch, then all its confident boxes through the image tower at once."""
    stream = Finder(for_observing(_plain(settings))).stills()
    # The first run of a network is slow. A blank frame has no box, so its whole is embedded.
    stream.process(Frame(np.zeros((64, 64, 3), np.uint8)), fallbacks=True)
    timings = [Timings() for _ in footage]
    for own, piece, sample in zip(timings, footage, samples, strict=True):
        for frame in _sampled(piece, sample, settings):
            own.process(stream, frame, ("detect", "embed"))
    return TimedRun(timings, _peak_memory_mb())


def run_detector(
    settings: Settings, footage: Sequence[Footage], samples: Sequence[set[int]]
) -> TimedRun:
    detector = load_detector(_plain(settings))
    return _run_alone(detector.detect if detector else lambda _: None, settings, footage, samples)


def run_open_detector(
    settings: Settings, footage: Sequence[Footage], samples: Sequence[set[int]]
) -> TimedRun | None:
    """Its image half alone, since NanoOWL too keeps the text's answer."""
    if (owl := load_open_detector(_plain(settings))) is None:
        return None
    owl.scan(np.zeros((64, 64, 3), np.uint8))
    return _run_alone(owl.scan, settings, footage, samples)


def _run_alone(
    detect: Callable[[Rgb], object],
    settings: Settings,
    footage: Sequence[Footage],
    samples: Sequence[set[int]],
) -> TimedRun:
    timings = [Timings() for _ in footage]
    for own, piece, sample in zip(timings, footage, samples, strict=True):
        for frame in _sampled(piece, sample, settings):
            started_s = time.perf_counter()
            detect(frame.upright)
            own.frames.append({"frame": time.perf_counter() - started_s})
    return TimedRun(timings, _peak_memory_mb())


def _plain(settings: Settings) -> Settings:
    confidence = DECLARATIONS["detector_confidence"].default
    plain = replace(settings, runtime="torch", threads=0, faint_boxes=0, whole_frame=True)
    return replace(plain, detector_confidence=confidence)


def _sampled(piece: Footage, sample: set[int], settings: Settings) -> Iterator[Frame]:
    return (frame for number, frame in enumerate(piece.frames(settings)) if number in sample)


def _peak_memory_mb() -> float:
    # getrusage would count the peak of the process that started this one.
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
