"""A camera's model, which takes pixels to rays, and the checks that it fits its image."""

from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from zsoc_ros.core.arrays import Doubles
from zsoc_ros.core.errors import ZsocError

# ROS's names, Kalibr's and RealSense's. Its ROS driver too calls every Brown Conrady plumb_bob.
_FISHEYE = ("equidistant", "fisheye", "kannala")
_RADIAL = ("plumb", "rational", "radtan", "radial", "brown", "pinhole")
_RADIAL_COEFFICIENTS = 14
# Of the image's longer side. As a pinhole, no lens sees over 150 degrees or under 2.
_FOCAL_SHARES = 0.13, 30.0
_USUAL_SIZES = np.array(
    [
        *((320, 240), (424, 240), (640, 360), (640, 400), (640, 480), (672, 376), (752, 480)),
        *((800, 600), (848, 480), (960, 540), (1024, 768), (1280, 720), (1280, 800), (1280, 960)),
        *((1280, 1024), (1440, 1080), (1600, 1200), (1920, 1080), (1920, 1200), (2208, 1242)),
    ]
)
# Sensors are from 5:4 to 2:1.
_SENSOR_SHAPES = 1.2, 2.05
# How far out a ray really is, against where it falls: from strong pincushion to strong barrel.
_BENDS = 0.8, 3.0
# OpenCV's usual five rounds are too few near the edge of a wide lens.
_UNTIL_SETTLED = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-6
# OpenCV 5 has merged the two.
_undistort: Any = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)


def same_shape(first: tuple[int, int], second: tuple[int, int]) -> bool:
    """Whether one width and height could be the other, resized and rounded."""
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) < 0.02


@dataclass(frozen=True, eq=False)
class Camera:
    """For an image of one size, which may be binned, a region of the sensor, or resized."""

    matrix: Doubles
    distortion: Doubles = field(default_factory=lambda: np.zeros(0))
    is_fisheye: bool = False
    scale: ArrayLike = 1.0
    offset: ArrayLike = 0.0
    """With `scale`, from the image's pixels to the sensor's."""

    @classmethod
    def from_info(cls, info: Any, width: int, height: int, *, rectified: bool) -> "Camera":
        """`info` is a sensor_msgs/CameraInfo."""
        lens = cls._lens(info, rectified)
        # Some drivers leave the size out. The principal point then has to vouch for it.
        full = (info.width, info.height) if info.width and info.height else (width, height)
        region = info.roi if info.roi.width and info.roi.height else None
        # A region and the matrix are in the sensor's own pixels, before binning.
        sensor = (region.width, region.height) if region else full
        offset = (region.x_offset, region.y_offset) if region else (0, 0)
        binned = sensor[0] // max(info.binning_x, 1), sensor[1] // max(info.binning_y, 1)
        if not (min(binned) and same_shape(binned, (width, height))):
            raise ZsocError(
                f"camera_info is for {binned[0]}x{binned[1]}, but the image is {width}x{height}; "
                "use this image's camera_info"
            )
        lens.check(*full)
        return replace(lens, scale=np.divide(sensor, (width, height)), offset=offset)

    @classmethod
    def _lens(cls, info: Any, rectified: bool) -> "Camera":
        """Many drivers fill in only one of K and P, which then serves for both."""
        raw = np.array(info.k, dtype=np.float64).reshape(3, 3)
        projection = np.array(info.p, dtype=np.float64).reshape(3, 4)[:, :3]
        distortion = np.array([] if rectified else info.d, dtype=np.float64)
        choices = (projection, raw) if rectified else (raw, projection)
        matrix = next(filter(has_focal_length, choices), None)
        if matrix is None or not np.isfinite(distortion).all():
            raise ZsocError("camera_info has no usable focal length; calibrate the camera")
        model = info.distortion_model.lower() or "plumb_bob"
        if distortion.any() and not any(name in model for name in (*_RADIAL, *_FISHEYE)):
            raise ZsocError(
                f"the distortion model '{info.distortion_model[:40]}' is not supported; "
                "use a rectified image, and set rectified"
            )
        is_fisheye = len(distortion) > 0 and any(name in model for name in _FISHEYE)
        return cls(np.vstack([matrix[:2], (0, 0, 1)]), distortion, is_fisheye)

    def check(self, width: int, height: int) -> None:
        """Refuse a calibration that no camera with a sensor of this size has."""
        _check_principal_point(self.matrix, width, height)
        (fx, skew, _), (below, fy, _), _ = self.matrix
        least, most = np.multiply(_FOCAL_SHARES, max(width, height))
        if not least <= max(fx, fy) <= most:
            raise ZsocError(f"the focal length {fx:g} is not in pixels; calibrate the camera")
        # Pixels are square, unless a sensor's picture was squeezed into another shape.
        shape = (width / fx / (height / fy)) ** (1 if width >= height else -1)
        is_square = abs(np.log(fx / fy)) < 0.1 or _SENSOR_SHAPES[0] < shape < _SENSOR_SHAPES[1]
        if not is_square or max(abs(skew), abs(below)) > 0.01 * fx:
            raise ZsocError(
                f"no camera has the focal lengths {fx:g} and {fy:g} with a skew of {skew:g} at "
                f"{width}x{height}; calibrate the camera"
            )
        if self.distortion.any():
            # Not in the corners, where a sound calibration may have had no points.
            turns = np.arange(8) * np.pi / 4
            ring = 0.4 * min(width, height) * np.c_[np.cos(turns), np.sin(turns)]
            points = ring + self.matrix[:2, 2] + 0.5
            bends = np.hypot(*self.rays(points).T) / np.hypot(*(ring / (fx, fy)).T)
            if not (self.models(points) and _BENDS[0] < bends.min() and bends.max() < _BENDS[1]):
                raise ZsocError(
                    "no lens has the distortion in camera_info; check distortion_model, or "
                    "calibrate the camera"
                )

    def models(self, points: Doubles) -> bool:
        """Whether the distortion can be undone at these points of the image."""
        back = self.pixels(np.c_[self.rays(points), np.ones(len(points))])
        return bool(np.all(np.abs(back - points) < 0.01 * self.focal_px))

    @property
    def focal_px(self) -> float:
        """In the image's pixels."""
        return float(np.min(self.matrix.diagonal()[:2] / np.asarray(self.scale)))

    def rays(self, points: Doubles) -> Doubles:
        # A box counts from the first pixel's corner, and a calibration from its centre.
        pixels = (np.multiply(points, self.scale) + np.asarray(self.offset) - 0.5)[:, None]
        if self.is_fisheye:
            rays = cv2.fisheye.undistortPoints(pixels, self.matrix, self._coefficients(4))
        else:
            distortion, same = self._coefficients(_RADIAL_COEFFICIENTS), np.eye(3)
            rays = _undistort(
                pixels, self.matrix, distortion, R=same, P=same, criteria=_UNTIL_SETTLED
            )
        return np.asarray(rays[:, 0], dtype=np.float64)

    def pixels(self, points: Doubles) -> Doubles:
        """From points in the optical frame, one to a row, to the image. NaN behind the camera.

        Far outside the view, a lens's distortion may fold a point back into it.
        """
        is_ahead = points[:, 2] > 0
        rays = points / np.where(is_ahead, points[:, 2], 1)[:, None]
        none = np.zeros(3)
        if len(points) and self.is_fisheye:
            bent, _ = cv2.fisheye.projectPoints(
                rays[:, None], none, none, np.eye(3), self._coefficients(4)
            )
            rays[:, :2] = bent[:, 0]
        elif len(points) and self.distortion.any():
            distortion = self._coefficients(_RADIAL_COEFFICIENTS)
            rays[:, :2] = cv2.projectPoints(rays, none, none, np.eye(3), distortion)[0][:, 0]
        on_sensor = rays[:, :2] * self.matrix.diagonal()[:2] + self.matrix[:2, 2]
        pixels = (on_sensor + 0.5 - np.asarray(self.offset)) / np.asarray(self.scale)
        return np.where(is_ahead[:, None], pixels, np.nan)

    def _coefficients(self, count: int) -> Doubles:
        return np.append(self.distortion, np.zeros(count))[:count]


def has_focal_length(matrix: Doubles) -> bool:
    return bool(np.isfinite(matrix).all() and matrix[0, 0] > 0 and matrix[1, 1] > 0)


def _check_principal_point(matrix: Doubles, width: int, height: int) -> None:
    """A lens's axis meets its sensor near the middle, unless the matrix is for another size."""
    centre, size = matrix[:2, 2] + 0.5, np.array((width, height))
    x, y = off = centre / size - 0.5
    # Resizing moves it by the same share both ways.
    is_resized = abs(x - y) < 0.04 and abs(x) > 0.08
    fits_another = (np.abs(centre / _USUAL_SIZES - 0.5) < 0.012).all(axis=1).any()
    # A wide strip may be cut from above or below the middle.
    most_px = 0.045 * size if fits_another else np.maximum(0.11 * size, 0.04 * size.max())
    if is_resized or (np.abs(off) * size > most_px).any():
        raise ZsocError(
            f"the principal point ({matrix[0, 2]:.0f}, {matrix[1, 2]:.0f}) is far from the middle "
            f"of {width}x{height}; give camera_info the calibration of this resolution, or of the "
            "whole sensor with the crop in its roi"
        )
