"""Running a network in PyTorch: the device, its precision, and batches that fit it."""

import logging
from collections.abc import Callable

import torch

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.settings import Settings


def choose_device(settings: Settings) -> torch.device:
    """Also holds PyTorch, for the whole process, to the `threads` setting."""
    if settings.threads:
        torch.set_num_threads(settings.threads)
    name = settings.device
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise ZsocError(
            f"device is {name}, but PyTorch {torch.__version__} sees "
            f"{torch.cuda.device_count()} GPUs; check the driver, or set device to cpu"
        )
    return device


def precision_on(device: torch.device) -> torch.dtype:
    return torch.float16 if device.type == "cuda" else torch.float32


_SIZES = (1, 2, 4, 8, 16, 32)

log = logging.getLogger(__name__)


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

    def run(self, inputs: torch.Tensor) -> torch.Tensor:
        """The outputs stay on the device: nothing here waits for it."""
        outputs = []
        while len(inputs):
            batch = inputs[: self._largest]
            try:
                outputs.append(self._network(self._padded(batch))[: len(batch)])
                inputs = inputs[len(batch) :]
            except torch.cuda.OutOfMemoryError as error:
                self._halve(_fitting_size(len(batch)), error)
        return torch.cat(outputs)

    def _padded(self, batch: torch.Tensor) -> torch.Tensor:
        missing = _fitting_size(len(batch)) - len(batch) if self._pads else 0
        return torch.cat([batch, batch[:1].expand(missing, *batch.shape[1:])])

    def _halve(self, failed_size: int, error: Exception) -> None:
        if failed_size == 1:
            raise ZsocError(
                "the GPU is out of memory; stop another program on it, or set device to cpu"
            ) from error
        self._largest = failed_size // 2
        log.warning("The GPU ran out of memory; going on with batches of %d", self._largest)


def _fitting_size(count: int) -> int:
    return next(size for size in _SIZES if size >= count)
