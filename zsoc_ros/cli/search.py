"""What `zsoc find` does with one source, and prints of it."""

import json
import logging
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from zsoc_ros.cli.outputs import frame_writer, write_picture
from zsoc_ros.core.frames import Geometry
from zsoc_ros.core.results import Decision, Result, SeenObject, nearest_miss, on_boxes, why_missed
from zsoc_ros.drawing import annotate
from zsoc_ros.perception.finder import Finder
from zsoc_ros.sources.bags.rgbd import BagRgbd
from zsoc_ros.sources.discovery import decoded_frames
from zsoc_ros.sources.pictures import read_picture
from zsoc_ros.sources.recordings import Recording, Selection
from zsoc_ros.sources.times import Sighting, Sightings, clock
from zsoc_ros.tracking.identity import apart

_MOST_PLACES = 5

log = logging.getLogger(__name__)


def search_picture(finder: Finder, path: Path, out: Path | None, *, as_json: bool) -> None:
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


def search_recording(
    finder: Finder,
    recording: Recording,
    selection: Selection,
    out: Path | None,
    rgbd: BagRgbd | None,
    *,
    as_json: bool,
) -> None:
    stream = finder.stream()
    intervals = _Intervals(recording.path, [target.label for target in finder.targets])
    with frame_writer(out, recording, selection) if out else nullcontext() as write:
        for shot, rgb in decoded_frames(recording, selection):
            found = rgbd.lookup(shot, rgb.shape[1], rgb.shape[0]) if rgbd else None
            geometry, frame_id = found[:2] if found else (Geometry(), None)
            frame = replace(shot.frame(rgb, finder.settings), geometry=geometry)
            result = stream.take(frame)
            if as_json:
                _print_json(recording.path, result, shot.time_ns / 1e9, frame_id)
            else:
                intervals.add(shot.time_ns, result, frame_id)
            if write:
                write(shot, rgb, result, frame_id)
    if not as_json:
        intervals.close()


def _print_json(
    path: Path, result: Result, time_s: float | None = None, frame_id: str | None = None
) -> None:
    about = {"source": str(path), "time_s": time_s, "position_frame": frame_id}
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
    """Prints each sighting as soon as it is over."""

    def __init__(self, path: Path, labels: list[str]) -> None:
        self._path = path
        self._sightings = {label: Sightings() for label in labels}
        self._unseen: dict[str, Decision | None] = dict.fromkeys(labels)
        """Each with its nearest miss."""
        self._last_places: dict[str, list[SeenObject]] = {}
        self._frame_id: str | None = None
        self._boxless_counts: Counter[str] = Counter()

    def add(self, time_ns: int, result: Result, frame_id: str | None) -> None:
        accepted = [each for seen in result.objects for each in seen.decisions if each.accepted]
        for label, sightings in self._sightings.items():
            scores = [decision.score for decision in accepted if decision.label == label]
            self._print(label, sightings.add(time_ns, max(scores, default=None)))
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
        for label, sightings in self._sightings.items():
            self._print(label, sightings.close())
        for label, nearest in self._unseen.items():
            print(f"{self._path}: {label} not found", flush=True)
            log.info("No box of '%s': %s", label, why_missed(nearest))

    def _print(self, label: str, seen: Sighting | None) -> None:
        if seen:
            self._unseen.pop(label, None)
            frames = f"{seen.frame_count} frame{'s' * (seen.frame_count > 1)}"
            if boxless_count := self._boxless_counts.pop(label, 0):
                frames += f" ({boxless_count} with no box)"
            print(
                f"{self._path}: {label} from {clock(seen.start_ns)} to {clock(seen.end_ns)}, "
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
        and apart(a.position, a.size, b.position, b.size) <= 1
    )
