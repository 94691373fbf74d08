"""Depth images to their pixels, for rclpy's messages and for those of bags."""

import struct
from typing import Any

import numpy as np

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.sources.image_messages import decode_deep_picture, opencv_type, read_pixels, unzipped
from zsoc_ros.sources.pictures import check_size

_OTHER_NAMES = {"mono16": "16uc1", "z16": "16uc1"}
# compressed_depth_image_transport's header: a format, and two numbers that undo its quantising.
_HEADER = struct.Struct("<iff")
_RVL_SIZE = struct.Struct("<II")
_PICTURE_MAGICS = (b"\x89PNG", b"II*\0", b"MM\0*")


def depth_pixels(message: Any) -> np.ndarray:
    """Return height x width values, in the camera's own unit."""
    message = unzipped(message)
    return _raw(message) if hasattr(message, "encoding") else _compressed(message)


def _raw(message: Any) -> np.ndarray:
    encoding = message.encoding.lower()
    dtype, channels = opencv_type(_OTHER_NAMES.get(encoding, encoding)) or ("u1", "")
    if channels != "1" or np.dtype(dtype).itemsize == 1:
        raise ZsocError(
            f"the encoding '{message.encoding[:40]}' is not depth; use a topic of 16UC1 or 32FC1"
        )
    return read_pixels(message, dtype, 1)[..., 0]


def _compressed(message: Any) -> np.ndarray:
    described, content = message.format.lower(), bytes(message.data)
    if content.startswith(_PICTURE_MAGICS):
        return _picture(content)
    body = content[_HEADER.size :]
    if "rvl" in described:
        pixels = _rvl(body)
    elif body.startswith(_PICTURE_MAGICS):
        pixels = _picture(body)
    elif "compresseddepth" in described:
        raise ZsocError("the compressed depth holds no PNG")
    else:
        raise ZsocError(
            f"the format '{message.format[:60]}' does not keep distances; "
            "use raw depth, or compressedDepth"
        )
    if not described.startswith("32f"):
        return pixels
    _, numerator, offset = _HEADER.unpack_from(content)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(pixels > 0, numerator / (pixels - offset), np.nan)


def _picture(content: bytes) -> np.ndarray:
    pixels = decode_deep_picture(content)
    if pixels.ndim != 2 or pixels.itemsize == 1:
        raise ZsocError("the picture has colour or 8 bits a pixel, so it is not depth")
    return pixels


def _rvl(content: bytes) -> np.ndarray:
    """Wilson's RVL: a count of zeros, a count of other pixels and their differences, repeated."""
    damaged = ZsocError("the RVL depth is damaged")
    if len(content) < _RVL_SIZE.size:
        raise damaged
    width, height = _RVL_SIZE.unpack_from(content)
    check_size(width, height)
    numbers = _rvl_numbers(content[_RVL_SIZE.size :])
    is_filled, is_difference = np.zeros(width * height, bool), np.zeros(len(numbers), bool)
    read = done = 0
    while done < len(is_filled) and read + 2 <= len(numbers):
        zeros, count = numbers[read : read + 2].tolist()
        is_filled[done + zeros : done + zeros + count] = True
        is_difference[read + 2 : read + 2 + count] = True
        read, done = read + 2 + count, done + zeros + count
    if done != len(is_filled) or read > len(numbers):
        raise damaged
    zigzag, pixels = numbers[is_difference], np.zeros(width * height, np.uint16)
    pixels[is_filled] = np.cumsum((zigzag >> 1) ^ -(zigzag & 1))
    return pixels.reshape(height, width)


def _rvl_numbers(content: bytes) -> np.ndarray:
    """A number is three bits a nibble, lowest first. A nibble's top bit says that more follow."""
    words = np.frombuffer(content, "<u4", len(content) // 4)
    nibbles = (words[:, None] >> np.arange(28, -1, -4, dtype=np.uint32)).ravel() & 15
    ends = np.flatnonzero(nibbles < 8) + 1
    if not len(ends):
        return ends
    lengths = np.diff(ends, prepend=0)
    places = np.arange(ends[-1]) - np.repeat(ends - lengths, lengths)
    digits = (nibbles[: ends[-1]] & 7).astype(np.int64) << 3 * places.clip(max=10)
    return np.asarray(np.add.reduceat(digits, ends - lengths))
