"""Picture files."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError, first_line

PICTURE_SUFFIXES = frozenset(
    {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)
MAX_PIXELS = 80_000_000
_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP", "GIF")


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES and not path.name.startswith(".")


def check_size(width: int, height: int) -> None:
    if width < 1 or height < 1:
        raise ZsocError(f"the image is empty: {width}x{height}")
    if width * height > MAX_PIXELS:
        raise ZsocError(f"the image is {width}x{height}; the limit is {MAX_PIXELS:,} pixels")


def to_8_bits(pixels: np.ndarray) -> Rgb:
    """Keep the top byte of 16-bit pixels, or of the bits that a 10- to 14-bit sensor fills."""
    used_bits = int(pixels.max()).bit_length()
    sensor_bits = max(10, used_bits + used_bits % 2)
    return np.asarray(pixels >> (sensor_bits - 8), dtype=np.uint8)


def decode_picture(content: bytes, *, upright: bool = True) -> Rgb:
    """Decode a whole file. `upright` turns it as its EXIF data says, as a viewer would."""
    # Pillow, because OpenCV fills the missing part of a cut-off JPEG with grey and says nothing.
    try:
        picture: Image.Image = Image.open(io.BytesIO(content), formats=_FORMATS)
        check_size(*picture.size)
        if upright:
            picture = ImageOps.exif_transpose(picture)
        if picture.mode.startswith("I"):
            picture = Image.fromarray(to_8_bits(np.asarray(picture).astype(np.uint16)))
        return np.asarray(picture.convert("RGB"))
    except UnidentifiedImageError as error:
        raise ZsocError("the data is not a JPEG, PNG or other known kind of picture") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ZsocError(f"the picture is damaged: {first_line(error)}") from error


def read_picture(path: Path) -> Rgb:
    try:
        return decode_picture(path.read_bytes())
    except OSError as error:
        raise ZsocError(f"cannot read {path}: {error.strerror}") from error
    except ZsocError as error:
        raise ZsocError(f"{path}: {error}") from error
