"""COCO's instances JSON."""

import math
from pathlib import Path, PurePath
from typing import Any

from zsoc_ros.core.boxes import Box
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import clean_label
from zsoc_ros.datasets.truth.boxes import BoxTruth, Sheet, TrueBox
from zsoc_ros.files import parse_json

_MAX_BYTES = 1_000_000_000
_SECTIONS = ("images", "annotations", "categories")


def read_coco(path: Path) -> BoxTruth:
    document = parse_json(path, max_bytes=_MAX_BYTES)
    if not isinstance(document, dict) or not all(
        isinstance(document.get(section), list) for section in _SECTIONS
    ):
        raise ZsocError(f"{path} is not COCO JSON, which has the lists {', '.join(_SECTIONS)}")
    if not document["images"]:
        raise ZsocError(f"{path} lists no images")
    try:
        return BoxTruth(path, _sheets(document))
    except KeyError as error:
        raise ZsocError(f"{path} is not COCO JSON: an entry has no {error}") from error
    except (ZsocError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise ZsocError(f"{path}: {error}") from error


def _sheets(document: dict[str, Any]) -> list[Sheet]:
    labels = {str(each["id"]): clean_label(each["name"]) for each in document["categories"]}
    boxes: dict[str, list[TrueBox]] = {str(image["id"]): [] for image in document["images"]}
    if len(boxes) < len(document["images"]):
        raise ZsocError("two images have the same id; give each its own")
    for number, annotation in enumerate(document["annotations"], start=1):
        image, category = str(annotation["image_id"]), str(annotation["category_id"])
        if image not in boxes or category not in labels:
            unknown = f"image {image}" if image not in boxes else f"category {category}"
            raise ZsocError(f"annotation {number} is of {unknown}, which is not listed")
        is_crowd = bool(int(annotation.get("iscrowd") or 0))
        boxes[image].append(TrueBox(labels[category], _box(annotation["bbox"], number), is_crowd))
    return [
        Sheet(
            PurePath(image["file_name"].replace("\\", "/")),
            tuple(boxes[str(image["id"])]),
            (int(image["width"]), int(image["height"])) if image.get("width") else None,
        )
        for image in document["images"]
    ]


def _box(bbox: Any, number: int) -> Box:
    try:
        x, y, width, height = map(float, bbox)
    except (TypeError, ValueError):
        x = y = width = height = math.nan
    if not math.isfinite(x + y + width + height) or min(width, height) < 0:
        raise ZsocError(
            f"the bbox of annotation {number} must be [x, y, width, height], not {str(bbox)[:60]}"
        )
    return Box(x, y, x + width, y + height)
