"""The networks as an evaluation needs them: loaded only if the cache falls short, and timed.

Also the form in which their outputs lie in the cache.
"""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields, replace
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.core.boxes import Box, Region
from zsoc_ros.core.errors import ModelError, ZsocError
from zsoc_ros.core.frames import Observation, Observations, Proposal, Source
from zsoc_ros.models.detectors.detector import (
    Detector,
    find_detector_files,
    load_detector,
    prompted_half,
)
from zsoc_ros.models.detectors.open_detector import OpenDetector, Owl, Scan, load_owl
from zsoc_ros.models.detectors.owl_checkpoint import OwlCheckpoint
from zsoc_ros.models.encoders.caching_encoder import CachingEncoder
from zsoc_ros.models.encoders.encoder import Encoder
from zsoc_ros.models.runtimes import runtime_name
from zsoc_ros.settings import Settings, takes_boxes_from_topic
from zsoc_ros.support.cache import Cache, content_key, files_key

LAYOUT = [[each.name for each in fields(kind)] for kind in (Proposal, Observation, Observations)]
"""Belongs in every key, so that entries of another layout are not found."""
_DETECTOR_CODE = ("models/detectors", "models/openvino", "core/frames.py")


class Seconds(NamedTuple):
    detecting: float
    embedding: float


class Entry(NamedTuple):
    observations: Observations
    seconds: Seconds | None


class Entries:
    """Frames' observations. An embedding that many frames share is kept once."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._last_vectors: dict[bytes, bytes] = {}

    def put(self, key: bytes, entry: Entry) -> None:
        seen, vectors = entry.observations, {}

        def name(vector: Floats) -> str:
            vector_key = content_key("vector", vector.tobytes())
            vectors[vector_key] = vector.tobytes()
            return vector_key.hex()

        rows = [
            [
                vars(item.proposal),
                [item.is_fresh, item.is_skipped, item.borrowed_colours],
                [name(it) for it in item.crops],
            ]
            for item in seen.items
        ]
        facts = as_json(
            [
                seen.width,
                seen.height,
                seen.stamp_ns,
                seen.open_labels,
                seen.quarter_turns,
                entry.seconds,
                rows,
            ]
        )
        new = {each: vectors[each] for each in vectors.keys() - self._last_vectors}
        self._cache.put({**new, key: facts})
        self._last_vectors = vectors

    def get(self, key: bytes) -> Entry | None:
        with suppress(KeyError):  # The cache may have dropped the frame, or one of its vectors.
            *size, stamp_ns, labels, turns, seconds, rows = json.loads(self._cache.get([key])[key])
            keys = {bytes.fromhex(name) for *_, names in rows for name in names}
            unknown = list(keys - self._last_vectors.keys())
            known = self._last_vectors | (self._cache.get(unknown) if unknown else {})
            self._last_vectors = {each: known[each] for each in keys}
            items = tuple(self._item(*row) for row in rows)
            observations = Observations(size[0], size[1], stamp_ns, items, tuple(labels), turns)
            return Entry(observations, seconds and Seconds(*seconds))
        return None

    def _item(self, proposal: Any, facts: Any, names: list[str]) -> Observation:
        vectors = [np.frombuffer(self._last_vectors[bytes.fromhex(it)], np.float32) for it in names]
        newest = vectors[0] if vectors else None
        is_fresh, is_skipped, borrowed_colours = facts
        return Observation(
            as_proposal(proposal),
            newest,
            tuple(vectors[1:]),
            is_fresh,
            is_skipped,
            tuple(borrowed_colours),
        )


def as_json(content: object) -> bytes:
    return json.dumps(content, default=lambda number: number.item()).encode()


def as_proposal(row: dict[str, Any]) -> Proposal:
    outline = row["outline"] and tuple(map(tuple, row["outline"]))
    box, source = Box(*row["box"]), Source(row["source"])
    classes = tuple(row["other_classes"])
    return replace(Proposal(**row), box=box, source=source, outline=outline, other_classes=classes)


class NetworkTimer:
    """The time that the networks spend on one frame, without loading them or the cache."""

    def __init__(self) -> None:
        # As each network was last used. A frame that needs neither is quick only thanks to those
        # before it, so it counts only if they do.
        self.has_cached_boxes = self.has_cached_crops = False
        self.crop_count = 0
        """All that the encoder has embedded."""
        self.reset()

    def reset(self) -> None:
        self._seconds = dict.fromkeys(Seconds._fields, 0.0)

    @contextmanager
    def running(self, stage: str) -> Iterator[None]:
        started_s = time.perf_counter()
        yield
        self._seconds[stage] += time.perf_counter() - started_s

    @property
    def seconds(self) -> Seconds | None:
        """None if crops or boxes came from the cache, since a robot would have worked for them."""
        return None if self.has_cached_boxes or self.has_cached_crops else Seconds(**self._seconds)


@contextmanager
def _loading() -> Iterator[None]:
    try:
        yield
    except ZsocError as error:
        raise ModelError(error) from error


class LazyEncoder(CachingEncoder):
    def __init__(self, settings: Settings, timer: NetworkTimer) -> None:
        super().__init__(settings)
        self._timer = timer

    @cached_property
    def _encoder(self) -> Encoder:
        with _loading():
            return _TimedEncoder(super()._encoder, self._timer)

    def embed_crops(self, rgb: Rgb, regions: Sequence[Region]) -> Floats:
        expected_count = self._timer.crop_count + len(regions)
        vectors = super().embed_crops(rgb, regions)
        self._timer.has_cached_crops = self._timer.crop_count < expected_count
        return vectors


class _TimedEncoder:
    def __init__(self, encoder: Encoder, timer: NetworkTimer) -> None:
        self._encoder, self._timer = encoder, timer
        self.fingerprint, self.runtime = encoder.fingerprint, encoder.runtime

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        return self._encoder.embed_texts(texts)

    def embed_photos(self, photos: Sequence[Rgb]) -> Floats:
        return self._encoder.embed_photos(photos)

    def embed_crops(self, rgb: Rgb, regions: Sequence[Region]) -> Floats:
        self._timer.crop_count += len(regions)
        with self._timer.running("embedding"):
            return self._encoder.embed_crops(rgb, regions)


class LazyDetector:
    def __init__(self, settings: Settings, timer: NetworkTimer) -> None:
        self._settings, self._timer, self._cache = settings, timer, Cache(settings, _DETECTOR_CODE)
        self.files = _detector_files(settings)
        self.fingerprint = files_key(self.files, self._cache)
        bearing = runtime_name(settings), settings.detector_confidence, settings.faint_boxes, LAYOUT
        self._boxes_key = content_key("boxes", self.fingerprint, str(bearing))

    @cached_property
    def _detector(self) -> Detector:
        with _loading():
            detector = load_detector(self._settings)
        assert detector, "it is used only if it has files"
        return detector

    @cached_property
    def class_names(self) -> Sequence[str]:
        key = content_key("class names", self.fingerprint)
        if known := self._cache.get([key]):
            return tuple(json.loads(known[key]))
        self._cache.put({key: json.dumps(list(self._detector.class_names)).encode()})
        return self._detector.class_names

    @cached_property
    def prompted(self) -> OpenDetector | None:
        key = content_key("takes no prompts", self.fingerprint)
        if self._cache.get([key]):
            return None
        if (prompted := prompted_half(self._detector)) is None:
            self._cache.put({key: b"1"})
        return prompted

    def detect(self, rgb: Rgb) -> list[Proposal]:
        """Cached, so that tracks can be rebuilt up to the frame at which a run was interrupted."""
        key = content_key(self._boxes_key, str(rgb.shape), rgb.tobytes())
        known = self._cache.get([key])
        self._timer.has_cached_boxes = bool(known)
        if known:
            return list(map(as_proposal, json.loads(known[key])))
        detector = self._detector
        with self._timer.running("detecting"):
            proposals = detector.detect(rgb)
        self._cache.put({key: as_json(list(map(vars, proposals)))})
        return proposals


class LazyOpenDetector:
    """A scan serves any label, so a later run with other targets needs only their crops."""

    template = Owl.template

    def __init__(self, checkpoint: OwlCheckpoint, settings: Settings, timer: NetworkTimer) -> None:
        self._checkpoint, self._settings = checkpoint, settings
        self._timer, self._cache = timer, Cache(settings)
        self.fingerprint, self.runtime = checkpoint.fingerprint, runtime_name(settings)

    @cached_property
    def _detector(self) -> Owl:
        with _loading():
            return load_owl(self._checkpoint, self._settings)

    def detect(self, rgb: Rgb, queries: Floats) -> tuple[Floats, Floats]:
        scan = self.scan(rgb)
        return scan.boxes, scan.logits(queries)

    def scan(self, rgb: Rgb) -> Scan:
        def run() -> Sequence[Floats]:
            detector = self._detector
            with self._timer.running("detecting"):
                return detector.scan(rgb)

        arrays, was_cached = self._recall(run, "scan", str(rgb.shape), rgb.tobytes())
        self._timer.has_cached_boxes |= was_cached
        return Scan(*arrays)

    def embed_queries(self, texts: Sequence[str]) -> Floats:
        (vectors,), _ = self._recall(lambda: [self._detector.embed_queries(texts)], *texts)
        return vectors

    def _recall(
        self, run: Callable[[], Sequence[Floats]], *inputs: str | bytes
    ) -> tuple[Sequence[Floats], bool]:
        key = content_key(self.fingerprint, self.runtime, *inputs)
        if known := self._cache.get([key]):
            return list(np.load(BytesIO(known[key])).values()), True
        arrays, file = run(), BytesIO()
        np.savez(file, *arrays)
        self._cache.put({key: file.getvalue()})
        return arrays, False


def _detector_files(settings: Settings) -> list[Path]:
    if takes_boxes_from_topic(settings):
        raise ZsocError("only the live node takes boxes from a topic; set detector to weights")
    if (path := find_detector_files(settings)) is None:
        return []
    return sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]
