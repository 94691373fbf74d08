"""What the commands that ask a memory share: their flags, opening it, and their tables."""

import argparse
import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.targets import AnyRequest
from zsoc_ros.settings import Settings, without_targets
from zsoc_ros.sources.times import moment
from zsoc_ros.support.files import atomic_path, check_writable, spreadsheet_text

if TYPE_CHECKING:
    from zsoc_ros.memory.answers import Answer, RememberedObject
    from zsoc_ros.perception.finder import Finder

# These bear on a camera's frames alone.
OF_FRAMES = (
    *("image_rotation", "track", "crop_budget", "max_rate_hz", "whole_frame"),
    *("depth_scale", "rectified", "sync_tolerance_s"),
)
OF_TARGETS = ("target", "negatives", "targets_file")

Row = dict[str, object]
_COLUMNS = (
    *("id", "label", "name", "room", "score", "present", "x", "y", "z"),
    *("size_x", "size_y", "size_z", "first_seen", "last_seen", "gone_at"),
    *("moved_from_x", "moved_from_y", "moved_from_z"),
)


def add_question_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="What memory_file named.")
    parser.add_argument("--room", default="", metavar="NAME", help="Only in this room.")
    parser.add_argument("--json", action="store_true", help="Print the answer as JSON.")
    parser.add_argument(
        "--out", type=Path, metavar="PATH", help="Write a page or a table: NAME.html or NAME.csv."
    )


@contextmanager
def ready_finder(
    arguments: argparse.Namespace, settings: Settings, requests: Sequence[AnyRequest] = ()
) -> Iterator["Finder"]:
    """Its memory has caught up. A wrong file, room or output is refused before any model loads."""
    from zsoc_ros.cli.find import load_finder
    from zsoc_ros.geometry.rooms import RoomsFile, read_rooms
    from zsoc_ros.perception.memory import for_asking

    if out := arguments.out:
        if out.suffix.lower() not in (".html", ".htm", ".csv"):
            raise ZsocError(
                f"--out {out} is not a page or a table; end its name with .html or .csv"
            )
        check_writable(out.parent)
    settings = replace(without_targets(settings), memory_file=arguments.file)
    if settings.rooms_file:  # One that was named must exist.
        rooms = read_rooms(Path(settings.rooms_file).expanduser())
    else:
        rooms = RoomsFile("", settings.memory_file).rooms()
    arguments.room = rooms.checked(arguments.room)
    lighter = for_asking(settings)
    finder = load_finder(lighter or settings, list(requests))
    with closing(finder.memory().file):
        finder.memory().get_ready(scans=not lighter)
        yield finder


def whereabouts(found: "RememberedObject", frame: str) -> str:
    def place(point: Sequence[float]) -> str:
        return "[{:.2f}, {:.2f}, {:.2f}]".format(*point)

    if not found.position:
        return "seen without a place"
    words = f"{'at' if found.present else 'gone from'} {place(found.position)} in {frame}"
    words += f" ({found.room})" if found.room else ""
    return words + (f", moved from {place(found.moved_from)}" if found.moved_from else "")


def is_table(out: Path) -> bool:
    return out.suffix.lower() == ".csv"


def write_answer(arguments: argparse.Namespace, finder: "Finder", answer: "Answer") -> None:
    """For a recall of the finder's targets, or for an inventory if it has none."""
    if is_table(arguments.out):
        rows = [{"maybe": False, **object_row(it)} for it in answer]
        rows += [{"maybe": True, **object_row(it)} for it in answer.maybe]
        write_table(arguments.out, ["maybe"], rows)
    else:
        from zsoc_ros.console.pages import save_answer

        save_answer(arguments.out, finder, answer, arguments.room)


def object_row(found: "RememberedObject") -> Row:
    fields = found.id, *map(spreadsheet_text, (found.label, found.name, found.room))
    stamps_ns = found.first_seen_ns, found.last_seen_ns, found.gone_at_ns
    position, size, moved_from = (
        [round(axis, 3) for axis in it] if it else [""] * 3
        for it in (found.position, found.size, found.moved_from)
    )
    times = ("" if it is None else moment(it) for it in stamps_ns)
    cells = *fields, round(found.score, 3), found.present, *position, *size, *times, *moved_from
    return dict(zip(_COLUMNS, cells, strict=True))


def write_table(path: Path, own_columns: Sequence[str], rows: Iterable[Row]) -> None:
    with atomic_path(path) as draft:
        draft.touch(mode=0o600)  # It tells what is in someone's home.
        with draft.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, [*own_columns, *_COLUMNS])
            writer.writeheader()
            writer.writerows(rows)
