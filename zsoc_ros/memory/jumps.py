"""Jumps of the map, as on a loop closure: finding them, and allowing for them.

The map is taken to be fixed to the building, as REP 105 has it. A jump corrects the robot's pose,
so each view before it may be off by any share of the jump: none at the loop's start, and all of it
at the end. No pose is ever rewritten.
"""

from collections.abc import Mapping
from functools import reduce

import cv2
import numpy as np

from zsoc_ros.core.arrays import Doubles
from zsoc_ros.geometry.depth import moved
from zsoc_ros.memory.views import View

_LEAST_JUMP_M = 0.25
# A usual error of the heading shifts what is farther than this by more.
_NEAR_M = 2.5
_FEATURES, _LEAST_MATCHES = 600, 20
_RAY_ERROR = 0.008
_WELL_ALIGNED = 0.85
_SHARES = np.linspace(0, 1, 9)
_SINGLE_JUMPS = 8
# The share of a jump that may be left when the next one has undone it.
_UNDONE = 0.25


class Jumps:
    def __init__(self, corrections: Mapping[int, Doubles]) -> None:
        """Each takes points of the epoch before it into its own."""
        self._corrections = corrections
        self.epoch = max(corrections, default=0)

    def corrections(self, start: int, end: int) -> Doubles:
        """Return the matrices of which one takes a view's points from its epoch to another."""
        steps: list[np.ndarray] = [
            it for epoch, it in self._corrections.items() if start < epoch <= end
        ]
        steps += [np.linalg.inv(it) for at, it in self._corrections.items() if end < at <= start]
        if not steps:
            return np.eye(4)[None]
        whole = reduce(np.matmul, steps[::-1] if start < end else steps)
        # Blended as plain matrices, which is near enough for the angles of a loop closure.
        shares = np.eye(4) + _SHARES[:, None, None] * (whole - np.eye(4))
        return np.concatenate([shares, *(it[None] for it in _lasting(steps)[-_SINGLE_JUMPS:])])

    def places(self, point: np.ndarray, start: int, end: int) -> Doubles:
        """Return where a point of one epoch may lie in another, one place to a row."""
        return np.asarray(self.corrections(start, end)[:, :3] @ np.append(point, 1))


def _lasting(steps: list[Doubles]) -> list[Doubles]:
    """A jump that the next one undoes was a slip of the localisation, and corrected nothing."""
    kept: list[Doubles] = []
    for step in steps:
        left = np.linalg.norm(step @ kept[-1] - np.eye(4)) if kept else np.inf
        is_undone = left < _UNDONE * np.linalg.norm(step - np.eye(4))
        kept = kept[:-1] if is_undone else [*kept, step]
    return kept


def jump_between(earlier: View, later: View) -> Doubles | None:
    """Return the correction, if the pictures show another motion than the poses do."""
    found = misalignment(earlier, later)
    return found[0] if found and found[1] > _LEAST_JUMP_M else None


def misalignment(earlier: View, later: View) -> tuple[Doubles, float] | None:
    """Return the correction and how far it moves the scene, or None if the two cannot tell."""
    as_posed = later.agreement(earlier, np.eye(4))
    if as_posed >= _WELL_ALIGNED:
        return np.eye(4), 0.0
    if (found := _registered(earlier, later)) is None:
        return None
    correction, points = found
    offsets = points - earlier.at.position
    ranges_m = np.linalg.norm(offsets, axis=1, keepdims=True)
    points = earlier.at.position + offsets * (_NEAR_M / ranges_m).clip(max=1)
    shift_m = float(np.median(np.linalg.norm(moved(points, correction) - points, axis=1)))
    # Features alone could follow a person who walks by.
    is_better = later.agreement(earlier, correction) > (1 + as_posed) / 2
    return (correction, shift_m) if is_better or shift_m <= _LEAST_JUMP_M else None


def _registered(earlier: View, later: View) -> tuple[Doubles, Doubles] | None:
    """Return the correction that the pictures' features give, and the points that agree on it."""
    orb = cv2.ORB.create(_FEATURES, fastThreshold=10)
    (old, old_looks), (new, new_looks) = (
        orb.detectAndCompute(cv2.cvtColor(it.rgb, cv2.COLOR_RGB2GRAY), None)
        for it in (earlier, later)
    )
    if min(len(old), len(new)) < _LEAST_MATCHES:
        return None
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(old_looks, new_looks)
    pixels = np.array([(old[it.queryIdx].pt, new[it.trainIdx].pt) for it in matches]) + 0.5
    depths_m = earlier.depth_m[earlier.cells(pixels[:, 0])]
    pixels, depths_m = pixels[np.isfinite(depths_m)], depths_m[np.isfinite(depths_m)]
    if len(pixels) < _LEAST_MATCHES:
        return None
    rays = np.c_[earlier.at.lens.camera.rays(pixels[:, 0]), np.ones(len(pixels))]
    points, seen = rays * depths_m[:, None], later.at.lens.camera.rays(pixels[:, 1])
    is_found, turn, shift, rows = cv2.solvePnPRansac(
        points, seen, np.eye(3), np.zeros(4), iterationsCount=300, reprojectionError=_RAY_ERROR
    )
    if not is_found or len(rows) < _LEAST_MATCHES:
        return None
    step = np.eye(4)
    step[:3, :3], step[:3, 3] = cv2.Rodrigues(turn)[0], shift.ravel()
    correction = later.at.pose @ step @ np.linalg.inv(earlier.at.pose)
    return correction, moved(points[rows.ravel()], earlier.at.pose)
