"""Boxes in source pixels, and the region that is cropped for each."""

import math
from typing import NamedTuple

# Some surroundings help CLIP, and a square keeps the object's proportions.
CROP_MARGIN = 1.2

Outline = tuple[tuple[float, float], ...]
"""The corners of a polygon, as x and y in pixels of the source image."""


class Box(NamedTuple):
    """Left, top, right and bottom edges, in pixels of the source image."""

    x0: float
    y0: float
    x1: float
    y1: float

    @property
    def width(self) -> float:
        return self.x1 - self.x0

    @property
    def height(self) -> float:
        return self.y1 - self.y0

    @property
    def area(self) -> float:
        return max(self.width, 0.0) * max(self.height, 0.0)

    @property
    def center(self) -> tuple[float, float]:
        return (self.x0 + self.x1) / 2, (self.y0 + self.y1) / 2

    def grown(self, dx: float, dy: float) -> "Box":
        return Box(self.x0 - dx, self.y0 - dy, self.x1 + dx, self.y1 + dy)


class Region(NamedTuple):
    """Whole pixels inside an image, with the right and bottom edges excluded."""

    x0: int
    y0: int
    x1: int
    y1: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y0, self.y1), slice(self.x0, self.x1)


def shared_area(a: Box, b: Box) -> float:
    return Box(max(a.x0, b.x0), max(a.y0, b.y0), min(a.x1, b.x1), min(a.y1, b.y1)).area


def iou(a: Box, b: Box) -> float:
    shared = shared_area(a, b)
    return shared / (a.area + b.area - shared) if shared else 0.0


def clip_box(box: Box, width: int, height: int) -> Box | None:
    """Return the part of `box` inside the image, or None if that is thinner than a pixel."""
    if not all(map(math.isfinite, box)):
        return None
    inside = Box(
        max(box.x0, 0.0), max(box.y0, 0.0), min(box.x1, float(width)), min(box.y1, float(height))
    )
    return inside if min(inside.width, inside.height) >= 1 else None


def crop_region(box: Box, width: int, height: int) -> Region:
    """Return a square around all of `box`, moved or cut so that it holds only real pixels."""
    side = math.ceil(CROP_MARGIN * max(box.width, box.height))

    def span(center: float, limit: int) -> tuple[int, int]:
        length = min(side, limit)
        start = min(max(round(center - length / 2), 0), limit - length)
        return start, start + length

    (x0, x1), (y0, y1) = span(box.center[0], width), span(box.center[1], height)
    return Region(x0, y0, x1, y1)
