"""OWL's two towers in PyTorch, on any device."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.models.detectors.owl_checkpoint import OwlCheckpoint
from zsoc_ros.models.detectors.owl_network import OwlModel
from zsoc_ros.models.devices import Batcher, choose_device, downloaded, resized
from zsoc_ros.models.runtimes import naming_a_full_gpu
from zsoc_ros.settings import Settings


class TorchTowers:
    """On the CPU, they are the float32 reference."""

    def __init__(self, checkpoint: OwlCheckpoint, settings: Settings) -> None:
        self._checkpoint, self._device = checkpoint, choose_device(settings)
        self.runtime = self._device.runtime
        model = OwlModel(checkpoint)
        self._device.load(model, checkpoint.name)
        self._images = Batcher(model.image, pads=False)
        self._texts = Batcher(model.text, pads=self._device.is_gpu)
        if self._device.is_gpu:
            self.image(np.zeros((checkpoint.side_px, checkpoint.side_px, 3), dtype=np.uint8))
            self.text(np.zeros((1, checkpoint.token_count), dtype=np.int64))

    @naming_a_full_gpu()
    @torch.inference_mode()
    def image(self, rgb: Rgb) -> Floats:
        return downloaded(self._images.run(self._square(rgb))[0], "the open detector")

    @naming_a_full_gpu()
    @torch.inference_mode()
    def text(self, tokens: NDArray[np.int64]) -> Floats:
        return downloaded(
            self._texts.run(torch.from_numpy(tokens).to(self._device.place)), "the open detector"
        )

    def _square(self, rgb: Rgb) -> torch.Tensor:
        checkpoint = self._checkpoint
        if not self._device.is_gpu:
            return torch.from_numpy(checkpoint.squared(rgb))[None]
        (width, height), side = checkpoint.fitted(rgb), checkpoint.side_px
        pixels = resized(self._device.uploaded(rgb), (height, width), checkpoint.interpolation)
        return functional.pad(pixels, (0, side - width, 0, side - height)).permute(0, 2, 3, 1)
