"""Ask a memory where things were seen."""

import argparse
import json
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from zsoc_ros.cli.options import add_settings
from zsoc_ros.cli.source_options import add_target_options, targets_from
from zsoc_ros.core.errors import ZsocError

if TYPE_CHECKING:
    from zsoc_ros.memory.objects import RememberedObject

# These bear on a camera's frames alone.
_OF_FRAMES = (
    *("image_rotation", "track", "crop_budget", "max_rate_hz", "whole_frame"),
    *("depth_scale", "rectified", "sync_tolerance_s"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="What memory_file named.")
    add_target_options(parser)
    parser.add_argument("--json", action="store_true", help="Print the objects as JSON.")
    parser.add_argument("--out", type=Path, metavar="PAGE.html", help="Write a map of them.")
    add_settings(parser, without=("target", *_OF_FRAMES))


def run(arguments: argparse.Namespace) -> int:
    from zsoc_ros.cli.find import load_finder
    from zsoc_ros.files import check_writable
    from zsoc_ros.perception.memory import open_memory_file
    from zsoc_ros.perception.recall import Question

    settings, requests = targets_from(arguments)
    settings, out = replace(settings, memory_file=arguments.file), arguments.out
    if not requests:
        raise ZsocError("nothing to recall; add --target LABEL or --example PICTURE")
    if out and out.suffix.lower() not in (".html", ".htm"):
        raise ZsocError(f"--out {out} is not a page; end its name with .html")
    if out:
        check_writable(out.parent)
    # Before the models load, so that a wrong file is refused at once.
    open_memory_file(settings, creates=False).close()

    finder = load_finder(settings, requests)
    with closing(finder.memory().file) as file:
        objects = finder.memory().recall_all(finder.targets, Question())
        labels = [target.label for target in finder.targets]
        if arguments.json:
            print(json.dumps({"frame": file.frame, "objects": [it.to_json() for it in objects]}))
        else:
            for label in labels:
                lines = [_line(it, file.frame) for it in objects if it.label == label]
                print(*lines or [f"{label}: not seen"], sep="\n")
        if out:
            from zsoc_ros.evaluation.map_page import write_map_page

            write_map_page(out, file, labels, objects)
    return 0


def _line(found: "RememberedObject", frame: str) -> str:
    x, y, z = found.position
    where = f"{'at' if found.present else 'gone from'} [{x:.2f}, {y:.2f}, {z:.2f}] in {frame}"
    return f"{found.label}: id {found.id}, score {found.score:.2f}, {where}"
