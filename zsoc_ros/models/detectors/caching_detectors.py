"""Detectors that remember, for work that sees the same frames again. They load only if needed."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Proposal, Source
from zsoc_ros.models.detectors.detector import (
    Detector,
    find_detector_files,
    load_detector,
    prompted_half,
)
from zsoc_ros.models.detectors.open_detector import OpenDetector, Owl, Scan, load_owl
from zsoc_ros.models.detectors.owl_checkpoint import OwlCheckpoint
from zsoc_ros.models.runtimes import runtime_name
from zsoc_ros.models.stored_outputs import StoredOutputs, Usage, loading_late
from zsoc_ros.settings import Settings, takes_boxes_from_topic
from zsoc_ros.support.cache import Cache, content_key
from zsoc_ros.support.files import sha256

_CODE = ("models/detectors", "models/openvino", "core/frames.py")


class CachingDetector:
    def __init__(self, settings: Settings, usage: Usage | None = None) -> None:
        self._settings, self._cache = settings, Cache(settings, _CODE)
        self._boxes = StoredOutputs(settings, _CODE, usage)
        self.files = _detector_files(settings)
        self.fingerprint = content_key(*map(sha256, self.files))
        bearing = runtime_name(settings), settings.detector_confidence, settings.faint_boxes
        self._boxes_key = content_key("boxes", self.fingerprint, str(bearing))

    @cached_property
    def _detector(self) -> Detector:
        with loading_late():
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
        key = content_key(self._boxes_key, str(rgb.shape), rgb.tobytes())
        if not (known := self._boxes.get([key])):
            detector = self._detector
            known = self._boxes.make([key], lambda: [_as_json(detector.detect(rgb))])
        return list(map(_as_proposal, json.loads(known[key])))


class CachingScanner:
    """A scan serves any label, so a later run with other targets needs only their crops."""

    template = Owl.template

    def __init__(
        self, checkpoint: OwlCheckpoint, settings: Settings, usage: Usage | None = None
    ) -> None:
        self._checkpoint, self._settings = checkpoint, settings
        self._scans = StoredOutputs(settings, _CODE, usage)
        self._queries = StoredOutputs(settings, _CODE)
        self.fingerprint, self.runtime = checkpoint.fingerprint, runtime_name(settings)

    @cached_property
    def _owl(self) -> Owl:
        with loading_late():
            return load_owl(self._checkpoint, self._settings)

    def detect(self, rgb: Rgb, queries: Floats) -> tuple[Floats, Floats]:
        scan = self.scan(rgb)
        return scan.boxes, scan.logits(queries)

    def scan(self, rgb: Rgb) -> Scan:
        inputs = "scan", str(rgb.shape), rgb.tobytes()
        return Scan(*self._recall(self._scans, inputs, lambda owl: owl.scan(rgb)))

    def embed_queries(self, texts: Sequence[str]) -> Floats:
        return self._recall(self._queries, texts, lambda owl: [owl.embed_queries(texts)])[0]

    def _recall(
        self,
        store: StoredOutputs,
        inputs: Sequence[str | bytes],
        run: Callable[[Owl], Sequence[Floats]],
    ) -> list[Floats]:
        key = content_key(self.fingerprint, self.runtime, *inputs)
        if not (known := store.get([key])):
            owl = self._owl
            known = store.make([key], lambda: [_as_npz(run(owl))])
        return list(np.load(BytesIO(known[key])).values())


def _as_npz(arrays: Sequence[Floats]) -> bytes:
    file = BytesIO()
    np.savez(file, *arrays)
    return file.getvalue()


def _as_json(proposals: Sequence[Proposal]) -> bytes:
    return json.dumps(list(map(vars, proposals)), default=lambda number: number.item()).encode()


def _as_proposal(row: dict[str, Any]) -> Proposal:
    outline = row["outline"] and tuple(map(tuple, row["outline"]))
    box, source = Box(*row["box"]), Source(row["source"])
    classes = tuple(row["other_classes"])
    return replace(Proposal(**row), box=box, source=source, outline=outline, other_classes=classes)


def _detector_files(settings: Settings) -> list[Path]:
    if takes_boxes_from_topic(settings):
        raise ZsocError("only the live node takes boxes from a topic; set detector to weights")
    if (path := find_detector_files(settings)) is None:
        return []
    return sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]
