"""The flags that `find` and `evaluate` share: what to look for, and in which frames."""

import argparse
from dataclasses import replace

from zsoc_ros.cli.options import given_flags, settings_from
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.targets import TargetRequest
from zsoc_ros.evaluation.recordings.options import DESCRIPTIONS
from zsoc_ros.settings import Settings
from zsoc_ros.sources.shots import Selection
from zsoc_ros.sources.times import parse_time


def add_source_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--target", action="append", metavar="LABEL", help="What to look for. May be repeated."
    )
    group = parser.add_argument_group("videos and bags")
    group.add_argument("--topic", help=DESCRIPTIONS["topic"])
    group.add_argument("--start", type=_time, default=0, metavar="TIME", help=DESCRIPTIONS["start"])
    group.add_argument("--end", type=_time, metavar="TIME", help=DESCRIPTIONS["end"])
    group.add_argument("--every", type=int, default=1, metavar="N", help=DESCRIPTIONS["every"])


def selection_from(arguments: argparse.Namespace, settings: Settings) -> Selection:
    return Selection(arguments.start, arguments.end, arguments.every, settings.max_rate_hz)


def targets_from(arguments: argparse.Namespace) -> tuple[Settings, list[TargetRequest]]:
    """Return the targets, and the settings without them.

    `--target` replaces the parameter file's targets, and `--negatives` go with each one.
    """
    from zsoc_ros.finder import starting_requests

    settings, flags = settings_from(arguments), given_flags(arguments)
    bare = replace(settings, target="", negatives=(), targets_file="")
    if not arguments.target:
        return bare, starting_requests(settings)
    negatives = settings.negatives if "negatives" in flags or not settings.target else ()
    from_file = starting_requests(replace(bare, targets_file=flags.get("targets_file", "")))
    return bare, from_file + [TargetRequest.checked(label, negatives) for label in arguments.target]


def _time(text: str) -> int:
    try:
        return parse_time(text)
    except ZsocError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
