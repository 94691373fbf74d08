"""CLIP's two towers in OpenVINO, in int8."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from zsoc_ros.core.arrays import Floats, Rgb, unit
from zsoc_ros.core.boxes import Cutout
from zsoc_ros.models.encoders.checkpoint import Checkpoint
from zsoc_ros.models.encoders.open_clip_models import GREY, Tokenizer, load_model, preprocessing_of
from zsoc_ros.models.openvino.network import INT8_HINTS, RIGHT_OF_WAY, Network
from zsoc_ros.models.openvino.store import Facts, converted
from zsoc_ros.models.runtimes import OPENVINO_RUNTIME
from zsoc_ros.settings import Settings

# Frames wait for as many as a label with a colour has, but not for a long list.
_TEXTS_OF_A_LABEL = 12


class OpenVinoEncoder:
    runtime = OPENVINO_RUNTIME

    def __init__(self, checkpoint: Checkpoint, settings: Settings) -> None:
        convert = partial(_convert, checkpoint, settings)
        self.fingerprint = checkpoint.fingerprint
        with converted(f"clip-{self.fingerprint}", convert, settings) as (folder, facts):
            self._images = Network(folder / "image.xml", INT8_HINTS, settings)
            self._texts = Network(folder / "text.xml", INT8_HINTS, settings)
        self._tokenize = Tokenizer(checkpoint, facts["context_length"])
        self._size: tuple[int, int] = facts["size"][1], facts["size"][0]
        self._resize_mode, self._fill = facts["resize_mode"], (facts["fill_color"],) * 3
        is_bilinear = facts["interpolation"] == "bilinear"
        self._filter = Image.Resampling.BILINEAR if is_bilinear else Image.Resampling.BICUBIC

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        with RIGHT_OF_WAY.asked_for() if len(texts) <= _TEXTS_OF_A_LABEL else nullcontext():
            return unit(np.stack([self._texts(tokens) for tokens in self._tokenize(texts)]))

    def embed_photos(self, photos: Sequence[Rgb]) -> Floats:
        return self._embed(self._as_in_training(Image.fromarray(rgb)) for rgb in photos)

    def embed_crops(self, cutouts: Sequence[Cutout]) -> Floats:
        return self._embed(
            (self._as_in_training if it.is_whole else _squared)(Image.fromarray(it.pixels))
            for it in cutouts
        )

    def _as_in_training(self, photo: Image.Image) -> Image.Image:
        if self._resize_mode == "shortest":
            return ImageOps.fit(photo, self._size, self._filter)
        if self._resize_mode == "longest":
            return ImageOps.pad(photo, self._size, self._filter, self._fill)
        return photo

    def _embed(self, pictures: Iterable[Image.Image]) -> Floats:
        resized = (picture.resize(self._size, self._filter) for picture in pictures)
        return unit(np.stack([self._images(np.asarray(picture)) for picture in resized]))


def _squared(crop: Image.Image) -> Image.Image:
    side = max(crop.size)
    square = Image.new("RGB", (side, side), (GREY,) * 3)
    square.paste(crop, ((side - crop.width) // 2, (side - crop.height) // 2))
    return square


def _convert(checkpoint: Checkpoint, settings: Settings, folder: Path) -> Facts:
    import torch

    from zsoc_ros.models.openvino.conversion import PROBE_TEXTS, Tower, probe_pictures, save_towers

    model = load_model(checkpoint)
    config = preprocessing_of(model)
    mean, std = (255 * torch.tensor(config[name]) for name in ("mean", "std"))
    tokens = Tokenizer(checkpoint, model.context_length)(PROBE_TEXTS)

    def encode_rgb(rgb: torch.Tensor) -> Any:
        return model.encode_image(((rgb.float() - mean) / std).permute(0, 3, 1, 2))

    towers = {
        folder / "image.xml": Tower(encode_rgb, probe_pictures(*config["size"])),
        folder / "text.xml": Tower(model.encode_text, tokens),
    }
    save_towers(checkpoint.name, model, towers, settings)
    return {**config, "context_length": model.context_length}
