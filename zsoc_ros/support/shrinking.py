"""Making a picture small enough to store or send."""

import cv2
import numpy as np

from zsoc_ros.core.arrays import Rgb

_JPEG_OPTIONS = cv2.IMWRITE_JPEG_QUALITY, 85, cv2.IMWRITE_JPEG_OPTIMIZE, 1


def fitted(size: tuple[int, int], side_px: int) -> tuple[int, int]:
    """Return the size at which its longer side is no more than `side_px`."""
    share = min(side_px / max(size), 1)
    return max(round(size[0] * share), 1), max(round(size[1] * share), 1)


def shrunk(rgb: Rgb, side_px: int) -> Rgb:
    size = fitted((rgb.shape[1], rgb.shape[0]), side_px)
    return np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), np.uint8)


def as_jpeg(rgb: Rgb) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), _JPEG_OPTIONS)[1].tobytes()
