"""Boxes in source pixels, and the region that is cropped for each."""

import math
from typing import NamedTuple

from zsoc_ros.core.arrays import Rgb

# A crop shows little beyond its box, or CLIP would credit the box with its neighbours.
_MARGIN_SHARE = 0.05
_LEAST_MARGIN_PX = 5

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


class Cutout(NamedTuple):
    """A region with its image, which a GPU may hold already."""

    rgb: Rgb
    region: Region

    @property
    def pixels(self) -> Rgb:
        return self.rgb[self.region.slices]

    @property
    def is_whole(self) -> bool:
        return self.pixels.shape == self.rgb.shape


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


def nested(a: Box, b: Box) -> bool:
    """Tell whether one box lies mostly inside the other."""
    return shared_area(a, b) > 0.8 * min(a.area, b.area)


def turned_point(x: float, y: float, turns: int, width: int, height: int) -> tuple[float, float]:
    """Follow a point through `np.rot90(picture, turns)`."""
    return ((x, y), (y, width - x), (width - x, height - y), (height - y, x))[turns % 4]


def turned_box(box: Box, turns: int, width: int, height: int) -> Box:
    corners = (turned_point(x, y, turns, width, height) for x, y in (box[:2], box[2:]))
    xs, ys = zip(*corners, strict=True)
    return Box(min(xs), min(ys), max(xs), max(ys))


def crop_region(box: Box, width: int, height: int) -> Region:
    """Return all of `box` and a thin margin, as far as the image goes."""
    x, y = (max(_MARGIN_SHARE * side, _LEAST_MARGIN_PX) for side in (box.width, box.height))
    return Region(
        max(round(box.x0 - x), 0),
        max(round(box.y0 - y), 0),
        min(round(box.x1 + x), width),
        min(round(box.y1 + y), height),
    )
