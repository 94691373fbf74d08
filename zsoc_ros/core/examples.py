"""A target that is shown by example, in place of being named."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import checked_rgb
from zsoc_ros.core.labels import checked_min_score, clean_label

MAX_EXAMPLES = 20
LEAST_SIDE_PX = 16
VIEWS = ("frame", "crop", "subject")
"""Of one example: as a whole frame is embedded, as a box's crop is, and its main object alone."""


@dataclass(frozen=True, eq=False)
class ExampleRequest:
    """As the user states it."""

    label: str
    pictures: tuple[Rgb, ...] = ()
    distance: float | None = None
    min_score: float | None = None
    crops: tuple[Floats, ...] = ()
    """Examples that are embedded already, such as a track's."""
    paths: tuple[Path, ...] = ()
    """Of `pictures`, if they came from files."""
    remark: str = ""
    """Where `distance` came from, or why there is none."""
    negatives: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def checked(
        cls,
        label: str,
        pictures: Sequence[Rgb] = (),
        distance: float | None = None,
        min_score: float | None = None,
        *,
        crops: Sequence[Floats] = (),
    ) -> "ExampleRequest":
        """As in the service, 0 stands for a `distance` or a `min_score` that is not given."""
        label = clean_label(label)
        if isinstance(pictures, np.ndarray) and pictures.ndim == 3:
            pictures = [pictures]
        check_example_count(len(pictures) + len(crops))
        arrays = tuple(map(checked_rgb, pictures))
        for number, rgb in enumerate(arrays, start=1):
            if min(rgb.shape[:2]) < LEAST_SIDE_PX:
                raise ZsocError(
                    f"example {number} is {rgb.shape[1]}x{rgb.shape[0]}; "
                    f"use at least {LEAST_SIDE_PX} pixels a side"
                )
        distance, min_score = checked_distance(distance), checked_min_score(min_score)
        return cls(label, arrays, distance, min_score, tuple(crops))


@dataclass(frozen=True, eq=False)
class ExampleTarget:
    """A name with all that deciding by image distance needs."""

    label: str
    vectors: Floats
    """Examples x `VIEWS` x the embedding's length."""
    distance: float
    min_score: float | None
    note: str
    """How the examples were cropped, and what is doubtful about them."""
    paths: tuple[Path, ...] = ()
    negatives: ClassVar[tuple[str, ...]] = ()
    source: ClassVar[Literal["examples"]] = "examples"


def check_example_count(count: int) -> None:
    if not 1 <= count <= MAX_EXAMPLES:
        raise ZsocError(f"give from 1 to {MAX_EXAMPLES} examples, not {count}")


def checked_distance(distance: float | None) -> float | None:
    if distance is not None and not 0 <= distance <= 2:
        raise ZsocError(f"distance must be from 0 to 2, not {distance:g}; see zsoc threshold")
    return distance or None
