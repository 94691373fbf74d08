"""Labelled pictures, from either kind of box truth."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.datasets.truth.boxes import BoxTruth, TrueBox
from zsoc_ros.datasets.truth.coco import read_coco
from zsoc_ros.datasets.truth.yolo import read_yolo
from zsoc_ros.sources.discovery import discover
from zsoc_ros.sources.pictures import is_picture, read_picture


class Scene(NamedTuple):
    path: Path
    rgb: Rgb
    boxes: tuple[TrueBox, ...]


def read_box_truth(path: Path) -> BoxTruth:
    return read_coco(path) if path.suffix.lower() == ".json" else read_yolo(path)


def read_scenes(folder: Path, truth: BoxTruth) -> Iterator[Scene]:
    """Yield each labelled picture under `folder`, with its boxes in pixels."""
    pictures = [source.path for source in discover([folder]) if is_picture(source.path)]
    for path, sheet in truth.match(pictures).items():
        rgb = read_picture(path)
        yield Scene(path, rgb, sheet.in_pixels(rgb.shape[1], rgb.shape[0]))
