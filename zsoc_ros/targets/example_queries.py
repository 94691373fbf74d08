"""From example pictures to a query with which the open detector boxes things like them.

OWL's own image-guided mode fails on a tight crop, which is unlike any scene that it learned from.
So each example is pasted into a blurred scene, and the query is what OWL then says of its box.
"""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from zsoc_ros.core.arrays import Floats, Rgb, unit
from zsoc_ros.core.boxes import Box, iou
from zsoc_ros.models.detectors.open_detector import Scan

_CANVAS_PX = 640
# The longer side and the centre of each copy of the example.
_COPIES = ((300, (420, 400)), (130, (130, 140)))
_GOOD_FIT = 0.8
# Each costs as much as a frame does.
_MOST_EXAMPLES = 5
# At this length a query's log-odds lie about where a text's do, so the same limits serve both.
_LENGTH = 0.9


def example_query(pictures: Sequence[Rgb], scan: Callable[[Rgb], Scan]) -> Floats:
    """Return one row. Each of `pictures` shows the object and little else."""
    rows = np.unique(np.linspace(0, len(pictures) - 1, _MOST_EXAMPLES).round().astype(int))
    own, usual = [], []
    for canvas, boxes in (_pasted(pictures[row]) for row in rows):
        found = scan(canvas)
        usual.append(found.embeddings.mean(axis=0))
        for box in boxes:
            fits = np.array([iou(box, Box(*it)) for it in found.boxes.tolist()])
            # Most boxes hold background, so the one that is least like the rest holds the object.
            good = found.embeddings[fits >= _GOOD_FIT * fits.max()]
            own.append(good[(good @ usual[-1]).argmin()])
    return _LENGTH * unit(np.mean(own, axis=0) - np.mean(usual, axis=0))[None]


def _pasted(rgb: Rgb) -> tuple[Rgb, list[Box]]:
    tiny = cv2.resize(rgb, (4, 4), interpolation=cv2.INTER_AREA)
    canvas = np.asarray(
        cv2.resize(tiny, (_CANVAS_PX,) * 2, interpolation=cv2.INTER_CUBIC), np.uint8
    )
    boxes = []
    for side_px, (x, y) in _COPIES:
        scale = side_px / max(rgb.shape[:2])
        height, width = (max(round(side * scale), 1) for side in rgb.shape[:2])
        x0, y0 = x - width // 2, y - height // 2
        how = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        canvas[y0 : y0 + height, x0 : x0 + width] = cv2.resize(
            rgb, (width, height), interpolation=how
        )
        boxes.append(Box(x0, y0, x0 + width, y0 + height))
    return canvas, boxes
