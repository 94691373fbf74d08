"""A made-up room of blocks, as a depth camera sees it. The demo and the tests drive through it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Doubles, Floats, Rgb

# A dark pattern, which gives features to match.
_TILES = np.random.default_rng(0).integers(10, 90, (61, 61, 61, 1)).repeat(3, axis=3)
_TILE_M = 0.17


class Block(NamedTuple):
    centre: tuple[float, float, float]
    size: tuple[float, float, float]
    paint: tuple[int, int, int] | Rgb | None = None
    """A colour, or a picture for each upright side. None: tiles."""


def cast(walls: Block, blocks: Iterable[Block], pose: Doubles, rays: Doubles) -> tuple[Rgb, Floats]:
    """Return the colour and the length of each ray, for a sensor at `pose` inside `walls`."""
    turned = np.moveaxis(rays @ pose[:3, :3].T, 2, 0).astype(np.float32) + 1e-9
    rgb = np.zeros(rays.shape, np.uint8)
    depth_m = np.full(rays.shape[:2], np.inf, np.float32)
    for block in (walls, *blocks):
        start, half = pose[:3, 3] - block.centre, np.divide(block.size, 2)
        a, b = ((side - start).astype(np.float32)[:, None, None] / turned for side in (-half, half))
        near_m, far_m = np.minimum(a, b).max(axis=0), np.maximum(a, b).min(axis=0)
        hit_m = far_m if block is walls else np.where(near_m < far_m, near_m, -1)
        is_hit = (hit_m > 0) & (hit_m < depth_m)
        depth_m[is_hit] = hit_m[is_hit]
        rgb[is_hit] = _painted(block, start + (turned[:, is_hit] * hit_m[is_hit]).T)
    return rgb, depth_m


def _painted(block: Block, points: Doubles) -> np.ndarray:
    if block.paint is None:
        return np.asarray(_TILES[tuple((np.floor(points / _TILE_M).astype(int) % len(_TILES)).T)])
    if not isinstance(block.paint, np.ndarray):
        return np.array(block.paint)
    x, y, z = (points / block.size).T
    across, (height, width, _) = np.where(abs(x) > abs(y), -y, x), block.paint.shape
    rows, columns = (0.5 - z) * (height - 1), (0.5 + across) * (width - 1)
    return np.asarray(block.paint[rows.astype(int), columns.astype(int)])
