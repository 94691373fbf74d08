"""Classes as the leaves of a tree. A flat data set is a tree of depth one."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

Node = tuple[str, ...]
"""The names on the way from the root, which is the empty tuple."""


class Taxonomy:
    def __init__(self, leaves: Sequence[Node]) -> None:
        """`leaves` is sorted, and holds a leaf once for each of its images."""
        self.leaves = list(dict.fromkeys(leaves))
        self._rows: dict[Node, range] = {}
        self._children: dict[Node, list[Node]] = defaultdict(list)
        start = 0
        for leaf, count in Counter(leaves).items():
            for node in (leaf[:depth] for depth in range(len(leaf) + 1)):
                if node and node not in self._rows:
                    self._children[node[:-1]].append(node)
                first = self._rows[node].start if node in self._rows else start
                self._rows[node] = range(first, start + count)
            start += count

    @property
    def levels(self) -> list[int]:
        """The levels at which tasks can be drawn; 0 is the leaves'."""
        return [level for level in range(max(map(len, self.leaves))) if self.candidates(level)]

    def rows(self, node: Node) -> range:
        """Return the images under `node`."""
        return self._rows[node]

    def candidates(self, level: int) -> list[Node]:
        """Return each leaf's `level`-th ancestor, if it has one that is not the whole tree."""
        ancestors = (leaf[: len(leaf) - level] for leaf in self.leaves if len(leaf) > level)
        return [node for node in ancestors if self._rows[node] != self._rows[()]]

    def family(self, node: Node) -> Node:
        """Return the parent; for an only child, the nearest ancestor that holds anything else."""
        ancestor = node[:-1]
        while ancestor and self._rows[ancestor] == self._rows[node]:
            ancestor = ancestor[:-1]
        return ancestor

    def siblings(self, node: Node) -> list[Node]:
        return [each for each in self._children[self.family(node)] if each != node[: len(each)]]

    def entropy_bits(self, level: int) -> float:
        """Eq. 5: the entropy of the target that is drawn at `level`."""
        counts = np.array(list(Counter(self.candidates(level)).values()))
        p = counts / counts.sum()
        return float((p * np.log2(1 / p)).sum())
