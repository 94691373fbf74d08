"""One object gives one accepted box."""

import math
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

from zsoc_ros.core.boxes import iou, nested, shared_area
from zsoc_ros.core.frames import Proposal

_SAME_OBJECT_IOU = 0.7
_CLEAR_LEAD = 2.0
_SOME_OF_IT = 0.2


class Contender(NamedTuple):
    proposal: Proposal
    logit: float
    is_vouched_for: bool = False
    """The detector's class speaks for the label."""


def duplicate_rows(boxes: Sequence[Contender], reasons: list[str], *, by_class: bool) -> list[int]:
    """Return the boxes that `reasons` should call duplicates."""
    accepted = [reason == "accepted" for reason in reasons]
    # Near misses are sifted too, so that a lower min_score can be tried afterwards.
    rows = [
        row
        for row, box in enumerate(boxes)
        if box.proposal.localized
        and (accepted[row] or (reasons[row] == "guard" and box.logit >= 0))
    ]
    rows.sort(key=lambda row: (not accepted[row], boxes[row].proposal.is_extra, -boxes[row].logit))
    marked = list(compress(rows, duplicates([boxes[row] for row in rows], by_class=by_class)))
    if any(accepted[row] for row in rows):
        frames = [row for row, box in enumerate(boxes) if not box.proposal.localized]
        marked += [row for row in frames if accepted[row]]
    return marked


def duplicates(ranked: Sequence[Contender], *, by_class: bool) -> list[bool]:
    """Mark each box that shows the object of an earlier one."""
    kept: list[Contender] = []
    marks = []
    for contender in ranked:
        marks.append(any(_repeats(contender, earlier, by_class) for earlier in kept))
        if not marks[-1]:
            kept.append(contender)
    return marks


def may_repeat(proposal: Proposal, other: Proposal) -> bool:
    """Tell whether `proposal` would be a duplicate if `other` scored far better."""
    return _repeats(Contender(proposal, 0.0), Contender(other, math.inf), by_class=True)


def _repeats(later: Contender, earlier: Contender, by_class: bool) -> bool:
    a, b = later.proposal, earlier.proposal
    if iou(a.box, b.box) > _SAME_OBJECT_IOU:
        return True
    is_nested, is_outscored = nested(a.box, b.box), earlier.logit - later.logit > _CLEAR_LEAD
    if is_nested and (a.is_extra or b.is_extra):
        return True
    if not by_class:
        return is_nested and is_outscored
    # A child in front of an adult is two people, and a car in front of a bus two vehicles.
    if later.is_vouched_for or a.detector_class == b.detector_class:
        return False
    # But the table around a cake is no second cake, nor the hand on a bottle a second bottle.
    shows_some = shared_area(a.box, b.box) > _SOME_OF_IT * min(a.box.area, b.box.area)
    return is_nested or (shows_some and is_outscored)
