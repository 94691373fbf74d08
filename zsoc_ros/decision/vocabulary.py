"""A label's place among the lexicon's words, worked out once for each label."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Floats, unit
from zsoc_ros.core.targets import Target
from zsoc_ros.models.calibration import ImageSpace
from zsoc_ros.targets.attributes import without_attributes
from zsoc_ros.targets.lexicon import SYNONYM_SIMILARITY, Lexicon
from zsoc_ros.targets.wordnet import wordnet

_NEAR_COUNT = 200
_RIDGE = 3.0


class Kin(NamedTuple):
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


def find_kin(label: str, vector: Floats, lexicon: Lexicon, space: ImageSpace) -> Kin:
    """`vector` is the label's embedding under the lexicon's template."""
    meaning = wordnet().meaning(without_attributes(label))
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
    return Kin(kinds, rivals, near_rivals, closeness, direction, breadth)


class Panel:
    """The first axis of every array is the target."""

    def __init__(self, targets: Sequence[Target], kin: Sequence[Kin]) -> None:
        self.targets = tuple(targets)
        self.labels = tuple(target.label for target in targets)
        self.kin = Kin(*map(np.stack, zip(*kin, strict=True)))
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
