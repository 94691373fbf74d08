"""The flags that commands share: what to look for, in which frames, with which depth, and where."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from zsoc_ros.cli.options import given_flags, settings_from
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import plain
from zsoc_ros.core.targets import AnyRequest, TargetRequest
from zsoc_ros.evaluation.recordings.options import DESCRIPTIONS
from zsoc_ros.settings import Settings, without_targets
from zsoc_ros.sources.pictures import read_examples
from zsoc_ros.sources.recordings import Selection
from zsoc_ros.sources.times import parse_time
from zsoc_ros.workers.options import Workers

if TYPE_CHECKING:
    from zsoc_ros.sources.bags.rgbd import DepthTopics
    from zsoc_ros.sources.discovery import SourceFile

NO_TOPIC = "none"


def add_target_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--target", action="append", metavar="LABEL", help="What to look for. May be repeated."
    )
    group = parser.add_argument_group("a target by example")
    group.add_argument(
        "--example",
        action="extend",
        nargs="+",
        type=Path,
        metavar="PICTURE",
        help="Look for things like these pictures, or like those in a folder.",
    )
    group.add_argument("--name", metavar="LABEL", help="What to call such things. (example)")
    group.add_argument(
        "--distance",
        type=float,
        metavar="D",
        help="How far from the examples an image may be, as zsoc threshold gives it.",
    )


def add_frame_options(parser: argparse.ArgumentParser, *, several_cameras: bool = False) -> None:
    group = parser.add_argument_group("videos and bags")
    if several_cameras:
        words = f"{DESCRIPTIONS['topic']} Repeat it for each camera to search."
        group.add_argument("--topic", action="append", help=words)
    else:
        group.add_argument("--topic", help=DESCRIPTIONS["topic"])
    group.add_argument("--start", type=_time, default=0, metavar="TIME", help=DESCRIPTIONS["start"])
    group.add_argument("--end", type=_time, metavar="TIME", help=DESCRIPTIONS["end"])
    group.add_argument("--every", type=int, default=1, metavar="N", help=DESCRIPTIONS["every"])


def selection_from(arguments: argparse.Namespace, settings: Settings) -> Selection:
    return Selection(arguments.start, arguments.end, arguments.every, settings.max_rate_hz)


def targets_from(arguments: argparse.Namespace) -> tuple[Settings, list[AnyRequest]]:
    """Return the targets, and the settings without them.

    `--target` and `--example` replace the parameter file's targets, and `--negatives` go with
    each `--target`.
    """
    from zsoc_ros.perception.engine import starting_requests

    settings, flags = settings_from(arguments), given_flags(arguments)
    bare = without_targets(settings)
    taught, labels = _taught(arguments), arguments.target or []
    if not labels and not taught:
        return bare, starting_requests(settings)
    if not labels and "negatives" in flags:
        raise ZsocError("--negatives go with --target; a target by example takes none")
    negatives = settings.negatives if "negatives" in flags or not settings.target else ()
    from_file = starting_requests(replace(bare, targets_file=flags.get("targets_file", "")))
    return bare, [*from_file, *(TargetRequest.checked(it, negatives) for it in labels), *taught]


def _taught(arguments: argparse.Namespace) -> list[AnyRequest]:
    if not arguments.example:
        if arguments.name is not None or arguments.distance is not None:
            raise ZsocError("--name and --distance go with --example PICTURE; add it")
        return []
    name = "example" if arguments.name is None else arguments.name
    if arguments.target and arguments.name is None:
        raise ZsocError("--target looks for a label, beside the examples; name those with --name")
    if plain(name) in map(plain, arguments.target or ()):
        raise ZsocError(f"'{name}' is both a --target and the examples' --name; rename one")
    return [read_examples(name, arguments.example, arguments.distance)]


def _time(text: str) -> int:
    try:
        return parse_time(text)
    except ZsocError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def add_depth_options(parser: argparse.ArgumentParser, *, several_cameras: bool = False) -> None:
    group = parser.add_argument_group("positions, in bags")
    action = "append" if several_cameras else "store"
    more = f" Give one for each --topic, in order, or '{NO_TOPIC}'." if several_cameras else ""
    for flag, words in (
        ("--depth-topic", "The camera's depth, aligned or not, or a point cloud."),
        ("--info-topic", "The image's camera_info, if it is not beside it."),
    ):
        group.add_argument(flag, action=action, metavar="TOPIC", help=words + more)


def cameras_from(
    arguments: argparse.Namespace, sources: Sequence["SourceFile"]
) -> dict[str | None, "DepthTopics | None"]:
    """Return each image topic with its depth. The topic None is the bag's only camera."""
    from zsoc_ros.sources.bags.rgbd import DepthTopics

    topics = _listed(arguments.topic) or [""]
    names = [topic.strip("/") for topic in topics]
    if len(set(names)) < len(names) or (len(names) > 1 and not all(names)):
        raise ZsocError("each --topic must name another image topic")

    def for_each_topic(flag: str, given: list[str]) -> list[str | None]:
        if given and len(given) != len(topics):
            raise ZsocError(
                f"give one {flag} for each --topic, in the same order; "
                f"write '{NO_TOPIC}' for a camera that needs none"
            )
        return [None if it in ("", NO_TOPIC) else it for it in given or [""] * len(topics)]

    depths = for_each_topic("--depth-topic", _listed(arguments.depth_topic))
    infos = for_each_topic("--info-topic", _listed(arguments.info_topic))
    if not any(depths) and (any(infos) or given_flags(arguments).get("target_frame")):
        raise ZsocError("positions need depth; add --depth-topic")
    if any(depths) and all(source.kind != "bag" for source in sources):
        raise ZsocError("a depth topic is given, but no source is a bag; leave it out")
    return {
        topic or None: DepthTopics(depth, info) if depth else None
        for topic, depth, info in zip(topics, depths, infos, strict=True)
    }


def _listed(given: str | list[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else given or []


def add_worker_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("many recordings at once, on Ray")
    group.add_argument(
        "--workers",
        type=int,
        metavar="N",
        help="How many processes share the sources. Each loads the models.",
    )
    group.add_argument(
        "--ray-address",
        metavar="ADDRESS",
        help="Use this Ray cluster: its head's HOST:PORT, or auto. By default, all of it.",
    )


def workers_from(arguments: argparse.Namespace) -> Workers | None:
    given = arguments.workers, arguments.ray_address
    return None if given == (None, None) else Workers(*given)
