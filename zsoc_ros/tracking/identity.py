"""Whether two sightings in the memory are one object."""

from collections.abc import Sequence
from typing import NamedTuple

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.boxes import Box, iou, nested, shared_area
from zsoc_ros.core.results import SeenObject

_SOME_OF_IT, _SAME_PART_IOU, _SAME_OBJECT_COSINE = 0.2, 0.3, 0.8
# In space: how far two sightings may lie apart, beside their size.
_SAME_PLACE_M, _SAME_PLACE_COSINE = 0.1, 0.6
_LARGE_M, _SAME_SIZE = 1.2, 1.6


def is_part_or_whole(a: Box, b: Box) -> bool:
    return iou(a, b) >= _SAME_PART_IOU or nested(a, b)


def are_two(a: Box, b: Box) -> bool:
    """Tell whether two boxes that one frame accepts for one label must be two objects."""
    return shared_area(a, b) < _SOME_OF_IT * min(a.area, b.area)


def apart(
    position: Sequence[float], size: Sequence[float], other: Sequence[float], its: Sequence[float]
) -> float:
    """Return under 1 if the middle of either box lies in the other. Two ends of a table may too."""
    is_large = min(max(size), max(its)) > _LARGE_M
    return max(
        abs(a - b) / (_SAME_PLACE_M + max(sides) / 2 + is_large * min(sides) / 4)
        for a, b, *sides in zip(position, other, size, its, strict=True)
    )


class Placed(NamedTuple):
    """An accepted object with a position."""

    label: str
    position: tuple[float, float, float]
    size: tuple[float, float, float]
    embedding: Floats

    @classmethod
    def of(cls, seen: SeenObject, embedding: Floats) -> "Placed | None":
        if not (seen.position and seen.size):
            return None
        return cls(seen.label, seen.position, seen.size, embedding)

    def apart(self, other: "Placed") -> float:
        return apart(self.position, self.size, other.position, other.size)

    def is_again(self, earlier: "Placed", *, by_any_name: bool = False) -> bool:
        if self.apart(earlier) > 1:
            return False
        cosine = float(self.embedding @ earlier.embedding)
        if self.label == earlier.label:
            return cosine >= _SAME_PLACE_COSINE
        # With no name to go by, a mug must not pass for its table.
        small, large = sorted((max(self.size), max(earlier.size)))
        return by_any_name and large < _SAME_SIZE * small and cosine >= _SAME_OBJECT_COSINE
