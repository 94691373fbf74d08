"""Run the real node on real pictures, then remember a made-up patrol and open its console."""

import argparse
import logging
import shlex
import sys
from dataclasses import replace
from pathlib import Path

from zsoc_ros.cli.console import LOOPBACK, serve
from zsoc_ros.cli.demo_patrol import remember_a_patrol, sample_path
from zsoc_ros.cli.options import add_settings, settings_from
from zsoc_ros.cli.outputs import write_picture
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.models.detectors.yolo_weights import (
    FALLBACK_DETECTOR,
    MissingWeightsError,
    find_yolo_weights,
)
from zsoc_ros.settings import DECLARATIONS, Settings
from zsoc_ros.sources.pictures import read_picture
from zsoc_ros.support.drawing import annotate

# Pictures that come with our dependencies, and the labels to try on each.
_TOUR = (
    ("ultralytics", "assets/bus.jpg", ("bus", "giraffe")),
    ("skimage", "data/chelsea.png", ("tabby cat", "siamese cat")),
    ("skimage", "data/coffee.png", ("espresso",)),
    # YOLO never learned these.
    ("skimage", "data/motorcycle_left.png", ("cardboard box", "headlight")),
)

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, default=Path("zsoc-demo"), help="The folder for what it makes."
    )
    parser.add_argument(
        "--serve",
        action=argparse.BooleanOptionalAction,
        default=sys.stdout.isatty(),
        help="End with the console, until Ctrl-C. By default it does so on a terminal.",
    )
    add_settings(parser, without=("target", "negatives", "targets_file", "max_rate_hz"))


def run(arguments: argparse.Namespace) -> int:
    from zsoc_ros.console.server import Server

    settings = _with_a_detector(settings_from(arguments))
    _tour(settings, arguments.out)
    file = arguments.out / "made-up-patrol.db"
    print(f"\nRemembering two patrols of a made-up room, in {file}", flush=True)
    finder = remember_a_patrol(settings, file)
    print("In the console, search for 'cat' or 'motorcycle', and see what has changed.")
    if arguments.serve:
        serve(Server(settings, LOOPBACK, 0), finder)
    else:
        finder.memory().file.close()
        print(f"To open it, run: ./run zsoc console {shlex.quote(str(file))}")
    return 0


def _tour(settings: Settings, folder: Path) -> None:
    try:
        from zsoc_ros.ros.tools.demo_client import running_node
    except ImportError as error:
        raise ZsocError(f"the demo needs ROS 2 ({error}); start it with ./run demo") from error

    with running_node(settings) as node:
        for package, name, labels in _TOUR:
            if not (path := sample_path(package, name)):
                continue
            rgb = read_picture(path)
            for label in labels:
                negatives = node.set_target(label)
                print(f"\nset_target '{label}', against {', '.join(negatives[:4])}, ...")
                result = node.show(rgb)
                for seen in result.accepted:
                    box = [round(edge) for edge in seen.box]
                    print(f"  {path.name}: accepted {seen.label} {seen.score:.2f} at {box}")
                if not result.accepted:
                    print(f"  {path.name}: nothing accepted")
                out = folder / f"{path.stem}-{label.replace(' ', '-')}.jpg"
                write_picture(out, annotate(rgb, result))
                print(f"  drawn in {out}", flush=True)


def _with_a_detector(settings: Settings) -> Settings:
    if settings.detector == DECLARATIONS["detector"].default:
        try:
            find_yolo_weights(settings)
        except MissingWeightsError as error:
            log.warning("%s", error)
            print(f"YOLO's weights cannot be had, so the demo goes on with {FALLBACK_DETECTOR}.")
            return replace(settings, detector=FALLBACK_DETECTOR, detector_confidence=0.7)
    return settings
