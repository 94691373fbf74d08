"""Classes as clouds of unit vectors, and as pictures whose pixels are those vectors."""

import zlib

import numpy as np
from PIL import Image

from zsoc_ros.core.arrays import unit
from zsoc_ros.papers.thresholds.labelled import LabelledVectors
from zsoc_ros.thresholds.embeddings_file import Embeddings

SIDE = 6


def clouds(classes=12, each=8, spread=0.6, seed=0, size=3 * SIDE**2):
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(classes), each)
    centres = 0.7 + rng.standard_normal((classes, size))
    noise = spread * rng.standard_normal((len(labels), size))
    return LabelledVectors(unit(centres[labels] + noise), labels)


def save_clouds(path, data, fingerprint=""):
    labels = [str(label) for label in data.labels]
    Embeddings(data.vectors, labels=labels, fingerprint=fingerprint).save(path)
    return path


def paint_clouds(root, data):
    for number, (vector, label) in enumerate(zip(data.vectors, data.labels, strict=True)):
        (root / f"class{label}").mkdir(parents=True, exist_ok=True)
        pixels = (128 + 300 * vector).clip(0, 255).astype(np.uint8).reshape(SIDE, SIDE, 3)
        Image.fromarray(pixels).save(root / f"class{label}" / f"{number}.png")
    return root


class PixelEncoder:
    fingerprint = "pixels"
    runtime = "fake"

    def embed_texts(self, texts):
        rng = np.random.default_rng(zlib.crc32(texts[0].encode()))
        return unit(rng.standard_normal((len(texts), 3 * SIDE**2)))

    def embed_photos(self, photos):
        return unit(np.stack([photo.ravel() - 128.0 for photo in photos]))


def train_briefly(monkeypatch, steps=40):
    from zsoc_ros.papers.thresholds.benchmark import hilander
    from zsoc_ros.papers.thresholds.training import trainer

    monkeypatch.setattr(hilander, "STEPS", steps)
    monkeypatch.setattr(trainer, "SCHEDULE", trainer.Schedule(6, steps, steps, steps // 2))
