"""How the picture has moved from one frame to the next.

A grid of points is followed by sparse optical flow (Lucas and Kanade), starting from where the
pose and the depth put them, if those are known. Most points move with the camera. Those inside a
box say how it has moved beyond that, by parallax or by itself.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Doubles, Floats
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import NS_PER_S, Frame, Geometry
from zsoc_ros.tracking.appearance import SMALL_PX, Thumbnail, sharpness

_GRID = 16
# In pixels of the small picture.
_WINDOW_PX, _ROUND_TRIP_PX, _PARALLAX_PX, _STILL_PX = 13, 1.0, 4.0, 0.3
# Shares of the grid: under the first the camera's motion is unknown, and under the second a
# larger jump is looked for.
_KNOWN_SHARE, _GOOD_SHARE = 0.15, 0.4
# Too long for anything to be taken on trust, and longer than the slowest machine's frame.
_PAUSE_S = 30.0
# Some drivers leave the stamp at zero, or count frames in it. Tracks must age all the same.
_LEAST_GAP_S, _USUAL_GAP_S = 1e-4, 1 / 30


@dataclass(frozen=True, eq=False)
class Motion:
    """In source pixels. With no arguments, nothing has moved."""

    camera: Doubles = field(default_factory=lambda: np.eye(2, 3))
    """The shift, turn and zoom of the picture as a whole."""
    points: Doubles = field(default_factory=lambda: np.empty((0, 2)))
    residuals: Doubles = field(default_factory=lambda: np.empty((0, 2)))
    """How far each of `points` has moved beyond that."""
    spacing_px: float = 0.0
    is_moving: bool = False
    """The camera is known to have moved the picture."""
    is_known: bool = True

    def carry(self, boxes: Sequence[Box], are_seen: Sequence[bool] | bool = True) -> list[Box]:
        """Return where the boxes are now, which may be outside the picture.

        One that is not seen moves with the camera alone: the flow in it is of whatever hides it.
        """
        if not boxes or not len(self.points):
            return list(boxes)
        edges = np.array(boxes)
        centres, halves = (edges[:, :2] + edges[:, 2:]) / 2, (edges[:, 2:] - edges[:, :2]) / 2
        reach = np.maximum(halves, self.spacing_px)
        inside = (np.abs(self.points - centres[:, None]) <= reach[:, None]).all(axis=2)
        counts = inside.sum(axis=1)
        ordered = np.sort(np.where(inside[..., None], self.residuals, np.inf), axis=1)
        medians = ordered[np.arange(len(centres)), counts // 2]
        moved = centres @ self.camera[:, :2].T + self.camera[:, 2]
        moved += np.where(((counts > 1) & np.array(are_seen))[:, None], medians, 0.0)
        halves = halves * math.hypot(*self.camera[0, :2])
        return list(map(Box._make, np.hstack([moved - halves, moved + halves]).tolist()))


@dataclass(eq=False)
class Step:
    """A frame, as the next of its stream."""

    frame: Frame
    thumbnail: Thumbnail
    now_s: float = 0.0
    """On the stream's clock, which follows the stamps and never goes back."""
    gap_s: float = 0.0
    motion: Motion | None = None
    """Since the last frame. None if the two have nothing to do with each other."""
    is_timed: bool = True
    """False if the stamps stand still, so that `gap_s` is a guess."""

    @property
    def is_moving(self) -> bool:
        return bool(self.motion and self.motion.is_moving)

    @cached_property
    def sharpness(self) -> float:
        return sharpness(self.frame.rgb)

    @cached_property
    def grey(self) -> NDArray[np.uint8]:
        size = [max(round(it * SMALL_PX / max(self.frame.size)), _GRID) for it in self.frame.size]
        # Averaging all of a large picture would cost more than the flow.
        double = cv2.resize(self.frame.rgb, (2 * size[0], 2 * size[1]))
        return np.asarray(cv2.pyrDown(cv2.cvtColor(double, cv2.COLOR_RGB2GRAY)), np.uint8)


class Flow:
    """Turns one camera's frames into steps."""

    def __init__(self) -> None:
        self._now_s, self._stamp_ns = 0.0, 0
        self._reference: Step | None = None
        """The last frame that differed, so that a slow drift adds up."""

    def reset(self) -> None:
        self._reference = None

    def step(self, frame: Frame) -> Step:
        gap_s = ((frame.stamp_ns or 0) - self._stamp_ns) / NS_PER_S
        last, self._stamp_ns = self._reference, frame.stamp_ns or 0
        self._reference = step = Step(frame, Thumbnail.of(frame.rgb), self._now_s)
        if last is None or not 0 <= gap_s < _PAUSE_S or last.frame.size != frame.size:
            return step
        step.is_timed = gap_s >= _LEAST_GAP_S
        step.gap_s = gap_s if step.is_timed else _USUAL_GAP_S
        step.now_s = self._now_s = self._now_s + step.gap_s
        if step.thumbnail.is_still_since(last.thumbnail):
            step.motion, self._reference = Motion(), last
        else:
            motion = _motion_between(last, step)
            if motion.is_known or not step.thumbnail.is_cut_from(last.thumbnail):
                step.motion = motion
        return step


def _motion_between(before: Step, after: Step) -> Motion:
    size, small = before.frame.size, np.array(before.grey.shape[::-1])
    scale, steps = np.array(size) / small, (np.arange(_GRID) + 0.5) / _GRID
    grid = (np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) * small).astype(np.float32)

    by_pose = _reprojected(grid * scale, before.frame, after.frame.geometry) / scale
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
    return _fitted(grid[found] * scale, ends[found] * scale, size, float(scale.max()))


def _fitted(starts: Doubles, ends: Doubles, size: tuple[int, int], pixel: float) -> Motion:
    spacing_px, least = max(size) / _GRID, _KNOWN_SHARE * _GRID**2
    if len(starts) >= least:
        camera, agree = cv2.estimateAffinePartial2D(
            starts, ends, ransacReprojThreshold=_PARALLAX_PX * pixel
        )
        if camera is not None and agree.sum() >= least / 2:
            moved = starts @ camera[:, :2].T + camera[:, 2]
            is_moving = bool(np.median(np.abs(ends - starts).max(axis=1)) >= _STILL_PX * pixel)
            return Motion(np.asarray(camera, float), starts, ends - moved, spacing_px, is_moving)
    return Motion(np.eye(2, 3), starts, ends - starts, spacing_px, is_known=False)


def _flow(
    before: Step, after: Step, starts: Floats, guesses: Doubles
) -> tuple[Doubles, NDArray[np.bool_]]:
    """A point is found if the flow back from it ends where it began."""

    def follow(a: Step, b: Step, points: Floats, near: Doubles) -> tuple[Floats, NDArray[np.bool_]]:
        ends, status, _ = cv2.calcOpticalFlowPyrLK(
            a.grey,
            b.grey,
            points,
            near.astype(np.float32),
            winSize=(_WINDOW_PX, _WINDOW_PX),
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.05),
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        return np.asarray(ends, dtype=np.float32), status.ravel() == 1

    ends, went = follow(before, after, starts, guesses)
    backs, came = follow(after, before, ends, ends - (guesses - starts))
    return ends.astype(float), went & came & (np.abs(backs - starts).max(axis=1) < _ROUND_TRIP_PX)


def _reprojected(points: Doubles, before: Frame, after: Geometry) -> Doubles:
    """Return NaN for what the geometry cannot place."""
    depth_m, camera, pose = before.geometry.depth_m, before.geometry.camera, before.geometry.pose
    if depth_m is None or camera is None or pose is None or after.pose is None:
        return np.full_like(points, np.nan)
    columns, rows = (points * depth_m.shape[::-1] / before.size).astype(int).T
    rays = np.column_stack([camera.rays(points), np.ones(len(points))])
    step = np.linalg.inv(after.pose) @ pose
    return camera.pixels((rays * depth_m[rows, columns, None]) @ step[:3, :3].T + step[:3, 3])
