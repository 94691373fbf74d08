"""The lexicon as the guard reads it: a label's relatives in it, and a picture's best words."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Floats, Indices, unit
from zsoc_ros.core.targets import MAX_TARGETS, Target
from zsoc_ros.models.calibration import ImageSpace
from zsoc_ros.models.detectors.label_free import everyday
from zsoc_ros.targets.lexicon import SYNONYM_SIMILARITY, Lexicon
from zsoc_ros.targets.wordnet import wordnet

# CLIP models are trained to read a cosine times about this as a logit.
LOGIT_SCALE = 100.0
_TOP_WORDS = 300
_NEAR_COUNT = 200
_RIDGE = 3.0
# At 100 kB each, only a few are kept beside those that can be in use.
_CACHED_LABELS = MAX_TARGETS + 32


class Relatives(NamedTuple):
    """The masks have an entry for each word. A parent or a near-synonym is in none of them."""

    kinds: NDArray[np.bool_]
    """The label's own words, and its kinds: they speak for it."""
    rivals: NDArray[np.bool_]
    near_rivals: NDArray[np.bool_]
    closeness: Floats
    """Of each word to the label: 0 for the average word, 1 for its nearest rivals."""
    direction: Floats
    """Along it, unrelated images have a standard deviation of one."""
    breadth: Floats
    """The logarithm of the number of kinds."""


class TopWords(NamedTuple):
    """Images, with the words that fit each best. It is the same for every target."""

    images: Floats
    words: Indices
    logits: Floats
    """Of `words`, falling along each row."""

    def rows(self, chosen: Indices) -> "TopWords":
        return TopWords(self.images[chosen], self.words[chosen], self.logits[chosen])


class LabelBatch:
    """Labels along the first axis of every array, so that twenty cost little more than one."""

    def __init__(self, targets: Sequence[Target], vocabulary: "Vocabulary") -> None:
        self.vocabulary = vocabulary
        relatives = map(vocabulary.relatives, targets)
        self.targets = tuple(targets)
        self.relatives = Relatives(*map(np.stack, zip(*relatives, strict=True)))
        self.vectors = np.stack([target.vector for target in targets])
        # A shorter list repeats its last negative, which changes no maximum.
        rows = np.arange(max(len(target.negative_vectors) for target in targets))
        self._negatives = np.stack(
            [it.negative_vectors.take(rows, 0, mode="clip") for it in targets]
        )

    def to_negatives(self, images: Floats) -> Floats:
        """Return the cosines, as targets x images x negatives."""
        cosines = self._negatives.reshape(-1, images.shape[1]) @ images.T
        return cosines.reshape(len(self.targets), -1, len(images)).transpose(0, 2, 1)


class Vocabulary:
    def __init__(self, lexicon: Lexicon, space: ImageSpace) -> None:
        self.lexicon, self.space = lexicon, space
        self._relatives = lru_cache(_CACHED_LABELS)(
            lambda label, vector: _find(label, np.frombuffer(vector, np.float32), lexicon, space)
        )

    @cached_property
    def everyday_rows(self) -> Indices:
        """Of the lexicon's words for what a robot commonly sees."""
        names, rows = (*everyday().sizes_m, *everyday().surroundings), self.lexicon.rows
        return np.array([rows[name] for name in names if name in rows], dtype=np.intp)

    def relatives(self, target: Target) -> Relatives:
        return self._relatives(target.thing, target.lexicon_vector.tobytes())

    def batch(self, targets: Sequence[Target]) -> LabelBatch:
        return LabelBatch(targets, self)

    def agreement(self, images: Floats, examples: Floats) -> Floats:
        """From 0 to 1: the Bhattacharyya overlap of each image's words with the examples'."""
        logits = LOGIT_SCALE * (np.concatenate([images, examples]) @ self.lexicon.vectors.T)
        shares = np.exp(logits - logits.max(axis=1, keepdims=True))
        own, theirs = np.split(shares / shares.sum(axis=1, keepdims=True), [len(images)])
        return np.asarray(np.sqrt(own) @ np.sqrt(theirs.mean(axis=0)))

    def top_words(self, images: Floats) -> TopWords:
        logits = LOGIT_SCALE * (images @ self.lexicon.vectors.T)
        words = np.argpartition(-logits, _TOP_WORDS, axis=1)[:, :_TOP_WORDS]
        words = np.take_along_axis(words, np.argsort(-np.take_along_axis(logits, words, 1)), 1)
        return TopWords(images, words, np.take_along_axis(logits, words, 1))


def _find(label: str, vector: Floats, lexicon: Lexicon, space: ImageSpace) -> Relatives:
    """`vector` is the label's embedding under the lexicon's template."""
    meaning = wordnet().meaning(label)
    similarity = lexicon.vectors @ vector
    kinds = lexicon.within(meaning.senses)
    kinds[[lexicon.rows[form] for form in meaning.forms if form in lexicon.rows]] = True
    neutral = lexicon.naming(meaning.above) | (similarity > SYNONYM_SIMILARITY)
    if not meaning.senses:
        # With WordNet's word, a teddy bear is no bear. Without it, such a name may be a kind.
        neutral |= lexicon.containing(meaning.forms)
    rivals = ~(kinds | neutral)
    ranked = np.sort(similarity[rivals])[::-1]
    closeness = (similarity - similarity.mean()) / (ranked[:10].mean() - similarity.mean())

    # 'A photo of a vehicle' is little like any one vehicle; the mean of its kinds is more so.
    if (count := int(kinds.sum())) > 1:
        vector = unit(vector + lexicon.vectors[kinds].mean(axis=0) * min(count, 10) / 3)
    # Fisher's discriminant: it plays down the directions along which all images vary.
    direction = space.scaled(vector - lexicon.mean, -1, _RIDGE)
    direction /= np.sqrt(direction @ space.scaled(direction, 1))
    near_rivals = rivals & (similarity >= ranked[_NEAR_COUNT])
    breadth = np.log1p(np.array(count, dtype=np.float32))
    return Relatives(kinds, rivals, near_rivals, closeness, direction, breadth)
