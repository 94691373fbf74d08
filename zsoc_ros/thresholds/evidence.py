"""What a sample's own structure says about whether two of its members are of one kind.

A change to these features outdates every file of weights: raise their format's version with it.
"""

import numpy as np

from zsoc_ros.core.arrays import Floats, Indices, unit
from zsoc_ros.thresholds.curves import distances
from zsoc_ros.thresholds.hierarchy import Hierarchy

SAMPLE_SIZE = 1024
"""The most vectors that are looked at together. It bounds the memory."""

_PROFILE_RANKS = (1, 2, 4, 8, 16, 32)
_REACHES = (3, 10, 30)


def word_axes(words: Floats) -> Floats:
    """Return, as columns, the quarter of the directions in which a model's nouns differ most.

    Along them pictures differ more by what they show, and less by pose, light and background.
    """
    _, directions = np.linalg.eigh(np.cov(words.T))
    return np.asarray(directions[:, -max(len(directions) // 4, 1) :], dtype=np.float32)


class Evidence:
    def __init__(self, vectors: Floats, axes: Floats | None = None) -> None:
        size = len(vectors)
        self.cosines = vectors @ vectors.T
        # What all the pictures share says nothing about any pair.
        centred = vectors - vectors.mean(axis=0)
        centred = unit(centred if axes is None else centred @ axes)
        likeness = centred @ centred.T
        np.fill_diagonal(likeness, 1.001)
        order = np.argsort(-likeness, axis=1)
        ranks = np.empty((size, size), dtype=np.float32)
        np.put_along_axis(ranks, order, np.arange(size, dtype=np.float32)[None], axis=1)
        self.ranks = np.minimum(ranks, ranks.T)
        neighbours = order[:, np.minimum(_PROFILE_RANKS, size - 1)]
        # From 0 for the usual pair to 1 for the usual nearest neighbour. Plain cosines let a
        # network recognise its training sets, and it did worse on others.
        usual, nearest = self.cosines.mean(), self.cosines[np.arange(size), neighbours[:, 0]].mean()
        self._relative = (self.cosines - usual) / np.maximum(nearest - usual, np.float32(1e-3))
        profiles = np.take_along_axis(self._relative, neighbours, axis=1)
        self._matrices = [
            self._relative,
            likeness,
            np.log1p(self.ranks),
            np.log1p(np.maximum(ranks, ranks.T)),
        ]
        for reach in _REACHES:
            nearness = unit(np.exp(-np.minimum(ranks / reach, 20)))
            self._matrices.append(np.sqrt(nearness @ nearness.T))
            if reach < _REACHES[-1]:
                smoothed = unit(nearness @ centred)
                self._matrices.append(smoothed @ smoothed.T)
        self._trees = [Hierarchy(distances(likeness), method) for method in ("average", "ward")]
        self._merges = [tree.merge_features() for tree in self._trees]
        self.nodes: Floats = np.column_stack([profiles, self._relative.mean(axis=1)])
        """A row for each vector: how near its nearest neighbours are, and all the others."""
        best_cuts = [tree.silhouettes.max() for tree in self._trees]
        self._whole = np.array([np.log(size), *best_cuts, *profiles.mean(axis=0)[1:]], np.float32)

    def __len__(self) -> int:
        return len(self.cosines)

    def edges(self, rows: Indices) -> Floats:
        """The features on each edge of the full graph over `rows`."""
        return np.stack([matrix[np.ix_(rows, rows)] for matrix in self._matrices], axis=-1)

    def pairs(self, first: Indices, second: Indices) -> Floats:
        """A row of features for each pair. Swapping its two ends changes nothing."""
        flat = first * len(self) + second
        ends = self.nodes[first], self.nodes[second]
        return np.column_stack(
            [
                *(matrix.take(flat) for matrix in self._matrices),
                *(
                    merges[tree.merge_of.take(flat)]
                    for tree, merges in zip(self._trees, self._merges, strict=True)
                ),
                np.minimum(*ends) - self._relative.take(flat)[:, None],
                np.maximum(*ends) - self._relative.take(flat)[:, None],
                np.broadcast_to(self._whole, (len(flat), len(self._whole))),
            ]
        )
