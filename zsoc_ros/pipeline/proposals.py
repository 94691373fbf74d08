"""Chooses which of a detector's boxes are worth a crop."""

from collections.abc import Iterable
from dataclasses import replace

from zsoc_ros.core.boxes import clip_box, iou, nested
from zsoc_ros.core.frames import Proposal

_TWIN_IOU = 0.9
_FAINT_IOU = 0.5
_FAINT_SIDE_PX = 16


def inside_frame(proposals: Iterable[Proposal], width: int, height: int) -> list[Proposal]:
    """Cut the boxes to the frame, and put the most confident first."""
    return [
        replace(proposal, box=box)
        for proposal in sorted(proposals, key=lambda proposal: -proposal.confidence)
        if (box := clip_box(proposal.box, width, height))
    ]


def without_twins(proposals: Iterable[Proposal]) -> list[Proposal]:
    """A detector that wavers between two classes gives one box twice."""
    kept: list[Proposal] = []
    for proposal in proposals:
        if all(iou(proposal.box, other.box) < _TWIN_IOU for other in kept):
            kept.append(proposal)
    return kept


def faint_extras(faint: Iterable[Proposal], chosen: list[Proposal], budget: int) -> list[Proposal]:
    """Pick faint boxes that show something new: where a detector sees what it never learned."""
    extras: list[Proposal] = []
    for proposal in faint:
        if len(extras) == budget:
            break
        is_legible = min(proposal.box.width, proposal.box.height) >= _FAINT_SIDE_PX
        if is_legible and not any(_repeats(proposal, other) for other in chosen + extras):
            extras.append(replace(proposal, is_extra=True))
    return extras


def _repeats(proposal: Proposal, other: Proposal) -> bool:
    is_alike = proposal.detector_class == other.detector_class
    return iou(proposal.box, other.box) > _FAINT_IOU or (
        is_alike and nested(proposal.box, other.box)
    )
