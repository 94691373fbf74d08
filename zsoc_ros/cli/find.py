"""Look for objects by name or by example in pictures, folders, videos and bags."""

import argparse
import logging
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from zsoc_ros.cli.options import add_settings, given_flags
from zsoc_ros.cli.source_options import (
    add_depth_options,
    add_source_options,
    depth_topics_from,
    selection_from,
    targets_from,
)
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.targets import AnyRequest
from zsoc_ros.settings import Settings

if TYPE_CHECKING:
    from zsoc_ros.perception.finder import Finder

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", type=Path, metavar="SOURCE")
    add_source_options(parser)
    add_depth_options(parser)
    parser.add_argument("--json", action="store_true", help="Print a JSON line for each frame.")
    parser.add_argument(
        "--out",
        type=Path,
        metavar="PATH",
        help="A folder, a picture or a video to draw into, or a new bag: NAME.mcap or NAME.db3.",
    )
    parser.add_argument("--overwrite", action="store_true", help="Let --out replace files.")
    add_settings(parser, without=("target",), remembers=True)


def run(arguments: argparse.Namespace) -> int:
    from zsoc_ros.cli.outputs import plan_outputs
    from zsoc_ros.cli.search import search_picture, search_recording
    from zsoc_ros.perception.memory import check_memory_file
    from zsoc_ros.sources.bags.rgbd import open_rgbd
    from zsoc_ros.sources.discovery import check_options, discover, open_recording

    settings, requests = targets_from(arguments)
    # A robot's parameter file must not make a search at the desk write to the robot's memory.
    settings = replace(settings, memory_file=given_flags(arguments).get("memory_file", ""))
    if not (requests or settings.memory_file):
        raise ZsocError("nothing to look for; add --target LABEL or --example PICTURE")
    sources, selection = discover(arguments.sources), selection_from(arguments, settings)
    check_options(sources, arguments.topic, selection)
    depth_topics = depth_topics_from(arguments, sources)
    if settings.memory_file and not (depth_topics and all(it.kind == "bag" for it in sources)):
        raise ZsocError("--memory-file needs depth and poses; give it bags, with --depth-topic")
    if (arguments.out or arguments.json) and not requests:
        raise ZsocError("--out and --json show what is found; add --target LABEL")
    outputs = (
        plan_outputs(sources, arguments.out, overwrite=arguments.overwrite) if arguments.out else {}
    )
    check_memory_file(settings)
    # One source is opened before the models load, so that a wrong topic is refused at once.
    finder = load_finder(settings, requests) if len(sources) > 1 else None
    failures = 0
    for path, _, kind in sources:
        try:
            with ExitStack() as stack:
                recording = rgbd = None
                if kind != "picture":
                    recording = stack.enter_context(open_recording(path, arguments.topic))
                    rgbd = stack.enter_context(open_rgbd(recording, depth_topics, settings))
                finder, out = finder or load_finder(settings, requests), outputs.get(path)
                if recording:
                    search_recording(
                        finder, recording, selection, out, rgbd, as_json=arguments.json
                    )
                else:
                    search_picture(finder, path, out, as_json=arguments.json)
        except ZsocError as error:
            if len(sources) == 1:
                raise
            log.warning("Skipped: %s", error)
            failures += 1
    if finder and settings.memory_file:
        with closing(finder.memory().file) as file:
            if not (count := file.view_count()):
                raise ZsocError("nothing was remembered, since no frame had depth and a pose")
            log.info("%s holds %d views", file.path, count)
    if failures:
        raise ZsocError(f"{failures} of {len(sources)} sources were skipped, as said above")
    return 0


def load_finder(settings: Settings, requests: list[AnyRequest]) -> "Finder":
    from zsoc_ros.perception.finder import Finder

    finder = Finder(settings)
    for request in requests:
        finder.apply(request, add=True)
    return finder
