"""From a box and a depth to a place, and to where a robot should stand."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.depth import object_surface
from zsoc_ros.core.results import Result, SeenObject
from zsoc_ros.core.transforms import Doubles

Point = tuple[float, float, float]
Rays = Callable[[Doubles], Doubles]
"""From points of the image, one to a row, to their x and y at a depth of one metre."""

# RViz and MoveIt refuse a box with a side of zero.
_LEAST_SIZE_M = 0.01
_LEAST_BEARING_M = 0.01


class Approach(NamedTuple):
    x: float
    y: float
    yaw: float


def with_positions(result: Result, depth_m: Floats, rays: Rays, camera_pose: Doubles) -> Result:
    """Place the accepted objects. `depth_m` shows what the image shows, at any resolution."""
    scale = np.array(depth_m.shape[::-1]) / (result.width, result.height)
    objects = tuple(
        _placed(seen, depth_m, scale, rays, camera_pose) if wants_position(seen) else seen
        for seen in result.objects
    )
    return replace(result, objects=objects)


def wants_position(seen: SeenObject) -> bool:
    return seen.localized and seen.best.accepted


def approach(position: Point, camera: Point, standoff_m: float) -> Approach | None:
    """Face the object from the camera's side. Straight above it, a camera has no side."""
    dx, dy = position[0] - camera[0], position[1] - camera[1]
    if math.hypot(dx, dy) < _LEAST_BEARING_M:
        return None
    yaw = math.atan2(dy, dx)
    return Approach(
        position[0] - standoff_m * math.cos(yaw), position[1] - standoff_m * math.sin(yaw), yaw
    )


def _placed(
    seen: SeenObject, depth_m: Floats, scale: Doubles, rays: Rays, camera_pose: Doubles
) -> SeenObject:
    box, (x, y) = seen.box, seen.box.center
    edges = rays(np.array([(box.x0, y), (box.x1, y), (x, box.y0), (x, box.y1)]))
    low, high = edges[[0, 2], [0, 1]], edges[[1, 3], [0, 1]]
    if not np.all(high > low):
        return seen
    surface = object_surface(
        depth_m,
        Box(*np.tile(scale, 2) * box),
        tuple(map(tuple, scale * seen.outline)) if seen.outline else None,
        width_per_m=math.sqrt(np.prod(high - low)),
    )
    if surface is None:
        return seen
    rotation, translation = camera_pose[:3, :3], camera_pose[:3, 3]
    position = rotation @ np.append((low + high) / 2, 1) * surface.depth_m + translation
    size = np.abs(rotation) @ np.append((high - low) * surface.depth_m, surface.thickness_m)
    return replace(seen, position=as_point(position), size=as_point(size.clip(_LEAST_SIZE_M)))


def as_point(vector: Doubles) -> Point:
    return float(vector[0]), float(vector[1]), float(vector[2])
