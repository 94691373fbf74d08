"""The corruptions of the scenario ShiftDist. The paper names them; their strengths are ours."""

import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.models.encoders.encoder import Encoder
from zsoc_ros.progress import progress
from zsoc_ros.sources.pictures import read_picture

_BATCH_SIZE = 32


def _noise(pixels: Floats, rng: Generator) -> Floats:
    return pixels + 0.08 * rng.standard_normal(pixels.shape, np.float32)


def _motion_blur(pixels: Floats, rng: Generator) -> Floats:
    return _smeared(pixels, 0.05, rng.uniform(0, np.pi))


def _snow(pixels: Floats, rng: Generator) -> Floats:
    flakes = (rng.random(pixels.shape[:2]) < 0.02).astype(np.float32)
    streaks = _smeared(
        cv2.dilate(flakes, np.ones((2, 2))).astype(np.float32), 0.04, rng.uniform(1, 2)
    )
    return np.asarray(0.8 * pixels + 0.15 + 1.2 * streaks[..., None], dtype=np.float32)


CORRUPTIONS: dict[str, Callable[[Floats, Generator], Floats]] = {
    "noise": _noise,
    "motion blur": _motion_blur,
    "snow": _snow,
}


def corrupt(rgb: Rgb, name: str) -> Rgb:
    """Seeded by the picture, so that its embedding can be cached."""
    rng = np.random.default_rng(zlib.crc32(rgb.tobytes()))
    pixels = CORRUPTIONS[name](np.divide(rgb, 255, dtype=np.float32), rng)
    return np.asarray(np.round(255 * pixels.clip(0, 1)), dtype=np.uint8)


def embed_corrupted(paths: Sequence[Path], name: str, encoder: Encoder) -> Floats:
    batches = [paths[start : start + _BATCH_SIZE] for start in range(0, len(paths), _BATCH_SIZE)]
    return np.concatenate(
        [
            encoder.embed_photos([corrupt(read_picture(path), name) for path in batch])
            for batch in progress(batches, f"Embedding with {name}, {_BATCH_SIZE} pictures a step")
        ]
    )


def _smeared(pixels: Floats, length_share: float, angle: float) -> Floats:
    reach = max(round(length_share * max(pixels.shape[:2]) / 2), 1)
    x, y = round(reach * np.cos(angle)), round(reach * np.sin(angle))
    kernel = np.zeros((2 * reach + 1,) * 2, dtype=np.float32)
    cv2.line(kernel, (reach - x, reach - y), (reach + x, reach + y), (1,))
    return np.asarray(cv2.filter2D(pixels, -1, kernel / kernel.sum()), dtype=np.float32)
