"""Runs methods on the tasks of one data set, and the sweeps behind the paper's figures."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.targets import Target
from zsoc_ros.papers.datasets.class_folders import Node
from zsoc_ros.papers.datasets.embedding import Embedded
from zsoc_ros.papers.one_class.methods import METHODS, ONE_CLASS_SVM, Context, Queries
from zsoc_ros.papers.one_class.negatives import Labeller, TargetSource
from zsoc_ros.papers.one_class.tasks import (
    Percents,
    Sampler,
    Tasks,
    ci95,
    f1_by_threshold,
    macro_f1,
    task_metrics,
)
from zsoc_ros.settings import changed
from zsoc_ros.support.progress import progress

Record = dict[str, Any]

POSITIVE_RATES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
ALPHAS = tuple(tenths / 10 for tenths in range(11))
NEGATIVE_COUNTS = (1, 2, 5, 10, 20, 50)
SHOTS = (1, 2, 5, 10, 20, 50)
_BINS = 40


@dataclass(frozen=True, eq=False)
class Predictions:
    """One method's scores and decisions, in the shape of `tasks.queries`."""

    tasks: Tasks
    scores: Floats
    accepts: NDArray[np.bool_]

    @cached_property
    def metrics(self) -> dict[str, Percents]:
        return task_metrics(self.scores, self.accepts, self.tasks.positive_count)


@dataclass(frozen=True, eq=False)
class Experiment:
    """One data set with everything that the methods need. A sweep `replace`s one field."""

    data: Embedded
    label: Labeller
    source: TargetSource
    context: Context
    sampler: Sampler
    shots: int
    negative_limit: int | None = None
    """Use only the first so many of each target's negatives."""
    # Handed on by `replace`, so that a sweep repeats only the work that it changes.
    _tasks: dict[Sampler, Tasks] = field(default_factory=dict)
    _targets: dict[tuple[TargetSource, bool, frozenset[Node]], dict[Node, Target]] = field(
        default_factory=dict
    )

    def tasks(self, shots: int = 0) -> Tasks:
        sampler = replace(self.sampler, shots=shots)
        if sampler not in self._tasks:
            self._tasks[sampler] = sampler.draw(self.data.dataset.taxonomy)
        return self._tasks[sampler]

    @cached_property
    def targets(self) -> dict[Node, Target]:
        nodes, hierarchical = frozenset(self.tasks().targets), bool(self.sampler.levels)
        key = self.source, hierarchical, nodes
        if key not in self._targets:
            taxonomy = self.data.dataset.taxonomy
            made = self.source.make(nodes, taxonomy, self.label, hierarchical=hierarchical)
            self._targets[key] = made
        first = slice(self.negative_limit)
        return {
            node: replace(
                each, negatives=each.negatives[first], negative_vectors=each.negative_vectors[first]
            )
            for node, each in self._targets[key].items()
        }

    def run(self, method_name: str) -> Predictions:
        method, images = METHODS[method_name], self.data.images
        uses_shots = "shots" in method.uses
        tasks = self.tasks(self.shots if uses_shots else 0)
        scores = np.empty(tasks.queries.shape, dtype=np.float32)
        accepts = np.empty(tasks.queries.shape, dtype=bool)
        for node, numbers in tasks.by_target().items():
            for group in [[number] for number in numbers] if uses_shots else [numbers]:
                rows, places = np.unique(tasks.queries[group].ravel(), return_inverse=True)
                queries = Queries(
                    self.targets[node], images[rows], rows, images[tasks.shots[group[0]]]
                )
                verdicts = method.decide(self.context, queries)
                scores[group] = verdicts.scores[places].reshape(len(group), -1)
                accepts[group] = verdicts.accepts[places].reshape(len(group), -1)
        return Predictions(tasks, scores, accepts)

    def similarities(self) -> Floats:
        vectors = {node: target.vector for node, target in self.targets.items()}
        return similarities(self.tasks(), self.data.images, vectors)


def similarities(tasks: Tasks, images: Floats, vectors: dict[Node, Floats]) -> Floats:
    """Return each query's cosine to its task's target."""
    pairs = zip(tasks.targets, tasks.queries, strict=True)
    return np.stack([images[rows] @ vectors[target] for target, rows in pairs])


# The sweeps: macro F1 as one thing varies, and two distributions.


def _positive_rate(base: Experiment, predictions: Mapping[str, Predictions]) -> Iterator[Record]:
    """Figure 5."""
    for rate in progress(POSITIVE_RATES, "Sweeping the positive rate"):
        sampler = replace(base.sampler, positive_rate=rate)
        yield from _points(replace(base, sampler=sampler), list(predictions), rate)


def _alpha(base: Experiment, predictions: Mapping[str, Predictions]) -> Iterator[Record]:
    """Figure 7."""
    for alpha in progress(ALPHAS, "Sweeping alpha"):
        context = replace(base.context, settings=changed(base.context.settings, {"alpha": alpha}))
        yield from _points(replace(base, context=context), _using("alpha", predictions), alpha)


def _negative_count(base: Experiment, predictions: Mapping[str, Predictions]) -> Iterator[Record]:
    """Figure 10. An LLM or a file gave one list, so its first entries stand for a shorter one."""
    if base.source.kind in ("dataset", "lexicon"):
        base = replace(base, source=base.source.with_count(max(NEGATIVE_COUNTS)))
    most = max(len(target.negatives) for target in base.targets.values())
    counts = sorted({min(count, most) for count in NEGATIVE_COUNTS})
    for count in progress(counts, "Sweeping the number of negatives"):
        yield from _points(
            replace(base, negative_limit=count), _using("negatives", predictions), count
        )


def _fixed_threshold(base: Experiment, _predictions: Mapping[str, Predictions]) -> Iterator[Record]:
    """Figure 6."""
    similarities, tasks = base.similarities(), base.tasks()
    low, high = np.percentile(similarities, [1, 99])
    grid = np.linspace(low, high, 25, dtype=np.float32)
    f1 = f1_by_threshold(similarities, tasks.positive_count, grid)
    for name, chosen in _by_level(base, "ft"):
        for column, threshold in enumerate(grid):
            yield _point(name, round(float(threshold), 4), f1[chosen, column])


def _level(base: Experiment, predictions: Mapping[str, Predictions]) -> Iterator[Record]:
    """Figure 4. A flat data set has none."""
    levels = base.data.dataset.taxonomy.levels
    for level in progress(levels if len(levels) > 1 else [], "Sweeping the level"):
        sampler = replace(base.sampler, levels=(level,))
        yield from _points(replace(base, sampler=sampler), list(predictions), level)


def _shots(base: Experiment, _predictions: Mapping[str, Predictions]) -> Iterator[Record]:
    """Figure 11, up to the number of shots that most tasks' classes can spare."""
    taxonomy = base.data.dataset.taxonomy
    spare = np.median([len(taxonomy.rows(node)) - 1 for node in base.tasks().targets])
    for shots in progress([each for each in SHOTS if each <= spare], "Sweeping the shots"):
        (point,) = _points(replace(base, shots=shots), [ONE_CLASS_SVM], shots)
        given = np.mean([len(each) for each in base.tasks(shots).shots])
        yield point | {"mean_shots": round(float(given), 1)}


def _best_thresholds(base: Experiment, _predictions: Mapping[str, Predictions]) -> Iterator[Record]:
    """Figure 3. Of a task's equally good thresholds, the mean counts."""
    similarities = base.similarities()
    grid = np.linspace(similarities.min(), similarities.max(), 5 * _BINS, dtype=np.float32)
    f1 = f1_by_threshold(similarities, base.tasks().positive_count, grid)
    is_best = f1 == f1.max(axis=1, keepdims=True)
    best = (is_best * grid).sum(axis=1) / is_best.sum(axis=1)
    edges = np.histogram_bin_edges(best, _BINS)
    for name, chosen in _by_level(base, "ft"):
        yield _histogram(name, "tasks", best[chosen], edges)


def _scores(_base: Experiment, predictions: Mapping[str, Predictions]) -> Iterator[Record]:
    """Figure 12."""
    for name, predicted in predictions.items():
        edges = np.histogram_bin_edges(predicted.scores, _BINS)
        positives, negatives = np.hsplit(predicted.scores, [predicted.tasks.positive_count])
        yield _histogram(name, "positives", positives, edges)
        yield _histogram(name, "negatives", negatives, edges)


def _using(parameter: str, predictions: Mapping[str, Predictions]) -> list[str]:
    return [name for name in predictions if parameter in METHODS[name].uses] or ["anp_ft"]


def _by_level(base: Experiment, name: str) -> Iterator[tuple[str, np.ndarray]]:
    levels = np.array(base.tasks().levels)
    for level in np.unique(levels):
        if np.count_nonzero(levels == level) > 1:
            yield f"{name}, level {level}" if base.sampler.levels else name, levels == level


def _points(experiment: Experiment, methods: Sequence[str], value: float) -> Iterator[Record]:
    for name in methods:
        predicted = experiment.run(name)
        yield _point(name, value, macro_f1(predicted.accepts, predicted.tasks.positive_count))


def _point(method: str, value: float, f1: Percents) -> Record:
    mean, interval = round(float(f1.mean()), 2), round(ci95(f1), 2)
    return {"method": method, "value": value, "macro_f1": mean, "ci95": interval}


def _histogram(method: str, of: str, values: np.ndarray, edges: np.ndarray) -> Record:
    counts = np.histogram(values, edges)[0].tolist()
    return {
        "method": method,
        "of": of,
        "edges": [float(f"{e:.5g}") for e in edges],
        "counts": counts,
    }


SWEEP_FUNCTIONS: dict[str, Callable[[Experiment, Mapping[str, Predictions]], Iterator[Record]]] = {
    "positive_rate": _positive_rate,
    "alpha": _alpha,
    "negative_count": _negative_count,
    "fixed_threshold": _fixed_threshold,
    "level": _level,
    "shots": _shots,
    "best_thresholds": _best_thresholds,
    "scores": _scores,
}
