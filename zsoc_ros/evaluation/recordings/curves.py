"""Precision and recall, at one threshold and at all."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

LOWEST_MIN_SCORE = 0.01
"""Where a curve ends. Below it lies nearly every box of every frame."""


class Counts(NamedTuple):
    """A ratio of nothing to nothing is None."""

    true_positives: int
    false_positives: int
    false_negatives: int

    @property
    def precision(self) -> float | None:
        return ratio(self.true_positives, self.true_positives + self.false_positives)

    @property
    def recall(self) -> float | None:
        return ratio(self.true_positives, self.true_positives + self.false_negatives)

    @property
    def f1(self) -> float | None:
        return ratio(2 * self.true_positives, self.true_positives + sum(self))

    def to_json(self) -> dict[str, Any]:
        ratios = {name: rounded(getattr(self, name)) for name in ("precision", "recall", "f1")}
        return ratios | self._asdict()


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def rounded(value: float | None, digits: int = 4) -> float | None:
    return None if value is None else round(float(value), digits)


class Curve:
    """The counts at each min_score that changes them, from the highest down."""

    def __init__(
        self, scores: NDArray[np.float64], gains: NDArray[np.int_], true_count: int
    ) -> None:
        """Each row of `gains` is the right and the false finds that come with its score."""
        order = np.argsort(-scores, kind="stable")
        ends = np.flatnonzero(np.diff(scores[order], append=-1.0))
        self.scores = scores[order][ends]
        totals = np.cumsum(gains[order], axis=0)[ends]
        self.hits, self.finds = totals[:, 0], totals.sum(axis=1)
        self.true_count = true_count

    @property
    def f1(self) -> NDArray[np.float64]:
        return np.asarray(2 * self.hits / (self.finds + self.true_count))

    def at(self, min_score: float) -> Counts:
        passed = int((self.scores >= min_score).sum())
        hits, finds = (
            (int(self.hits[passed - 1]), int(self.finds[passed - 1])) if passed else (0, 0)
        )
        return Counts(hits, finds - hits, self.true_count - hits)
