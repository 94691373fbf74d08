"""From example pictures to an `ExampleTarget`."""

import logging
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.core.boxes import Cutout, Region, crop_region
from zsoc_ros.core.frames import Proposal, inside_frame
from zsoc_ros.core.targets import FRAMINGS, ExampleRequest, ExampleTarget, distances_to_each
from zsoc_ros.models.detectors.detector import Detector
from zsoc_ros.models.detectors.open_detector import OpenDetector, Scanner
from zsoc_ros.models.encoders.encoder import Encoder
from zsoc_ros.models.fingerprints import DEFAULT_FINGERPRINT
from zsoc_ros.targets.example_queries import example_query

# For want of one from the robot's own images: the least and the widest.
_DEFAULT_DISTANCES = 0.6, 0.72
# At the examples' own spread, half of their kind would be missed.
_BEYOND_THE_SPREAD = 1.1
# SigLIP 2 puts the same crops this much nearer to one another than SigLIP does.
_SCALES = {DEFAULT_FINGERPRINT: 0.93}
_LEAST_SUBJECT_SHARE = 0.05

log = logging.getLogger(__name__)


class ExampleTargetMaker:
    def __init__(
        self, detector: Detector | None, encoder: Encoder, open_detector: OpenDetector | None = None
    ) -> None:
        self._detector, self._encoder = detector, encoder
        self._scanner = open_detector if isinstance(open_detector, Scanner) else None

    def make(self, request: ExampleRequest) -> ExampleTarget:
        subjects = [self._subject(rgb) for rgb in request.pictures]
        vectors = np.stack(
            [
                *map(self._framings, request.pictures, subjects),
                *(np.stack([crop] * len(FRAMINGS)) for crop in request.crops),
            ]
        )
        distance = request.distance or default_distance(self._encoder.fingerprint, _spread(vectors))
        taken = [f"the '{it.detector_class}' in it" if it else "whole" for it in subjects]
        taken += ["crops of the track"] * bool(len(request.crops))
        count = f"{len(vectors)} example{'s' * (len(vectors) > 1)}"
        note = f"{count} ({', '.join(taken)}) and the distance {distance:.2f}"
        note += f" ({request.remark})" if request.remark else ""
        doubts = _strays(vectors, distance)
        if not request.distance:
            doubts.insert(0, "it is only a default, so give a distance from zsoc threshold")
        note = "; ".join([note, *doubts])
        log.log(logging.WARNING if doubts else logging.INFO, "'%s' has %s", request.label, note)
        target = ExampleTarget(
            request.label, vectors, distance, request.min_score, note, request.paths
        )
        if not (self._scanner and request.pictures):
            return target
        cut_out = [
            rgb[crop_region(it.box, *rgb.shape[1::-1]).slices] if it else rgb
            for rgb, it in zip(request.pictures, subjects, strict=True)
        ]
        queries = example_query(cut_out, self._scanner.scan)
        return replace(target, open_queries=queries, open_fingerprint=self._scanner.fingerprint)

    def _subject(self, rgb: Rgb) -> Proposal | None:
        if self._detector is None:
            return None
        height, width = rgb.shape[:2]
        return subject_of(inside_frame(self._detector.detect(rgb), width, height), width, height)

    def _framings(self, rgb: Rgb, subject: Proposal | None) -> Floats:
        height, width = rgb.shape[:2]
        whole = Region(0, 0, width, height)
        regions = [whole, crop_region(subject.box, width, height)] if subject else [whole]
        # With a spare row, no region is the whole image, so each is padded as a box's crop is.
        taller = np.pad(rgb, ((0, 1), (0, 0), (0, 0)))
        crops = [Cutout(taller, it) for it in regions]
        return self._encoder.embed_crops([Cutout(rgb, whole), *crops])[[0, 1, -1]]


def subject_of(proposals: Iterable[Proposal], width: int, height: int) -> Proposal | None:
    """Return the surest box that a photographer could have aimed at: central, and not tiny."""
    for proposal in sorted(proposals, key=lambda proposal: -proposal.confidence):
        box = proposal.box
        off_x, off_y = abs(box.center[0] - width / 2), abs(box.center[1] - height / 2)
        is_central = off_x <= box.width / 4 and off_y <= box.height / 4
        if is_central and box.area >= _LEAST_SUBJECT_SHARE * width * height:
            return proposal
    return None


def default_distance(fingerprint: str, spread: float = 0.0) -> float:
    """Examples that differ much from one another stand for a kind, whose members differ too."""
    least, widest = (it * _SCALES.get(fingerprint, 1.0) for it in _DEFAULT_DISTANCES)
    return min(max(_BEYOND_THE_SPREAD * spread, least), widest)


def _spread(vectors: Floats) -> float:
    apart = distances_to_each(vectors, vectors[:, -1], [True] * len(vectors))
    pairs = apart[~np.eye(len(vectors), dtype=bool)]
    return float(np.median(pairs)) if len(pairs) else 0.0


def _strays(vectors: Floats, distance: float) -> list[str]:
    """Name the examples that the target would not find again."""
    count = len(vectors)
    own = np.median(distances_to_each(vectors, vectors[:, -1], [True] * count), axis=1)
    numbers = ", ".join(str(row + 1) for row in np.flatnonzero(own > distance))
    return [f"too far from the others to be found itself: example {numbers}"] if numbers else []
