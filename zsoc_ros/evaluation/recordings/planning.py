"""What an evaluation goes through: each camera or picture, put together with its truth."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePath

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.evaluation.recordings.options import Options
from zsoc_ros.evaluation.truth.box_files import read_box_truth
from zsoc_ros.evaluation.truth.boxes import Annotation, BoxTruth, read_detections
from zsoc_ros.evaluation.truth.intervals import Interval, Timeline, read_intervals, rows_by_source
from zsoc_ros.sources.bags.camera import BagCamera
from zsoc_ros.sources.bags.reader import Bag
from zsoc_ros.sources.discovery import SourceFile, check_options, discover
from zsoc_ros.sources.recordings import Recording, Shot
from zsoc_ros.sources.videos import Video

FrameTruth = Annotation | Mapping[str, int]
"""Boxes; or the plain labels in view, each with the time at which it came into view."""
_BOX_SUFFIXES = (".json", ".yaml", ".yml")
_SPREADSHEETS = (".xlsx", ".xls", ".ods")
_NO_MINUTES = "false_per_minute needs a video or a bag, since pictures have no times"

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Clip:
    """One camera of one recording, or one picture."""

    path: Path
    recording: Recording | None
    truth_at: Callable[[Shot], FrameTruth | None]
    """None for a frame that is not labelled."""
    labels: Iterable[str]


@dataclass
class Plan:
    """A source that fails is set aside, unless it is the only one."""

    source_count: int
    has_boxes: bool = True
    clips: list[Clip] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def skip(self, error: ZsocError) -> None:
        if self.source_count == 1:
            raise error
        log.warning("Skipped: %s", error)
        self.skipped.append(str(error))

    def note(self, text: str) -> None:
        log.warning("%s", text)
        self.notes.append(text)

    def add(self, make_clips: Callable[[], Sequence[Clip]]) -> None:
        try:
            clips = make_clips()
        except ZsocError as error:
            self.skip(error)
            return
        self.clips += clips
        for clip in clips if self.source_count > 1 else ():
            if clip.recording:
                clip.recording.close()


def make_plan(options: Options) -> Plan:
    sources, truth = discover(options.sources), Path(options.truth).expanduser()
    check_options(sources, options.topic, options.selection)
    if not options.truth:
        plan = _with_nothing(sources, options)
    elif not truth.exists():
        plan = _with_topic(sources, options)
    elif truth.is_dir() or truth.suffix.lower() in _BOX_SUFFIXES:
        plan = _with_boxes(sources, read_box_truth(truth), options)
    elif truth.suffix.lower() in _SPREADSHEETS:
        raise ZsocError(f"{truth} is a spreadsheet; save it as CSV")
    else:
        plan = _with_intervals(sources, truth, options)
    if not plan.clips:
        raise ZsocError("every source was skipped, as said above")
    if options.false_per_minute and not any(clip.recording for clip in plan.clips):
        raise ZsocError(_NO_MINUTES)
    return plan


def _plan_of(
    sources: Sequence[SourceFile], clips: Callable[[SourceFile], list[Clip]], *, has_boxes: bool
) -> Plan:
    plan = Plan(len(sources), has_boxes)
    for source in sources:
        plan.add(partial(clips, source))
    return plan


def _with_nothing(sources: list[SourceFile], options: Options) -> Plan:
    def clips(source: SourceFile) -> list[Clip]:
        path = source.path
        camera = Video(path) if source.kind == "video" else BagCamera(Bag(path), options.topic)
        return [Clip(path, camera, lambda _shot: {}, ())]

    if not (recordings := [source for source in sources if source.kind != "picture"]):
        raise ZsocError(_NO_MINUTES)
    return _plan_of(recordings, clips, has_boxes=False)


def _with_topic(sources: list[SourceFile], options: Options) -> Plan:
    def clips(source: SourceFile) -> list[Clip]:
        bag = Bag(source.path)
        annotations = read_detections(bag, options.truth)
        labels = {true.label for annotation in annotations.values() for true in annotation.boxes}
        camera = BagCamera(bag, options.topic)
        return [Clip(bag.path, camera, lambda shot: annotations.get(shot.stamp_ns), sorted(labels))]

    bags = [source for source in sources if source.kind == "bag"]
    if not bags or PurePath(options.truth).suffix:
        raise ZsocError(f"the truth {options.truth} does not exist")
    return _plan_of(bags, clips, has_boxes=True)


def _with_boxes(sources: list[SourceFile], truth: BoxTruth, options: Options) -> Plan:
    def of_picture(annotation: Annotation, _shot: Shot) -> Annotation:
        return annotation

    def of_frame(shot: Shot) -> Annotation | None:
        names = PurePath(str(shot.stamp_ns)), PurePath(shot.frame_id)
        return truth.annotation_of(names[0]) or truth.annotation_of(names[1])

    def clips(source: SourceFile) -> list[Clip]:
        camera = BagCamera(Bag(source.path), options.topic)
        return [Clip(source.path, camera, of_frame, truth.labels)]

    if pictures := [source.path for source in sources if source.kind == "picture"]:
        plan, annotations = Plan(len(pictures)), truth.match(pictures)
        for path, annotation in annotations.items():
            labels = [true.label for true in annotation.boxes]
            plan.clips.append(Clip(path, None, partial(of_picture, annotation), labels))
        if len(annotations) < len(sources):
            plan.note(
                f"{len(sources) - len(annotations)} files are not in the truth, and not scored"
            )
        return plan
    bags = [source for source in sources if source.kind == "bag"]
    if not bags:
        raise ZsocError(f"{truth.path} labels pictures; for a video, give a CSV of intervals")
    return _plan_of(bags, clips, has_boxes=True)


def _with_intervals(sources: list[SourceFile], truth: Path, options: Options) -> Plan:
    def clips(source: SourceFile, rows: list[Interval]) -> list[Clip]:
        cameras: list[Recording] = []
        if source.kind == "video":
            cameras.append(Video(source.path))
        else:
            bag = Bag(source.path)
            named = {bag.resolve(row.topic) or row.topic for row in rows if row.topic}
            topics = [options.topic] if options.topic or not named else sorted(named)
            cameras += [BagCamera(bag, topic) for topic in topics]
        timelines = [Timeline(truth, rows, it, options.selection.start_ns) for it in cameras]
        return [
            Clip(source.path, camera, timeline.in_view, timeline.labels)
            for camera, timeline in zip(cameras, timelines, strict=True)
        ]

    recordings = [source for source in sources if source.kind != "picture"]
    if not recordings:
        raise ZsocError(f"{truth} gives times, and pictures have none; use COCO or YOLO labels")
    rows, plan = read_intervals(truth), Plan(len(recordings), has_boxes=False)
    for source, own in rows_by_source(truth, rows, recordings, plan.note).items():
        plan.add(partial(clips, source, own))
    if len({clip.path for clip in plan.clips}) > 1 and not all(row.bag for row in rows):
        line = next(row.line for row in rows if not row.bag)
        raise ZsocError(
            f"{truth}, line {line}: there are several recordings; name one in a 'bag' column"
        )
    return plan
