"""From the `device` setting to a torch device."""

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
