"""What the detectors say of a view before any label is known, and how they say it again later."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Doubles, Floats, Rgb
from zsoc_ros.core.boxes import Box, turned_box
from zsoc_ros.core.frames import Proposal
from zsoc_ros.geometry.depth import moved
from zsoc_ros.memory.views import Lens, View
from zsoc_ros.models.detectors.detector import Detector
from zsoc_ros.models.detectors.open_detector import Owl, Scan

_MOST_BOXES, _MOST_OPEN_BOXES = 60, 160
# The open detector's boxes are ranked by what they would score for a query that fits this well.
_SOME_FIT = 0.1

# A box is in the upright picture. Its place, in the map, and its width are rough, or NaN.
_PLACED_BOX = [("box", "<f4", 4), ("place", "<f4", 3), ("width_m", "<f4")]
_BOX = np.dtype([*_PLACED_BOX, ("confidence", "<f4"), ("class", "<u2")])


def _open_box(dimension: int) -> np.dtype:
    numbers = [(name, "<f4") for name in ("shift", "scale", "step")]
    return np.dtype([*_PLACED_BOX, *numbers, ("embedding", "i1", (dimension,))])


class Detections(NamedTuple):
    """Each array has a record for each box."""

    class_names: list[str | None]
    boxes: np.ndarray
    open_boxes: np.ndarray

    @classmethod
    def of(cls, view: View, detector: Detector | None, owl: Owl | None) -> "Detections":
        upright = view.frame.upright
        found = detector.detect(upright) if detector else []
        found = sorted(found, key=lambda it: -it.confidence)[:_MOST_BOXES]
        names = list(dict.fromkeys(it.detector_class for it in found))
        rows = [(it.box, 0, 0, it.confidence, names.index(it.detector_class)) for it in found]
        open_boxes = _packed(owl.scan(upright)) if owl else np.zeros(0, _open_box(1))
        return cls(names, _placed(np.array(rows, _BOX), view), _placed(open_boxes, view))

    @classmethod
    def unpacked(cls, names: str, dimension: int, boxes: bytes, open_boxes: bytes) -> "Detections":
        arrays = np.frombuffer(boxes, _BOX), np.frombuffer(open_boxes, _open_box(dimension))
        return cls(json.loads(names), *arrays)

    def packed(self) -> tuple[str, int, bytes, bytes]:
        dimension = self.open_boxes["embedding"].shape[1]
        arrays = self.boxes.tobytes(), self.open_boxes.tobytes()
        return json.dumps(self.class_names), dimension, *arrays

    def open_logits(self, queries: Floats) -> Floats:
        """Return queries x boxes, as `Scan.logits` does."""
        rows = self.open_boxes
        if not len(rows):
            return np.zeros((len(queries), 0), np.float32)
        cosines = queries @ rows["embedding"].astype(np.float32).T * rows["step"]
        return np.asarray((cosines + rows["shift"]) * rows["scale"])

    def outside(self, upright: Box) -> "Detections":
        """Leave out the boxes that lie mostly in this one."""

        def kept(rows: np.ndarray) -> np.ndarray:
            starts, ends = rows["box"][:, :2], rows["box"][:, 2:]
            shared = (np.minimum(ends, upright[2:]) - np.maximum(starts, upright[:2])).clip(0)
            return np.asarray(rows[shared.prod(axis=1) < (ends - starts).prod(axis=1) / 4])

        return Detections(self.class_names, kept(self.boxes), kept(self.open_boxes))


class ReplayedDetector(NamedTuple):
    """Stands in for the detector on one view."""

    detections: Detections
    class_names: Sequence[str] = ()

    def detect(self, rgb: Rgb) -> list[Proposal]:
        names, rows = self.detections.class_names, self.detections.boxes
        columns = (rows[name].tolist() for name in ("box", "class", "confidence"))
        return [Proposal(Box(*box), names[at], it) for box, at, it in zip(*columns, strict=True)]


class ReplayedOpenDetector(NamedTuple):
    detections: Detections

    def detect(self, rgb: Rgb, queries: Floats) -> tuple[Floats, Floats]:
        return self.detections.open_boxes["box"], self.detections.open_logits(queries)


def in_source(upright: Sequence[float], lens: Lens) -> Box:
    size = lens.size[::-1] if lens.quarter_turns % 2 else lens.size
    return turned_box(Box(*upright), -lens.quarter_turns, *size)


def _packed(scan: Scan) -> np.ndarray:
    best = np.argsort(-(scan.shifts + _SOME_FIT) * scan.scales, kind="stable")[:_MOST_OPEN_BOXES]
    rows, embeddings = (
        np.zeros(len(best), _open_box(scan.embeddings.shape[1])),
        scan.embeddings[best],
    )
    rows["box"], rows["shift"], rows["scale"] = (
        scan.boxes[best],
        scan.shifts[best],
        scan.scales[best],
    )
    rows["step"] = np.abs(embeddings).max(axis=1).clip(1e-6) / 127
    rows["embedding"] = (embeddings / rows["step"][:, None]).round()
    return rows


def _placed(rows: np.ndarray, view: View) -> np.ndarray:
    """Near enough to tell which boxes of many views are worth a crop, and far quicker."""
    if not len(rows):
        return rows
    boxes: Doubles = np.array([in_source(box, view.at.lens) for box in rows["box"].tolist()])
    centres, sides = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    grid = np.mgrid[-3:4, -3:4].reshape(2, -1).T / 10
    pixels = (centres[:, None] + grid * sides[:, None]).reshape(-1, 2)
    samples_m = np.sort(view.depth_m[view.cells(pixels)].reshape(len(rows), -1))
    depths_m = samples_m[np.arange(len(rows)), np.isfinite(samples_m).sum(axis=1) // 3]
    camera = view.at.lens.camera
    rays = np.c_[camera.rays(centres), np.ones(len(rows))]
    rows["place"] = moved(rays * depths_m[:, None], view.at.pose)
    rows["width_m"] = np.sqrt(sides.prod(axis=1).clip(0)) * depths_m / camera.focal_px
    return rows
