"""Running a network in PyTorch: the device, its precision, and pictures and batches on it."""

import logging
import re
import weakref
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.core.declarations import AUTO
from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.models.runtimes import gpu_fault, is_out_of_memory, naming_a_full_gpu, uses_gpu
from zsoc_ros.settings import Settings

_SIZES = (1, 2, 4, 8, 16, 32)
# How cuBLAS and cuDNN report that they have no room to work in, but also other faults.
_PERHAPS_NO_MEMORY = re.compile(
    r"CU(BLAS|DNN)_STATUS_(NOT_INITIALIZED|EXECUTION_FAILED|INTERNAL_ERROR)"
    r"|[Uu]nable to find (an engine|a valid cuDNN algorithm)"
)

_uploads: dict[tuple[int, torch.device], torch.Tensor] = {}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Device:
    place: torch.device
    allows_half: bool

    @property
    def is_gpu(self) -> bool:
        """Pictures are then resized on it, and batches have fixed shapes."""
        return self.place.type == "cuda"

    @property
    def is_half(self) -> bool:
        return self.is_gpu and self.allows_half

    @property
    def dtype(self) -> torch.dtype:
        return torch.float16 if self.is_half else torch.float32

    @property
    def runtime(self) -> str:
        return f"torch-{str(self.dtype).removeprefix('torch.')}"

    def load(self, model: torch.nn.Module, name: str) -> None:
        try:
            with naming_a_full_gpu():
                model.to(self.place, self.dtype)
        except RuntimeError as error:
            raise ZsocError(
                f"cannot put {name} on {self.place} ({first_line(error)}); "
                "check the GPU, or set device to cpu"
            ) from error

    def uploaded(self, rgb: Rgb) -> torch.Tensor:
        """Return 1 x 3 x height x width bytes. The networks share one upload of a frame.

        A frame's picture is read-only. Any other may be a buffer that its owner fills again.
        """
        key = id(rgb), self.place
        if (pixels := _uploads.get(key)) is None:
            pixels = torch.from_numpy(np.require(rgb, requirements=("C", "W"))).to(self.place)
            if not rgb.flags.writeable:
                _uploads[key] = pixels
                weakref.finalize(rgb, _uploads.pop, key, None)
        return pixels.permute(2, 0, 1)[None]


def choose_device(settings: Settings) -> Device:
    """Also holds PyTorch, for the whole process, to the `threads` setting."""
    if settings.threads:
        torch.set_num_threads(settings.threads)
    name = settings.device
    if name == AUTO:
        name = "cuda" if uses_gpu(settings) else "cpu"
    elif name != "cpu" and (fault := gpu_fault(name)):
        raise ZsocError(f"device is {name}, but {fault}, or set device to cpu")
    return Device(torch.device(name), settings.half_precision)


def resized(pixels: torch.Tensor, size: tuple[int, int], mode: str) -> torch.Tensor:
    """Resize as Pillow does in training, to a height and a width."""
    # Rounded after each direction: an enlarged crop that lacks this grain embeds at a cosine of
    # only 0.96.
    for step in ((pixels.shape[2], size[1]), size):
        pixels = functional.interpolate(pixels.float(), step, mode=mode, antialias=True)
        pixels = pixels.round().clamp(0, 255)
    return pixels


def downloaded(outputs: torch.Tensor, network_name: str) -> Floats:
    array = np.asarray(outputs.float().cpu().numpy())
    if not np.isfinite(array).all():
        raise ZsocError(f"{network_name} overflows in this precision; set half_precision to false")
    return array


class Batcher:
    """With `pads`, only a few shapes occur, so that a GPU picks its kernels for each in advance."""

    def __init__(self, network: Callable[[torch.Tensor], torch.Tensor], *, pads: bool) -> None:
        self._network = network
        self._pads = pads
        self._largest = _SIZES[-1]

    def warm_up(self, example: torch.Tensor) -> None:
        for size in _SIZES if self._pads else (1,):
            if size <= self._largest:
                self.run(example.expand(size, *example.shape))

    @naming_a_full_gpu()
    def run(self, inputs: torch.Tensor) -> torch.Tensor:
        """The outputs stay on the device: nothing here waits for it."""
        outputs = []
        while len(inputs):
            batch = inputs[: self._largest]
            try:
                outputs.append(self._network(self._padded(batch))[: len(batch)])
                inputs = inputs[len(batch) :]
                continue
            except RuntimeError as error:
                lacks_room = is_out_of_memory(error) or _PERHAPS_NO_MEMORY.search(str(error))
                if len(batch) == 1 or not lacks_room:
                    raise
            self._largest = _fitting_size(len(batch)) // 2
            log.warning("The GPU ran out of memory; going on with batches of %d", self._largest)
            # Only now has the error let go of its tensors. cuBLAS cannot use PyTorch's spare room.
            torch.cuda.empty_cache()
        return torch.cat(outputs)

    def _padded(self, batch: torch.Tensor) -> torch.Tensor:
        missing = _fitting_size(len(batch)) - len(batch) if self._pads else 0
        return torch.cat([batch, batch[:1].expand(missing, *batch.shape[1:])])


def _fitting_size(count: int) -> int:
    return next(size for size in _SIZES if size >= count)
