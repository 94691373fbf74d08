"""Data augmentation: random mixtures of reshaped classes, so that no data set is memorised."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from zsoc_ros.core.arrays import Floats, Indices, unit
from zsoc_ros.thresholds.features import SAMPLE_SIZE
from zsoc_ros.thresholds.labelled import LabelledVectors, joined

_CLASS_COUNTS = (5, 500)
_LEAST_SIZE = 40
_MIXED_SHARE = 0.2
_PLAIN_SHARE = 0.2
_RESIZED_SHARE = 0.4
_UNEVEN_SHARE = 0.3
_BURST_SHARE = 0.25
_FAMILY_SHARE = 0.4


def mixture(pools: Sequence[LabelledVectors], rng: Generator) -> LabelledVectors:
    """Draw 5 to 500 classes, as far as the pools have them. Larger pools are likelier."""
    source_count = min(2, len(pools)) if rng.random() < _MIXED_SHARE else 1
    sizes = np.array([len(pool.labels) for pool in pools])
    drawn = rng.choice(len(pools), source_count, replace=False, p=sizes / sizes.sum())
    sources = [pools[each] for each in drawn]
    is_plain = rng.random() < _PLAIN_SHARE
    mixed = joined([_draw(pool, source_count, is_plain, rng) for pool in sources])
    return mixed.take(rng.permutation(len(mixed.labels))[:SAMPLE_SIZE])


def _draw(
    pool: LabelledVectors, source_count: int, is_plain: bool, rng: Generator
) -> LabelledVectors:
    most = min(_CLASS_COUNTS[1], len(pool.members))
    count = round(_log_uniform(min(_CLASS_COUNTS[0], most), most, rng) / source_count)
    natural = len(pool.labels) / len(pool.members)
    if is_plain:
        count = min(most, max(count, round(_LEAST_SIZE / natural)))
    classes = _choose_classes(pool, max(count, 2), rng)
    if is_plain:
        return pool.take(np.concatenate([pool.members[each] for each in classes]))
    size = natural * rng.uniform(0.5, 1.2)
    if rng.random() < _RESIZED_SHARE:
        size = _log_uniform(3, 80, rng)
    size = float(np.clip(size, max(_LEAST_SIZE / len(classes), 2), SAMPLE_SIZE / len(classes)))
    spread = rng.uniform(0.3, 1) if rng.random() < _UNEVEN_SHARE else 0
    sizes = np.maximum(np.round(size * rng.lognormal(-(spread**2) / 2, spread, len(classes))), 1)
    sizes[0] = max(sizes[0], 2)
    return _reshaped(pool, classes, sizes.astype(np.intp), rng)


def _choose_classes(pool: LabelledVectors, count: int, rng: Generator) -> Indices:
    """Choose classes at random, or for a fine-grained mixture a few families of similar ones."""
    if rng.random() < 0.5:
        return rng.permutation(len(pool.members))[:count]
    directions = unit(pool.centres)
    families = rng.choice(len(directions), round(_log_uniform(1, max(count / 3, 1), rng)))
    ranks = np.argsort(np.argsort(-directions[families] @ directions.T, axis=1), axis=1)
    return np.argsort(ranks.min(axis=0) * rng.uniform(1, 2, len(directions)))[:count]


def _reshaped(
    pool: LabelledVectors, classes: Indices, sizes: Indices, rng: Generator
) -> LabelledVectors:
    """Make the classes larger, tighter or looser, and nearer or further apart."""
    centres = pool.centres[classes]
    if rng.random() < _FAMILY_SHARE:
        centres = _in_families(centres, rng)
    middle, scale = centres.mean(axis=0), _log_uniform(0.7, 1.25, rng)
    tightness, separation = _log_uniform(0.45, 1.2, rng), _log_uniform(0.7, 1.5, rng)
    unevenness, own_share = rng.uniform(0, 0.3), rng.uniform(0.1, 0.6)
    has_bursts = rng.random() < _BURST_SHARE
    vectors = []
    for each, centre, size in zip(classes, centres, sizes, strict=True):
        offsets = _offsets(pool, each, size, own_share, rng)
        if has_bursts:
            offsets = _in_bursts(offsets, rng)
        offsets *= tightness * rng.lognormal(0, unevenness)
        vectors.append(middle + scale * (separation * (centre - middle) + offsets))
    return LabelledVectors(unit(np.concatenate(vectors)), np.repeat(np.arange(len(classes)), sizes))


def _in_families(centres: Floats, rng: Generator) -> Floats:
    """Pull the centres towards a few of them, to imitate fine-grained kinds of one thing."""
    heads = centres[
        rng.permutation(len(centres))[: max(round(len(centres) / rng.uniform(2, 8)), 2)]
    ]
    nearest = heads[(centres @ unit(heads).T).argmax(axis=1)]
    shares = rng.uniform(0.35, 1, (len(centres), 1)).astype(np.float32)
    return np.asarray(nearest + shares * (centres - nearest))


def _offsets(
    pool: LabelledVectors, index: int, size: int, own_share: float, rng: Generator
) -> Floats:
    """How members differ from their centre. A class with too few borrows from those like it."""
    own = pool.vectors[rng.permutation(pool.members[index])] - pool.centres[index]
    if size <= len(own):
        return np.asarray(own[:size])
    similar = np.argsort(-unit(pool.centres) @ pool.centres[index])[: max(8, 6 * size // len(own))]
    donors = rng.choice(similar, (2, size))
    rows = [
        [pool.members[k][int(rng.random() * len(pool.members[k]))] for k in row] for row in donors
    ]
    borrowed = (pool.vectors[rows] - pool.centres[donors]) * rng.choice([-1, 1], (2, size, 1))
    blended = unit(rng.standard_normal((size, len(own))).astype(np.float32)) @ own
    own_share *= min(1, len(own) / 10)
    offsets = np.sqrt(own_share) * blended + np.sqrt((1 - own_share) / 2) * borrowed.sum(axis=0)
    return np.asarray(offsets, dtype=np.float32)


def _in_bursts(offsets: Floats, rng: Generator) -> Floats:
    """Pictures of one object, or from one place, are more alike than the rest of their class."""
    leaders = rng.integers(max(2, len(offsets) // 3), size=len(offsets)) % len(offsets)
    shared = rng.uniform(0, 0.7, (len(offsets), 1)) * (leaders != np.arange(len(offsets)))[:, None]
    mixed = np.sqrt(shared) * offsets[leaders] + np.sqrt(1 - shared) * offsets
    return np.asarray(mixed, dtype=np.float32)


def _log_uniform(low: float, high: float, rng: Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
