"""From the `device` setting to a torch device."""

import torch

from zsoc_ros.core.errors import ZsocError


def choose_device(name: str) -> torch.device:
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


def torch_runtime_name(device: torch.device) -> str:
    return f"torch-{str(precision_on(device)).removeprefix('torch.')}"
