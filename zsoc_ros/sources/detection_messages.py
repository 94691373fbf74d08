"""Another node's vision_msgs/Detection2DArray as proposals in the image's pixels."""

import math
from typing import Any

from zsoc_ros.core.boxes import Box
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Proposal, Source
from zsoc_ros.core.labels import MAX_LABEL_LENGTH
from zsoc_ros.settings import Settings

MAX_GIVEN_BOXES = 2000


def proposals_from(message: Any, width: int, height: int, settings: Settings) -> list[Proposal]:
    """A box whose centre is outside the image is left out."""
    if len(message.detections) > MAX_GIVEN_BOXES:
        raise ZsocError(
            f"the other node sent {len(message.detections)} boxes, and the limit is "
            f"{MAX_GIVEN_BOXES}; raise its confidence threshold"
        )
    (scale_x, left), (scale_y, top) = _fit(width, height, settings)
    proposals = []
    for detection in message.detections:
        center = detection.bbox.center.position
        x, y = (center.x - left) / scale_x, (center.y - top) / scale_y
        if 0 <= x <= width and 0 <= y <= height:
            size_x, size_y = _upright_size(detection.bbox)
            box = Box(x, y, x, y).grown(size_x / scale_x / 2, size_y / scale_y / 2)
            name, score = _best_class(detection, settings.detections_classes)
            proposals.append(Proposal(box, name, score, Source.TOPIC, id=detection.id or None))
    return proposals


def _fit(width: int, height: int, settings: Settings) -> list[tuple[float, float]]:
    """Return for x and for y the scale and the shift that took the image to the other's picture."""
    theirs = settings.detections_width or width, settings.detections_height or height
    scales = theirs[0] / width, theirs[1] / height
    if settings.detections_fit == "stretch":
        return [(scale, 0.0) for scale in scales]
    scale = max(scales) if settings.detections_fit == "crop" else min(scales)
    share = 0.0 if settings.detections_fit == "top_left" else 0.5
    return [
        (scale, share * (their - scale * own))
        for their, own in zip(theirs, (width, height), strict=True)
    ]


def _upright_size(bbox: Any) -> tuple[float, float]:
    theta = bbox.center.theta if math.isfinite(bbox.center.theta) else 0.0
    cosine, sine = abs(math.cos(theta)), abs(math.sin(theta))
    return cosine * bbox.size_x + sine * bbox.size_y, sine * bbox.size_x + cosine * bbox.size_y


def _best_class(detection: Any, names: tuple[str, ...]) -> tuple[str | None, float]:
    hypotheses = [each.hypothesis for each in detection.results]
    hypotheses = [each for each in hypotheses if math.isfinite(each.score)]
    if not hypotheses:
        return None, 1.0
    best = max(hypotheses, key=lambda hypothesis: hypothesis.score)
    name = best.class_id.strip()[:MAX_LABEL_LENGTH]
    if name.isdecimal() and len(name) < 9 and int(name) < len(names):
        name = names[int(name)]
    return name or None, min(max(best.score, 0.0), 1.0)
