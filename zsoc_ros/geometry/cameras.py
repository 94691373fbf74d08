"""sensor_msgs/CameraInfo as a way from pixels to rays."""

from typing import Any

import cv2
import numpy as np

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.geometry.transforms import Doubles

_FISHEYE = ("equidistant", "fisheye", "kannala_brandt")
_RADIAL = ("plumb_bob", "rational_polynomial")
_RADIAL_COEFFICIENTS = 14
# OpenCV's usual five rounds are too few near the edge of a wide lens.
_UNTIL_SETTLED = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-6
# OpenCV 5 has merged the two.
_undistort: Any = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)


def same_shape(first: tuple[int, int], second: tuple[int, int]) -> bool:
    """Whether one width and height could be the other, resized and rounded."""
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) < 0.02


class Lens:
    """For an image of one size, which may be binned, a region of the sensor, or resized."""

    def __init__(self, info: Any, width: int, height: int, *, rectified: bool) -> None:
        matrix = np.reshape(info.p, (3, 4))[:, :3] if rectified else np.reshape(info.k, (3, 3))
        self._matrix = np.array(matrix, dtype=np.float64)
        self._distortion = np.array([] if rectified else info.d, dtype=np.float64)
        self._model = info.distortion_model.lower()
        is_finite = np.isfinite([*self._matrix.flat, *self._distortion]).all()
        if not (is_finite and self._matrix[0, 0] > 0 and self._matrix[1, 1] > 0):
            raise ZsocError(
                f"camera_info has no usable focal length in {'P' if rectified else 'K'}; "
                "calibrate the camera"
            )
        if self._distortion.any() and self._model not in (*_RADIAL, *_FISHEYE):
            raise ZsocError(
                f"the distortion model '{info.distortion_model[:40]}' is not supported; "
                "use a rectified image, and set rectified"
            )
        region = info.roi if info.roi.width and info.roi.height else None
        # A region and the matrix are in the sensor's own pixels, before binning.
        sensor = (region or info).width, (region or info).height
        binned = sensor[0] // max(info.binning_x, 1), sensor[1] // max(info.binning_y, 1)
        if not (min(binned) and same_shape(binned, (width, height))):
            raise ZsocError(
                f"camera_info is for {binned[0]}x{binned[1]}, but the image is {width}x{height}; "
                "use this image's camera_info"
            )
        self._scale = np.divide(sensor, (width, height))
        self._offset = (region.x_offset, region.y_offset) if region else (0, 0)

    def rays(self, points: Doubles) -> Doubles:
        # A box counts from the first pixel's corner, and a calibration from its centre.
        pixels = (points * self._scale + self._offset - 0.5)[:, None]
        if self._model in _FISHEYE and len(self._distortion):
            rays = cv2.fisheye.undistortPoints(pixels, self._matrix, self._coefficients(4))
        else:
            distortion, same = self._coefficients(_RADIAL_COEFFICIENTS), np.eye(3)
            rays = _undistort(
                pixels, self._matrix, distortion, R=same, P=same, criteria=_UNTIL_SETTLED
            )
        return np.asarray(rays[:, 0], dtype=np.float64)

    def _coefficients(self, count: int) -> Doubles:
        return np.append(self._distortion, np.zeros(count))[:count]
