"""Example pictures, from files or from a request, within limits."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.examples import ExampleRequest, check_example_count
from zsoc_ros.sources.pictures import is_picture, read_picture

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
