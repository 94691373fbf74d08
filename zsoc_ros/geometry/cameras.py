"""A camera's model, which takes pixels to rays, and depth that fits its image."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from zsoc_ros.core.arrays import Doubles, Floats
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Geometry
from zsoc_ros.settings import Settings

_FISHEYE = ("equidistant", "fisheye", "kannala_brandt")
_RADIAL = ("plumb_bob", "rational_polynomial")
_RADIAL_COEFFICIENTS = 14
_SATURATED = 2**16 - 1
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
        matrix = np.reshape(info.p, (3, 4))[:, :3] if rectified else np.reshape(info.k, (3, 3))
        matrix = np.array(matrix, dtype=np.float64)
        distortion = np.array([] if rectified else info.d, dtype=np.float64)
        model = info.distortion_model.lower()
        if not (_has_focal_length(matrix) and np.isfinite(distortion).all()):
            raise ZsocError(
                f"camera_info has no usable focal length in {'P' if rectified else 'K'}; "
                "calibrate the camera"
            )
        if distortion.any() and model not in (*_RADIAL, *_FISHEYE):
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
        offset = (region.x_offset, region.y_offset) if region else (0, 0)
        is_fisheye = model in _FISHEYE and len(distortion) > 0
        return cls(matrix, distortion, is_fisheye, np.divide(sensor, (width, height)), offset)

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

    def _coefficients(self, count: int) -> Doubles:
        return np.append(self.distortion, np.zeros(count))[:count]


def depth_in_metres(pixels: np.ndarray, depth_scale: float) -> Floats:
    """Floats are metres already. What is unknown becomes NaN."""
    with np.errstate(over="ignore", invalid="ignore"):
        depth_m = pixels.astype(np.float32)
    if pixels.dtype.kind != "f":
        depth_m[pixels == _SATURATED] = 0
        depth_m *= depth_scale
    depth_m[~(np.isfinite(depth_m) & (depth_m > 0))] = np.nan
    return depth_m


def check_aligned(depth_m: Floats, width: int, height: int) -> None:
    if not same_shape((depth_m.shape[1], depth_m.shape[0]), (width, height)):
        raise ZsocError(
            f"the depth is {depth_m.shape[1]}x{depth_m.shape[0]} and the image {width}x{height}, "
            "which is another view; use depth that is aligned to the image"
        )


def checked_geometry(
    depth: ArrayLike | None,
    camera: Any,
    pose: ArrayLike | None,
    size: tuple[int, int],
    settings: Settings,
) -> Geometry:
    """Take what a Python program gives with a picture, and refuse what would be misread."""
    if depth is not None and camera is None:
        raise ZsocError("depth needs camera: a 3 x 3 intrinsic matrix, or a CameraInfo")
    return Geometry(
        None if depth is None else _checked_depth(depth, size, settings.depth_scale),
        None if camera is None else _checked_camera(camera, size, settings.rectified),
        None if pose is None else _checked_pose(pose),
    )


def _checked_depth(depth: ArrayLike, size: tuple[int, int], depth_scale: float) -> Floats:
    pixels = np.asarray(depth)
    is_depth = pixels.dtype.kind == "f" or pixels.dtype == np.uint16
    if not is_depth or pixels.ndim != 2 or not pixels.size:
        raise ZsocError(
            "depth must be a height x width array of uint16, or of floats in metres, "
            f"not {pixels.dtype} of shape {pixels.shape}"
        )
    depth_m = depth_in_metres(pixels, depth_scale)
    check_aligned(depth_m, *size)
    return depth_m


def _checked_camera(camera: Any, size: tuple[int, int], rectified: bool) -> Camera:
    if hasattr(camera, "distortion_model"):
        return Camera.from_info(camera, *size, rectified=rectified)
    matrix = _square(camera, 3, "camera must be a 3 x 3 intrinsic matrix, or a CameraInfo")
    has_centre = 0 < matrix[0, 2] < size[0] and 0 < matrix[1, 2] < size[1]
    if not (_has_focal_length(matrix) and has_centre and np.array_equal(matrix[2], (0, 0, 1))):
        raise ZsocError(
            "camera must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]] in this image's pixels"
        )
    return Camera(matrix)


def _checked_pose(pose: ArrayLike) -> Doubles:
    wanted = "pose must be a 4 x 4 matrix of a rotation, with the translation in its last column"
    matrix = _square(pose, 4, wanted)
    rotation = matrix[:3, :3]
    is_rotation = np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01)
    if not (is_rotation and np.linalg.det(rotation) > 0 and np.allclose(matrix[3], (0, 0, 0, 1))):
        raise ZsocError(wanted)
    return matrix


def _square(values: ArrayLike, side: int, wanted: str) -> Doubles:
    try:
        matrix = np.array(values, dtype=np.float64).reshape(side, side)
    except (TypeError, ValueError) as error:
        raise ZsocError(wanted) from error
    if not np.isfinite(matrix).all():
        raise ZsocError(wanted)
    return matrix


def _has_focal_length(matrix: Doubles) -> bool:
    return bool(np.isfinite(matrix).all() and matrix[0, 0] > 0 and matrix[1, 1] > 0)
