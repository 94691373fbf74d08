"""What a box says for and against a label, apart from its pixels."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.frames import Proposal
from zsoc_ros.negatives.attributes import without_attributes
from zsoc_ros.negatives.wordnet import wordnet

_SHARP_SIDE_PX = 128
_FOR, _SILENT, _AGAINST = 1, 0, -1


def box_evidence(
    proposals: Sequence[Proposal], labels: tuple[str, ...], class_names: tuple[str, ...]
) -> dict[str, Floats]:
    """Each piece is labels x boxes, or one row for all. With no `class_names`, no class counts."""
    rows = np.array([_shape(proposal) for proposal in proposals], dtype=np.float32)
    box, smallness, faint, confidence = rows.T[:, None]
    # A faint box's class is a guess, so there the detector has named nothing.
    classes = [None if each.is_extra else each.detector_class for each in proposals]
    bearings = np.array([_bearings(name, labels, class_names) for name in classes]).T
    speaks_for, speaks_against = ((bearings == it).astype(np.float32) for it in (_FOR, _AGAINST))
    return {
        "box": box,
        "smallness": smallness,
        "faint": faint,
        "class_for": speaks_for,
        "class_for_confidence": speaks_for * confidence,
        "class_against": speaks_against,
        "class_against_confidence": speaks_against * confidence,
    }


def _shape(proposal: Proposal) -> tuple[float, float, float, float]:
    confidence = min(max(proposal.confidence, 0.0), 1.0)
    if not proposal.localized:
        return 0.0, 0.0, 0.0, confidence
    smallness = max(math.log2(_SHARP_SIDE_PX / math.sqrt(proposal.box.area)), 0.0)
    return 1.0, smallness, float(proposal.is_extra), confidence


@lru_cache(maxsize=512)
def _bearings(name: str | None, labels: tuple[str, ...], known: tuple[str, ...]) -> list[int]:
    return [_bearing(name, without_attributes(label), known) for label in labels]


@lru_cache(maxsize=8192)
def _bearing(detector_class: str | None, label: str, class_names: tuple[str, ...]) -> int:
    """A 'dog' box speaks for 'animal' and against 'cat', and says nothing about 'beagle'."""
    nouns = wordnet()
    if detector_class is not None:
        if detector_class not in class_names:
            return _SILENT
        if nouns.is_always(detector_class, label):
            return _FOR
        if nouns.are_kin(detector_class, label):
            return _SILENT
    # A detector gives some wrong name to whatever it never learned, so only a label that it
    # could have given is doubted for not being given.
    return _AGAINST if any(nouns.are_synonyms(name, label) for name in class_names) else _SILENT
