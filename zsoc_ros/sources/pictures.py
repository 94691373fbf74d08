"""Picture files, and example pictures within their limits."""

import io
import logging
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, TiffImagePlugin, UnidentifiedImageError

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError, explain_import, first_line
from zsoc_ros.core.targets import ExampleRequest, check_example_count
from zsoc_ros.support.files import read_bytes

PICTURE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".heic", ".heif", ".hif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".pbm"}
    | {".pfm", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}
)
MAX_PIXELS = 80_000_000
MAX_SIDE_PX = 30_000
MAX_PICTURE_BYTES = 500_000_000
_LIMIT = f"the limit is {MAX_PIXELS:,} pixels, and {MAX_SIDE_PX:,} a side"
_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP", "GIF", "JPEG2000", "AVIF")
# A picture that would fill less of 8 bits than this is stretched, but sensor noise is not.
_FLAT, _LEAST_COUNTS = 64, 64

log = logging.getLogger(__name__)


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES and not path.name.startswith(".")


def check_size(width: int, height: int) -> None:
    if width < 1 or height < 1:
        raise ZsocError(f"the image is empty: {width}x{height}")
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE_PX:
        raise ZsocError(f"the image is {width}x{height}; {_LIMIT}")


def open_picture(content: bytes, formats: tuple[str, ...] = _FORMATS) -> Image.Image:
    """Read the header alone, and refuse a small file that would unpack to a huge picture."""
    if "AVIF" in formats and content[4:8] == b"ftyp":  # The container that both are in.
        formats = (*formats, _heif_format())
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            picture = Image.open(io.BytesIO(content), formats=formats)
    except Image.DecompressionBombError as error:
        raise ZsocError(f"the image is too large; {_LIMIT}") from error
    check_size(*picture.size)
    return picture


@cache
def _heif_format() -> str:
    # Loaded late, since its codecs take tens of megabytes that a camera's JPEG does not need.
    try:
        import pillow_heif
    except ImportError as error:
        raise ZsocError(explain_import(error)) from error
    pillow_heif.register_heif_opener()
    return "HEIF"


def to_8_bits(pixels: np.ndarray) -> Rgb:
    """Keep the top bits that the sensor fills. Stretch a narrow range, as of a thermal camera."""
    with np.errstate(over="ignore", invalid="ignore"):
        values = pixels.astype(np.float32)
    step = max(len(values) // 128, 1) | 1  # Odd, to take in every colour of a mosaic.
    colours = np.atleast_3d(values)[::step, ::step, :3]
    known = colours[np.isfinite(colours)]
    low, high = np.percentile(known, [0.5, 99.5]).tolist() if len(known) else (0.0, 0.0)
    if pixels.dtype.kind == "f":
        top, least_span = 1.0 if high <= 1 else 255.0, 0.01
    else:
        bits = int(known.max()).bit_length()
        top, least_span = 2.0 ** max(10, bits + bits % 2), _LEAST_COUNTS
    if low < 0 or high > top or 0 < (high - low) / top * 256 < _FLAT:
        offset, gain = low, 255 / max(high - low, least_span)
    else:
        offset, gain = 0.0, 256 / top
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(np.nan_to_num((values - offset) * gain).clip(0, 255), dtype=np.uint8)


def decode_picture(content: bytes, *, upright: bool = True) -> Rgb:
    """Decode a whole file. `upright` turns it as its EXIF data says, as a viewer would."""
    # Pillow, because OpenCV fills the missing part of a cut-off JPEG with grey and says nothing.
    try:
        picture = open_picture(content)
        if upright:
            ImageOps.exif_transpose(picture, in_place=True)
        if picture.mode.startswith(("I", "F")):
            picture = Image.fromarray(to_8_bits(np.asarray(picture)))
        return np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))
    except UnidentifiedImageError as error:
        if content[:4] in TiffImagePlugin.PREFIXES:
            raise ZsocError(
                "the TIFF is damaged, or has 64-bit or colour floats; save it as 8- or 16-bit"
            ) from error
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
        entries = sorted(each for each in path.iterdir() if not each.name.startswith("."))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ZsocError(f"cannot read the example {path}: {cause}") from error
    if not (files := list(filter(is_picture, entries))):
        raise ZsocError(f"{path} holds no picture; name the examples, or their own folder")
    warn_of_skipped([each for each in entries if not is_picture(each)], "not a picture")
    return files


def warn_of_skipped(paths: Sequence[Path], reason: str) -> None:
    """One line, however many the files."""
    if paths:
        more = f" and {len(paths) - 3} more" if len(paths) > 3 else ""
        log.warning(
            "Skipped %d (%s): %s%s", len(paths), reason, ", ".join(map(str, paths[:3])), more
        )
