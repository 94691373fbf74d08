"""The flags with which `find` gives positions on bags."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from zsoc_ros.cli.options import given_flags
from zsoc_ros.core.errors import ZsocError

if TYPE_CHECKING:
    from zsoc_ros.sources.bags.rgbd import DepthTopics
    from zsoc_ros.sources.discovery import SourceFile


def add_depth_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("positions, in bags")
    group.add_argument("--depth-topic", metavar="TOPIC", help="Depth that is aligned to the image.")
    group.add_argument(
        "--info-topic", metavar="TOPIC", help="The image's camera_info, if it is not beside it."
    )


def depth_topics_from(
    arguments: argparse.Namespace, sources: Sequence["SourceFile"]
) -> "DepthTopics | None":
    from zsoc_ros.sources.bags.rgbd import DepthTopics

    if not arguments.depth_topic:
        if arguments.info_topic or given_flags(arguments).get("target_frame"):
            raise ZsocError("positions need depth; add --depth-topic")
        return None
    if all(source.kind != "bag" for source in sources):
        raise ZsocError("a depth topic is given, but no source is a bag; leave it out")
    return DepthTopics(arguments.depth_topic, arguments.info_topic)
