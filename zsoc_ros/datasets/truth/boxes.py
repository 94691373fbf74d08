"""True boxes, and which picture each set of them belongs to."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from zsoc_ros.core.boxes import Box
from zsoc_ros.core.errors import ZsocError

# Data sets keep pictures and labels in twin trees that differ only in these folders.
_TWIN_FOLDERS = ("images", "labels")


@dataclass(frozen=True)
class TrueBox:
    label: str
    box: Box
    crowd: bool = False
    """A region of many objects: a find inside it is neither right nor wrong."""


@dataclass(frozen=True)
class Sheet:
    """The labels of one picture."""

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
    """A labelled data set. With `omits_empty`, a picture that has no sheet shows no object."""

    def __init__(self, path: Path, sheets: Iterable[Sheet], *, omits_empty: bool = False) -> None:
        self.path = path
        self.sheets = tuple(sheets)
        self.labels = sorted({true.label for sheet in self.sheets for true in sheet.boxes})
        self._omits_empty = omits_empty
        self._by_stem: dict[str, list[Sheet]] = defaultdict(list)
        for sheet in self.sheets:
            self._by_stem[sheet.name.stem.casefold()].append(sheet)

    def match(self, pictures: Sequence[Path]) -> dict[Path, Sheet]:
        """Return the sheet of each picture that is labelled, in the order given."""
        claims: dict[PurePath, list[tuple[int, Path, Sheet]]] = defaultdict(list)
        for picture in pictures:
            if sheet := self.sheet_of(picture.absolute()):
                claims[sheet.name].append((_fit(sheet.name, picture.absolute()), picture, sheet))
        found = {}
        for rivals in claims.values():
            (fit, picture, sheet), *others = sorted(rivals, key=lambda claim: -claim[0])
            if others and others[0][0] == fit:
                raise ZsocError(
                    f"{sheet.name} in {self.path} could mean {picture} or {others[0][1]}; "
                    "name only the folder that it is for"
                )
            found[picture] = sheet
        if not found:
            raise ZsocError(
                f"{self.path} matches none of the pictures by name; it has names such as "
                f"{self.sheets[0].name.name}"
            )
        labelled_folders = {picture.parent for picture in found} if self._omits_empty else set()
        return {
            picture: found.get(picture) or Sheet(PurePath(picture.name), ())
            for picture in pictures
            if picture in found or picture.parent in labelled_folders
        }

    def sheet_of(self, picture: PurePath) -> Sheet | None:
        """Of the sheets with this file's stem, return the one whose folders agree best."""
        sheets = self._by_stem.get(picture.stem.casefold(), [])
        ranked = sorted(sheets, key=lambda sheet: -_fit(sheet.name, picture))
        if len(ranked) > 1 and _fit(ranked[0].name, picture) == _fit(ranked[1].name, picture):
            raise ZsocError(
                f"{picture} could be {ranked[0].name} or {ranked[1].name} in {self.path}; "
                "keep the pictures in the folders that the truth names"
            )
        return ranked[0] if ranked else None


def _fit(name: PurePath, picture: PurePath) -> int:
    """Count the folders that agree, from the file upwards; an equal suffix breaks a tie."""
    ours, theirs = (
        [part.casefold() for part in reversed(path.parent.parts) if part not in _TWIN_FOLDERS]
        for path in (name, picture)
    )
    agreeing = [a == b for a, b in zip(ours, theirs, strict=False)]
    return 2 * [*agreeing, False].index(False) + (name.suffix.lower() == picture.suffix.lower())
