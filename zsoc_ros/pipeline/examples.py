"""Decides on a target that was shown by example: by the distance between images alone."""

import math
from collections.abc import Sequence

import numpy as np

from zsoc_ros.core.arrays import Floats, sigmoid
from zsoc_ros.core.examples import ExampleTarget
from zsoc_ros.core.frames import Proposal
from zsoc_ros.core.results import Decision
from zsoc_ros.guard.duplicates import Contender, duplicate_rows
from zsoc_ros.settings import DECLARATIONS

# So the default min_score accepts exactly what is within the distance, and another one makes
# labels and examples stricter or looser together.
_SCORE_AT_THE_DISTANCE: float = DECLARATIONS["min_score"].default
_LOGIT_AT_THE_DISTANCE = math.log(_SCORE_AT_THE_DISTANCE / (1 - _SCORE_AT_THE_DISTANCE))
# Gentle enough that no score rounds to 1 in a message's float32.
_STEEPNESS = 12.0


def decide_by_examples(
    target: ExampleTarget,
    images: Floats,
    proposals: Sequence[Proposal],
    min_score: float,
    *,
    by_class: bool,
) -> list[Decision]:
    """Judge the boxes of one frame. With `by_class`, their classes help to tell duplicates."""
    localized = [proposal.localized for proposal in proposals]
    # The median is a vote of the pairs. The nearest example would multiply the false accepts,
    # and the examples' mean lies nearer to everything than they do.
    distances = np.median(distances_to_each(target.vectors, images, localized), axis=1)
    logits = _LOGIT_AT_THE_DISTANCE + _STEEPNESS * (1 - distances / target.distance)
    scores = sigmoid(logits).tolist()
    reasons = ["accepted" if score >= min_score else "distance" for score in scores]
    boxes = list(map(Contender, proposals, logits.tolist()))
    for row in duplicate_rows(boxes, reasons, by_class=by_class):
        reasons[row] = "duplicate"
    bar = _cosine(target.distance)
    return [
        Decision(target.label, reason, score, min_score, _cosine(distance), bar, "")
        for reason, score, distance in zip(reasons, scores, distances.tolist(), strict=True)
    ]


def distances_to_each(examples: Floats, images: Floats, localized: Sequence[bool]) -> Floats:
    """Return images x examples. A whole frame meets whole pictures, and a box the nearer crop."""
    cosines = np.einsum("id,evd->iev", images, examples)
    alike = np.where(np.array(localized)[:, None], cosines[..., 1:].max(axis=2), cosines[..., 0])
    return np.asarray(np.sqrt(np.maximum(2 - 2 * alike, 0)), dtype=np.float32)


def _cosine(distance: float) -> float:
    return 1 - distance**2 / 2
