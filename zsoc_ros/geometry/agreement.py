"""Whether two views of one scene agree under their poses.

Some faults show in no single message: depth along each ray, a driver that flips its pictures, a
wrong mount or unit. Each of them puts one point of the world in two places once the camera moves.
"""

import math
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from zsoc_ros.core.arrays import Doubles, Floats, Rgb, unit
from zsoc_ros.core.frames import CameraModel, Geometry
from zsoc_ros.geometry.depth import moved

# A view is taken after each such turn or drive, and compared with the first of its stretch.
_TURN_RAD, _DRIVE_M, _VIEWS_IN_A_STRETCH = math.radians(10), 0.2, 4
STRETCHES = 3
"""So many must disagree. A jump of the map spoils one, and a passer-by one or two."""
_MOST_DOUBTS = 5
# What sound poses and sensors may be off by: in metres, as a share of the depth, across the view,
# and as a share of the camera's turn.
_SLACK_M, _SLACK_SHARE, _SLACK_RAD, _SLACK_TURN = 0.02, 0.025, math.radians(1.5), 0.1
# A stereo camera's error grows with the square of the depth.
_STEREO_PER_M = 0.002
_PERSON_M = 0.8
# A depth that differs by more than this share is of something else, which hides the point.
_OTHER_THING = 0.25
_PICTURE_PX, _DEPTH_PX = 400, 160
_SAMPLES, _LEAST_SHARED = 1000, 0.2
_FEATURES, _LEAST_MATCHES, _LEAST_FITTING, _FIT_RAD = 500, 12, 0.25, 0.03

DISAGREEMENT = (
    "as the camera moves, its views of one scene disagree under their poses; the likely causes are "
    "a wrong mount in tf, a driver that flips or mirrors its pictures, depth that is measured "
    "along each ray or in another unit (depth_scale), a wrong calibration, and wrong stamps; "
    "mend it, and move the camera again"
)


class Agreement:
    """One camera's frames, in order. The poses must be in a frame that is fixed to the world."""

    def __init__(self) -> None:
        self.pair_count = 0
        """How many pairs of views could be compared."""
        self.is_broken = False
        self._first: _Sight | None = None
        self._first_ns = self._doubted_ns = 0
        self._agreed: list[str] = []
        """The kind of motion from the first view to each later one of the stretch."""
        self._last_pose: Doubles | None = None
        self._largest_m = np.float32(0)
        self._doubts = {"turn": 0, "drive": 0}

    @property
    def withheld(self) -> Geometry:
        """What stands in for a frame's geometry while the views disagree."""
        return Geometry(is_withheld=True, wrong_since_ns=self._doubted_ns or None)

    def add(self, rgb: Rgb, geometry: Geometry, stamp_ns: int = 0) -> None:
        depth_m, camera, pose = geometry.depth_m, geometry.camera, geometry.pose
        if depth_m is None or camera is None or pose is None:
            return
        if self._last_pose is not None and max(_motion(self._last_pose, pose)) < 1:
            return
        # Simulators and some sensors give all that is out of range one and the same largest depth.
        is_beyond = depth_m == self._largest_m
        self._largest_m = max(self._largest_m, np.nanmax(depth_m))
        if np.isnan(depth_m := np.where(is_beyond, np.float32(np.nan), depth_m)).all():
            return
        sight, self._last_pose = _Sight(rgb, depth_m, camera, pose), pose
        if self._first is None:
            self._first, self._first_ns = sight, stamp_ns
            return
        agrees, (turn, drive) = _agree(self._first, sight), _motion(self._first.pose, pose)
        self.pair_count += agrees is not None
        kind = "turn" if turn > drive else "drive"
        if agrees:
            # A small fault shows only farther on.
            self._agreed.append(kind)
            if len(self._agreed) < _VIEWS_IN_A_STRETCH:
                return
        if agrees is False:
            self._count(kind, agrees=False)
        elif self._agreed:
            self._count(self._agreed[-1], agrees=True)
        # Stretches never overlap, so one event cannot count twice.
        self._first, self._first_ns, self._agreed = sight, stamp_ns, []

    def _count(self, kind: str, *, agrees: bool) -> None:
        doubts = self._doubts
        if not agrees:
            self._doubted_ns = self._doubted_ns if any(doubts.values()) else self._first_ns
            doubts[kind] = min(doubts[kind] + 1, _MOST_DOUBTS)
        else:
            # Driving straight cannot clear a fault that has shown in turns.
            for each in (kind,) if self.is_broken else doubts:
                doubts[each] = max(doubts[each] - 1, 0)
        self.is_broken = sum(doubts.values()) >= (1 if self.is_broken else STRETCHES)


class _Sight:
    """Only its background is compared, since people walk in front of that."""

    def __init__(self, rgb: Rgb, depth_m: Floats, camera: CameraModel, pose: Doubles) -> None:
        self.pose, self._camera, self._size = pose, camera, (rgb.shape[1], rgb.shape[0])
        grey, share = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), min(_PICTURE_PX / max(self._size), 1)
        self._grey = cv2.resize(grey, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)
        self._depth_m, is_known = depth_m, np.isfinite(depth_m)
        # The least and the most around each cell, since a pixel may be a little off.
        around = np.ones((2 * max(max(depth_m.shape) // _DEPTH_PX, 1) + 1,) * 2, np.uint8)
        self._least_m = cv2.erode(np.where(is_known, depth_m, np.float32(np.inf)), around)
        self._most_m = cv2.dilate(np.where(is_known, depth_m, np.float32(0)), around)
        self._least_m[self._most_m == 0] = np.nan
        known_m = self._least_m[is_known]
        middle_m, far_m = np.quantile(known_m[:: len(known_m) // _SAMPLES + 1], (0.5, 0.9))
        self._is_background = self._least_m >= max(middle_m, far_m / 2)

    @cached_property
    def samples(self) -> Doubles:
        """Points in the optical frame, spread evenly over the background."""
        rows, columns = np.nonzero(self._is_background & np.isfinite(self._depth_m))
        some = np.random.default_rng(0).integers(len(rows), size=_SAMPLES)
        pixels = (np.c_[columns[some], rows[some]] + 0.5) * self._size / self._depth_m.shape[::-1]
        return self._points(pixels, self._depth_m[rows[some], columns[some]])

    @cached_property
    def features(self) -> tuple[Doubles, Any]:
        """The background's corners as points in the optical frame, and how they look."""
        small = self._grey.shape[::-1]
        mask = cv2.resize(self._is_background.astype(np.uint8), small)
        orb = cv2.ORB.create(_FEATURES, edgeThreshold=15, fastThreshold=10)
        found, looks = orb.detectAndCompute(self._grey, mask)
        pixels = (np.reshape([it.pt for it in found], (-1, 2)) + 0.5) * self._size / small
        return self._points(pixels, self._at(self._least_m, pixels)), looks

    def off_m(self, points: Doubles) -> Doubles:
        """How far from each point the depth has a surface. NaN where it has none."""
        pixels, depths_m = self._camera.pixels(points), points[:, 2]
        least_m, most_m = (self._at(each, pixels) for each in (self._least_m, self._most_m))
        return np.asarray(np.maximum(least_m - depths_m, depths_m - most_m))

    def is_wider_than_a_person(self, points: Doubles) -> bool:
        on_the_floor = (points @ self.pose[:3, :3].T)[:, :2]
        from_middle_m = np.linalg.norm(on_the_floor - np.median(on_the_floor, axis=0), axis=1)
        return bool(2 * np.quantile(from_middle_m, 0.9) > _PERSON_M)

    def _at(self, depth_m: np.ndarray, pixels: Doubles) -> Floats:
        is_inside = np.asarray(((pixels >= 0) & (pixels < self._size)).all(axis=1))
        cells = np.where(is_inside[:, None], pixels, 0) * depth_m.shape[::-1] / self._size
        columns, rows = cells.astype(int).T
        return np.where(is_inside, depth_m[rows, columns], np.float32(np.nan))

    def _points(self, pixels: Doubles, depths_m: Floats) -> Doubles:
        rays = self._camera.rays(pixels) if len(pixels) else pixels
        return np.asarray(np.c_[rays, np.ones(len(rays))] * depths_m[:, None])


def _agree(earlier: _Sight, later: _Sight) -> bool | None:
    """None if they have too little in common to tell, or what disagrees may be a person."""
    votes = {_depths_agree(earlier, later), _pictures_agree(earlier, later)} - {None}
    return all(votes) if votes else None


def _depths_agree(earlier: _Sight, later: _Sight) -> bool | None:
    points = _as_posed(earlier.samples, earlier, later)
    off_m, depths_m = later.off_m(points), points[:, 2]
    is_shared = off_m < _OTHER_THING * depths_m
    if is_shared.mean() < _LEAST_SHARED:
        return None
    is_wrong = is_shared & (off_m > _SLACK_M + (_SLACK_SHARE + _STEREO_PER_M * depths_m) * depths_m)
    if is_wrong.sum() < is_shared.sum() / 2:
        return True
    return False if earlier.is_wider_than_a_person(earlier.samples[is_wrong]) else None


def _pictures_agree(earlier: _Sight, later: _Sight) -> bool | None:
    """Depth cannot show a slide along a wall, or that it is not the picture's own."""
    (starts, old_looks), (ends, new_looks) = earlier.features, later.features
    if min(len(starts), len(ends)) < _LEAST_MATCHES:
        return None
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(old_looks, new_looks)
    starts, ends = starts[[it.queryIdx for it in matches]], ends[[it.trainIdx for it in matches]]
    is_known = np.isfinite(starts[:, 2] + ends[:, 2])
    starts, ends = starts[is_known], ends[is_known]
    if len(ends) < _LEAST_MATCHES:
        return None
    slack_rad = _SLACK_RAD + _SLACK_TURN * _TURN_RAD * _motion(earlier.pose, later.pose)[0]
    posed, seen = (unit(it.astype(np.float32)) for it in (_as_posed(starts, earlier, later), ends))
    off_rad = np.linalg.norm(posed - seen, axis=1)
    posed_count = np.sum(off_rad < slack_rad + _SLACK_M / np.linalg.norm(ends, axis=1))
    # Most matches may be false. So the poses are wrong only if another motion fits far more.
    rays = (it[:, :2] / it[:, 2:] for it in (starts, ends))
    fits = cv2.estimateAffinePartial2D(next(rays), next(rays), ransacReprojThreshold=_FIT_RAD)[1]
    if max(posed_count, fits.sum()) < max(_LEAST_MATCHES, _LEAST_FITTING * len(ends)):
        return None
    if 3 * posed_count > fits.sum():
        return True
    return False if earlier.is_wider_than_a_person(starts[fits.ravel() > 0]) else None


def _as_posed(points: Doubles, earlier: _Sight, later: _Sight) -> Doubles:
    return moved(points, np.linalg.solve(later.pose, earlier.pose))


def _motion(start: Doubles, end: Doubles) -> tuple[float, float]:
    """The turn and the drive, each in those that make a new view."""
    turn_rad = math.acos(np.clip(((start[:3, :3] * end[:3, :3]).sum() - 1) / 2, -1, 1))
    return turn_rad / _TURN_RAD, math.dist(start[:3, 3], end[:3, 3]) / _DRIVE_M
