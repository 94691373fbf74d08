"""Reads true boxes from COCO's instances JSON or from a folder of YOLO labels."""

import math
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import yaml

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import clean_label
from zsoc_ros.evaluation.truth.boxes import Annotation, BoxTruth, TrueBox
from zsoc_ros.sources.discovery import discover
from zsoc_ros.sources.pictures import is_picture, read_picture
from zsoc_ros.support.files import load_yaml, parse_json, read_text

_COCO_MAX_BYTES = 1_000_000_000
_COCO_SECTIONS = ("images", "annotations", "categories")

_NAME_LISTS = ("classes.txt", "obj.names")
# Exports put these beside the labels.
_NOT_LABELS = ("classes", "readme", "license", "train", "val", "valid", "test")
# Tools round, and let a box hang over the edge.
_FRACTION_LIMITS = (-0.5, 1.5)


class AnnotatedPicture(NamedTuple):
    path: Path
    rgb: Rgb
    boxes: tuple[TrueBox, ...]


def read_box_truth(path: Path) -> BoxTruth:
    return read_coco(path) if path.suffix.lower() == ".json" else read_yolo(path)


def read_annotated_pictures(folder: Path, truth: BoxTruth) -> Iterator[AnnotatedPicture]:
    """Yield each labelled picture under `folder`, with its boxes in pixels."""
    pictures = [source.path for source in discover([folder]) if is_picture(source.path)]
    for path, annotation in truth.match(pictures).items():
        rgb = read_picture(path)
        yield AnnotatedPicture(path, rgb, annotation.in_pixels(rgb.shape[1], rgb.shape[0]))


# COCO


def read_coco(path: Path) -> BoxTruth:
    document = parse_json(path, max_bytes=_COCO_MAX_BYTES)
    if not isinstance(document, dict) or not all(
        isinstance(document.get(section), list) for section in _COCO_SECTIONS
    ):
        raise ZsocError(f"{path} is not COCO JSON, which has the lists {', '.join(_COCO_SECTIONS)}")
    if not document["images"]:
        raise ZsocError(f"{path} lists no images")
    try:
        return BoxTruth(path, _coco_annotations(document))
    except KeyError as error:
        raise ZsocError(f"{path} is not COCO JSON: an entry has no {error}") from error
    except (ZsocError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise ZsocError(f"{path}: {error}") from error


def _coco_annotations(document: dict[str, Any]) -> list[Annotation]:
    labels = {str(each["id"]): clean_label(each["name"]) for each in document["categories"]}
    boxes: dict[str, list[TrueBox]] = {str(image["id"]): [] for image in document["images"]}
    if len(boxes) < len(document["images"]):
        raise ZsocError("two images have the same id; give each its own")
    for number, entry in enumerate(document["annotations"], start=1):
        image, category = str(entry["image_id"]), str(entry["category_id"])
        if image not in boxes or category not in labels:
            unknown = f"image {image}" if image not in boxes else f"category {category}"
            raise ZsocError(f"annotation {number} is of {unknown}, which is not listed")
        is_crowd = bool(int(entry.get("iscrowd") or 0))
        boxes[image].append(TrueBox(labels[category], _coco_box(entry["bbox"], number), is_crowd))
    return [
        Annotation(
            PurePath(image["file_name"].replace("\\", "/")),
            tuple(boxes[str(image["id"])]),
            (int(image["width"]), int(image["height"])) if image.get("width") else None,
        )
        for image in document["images"]
    ]


def _coco_box(bbox: Any, number: int) -> Box:
    try:
        x, y, width, height = map(float, bbox)
    except (TypeError, ValueError):
        x = y = width = height = math.nan
    if not math.isfinite(x + y + width + height) or min(width, height) < 0:
        raise ZsocError(
            f"the bbox of annotation {number} must be [x, y, width, height], not {str(bbox)[:60]}"
        )
    return Box(x, y, x + width, y + height)


# YOLO: a text file for each picture, and the class names beside them.


class _Classes(NamedTuple):
    path: Path
    names: dict[str, str]
    has_keypoints: bool = False


def read_yolo(path: Path) -> BoxTruth:
    """`path` is the folder of labels, the data set's folder, or its data.yaml."""
    folder = path if path.is_dir() else path.parent
    classes = _find_classes(folder) if path.is_dir() else _read_classes(path)
    if not classes:
        raise ZsocError(
            f"no class names for the YOLO labels in {path}; put a data.yaml with 'names:', or a "
            "classes.txt, in that folder or the one above"
        )
    files = [
        file
        for file in sorted(folder.rglob("*.[tT][xX][tT]"))
        if file.name.partition(".")[0].lower() not in ("", *_NOT_LABELS)
    ]
    if not files:
        raise ZsocError(f"{folder} holds no YOLO label files, which end in .txt")
    annotations = [
        Annotation(file.absolute(), _yolo_boxes(file, classes), normalized=True) for file in files
    ]
    return BoxTruth(path, annotations, omits_empty=True)


def _find_classes(folder: Path) -> _Classes | None:
    for place in (folder, *list(folder.resolve().parents)[:2]):
        files = [file for file in sorted(place.glob("*.*")) if _may_name_classes(file)]
        found = [classes for file in files if file.is_file() and (classes := _read_classes(file))]
        if other := next((each for each in found if each.names != found[0].names), None):
            raise ZsocError(f"{found[0].path} and {other.path} name different classes; keep one")
        if found:
            return found[0]
    return None


def _may_name_classes(path: Path) -> bool:
    return path.name.lower() in _NAME_LISTS or path.suffix.lower() in (".yaml", ".yml")


def _read_classes(path: Path) -> _Classes | None:
    if path.name.lower() in _NAME_LISTS:
        lines = [line for line in read_text(path).splitlines() if line.strip()]
        return _Classes(path, {str(number): line for number, line in enumerate(lines)})
    # As text, so that the class `no` is not false.
    document = load_yaml(path, yaml.BaseLoader)
    names = document.get("names") if isinstance(document, dict) else None
    if isinstance(names, list):
        names = {str(number): name for number, name in enumerate(names)}
    return _Classes(path, names, "kpt_shape" in document) if isinstance(names, dict) else None


def _yolo_boxes(file: Path, classes: _Classes) -> tuple[TrueBox, ...]:
    boxes = []
    for number, line in enumerate(read_text(file).splitlines(), start=1):
        if words := line.replace(";", " ").replace(",", ".").split():
            try:
                boxes.append(_yolo_box(words, classes))
            except ZsocError as error:
                raise ZsocError(f"{file}, line {number}: {error}") from error
    return tuple(boxes)


def _yolo_box(words: list[str], classes: _Classes) -> TrueBox:
    try:
        kind, *values = map(float, words)
    except ValueError:
        values = []
    if len(values) < 4:
        raise ZsocError(f"expected 'class x y width height', not '{' '.join(words)[:60]}'")
    if f"{kind:g}" not in classes.names:
        raise ZsocError(f"class {kind:g} has no name in {classes.path}")
    # An outline or an oriented box is a list of corners; a last odd value is a confidence.
    is_outline = len(values) >= 6 and not classes.has_keypoints
    values = values[: len(values) // 2 * 2 if is_outline else 4]
    if not all(_FRACTION_LIMITS[0] <= value <= _FRACTION_LIMITS[1] for value in values):
        raise ZsocError("the box is not in fractions of the picture; divide by width and height")
    if is_outline:
        box = Box(min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2]))
    else:
        x, y, width, height = values
        if min(width, height) < 0:
            raise ZsocError(
                "the box has a negative width or height; write 'class x y width height'"
            )
        box = Box(x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    return TrueBox(clean_label(classes.names[f"{kind:g}"]), box)
