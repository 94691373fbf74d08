"""Boxes for any label, and from the `open_detector` setting to the model that gives them."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Floats, Rgb, unit
from zsoc_ros.core.declarations import AUTO
from zsoc_ros.core.errors import ZsocError, describe
from zsoc_ros.models import hub
from zsoc_ros.models.detectors.owl_checkpoint import (
    CONFIG,
    FILES,
    OwlCheckpoint,
    OwlTokenizer,
    read_config,
)
from zsoc_ros.models.runtimes import (
    limit_threads,
    numpy_on_one_thread,
    torch_as_fallback,
    uses_openvino,
)
from zsoc_ros.settings import Settings, takes_boxes_from_topic
from zsoc_ros.support import folders

DEFAULT_OPEN_DETECTOR = "google/owlvit-base-patch32"
LEAST_LOGIT = -3.5
"""Under this a box is hardly ever right, and not worth a crop."""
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
        with numpy_on_one_thread():
            return (queries @ self.embeddings.T + self.shifts) * self.scales


class BoxesByQuery(Protocol):
    def detect(self, rgb: Rgb, queries: Floats) -> tuple[Floats, Floats]:
        """Return boxes in the pixels of `rgb`, one to a row, and log-odds as queries x boxes."""


class OpenDetector(BoxesByQuery, Protocol):
    """Threads may call its methods at once."""

    @property
    def template(self) -> str:
        """How it likes to be asked; `{}` stands for the label."""

    def embed_queries(self, texts: Sequence[str]) -> Floats:
        """Return a unit vector for each of at least one text. A long text is cut short."""


@runtime_checkable
class Scanner(OpenDetector, Protocol):
    """An open detector that shows its boxes' embeddings, so that a picture can be a query."""

    @property
    def fingerprint(self) -> str: ...

    def scan(self, rgb: Rgb) -> Scan: ...


class Towers(Protocol):
    """OWL's two networks in one runtime."""

    @property
    def runtime(self) -> str: ...

    def image(self, rgb: Rgb) -> Floats:
        """Return a row for each box: centre and size from 0 to 1, shift, scale, embedding."""

    def text(self, tokens: NDArray[np.int64]) -> Floats: ...


class Owl:
    """Its image half knows no label, so twenty labels cost little more than one."""

    template = "a photo of a {}"

    def __init__(self, checkpoint: OwlCheckpoint, towers: Towers) -> None:
        self.fingerprint, self.runtime = checkpoint.fingerprint, towers.runtime
        self._checkpoint, self._towers = checkpoint, towers
        self._tokenize = OwlTokenizer(checkpoint)
        self._queries: dict[str, Floats] = {}
        self._lock = threading.Lock()

    def detect(self, rgb: Rgb, queries: Floats) -> tuple[Floats, Floats]:
        scan = self.scan(rgb)
        return scan.boxes, scan.logits(queries)

    def scan(self, rgb: Rgb) -> Scan:
        rows, size = self._towers.image(rgb), rgb.shape[1::-1]
        span = np.multiply(size, self._checkpoint.side_px) / self._checkpoint.fitted(rgb)
        centres, halves = rows[:, :2] * span, rows[:, 2:4] * span / 2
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


def open_detector_name(settings: Settings) -> str | None:
    name = settings.open_detector
    if name == AUTO:
        has_own_boxes = settings.detector.lower() == "none" or takes_boxes_from_topic(settings)
        return None if has_own_boxes else DEFAULT_OPEN_DETECTOR
    return None if name == "none" else name


@contextmanager
def loading_open_detector() -> Iterator[None]:
    """Without it most objects of most labels are lost, so only the user may leave it out."""
    try:
        yield
    except (ZsocError, OSError) as error:
        raise ZsocError(
            f"the open detector is not available: {describe(error)}; or set open_detector: none, "
            "and miss most things that the detector never learned"
        ) from error


@loading_open_detector()
def find_open_detector(settings: Settings, *, prepares: bool = False) -> OwlCheckpoint | None:
    """Download what is missing."""
    if (name := open_detector_name(settings)) is None:
        return None
    folder = folders.model_dir(settings)
    if prepares or settings.open_detector != AUTO or not (folder / folders.MANIFEST).is_file():
        return OwlCheckpoint.read(name, _folder_of(name, settings))
    # A robot that was prepared does not expect a download at its start.
    try:
        return OwlCheckpoint.read(name, _folder_of(name, replace(settings, offline=True)))
    except hub.MissingFileError as error:
        raise ZsocError(
            f"{folder} was prepared without {name}; run zsoc prepare again, with a network"
        ) from error


def _folder_of(name: str, settings: Settings) -> Path:
    folder = Path(name).expanduser()
    if folder.is_dir():
        return folder
    if name.startswith(("/", ".", "~")):
        raise ZsocError(f"open_detector {folder} is not a folder")
    # First, so that another kind of model is refused before its weights are downloaded.
    read_config(name, hub.fetch(name, [CONFIG], settings))
    return hub.fetch_all(name, FILES, settings)


def load_open_detector(settings: Settings) -> Owl | None:
    checkpoint = find_open_detector(settings)
    return load_owl(checkpoint, settings) if checkpoint else None


@loading_open_detector()
def load_owl(checkpoint: OwlCheckpoint, settings: Settings) -> Owl:
    limit_threads(settings)
    # Imported late: each takes seconds, and a bad name should be refused at once.
    if uses_openvino(settings):
        from zsoc_ros.models.detectors.openvino_owl import OpenVinoTowers

        with torch_as_fallback(settings):
            return Owl(checkpoint, OpenVinoTowers(checkpoint, settings))
    from zsoc_ros.models.detectors.torch_owl import TorchTowers

    return Owl(checkpoint, TorchTowers(checkpoint, settings))
