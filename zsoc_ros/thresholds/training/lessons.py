"""Everything that the estimators train on, drawn once and shared between them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Floats
from zsoc_ros.progress import progress
from zsoc_ros.thresholds.evidence import Evidence
from zsoc_ros.thresholds.training import batches
from zsoc_ros.thresholds.training.batches import Graph, Pairs
from zsoc_ros.thresholds.training.labelled import Labelled
from zsoc_ros.thresholds.training.mixtures import mixture


class Lessons(NamedTuple):
    pairs: list[Pairs]
    """From whole mixtures."""
    balanced_graphs: list[Graph]
    random_graphs: list[Graph]


def draw_lessons(
    pools: Sequence[Labelled],
    axes: Floats | None,
    count: int,
    rng: np.random.Generator,
    *,
    random_graphs: bool = False,
) -> Lessons:
    lessons = Lessons([], [], [])
    for _ in progress(range(count), "Drawing mixtures of classes"):
        world = mixture(pools, rng)
        evidence, labels = Evidence(world.vectors, axes), world.labels
        if pairs := batches.sample_pairs(evidence, labels, np.arange(len(labels)), rng):
            lessons.pairs.append(pairs)
        rows = batches.class_balanced_rows(world, rng)
        if graph := batches.sample_graph(evidence, labels, rows, rng):
            lessons.balanced_graphs.append(graph)
        rows = batches.random_rows(world, rng)
        if random_graphs and (graph := batches.sample_graph(evidence, labels, rows, rng)):
            lessons.random_graphs.append(graph)
    return lessons
