"""Whether two placed boxes are one object."""

from collections.abc import Sequence

# How far two sightings may lie apart, beside their size.
_SAME_PLACE_M = 0.1
_LARGE_M = 1.2


def apart(
    position: Sequence[float], size: Sequence[float], other: Sequence[float], its: Sequence[float]
) -> float:
    """Return under 1 if the middle of either box lies in the other. Two ends of a table may too."""
    is_large = min(max(size), max(its)) > _LARGE_M
    return max(
        abs(a - b) / (_SAME_PLACE_M + max(sides) / 2 + is_large * min(sides) / 4)
        for a, b, *sides in zip(position, other, size, its, strict=True)
    )
