"""A frame, and what is known of it before any target is considered."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, IntEnum
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from zsoc_ros.core.arrays import Doubles, Floats, Rgb
from zsoc_ros.core.boxes import (
    Box,
    Cutout,
    Outline,
    clip_box,
    crop_region,
    turned_box,
    turned_point,
)
from zsoc_ros.core.errors import ZsocError

NS_PER_S = 1_000_000_000


class Source(str, Enum):
    """What made a box, and so how far it can be trusted."""

    DETECTOR = "detector"
    TOPIC = "topic"
    OPEN = "open"
    """The open-vocabulary detector."""
    FAINT = "faint"
    """The detector, under its confidence."""
    WHOLE_FRAME = "whole_frame"
    """For an object that nothing boxed."""
    ONLY_FRAME = "only_frame"
    """The whole frame, where there is no detector."""

    @property
    def localized(self) -> bool:
        """A whole frame says that the object is in view, but not where."""
        return self not in (Source.WHOLE_FRAME, Source.ONLY_FRAME)

    @property
    def is_classified(self) -> bool:
        """Its boxes' classes are more than a guess."""
        return self in (Source.DETECTOR, Source.TOPIC)

    @property
    def is_fallback(self) -> bool:
        """Its boxes are mostly empty: only the guard can judge them, and they are embedded last."""
        return self in (Source.FAINT, Source.WHOLE_FRAME)


class Need(IntEnum):
    """How soon a box should be embedded."""

    NONE = 0
    SPARE = 1
    URGENT = 2


@dataclass(frozen=True)
class Proposal:
    """A box that may hold an object."""

    box: Box
    detector_class: str | None
    confidence: float
    source: Source = Source.DETECTOR
    outline: Outline | None = None
    """Of the object's mask, from a detector that segments."""
    id: str | None = None
    """The track, or what another node calls the object."""
    open_logits: Mapping[str, float] = field(default_factory=dict, hash=False)
    """The open detector's log-odds, for each label for which this box is a candidate."""
    crowding: Mapping[str, float] = field(default_factory=dict, hash=False)
    """By how far each such label's log-odds over the whole picture exceed those on this object."""
    other_classes: tuple[str, ...] = ()
    """What else the detector thought that it might be."""

    @property
    def is_fallback(self) -> bool:
        return self.source.is_fallback and not self.open_logits


class CameraModel(Protocol):
    def rays(self, points: Doubles) -> Doubles:
        """From points of the image, one to a row, to their x and y at a depth of one metre."""

    def pixels(self, points: Doubles) -> Doubles:
        """From points in the optical frame, one to a row, to the image. NaN behind the camera."""

    def models(self, points: Doubles) -> bool:
        """Whether the distortion can be undone at these points of the image."""


class Base(NamedTuple):
    """The frame about which the robot turns."""

    offset: Sequence[float]
    """In the camera's optical frame."""
    is_on_floor: bool
    """As a base_footprint is. A base_link is at any height over it."""
    front: Sequence[float] = ()
    """Its x axis, in that frame too. An older memory's views lack it."""


@dataclass(frozen=True, eq=False)
class Geometry:
    """What is known of a frame's place in space. Positions need the first two."""

    depth_m: Floats | None = None
    """Aligned to the image, at any resolution. NaN where it is unknown."""
    camera: CameraModel | None = None
    pose: Doubles | None = None
    """The 4 x 4 matrix from the camera's optical frame to the frame of the positions."""
    base: Base | None = None
    is_local: bool = False
    """`pose` leads only to a frame on the camera, for want of a `target_frame`."""
    is_withheld: bool = False
    """The camera has depth, but this frame has none that can be trusted."""
    wrong_since_ns: int | None = None
    """The geometry of its frames from this stamp on has turned out to be wrong."""


@dataclass(frozen=True, eq=False)
class Frame:
    rgb: Rgb
    stamp_ns: int | None = None
    """None for a still picture."""
    geometry: Geometry = field(default_factory=Geometry)
    boxes: Sequence[Proposal] | None = None
    """Those that another node found in it."""
    quarter_turns: int = 0
    """Anticlockwise, to stand it upright for the networks. Boxes stay in the pixels of `rgb`."""

    @property
    def size(self) -> tuple[int, int]:
        return self.rgb.shape[1], self.rgb.shape[0]

    @cached_property
    def upright(self) -> Rgb:
        """Read-only, so that the networks can share one upload of it."""
        upright = np.ascontiguousarray(np.rot90(self.rgb, self.quarter_turns)).view()
        upright.flags.writeable = False
        return upright

    def cutout(self, box: Box) -> Cutout:
        """Return the box's crop, upright."""
        upright_box = turned_box(box, self.quarter_turns, *self.size)
        return Cutout(self.upright, crop_region(upright_box, *self.upright.shape[1::-1]))

    def from_upright(self, found: Proposal) -> Proposal:
        """Bring what a network found in `upright` to the pixels of `rgb`."""
        if not self.quarter_turns:
            return found
        back = -self.quarter_turns, *self.upright.shape[1::-1]
        outline = found.outline and tuple(turned_point(*it, *back) for it in found.outline)
        return replace(found, box=turned_box(found.box, *back), outline=outline)


@dataclass(frozen=True, eq=False)
class Observation:
    proposal: Proposal
    embedding: Floats | None
    """None while the box waits for its turn."""
    earlier: tuple[Floats, ...] = ()
    """The track's embeddings before this one that still count."""
    is_fresh: bool = True
    """No earlier frame's observation had this embedding."""
    is_skipped: bool = False
    """It has no embedding and waits for none, since no target is likely to want it."""
    borrowed_colours: tuple[str, ...] = ()
    """Those that its crop has from what lies behind the object, or on it."""

    @property
    def source(self) -> Source:
        return self.proposal.source

    @property
    def crops(self) -> tuple[Floats, ...]:
        return () if self.embedding is None else (self.embedding, *self.earlier)


class Whereabouts(Protocol):
    """Knows in which rooms one frame's boxes are."""

    def why_not_in(self, room: str, found: Proposal) -> tuple[str, str] | None:
        """Return a decision's reason and rival, or None if the box is in that room."""


@dataclass(frozen=True, eq=False)
class Observations:
    width: int
    height: int
    stamp_ns: int | None
    items: tuple[Observation, ...]
    open_labels: tuple[str, ...] = ()
    """Those that the open detector was asked for."""
    quarter_turns: int = 0
    """As the frame's."""
    whereabouts: Whereabouts | None = None
    """Without it, a label with a room accepts nothing."""

    @property
    def reused_boxes(self) -> set[Box]:
        """Those that have no new embedding."""
        return {it.proposal.box for it in self.items if it.source.localized and not it.is_fresh}


def checked_rgb(image: object) -> Rgb:
    """Refuse an array that would otherwise be misread."""
    rgb = np.asarray(image)
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or not rgb.size:
        raise ZsocError(
            "an image must be a height x width x 3 array of uint8, in RGB order, "
            f"not {rgb.dtype} of shape {rgb.shape}"
        )
    return rgb


def inside_frame(proposals: Iterable[Proposal], width: int, height: int) -> list[Proposal]:
    """Cut the boxes to the frame, and put the most confident first."""
    return [
        replace(proposal, box=box)
        for proposal in sorted(proposals, key=lambda proposal: -proposal.confidence)
        if (box := clip_box(proposal.box, width, height))
    ]


class RateCap:
    """Lets frames through at a rate that is measured on their stamps, not on the clock."""

    def __init__(self) -> None:
        self._last_ns: int | None = None
        self._due_ns = 0

    def admits(self, stamp_ns: int, max_rate_hz: float) -> bool:
        last_ns, self._last_ns = self._last_ns, stamp_ns
        if not max_rate_hz:
            return True
        period_ns = round(NS_PER_S / max_rate_hz)
        # Stamps that stand still or jump back say nothing about the rate.
        if last_ns is None or stamp_ns <= last_ns or abs(stamp_ns - self._due_ns) > period_ns:
            self._due_ns = stamp_ns
        # The slack keeps a stamp that is rounded down from costing a frame.
        if stamp_ns < self._due_ns - period_ns // 100:
            return False
        self._due_ns += period_ns
        return True
