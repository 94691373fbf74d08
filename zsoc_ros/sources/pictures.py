"""Picture files, and example pictures within their limits."""

import io
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.core.targets import ExampleRequest, check_example_count
from zsoc_ros.files import read_bytes

PICTURE_SUFFIXES = frozenset(
    {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)
MAX_PIXELS = 80_000_000
MAX_SIDE_PX = 30_000
MAX_PICTURE_BYTES = 500_000_000
_LIMIT = f"the limit is {MAX_PIXELS:,} pixels, and {MAX_SIDE_PX:,} a side"
_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP", "GIF")


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES and not path.name.startswith(".")


def check_size(width: int, height: int) -> None:
    if width < 1 or height < 1:
        raise ZsocError(f"the image is empty: {width}x{height}")
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE_PX:
        raise ZsocError(f"the image is {width}x{height}; {_LIMIT}")


def open_picture(content: bytes, formats: tuple[str, ...] = _FORMATS) -> Image.Image:
    """Read the header alone, and refuse a small file that would unpack to a huge picture."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            picture = Image.open(io.BytesIO(content), formats=formats)
    except Image.DecompressionBombError as error:
        raise ZsocError(f"the image is too large; {_LIMIT}") from error
    check_size(*picture.size)
    return picture


def to_8_bits(pixels: np.ndarray) -> Rgb:
    """Keep the top byte of 16-bit pixels, or of the bits that a 10- to 14-bit sensor fills."""
    used_bits = int(pixels.max()).bit_length()
    sensor_bits = max(10, used_bits + used_bits % 2)
    return np.asarray(pixels >> (sensor_bits - 8), dtype=np.uint8)


def decode_picture(content: bytes, *, upright: bool = True) -> Rgb:
    """Decode a whole file. `upright` turns it as its EXIF data says, as a viewer would."""
    # Pillow, because OpenCV fills the missing part of a cut-off JPEG with grey and says nothing.
    try:
        picture = open_picture(content)
        if upright:
            ImageOps.exif_transpose(picture, in_place=True)
        if picture.mode.startswith("I"):
            picture = Image.fromarray(to_8_bits(np.asarray(picture).astype(np.uint16)))
        return np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))
    except UnidentifiedImageError as error:
        raise ZsocError("the data is not a JPEG, PNG or other known kind of picture") from error
    except ZsocError:
        raise
    except Exception as error:  # Pillow's readers pass on whatever bad bytes cause.
        raise ZsocError(f"the picture is damaged: {first_line(error)}") from error


def read_picture(path: Path) -> Rgb:
    content = read_bytes(path, max_bytes=MAX_PICTURE_BYTES)
    try:
        return decode_picture(content)
    except ZsocError as error:
        raise ZsocError(f"{path}: {error}") from error


# The networks see far less, and twenty phone photos would fill a robot's memory.
_KEPT_SIDE_PX = 800


def read_examples(
    label: str, paths: Sequence[Path], distance: float | None, min_score: float | None = None
) -> ExampleRequest:
    """A folder stands for the pictures that lie directly in it."""
    files = [file.absolute() for path in paths for file in _files(path)]
    check_example_count(len(files))
    pictures = [reduced(read_picture(file)) for file in files]
    return replace(ExampleRequest.checked(label, pictures, distance, min_score), paths=tuple(files))


def reduced(rgb: Rgb) -> Rgb:
    picture = Image.fromarray(rgb)
    picture.thumbnail((_KEPT_SIDE_PX, _KEPT_SIDE_PX))
    return np.asarray(picture)


def _files(path: Path) -> list[Path]:
    try:
        if path.is_file():
            return [path]
        files = sorted(filter(is_picture, path.iterdir()))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ZsocError(f"cannot read the example {path}: {cause}") from error
    if not files:
        raise ZsocError(f"{path} holds no picture; name the examples, or their own folder")
    return files
