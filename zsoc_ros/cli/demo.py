"""Run the real node on real pictures, and change its target by a service call."""

import argparse
import logging
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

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
        "--out", type=Path, default=Path("zsoc-demo"), help="The folder for the pictures."
    )
    add_settings(parser, without=("target", "negatives", "targets_file", "max_rate_hz"))


def run(arguments: argparse.Namespace) -> int:
    try:
        from zsoc_ros.ros.tools.demo_client import running_node
    except ImportError as error:
        raise ZsocError(f"the demo needs ROS 2 ({error}); start it with ./run demo") from error

    with running_node(_with_a_detector(settings_from(arguments))) as node:
        for package, name, labels in _TOUR:
            spec = find_spec(package)
            if not spec or not spec.origin:
                continue
            path = Path(spec.origin).parent / name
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
                out = arguments.out / f"{path.stem}-{label.replace(' ', '-')}.jpg"
                write_picture(out, annotate(rgb, result))
                print(f"  drawn in {out}", flush=True)
    return 0


def _with_a_detector(settings: Settings) -> Settings:
    if settings.detector == DECLARATIONS["detector"].default:
        try:
            find_yolo_weights(settings)
        except MissingWeightsError as error:
            log.warning("%s", error)
            print(f"YOLO's weights cannot be had, so the demo goes on with {FALLBACK_DETECTOR}.")
            return replace(settings, detector=FALLBACK_DETECTOR, detector_confidence=0.7)
    return settings
