"""What people's corrections teach about one label: crops that show it, and crops that do not.

As in the paper's rule, a crop is weighed against the nearest of each kind.
"""

from typing import NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Floats, unit

CERTAIN_LOGIT = 7.0
# Each goes from where a crop is unlike a corrected one, to where it counts as that one.
_COSINES, _LOOK_COSINES, _SIDES_PX = (0.86, 0.94), (0.65, 0.85), (24, 48)


class Samples(NamedTuple):
    """Some boxes, one to a row."""

    embeddings: Floats
    sides_px: Floats
    looks: Floats | None = None
    """The open detector's vectors, which a memory has. One that is missing is all zeros."""


class Lesson(NamedTuple):
    confirmed: Floats
    rejected: Floats
    """Embeddings, one to a row."""
    confirmed_looks: Floats
    is_personal: bool
    """It names one object, as "Bob's mug" does, so what is unlike that one is not it."""

    def likeness(self, crops: Samples) -> Floats:
        """From 1 for a confirmed crop, through 0 for one that is like none, to -1."""
        confirmed, rejected = (
            _nearest(crops.embeddings, it, _COSINES) for it in (self.confirmed, self.rejected)
        )
        # All tiny crops are alike to CLIP, so it needs the detector's word, or enough pixels.
        most = np.interp(crops.sides_px, _SIDES_PX, (0, 1))
        if crops.looks is not None and self.confirmed_looks.any():
            by_look = _nearest(unit(crops.looks), unit(self.confirmed_looks), _LOOK_COSINES)
            most = np.where(crops.looks.any(axis=1), by_look.clip(max=1), most)
        return np.asarray((confirmed - rejected).clip(-1, most))

    def applied(self, logits: Floats, crops: Samples) -> Floats:
        """Draw the log-odds towards certainty, as far as the crops are like corrected ones."""
        likeness = self.likeness(crops)
        if self.is_personal and len(self.confirmed):
            likeness = (2 * likeness - 1).clip(-1)
        goals = np.where(likeness > 0, logits.clip(CERTAIN_LOGIT), logits.clip(max=-CERTAIN_LOGIT))
        return np.asarray(logits + np.abs(likeness) * (goals - logits))


def is_taught(own_logit: float, logit: float) -> bool:
    """Such a score is for one label alone, so it takes no object from another, and loses none."""
    return logit > own_logit + 1


def _nearest(vectors: Floats, others: Floats, cosines: tuple[float, float]) -> Floats:
    """Return 0 at or under the first cosine, and 1 at the second."""
    if not (vectors.size and others.size):
        return np.zeros(len(vectors), np.float32)
    unlike, alike = cosines
    return np.asarray(((vectors @ others.T).max(axis=1) - unlike).clip(0) / (alike - unlike))
