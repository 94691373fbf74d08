"""A frame, and what is known of it before any target is considered."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.core.boxes import Box, Outline, clip_box
from zsoc_ros.core.errors import ZsocError

NS_PER_S = 1_000_000_000


@dataclass(frozen=True, eq=False)
class Frame:
    rgb: Rgb
    stamp_ns: int | None = None
    """None for a still picture."""
    source: str = ""


@dataclass(frozen=True)
class Proposal:
    """A detector's box."""

    box: Box
    detector_class: str | None
    confidence: float
    localized: bool = True
    """False for the whole frame, which says that the object is in view but not where."""
    outline: Outline | None = None
    """Of the object's mask, from a detector that segments."""
    id: str | None = None
    """The track, or what another node calls the object."""
    is_extra: bool = False
    """A faint box or the fallback frame: too often empty for any but the guard to judge."""


@dataclass(frozen=True, eq=False)
class Observation:
    proposal: Proposal
    embedding: Floats | None
    """None while the box waits for its turn."""
    earlier: tuple[Floats, ...] = ()
    """The track's embeddings before this one that still count, the newest first."""
    steady: Proposal | None = None
    """The box with the class and confidence that its track has mostly had of late."""


@dataclass(frozen=True, eq=False)
class Observations:
    width: int
    height: int
    stamp_ns: int | None
    items: tuple[Observation, ...]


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
