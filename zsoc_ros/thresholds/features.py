"""Features that tell whether two vectors are of one class, from the structure of their sample.

A change to these features outdates every file of weights: raise their format's version with it.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import squareform

from zsoc_ros.core.arrays import Floats, Indices, unit
from zsoc_ros.thresholds.curves import distances

SAMPLE_SIZE = 1024
"""The most vectors that are looked at together. It bounds the memory."""

_PROFILE_RANKS = (1, 2, 4, 8, 16, 32)
_RANK_SCALES = (3, 10, 30)

_CUTS = 20


class SampleFeatures:
    """Ranks, shared neighbours and clusterings of a sample, as inputs for the networks."""

    def __init__(self, vectors: Floats, axes: Floats | None = None) -> None:
        size = len(vectors)
        self.cosines = vectors @ vectors.T
        # What all the pictures share says nothing about any pair.
        centred = vectors - vectors.mean(axis=0)
        centred = unit(centred if axes is None else centred @ axes)
        similarity = centred @ centred.T
        np.fill_diagonal(similarity, 1.001)
        order = np.argsort(-similarity, axis=1)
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
            similarity,
            np.log1p(self.ranks),
            np.log1p(np.maximum(ranks, ranks.T)),
        ]
        for scale in _RANK_SCALES:
            nearness = unit(np.exp(-np.minimum(ranks / scale, 20)))
            self._matrices.append(np.sqrt(nearness @ nearness.T))
            if scale < _RANK_SCALES[-1]:
                smoothed = unit(nearness @ centred)
                self._matrices.append(smoothed @ smoothed.T)
        self._trees = [Hierarchy(distances(similarity), method) for method in ("average", "ward")]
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


class Hierarchy:
    """An agglomerative clustering, with the silhouette score of each of several cuts."""

    def __init__(self, distances: Floats, method: str) -> None:
        size = len(distances)
        self.tree = linkage(squareform(distances, checks=False), method)
        # With its merges numbered in place of heights, SciPy tells which one joins each pair.
        numbered = self.tree.copy()
        numbered[:, 2] = np.arange(size - 1)
        self.merge_of = squareform(cophenet(numbered).astype(np.int16))
        self.counts = np.unique(np.geomspace(min(3, size - 1), size / 2 + 1, _CUTS).astype(np.intp))
        firsts = [(self.merge_of < size - count).argmax(axis=1) for count in self.counts]
        cuts = [np.unique(each, return_inverse=True)[1] for each in firsts]
        self.silhouettes = np.array([_silhouette(distances, labels) for labels in cuts])

    def agreement(self, softness: float) -> Floats:
        """For each merge, the share of the cuts that it lies below. Better cuts weigh more."""
        best = max(self.silhouettes.max(), 1e-3)
        weights = np.exp((self.silhouettes - self.silhouettes.max()) / (softness * best))
        is_below = np.arange(len(self.tree))[:, None] <= len(self.tree) - self.counts
        return np.asarray(is_below @ weights / weights.sum(), dtype=np.float32)

    def merge_features(self) -> Floats:
        """A row for each merge: its height, the steps to it and from it, and what it joins."""
        size = len(self.tree) + 1
        children, heights = self.tree[:, :2].astype(np.intp), self.tree[:, 2]
        above = np.full(2 * size - 1, heights[-1])
        above[children] = heights[:, None]
        below = np.concatenate([np.zeros(size), heights])[children].max(axis=1)
        sizes = np.concatenate([np.ones(size), self.tree[:, 3]])[children]
        remaining = size - 1 - np.arange(size - 1)
        columns = [
            np.log1p(heights),
            np.log((above[size:] + 0.01) / (heights + 0.01)),
            (heights - below) / (heights + 0.01),
            np.log(sizes.min(axis=1)),
            np.log(sizes.max(axis=1)),
            np.log(remaining),
            self.agreement(0.03),
            self.agreement(0.15),
        ]
        return np.stack(columns, axis=1).astype(np.float32)


def _silhouette(distances: Floats, labels: NDArray[np.integer]) -> float:
    """scikit-learn's score in one matrix product, which is many times faster."""
    sizes, rows = np.bincount(labels), np.arange(len(labels))
    members = csr_array((np.ones(len(labels), dtype=np.float32), (labels, rows)))
    sums = (members @ distances).T
    inside = sums[rows, labels] / np.maximum(sizes[labels] - 1, 1)
    sums[rows, labels] = np.inf
    outside = (sums / sizes.astype(np.float32)).min(axis=1)
    scores = (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-9)
    return float(np.where(sizes[labels] > 1, scores, 0).mean())
