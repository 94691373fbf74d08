"""Compares one frame's decisions on one target with the truth."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from zsoc_ros.core.boxes import Box, iou, shared_area
from zsoc_ros.core.results import Decision, SeenObject
from zsoc_ros.evaluation.truth.boxes import TrueBox

MIN_IOU = 0.5
_SAME_BOX_IOU = 0.999


class Claim(NamedTuple):
    seen: SeenObject
    decision: Decision


Steps = list[tuple[float, list[Claim]]]
"""A target's scores in the frame, from the highest down, with what each gives as min_score."""


class Miss(NamedTuple):
    box: Box | None
    """The true box, if the truth has boxes."""
    rejected: Claim | None
    """The box that might have been accepted. None: the object was never boxed."""


@dataclass
class FrameMatch:
    true_count: int
    false_finds: list[Claim] = field(default_factory=list)
    misses: list[Miss] = field(default_factory=list)
    has_crowd: bool = False
    has_whole_frame_find: bool = False
    """Against boxes: the target was found with no box, which is neither right nor false."""

    @property
    def hit_count(self) -> int:
        return self.true_count - len(self.misses)

    @property
    def is_in_view(self) -> bool:
        return bool(self.true_count) or self.has_crowd


def by_presence(judged: Sequence[Claim], is_in_view: bool) -> FrameMatch:
    """The frame is the unit: any accepted box is a find, wherever it lies."""
    match, ranked = FrameMatch(int(is_in_view)), _ranked(judged)
    accepted = [each for each in ranked if each.decision.accepted]
    if is_in_view and not accepted:
        match.misses = [Miss(None, next((each for each in ranked if each.seen.localized), None))]
    elif not is_in_view:
        match.false_finds = accepted[:1]
    return match


def by_boxes(judged: Sequence[Claim], truth: Sequence[TrueBox]) -> FrameMatch:
    """COCO's rules: the surest box chooses first, and a spare one inside a crowd is ignored."""
    boxes = [true.box for true in truth if not true.crowd]
    crowds = [true.box for true in truth if true.crowd]
    ranked = _ranked([each for each in judged if _can_match(each.seen, boxes)])
    match = FrameMatch(len(boxes), has_crowd=bool(crowds))
    match.has_whole_frame_find = any(
        each.decision.accepted and not _can_match(each.seen, boxes) for each in judged
    )
    finds, missed = _match([each for each in ranked if each.decision.accepted], boxes, crowds)
    match.false_finds = [each for each, is_right in finds if not is_right]
    rejected = [each for each in ranked if not each.decision.accepted]
    for box in missed:
        fitting = (each for each in rejected if iou(each.seen.box, box) >= MIN_IOU)
        match.misses.append(Miss(box, next(fitting, None)))
    return match


def _ranked(judged: Sequence[Claim]) -> list[Claim]:
    return sorted(judged, key=lambda each: -each.decision.score)


def _can_match(seen: SeenObject, boxes: list[Box]) -> bool:
    """Truth that an earlier run wrote holds its whole-frame finds as boxes."""
    return seen.localized or any(iou(seen.box, box) >= _SAME_BOX_IOU for box in boxes)


def _match(
    ranked: list[Claim], boxes: list[Box], crowds: list[Box]
) -> tuple[list[tuple[Claim, bool]], list[Box]]:
    """Return the finds that count, each with whether it is right, and the true boxes left."""
    finds, left = [], list(boxes)
    for each in ranked:
        box = each.seen.box
        overlaps = [iou(box, true) for true in left]
        if overlaps and max(overlaps) >= MIN_IOU:
            del left[overlaps.index(max(overlaps))]
            finds.append((each, True))
        elif not any(shared_area(box, crowd) >= MIN_IOU * box.area for crowd in crowds):
            finds.append((each, False))
    return finds, left
