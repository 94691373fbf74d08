"""Whether two boxes of one frame show one object."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from zsoc_ros.core.boxes import Box, iou, nested, shared_area
from zsoc_ros.core.frames import Proposal

_TWIN_IOU, SAME_OBJECT_IOU = 0.9, 0.7
_SOME_OF_IT, MOST_OF_IT = 0.2, 0.5
_CLEAR_LEAD = 2.0


class ScoredBox(NamedTuple):
    """A box that has been scored for one target."""

    proposal: Proposal
    logit: float
    accepted: bool = True
    is_named: bool = False
    """The detector's class speaks for the label."""
    is_related: bool = True
    """The detector's class may well be right about a box that shows the label."""
    open_logit: float = -math.inf
    lacks_attribute: bool = False


def are_twins(a: Proposal, b: Proposal) -> bool:
    """A detector that wavers between two classes gives one box twice."""
    return iou(a.box, b.box) >= _TWIN_IOU


def adds_nothing(faint: Proposal, other: Proposal) -> bool:
    is_alike = faint.detector_class == other.detector_class
    return iou(faint.box, other.box) > MOST_OF_IT or (is_alike and nested(faint.box, other.box))


def is_suppressed(box: Box, better: Box) -> bool:
    """Non-maximum suppression, among one detector's boxes."""
    return iou(box, better) > MOST_OF_IT


def same_object(new: Proposal, found: Sequence[Proposal]) -> int | None:
    """Return the row of the box that already shows what `new` does."""
    overlaps = [iou(new.box, other.box) for other in found]
    best = max(overlaps, default=0.0)
    return overlaps.index(best) if best > SAME_OBJECT_IOU else None


def duplicates(candidates: Sequence[ScoredBox], *, by_class: bool) -> list[int]:
    """Return the rows that show the object of a better one."""
    boxes = {row: it for row, it in enumerate(candidates) if it.proposal.source.localized}
    kept: list[ScoredBox] = []
    rows = [row for row in boxes if any(_only_holds(boxes[row], it) for it in boxes.values())]
    for row in sorted(boxes.keys() - rows, key=lambda row: (*_rank(boxes[row]), row)):
        if any(_repeats(boxes[row], better, by_class) for better in kept):
            rows.append(row)
        else:
            kept.append(boxes[row])
    # The whole frame gives way to any accepted box.
    if any(box.accepted for box in kept):
        rows += [row for row, it in enumerate(candidates) if it.accepted and row not in boxes]
    return rows


def _rank(candidate: ScoredBox) -> tuple[bool, bool, float]:
    return not candidate.accepted, candidate.proposal.is_fallback, -candidate.logit


def _only_holds(outer: ScoredBox, inner: ScoredBox) -> bool:
    """A table's crop shows the mug on it, and may score better than the mug's own small crop."""
    a, b = outer.proposal, inner.proposal
    if outer.is_related or not (b.box.area < a.box.area and nested(a.box, b.box)):
        return False
    # The box of a blue carpet with a beige sofa on it is no blue sofa.
    is_much = a.detector_class is not None and b.box.area > _SOME_OF_IT * a.box.area
    if is_much and inner.lacks_attribute and inner.is_related:
        return True
    is_small = b.box.area < _SOME_OF_IT * a.box.area
    if not (is_small and a.source.is_classified) or a.detector_class == b.detector_class:
        return False
    if inner.open_logit != outer.open_logit:
        return inner.open_logit > outer.open_logit
    return inner.accepted and b.source.is_classified


def _repeats(worse: ScoredBox, better: ScoredBox, by_class: bool) -> bool:
    a, b = worse.proposal, better.proposal
    is_nested, is_outscored = nested(a.box, b.box), better.logit - worse.logit > _CLEAR_LEAD
    if iou(a.box, b.box) > (MOST_OF_IT if is_nested else SAME_OBJECT_IOU):
        return True
    if is_nested and not _have_sure_classes(a, b):
        return True
    if not by_class:
        # A crop shows what is behind its object, so a person may pass for the bus there.
        return shared_area(a.box, b.box) > MOST_OF_IT * min(a.box.area, b.box.area)
    # A child in front of an adult is two people, and a car in front of a bus two vehicles.
    if worse.is_named or a.detector_class == b.detector_class:
        return False
    # But the table around a cake is no second cake, nor the hand on a bottle a second bottle.
    shows_some = shared_area(a.box, b.box) > _SOME_OF_IT * min(a.box.area, b.box.area)
    return is_nested or (shows_some and is_outscored)


def _have_sure_classes(a: Proposal, b: Proposal) -> bool:
    return a.source.is_classified and b.source.is_classified
