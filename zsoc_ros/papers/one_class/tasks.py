"""The paper's one-class tasks (Section 5) and their metrics: a target, and 100 queries."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core import rules
from zsoc_ros.core.arrays import Floats, Indices
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.papers.datasets.class_folders import Node, Taxonomy

QUERY_COUNT = 100

Percents = NDArray[np.float64]
METRICS = {"macro_f1": "Macro F1", "accuracy": "Accuracy", "auc": "AUC", "tpr": "TPR", "fpr": "FPR"}
"""Each with its heading in a table."""


@dataclass(frozen=True, eq=False)
class Tasks:
    targets: list[Node]
    levels: list[int]
    queries: Indices
    """A row of image rows for each task, the positives first."""
    positive_count: int
    shots: list[Indices]
    """Images of each task's target that are not among its queries."""
    resampled_count: int
    """How many tasks had too few images, and so drew with replacement."""

    def by_target(self) -> dict[Node, list[int]]:
        numbers = defaultdict(list)
        for number, target in enumerate(self.targets):
            numbers[target].append(number)
        return numbers


@dataclass(frozen=True)
class Sampler:
    """A task's target depends only on the seed and its number, so sweeps compare like with like."""

    count: int = 1000
    positive_rate: float = 0.5
    seed: int = 0
    levels: tuple[int, ...] = ()
    """Hierarchical sampling takes these in turn. Empty: uniform sampling."""
    shots: int = 0

    def draw(self, taxonomy: Taxonomy) -> Tasks:
        levels = self.levels or (0,)
        candidates = {level: taxonomy.candidates(level) for level in levels}
        task_levels = [levels[number % len(levels)] for number in range(self.count)]
        chances = np.random.default_rng(self.seed).random(self.count)
        targets = [
            candidates[level][int(chance * len(candidates[level]))]
            for level, chance in zip(task_levels, chances, strict=True)
        ]
        return self._fill(taxonomy, targets, task_levels)

    def deal(self, taxonomy: Taxonomy) -> Tasks:
        """Uniform tasks in which every class is the target equally often, for a steadier fit."""
        order = np.random.default_rng(self.seed).permutation(len(taxonomy.leaves))
        targets = [taxonomy.leaves[index] for index in np.resize(order, self.count)]
        return self._fill(taxonomy, targets, [0] * self.count)

    def _fill(self, taxonomy: Taxonomy, targets: list[Node], levels: list[int]) -> Tasks:
        positive_count = round(self.positive_rate * QUERY_COUNT)
        negative_count = QUERY_COUNT - positive_count
        queries, shots, resampled_count = [], [], 0
        for number, target in enumerate(targets):
            rng = np.random.default_rng([self.seed, number, 1])
            own = taxonomy.rows(target)
            family = taxonomy.rows(taxonomy.family(target) if self.levels else ())
            other_count = len(family) - len(own)
            negatives = family.start + _choose(rng, other_count, negative_count)
            negatives[negatives >= own.start] += len(own)
            held = self._hold_shots(rng, target, own)
            rest = np.delete(np.arange(own.start, own.stop), held - own.start)
            queries.append([*rest[_choose(rng, len(rest), positive_count)], *negatives])
            shots.append(held)
            resampled_count += len(rest) < positive_count or other_count < negative_count
        return Tasks(targets, levels, np.array(queries), positive_count, shots, resampled_count)

    def _hold_shots(self, rng: np.random.Generator, target: Node, own: Sequence[int]) -> Indices:
        if not self.shots:
            return np.empty(0, dtype=np.intp)
        if len(own) < 2:
            raise ZsocError(
                f"the class '{'/'.join(target)}' has one picture, which cannot be both a shot "
                "and a query; add pictures, or leave out one_class_svm and the shots sweep"
            )
        return own[0] + _choose(rng, len(own), min(self.shots, len(own) - 1))


def _choose(rng: np.random.Generator, available: int, count: int) -> Indices:
    return rng.choice(available, count, replace=available < count)


# The metrics, in percent. Arrays have a row for each task, with its positives first.


def macro_f1(accepts: NDArray[np.bool_], positive_count: int) -> Percents:
    true_accepts = accepts[:, :positive_count].sum(axis=1)
    true_rejects = (~accepts[:, positive_count:]).sum(axis=1)
    errors = accepts.shape[1] - true_accepts - true_rejects
    f1_positive = 2 * true_accepts / (2 * true_accepts + errors)
    f1_negative = 2 * true_rejects / (2 * true_rejects + errors)
    return np.asarray(100 * (f1_positive + f1_negative) / 2)


def auc(scores: Floats, positive_count: int) -> Percents:
    """The chance that a positive outscores a negative, with a tie as half."""
    positives, negatives = scores[:, :positive_count, None], scores[:, None, positive_count:]
    wins, ties = positives > negatives, positives == negatives
    return np.asarray(100 * (wins.mean(axis=(1, 2)) + ties.mean(axis=(1, 2)) / 2))


def task_metrics(
    scores: Floats, accepts: NDArray[np.bool_], positive_count: int
) -> dict[str, Percents]:
    is_positive = np.arange(accepts.shape[1]) < positive_count
    return {
        "macro_f1": macro_f1(accepts, positive_count),
        "accuracy": 100 * (accepts == is_positive).mean(axis=1),
        "auc": auc(scores, positive_count),
        "tpr": 100 * accepts[:, is_positive].mean(axis=1),
        "fpr": 100 * accepts[:, ~is_positive].mean(axis=1),
    }


def ci95(values: Percents) -> float:
    """Half the width of the 95% interval of the mean over tasks."""
    return float(1.96 * values.std(ddof=1) / np.sqrt(len(values)))


def f1_by_threshold(similarities: Floats, positive_count: int, thresholds: Floats) -> Percents:
    """Return the macro F1 of each task (rows) under each fixed threshold (columns)."""
    columns = [macro_f1(rules.accepts(similarities, each), positive_count) for each in thresholds]
    return np.stack(columns, axis=1)
