"""What a picture says for and against a label. docs/guard.md describes each piece."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Floats, Indices
from zsoc_ros.guard.kin import Kin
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
    reading: Reading, kin: Kin, space: ImageSpace, label: Floats, negatives: Floats, margin: Floats
) -> dict[str, Floats]:
    """`label` and `negatives` are vectors, and `margin` is the paper's rule's, for each image."""
    images, words, logits = reading
    own = LOGIT_SCALE * (images @ label)
    negative = LOGIT_SCALE * (images @ negatives.T).max(axis=1)
    # The last word that was kept stands in for all the rest.
    least_rival = np.maximum(negative, logits[:, -1])

    def log_odds(rivals: NDArray[np.bool_], sharpness: float) -> Floats:
        ours = _soft_maximum(logits, kin.kinds[words], own, sharpness)
        return ours - _soft_maximum(logits, rivals[words], least_rival, sharpness)

    odds, soft_odds = log_odds(kin.rivals, _SHARPENING), log_odds(kin.rivals, 1.0)
    breadth = np.full_like(own, np.log1p(kin.kinds.sum()))
    shares = np.exp(logits - logits[:, :1])
    return {
        "bias": np.ones_like(own),
        "rule_margin": LOGIT_SCALE * margin,
        "odds": odds,
        "near_odds": log_odds(kin.near_rivals, 1.0),
        "capped_odds": np.maximum(soft_odds, -2),
        "broad_odds": breadth * soft_odds,
        "breadth": breadth,
        "topic": (shares * kin.closeness[words]).sum(axis=1) / shares.sum(axis=1),
        "typicality": np.minimum((images - space.mean) @ kin.direction, _TYPICAL_ENOUGH),
    }


def _soft_maximum(
    logits: Floats, counted: NDArray[np.bool_], extra: Floats, sharpness: float
) -> Floats:
    terms = sharpness * np.column_stack([np.where(counted, logits, -np.inf), extra])
    top = terms.max(axis=1)
    total = np.exp(terms - top[:, None]).sum(axis=1)
    return np.asarray((top + np.log(total)) / sharpness, dtype=np.float32)
