"""Vectors whose classes are known."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zsoc_ros.core.arrays import Floats, Indices


@dataclass(frozen=True, eq=False)
class Labelled:
    vectors: Floats
    labels: Indices

    @cached_property
    def members(self) -> list[Indices]:
        """The rows of each class."""
        order = np.argsort(self.labels, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.labels[order])) + 1)

    @cached_property
    def centres(self) -> Floats:
        return np.stack([self.vectors[rows].mean(axis=0) for rows in self.members])

    def take(self, rows: Indices) -> "Labelled":
        return Labelled(self.vectors[rows], self.labels[rows])

    def split_rows(self, shares: Sequence[float], rng: np.random.Generator) -> list[Indices]:
        """Deal the classes that have a pair into parts, by shares that add up to one."""
        classes = [rows for rows in self.members if len(rows) > 1]
        ends = np.round(np.cumsum(shares)[:-1] * len(classes)).astype(np.intp)
        parts = np.split(rng.permutation(len(classes)), ends)
        return [np.concatenate([classes[each] for each in sorted(part)]) for part in parts]


def split_for_training(
    pools: Sequence[Labelled], seed: int
) -> tuple[list[Labelled], list[Labelled]]:
    """Return two thirds of each pool's classes for training, and the rest for calibration."""
    rng = np.random.default_rng(seed)
    parts = [[pool.take(rows) for rows in pool.split_rows((2 / 3, 1 / 3), rng)] for pool in pools]
    return [training for training, _ in parts], [calibration for _, calibration in parts]


def joined(parts: Sequence[Labelled]) -> Labelled:
    """The classes of different parts stay apart, whatever their numbers were."""
    starts = np.cumsum([0, *(part.labels.max() + 1 for part in parts)])
    labels = [part.labels + start for part, start in zip(parts, starts, strict=False)]
    return Labelled(np.concatenate([part.vectors for part in parts]), np.concatenate(labels))
