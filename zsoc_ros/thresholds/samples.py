"""Bounded samples of the vectors, in which no object is there twice."""

import math
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from zsoc_ros.core.arrays import Floats, Indices
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.thresholds.evidence import SAMPLE_SIZE

LEAST_OBJECTS = 40
_MOST_SAMPLES = 6
# A saved copy of a picture, or a frame in which nothing moved.
_COPY_COSINE = 0.995


def samples(vectors: Floats, groups: Sequence[Hashable] | None = None) -> Iterator[Floats]:
    """Each takes one vector from a group at most, so a long track weighs as much as a short one."""
    numbers = _numbered(range(len(vectors)) if groups is None else groups)
    object_count, rng = len(np.unique(numbers)), np.random.default_rng(0)
    check_count(object_count)
    per_sample = min(object_count, SAMPLE_SIZE)
    sample_count = 1 if per_sample == len(vectors) else math.ceil(2 * len(vectors) / per_sample)
    # Sorted by content, so that the order in which the vectors came does not matter.
    order = np.argsort(vectors @ rng.standard_normal(vectors.shape[1], np.float32), kind="stable")
    for _ in range(min(sample_count, _MOST_SAMPLES)):
        shuffled = rng.permutation(order)
        _, firsts = np.unique(numbers[shuffled], return_index=True)
        sample = _without_copies(vectors, rng.permutation(shuffled[np.sort(firsts)]))
        check_count(len(sample))
        yield sample


def _numbered(groups: Sequence[Hashable]) -> Indices:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(each, len(numbers)) for each in groups], dtype=np.intp)


def _without_copies(vectors: Floats, rows: Indices) -> Floats:
    """Go on through `rows` until the sample is half full, or copies would crowd out the rest."""
    sample = vectors[:0]
    for start in range(0, len(rows), SAMPLE_SIZE):
        drawn = vectors[rows[start : start + SAMPLE_SIZE]]
        drawn = drawn[~(drawn @ sample.T > _COPY_COSINE).any(axis=1)]
        drawn = drawn[~np.tril(drawn @ drawn.T > _COPY_COSINE, -1).any(axis=1)]
        sample = np.concatenate([sample, drawn])
        if len(sample) >= SAMPLE_SIZE // 2:
            break
    return sample[:SAMPLE_SIZE]


def check_count(count: int) -> None:
    if count < LEAST_OBJECTS:
        raise ZsocError(
            f"a threshold needs at least {LEAST_OBJECTS} different pictures or tracked objects, "
            f"and there are {count}; give more, with several of each kind"
        )
