"""The depth, camera and pose that a Python program gives with a picture."""

import logging
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from zsoc_ros.core.arrays import Doubles, Floats, Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Geometry
from zsoc_ros.geometry.agreement import DISAGREEMENT, Agreement
from zsoc_ros.geometry.cameras import Camera, has_focal_length
from zsoc_ros.geometry.depth import DepthUnits, check_same_view
from zsoc_ros.settings import Settings

log = logging.getLogger(__name__)


class GivenGeometry:
    """One camera's frames, in order."""

    def __init__(self) -> None:
        self._agreement = Agreement()
        self._units: DepthUnits | None = None

    def checked(
        self,
        rgb: Rgb,
        stamp_ns: int | None,
        depth: ArrayLike | None,
        camera: Any,
        pose: ArrayLike | None,
        settings: Settings,
    ) -> Geometry:
        """Refuse what would be misread."""
        if depth is not None and camera is None:
            raise ZsocError("depth needs camera: a 3 x 3 intrinsic matrix, or a CameraInfo")
        size = rgb.shape[1], rgb.shape[0]
        self._units = self._units or DepthUnits(settings.depth_scale)
        depth_m = None if depth is None else _checked_depth(depth, size, self._units)
        geometry = Geometry(
            depth_m,
            None if camera is None else _checked_camera(camera, size, settings.rectified),
            None if pose is None else _checked_pose(pose),
            is_withheld=depth is not None and depth_m is None,
        )
        was_broken = self._agreement.is_broken
        self._agreement.add(rgb, geometry, stamp_ns or 0)
        if not self._agreement.is_broken:
            return geometry
        if not was_broken:
            log.warning("no positions: %s", DISAGREEMENT)
        return self._agreement.withheld


def _checked_depth(depth: ArrayLike, size: tuple[int, int], units: DepthUnits) -> Floats | None:
    pixels = np.asarray(depth)
    is_depth = pixels.dtype.kind == "f" or pixels.dtype == np.uint16
    if not is_depth or pixels.ndim != 2 or not pixels.size:
        raise ZsocError(
            "depth must be a height x width array of uint16, or of floats in metres, "
            f"not {pixels.dtype} of shape {pixels.shape}"
        )
    check_same_view(pixels, *size)
    try:
        depth_m, caution = units.in_metres(pixels)
    except ZsocError as error:  # A covered sensor is no fault of the program's.
        _warn_once(f"no positions: {error}")
        return None
    _warn_once(caution)
    return depth_m


def _checked_camera(camera: Any, size: tuple[int, int], rectified: bool) -> Camera:
    if hasattr(camera, "distortion_model"):
        return Camera.from_info(camera, *size, rectified=rectified)
    matrix = _square(camera, 3, "camera must be a 3 x 3 intrinsic matrix, or a CameraInfo")
    has_centre = 0 < matrix[0, 2] < size[0] and 0 < matrix[1, 2] < size[1]
    if not (has_focal_length(matrix) and has_centre and np.array_equal(matrix[2], (0, 0, 1))):
        raise ZsocError(
            "camera must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]] in this image's pixels"
        )
    model = Camera(matrix)
    model.check(*size)
    return model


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


@lru_cache(maxsize=64)
def _warn_once(text: str) -> None:
    if text:
        log.warning("%s", text)
