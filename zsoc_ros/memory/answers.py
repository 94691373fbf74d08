"""A question to the memory, and what comes back."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.geometry.approach import FARTHEST_STANDOFF_M, Approach
from zsoc_ros.geometry.positions import Point
from zsoc_ros.memory.corrections import Correction

ORDERS = ("surest", "nearest", "latest")


@dataclass(frozen=True)
class Question:
    """All of a recall but its targets."""

    order: str = "surest"
    point: Point | None = None
    radius_m: float | None = None
    standoff_m: float = 1.0
    id: str = ""
    """Only this object."""
    limit: int = 0
    """For each label's answers, and for its maybes. 0 is none."""
    room: str = ""

    def __post_init__(self) -> None:
        if self.order not in ORDERS:
            raise ZsocError(f"order must be one of {', '.join(ORDERS)}, not {self.order[:40]!r}")
        if self.point is not None and not (np.shape(self.point) == (3,) and _is_finite(self.point)):
            raise ZsocError("point must be three numbers: x, y and z")
        if not 0 <= (self.radius_m or 0) < math.inf:
            raise ZsocError(f"radius_m must be 0 or more, not {self.radius_m:g}")
        if self.radius_m and self.point is None:
            raise ZsocError("radius_m needs a point")
        if not 0 <= self.standoff_m <= FARTHEST_STANDOFF_M:
            most = f"{FARTHEST_STANDOFF_M:g}"
            raise ZsocError(f"standoff_m must be from 0 to {most}, not {self.standoff_m:g}")
        if self.limit < 0:
            raise ZsocError(f"limit must be 0 or more, not {self.limit}")


@dataclass(frozen=True, eq=False)
class RememberedObject:
    """As the message of that name. Positions are in metres, in the memory's frame."""

    id: str
    label: str
    name: str
    """What a person called it, or else the best everyday name."""
    room: str
    score: float
    position: Point | None
    size: Point | None
    """Both are None for a maybe that could not be placed."""
    first_seen_ns: int
    last_seen_ns: int
    present: bool
    gone_at_ns: int | None
    """Of the first clear look that found its place empty."""
    moved_from: Point | None
    """Where an object that looks the same went missing before this one turned up."""
    said: tuple[Correction, ...]
    is_unconfirmed: bool = field(repr=False)
    """A maybe whose crops leave an attribute of the label in doubt."""
    picture: Rgb | None = field(repr=False)
    plan: Callable[[], Approach | None] = field(repr=False)
    surroundings: Callable[[], Rgb | None] = field(repr=False)

    @cached_property
    def scene(self) -> Rgb | None:
        """It is outlined in its surroundings. The file must still be open."""
        return self.surroundings()

    @cached_property
    def approach(self) -> Approach | None:
        """It takes far longer than the recall did, so it is planned when it is first read."""
        return self.plan()

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "label": self.label,
            "name": self.name,
            "room": self.room,
            "score": round(self.score, 5),
            "position": _rounded(self.position),
            "size": _rounded(self.size),
            "first_seen_ns": self.first_seen_ns,
            "last_seen_ns": self.last_seen_ns,
            "present": self.present,
            "gone_at_ns": self.gone_at_ns,
            "moved_from": _rounded(self.moved_from),
            "approach": _rounded(self.approach),
        }


class Answer(list[RememberedObject]):
    """The objects that fit, those that are present first."""

    def __init__(
        self,
        objects: Iterable[RememberedObject],
        maybe: Iterable[RememberedObject],
        *,
        complete: bool,
    ) -> None:
        super().__init__(objects)
        self.maybe = list(maybe)
        """The near misses, and what fits but has no place."""
        self.complete = complete
        """All that the camera has shown has been scanned and embedded."""

    def to_json(self, frame: str) -> dict[str, Any]:
        return {
            "frame": frame,
            "complete": self.complete,
            "objects": [it.to_json() for it in self],
            "maybe": [it.to_json() for it in self.maybe],
        }


@dataclass(frozen=True, eq=False)
class Change:
    kind: str
    """'appeared', 'gone' or 'moved'."""
    at_ns: int
    """Of the first look that showed it."""
    object: RememberedObject
    """A moved one is at its new place."""
    before: Rgb | None = field(repr=False)
    after: Rgb | None = field(repr=False)

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "at_ns": self.at_ns, "object": self.object.to_json()}


class Changes(list[Change]):
    """The earliest first."""

    def __init__(
        self,
        changes: Iterable[Change],
        not_seen_again: Iterable[RememberedObject],
        *,
        complete: bool,
    ) -> None:
        super().__init__(changes)
        self.not_seen_again = list(not_seen_again)
        """What was there at the first time. Nothing is known of it since."""
        self.complete = complete

    def to_json(self, frame: str) -> dict[str, Any]:
        return {
            "frame": frame,
            "complete": self.complete,
            "changes": [it.to_json() for it in self],
            "not_seen_again": [it.to_json() for it in self.not_seen_again],
        }


def _rounded(values: Sequence[float] | None) -> list[float] | None:
    return None if values is None else [round(it, 4) for it in values]


def _is_finite(values: Sequence[float]) -> bool:
    try:
        return all(map(math.isfinite, values))
    except TypeError:
        return False
