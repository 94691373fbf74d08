"""Boxes for any label, and from the `open_detector` setting to the model that gives them."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Floats, Rgb, unit
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.models import hub
from zsoc_ros.models.detectors.owl_checkpoint import (
    CONFIG,
    FILES,
    OwlCheckpoint,
    OwlTokenizer,
    read_config,
)
from zsoc_ros.models.runtimes import limit_threads, torch_as_fallback, uses_openvino
from zsoc_ros.settings import Settings

_REMEMBERED_QUERIES = 1000


class Scan(NamedTuple):
    """One picture's candidate boxes, one to a row. It is the same for every label."""

    boxes: Floats
    """Left, top, right and bottom, in source pixels. Inside the picture, and a pixel or more."""
    embeddings: Floats
    """Unit vectors, in the space of the queries."""
    shifts: Floats
    scales: Floats

    def logits(self, queries: Floats) -> Floats:
        """Return queries x boxes: the log-odds that the box shows what the query names."""
        return (queries @ self.embeddings.T + self.shifts) * self.scales


class OpenDetector(Protocol):
    """Threads may call its methods at once."""

    @property
    def fingerprint(self) -> str:
        """Identifies the weights, whatever they are called and wherever they lie."""

    @property
    def runtime(self) -> str:
        """Names the arithmetic, such as 'torch-float32'. It shifts the logits a little."""

    def scan(self, rgb: Rgb) -> Scan: ...

    def embed_queries(self, texts: Sequence[str]) -> Floats:
        """Return a unit vector for each of at least one text. A long text is cut short."""


class Towers(Protocol):
    """OWL's two networks in one runtime."""

    @property
    def runtime(self) -> str: ...

    def image(self, square: Rgb) -> Floats:
        """Return a row for each box: centre and size from 0 to 1, shift, scale, embedding."""

    def text(self, tokens: NDArray[np.int64]) -> Floats: ...


class Owl:
    def __init__(self, checkpoint: OwlCheckpoint, towers: Towers) -> None:
        self.fingerprint, self.runtime = checkpoint.fingerprint, towers.runtime
        self._checkpoint, self._towers = checkpoint, towers
        self._tokenize = OwlTokenizer(checkpoint)
        self._queries: dict[str, Floats] = {}
        self._lock = threading.Lock()

    def scan(self, rgb: Rgb) -> Scan:
        square, span = self._checkpoint.squared(rgb)
        rows = self._towers.image(square)
        centres, halves = rows[:, :2] * span, rows[:, 2:4] * span / 2
        size = rgb.shape[1::-1]
        starts, ends = np.clip(centres - halves, 0, size), np.clip(centres + halves, 0, size)
        # OWLv2 also boxes its padding.
        inside = (ends - starts).min(axis=1) >= 1
        boxes, rows = np.hstack([starts, ends])[inside].astype(np.float32), rows[inside]
        return Scan(boxes, unit(rows[:, 6:]), rows[:, 4].copy(), rows[:, 5].copy())

    def embed_queries(self, texts: Sequence[str]) -> Floats:
        with self._lock:
            vectors = {text: self._queries[text] for text in texts if text in self._queries}
        # Outside the lock, so that a frame's known queries never wait for a new label.
        if new := sorted(set(texts) - set(vectors)):
            vectors.update(zip(new, unit(self._towers.text(self._tokenize(new))), strict=True))
            with self._lock:
                if len(self._queries) > _REMEMBERED_QUERIES:
                    self._queries.clear()
                self._queries.update(vectors)
        return np.stack([vectors[text] for text in texts])


def find_open_detector_files(name: str, settings: Settings) -> Path:
    """Return the folder of a model, given as a folder or a hub name. Downloads what is missing."""
    folder = Path(name).expanduser()
    if name and folder.is_dir():
        return OwlCheckpoint.read(name, folder).folder
    if name.startswith(("/", ".", "~")):
        raise ZsocError(f"open_detector {folder} is not a folder")
    # First, so that another kind of model is refused before its weights are downloaded.
    read_config(name, hub.fetch(name, [CONFIG], settings))
    return hub.fetch_all(name, FILES, settings)


def load_open_detector(name: str, settings: Settings) -> OpenDetector:
    checkpoint = OwlCheckpoint.read(name, find_open_detector_files(name, settings))
    limit_threads(settings)
    # Imported late: each takes seconds, and a bad name should be refused at once.
    if uses_openvino(settings):
        from zsoc_ros.models.detectors.openvino_owl import OpenVinoTowers

        with torch_as_fallback(settings):
            return Owl(checkpoint, OpenVinoTowers(checkpoint, settings))
    from zsoc_ros.models.detectors.torch_owl import TorchTowers

    return Owl(checkpoint, TorchTowers(checkpoint, settings))
