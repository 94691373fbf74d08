"""What one view shows before any label is known: its boxes, each with a place and a look."""

import math
from dataclasses import dataclass

import numpy as np

from zsoc_ros.core.arrays import Floats, unit
from zsoc_ros.core.boxes import Box, iou
from zsoc_ros.core.frames import Proposal, inside_frame
from zsoc_ros.geometry.positions import place_of
from zsoc_ros.memory.views import View, Viewpoint
from zsoc_ros.models.detectors.detector import Detector
from zsoc_ros.models.detectors.label_free import best_rows, objectness
from zsoc_ros.models.detectors.open_detector import Scan, Scanner

_MOST_BOXES, _LEAST_OBJECTNESS = 24, -2.6
_SAME_BOX_IOU = 0.5
# A larger crop tells CLIP no more.
CLEAR_SIDE_PX = 128
_EDGE_PX = 3

SIGHTING = np.dtype(
    [
        *((name, "<i8") for name in ("view", "time_ns", "stamp_ns")),
        ("camera", "<f8", 3),
        # The unit vector from there to the box's middle, and the box's sides as angles.
        ("ray", "<f4", 3),
        ("angles", "<f4", 2),
        # These two are NaN if the box has no depth.
        ("position", "<f8", 3),
        ("size", "<f4", 3),
        # By the picture's edge, so the object may be larger.
        ("is_cut", "?"),
    ]
)


@dataclass(eq=False)
class Crop:
    """One box of one view, with what the networks say of it."""

    view: int
    time_ns: int
    box: Box
    """In `picture`."""
    clarity: float = 0.0
    scanner: str = ""
    """The fingerprint of the open detector, if there was one."""
    look: Floats | None = None
    """The open detector's log-odds for any query are `look @ query + bias`."""
    bias: float = 0.0
    objectness: float = 0.0
    detector_class: str | None = None
    confidence: float = 0.0
    encoder: str = ""
    """The fingerprint of the CLIP model, once one has embedded it."""
    embedding: Floats | None = None
    id: int | None = None
    picture: View | None = None
    """The whole view at first. The file keeps a part, and loads it only on request."""


@dataclass(frozen=True)
class Detectors:
    detector: Detector | None
    least_confidence: float
    scanner: Scanner | None
    queries: Floats | None
    """The scanner's for everyday things."""

    def crops(self, view: View) -> list[Crop]:
        """The open detector's best boxes, and those that only the detector of classes has."""
        frame, at = view.frame, view.at
        found = self.detector.detect(frame.upright) if self.detector else []
        sure = (it for it in found if it.confidence >= self.least_confidence)
        named = sorted(
            inside_frame(sure, *frame.upright.shape[1::-1]), key=lambda it: -it.confidence
        )
        scan, crops = self.scanner.scan(frame.upright) if self.scanner else None, []
        if scan and self.queries is not None:
            logits = objectness(scan, self.queries)
            rows = best_rows(scan.boxes, logits, _MOST_BOXES, _LEAST_OBJECTNESS).tolist()
            crops = [self._crop(at, Box(*scan.boxes[it].tolist()), scan, it) for it in rows]
        for box, name, confidence in ((it.box, it.detector_class, it.confidence) for it in named):
            crop = next((it for it in crops if iou(it.box, box) > _SAME_BOX_IOU), None)
            if crop is None:
                crops.append(crop := self._crop(at, box, scan, _row_of(box, scan)))
            if not crop.confidence:
                crop.detector_class, crop.confidence = name, confidence
        for crop in crops:
            crop.box, crop.picture = frame.from_upright(Proposal(crop.box, None, 0)).box, view
            crop.clarity = crop.objectness if crop.scanner else crop.confidence
            crop.clarity -= smallness(crop.box) + _is_cut(crop.box, view)
        return crops

    def _crop(self, at: Viewpoint, box: Box, scan: Scan | None, row: int | None) -> Crop:
        crop = Crop(at.id, at.time_ns, box)
        if self.scanner and self.queries is not None and scan and row is not None:
            crop.scanner, scale = self.scanner.fingerprint, scan.scales[row]
            crop.look, crop.bias = scan.embeddings[row] * scale, float(scan.shifts[row] * scale)
            crop.objectness = float((self.queries @ crop.look).max() + crop.bias)
        return crop


def _row_of(box: Box, scan: Scan | None) -> int | None:
    overlaps = [iou(box, Box(*it)) for it in scan.boxes.tolist()] if scan else []
    return int(np.argmax(overlaps)) if max(overlaps, default=0) > _SAME_BOX_IOU else None


def smallness(box: Box) -> float:
    return max(math.log2(CLEAR_SIDE_PX / math.sqrt(max(box.area, 1))), 0.0)


def sighting(view: View, box: Box) -> np.ndarray:
    at, (x, y) = view.at, box.center
    edges = np.array([(x, y), (box.x0, y), (box.x1, y), (x, box.y0), (x, box.y1)])
    middle, left, right, top, bottom = unit(np.c_[at.lens.camera.rays(edges), np.ones(5)])
    angles = math.dist(left, right), math.dist(top, bottom)
    place = place_of(box, None, view.frame.geometry, at.lens.size) or (np.nan, np.nan)
    seen = at.position, at.pose[:3, :3] @ middle, angles, *place, _is_cut(box, view)
    return np.array([(at.id, at.time_ns, at.stamp_ns, *seen)], SIGHTING)


def _is_cut(box: Box, view: View) -> bool:
    return min(*box[:2], *np.subtract(view.at.lens.size, box[2:])) < _EDGE_PX
