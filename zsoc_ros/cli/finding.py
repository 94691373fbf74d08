"""What `zsoc find` does with one source, and prints of it."""

import heapq
import json
import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from zsoc_ros.cli.outputs import FrameWriter, frame_writers, write_picture
from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Geometry
from zsoc_ros.core.results import Decision, Result, SeenObject, nearest_miss, on_boxes, why_missed
from zsoc_ros.geometry.positions import Point
from zsoc_ros.perception.finder import Finder
from zsoc_ros.settings import Settings, publishes_whole_frame
from zsoc_ros.sources.bags.rgbd import BagRgbd, DepthTopics, open_rgbd
from zsoc_ros.sources.discovery import SourceFile, decoded_frames, open_cameras
from zsoc_ros.sources.pictures import read_picture
from zsoc_ros.sources.recordings import Recording, Selection, Shot
from zsoc_ros.sources.times import Episode, Episodes, clock
from zsoc_ros.support.drawing import annotate

_MOST_PLACES = 5
_SAME_PLACE_M, _LARGE_M = 0.1, 1.2

log = logging.getLogger(__name__)


class Task(NamedTuple):
    source: SourceFile
    out: Path | None


@dataclass(frozen=True)
class FindJob:
    """What holds for every source."""

    cameras: Mapping[str | None, DepthTopics | None]
    """By image topic."""
    selection: Selection
    as_json: bool

    def run(self, settings: Settings, get_finder: Callable[[], Finder], task: Task) -> None:
        (path, _, kind), out = task
        if kind == "picture":
            _search_picture(get_finder(), path, out, as_json=self.as_json)
            return
        with ExitStack() as stack:
            recordings = stack.enter_context(open_cameras(path, list(self.cameras)))
            rgbds = [
                stack.enter_context(open_rgbd(recording, depth, settings))
                for recording, depth in zip(recordings, self.cameras.values(), strict=False)
            ]
            finder = get_finder()
            writers: Sequence[FrameWriter | None] = [None] * len(recordings)
            if out:
                about = recordings, self.selection, publishes_whole_frame(settings)
                writers = stack.enter_context(frame_writers(out, *about))
            cameras = [
                _CameraJob(finder, *parts, is_alone=len(recordings) == 1, as_json=self.as_json)
                for parts in zip(recordings, rgbds, writers, strict=True)
            ]
            faults = self._take_turns(cameras)
            if len(faults) == len(cameras):
                raise faults[0]
        # Raised last, so that what the other cameras gave is written.
        if faults:
            raise ZsocError(f"{'; '.join(map(str, faults))}; its other cameras were searched")

    def _take_turns(self, cameras: Sequence["_CameraJob"]) -> list[ZsocError]:
        """Go by the time of recording, as the memory needs. Return why cameras ended early."""
        faults: list[ZsocError] = []

        def frames(camera: _CameraJob) -> Iterator[tuple[_CameraJob, Shot, Rgb]]:
            has_bar = camera is cameras[0]
            try:
                for shot, rgb in decoded_frames(camera.recording, self.selection, has_bar=has_bar):
                    yield camera, shot, rgb
            except ZsocError as error:
                faults.append(error)
            else:
                camera.close()

        for camera, shot, rgb in heapq.merge(*map(frames, cameras), key=lambda it: it[1].time_ns):
            camera.take(shot, rgb)
        return faults


class _CameraJob:
    """One topic's tracks, depth and output."""

    def __init__(
        self,
        finder: Finder,
        recording: Recording,
        rgbd: BagRgbd | None,
        write: FrameWriter | None,
        *,
        is_alone: bool,
        as_json: bool,
    ) -> None:
        self.recording, self._rgbd, self._write = recording, rgbd, write
        self._stream, self._settings = finder.stream(), finder.settings
        name = str(recording.path) if is_alone else f"{recording.path} {recording.topic}"
        labels = [target.label for target in finder.targets]
        self._intervals = None if as_json else _Intervals(name, labels)

    def take(self, shot: Shot, rgb: Rgb) -> None:
        found = self._rgbd.lookup(shot, rgb) if self._rgbd else None
        geometry, frame_id = found[:2] if found else (Geometry(), None)
        frame = replace(shot.frame(rgb, self._settings), geometry=geometry)
        result = self._stream.take(frame).result
        if self._intervals:
            self._intervals.add(shot.time_ns, result, frame_id)
        else:
            path, topic = self.recording.path, self.recording.topic or None
            _print_json(path, result, topic, shot.time_ns / 1e9, frame_id)
        if self._write:
            self._write(shot, rgb, result, frame_id)

    def close(self) -> None:
        if self._intervals:
            self._intervals.close()


def _search_picture(finder: Finder, path: Path, out: Path | None, *, as_json: bool) -> None:
    rgb = read_picture(path)
    result = finder.find(rgb)
    if as_json:
        _print_json(path, result)
    else:
        _print_boxes(path, result)
        for label in (target.label for target in finder.targets):
            decisions = on_boxes(result, label)
            if not any(decision.accepted for decision in decisions):
                log.info("No box of '%s': %s", label, why_missed(nearest_miss(decisions)))
    if out:
        write_picture(out, annotate(rgb, result))


def _print_json(
    path: Path,
    result: Result,
    topic: str | None = None,
    time_s: float | None = None,
    frame_id: str | None = None,
) -> None:
    about = {"source": str(path), "topic": topic, "time_s": time_s, "position_frame": frame_id}
    print(json.dumps(about | result.to_json()), flush=True)


def _print_boxes(path: Path, result: Result) -> None:
    for seen in result.accepted:
        box = [round(edge) for edge in seen.box]
        where = f"at {box}" if seen.localized else "somewhere in view"
        for decision in seen.decisions:
            if decision.accepted:
                print(f"{path}: {decision.label} {decision.score:.2f} {where}", flush=True)
    if not result.accepted:
        print(f"{path}: nothing found", flush=True)


class _Intervals:
    """Prints each episode as soon as it is over."""

    def __init__(self, name: str, labels: list[str]) -> None:
        self._name = name
        self._episodes = {label: Episodes() for label in labels}
        self._unseen: dict[str, Decision | None] = dict.fromkeys(labels)
        """Each with its nearest miss."""
        self._last_places: dict[str, list[SeenObject]] = {}
        self._frame_id: str | None = None
        self._boxless_counts: Counter[str] = Counter()

    def add(self, time_ns: int, result: Result, frame_id: str | None) -> None:
        accepted = [each for seen in result.objects for each in seen.decisions if each.accepted]
        for label, episodes in self._episodes.items():
            scores = [decision.score for decision in accepted if decision.label == label]
            self._print(label, episodes.add(time_ns, max(scores, default=None)))
        for label, nearest in self._unseen.items():
            self._unseen[label] = nearest_miss([nearest, *on_boxes(result, label)])
        for seen in reversed(result.accepted):
            if not seen.localized:
                self._boxless_counts.update(each.label for each in seen.decisions if each.accepted)
            for label in (it.label for it in seen.decisions if it.accepted and seen.position):
                others = [it for it in self._last_places.get(label, ()) if not _is_one(it, seen)]
                self._last_places[label] = [*others[1 - _MOST_PLACES :], seen]
                self._frame_id = frame_id

    def close(self) -> None:
        for label, episodes in self._episodes.items():
            self._print(label, episodes.close())
        for label, nearest in self._unseen.items():
            print(f"{self._name}: {label} not found", flush=True)
            log.info("No box of '%s': %s", label, why_missed(nearest))

    def _print(self, label: str, seen: Episode | None) -> None:
        if seen:
            self._unseen.pop(label, None)
            frames = f"{seen.frame_count} frame{'s' * (seen.frame_count > 1)}"
            if boxless_count := self._boxless_counts.pop(label, 0):
                frames += f" ({boxless_count} with no box)"
            print(
                f"{self._name}: {label} from {clock(seen.start_ns)} to {clock(seen.end_ns)}, "
                f"{frames}, best score {seen.best_score:.2f}{self._where(label)}",
                flush=True,
            )

    def _where(self, label: str) -> str:
        positions = filter(None, (it.position for it in self._last_places.pop(label, ())))
        places = " and ".join(f"[{x:.2f}, {y:.2f}, {z:.2f}]" for x, y, z in positions)
        return f", last at {places} in {self._frame_id}" if places else ""


def _is_one(a: SeenObject, b: SeenObject) -> bool:
    if a.id and a.id == b.id:
        return True
    return bool(
        a.position
        and a.size
        and b.position
        and b.size
        and _share_a_place(a.position, a.size, b.position, b.size)
    )


def _share_a_place(position: Point, size: Point, other: Point, its: Point) -> bool:
    """The middle of either box lies in the other. For the two ends of a table, nearly so."""
    is_large = min(max(size), max(its)) > _LARGE_M
    return all(
        abs(a - b) <= _SAME_PLACE_M + max(sides) / 2 + is_large * min(sides) / 4
        for a, b, *sides in zip(position, other, size, its, strict=True)
    )
