"""sensor_msgs/Image and CompressedImage to RGB, for rclpy's messages and for those of bags."""

from typing import Any

import cv2
import numpy as np

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.sources.pictures import check_size, decode_picture, to_8_bits

# ROS names a Bayer pattern by its first row, as do these OpenCV constants.
_BAYER = {
    "rggb": cv2.COLOR_BayerRGGB2RGB,
    "bggr": cv2.COLOR_BayerBGGR2RGB,
    "gbrg": cv2.COLOR_BayerGBRG2RGB,
    "grbg": cv2.COLOR_BayerGRBG2RGB,
}
_AT_EITHER_DEPTH: dict[str, tuple[int, int | None]] = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    **{f"bayer_{order}": (1, conversion) for order, conversion in _BAYER.items()},
}
# For each encoding: channels, bytes a channel, and the conversion to RGB.
_LAYOUTS: dict[str, tuple[int, int, int | None]] = {
    **{
        f"{name}{8 * size}": (channels, size, conversion)
        for name, (channels, conversion) in _AT_EITHER_DEPTH.items()
        for size in (1, 2)
    },
    "yuyv": (2, 1, cv2.COLOR_YUV2RGB_YUYV),
    "yuv422_yuy2": (2, 1, cv2.COLOR_YUV2RGB_YUYV),
    "uyvy": (2, 1, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422": (2, 1, cv2.COLOR_YUV2RGB_UYVY),
    "nv12": (1, 1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": (1, 1, cv2.COLOR_YUV2RGB_NV21),
}


def stamp_ns(header: Any) -> int:
    return int(header.stamp.sec) * NS_PER_S + int(header.stamp.nanosec)


def decode_message(message: Any) -> Rgb:
    """Decode either kind of message. The result may share the message's memory."""
    return _decode_raw(message) if hasattr(message, "encoding") else _decode_compressed(message)


def read_pixels(message: Any, dtype: str, channels: int, rows: int) -> np.ndarray:
    """View a raw image as rows x width x channels, without its padding."""
    check_size(message.width, message.height)
    pixel = np.dtype(dtype).newbyteorder(">" if message.is_bigendian else "<")
    row_bytes = message.width * channels * pixel.itemsize
    data = np.frombuffer(message.data, dtype=np.uint8)
    size = f"{message.width}x{message.height} {message.encoding}"
    if message.step < row_bytes:
        raise ZsocError(
            f"a row of a {size} image has {row_bytes} bytes, but step is {message.step}"
        )
    if len(data) < rows * message.step:
        raise ZsocError(
            f"the data of a {size} image is too short: {len(data)} bytes of {rows * message.step}"
        )
    strides = message.step, channels * pixel.itemsize, pixel.itemsize
    return np.ndarray((rows, message.width, channels), pixel, data, strides=strides)


def _decode_raw(message: Any) -> Rgb:
    encoding = message.encoding.lower()
    if encoding not in _LAYOUTS:
        raise ZsocError(
            f"the encoding '{message.encoding[:40]}' is not supported; publish rgb, bgr, rgba, "
            "bgra, mono or bayer at 8 or 16 bits, yuyv, uyvy, nv12 or nv21"
        )
    channels, size, conversion = _LAYOUTS[encoding]
    # NV images keep their colour in half as many rows again.
    rows = message.height * 3 // 2 if encoding.startswith("nv") else message.height
    pixels = read_pixels(message, f"u{size}", channels, rows)
    if size == 2:
        pixels = to_8_bits(pixels)
    if conversion is None:
        return pixels
    try:
        rgb = np.asarray(cv2.cvtColor(pixels, conversion), dtype=np.uint8)
    except cv2.error:
        rgb = pixels
    if rgb.shape != (message.height, message.width, 3):
        raise ZsocError(f"a {encoding} image cannot be {message.width}x{message.height}")
    return rgb


def _decode_compressed(message: Any) -> Rgb:
    kind = message.format.lower()
    if "compresseddepth" in kind:
        raise ZsocError(f"the format '{message.format[:60]}' is depth; use the colour topic")
    try:
        # Not turned upright: boxes must match the pixels that other subscribers get.
        rgb = decode_picture(bytes(message.data), upright=False)
    except ZsocError as error:
        raise ZsocError(f"cannot decode the format '{message.format[:60]}': {error}") from error
    # image_transport compresses a Bayer mosaic as if it were a grey picture.
    order = kind.removeprefix("bayer_")[:4]
    if kind.startswith("bayer_") and order in _BAYER and "bgr8" not in kind:
        return np.asarray(cv2.cvtColor(rgb[..., 0], _BAYER[order]), dtype=np.uint8)
    return rgb
