"""Agglomerative clustering of a sample, and how well each cut of the tree separates it."""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import squareform

from zsoc_ros.core.arrays import Floats

_CUTS = 20


class Hierarchy:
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
