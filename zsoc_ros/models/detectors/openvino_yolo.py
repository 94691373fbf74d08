"""Ultralytics' detection weights in OpenVINO."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import Proposal
from zsoc_ros.models.openvino.network import Network
from zsoc_ros.models.openvino.store import Facts, converted
from zsoc_ros.settings import Settings
from zsoc_ros.support.files import sha256

# As in Ultralytics, so that both runtimes give the same boxes.
_PADDING = (114, 114, 114)
_SAME_BOX_IOU = 0.7
_MOST_BOXES = 300


class OpenVinoYolo:
    """In bfloat16 on a processor that has it, else in float32."""

    def __init__(self, network: Network, facts: Facts, confidence: float) -> None:
        self._network, self._confidence = network, confidence
        self._size, self._stride = facts["size"], facts["stride"]
        self._gives_corners = facts["gives_corners"]
        self.class_names = tuple(facts["class_names"])

    @classmethod
    def load(cls, weights: Path, confidence: float, settings: Settings) -> "OpenVinoYolo | None":
        """Return None for weights that give more than boxes, which Ultralytics must run."""
        name = f"yolo-{sha256(weights)[:16]}"
        with converted(name, partial(_convert, weights, settings), settings) as (folder, facts):
            if not facts:
                return None
            return cls(Network(folder / "yolo.xml", {}, settings), facts, confidence)

    def detect(self, rgb: Rgb) -> list[Proposal]:
        pixels, scale, offset = self._letterboxed(rgb)
        output = self._network(pixels)
        corners, scores, kinds = (self._chosen if self._gives_corners else self._sifted)(output)
        rows = zip(((corners - offset) / scale).tolist(), kinds, scores.tolist(), strict=True)
        return [Proposal(Box(*edges), self.class_names[kind], score) for edges, kind, score in rows]

    def _letterboxed(self, rgb: Rgb) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the network's input, with the scale and offset of each edge of a box in it."""
        height, width = rgb.shape[:2]
        ratio = min(self._size[0] / height, self._size[1] / width)
        across, down = max(round(width * ratio), 1), max(round(height * ratio), 1)
        spare_x, spare_y = -across % self._stride, -down % self._stride
        left, top = spare_x // 2, spare_y // 2
        resized = cv2.resize(rgb, (across, down), interpolation=cv2.INTER_LINEAR)
        margins = top, spare_y - top, left, spare_x - left
        pixels = cv2.copyMakeBorder(resized, *margins, cv2.BORDER_CONSTANT, value=_PADDING)
        return pixels, np.tile([across / width, down / height], 2), np.tile([left, top], 2)

    def _chosen(self, rows: Floats) -> tuple[Floats, Floats, np.ndarray]:
        rows = rows[rows[:, 4] > self._confidence]
        return rows[:, :4], rows[:, 4], rows[:, 5].astype(int)

    def _sifted(self, columns: Floats) -> tuple[Floats, Floats, np.ndarray]:
        """Each column is a centre, a size, and a score for each class."""
        rows = columns[:, columns[4:].max(axis=0) > self._confidence].T
        scores, kinds, sizes = rows[:, 4:].max(axis=1), rows[:, 4:].argmax(axis=1), rows[:, 2:4]
        origins = rows[:, :2] - sizes / 2
        # Each class is moved apart, since Ubuntu 22.04's OpenCV has no NMSBoxesBatched.
        apart = kinds[:, None] * 4.0 * np.abs(rows[:, :4]).max(initial=0)
        boxes = np.hstack([origins + apart, sizes]).tolist()
        kept = list(cv2.dnn.NMSBoxes(boxes, scores.tolist(), 0, _SAME_BOX_IOU))[:_MOST_BOXES]
        corners = np.hstack([origins, origins + sizes]).astype(np.float32)
        return corners[kept], scores[kept], kinds[kept]


def _convert(weights: Path, settings: Settings, folder: Path) -> Facts:
    from zsoc_ros.models.detectors.yolo import Yolo
    from zsoc_ros.models.openvino.conversion import save_detector

    predictor = Yolo(weights, 0.5, replace(settings, device="cpu")).predictor
    if predictor is None:
        return {}
    model = predictor.model.model
    head = model.model[-1]
    if type(head).__name__ not in ("Detect", "v10Detect"):
        return {}
    head.export = head.dynamic = True
    save_detector(weights.name, model, predictor.imgsz, folder / "yolo.xml")
    return {
        "class_names": list(predictor.model.names.values()),
        "size": list(predictor.imgsz),
        "stride": int(predictor.model.stride),
        "gives_corners": bool(head.end2end),
    }
