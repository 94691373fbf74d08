"""A node's standing targets on disk, so that they outlive its process."""

import base64
import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.errors import ZsocError, describe
from zsoc_ros.core.targets import (
    FRAMINGS,
    AnyRequest,
    AnyTarget,
    ExampleRequest,
    ExampleTarget,
    NegativeSource,
    TargetRequest,
    Targets,
)
from zsoc_ros.support.cache import content_key
from zsoc_ros.support.files import read_json, write_json
from zsoc_ros.targets.maker import TargetMaker

FORMAT_VERSION = 1
# Room for the most targets, each with the most examples, under a wide model.
_MAX_BYTES = 128_000_000

log = logging.getLogger(__name__)


class SavedTargets:
    """They hold for a node that starts with the same targets; examples only under one model."""

    def __init__(self, path: Path, fingerprint: str, starting: Sequence[AnyRequest]) -> None:
        self._path = path
        self._origin = {"model": fingerprint, "starting_targets": _digest(starting)}

    def write(self, targets: Targets) -> None:
        content = {"revision": targets.revision, "targets": [_entry(each) for each in targets]}
        write_json(self._path, self._origin | content, format_version=FORMAT_VERSION)

    def read(self, maker: TargetMaker) -> Targets | None:
        """A file that cannot be used is named and moved aside, so that no write destroys it."""
        try:
            if not self._path.exists():
                return None
            document = read_json(self._path, newest_version=FORMAT_VERSION, max_bytes=_MAX_BYTES)
            if _has_examples(document) and document["model"] != self._origin["model"]:
                raise ZsocError("they were taught under another model")
            if document["starting_targets"] != self._origin["starting_targets"]:
                raise ZsocError("target, negatives or targets_file has changed since")
            revision = document["revision"]
            if type(revision) is not int or not 0 <= revision < 2**31:
                raise ValueError("the revision is not a count")
            made = [_target(entry, maker) for entry in document["targets"]]
            targets = replace(Targets().replaced(made), revision=revision)
        except (ZsocError, OSError, KeyError, TypeError, ValueError) as error:
            cause = describe(error)
            if not isinstance(error, ZsocError | OSError):
                cause = f"the file is damaged ({cause})"
            aside = self._path.with_suffix(".unused")
            with suppress(OSError):
                self._path.replace(aside)
                cause += f"; it is kept as {aside.name}"
            log.warning("The targets in %s are not restored: %s", self._path, cause)
            return None
        labels = ", ".join(f"'{each.label}'" for each in targets) or "none"
        log.info("Restored the targets from %s: %s", self._path, labels)
        return targets


def taught_under(path: Path) -> str:
    """Return the fingerprint of the model that the file's examples need, if it has any."""
    with suppress(ZsocError, KeyError, TypeError):
        document = read_json(path, newest_version=FORMAT_VERSION, max_bytes=_MAX_BYTES)
        return str(document["model"]) if _has_examples(document) else ""
    return ""


def _has_examples(document: dict[str, Any]) -> bool:
    return any(entry["source"] == ExampleTarget.source for entry in document["targets"])


def _digest(requests: Sequence[AnyRequest]) -> str:
    parts: list[str | bytes] = []
    for request in requests:
        parts.append(json.dumps([request.label, request.negatives, request.min_score]))
        if isinstance(request, ExampleRequest):
            parts += [str(request.distance), *(rgb.tobytes() for rgb in request.pictures)]
    return content_key(*parts).hex()


def _entry(target: AnyTarget) -> dict[str, Any]:
    entry: dict[str, Any] = {
        "label": target.label,
        "source": target.source,
        "min_score": target.min_score,
    }
    if isinstance(target, ExampleTarget):
        examples = [base64.b64encode(each.astype("<f4")).decode() for each in target.vectors]
        if target.open_queries is not None:
            query = base64.b64encode(target.open_queries.astype("<f4").tobytes()).decode()
            entry |= {"open_detector": target.open_fingerprint, "open_query": query}
            entry["open_query_length"] = target.open_queries.size
        return entry | {"distance": target.distance, "examples": examples}
    return entry | {"negatives": target.negatives}


def _target(entry: dict[str, Any], maker: TargetMaker) -> AnyTarget:
    label, source, min_score = entry["label"], entry["source"], entry["min_score"]
    if source == ExampleTarget.source:
        examples = [_framings(text, maker.lexicon.vectors.shape[1]) for text in entry["examples"]]
        asked = ExampleRequest.checked(label, (), entry["distance"], min_score, crops=examples)
        if not asked.distance:
            raise ValueError(f"'{label}' has no distance")
        note = f"{len(examples)} saved examples"
        made = ExampleTarget(asked.label, np.stack(examples), asked.distance, asked.min_score, note)
        return _with_query(made, entry, maker.open_fingerprint) if "open_query" in entry else made
    request = TargetRequest.checked(label, entry["negatives"], min_score)
    if source not in get_args(NegativeSource) or not request.negatives:
        raise ValueError(f"'{label}' has no negatives, or no source of them")
    return maker.remake(replace(request, is_stored=True), source)


def _with_query(target: ExampleTarget, entry: dict[str, Any], fingerprint: str) -> ExampleTarget:
    if entry["open_detector"] != fingerprint:
        log.warning("'%s' proposes no boxes under this open_detector; teach it again", target.label)
        return target
    query = np.frombuffer(base64.b64decode(entry["open_query"]), dtype="<f4").astype(np.float32)
    if len(query) != entry["open_query_length"] or not np.isfinite(query).all():
        raise ValueError(f"the query of '{target.label}' is not whole")
    return replace(target, open_queries=query[None], open_fingerprint=fingerprint)


def _framings(text: str, length: int) -> Floats:
    framings = np.frombuffer(base64.b64decode(text), dtype="<f4").reshape(len(FRAMINGS), length)
    if not np.allclose(np.linalg.norm(framings.astype(float), axis=1), 1, atol=0.01):
        raise ValueError("an example is not of unit vectors")
    return framings.astype(np.float32)
