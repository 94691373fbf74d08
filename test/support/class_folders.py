"""Miniature data sets, and an encoder that reads their colours."""

import itertools
from types import SimpleNamespace

import numpy as np
from PIL import Image

from support.fakes import COLOURS, ColourEncoder
from zsoc_ros.core.arrays import unit
from zsoc_ros.models.encoders import caching_encoder

_widths = itertools.cycle(range(8, 200))


class PaintEncoder(ColourEncoder):
    """A picture's cosine to apple, cucumber and mug is about its share of red, green and blue."""

    fingerprint = "paint"

    def __init__(self):
        super().__init__()
        self.photo_count = 0

    def embed_photos(self, photos):
        self.photo_count += len(photos)
        directions = np.stack([self._direction(f"a photo of a {label}") for label in COLOURS])
        return unit(np.stack([photo.mean(axis=(0, 1)) for photo in photos]) @ directions)


def use_encoder(encoder, set_attribute=setattr):
    """Put `encoder` behind the real cache."""
    checkpoint = SimpleNamespace(fingerprint=encoder.fingerprint)
    set_attribute(caching_encoder, "find_checkpoint", lambda *_: checkpoint)
    set_attribute(caching_encoder, "runtime_name", lambda *_: encoder.runtime)
    set_attribute(caching_encoder, "load_encoder", lambda *_: encoder)
    return encoder


def paint(path, colour=(255, 0, 0)):
    """Write a picture of one colour, whose bytes differ from those of the last."""
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (next(_widths), 8), colour).save(path, format="PNG")
    return path


def class_folders(root, colours=COLOURS, count=4):
    for folder, colour in colours.items():
        for number in range(count):
            paint(root / folder / f"{number}.png", colour)
    return root
