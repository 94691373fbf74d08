"""Time the pipeline on your footage, beside the plain approach and each detector alone."""

import argparse
import json
from pathlib import Path

from zsoc_ros.cli.options import add_settings
from zsoc_ros.cli.source_options import (
    add_depth_options,
    add_frame_options,
    add_target_options,
    cameras_from,
    selection_from,
    targets_from,
)
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.targets import TargetRequest

_USUAL_TARGET = "person"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", type=Path, metavar="SOURCE")
    add_target_options(parser)
    add_frame_options(parser)
    add_depth_options(parser)
    parser.add_argument(
        "--sample",
        type=int,
        default=20,
        metavar="N",
        help="How many frames of each source the plain approach and the reference see. (20)",
    )
    parser.add_argument("--json", action="store_true", help="Print the figures as JSON.")
    add_settings(parser, without=("target",))
    parser.epilog = f"With no target, it looks for '{_USUAL_TARGET}'."


def run(arguments: argparse.Namespace) -> int:
    from zsoc_ros.evaluation.speed.job import as_text, measure_speed
    from zsoc_ros.evaluation.speed.timing import footage_of
    from zsoc_ros.sources.discovery import check_options, discover

    if arguments.sample < 1:
        raise ZsocError(f"--sample must be a number of frames, 1 or more, not {arguments.sample}")
    settings, requests = targets_from(arguments)
    sources, selection = discover(arguments.sources), selection_from(arguments, settings)
    check_options(sources, arguments.topic, selection)
    requests = requests or [TargetRequest.checked(_USUAL_TARGET, settings.negatives)]
    ((topic, depth_topics),) = cameras_from(arguments, sources).items()
    footage = footage_of(sources, requests, topic, selection, depth_topics)
    report = measure_speed(settings, footage, arguments.sample)
    print(json.dumps(report) if arguments.json else as_text(report))
    return 0
