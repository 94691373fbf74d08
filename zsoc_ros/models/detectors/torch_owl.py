"""OWL's two towers in PyTorch, through transformers. OpenVINO's are converted from these."""

from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.models.detectors.owl_checkpoint import OwlCheckpoint
from zsoc_ros.models.devices import Batcher, choose_device, precision_on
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
    """Half precision on a GPU; on the CPU, the float32 reference."""

    def __init__(self, checkpoint: OwlCheckpoint, settings: Settings) -> None:
        self._device = choose_device(settings)
        dtype = precision_on(self._device)
        self.runtime = f"torch-{str(dtype).removeprefix('torch.')}"
        model = OwlModel(checkpoint)
        try:
            model.to(self._device, dtype)
        except RuntimeError as error:
            raise ZsocError(
                f"cannot put {checkpoint.name} on {self._device} ({first_line(error)}); "
                "check the GPU, or set device to cpu"
            ) from error
        is_gpu = self._device.type == "cuda"
        self._images = Batcher(model.image, pads=False)
        self._texts = Batcher(model.text, pads=is_gpu)
        if is_gpu:
            self.image(np.zeros((checkpoint.side_px, checkpoint.side_px, 3), dtype=np.uint8))
            self.text(np.zeros((1, checkpoint.token_count), dtype=np.int64))

    def image(self, square: Rgb) -> Floats:
        return np.asarray(self._run(self._images, square[None])[0])

    def text(self, tokens: NDArray[np.int64]) -> Floats:
        return self._run(self._texts, tokens)

    @torch.inference_mode()
    def _run(self, tower: Batcher, inputs: np.ndarray) -> Floats:
        outputs = tower.run(torch.from_numpy(inputs).to(self._device)).float().cpu()
        if not outputs.isfinite().all():
            raise ZsocError("the open detector overflows in this precision; set device to cpu")
        return np.asarray(outputs.numpy())
