"""Embeds a data set's pictures and labels through the cache, and skips unreadable pictures."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import prompt
from zsoc_ros.datasets.class_folders import Dataset, Sample, Skipped
from zsoc_ros.models.encoders.encoder import Encoder
from zsoc_ros.sources.pictures import MAX_PICTURE_BYTES, decode_picture, warn_of_skipped
from zsoc_ros.support.files import read_bytes
from zsoc_ros.support.progress import progress

BATCH_SIZE = 32
_T = TypeVar("_T")


class PictureEncoder(Protocol):
    """The part of `CachingEncoder` that a model without a text tower has too."""

    fingerprint: str

    def embed_photos(self, photos: Sequence[Rgb]) -> Floats: ...

    def embed_files(self, contents: Sequence[bytes], decode: Callable[[bytes], Rgb]) -> Floats: ...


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


class _UndecodableError(Exception):
    """Tells a bad picture from a model that fails to load: both raise ZsocError."""


def embed_dataset(dataset: Dataset, encoder: PictureEncoder) -> Embedded:
    kept: list[Sample] = []
    vectors, digest = [], hashlib.sha256()
    title = f"Embedding {dataset.name}, {BATCH_SIZE} pictures a step"
    for samples in in_batches(dataset.samples, title):
        contents, batch = _embed_readable([each.path for each in samples], encoder)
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


def embed_pictures(paths: Sequence[Path], encoder: PictureEncoder) -> Iterator[tuple[Path, Floats]]:
    """Yield each picture that can be read with its vector, and warn of the others."""
    skipped = []
    for batch in in_batches(paths, f"Embedding {BATCH_SIZE} pictures a step"):
        contents, vectors = _embed_readable(batch, encoder)
        skipped += [Skipped("unreadable picture", path) for path in batch if path not in contents]
        yield from zip(contents, vectors, strict=True)
    _warn_of(skipped)


def embed_labels(labels: Sequence[str], template: str, encoder: Encoder) -> Floats:
    batches = in_batches([prompt(template, label) for label in labels], "Embedding labels")
    return np.concatenate([encoder.embed_texts(batch) for batch in batches])


def in_batches(items: Sequence[_T], title: str) -> Iterator[Sequence[_T]]:
    for start in progress(range(0, len(items), BATCH_SIZE), title):
        yield items[start : start + BATCH_SIZE]


def _embed_readable(
    paths: Sequence[Path], encoder: PictureEncoder
) -> tuple[dict[Path, bytes], list[Floats]]:
    contents = {}
    for path in paths:
        with suppress(OSError, ZsocError):
            if path.is_file():  # Reading a pipe would never end.
                contents[path] = read_bytes(path, max_bytes=MAX_PICTURE_BYTES)
    while contents:
        try:
            return contents, list(encoder.embed_files(list(contents.values()), _decode))
        except _UndecodableError as error:
            contents = {each: data for each, data in contents.items() if data != error.args[0]}
    return {}, []


def _decode(content: bytes) -> Rgb:
    try:
        return decode_picture(content)
    except ZsocError as error:
        raise _UndecodableError(content) from error


def _warn_of(skipped: list[Skipped]) -> None:
    by_reason = defaultdict(list)
    for reason, path in skipped:
        by_reason[reason].append(path)
    for reason, paths in by_reason.items():
        warn_of_skipped(paths, reason)
