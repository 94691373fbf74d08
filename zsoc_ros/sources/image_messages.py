"""sensor_msgs/Image and CompressedImage to RGB, for rclpy's messages and for those of bags."""

import re
import struct
import zlib
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

import cv2
import numpy as np

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.sources.compression import MAX_INFLATED_BYTES, ZSTD_MAGIC, inflate
from zsoc_ros.sources.pictures import check_size, decode_picture, open_picture, to_8_bits

# ROS names a pattern by its first row, and OpenCV by the second row's second and third pixels.
# OpenCV's constants in ROS's order came only after Ubuntu 22.04's release of it.
_BAYER = {
    "bayer_rggb": cv2.COLOR_BayerBG2RGB,
    "bayer_bggr": cv2.COLOR_BayerRG2RGB,
    "bayer_gbrg": cv2.COLOR_BayerGR2RGB,
    "bayer_grbg": cv2.COLOR_BayerGB2RGB,
}
# For each order of channels: their number, and the conversion to RGB.
_ORDERS: dict[str, tuple[int, int | None]] = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    **{order: (1, conversion) for order, conversion in _BAYER.items()},
    **dict.fromkeys(("yuyv", "yuy2", "yuv422_yuy2"), (2, cv2.COLOR_YUV2RGB_YUYV)),
    **dict.fromkeys(("uyvy", "yuv422"), (2, cv2.COLOR_YUV2RGB_UYVY)),
}
_PLANAR = {"nv12": cv2.COLOR_YUV2RGB_NV12, "nv21": cv2.COLOR_YUV2RGB_NV21, "nv24": None}
_PLANAR |= dict.fromkeys(("i420", "yuv420"), cv2.COLOR_YUV2RGB_I420)
# cv_bridge's passthrough names only the type, and OpenCV's order goes without saying.
_OPENCV_ORDERS = {"1": "mono", "3": "bgr", "4": "bgra"}
# BT.601 with studio swing, as OpenCV has it for the other YUV layouts.
_YUV_TO_RGB = np.array([[1.164, 0, 1.596], [1.164, -0.392, -0.813], [1.164, 2.017, 0]])
# zstd_image_transport's header: height, width, byte order, step and the encoding's length.
_ZSTD_HEADER = struct.Struct("<IIBII")


class DecodedImage(NamedTuple):
    """A picture that has been taken out of a stream of video. It stands in for a message."""

    header: Any
    format: str
    size_bytes: int
    to_rgb: Callable[[], Rgb]


def stamp_ns(header: Any) -> int:
    return int(header.stamp.sec) * NS_PER_S + int(header.stamp.nanosec)


def size_bytes(message: Any) -> int:
    return message.size_bytes if isinstance(message, DecodedImage) else len(message.data)


def encoding_of(message: Any) -> str:
    return str(message.encoding if hasattr(message, "encoding") else message.format)


def decode_message(message: Any) -> Rgb:
    """Decode any kind of message. The result may share the message's memory."""
    if isinstance(message, DecodedImage):
        return message.to_rgb()
    message = unzipped(message)
    return _decode_raw(message) if hasattr(message, "encoding") else _decode_compressed(message)


def unzipped(message: Any) -> Any:
    """Return the raw image in a message of zstd_image_transport, and any other as it is."""
    if hasattr(message, "encoding") or message.format != "zstd":
        return message
    content = bytes(message.data)
    try:
        height, width, is_bigendian, step, length = _ZSTD_HEADER.unpack_from(content)
        start = _ZSTD_HEADER.size + length
        encoding, packed = content[_ZSTD_HEADER.size : start].decode(), content[start:]
        if packed.startswith(ZSTD_MAGIC):
            data = inflate(packed, "zstd")
        else:  # Despite its name, the plugin has mostly written gzip.
            data = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(packed, MAX_INFLATED_BYTES)
    except Exception as error:  # Each decompressor has an error of its own.
        raise ZsocError(f"cannot decode the format 'zstd': {first_line(error)}") from error
    layout = {"height": height, "width": width, "is_bigendian": is_bigendian, "step": step}
    return SimpleNamespace(encoding=encoding, data=data, **layout)


def opencv_type(encoding: str) -> tuple[str, str] | None:
    """Return the NumPy type and the channels of an encoding such as 16UC1."""
    parts = re.fullmatch(r"(8[us]|16[us]|32[sf]|64f)c(\d?)", encoding.lower())
    if parts is None:
        return None
    return f"{parts[1][-1].replace('s', 'i')}{int(parts[1][:-1]) // 8}", parts[2] or "1"


def read_pixels(message: Any, dtype: str, channels: int) -> np.ndarray:
    """View a raw image as height x width x channels, without its padding."""
    check_size(message.width, message.height)
    pixel = np.dtype(dtype).newbyteorder(">" if message.is_bigendian else "<")
    row_bytes = message.width * channels * pixel.itemsize
    data = _rows(message, message.height, row_bytes, message.step)
    strides = message.step, channels * pixel.itemsize, pixel.itemsize
    return np.ndarray((message.height, message.width, channels), pixel, data, strides=strides)


def decode_deep_picture(content: bytes) -> np.ndarray:
    """Decode a PNG or a TIFF with all its bits, and its channels in OpenCV's order."""
    try:
        # OpenCV does not bound the size, and would print its own words about a broken PNG.
        open_picture(content, ("PNG", "TIFF")).verify()
        pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    except ZsocError:
        raise
    except Exception as error:  # Pillow's readers pass on whatever bad bytes cause.
        raise ZsocError(f"the picture is damaged: {first_line(error)}") from error
    if pixels is None:
        raise ZsocError("the picture is damaged")
    return pixels


def to_rgb(pixels: np.ndarray, order: str) -> Rgb:
    """`order` names the channels, as in an encoding."""
    height, width = pixels.shape[:2]
    if pixels.dtype != np.uint8:
        pixels = to_8_bits(pixels)
    if (conversion := _ORDERS[order][1]) is None:
        return pixels
    return _converted(pixels, conversion, order, width, height)


def _converted(pixels: np.ndarray, conversion: int, name: str, width: int, height: int) -> Rgb:
    # Two pixels share their colour. Given half a pair, OpenCV 4.5.4 writes past its buffer.
    has_half_a_pair = pixels.shape[2:] == (2,) and width % 2
    try:
        rgb = pixels if has_half_a_pair else np.asarray(cv2.cvtColor(pixels, conversion), np.uint8)
    except cv2.error:
        rgb = pixels
    if rgb.shape != (height, width, 3):
        raise ZsocError(f"a {name} image cannot be {width}x{height}")
    return rgb


def _rows(message: Any, rows: int, row_bytes: int, step: int) -> np.ndarray:
    data = np.frombuffer(message.data, dtype=np.uint8)
    size = f"{message.width}x{message.height} {message.encoding}"
    if step < row_bytes:
        raise ZsocError(f"a row of a {size} image has {row_bytes} bytes, but step is {step}")
    if len(data) < rows * step:
        raise ZsocError(
            f"the data of a {size} image is too short: {len(data)} bytes of {rows * step}"
        )
    return data[: rows * step].reshape(rows, step)


def _layout(encoding: str) -> tuple[str, str] | None:
    """Return the order of an encoding's channels, and their NumPy type."""
    if (typed := opencv_type(encoding)) and typed[1] in _OPENCV_ORDERS:
        return _OPENCV_ORDERS[typed[1]], typed[0]
    if encoding in _ORDERS and _ORDERS[encoding][0] == 2:
        return encoding, "u1"
    # Sensors of 10 to 14 bits take two bytes a value. Y is RealSense's name for mono.
    named = re.fullmatch(r"([a-z_]+)(8|1[0246])", re.sub(r"^y(?=\d)", "mono", encoding))
    if named and named[1] in _ORDERS and _ORDERS[named[1]][0] != 2:
        return named[1], "u1" if named[2] == "8" else "u2"
    return None


def _decode_raw(message: Any) -> Rgb:
    encoding = message.encoding.lower()
    if encoding in _PLANAR:
        return _decode_planar(message, encoding)
    if encoding in ("mjpeg", "mjpg", "jpeg"):
        return _decode_compressed(SimpleNamespace(format=encoding, data=message.data))
    if (layout := _layout(encoding)) is None:
        raise ZsocError(
            f"the encoding '{message.encoding[:40]}' is not supported; publish rgb, bgr, rgba, "
            "bgra, mono or bayer at 8 or 16 bits, yuyv, uyvy, nv12, nv21 or nv24"
        )
    order, dtype = layout
    return to_rgb(read_pixels(message, dtype, _ORDERS[order][0]), order)


def _decode_planar(message: Any, encoding: str) -> Rgb:
    """The colour follows the brightness, in half as many rows again, or for nv24 twice as many."""
    width, height, step, conversion = message.width, message.height, message.step, _PLANAR[encoding]
    check_size(width, height)
    rows = 3 * height if conversion is None else 3 * height // 2
    # Some drivers give as the step a row's share of all the planes.
    if len(message.data) == step * height == rows * width:
        step = width
    planes = _rows(message, rows, width, step)
    if conversion is None:
        colour = planes[height:].reshape(height, 2 * step)[:, : 2 * width].reshape(height, width, 2)
        yuv = np.dstack([planes[:height, :width], colour]) - np.array([16, 128, 128], np.float32)
        return np.asarray(cv2.transform(yuv, _YUV_TO_RGB).round().clip(0, 255), dtype=np.uint8)
    if conversion == cv2.COLOR_YUV2RGB_I420:  # Its two colour planes are padded by half as much.
        return _converted(planes, conversion, encoding, step, height)[:, :width]
    return _converted(planes[:, :width], conversion, encoding, width, height)


def _decode_compressed(message: Any) -> Rgb:
    """image_transport writes the format as `ORIGINAL; CODEC compressed STORED`."""
    described = message.format.lower()
    if "compresseddepth" in described:
        raise ZsocError(f"the format '{message.format[:60]}' is depth; use the colour topic")
    original, _, rest = described.partition(";")
    stored = rest.partition("compressed")[2].strip()
    # Where nothing is said to be stored, the original was handed to OpenCV as it was. Other
    # publishers leave that out of a proper colour JPEG or PNG.
    if not stored and ("tiff" in rest or original.startswith("bayer")):
        stored = original
    order = (_layout(stored) or ("", ""))[0]
    content = bytes(message.data)
    try:
        if _is_deep(content):
            pixels = decode_deep_picture(content)
            rgb = to_rgb(pixels, "mono" if pixels.ndim == 2 else "bgr")
        else:  # Not turned upright: boxes must match the pixels that other subscribers get.
            rgb = decode_picture(content, upright=False)
    except ZsocError as error:
        raise ZsocError(f"cannot decode the format '{message.format[:60]}': {error}") from error
    if order in _BAYER and np.array_equal(rgb[..., 0], rgb[..., 2]):
        return to_rgb(rgb[..., 0], order)
    return to_rgb(rgb, "bgr") if order.startswith("rgb") else rgb


def _is_deep(content: bytes) -> bool:
    """Whether it may have over 8 bits a channel: a TIFF, or a PNG whose header says so."""
    is_png = content.startswith(b"\x89PNG")
    return content[24:25] == b"\x10" if is_png else content.startswith((b"II*\0", b"MM\0*"))
