"""YOLO label folders: a text file for each picture, and the class names beside them."""

from pathlib import Path
from typing import NamedTuple

import yaml

from zsoc_ros.core.boxes import Box
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import clean_label
from zsoc_ros.datasets.truth.boxes import BoxTruth, Sheet, TrueBox
from zsoc_ros.files import read_text
from zsoc_ros.yaml_files import load_yaml

_NAME_LISTS = ("classes.txt", "obj.names")
# Exports put these beside the labels.
_NOT_LABELS = ("classes", "readme", "license", "train", "val", "valid", "test")
# Tools round, and let a box hang over the edge.
_FRACTION_LIMITS = (-0.5, 1.5)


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
    sheets = [Sheet(file.absolute(), _boxes(file, classes), normalized=True) for file in files]
    return BoxTruth(path, sheets, omits_empty=True)


def _find_classes(folder: Path) -> _Classes | None:
    for place in (folder, *list(folder.resolve().parents)[:2]):
        files = [*sorted(place.glob("*.y*ml")), *(place / name for name in _NAME_LISTS)]
        found = [classes for file in files if file.is_file() and (classes := _read_classes(file))]
        if other := next((each for each in found if each.names != found[0].names), None):
            raise ZsocError(f"{found[0].path} and {other.path} name different classes; keep one")
        if found:
            return found[0]
    return None


def _read_classes(path: Path) -> _Classes | None:
    if path.name in _NAME_LISTS:
        lines = [line for line in read_text(path).splitlines() if line.strip()]
        return _Classes(path, {str(number): line for number, line in enumerate(lines)})
    # As text, so that the class `no` is not false.
    document = load_yaml(path, yaml.BaseLoader)
    names = document.get("names") if isinstance(document, dict) else None
    if isinstance(names, list):
        names = {str(number): name for number, name in enumerate(names)}
    return _Classes(path, names, "kpt_shape" in document) if isinstance(names, dict) else None


def _boxes(file: Path, classes: _Classes) -> tuple[TrueBox, ...]:
    boxes = []
    for number, line in enumerate(read_text(file).splitlines(), start=1):
        if words := line.replace(";", " ").replace(",", ".").split():
            try:
                boxes.append(_true_box(words, classes))
            except ZsocError as error:
                raise ZsocError(f"{file}, line {number}: {error}") from error
    return tuple(boxes)


def _true_box(words: list[str], classes: _Classes) -> TrueBox:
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
