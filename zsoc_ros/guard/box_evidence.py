"""What a box says for and against a label, apart from its pixels."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.frames import Proposal
from zsoc_ros.models.guard_weights import BOX_EVIDENCE
from zsoc_ros.negatives.attributes import without_attributes
from zsoc_ros.negatives.wordnet import wordnet

_SHARP_SIDE_PX = 128


def box_evidence(
    proposals: Sequence[Proposal], label: str, class_names: tuple[str, ...]
) -> dict[str, Floats]:
    """With no `class_names`, the detector's class is left out."""
    rows = [_about(proposal, without_attributes(label), class_names) for proposal in proposals]
    return {
        name: np.array([row.get(name, 0.0) for row in rows], dtype=np.float32)
        for name in BOX_EVIDENCE
    }


def _about(proposal: Proposal, label: str, class_names: tuple[str, ...]) -> dict[str, float]:
    evidence: dict[str, float] = {}
    if proposal.localized:
        side_px = math.sqrt(proposal.box.area)
        evidence = {
            "box": 1.0,
            "smallness": max(math.log2(_SHARP_SIDE_PX / side_px), 0.0),
            "faint": float(proposal.is_extra),
        }
    # A faint box's class is a guess, so there the detector has named nothing.
    detector_class = None if proposal.is_extra else proposal.detector_class
    if bearing := _bearing(detector_class, label, class_names):
        confidence = min(max(proposal.confidence, 0.0), 1.0)
        evidence |= {f"class_{bearing}": 1.0, f"class_{bearing}_confidence": confidence}
    return evidence


@lru_cache(maxsize=65536)
def _bearing(detector_class: str | None, label: str, class_names: tuple[str, ...]) -> str | None:
    """A 'dog' box speaks for 'animal' and against 'cat', and says nothing about 'beagle'."""
    nouns = wordnet()
    if detector_class is not None:
        if detector_class not in class_names:
            return None
        if nouns.is_always(detector_class, label):
            return "for"
        if nouns.are_kin(detector_class, label):
            return None
    # A detector gives some wrong name to whatever it never learned, so only a label that it
    # could have given is doubted for not being given.
    return "against" if any(nouns.are_synonyms(name, label) for name in class_names) else None
