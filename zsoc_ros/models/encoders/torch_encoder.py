"""CLIP's two towers in PyTorch, through open_clip. The code is the same on every device."""

from collections.abc import Sequence

import open_clip
import torch
from PIL import Image
from torch.nn import functional

from zsoc_ros.core.arrays import Floats, Rgb, unit
from zsoc_ros.core.boxes import Cutout
from zsoc_ros.models.devices import Batcher, choose_device, downloaded, resized
from zsoc_ros.models.encoders.checkpoint import Checkpoint
from zsoc_ros.models.encoders.open_clip_models import GREY, Tokenizer, load_model, preprocessing_of
from zsoc_ros.models.runtimes import naming_a_full_gpu
from zsoc_ros.settings import Settings


class TorchEncoder:
    """On the CPU, it is the float32 reference."""

    def __init__(self, checkpoint: Checkpoint, settings: Settings) -> None:
        self._device = device = choose_device(settings)
        self.runtime, self.fingerprint = device.runtime, checkpoint.fingerprint
        model = load_model(checkpoint)
        device.load(model, checkpoint.name)
        self._tokenize = Tokenizer(checkpoint, model.context_length)
        config = open_clip.transform.PreprocessCfg(**preprocessing_of(model))
        self._prepare_photo = open_clip.transform.image_transform_v2(config, is_train=False)
        self._size, self._stretches = config.size, config.resize_mode == "squash"
        self._interpolation = "bilinear" if config.interpolation == "bilinear" else "bicubic"
        self._mean, self._std = (
            255 * torch.tensor(values, device=device.place).view(3, 1, 1)
            for values in (config.mean, config.std)
        )
        self._images = Batcher(model.encode_image, pads=device.is_gpu)
        self._texts = Batcher(model.encode_text, pads=device.is_gpu)
        if device.is_gpu:
            self._warm_up()

    @naming_a_full_gpu()
    @torch.inference_mode()
    def embed_texts(self, texts: Sequence[str]) -> Floats:
        tokens = torch.from_numpy(self._tokenize(texts)).to(self._device.place)
        return unit(downloaded(self._texts.run(tokens), "the model"))

    @naming_a_full_gpu()
    @torch.inference_mode()
    def embed_photos(self, photos: Sequence[Rgb]) -> Floats:
        pixels = torch.stack([self._prepare_photo(Image.fromarray(rgb)) for rgb in photos])
        return unit(
            downloaded(
                self._images.run(pixels.to(self._device.place, self._device.dtype)), "the model"
            )
        )

    @naming_a_full_gpu()
    @torch.inference_mode()
    def embed_crops(self, cutouts: Sequence[Cutout]) -> Floats:
        pixels = (torch.cat([self._crop(it) for it in cutouts]) - self._mean) / self._std
        for at, cutout in enumerate(cutouts):
            if cutout.is_whole and not self._stretches:
                pixels[at] = self._prepare_photo(Image.fromarray(cutout.rgb))
        return unit(downloaded(self._images.run(pixels.to(self._device.dtype)), "the model"))

    def _crop(self, cutout: Cutout) -> torch.Tensor:
        crop = self._device.uploaded(cutout.rgb)[(..., *cutout.region.slices)]
        height, width = crop.shape[2:]
        if not cutout.is_whole:
            across, down = max(height - width, 0), max(width - height, 0)
            margins = across // 2, across - across // 2, down // 2, down - down // 2
            crop = functional.pad(crop, margins, value=GREY)
        return resized(crop, self._size, self._interpolation)

    @naming_a_full_gpu()
    @torch.inference_mode()
    def _warm_up(self) -> None:
        self._images.warm_up(torch.zeros(3, *self._size).to(self._device.place, self._device.dtype))
        self._texts.warm_up(torch.from_numpy(self._tokenize(["a"]))[0].to(self._device.place))
