"""Chooses which of a detector's boxes are worth a crop."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.core.boxes import Region, crop_region, iou, nested
from zsoc_ros.core.frames import Observation, Observations, Proposal, inside_frame
from zsoc_ros.models.detectors.detector import Detector, whole_frame
from zsoc_ros.models.encoders.encoder import Encoder
from zsoc_ros.settings import Settings

_TWIN_IOU = 0.9
_FAINT_IOU = 0.5
_FAINT_SIDE_PX = 16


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


class Observer:
    def __init__(self, detector: Detector, encoder: Encoder, settings: Settings) -> None:
        self.detector = detector
        self._encoder = encoder
        self._settings = settings

    def observe(
        self,
        rgb: Rgb,
        stamp_ns: int | None = None,
        given: Sequence[Proposal] | None = None,
        *,
        extras: bool = True,
    ) -> Observations:
        """With `given`, look at those boxes and no others. Only the guard has use for `extras`."""
        proposals = self.propose(rgb, given, extras=extras)
        items = tuple(map(Observation, proposals, self.embed(rgb, proposals)))
        return Observations(rgb.shape[1], rgb.shape[0], stamp_ns, items)

    def embed(self, rgb: Rgb, proposals: Sequence[Proposal]) -> list[Floats]:
        regions = [crop_region(proposal.box, rgb.shape[1], rgb.shape[0]) for proposal in proposals]
        return list(self._encoder.embed_crops(rgb, regions)) if regions else []

    def warm_up(self) -> None:
        self._encoder.embed_crops(np.zeros((8, 8, 3), dtype=np.uint8), [Region(0, 0, 8, 8)])

    def propose(
        self, rgb: Rgb, given: Sequence[Proposal] | None, *, extras: bool
    ) -> list[Proposal]:
        height, width = rgb.shape[:2]
        settings = self._settings
        if given is not None:
            return inside_frame(given, width, height)[: settings.max_boxes]
        found = inside_frame(self.detector.detect(rgb), width, height)
        if any(not each.localized for each in found):
            return found
        confident = [each for each in found if each.confidence >= settings.detector_confidence]
        chosen = without_twins(confident)[: settings.max_boxes]
        if extras:
            chosen += faint_extras(found[len(confident) :], chosen, settings.faint_boxes)
        if extras and settings.whole_frame:
            chosen.append(replace(whole_frame(width, height), is_extra=True))
        return chosen
