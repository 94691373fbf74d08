"""Check this installation and a camera's topic, and say how to mend what is wrong."""

import argparse
from collections import Counter

from zsoc_ros.cli.options import add_settings, settings_from
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.installation.checks import Status
from zsoc_ros.installation.doctor import run_checks

FAILED = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--topic", help="A camera's topic to listen to. End it with /compressed for that transport."
    )
    parser.add_argument(
        "--depth-topic", metavar="TOPIC", help="Its depth, to check all that positions rest on."
    )
    parser.add_argument(
        "--info-topic", metavar="TOPIC", help="The image's camera_info, if it is not beside it."
    )
    add_settings(parser)


def run(arguments: argparse.Namespace) -> int:
    topics = arguments.topic, arguments.depth_topic, arguments.info_topic
    if any(topics) and not arguments.topic:
        raise ZsocError("depth and camera_info are checked against an image; add --topic")
    counts: Counter[Status] = Counter()
    for name, finding in run_checks(settings_from(arguments), *topics):
        counts[finding.status] += 1
        print(f"{finding.status:<5}{name:<12}{finding.text}", flush=True)
    print(f"Failures: {counts['FAIL']}. Warnings: {counts['warn']}.")
    return FAILED if counts["FAIL"] else 0
