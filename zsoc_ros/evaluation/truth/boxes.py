"""True boxes: matching annotations to pictures by name, and reading them from a bag's topic."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any

from zsoc_ros.core.boxes import Box
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import clean_label
from zsoc_ros.sources.bags.reader import Bag
from zsoc_ros.sources.bags.schemas import DETECTIONS
from zsoc_ros.sources.image_messages import stamp_ns
from zsoc_ros.sources.result_messages import box_of
from zsoc_ros.sources.times import clock
from zsoc_ros.support.progress import progress

# Data sets keep pictures and labels in twin trees that differ only in these folders.
_TWIN_FOLDERS = ("images", "labels")

CROWD_ID = "crowd"


@dataclass(frozen=True)
class TrueBox:
    label: str
    box: Box
    crowd: bool = False
    """A region of many objects: a find inside it is neither right nor wrong."""


@dataclass(frozen=True)
class Annotation:
    """The true boxes of one picture."""

    name: PurePath
    """The picture's file, or its label file, as the truth names it."""
    boxes: tuple[TrueBox, ...]
    size: tuple[int, int] | None = None
    """The picture's width and height, if the truth states them."""
    normalized: bool = False
    """The boxes are in fractions of the picture."""

    def in_pixels(self, width: int, height: int) -> tuple[TrueBox, ...]:
        if self.size and self.size != (width, height):
            raise ZsocError(
                f"the truth has {self.name} as {self.size[0]}x{self.size[1]}, but it is "
                f"{width}x{height}; label the picture at its own size, turned upright"
            )
        x, y = (width, height) if self.normalized else (1, 1)
        return tuple(
            replace(true, box=Box(box.x0 * x, box.y0 * y, box.x1 * x, box.y1 * y))
            for true in self.boxes
            for box in [true.box]
        )


class BoxTruth:
    """A labelled data set. With `omits_empty`, a picture with no annotation shows no object."""

    def __init__(
        self, path: Path, annotations: Iterable[Annotation], *, omits_empty: bool = False
    ) -> None:
        self.path = path
        self.annotations = tuple(annotations)
        self.labels = sorted(
            {true.label for annotation in self.annotations for true in annotation.boxes}
        )
        self._omits_empty = omits_empty
        self._by_ending: dict[tuple[str, ...], list[Annotation]] = defaultdict(list)
        for annotation in self.annotations:
            for ending in _endings(annotation.name):
                self._by_ending[ending].append(annotation)

    def match(self, pictures: Sequence[Path]) -> dict[Path, Annotation]:
        """Return the annotation of each picture that is labelled, in the order given."""
        claims: dict[PurePath, list[tuple[int, Path, Annotation]]] = defaultdict(list)
        for picture in pictures:
            if annotation := self.annotation_of(picture.absolute()):
                claims[annotation.name].append(
                    (_fit(annotation.name, picture.absolute()), picture, annotation)
                )
        found = {}
        for rivals in claims.values():
            (fit, picture, annotation), *others = sorted(rivals, key=lambda claim: -claim[0])
            if others and others[0][0] == fit:
                raise ZsocError(
                    f"{annotation.name} in {self.path} could mean {picture} or {others[0][1]}; "
                    "name only the folder that it is for"
                )
            found[picture] = annotation
        if not found:
            raise ZsocError(
                f"{self.path} matches none of the pictures by name; it has names such as "
                f"{self.annotations[0].name.name}"
            )
        labelled_folders = {picture.parent for picture in found} if self._omits_empty else set()
        return {
            picture: found.get(picture) or Annotation(PurePath(picture.name), ())
            for picture in pictures
            if picture in found or picture.parent in labelled_folders
        }

    def annotation_of(self, picture: PurePath) -> Annotation | None:
        """Of the annotations with this file's stem, return the one whose folders agree best."""
        for ending in _endings(picture):
            if found := self._by_ending.get(ending):
                if len(found) > 1:
                    raise ZsocError(
                        f"{picture} could be {found[0].name} or {found[1].name} in {self.path}; "
                        "keep the pictures in the folders that the truth names"
                    )
                return found[0]
        return None


def _endings(path: PurePath) -> list[tuple[str, ...]]:
    """Return ever looser names for a file: with fewer folders, and each also with no suffix."""
    folders = [part.casefold() for part in path.parent.parts if part not in _TWIN_FOLDERS]
    return [
        (*folders[start:], path.stem.casefold(), suffix)
        for start in range(len(folders) + 1)
        for suffix in (f"*{path.suffix.lower()}", "")
    ]


def _fit(name: PurePath, picture: PurePath) -> int:
    """The more folders agree, from the file upwards, the better. An equal suffix breaks a tie."""
    shared = set(_endings(name)) & set(_endings(picture))
    return max(2 * len(ending) + bool(ending[-1]) for ending in shared)


def read_detections(bag: Bag, wanted: str) -> dict[int, Annotation]:
    """Return the annotations by header stamp, which is that of the frame that each describes."""
    topics = [name for name, topic in bag.topics.items() if topic.type == DETECTIONS]
    topic, name = bag.resolve(wanted) or "", PurePath(wanted)
    if topic not in topics:
        raise ZsocError(
            f"the truth {wanted} is neither a file nor a Detection2DArray topic of {bag.path}"
            + (f", which has {', '.join(topics)}" if topics else "")
        )
    annotations: dict[int, Annotation] = {}
    messages = progress(bag.messages([topic]), f"Reading {topic}", bag.topics[topic].message_count)
    for _, time_ns, message in messages:
        try:
            annotation = Annotation(
                name, tuple(box for each in message.detections for box in _boxes(each))
            )
            if annotations.setdefault(stamp_ns(message.header), annotation) != annotation:
                raise ZsocError("an earlier message has its stamp; give each that of its frame")
        except ZsocError as error:
            raise ZsocError(f"{bag.path}, {topic} at {clock(time_ns)}: {error}") from error
    return annotations


def _boxes(detection: Any) -> list[TrueBox]:
    """Each hypothesis is a true label, as each on the node's ~/accepted is an accepted one."""
    if not detection.results or not hasattr(detection.results[0], "hypothesis"):
        raise ZsocError("a box has no label; put one in results[].hypothesis.class_id")
    box = box_of(detection.bbox)
    return [
        TrueBox(clean_label(result.hypothesis.class_id), box, detection.id == CROWD_ID)
        for result in detection.results
    ]
