"""The slow half of the pipeline, which knows no target: boxes, crops and their embeddings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.boxes import Region, clip_box, crop_region
from zsoc_ros.core.frames import Observation, Observations, Proposal
from zsoc_ros.models.detector import Detector
from zsoc_ros.models.encoder import Encoder
from zsoc_ros.settings import Settings


class Observer:
    def __init__(self, detector: Detector, encoder: Encoder, settings: Settings) -> None:
        self.detector = detector
        self._encoder = encoder
        self._max_boxes = settings.max_boxes

    def observe(
        self, rgb: Rgb, stamp_ns: int | None = None, given: Sequence[Proposal] | None = None
    ) -> Observations:
        """With `given`, look at those boxes and no others."""
        height, width = rgb.shape[:2]
        proposals = self._choose(
            self.detector.detect(rgb) if given is None else list(given), width, height
        )
        regions = [crop_region(proposal.box, width, height) for proposal in proposals]
        embeddings = list(self._encoder.embed_crops(rgb, regions)) if regions else []
        return Observations(width, height, stamp_ns, tuple(map(Observation, proposals, embeddings)))

    def warm_up(self) -> None:
        self._encoder.embed_crops(np.zeros((8, 8, 3), dtype=np.uint8), [Region(0, 0, 8, 8)])

    def _choose(self, proposals: list[Proposal], width: int, height: int) -> list[Proposal]:
        inside = [
            replace(proposal, box=box)
            for proposal in sorted(proposals, key=lambda proposal: -proposal.confidence)
            if (box := clip_box(proposal.box, width, height))
        ]
        return inside[: self._max_boxes]
