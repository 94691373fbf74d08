"""A frame's observations in the cache. An embedding that many frames share is kept once."""

import json
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from zsoc_ros.cache import Cache, content_key
from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import Observation, Observations, Proposal, Source

LAYOUT = [[each.name for each in fields(kind)] for kind in (Proposal, Observation)]
"""Belongs in every key, so that entries of another layout are not found."""


class Seconds(NamedTuple):
    detecting: float
    embedding: float


class Entry(NamedTuple):
    observations: Observations
    seconds: Seconds | None


class Entries:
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
                item.steady and vars(item.steady),
                [name(it) for it in item.crops],
            ]
            for item in seen.items
        ]
        facts = as_json([seen.width, seen.height, seen.stamp_ns, entry.seconds, rows])
        new = {each: vectors[each] for each in vectors.keys() - self._last_vectors}
        self._cache.put({**new, key: facts})
        self._last_vectors = vectors

    def get(self, key: bytes) -> Entry | None:
        with suppress(KeyError):  # The cache may have dropped the frame, or one of its vectors.
            width, height, stamp_ns, seconds, rows = json.loads(self._cache.get([key])[key])
            keys = {bytes.fromhex(name) for *_, names in rows for name in names}
            unknown = list(keys - self._last_vectors.keys())
            known = self._last_vectors | (self._cache.get(unknown) if unknown else {})
            self._last_vectors = {each: known[each] for each in keys}
            items = tuple(self._item(*row) for row in rows)
            observations = Observations(width, height, stamp_ns, items)
            return Entry(observations, seconds and Seconds(*seconds))
        return None

    def _item(self, proposal: Any, steady: Any, names: list[str]) -> Observation:
        vectors = [np.frombuffer(self._last_vectors[bytes.fromhex(it)], np.float32) for it in names]
        newest = vectors[0] if vectors else None
        return Observation(
            as_proposal(proposal), newest, tuple(vectors[1:]), steady and as_proposal(steady)
        )


def as_json(content: object) -> bytes:
    return json.dumps(content, default=lambda number: number.item()).encode()


def as_proposal(row: dict[str, Any]) -> Proposal:
    outline = row["outline"] and tuple(map(tuple, row["outline"]))
    box, source = Box(*row["box"]), Source(row["source"])
    return replace(Proposal(**row), box=box, source=source, outline=outline)
