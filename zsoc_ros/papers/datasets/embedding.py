"""Embeds a data set's pictures and labels through the cache, and skips unreadable pictures."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.labels import prompt
from zsoc_ros.models.encoders.encoder import Encoder
from zsoc_ros.papers.datasets.class_folders import Dataset, Sample, Skipped
from zsoc_ros.sources.embedding import BATCH_SIZE, PictureEncoder, embed_readable, in_batches
from zsoc_ros.sources.pictures import warn_of_skipped


@dataclass(frozen=True, eq=False)
class Embedded:
    dataset: Dataset
    """Without its unreadable pictures."""
    images: Floats
    """A row for each sample."""
    digest: str
    """Identifies the pictures by content."""

    def summary(self) -> dict[str, Any]:
        """What a report or a calibration records. No paths, since those files get shared."""
        return {
            "name": self.dataset.name,
            "layout": self.dataset.layout,
            "classes": len(self.dataset.taxonomy.leaves),
            "images": len(self.images),
            "digest": self.digest,
            "skipped": dict(Counter(each.reason for each in self.dataset.skipped)),
        }


def embed_dataset(dataset: Dataset, encoder: PictureEncoder) -> Embedded:
    kept: list[Sample] = []
    vectors, digest = [], hashlib.sha256()
    title = f"Embedding {dataset.name}, {BATCH_SIZE} pictures a step"
    for samples in in_batches(dataset.samples, title):
        contents, batch = embed_readable([each.path for each in samples], encoder)
        by_path = dict(zip(contents, batch, strict=True))
        kept += [each for each in samples if each.path in by_path]
        vectors += [by_path[each.path] for each in samples if each.path in by_path]
        digest.update(b"".join(contents.values()))
    lost = sorted(set(dataset.samples) - set(kept))
    skipped = dataset.skipped + [Skipped("unreadable picture", each.path) for each in lost]
    emptied = {each.leaf: each.path.parent for each in lost}
    for leaf in sorted(set(emptied) - {each.leaf for each in kept}):
        skipped.append(Skipped("empty class", emptied[leaf]))
    _warn_of(skipped)
    dataset = replace(dataset, samples=kept, skipped=skipped)
    return Embedded(dataset, np.stack(vectors), digest.hexdigest()[:16])


def embed_labels(labels: Sequence[str], template: str, encoder: Encoder) -> Floats:
    batches = in_batches([prompt(template, label) for label in labels], "Embedding labels")
    return np.concatenate([encoder.embed_texts(batch) for batch in batches])


def _warn_of(skipped: list[Skipped]) -> None:
    by_reason = defaultdict(list)
    for reason, path in skipped:
        by_reason[reason].append(path)
    for reason, paths in by_reason.items():
        warn_of_skipped(paths, reason)
