"""How the picture has moved from one frame to the next.

A grid of points is followed by sparse optical flow (Lucas and Kanade), starting from where the
pose and the depth put them, if those are known. Most points move with the camera. Those inside a
box say how it has moved beyond that, by parallax or by itself.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Doubles, Floats
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import Frame, Geometry

_SIDE_PX = 320
_GRID = 16
# In pixels of the small picture.
_WINDOW_PX, _ROUND_TRIP_PX, _PARALLAX_PX, _STILL_PX = 13, 1.0, 4.0, 0.3
_LEVELS = 3
# Shares of the grid: under the first the camera's motion is unknown, and under the second a
# larger jump is looked for.
_KNOWN_SHARE, _GOOD_SHARE = 0.15, 0.4
_LEAST_POINTS = 2
_STOP = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.05


class View(NamedTuple):
    """What is kept of a frame to measure the next one against."""

    grey: NDArray[np.uint8]
    size: tuple[int, int]
    geometry: Geometry

    @classmethod
    def of(cls, frame: Frame) -> "View":
        small = [max(round(it * _SIDE_PX / max(frame.size)), _GRID) for it in frame.size]
        # Averaging all of a large picture would cost more than the flow.
        double = cv2.resize(frame.rgb, (2 * small[0], 2 * small[1]))
        grey = cv2.pyrDown(cv2.cvtColor(double, cv2.COLOR_RGB2GRAY))
        return cls(np.asarray(grey, dtype=np.uint8), frame.size, frame.geometry)


@dataclass(frozen=True, eq=False)
class Motion:
    """In source pixels. With no arguments, nothing has moved."""

    camera: Doubles = field(default_factory=lambda: np.eye(2, 3))
    """The shift, turn and zoom of the picture as a whole."""
    points: Doubles = field(default_factory=lambda: np.empty((0, 2)))
    residuals: Doubles = field(default_factory=lambda: np.empty((0, 2)))
    """How far each of `points` has moved beyond that."""
    spacing_px: float = 0.0
    shift: float = 0.0
    """How far the camera has moved the picture, as a share of its size. 0 if still or unknown."""
    is_known: bool = True

    def carry(self, boxes: Sequence[Box], *, by_camera_alone: bool = False) -> list[Box]:
        """Return where the boxes are now, which may be outside the picture."""
        if not boxes or not len(self.points):
            return list(boxes)
        edges = np.array(boxes)
        centres, halves = (edges[:, :2] + edges[:, 2:]) / 2, (edges[:, 2:] - edges[:, :2]) / 2
        moved = centres @ self.camera[:, :2].T + self.camera[:, 2]
        if not by_camera_alone:
            moved += self._own_shifts(centres, halves)
        halves = halves * math.hypot(*self.camera[0, :2])
        return list(map(Box._make, np.hstack([moved - halves, moved + halves]).tolist()))

    def _own_shifts(self, centres: Doubles, halves: Doubles) -> Doubles:
        """The median over each box's middle, since its rim is mostly background."""
        reach = np.maximum(0.8 * halves, self.spacing_px)
        inside = (np.abs(self.points - centres[:, None]) - reach[:, None]).max(axis=2) <= 0
        counts = inside.sum(axis=1)
        ordered = np.sort(np.where(inside[..., None], self.residuals, np.inf), axis=1)
        medians = ordered[np.arange(len(centres)), counts // 2]
        return np.where((counts >= _LEAST_POINTS)[:, None], medians, 0.0)


def motion_between(before: View, after: View) -> Motion:
    """The two must be of one size."""
    small = np.array(before.grey.shape[::-1])
    scale, steps = np.array(before.size) / small, (np.arange(_GRID) + 0.5) / _GRID
    grid = (np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) * small).astype(np.float32)

    by_pose = _reprojected(grid * scale, before, after.geometry) / scale
    has_pose = np.isfinite(by_pose).all(axis=1)
    usual = np.median((by_pose - grid)[has_pose], axis=0) if has_pose.any() else 0
    ends, found = _flow(before, after, grid, np.where(has_pose[:, None], by_pose, grid + usual))
    if found.mean() < _GOOD_SHARE:
        first, second = (cv2.pyrDown(it.grey).astype(np.float32) for it in (before, after))
        jump, _ = cv2.phaseCorrelate(first, second)
        other = _flow(before, after, grid, grid + 2 * np.array(jump))
        ends, found = max((ends, found), other, key=lambda it: int(it[1].sum()))
    if found.mean() < _KNOWN_SHARE:
        # Blur and blank walls leave the pose alone to tell.
        ends, found = np.where(found[:, None], ends, by_pose), found | has_pose
    return _fitted(grid[found] * scale, ends[found] * scale, before.size, float(scale.max()))


def _fitted(starts: Doubles, ends: Doubles, size: tuple[int, int], pixel: float) -> Motion:
    spacing_px, least = max(size) / _GRID, _KNOWN_SHARE * _GRID**2
    if len(starts) >= least:
        camera, agree = cv2.estimateAffinePartial2D(
            starts, ends, ransacReprojThreshold=_PARALLAX_PX * pixel
        )
        if camera is not None and agree.sum() >= least / 2:
            moved = starts @ camera[:, :2].T + camera[:, 2]
            is_still = np.median(np.abs(ends - starts).max(axis=1)) < _STILL_PX * pixel
            shift = 0.0 if is_still else float((np.abs(moved - starts) / size).mean(axis=0).sum())
            return Motion(np.asarray(camera, float), starts, ends - moved, spacing_px, shift)
    return Motion(np.eye(2, 3), starts, ends - starts, spacing_px, is_known=False)


def _flow(
    before: View, after: View, starts: Floats, guesses: Doubles
) -> tuple[Doubles, NDArray[np.bool_]]:
    """A point is found if the flow back from it ends where it began."""

    def follow(a: View, b: View, points: Floats, near: Doubles) -> tuple[Floats, NDArray[np.bool_]]:
        ends, status, _ = cv2.calcOpticalFlowPyrLK(
            a.grey,
            b.grey,
            points,
            near.astype(np.float32),
            winSize=(_WINDOW_PX, _WINDOW_PX),
            maxLevel=_LEVELS,
            criteria=_STOP,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        return np.asarray(ends, dtype=np.float32), status.ravel() == 1

    ends, went = follow(before, after, starts, guesses)
    backs, came = follow(after, before, ends, ends - (guesses - starts))
    return ends.astype(float), went & came & (np.abs(backs - starts).max(axis=1) < _ROUND_TRIP_PX)


def _reprojected(points: Doubles, before: View, after: Geometry) -> Doubles:
    """Return NaN for what the geometry cannot place."""
    depth_m, camera, pose = before.geometry.depth_m, before.geometry.camera, before.geometry.pose
    if depth_m is None or camera is None or pose is None or after.pose is None:
        return np.full_like(points, np.nan)
    columns, rows = (points * depth_m.shape[::-1] / before.size).astype(int).T
    rays = np.column_stack([camera.rays(points), np.ones(len(points))])
    usable = np.isfinite(rays).all(axis=1)
    step = np.linalg.inv(after.pose) @ pose
    seen = (rays * depth_m[rows, columns, None]) @ step[:3, :3].T + step[:3, 3]
    seen[seen[:, 2] <= 0] = np.nan
    # A pinhole that is fitted to the lens is near enough for the flow to start from.
    pinhole, *_ = np.linalg.lstsq(rays[usable], points[usable], rcond=None)
    return np.asarray(seen / seen[:, 2:] @ pinhole)
