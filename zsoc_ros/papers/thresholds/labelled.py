"""Vectors with known classes, for training and benchmarks: reading, splitting, true curves."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from zsoc_ros.core.arrays import Floats, Indices
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.models.encoders.caching_encoder import CachingEncoder
from zsoc_ros.papers.datasets.class_folders import Dataset
from zsoc_ros.papers.datasets.embedding import embed_dataset
from zsoc_ros.papers.datasets.published import read_dataset
from zsoc_ros.settings import Settings
from zsoc_ros.sources.embedding import PictureEncoder
from zsoc_ros.targets.lexicon import Lexicon
from zsoc_ros.thresholds.curves import GRID, Curves, PairCounts
from zsoc_ros.thresholds.embeddings_file import Embeddings, is_embeddings_file
from zsoc_ros.thresholds.weights_file import find_threshold_weights

LEAST_CLASSES = 8
_MOST_ROWS = 8192
_ROWS_AT_ONCE = 128


@dataclass(frozen=True, eq=False)
class LabelledVectors:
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

    def take(self, rows: Indices) -> "LabelledVectors":
        return LabelledVectors(self.vectors[rows], self.labels[rows])

    def split_rows(self, shares: Sequence[float], rng: np.random.Generator) -> list[Indices]:
        """Split the classes of two or more vectors at random. The `shares` add up to one."""
        classes = [rows for rows in self.members if len(rows) > 1]
        ends = np.round(np.cumsum(shares)[:-1] * len(classes)).astype(np.intp)
        parts = np.split(rng.permutation(len(classes)), ends)
        return [np.concatenate([classes[each] for each in sorted(part)]) for part in parts]


def split_for_training(
    pools: Sequence[LabelledVectors], seed: int
) -> tuple[list[LabelledVectors], list[LabelledVectors]]:
    """Return two thirds of each pool's classes for training, and the rest for calibration."""
    rng = np.random.default_rng(seed)
    parts = [[pool.take(rows) for rows in pool.split_rows((2 / 3, 1 / 3), rng)] for pool in pools]
    return [training for training, _ in parts], [calibration for _, calibration in parts]


def joined(parts: Sequence[LabelledVectors]) -> LabelledVectors:
    """Concatenate the parts, with their classes renumbered so that none is shared."""
    starts = np.cumsum([0, *(part.labels.max() + 1 for part in parts)])
    labels = [part.labels + start for part, start in zip(parts, starts, strict=False)]
    return LabelledVectors(np.concatenate([part.vectors for part in parts]), np.concatenate(labels))


def true_curves(data: LabelledVectors) -> Curves:
    """Count all pairs, or in a large set those with one end among `_MOST_ROWS` random rows."""
    counts, size = PairCounts(), len(data.labels)
    shuffled = data.take(np.random.default_rng(0).permutation(size))
    for start in range(0, min(size, _MOST_ROWS), _ROWS_AT_ONCE):
        vectors, labels = shuffled.vectors[start:], shuffled.labels[start:]
        cosines = vectors[:_ROWS_AT_ONCE] @ vectors.T
        once = np.triu(np.ones(cosines.shape, dtype=bool), 1)
        counts.add(cosines[once], (labels[:_ROWS_AT_ONCE, None] == labels)[once])
    return counts.curves()


@dataclass(frozen=True, eq=False)
class VectorDataset:
    """A data set, embedded from class folders or read from a user's file."""

    name: str
    labelled: LabelledVectors
    digest: str
    fingerprint: str
    paths: list[Path] | None = None
    """Of the pictures, unless the embeddings came in a file."""

    def summary(self) -> dict[str, Any]:
        counts = {"classes": len(self.labelled.members), "images": len(self.labelled.labels)}
        return {"name": self.name, **counts, "digest": self.digest}

    def check_splittable(self) -> None:
        count = sum(len(rows) > 1 for rows in self.labelled.members)
        if count < LEAST_CLASSES:
            raise ZsocError(
                f"{self.name} has {count} classes of two pictures or more, and splitting it "
                f"takes {LEAST_CLASSES}; give a larger data set"
            )


def read_vector_datasets(
    texts: Sequence[str],
    settings: Settings,
    load: Callable[[Settings], PictureEncoder] = CachingEncoder,
) -> list[VectorDataset]:
    """Embedding is slow, so every data set is located first and a wrong name fails at once."""
    found = [_find(text) for text in texts]
    datasets = [
        _embed(each, load(settings)) if isinstance(each, Dataset) else each for each in found
    ]
    if len({(each.fingerprint, each.labelled.vectors.shape[1]) for each in datasets}) > 1:
        raise ZsocError("the data sets' embeddings are not of one model; make them all alike")
    if len({each.digest for each in datasets}) < len(datasets):
        raise ZsocError("two data sets hold the same pictures; name each once")
    return datasets


def find_axes(dataset: VectorDataset, settings: Settings) -> Floats | None:
    """Return None for embeddings from a model whose text tower is not at hand."""
    if dataset.paths:
        return word_axes(Lexicon(CachingEncoder(settings), settings).vectors)
    weights = find_threshold_weights(dataset.fingerprint, settings)
    return weights.axes if weights else None


def _find(text: str) -> Dataset | VectorDataset:
    path = Path(text).expanduser()
    if not is_embeddings_file(path):
        return read_dataset(text)
    saved = Embeddings.load(path)
    names = saved.labels or [str(Path(each).parent) for each in saved.paths or ()]
    if len(set(names)) < 2:
        raise ZsocError(f"{path} names no two classes; add labels, or paths in class folders")
    labelled = LabelledVectors(saved.vectors, np.unique(names, return_inverse=True)[1])
    digest = hashlib.sha256(saved.vectors.tobytes()).hexdigest()[:16]
    return VectorDataset(path.stem, labelled, digest, saved.fingerprint)


def _embed(dataset: Dataset, encoder: PictureEncoder) -> VectorDataset:
    data = embed_dataset(dataset, encoder)
    samples = data.dataset.samples
    labels = np.unique(["/".join(each.leaf) for each in samples], return_inverse=True)[1]
    labelled, paths = LabelledVectors(data.images, labels), [each.path for each in samples]
    return VectorDataset(dataset.name, labelled, data.digest, encoder.fingerprint, paths)


def mae_comb(estimated: Curves, true: Curves) -> float:
    """The paper's MAE_comb: half the area between the TPR curves and between the TNR curves."""
    errors = np.abs(estimated.tpr - true.tpr) + np.abs(estimated.tnr - true.tnr)
    return float((np.diff(GRID) * (errors[1:] + errors[:-1])).sum() / 4)


def word_axes(words: Floats) -> Floats:
    """Return the top quarter of the principal axes of the nouns' embeddings, as columns.

    Along them pictures differ more by what they show, and less by pose, light and background.
    """
    _, directions = np.linalg.eigh(np.cov(words.T))
    return np.asarray(directions[:, -max(len(directions) // 4, 1) :], dtype=np.float32)
