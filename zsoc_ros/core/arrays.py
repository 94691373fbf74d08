"""Array types, and the little algebra that several modules share."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Rgb = NDArray[np.uint8]
"""Height x width x 3, red first."""

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Indices = NDArray[np.intp]


def unit(vectors: Floats | Doubles) -> Floats:
    """Scale to length one along the last axis."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), dtype=np.float32)


def sigmoid(logits: ArrayLike) -> Floats:
    # The tanh form cannot overflow.
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * np.asarray(logits)), dtype=np.float32)
