"""Which library runs the networks, and the cores and memory that they may hold."""

import ctypes
import gc
import importlib.util
import logging
import platform
import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path

from threadpoolctl import ThreadpoolController

from zsoc_ros.core.declarations import AUTO
from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.settings import DECLARATIONS, Settings
from zsoc_ros.support.heap import trim_heap

OPENVINO_RUNTIME = "openvino-int8"
# PyTorch has an error type only for its own allocator's failure. To word that one it asks NVML,
# which a Jetson has only in part, so there an assertion about NVML fails in its place.
_NO_MEMORY = re.compile(r"out of memory|NVML_SUCCESS|_ALLOC(ATION)?_FAILED")

log = logging.getLogger(__name__)


class ConversionError(ZsocError):
    """The weights load, but OpenVINO cannot stand in for PyTorch on them."""


def uses_openvino(settings: Settings) -> bool:
    if settings.runtime == "torch":
        return False
    is_installed = importlib.util.find_spec("openvino") is not None
    if settings.runtime == AUTO:
        # Its int8 kernels are for x86.
        return is_installed and platform.machine() == "x86_64" and not uses_gpu(settings)
    if settings.device.startswith("cuda"):
        raise ZsocError("the runtime openvino is for the CPU; set runtime or device to auto")
    if not is_installed:
        raise ZsocError("the runtime openvino is not installed; pip install openvino nncf")
    return True


def uses_gpu(settings: Settings) -> bool:
    if settings.device != AUTO:
        return settings.device != "cpu"
    return _has_gpu_driver() and _drives_gpu()


@cache
def _drives_gpu() -> bool:
    import torch

    if not torch.cuda.is_available():
        return False
    if fault := gpu_fault("cuda"):
        log.warning("Going on with the CPU, since %s", fault)
    return not fault


def gpu_fault(name: str) -> str:
    """Return why PyTorch cannot compute on this device, and what to do; or nothing."""
    import torch

    version, count = torch.__version__, torch.cuda.device_count()
    if (torch.device(name).index or 0) >= count:
        return f"PyTorch {version} sees {count} GPUs; check the driver"
    try:
        # A build for other GPUs sees this one, and fails only when it computes.
        ones = torch.ones(1, 1, 8, 8, device=name)
        torch.conv2d(ones @ ones, ones).item()
    except RuntimeError as error:
        # A full GPU may have room later, and loading says what to do about it.
        if not is_out_of_memory(error):
            cause = first_line(error)
            return f"PyTorch {version} cannot drive the GPU ({cause}); install a build for it"
    return ""


def is_out_of_memory(error: RuntimeError) -> bool:
    import torch

    return isinstance(error, torch.cuda.OutOfMemoryError) or bool(_NO_MEMORY.search(str(error)))


@contextmanager
def naming_a_full_gpu() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise ZsocError(
            "the GPU is out of memory; stop another program on it, or set device to cpu"
        ) from error


def crop_budget(settings: Settings) -> int:
    """A GPU embeds a batch in about the time of one crop."""
    is_default = settings.crop_budget == DECLARATIONS["crop_budget"].default
    is_on_gpu = settings.runtime != "openvino" and uses_gpu(settings)
    return settings.gpu_crop_budget if is_default and is_on_gpu else settings.crop_budget


def runtime_name(settings: Settings) -> str:
    """Return the `runtime` of the encoder that `settings` would load, without loading it."""
    if uses_openvino(settings):
        return OPENVINO_RUNTIME
    return "torch-float16" if settings.half_precision and uses_gpu(settings) else "torch-float32"


@contextmanager
def torch_as_fallback(settings: Settings) -> Iterator[None]:
    """Under `runtime: auto`, let the caller go on after the block if conversion fails in it."""
    try:
        yield
    except ConversionError as error:
        if settings.runtime != AUTO:
            raise
        log.warning("Going on in PyTorch, which is slower: %s", error)


def _has_gpu_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return Path("/dev/kfd").exists()  # ROCm, which PyTorch also calls CUDA.
    return True


_pools = cache(ThreadpoolController)


def limit_threads(settings: Settings) -> None:
    """It holds for the whole process, as the same step in Ultralytics does."""
    # Imported late, so that `zsoc doctor` can say that it is broken.
    import cv2

    cv2.setNumThreads(1)
    if settings.threads:
        _pools().limit(limits=settings.threads, user_api="blas")


def numpy_on_one_thread() -> AbstractContextManager[object]:
    """For the small products of matrices between two runs of a network."""
    limit: AbstractContextManager[object] = _pools().limit(limits=1, user_api="blas")
    return limit


def release_memory() -> None:
    gc.collect()
    if "torch" in sys.modules:
        sys.modules["torch"].cuda.empty_cache()
    trim_heap()
