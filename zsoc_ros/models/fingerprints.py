"""Identifies a model by content, so that a copy in a folder keeps what was made for it."""

import hashlib
import json
from pathlib import Path

_SAMPLES, _SAMPLE_BYTES = 256, 4096

# Those of SigLIP 2 and of SigLIP.
DEFAULT_FINGERPRINT, EARLIER_FINGERPRINT = "2b4c9538f24e8f6f", "2e8b1d377f4c5b3a"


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
