"""The paper's figures as numbers: macro F1 as one thing varies, and two distributions."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from zsoc_ros.evaluation.benchmark.experiment import Experiment, Outcome
from zsoc_ros.evaluation.benchmark.methods import METHODS, ONE_CLASS_SVM
from zsoc_ros.evaluation.benchmark.metrics import Percents, ci95, f1_by_threshold, macro_f1
from zsoc_ros.progress import progress
from zsoc_ros.settings import changed

Record = dict[str, Any]
Outcomes = Mapping[str, Outcome]

POSITIVE_RATES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
ALPHAS = tuple(tenths / 10 for tenths in range(11))
NEGATIVE_COUNTS = (1, 2, 5, 10, 20, 50)
SHOTS = (1, 2, 5, 10, 20, 50)
_BINS = 40


def _positive_rate(base: Experiment, outcomes: Outcomes) -> Iterator[Record]:
    """Figure 5."""
    for rate in progress(POSITIVE_RATES, "Sweeping the positive rate"):
        sampler = replace(base.sampler, positive_rate=rate)
        yield from _points(replace(base, sampler=sampler), list(outcomes), rate)


def _alpha(base: Experiment, outcomes: Outcomes) -> Iterator[Record]:
    """Figure 7."""
    for alpha in progress(ALPHAS, "Sweeping alpha"):
        tools = replace(base.tools, settings=changed(base.tools.settings, {"alpha": alpha}))
        yield from _points(replace(base, tools=tools), _using("alpha", outcomes), alpha)


def _negative_count(base: Experiment, outcomes: Outcomes) -> Iterator[Record]:
    """Figure 10. An LLM or a file gave one list, so its first entries stand for a shorter one."""
    if base.source.kind in ("dataset", "lexicon"):
        base = replace(base, source=base.source.with_count(max(NEGATIVE_COUNTS)))
    most = max(len(target.negatives) for target in base.targets.values())
    counts = sorted({min(count, most) for count in NEGATIVE_COUNTS})
    for count in progress(counts, "Sweeping the number of negatives"):
        yield from _points(
            replace(base, negative_limit=count), _using("negatives", outcomes), count
        )


def _fixed_threshold(base: Experiment, _outcomes: Outcomes) -> Iterator[Record]:
    """Figure 6."""
    similarities, tasks = base.similarities(), base.tasks()
    low, high = np.percentile(similarities, [1, 99])
    grid = np.linspace(low, high, 25, dtype=np.float32)
    f1 = f1_by_threshold(similarities, tasks.positive_count, grid)
    for name, chosen in _by_level(base, "ft"):
        for column, threshold in enumerate(grid):
            yield _point(name, round(float(threshold), 4), f1[chosen, column])


def _level(base: Experiment, outcomes: Outcomes) -> Iterator[Record]:
    """Figure 4. A flat data set has none."""
    levels = base.data.dataset.taxonomy.levels
    for level in progress(levels if len(levels) > 1 else [], "Sweeping the level"):
        sampler = replace(base.sampler, levels=(level,))
        yield from _points(replace(base, sampler=sampler), list(outcomes), level)


def _shots(base: Experiment, _outcomes: Outcomes) -> Iterator[Record]:
    """Figure 11, up to the number of shots that most tasks' classes can spare."""
    taxonomy = base.data.dataset.taxonomy
    spare = np.median([len(taxonomy.rows(node)) - 1 for node in base.tasks().targets])
    for shots in progress([each for each in SHOTS if each <= spare], "Sweeping the shots"):
        (point,) = _points(replace(base, shots=shots), [ONE_CLASS_SVM], shots)
        given = np.mean([len(each) for each in base.tasks(shots).shots])
        yield point | {"mean_shots": round(float(given), 1)}


def _best_thresholds(base: Experiment, _outcomes: Outcomes) -> Iterator[Record]:
    """Figure 3. Of a task's equally good thresholds, the mean counts."""
    similarities = base.similarities()
    grid = np.linspace(similarities.min(), similarities.max(), 5 * _BINS, dtype=np.float32)
    f1 = f1_by_threshold(similarities, base.tasks().positive_count, grid)
    is_best = f1 == f1.max(axis=1, keepdims=True)
    best = (is_best * grid).sum(axis=1) / is_best.sum(axis=1)
    edges = np.histogram_bin_edges(best, _BINS)
    for name, chosen in _by_level(base, "ft"):
        yield _histogram(name, "tasks", best[chosen], edges)


def _scores(_base: Experiment, outcomes: Outcomes) -> Iterator[Record]:
    """Figure 12."""
    for name, outcome in outcomes.items():
        edges = np.histogram_bin_edges(outcome.scores, _BINS)
        positives, negatives = np.hsplit(outcome.scores, [outcome.tasks.positive_count])
        yield _histogram(name, "positives", positives, edges)
        yield _histogram(name, "negatives", negatives, edges)


def _using(knob: str, outcomes: Outcomes) -> list[str]:
    return [name for name in outcomes if knob in METHODS[name].uses] or ["anp_ft"]


def _by_level(base: Experiment, name: str) -> Iterator[tuple[str, np.ndarray]]:
    levels = np.array(base.tasks().levels)
    for level in np.unique(levels):
        if np.count_nonzero(levels == level) > 1:
            yield f"{name}, level {level}" if base.sampler.levels else name, levels == level


def _points(experiment: Experiment, methods: Sequence[str], value: float) -> Iterator[Record]:
    for name in methods:
        outcome = experiment.run(name)
        yield _point(name, value, macro_f1(outcome.accepts, outcome.tasks.positive_count))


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


RUNNERS: dict[str, Callable[[Experiment, Outcomes], Iterator[Record]]] = {
    "positive_rate": _positive_rate,
    "alpha": _alpha,
    "negative_count": _negative_count,
    "fixed_threshold": _fixed_threshold,
    "level": _level,
    "shots": _shots,
    "best_thresholds": _best_thresholds,
    "scores": _scores,
}
