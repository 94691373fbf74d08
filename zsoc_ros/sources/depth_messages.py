"""Depth images to metres, for rclpy's messages and for those of bags."""

import struct
from typing import Any

import numpy as np
from PIL import UnidentifiedImageError

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.geometry.cameras import depth_in_metres
from zsoc_ros.sources.image_messages import read_pixels
from zsoc_ros.sources.pictures import open_picture

_TYPES = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4", "64fc1": "f8"}
# compressed_depth_image_transport's header: a format, and two numbers that undo its quantising.
_HEADER = struct.Struct("<iff")
_PNG_MAGIC = b"\x89PNG"


def decode_depth(message: Any, depth_scale: float) -> Floats:
    """Return metres, with NaN where the depth is unknown."""
    pixels = _raw(message) if hasattr(message, "encoding") else _compressed(message)
    return depth_in_metres(pixels, depth_scale)


def _raw(message: Any) -> np.ndarray:
    dtype = _TYPES.get(message.encoding.lower())
    if dtype is None:
        raise ZsocError(
            f"the encoding '{message.encoding[:40]}' is not depth; use a topic of 16UC1 or 32FC1"
        )
    return read_pixels(message, dtype, 1, message.height)[..., 0]


def _compressed(message: Any) -> np.ndarray:
    kind, content = message.format.lower(), bytes(message.data)
    if content.startswith(_PNG_MAGIC):
        return _png(content)
    if "compresseddepth" not in kind or "rvl" in kind:
        raise ZsocError(
            f"depth in the format '{message.format[:60]}' is not supported; "
            "use raw depth, or compressedDepth with the format png"
        )
    pixels = _png(content[_HEADER.size :])
    if not kind.startswith("32f"):
        return pixels
    _, numerator, offset = _HEADER.unpack_from(content)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(pixels > 0, numerator / (pixels - offset), np.nan)


def _png(content: bytes) -> np.ndarray:
    try:
        picture = open_picture(content, ("PNG",))
        if not picture.mode.startswith("I"):
            raise ZsocError("the PNG has 8 bits a pixel, so it is not depth; use the depth topic")
        return np.asarray(picture)
    except UnidentifiedImageError as error:
        raise ZsocError("the compressed depth holds no PNG") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise ZsocError(f"the compressed depth is damaged: {first_line(error)}") from error
