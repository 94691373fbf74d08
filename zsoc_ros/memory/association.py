"""What it costs to take a sighting for an object of the map. At 1 or more they are two things.

Each term is a squared share of its limit: the gap between them, their sizes, and their looks.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Doubles, Floats
from zsoc_ros.core.boxes import Box
from zsoc_ros.geometry.depth import moved
from zsoc_ros.memory.jumps import Jumps
from zsoc_ros.memory.objects import SLACK_M
from zsoc_ros.memory.views import View, Viewpoint

OTHER_LOOK = 0.5
"""One less the cosine at which looks alone part two things, for the open detector's vectors."""
OTHER_EMBEDDING = 0.35
"""The same for CLIP's."""
OTHER_THING = 0.12
"""The same where nothing else, neither a label nor the picture of the place, says they are one."""
OTHER_SIZE = 1.1
"""The logarithm of the ratio at which sizes alone do."""
# The same for a box that is larger than the object. Its clearer crops would take the object over.
_LARGER_THING = 0.8
OTHER_COLOUR = 0.4
"""The summed difference of chromaticities that does. A carton's front and back stay under it."""
# In levels of 255. So little is no colour, in a dark thing or a camera's night mode.
_NOISE = 10
# In radians: what a bearing may be off by, and how far it may turn between two views.
_BEARING_ERROR, _OTHER_BEARING = 0.04, 0.7
_NEAREST_M, FARTHEST_M = 0.5, 15.0
# For a place that is not the plain one: along the ray, or on the robot.
_DETOUR = 0.2
_LEAST_SHOWN = 0.1
# A robot carries things no farther out than this, and holds them this still.
_REACH_M, _RATTLE_M = 1.0, 0.03


class Expected(NamedTuple):
    """Where objects may be now. An object has a row for each such place."""

    known: np.ndarray
    """Of `SUMMARY`."""
    corrections: Doubles
    """From where it is stored to there."""
    is_carried: NDArray[np.bool_]

    @property
    def places(self) -> Doubles:
        return self.corrected(self.known["position"])

    def corrected(self, points: Doubles) -> Doubles:
        turned = np.einsum("nij,nj->ni", self.corrections[:, :3, :3], points)
        return np.asarray(turned + self.corrections[:, :3, 3])

    def rows(self, chosen: np.ndarray) -> "Expected":
        return Expected(*(it[chosen] for it in self))


def expected(known: np.ndarray, at: Viewpoint, jumps: Jumps, recent: list[Viewpoint]) -> Expected:
    """Return what may be in view. `recent` are this camera's last views."""
    groups = [
        (known[known["epoch"] == epoch], correction, False)
        for epoch in np.unique(known["epoch"]).tolist()
        for correction in jumps.corrections(epoch, at.epoch)
    ]
    for before in recent:
        near = known[known["last"]["view"] == before.id]
        near = near[np.linalg.norm(near["position"] - before.position, axis=1) < _REACH_M]
        groups.append((near, at.pose @ np.linalg.inv(before.pose), True))
    parts = [Expected(known[:0], np.zeros((0, 4, 4)), np.zeros(0, bool))]
    for rows, correction, is_carried in groups:
        to_camera = np.linalg.inv(at.pose) @ correction
        ahead = moved(rows["position"], to_camera)
        reach_m = ahead[:, 2] * at.lens.widest_ray + 2 * (rows["length_m"] + SLACK_M)
        range_m = np.linalg.norm(ahead, axis=1)
        is_in_view = range_m < np.minimum(reach_m, FARTHEST_M)
        was_near = np.linalg.norm(moved(rows["last"]["camera"], to_camera), axis=1) < FARTHEST_M
        own = rows[np.where(np.isnan(range_m), was_near, is_in_view)]
        corrections = np.broadcast_to(correction, (len(own), 4, 4))
        parts.append(Expected(own, corrections, np.full(len(own), is_carried)))
    return Expected(*map(np.concatenate, zip(*parts, strict=True)))


def place_costs(sighting: np.void, shown_m: Floats, there: Expected) -> Doubles:
    """Return one for each row. `shown_m` are the ranges that the depth has within the box."""
    camera, ray, position = sighting["camera"], sighting["ray"], sighting["position"]
    places, sizes, spans_m = _placed_along_their_rays(sighting, there)
    along_m = ((places - camera) @ ray).clip(_NEAREST_M / 10)
    has_depth, has_place = np.isfinite(position[0]), np.isfinite(there.known["span_m"])

    def cost(centre: Doubles, size: Doubles, range_m: Doubles | float) -> Doubles:
        span_m = np.sqrt(sighting["angles"].prod()) * range_m
        slack_m = SLACK_M * (has_depth | has_place) + _BEARING_ERROR * range_m
        apart = np.abs(places - centre)
        gap_m = np.linalg.norm((apart - np.maximum(size, sizes) / 2).clip(0), axis=1)
        apart_m = np.linalg.norm(apart, axis=1)
        growth = np.log(span_m / spans_m)
        # What the picture's edge cuts may be any smaller than the whole.
        shrinking = growth.clip(max=0) / (3 if sighting["is_cut"] else 1) / OTHER_SIZE
        costs = (gap_m / slack_m) ** 2 + shrinking**2 + (growth.clip(0) / _LARGER_THING) ** 2
        # Of two that fit, the nearer.
        costs += (apart_m / (np.maximum(span_m, spans_m) + slack_m) / 2) ** 2
        is_loose = there.is_carried & ~(apart_m < _RATTLE_M + _BEARING_ERROR * range_m)
        return np.where(is_loose, np.inf, costs)

    side_m = np.sqrt(sighting["angles"].prod()) * along_m[:, None]
    costs = cost(camera + along_m[:, None] * ray, side_m, along_m) + _DETOUR
    if has_depth:
        # Its depth may be that of a person in front, if some of the box shows the object's.
        is_at = np.abs(shown_m - along_m[:, None]) < SLACK_M / 2
        costs[is_at.sum(axis=1) <= _LEAST_SHOWN * len(shown_m)] = np.inf
        costs = np.fmin(costs, cost(position, sighting["size"], math.dist(position, camera)))
    else:
        # A bearing alone is no clear look, and two bearings from far apart meet by chance.
        turns = np.linalg.norm(there.known["last"]["ray"] - ray, axis=1)
        costs += np.where(has_place, 0, (turns / _OTHER_BEARING) ** 2)
        costs[~there.known["state"]["present"]] = np.inf
    return np.asarray(costs + _DETOUR * there.is_carried)


def _placed_along_their_rays(
    sighting: np.void, there: Expected
) -> tuple[Doubles, Doubles, Doubles]:
    """An object without a place is taken to lie where its last ray comes nearest."""
    last, known = there.known["last"], there.known
    starts, rays = there.corrected(last["camera"]), last["ray"]
    if np.isfinite(sighting["position"][0]):
        along_m = ((sighting["position"] - starts) * rays).sum(axis=1)
    else:
        across = rays - (rays @ sighting["ray"])[:, None] * sighting["ray"]
        along_m = ((sighting["camera"] - starts) * across).sum(axis=1)
        along_m /= (across**2).sum(axis=1).clip(1e-6)
    along_m = along_m.clip(_NEAREST_M, FARTHEST_M)[:, None]
    sides_m = np.sqrt(last["angles"].prod(axis=1, keepdims=True)) * along_m
    has_place = np.isfinite(known["span_m"])[:, None]
    return (
        np.where(has_place, there.places, starts + along_m * rays),
        np.where(has_place, known["size"], sides_m),
        np.where(has_place[:, 0], known["span_m"], sides_m[:, 0]),
    )


def chromaticity(view: View, box: Box) -> Doubles:
    """Return the shares of red, green and blue in the box's middle, or NaN in a grey picture."""
    if np.ptp(view.rgb[::8, ::8], axis=2).max() < _NOISE:
        return np.full(3, np.nan)
    size = int(box.width / 2) + 1, int(box.height / 2) + 1
    colour = cv2.getRectSubPix(view.rgb, size, box.center).mean(axis=(0, 1)) + _NOISE
    return np.asarray(colour / colour.sum())


def ranges_within(view: View, cells: NDArray[np.bool_]) -> Floats:
    ranges_m = np.linalg.norm(view.at.lens.rays[cells], axis=1) * view.depth_m[cells]
    return np.asarray(ranges_m[:: len(ranges_m) // 100 + 1])
