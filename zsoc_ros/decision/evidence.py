"""What a picture says for and against a label. docs/guard.md describes each piece."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Floats, Indices
from zsoc_ros.core.frames import Proposal
from zsoc_ros.decision.vocabulary import Panel
from zsoc_ros.models.calibration import ImageSpace
from zsoc_ros.targets.attributes import without_attributes
from zsoc_ros.targets.lexicon import Lexicon
from zsoc_ros.targets.wordnet import wordnet

# CLIP models are trained to read a cosine times about this as a logit.
LOGIT_SCALE = 100.0
_TOP_WORDS = 300
_SHARPENING = 2.5
# A label's close siblings lie this far out too, so more says nothing.
_TYPICAL_ENOUGH = 5.0


class Reading(NamedTuple):
    """Images, with the words that fit each best. It is the same for every target."""

    images: Floats
    words: Indices
    logits: Floats
    """Of `words`, falling along each row."""

    def rows(self, chosen: Indices) -> "Reading":
        return Reading(self.images[chosen], self.words[chosen], self.logits[chosen])


def read(images: Floats, lexicon: Lexicon) -> Reading:
    logits = LOGIT_SCALE * (images @ lexicon.vectors.T)
    words = np.argpartition(-logits, _TOP_WORDS, axis=1)[:, :_TOP_WORDS]
    words = np.take_along_axis(words, np.argsort(-np.take_along_axis(logits, words, 1)), 1)
    return Reading(images, words, np.take_along_axis(logits, words, 1))


def picture_evidence(
    reading: Reading, panel: Panel, space: ImageSpace, margins: Floats
) -> dict[str, Floats]:
    """Each piece is targets x images, as are the `margins` of the paper's rule."""
    images, words, logits = reading
    kin = panel.kin
    own = LOGIT_SCALE * (panel.vectors @ images.T)
    negative = LOGIT_SCALE * panel.to_negatives(images).max(axis=2)
    # The last word that was kept stands in for all the rest.
    least_rival = np.maximum(negative, logits[:, -1])
    kinds, rivals = kin.kinds.take(words, 1), kin.rivals.take(words, 1)

    def soft_maximum(counted: NDArray[np.bool_], extra: Floats, sharpness: float = 1.0) -> Floats:
        return _soft_maximum(logits, counted, extra, sharpness)

    ours = soft_maximum(kinds, own)
    soft_odds = ours - soft_maximum(rivals, least_rival)
    sharp_ours = soft_maximum(kinds, own, _SHARPENING)
    breadth = np.broadcast_to(kin.breadth[:, None], own.shape)
    shares = np.exp(logits - logits[:, :1])
    return {
        "bias": np.ones_like(own),
        "rule_margin": LOGIT_SCALE * margins,
        "odds": sharp_ours - soft_maximum(rivals, least_rival, _SHARPENING),
        "near_odds": ours - soft_maximum(kin.near_rivals.take(words, 1), least_rival),
        "capped_odds": np.maximum(soft_odds, -2),
        "broad_odds": breadth * soft_odds,
        "breadth": breadth,
        "topic": (shares * kin.closeness.take(words, 1)).sum(axis=2) / shares.sum(axis=1),
        "typicality": np.minimum(kin.direction @ (images - space.mean).T, _TYPICAL_ENOUGH),
    }


def _soft_maximum(
    logits: Floats, counted: NDArray[np.bool_], extra: Floats, sharpness: float
) -> Floats:
    # In float64 one scale holds every term, so the powers are taken once for all targets.
    top = logits[:, 0].astype(np.float64)
    powers = np.exp(sharpness * (logits - top[:, None]))
    total = np.einsum("tiw,iw->ti", counted, powers) + np.exp(sharpness * (extra - top))
    return np.asarray(top + np.log(total) / sharpness, dtype=np.float32)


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
