"""Runs methods on the tasks of one data set."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.targets import Target
from zsoc_ros.datasets.embedding import Embedded
from zsoc_ros.datasets.taxonomy import Node
from zsoc_ros.evaluation.benchmark.methods import METHODS, Tools, Trial
from zsoc_ros.evaluation.benchmark.metrics import Percents, task_metrics
from zsoc_ros.evaluation.benchmark.targets import Labeller, TargetSource
from zsoc_ros.evaluation.benchmark.tasks import Sampler, Tasks


@dataclass(frozen=True, eq=False)
class Outcome:
    """One method's answers, in the shape of `tasks.queries`."""

    tasks: Tasks
    scores: Floats
    accepts: NDArray[np.bool_]

    @cached_property
    def metrics(self) -> dict[str, Percents]:
        return task_metrics(self.scores, self.accepts, self.tasks.positive_count)


@dataclass(frozen=True, eq=False)
class Experiment:
    """A sweep varies one field with `dataclasses.replace`."""

    data: Embedded
    label: Labeller
    source: TargetSource
    tools: Tools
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

    def run(self, method_name: str) -> Outcome:
        method, images = METHODS[method_name], self.data.images
        uses_shots = "shots" in method.uses
        tasks = self.tasks(self.shots if uses_shots else 0)
        scores = np.empty(tasks.queries.shape, dtype=np.float32)
        accepts = np.empty(tasks.queries.shape, dtype=bool)
        for node, numbers in tasks.by_target().items():
            for group in [[number] for number in numbers] if uses_shots else [numbers]:
                rows, places = np.unique(tasks.queries[group].ravel(), return_inverse=True)
                trial = Trial(self.targets[node], images[rows], rows, images[tasks.shots[group[0]]])
                verdicts = method.decide(self.tools, trial)
                scores[group] = verdicts.scores[places].reshape(len(group), -1)
                accepts[group] = verdicts.accepts[places].reshape(len(group), -1)
        return Outcome(tasks, scores, accepts)

    def similarities(self) -> Floats:
        vectors = {node: target.vector for node, target in self.targets.items()}
        return similarities(self.tasks(), self.data.images, vectors)


def similarities(tasks: Tasks, images: Floats, vectors: dict[Node, Floats]) -> Floats:
    """Return each query's cosine to its task's target."""
    pairs = zip(tasks.targets, tasks.queries, strict=True)
    return np.stack([images[rows] @ vectors[target] for target, rows in pairs])
