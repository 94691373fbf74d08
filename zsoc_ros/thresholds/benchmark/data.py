"""Labelled embeddings, from class folders or from a user's own file."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.datasets.class_folders import Dataset
from zsoc_ros.datasets.embedding import embed_dataset
from zsoc_ros.datasets.published import read_dataset
from zsoc_ros.models.encoders.caching_encoder import CachingEncoder
from zsoc_ros.settings import Settings
from zsoc_ros.targets.lexicon import Lexicon
from zsoc_ros.thresholds.embeddings_file import Embeddings, is_embeddings_file
from zsoc_ros.thresholds.evidence import word_axes
from zsoc_ros.thresholds.training.labelled import Labelled
from zsoc_ros.thresholds.weights_file import find_threshold_weights

LEAST_CLASSES = 8


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    labelled: Labelled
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


def read_sources(texts: Sequence[str], settings: Settings) -> list[Source]:
    """Finds every data set before it embeds any."""
    found = [_find(text) for text in texts]
    sources = [
        _embed(each, CachingEncoder(settings)) if isinstance(each, Dataset) else each
        for each in found
    ]
    if len({(each.fingerprint, each.labelled.vectors.shape[1]) for each in sources}) > 1:
        raise ZsocError("the data sets' embeddings are not of one model; make them all alike")
    if len({each.digest for each in sources}) < len(sources):
        raise ZsocError("two data sets hold the same pictures; name each once")
    return sources


def find_axes(source: Source, settings: Settings) -> Floats | None:
    """Return None for embeddings from a model whose text tower is not at hand."""
    if source.paths:
        return word_axes(Lexicon(CachingEncoder(settings), settings).vectors)
    weights = find_threshold_weights(source.fingerprint, settings)
    return weights.axes if weights else None


def _find(text: str) -> Dataset | Source:
    path = Path(text).expanduser()
    if not is_embeddings_file(path):
        return read_dataset(text)
    saved = Embeddings.load(path)
    names = saved.labels or [str(Path(each).parent) for each in saved.paths or ()]
    if len(set(names)) < 2:
        raise ZsocError(f"{path} names no two classes; add labels, or paths in class folders")
    labelled = Labelled(saved.vectors, np.unique(names, return_inverse=True)[1])
    digest = hashlib.sha256(saved.vectors.tobytes()).hexdigest()[:16]
    return Source(path.stem, labelled, digest, saved.fingerprint)


def _embed(dataset: Dataset, encoder: CachingEncoder) -> Source:
    data = embed_dataset(dataset, encoder)
    samples = data.dataset.samples
    labels = np.unique(["/".join(each.leaf) for each in samples], return_inverse=True)[1]
    labelled, paths = Labelled(data.images, labels), [each.path for each in samples]
    return Source(dataset.name, labelled, data.digest, encoder.fingerprint, paths)
