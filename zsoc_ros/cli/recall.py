"""Ask a memory where things were seen."""

import argparse
import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from zsoc_ros.cli.options import add_settings
from zsoc_ros.cli.source_options import add_target_options, targets_from
from zsoc_ros.core.errors import ZsocError

if TYPE_CHECKING:
    from zsoc_ros.memory.answers import RememberedObject

# These bear on a camera's frames alone.
OF_FRAMES = (
    *("image_rotation", "track", "crop_budget", "max_rate_hz", "whole_frame"),
    *("depth_scale", "rectified", "sync_tolerance_s"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="What memory_file named.")
    add_target_options(parser)
    parser.add_argument("--order", default="surest", help="surest (default), latest or nearest.")
    parser.add_argument(
        "--point",
        nargs=3,
        type=float,
        metavar=("X", "Y", "Z"),
        help="What 'nearest' is measured from. By default it is the last view.",
    )
    parser.add_argument("--radius-m", type=float, metavar="R", help="Only this near to the point.")
    parser.add_argument("--json", action="store_true", help="Print the objects as JSON.")
    parser.add_argument("--out", type=Path, metavar="PAGE.html", help="Write a map of them.")
    add_settings(parser, without=("target", *OF_FRAMES))


def run(arguments: argparse.Namespace) -> int:
    from zsoc_ros.cli.find import load_finder
    from zsoc_ros.memory.answers import Question
    from zsoc_ros.perception.memory import for_asking
    from zsoc_ros.support.files import check_writable

    settings, requests = targets_from(arguments)
    settings, out = replace(settings, memory_file=arguments.file), arguments.out
    if not requests:
        raise ZsocError("nothing to recall; add --target LABEL or --example PICTURE")
    if out and out.suffix.lower() not in (".html", ".htm"):
        raise ZsocError(f"--out {out} is not a page; end its name with .html")
    if out:
        check_writable(out.parent)
    point = arguments.point and tuple(arguments.point)
    question = Question(arguments.order, point, arguments.radius_m)
    lighter = for_asking(settings)
    finder = load_finder(lighter or settings, requests)
    with closing(finder.memory().file) as file:
        answer = finder.memory().recall_all(finder.targets, question, scans=not lighter)
        labels = [target.label for target in finder.targets]
        if arguments.json:
            print(json.dumps(answer.to_json(file.frame)))
        else:
            for label in labels:
                lines = [_line(it, file.frame) for it in answer if it.label == label]
                lines += [
                    _line(it, file.frame, "maybe ") for it in answer.maybe if it.label == label
                ]
                print(*lines or [f"{label}: not seen"], sep="\n")
        if out:
            from zsoc_ros.evaluation.map_page import write_map_page

            write_map_page(out, file, labels, answer)
    return 0


def _line(found: "RememberedObject", frame: str, doubt: str = "") -> str:
    def place(point: Sequence[float]) -> str:
        return "[{:.2f}, {:.2f}, {:.2f}]".format(*point)

    where = "seen without a place"
    if found.position:
        where = f"{'at' if found.present else 'gone from'} {place(found.position)} in {frame}"
    if found.moved_from:
        where += f", moved from {place(found.moved_from)}"
    return f"{found.label}: {doubt}id {found.id}, score {found.score:.2f}, {where}"
