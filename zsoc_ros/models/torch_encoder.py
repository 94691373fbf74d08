"""CLIP's two towers in PyTorch, through open_clip."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import open_clip
import torch
from PIL import Image

from zsoc_ros import folders
from zsoc_ros.core.arrays import Floats, Rgb, unit
from zsoc_ros.core.boxes import Region
from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.models.checkpoint import Checkpoint
from zsoc_ros.models.devices import choose_device, precision_on, torch_runtime_name
from zsoc_ros.models.siglip import load_siglip
from zsoc_ros.settings import Settings

_BATCH_SIZE = 32
_GREY = (127, 127, 127)


class TorchEncoder:
    """Half precision on a GPU; on the CPU, the float32 reference."""

    def __init__(self, checkpoint: Checkpoint, settings: Settings) -> None:
        self._device = choose_device(settings.device)
        self._dtype = precision_on(self._device)
        self.runtime = torch_runtime_name(self._device)
        self.fingerprint = checkpoint.fingerprint
        try:
            model, self._tokenize = _load(checkpoint, settings)
        except ZsocError:
            raise
        except Exception as error:  # Each weight format fails in its own way.
            raise ZsocError(
                f"cannot load {checkpoint.name} from {checkpoint.weights} ({first_line(error)}); "
                "if the file is damaged, delete it and get it again"
            ) from error
        self._model = model.eval().to(self._device, self._dtype)
        preprocessing = model.visual.preprocess_cfg
        self._prepare_photo = _transform(preprocessing)
        # A centre crop would cut the ends off a long object.
        self._prepare_crop = _transform({**preprocessing, "resize_mode": "squash"})
        # Hugging Face's tokenizers fail when two threads share one.
        self._text_lock = threading.Lock()

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        with self._text_lock:
            tokens = self._tokenize(list(texts))
        return self._run(self._model.encode_text, tokens.to(self._device))

    def embed_photos(self, photos: Sequence[Rgb]) -> Floats:
        return self._embed_pixels([self._prepare_photo(Image.fromarray(rgb)) for rgb in photos])

    def embed_crops(self, rgb: Rgb, regions: Sequence[Region]) -> Floats:
        crops = [Image.fromarray(rgb[region.slices]) for region in regions]
        crops = [crop if crop.size == rgb.shape[1::-1] else _squared(crop) for crop in crops]
        return self._embed_pixels([self._prepare_crop(crop) for crop in crops])

    def _embed_pixels(self, pixels: list[torch.Tensor]) -> Floats:
        batch = torch.stack(pixels).to(self._device, self._dtype)
        return self._run(self._model.encode_image, batch)

    @staticmethod
    def _run(tower: Callable[[torch.Tensor], torch.Tensor], inputs: torch.Tensor) -> Floats:
        with torch.inference_mode():
            outputs = torch.cat([tower(batch) for batch in inputs.split(_BATCH_SIZE)])
        return unit(np.asarray(outputs.float().cpu().numpy()))


def _load(
    checkpoint: Checkpoint, settings: Settings
) -> tuple[Any, Callable[[list[str]], torch.Tensor]]:
    if checkpoint.layout == "siglip":
        return load_siglip(checkpoint)
    hub_dir = folders.hub_dir(settings)
    if checkpoint.layout == "tag":
        name = checkpoint.recipe["architecture"]
        model = open_clip.create_model(
            name,
            pretrained=str(checkpoint.weights),
            force_preprocess_cfg=dict(checkpoint.recipe["preprocess_cfg"]),
            require_pretrained=True,
        )
    else:
        name = f"local-dir:{checkpoint.weights.parent}"
        model = open_clip.create_model(name, require_pretrained=True)
    text_config = open_clip.get_model_config(name).get("text_cfg", {})
    if "hf_tokenizer_name" not in text_config:
        return model, open_clip.get_tokenizer(name)
    if checkpoint.name.startswith("hf-hub:"):
        name = checkpoint.name  # The tokenizer's files are in the repository, not yet on disk.
    return model, open_clip.get_tokenizer(
        name, cache_dir=hub_dir, local_files_only=settings.offline
    )


def _squared(crop: Image.Image) -> Image.Image:
    side = max(crop.size)
    square = Image.new("RGB", (side, side), _GREY)
    square.paste(crop, ((side - crop.width) // 2, (side - crop.height) // 2))
    return square


def _transform(preprocessing: dict[str, Any]) -> Callable[[Image.Image], torch.Tensor]:
    config = open_clip.transform.PreprocessCfg(**preprocessing)
    transform: Callable[[Image.Image], torch.Tensor] = open_clip.transform.image_transform_v2(
        config, is_train=False
    )
    return transform
