"""One object gives one accepted box."""

from collections.abc import Sequence
from typing import NamedTuple

from zsoc_ros.core.boxes import iou, nested
from zsoc_ros.core.frames import Proposal

_SAME_OBJECT_IOU = 0.7
_CLEAR_LEAD = 2.0


class Contender(NamedTuple):
    proposal: Proposal
    logit: float


def duplicates(ranked: Sequence[Contender], *, by_class: bool) -> list[bool]:
    """Mark each box that shows the object of an earlier one."""
    kept: list[Contender] = []
    marks = []
    for contender in ranked:
        marks.append(any(_repeats(contender, earlier, by_class) for earlier in kept))
        if not marks[-1]:
            kept.append(contender)
    return marks


def _repeats(later: Contender, earlier: Contender, by_class: bool) -> bool:
    a, b = later.proposal, earlier.proposal
    if not nested(a.box, b.box):
        return False
    if a.is_extra or b.is_extra or iou(a.box, b.box) > _SAME_OBJECT_IOU:
        return True
    # A child in front of an adult is two people, but the table around a cake is no second cake.
    if by_class:
        return a.detector_class != b.detector_class
    return earlier.logit - later.logit > _CLEAR_LEAD
