"""Identifies a model by content, so that a copy in a folder keeps what was made for it."""

import hashlib
import json
from pathlib import Path

_SAMPLES, _SAMPLE_BYTES = 256, 4096


def fingerprint(weights: Path, recipe: object) -> str:
    """`recipe` is what else decides the model's outputs, as JSON data."""
    size = weights.stat().st_size
    digest = hashlib.sha256(json.dumps([recipe, size], sort_keys=True).encode())
    # Samples tell two trainings apart, where hashing a gigabyte would slow every start.
    with weights.open("rb") as file:
        for sample in range(_SAMPLES + 1):
            file.seek(max(size - _SAMPLE_BYTES, 0) * sample // _SAMPLES)
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:16]
