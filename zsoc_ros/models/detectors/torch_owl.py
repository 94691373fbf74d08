"""OWL's two towers in PyTorch, through transformers. OpenVINO's are converted from these."""

from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from torch.nn import functional

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.models.detectors.owl_checkpoint import OwlCheckpoint
from zsoc_ros.models.devices import OVERFLOW, Batcher, choose_device, resized
from zsoc_ros.settings import Settings


class OwlModel(torch.nn.Module):
    """transformers' model, taken apart so that the image's half needs no text."""

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, checkpoint: OwlCheckpoint) -> None:
        super().__init__()
        self.model = _load(checkpoint)
        self._family: str = checkpoint.config["model_type"]
        self.register_buffer("mean", 255 * torch.tensor(checkpoint.mean))
        self.register_buffer("std", 255 * torch.tensor(checkpoint.std))

    def image(self, squares: torch.Tensor) -> torch.Tensor:
        pixels = (squares.to(self.mean.dtype) - self.mean) / self.std
        features = self.model.image_embedder(pixels.permute(0, 3, 1, 2))[0].flatten(1, 2)
        head = self.model.class_head
        # Half precision would place an edge to within only a few pixels of a large picture.
        boxes = (self.model.box_head(features).float() + self.model.box_bias.float()).sigmoid()
        scales = head.elu(head.logit_scale(features).float()) + 1
        shifts, embeddings = head.logit_shift(features).float(), head.dense0(features).float()
        return torch.cat([boxes, shifts, scales, embeddings], dim=-1)

    def text(self, tokens: torch.Tensor) -> Any:
        # No token attends to a later one, so the padding needs no mask.
        clip = getattr(self.model, self._family)
        return clip.text_projection(clip.text_model(tokens).pooler_output)


def _load(checkpoint: OwlCheckpoint) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model, report = transformers.AutoModelForZeroShotObjectDetection.from_pretrained(
            checkpoint.folder,
            use_safetensors=True,
            trust_remote_code=False,
            dtype=torch.float32,
            output_loading_info=True,
        )
    except Exception as error:  # Each kind of damage fails in its own way.
        raise ZsocError(
            f"cannot load {checkpoint.name} from {checkpoint.folder} ({first_line(error)}); "
            "if a file is damaged, delete it and get it again"
        ) from error
    # transformers would fill them with random numbers.
    if missing := report["missing_keys"]:
        raise ZsocError(f"{checkpoint.name} is not a whole detector: it lacks {min(missing)}")
    return model.eval()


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

    @torch.inference_mode()
    def image(self, rgb: Rgb) -> Floats:
        return _downloaded(self._images.run(self._square(rgb))[0])

    @torch.inference_mode()
    def text(self, tokens: NDArray[np.int64]) -> Floats:
        return _downloaded(self._texts.run(torch.from_numpy(tokens).to(self._device.place)))

    def _square(self, rgb: Rgb) -> torch.Tensor:
        checkpoint = self._checkpoint
        if not self._device.is_gpu:
            return torch.from_numpy(checkpoint.squared(rgb))[None]
        (width, height), side = checkpoint.fitted(rgb), checkpoint.side_px
        pixels = resized(self._device.uploaded(rgb), (height, width), checkpoint.interpolation)
        return functional.pad(pixels, (0, side - width, 0, side - height)).permute(0, 2, 3, 1)


def _downloaded(outputs: torch.Tensor) -> Floats:
    downloaded = np.asarray(outputs.float().cpu().numpy())
    if not np.isfinite(downloaded).all():
        raise ZsocError(f"the open detector {OVERFLOW}")
    return downloaded
