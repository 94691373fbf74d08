"""Negatives that the query image itself retrieves from the lexicon."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core import rules
from zsoc_ros.core.arrays import Floats, Indices
from zsoc_ros.core.labels import prompt
from zsoc_ros.models.encoders.encoder import Encoder
from zsoc_ros.targets.lexicon import LEXICON_TEMPLATE, Lexicon

_SHORTLIST = 64
_BATCH_SIZE = 512


class Retriever:
    """Searches the lexicon once for each image, however many tasks that image is in."""

    def __init__(self, images: Floats, lexicon: Lexicon, encoder: Encoder) -> None:
        self._images = images
        self._lexicon = lexicon
        self._encoder = encoder
        self._allowed: dict[str, NDArray[np.bool_]] = {}

    def thresholds(self, label: str, rows: Indices) -> Floats:
        """Eq. 2 over every word that could be a negative of `label`."""
        allowed = self._allowed_for(label)
        words, similarities = self._shortlists
        best: Floats = np.where(allowed[words[rows]], similarities[rows], -np.inf).max(axis=1)
        # A broad label can bar a whole shortlist.
        unanswered = np.isinf(best)
        if unanswered.any():
            images = self._images[rows[unanswered]]
            best[unanswered] = rules.mnp(images, self._lexicon.vectors[allowed])
        return best

    @cached_property
    def _shortlists(self) -> tuple[Indices, Floats]:
        words, similarities = [], []
        for start in range(0, len(self._images), _BATCH_SIZE):
            to_all = self._images[start : start + _BATCH_SIZE] @ self._lexicon.vectors.T
            words.append(np.argpartition(-to_all, _SHORTLIST, axis=1)[:, :_SHORTLIST].copy())
            similarities.append(np.take_along_axis(to_all, words[-1], axis=1))
        return np.concatenate(words), np.concatenate(similarities)

    def _allowed_for(self, label: str) -> NDArray[np.bool_]:
        if label not in self._allowed:
            (vector,) = self._encoder.embed_texts([prompt(LEXICON_TEMPLATE, label)])
            words = self._lexicon.nearest(label, vector, len(self._lexicon.words))
            allowed = np.zeros(len(self._lexicon.words), dtype=bool)
            allowed[[self._lexicon.rows[word] for word in words]] = True
            self._allowed[label] = allowed
        return self._allowed[label]
