"""The slow half of the pipeline, which knows no target: boxes, crops and their embeddings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.core.boxes import Region, crop_region
from zsoc_ros.core.frames import Observation, Observations, Proposal
from zsoc_ros.models.detector import Detector, whole_frame
from zsoc_ros.models.encoder import Encoder
from zsoc_ros.pipeline.proposals import faint_extras, inside_frame, without_twins
from zsoc_ros.settings import Settings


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
