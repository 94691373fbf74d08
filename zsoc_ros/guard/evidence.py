"""What a picture says for and against a label. docs/guard.md describes each piece."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Floats, Indices
from zsoc_ros.guard.panel import Panel
from zsoc_ros.models.guard_weights import ImageSpace
from zsoc_ros.negatives.lexicon import Lexicon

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
