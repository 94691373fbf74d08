"""What people's corrections teach about one label: crops that show it, and crops that do not.

As in the paper's rule, a crop is weighed against the nearest of each kind.
"""

from typing import NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Floats

# The cosines between which another object's crop comes to count as a corrected one's.
_UNLIKE, _ALIKE = 0.86, 0.94
CERTAIN_LOGIT = 7.0


class Lesson(NamedTuple):
    confirmed: Floats
    rejected: Floats
    """Embeddings, one to a row."""
    is_personal: bool
    """It names one object, as "Bob's mug" does, so what is unlike that one is not it."""

    def likeness(self, images: Floats) -> Floats:
        """From 1 for a confirmed crop, through 0 for one that is like none, to -1."""
        confirmed, rejected = (
            (images @ it.reshape(-1, images.shape[1]).T - _UNLIKE).max(axis=1, initial=0)
            for it in (self.confirmed, self.rejected)
        )
        return np.asarray(((confirmed - rejected) / (_ALIKE - _UNLIKE)).clip(-1, 1))

    def applied(self, logits: Floats, images: Floats) -> Floats:
        """Draw the log-odds towards certainty, as far as the crops are like corrected ones."""
        likeness = self.likeness(images)
        if self.is_personal and len(self.confirmed):
            likeness = (2 * likeness - 1).clip(-1)
        goals = np.where(likeness > 0, logits.clip(CERTAIN_LOGIT), logits.clip(max=-CERTAIN_LOGIT))
        return np.asarray(logits + np.abs(likeness) * (goals - logits))
