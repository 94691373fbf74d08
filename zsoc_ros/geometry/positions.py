"""From a box and a depth image to a place."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Doubles, Floats
from zsoc_ros.core.boxes import Box, Outline
from zsoc_ros.core.choices import MERITS_IN_SPACE, chosen_in_space, passed_over
from zsoc_ros.core.frames import Geometry
from zsoc_ros.core.results import Result, SeenObject
from zsoc_ros.geometry import beams

Point = tuple[float, float, float]

_GRID = 64
_LEAST_SAMPLES = 4
# More than a pole or a table's edge in front covers, and less than the object in a loose box.
_SPAN = 0.6
# The half thickness of the layer that is taken for the object, as a share of its width; and at
# least, for the sensor's noise, as a share of its depth.
_THICKNESS, _NOISE = 0.25, 0.05
_SURROUNDINGS = 0.15
# As shares of a plane's depth: how near to it a point lies on it, and how far before it stands out.
_ON_THE_PLANE, _STANDS_OUT = 0.03, 0.12
_PLANE_TRIALS, _LEAST_ON_THE_PLANE = 60, 0.4
# Of a box's samples: how many must stand out, and how many holes betray a thing that gave no depth.
_LEAST_STANDING_OUT, _MOST_HOLES = 0.005, 0.3
# RViz and MoveIt refuse a box with a side of zero.
_LEAST_SIZE_M = 0.01


class Surface(NamedTuple):
    depth_m: float
    """The median over the object, along the optical axis."""
    thickness_m: float
    """From the nearest to the farthest of what is seen of it, outliers aside."""


def locate(result: Result, geometry: Geometry) -> Result:
    """Give the accepted boxes their positions, if there are depth and a camera model.

    A choice such as 'nearest' is then made again, in metres, or not at all if they are withheld.
    """
    depth_m, camera = geometry.depth_m, geometry.camera
    if (depth_m is None or camera is None) and not geometry.is_withheld:
        return result
    pose = np.eye(4) if geometry.pose is None else geometry.pose
    passed = {passed_over(choice): choice for choice in MERITS_IN_SPACE}
    choices = {
        column: passed[it.reason]
        for seen in result.objects
        for column, it in enumerate(seen.decisions)
        if it.reason in passed
    }
    objects = [
        _placed(seen, geometry, (result.width, result.height))
        if seen.localized and any(it.accepted or it.reason in passed for it in seen.decisions)
        else seen
        for seen in result.objects
    ]
    for column, choice in choices.items():
        objects = chosen_in_space(objects, column, choice, as_point(pose[:3, 3]))
    return replace(result, objects=tuple(objects))


def as_point(vector: Doubles) -> Point:
    return float(vector[0]), float(vector[1]), float(vector[2])


def _placed(seen: SeenObject, geometry: Geometry, image_size: tuple[int, int]) -> SeenObject:
    place = place_of(seen.box, seen.outline, geometry, image_size)
    return replace(seen, position=place[0], size=place[1]) if place else seen


def place_of(
    box: Box, outline: Outline | None, geometry: Geometry, image_size: tuple[int, int]
) -> tuple[Point, Point] | None:
    """Return the position and the size of what a box shows, or None if it has no depth."""
    depth_m, camera, (x, y) = geometry.depth_m, geometry.camera, box.center
    if depth_m is None or camera is None:
        return None
    scale = np.divide(depth_m.shape[::-1], image_size)
    points = np.array([(box.x0, y), (box.x1, y), (x, box.y0), (x, box.y1)])
    edges = camera.rays(points)
    low, high = edges[[0, 2], [0, 1]], edges[[1, 3], [0, 1]]
    if not (np.all(high > low) and camera.models(points)):
        return None
    surface = object_surface(
        depth_m,
        Box(*np.tile(scale, 2) * box),
        tuple(map(tuple, scale * outline)) if outline else None,
        width_per_m=math.sqrt(np.prod(high - low)),
    )
    if surface is None:
        return None
    pose = np.eye(4) if geometry.pose is None else geometry.pose
    rotation, translation = pose[:3, :3], pose[:3, 3]
    position = rotation @ np.append((low + high) / 2, 1) * surface.depth_m + translation
    size = np.abs(rotation) @ np.append((high - low) * surface.depth_m, surface.thickness_m)
    return as_point(position), as_point(size.clip(_LEAST_SIZE_M))


def object_surface(
    depth_m: Floats, box: Box, outline: Outline | None, width_per_m: float
) -> Surface | None:
    """Take the nearest layer that spans the box, or None if the object gave no depth.

    The object reaches across most of its box's rows and columns even if it is hollow. What stands
    in front of it does not, and the background comes later. `depth_m` is NaN where unknown, `box`
    and `outline` are in its pixels, and `width_per_m` is the box's size at a depth of one metre.
    """
    if (axis := beams.beam_axis(depth_m)) is not None:
        hits_m = beams.object_depths(depth_m, box, width_per_m, axis)
        return None if hits_m is None else Surface(float(np.median(hits_m)), float(np.ptp(hits_m)))
    xs, ys = _grid(box)
    samples = _sample(depth_m, xs, ys)
    if outline:
        samples[~_inside(outline, xs, ys)] = np.inf
    if np.isfinite(samples).sum() < _LEAST_SAMPLES:
        return None
    surface = _nearest_layer(samples, width_per_m)
    if _is_background(depth_m, box, surface.depth_m) or _reaches_in(depth_m, box, samples, surface):
        return None
    return surface if outline else _off_the_backdrop(surface, samples, depth_m, box, width_per_m)


def _nearest_layer(samples: Floats, width_per_m: float) -> Surface:
    known = samples[np.isfinite(samples)]
    middle_m = max(_spanned_at(samples.min(axis=axis)) for axis in (0, 1))
    half_m = middle_m * max(_THICKNESS * width_per_m, _NOISE)
    # That is the layer's near side, from which the median moves to its middle.
    for _ in range(3):
        layer = np.sort(known[np.abs(known - middle_m) <= half_m])
        middle_m = float(layer[len(layer) // 2])
    near_m, far_m = np.percentile(layer, [5, 95])
    return Surface(middle_m, float(far_m - near_m))


def _grid(box: Box) -> tuple[Floats, Floats]:
    steps = (np.arange(_GRID, dtype=np.float32) + 0.5) / _GRID
    xs, ys = np.meshgrid(box.x0 + steps * box.width, box.y0 + steps * box.height)
    return xs.astype(np.float32), ys.astype(np.float32)


def _sample(depth_m: Floats, xs: Floats, ys: Floats) -> Floats:
    """Return the median of the known depths around each point, which speckle does not move."""
    height, width = depth_m.shape
    dx, dy = np.mgrid[-1:2, -1:2].reshape(2, 9, 1, 1)
    around = depth_m[
        np.clip(ys.astype(int) + dy, 0, height - 1), np.clip(xs.astype(int) + dx, 0, width - 1)
    ]
    middle = np.isfinite(around).sum(axis=0, keepdims=True) // 2
    medians = np.take_along_axis(np.sort(around, axis=0), middle, axis=0)[0]
    return np.asarray(np.nan_to_num(medians, nan=np.inf))


def _inside(outline: Outline, xs: Floats, ys: Floats) -> NDArray[np.bool_]:
    """A point is inside if an odd number of edges cross its row to the left of it."""
    start = np.asarray(outline)
    (x0, y0), (x1, y1) = start.T, np.roll(start, 1, axis=0).T
    inside = np.zeros(xs.shape, dtype=bool)
    for row, y in enumerate(ys[:, 0]):
        cut = (y0 > y) != (y1 > y)
        crossings = x0[cut] + (y - y0[cut]) * (x1 - x0)[cut] / (y1 - y0)[cut]
        inside[row] = np.searchsorted(np.sort(crossings), xs[row]) % 2
    return inside


def _spanned_at(nearest_m: Floats) -> float:
    """Return the depth by which most of the rows, or of the columns, have met something."""
    known = np.sort(nearest_m[np.isfinite(nearest_m)])
    return float(known[int(_SPAN * len(known))])


def _is_background(depth_m: Floats, box: Box, found_m: float) -> bool:
    """Glass and black things leave a hole, and the box's corners then see what is behind."""
    center = _sample(depth_m, *_grid(box.grown(-box.width / 4, -box.height / 4)))
    if np.isfinite(center).mean() > 0.2:
        return False
    rim = _sample(depth_m, *_rim(box))
    return bool(np.mean(rim < found_m * (1 + _NOISE)) > 0.25)


def _reaches_in(depth_m: Floats, box: Box, samples: Floats, found: Surface) -> bool:
    """For an object beyond the sensor's range, only something in front of it gives depth."""
    if min(np.isfinite(samples).any(axis=axis).mean() for axis in (0, 1)) >= _SPAN:
        return False
    beyond_m = np.abs(_sample(depth_m, *_rim(box)) - found.depth_m)
    return bool(np.any(beyond_m <= _NOISE * found.depth_m))


def _rim(box: Box) -> tuple[Floats, Floats]:
    """Return one row of points, all round the box and a little outside it."""
    grid = _grid(box.grown(_SURROUNDINGS * box.width, _SURROUNDINGS * box.height))
    xs, ys = (np.concatenate([it[0], it[-1], it[:, 0], it[:, -1]])[None] for it in grid)
    return xs, ys


def _off_the_backdrop(
    surface: Surface, samples: Floats, depth_m: Floats, box: Box, width_per_m: float
) -> Surface | None:
    """Little of a black or spindly chair gives depth, and the floor or wall then spans its box.

    So where `surface` is the plane that surrounds the box, take what stands out before it. If
    nothing does, the object is flat, as a poster is, or else it left only a hole.
    """
    rim_xs, rim_ys = _rim(box)
    rim = _sample(depth_m, rim_xs, rim_ys)
    if (plane := _plane(rim_xs, rim_ys, rim)) is None:
        return surface

    def shares(depths_m: Floats, xs: Floats, ys: Floats) -> Doubles:
        """Of the plane's depth on the same rays."""
        with np.errstate(invalid="ignore"):
            return np.asarray(depths_m * (plane[0] * xs + plane[1] * ys + plane[2]).clip(0))

    own = shares(samples, *_grid(box))
    in_layer = np.abs(samples - surface.depth_m) <= surface.thickness_m / 2
    is_backdrop = np.mean(np.abs(own[in_layer] - 1) < _ON_THE_PLANE) > 0.5
    if not is_backdrop or surface.depth_m * (plane @ (*box.center, 1)) < 1 - _STANDS_OUT:
        return surface
    if np.mean(stands_out := own < 1 - _STANDS_OUT) >= _LEAST_STANDING_OUT:
        before = _nearest_layer(np.where(stands_out, samples, np.inf), width_per_m)
        # A pole in front stands out too, but it goes on beyond the box.
        beyond = rim[shares(rim, rim_xs, rim_ys) < 1 - _STANDS_OUT]
        if not np.any(np.abs(beyond - before.depth_m) <= _NOISE * before.depth_m):
            return before
    return None if np.isinf(samples).mean() > np.isinf(rim).mean() + _MOST_HOLES else surface


def _plane(xs: Floats, ys: Floats, depths_m: Floats) -> Doubles | None:
    """Return a, b and c of the plane 1 / depth = ax + by + c that most points lie on, by RANSAC."""
    known = np.isfinite(depths_m)
    if known.sum() < _GRID / 2:
        return None
    points = np.c_[xs[known], ys[known], np.ones(known.sum())] * depths_m[known][:, None]
    triples = points[np.random.default_rng(0).integers(len(points), size=(_PLANE_TRIALS, 3))]
    planes = np.linalg.pinv(triples).sum(axis=2)
    inliers = max(np.abs(planes @ points.T - 1) < _ON_THE_PLANE, key=np.sum)
    if inliers.mean() < _LEAST_ON_THE_PLANE:
        return None
    return np.asarray(np.linalg.pinv(points[inliers]).sum(axis=1))
