"""The doctor's checks of Python and its libraries. Each imports its own, which may be broken."""

import importlib
import platform
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from zsoc_ros import __version__
from zsoc_ros.core.declarations import AUTO
from zsoc_ros.core.errors import ZsocError, describe
from zsoc_ros.installation.findings import REINSTALL, Finding, explain_import
from zsoc_ros.models.runtimes import uses_gpu, uses_openvino
from zsoc_ros.settings import Settings

_JETSON_RELEASE = Path("/etc/nv_tegra_release")
_NVIDIA_DEVICE = Path("/dev/nvidiactl")
_PACKAGES = (
    "huggingface_hub",
    "jinja2",
    "open_clip",
    "openai",
    "PIL",
    "rich",
    "rosbags",
    "safetensors",
    "scipy",
    "sklearn",
    "threadpoolctl",
    "tokenizers",
    "trackforge",
)


def python(_settings: Settings) -> Iterator[Finding]:
    import numpy

    yield Finding(
        "ok",
        f"{platform.python_version()} on {platform.machine()}, at {sys.executable}, with "
        f"zsoc_ros {__version__} and NumPy {numpy.__version__}",
    )


def opencv(_settings: Settings) -> Iterator[Finding]:
    try:
        import cv2
    except ImportError as error:
        raise ZsocError(explain_import(error)) from error
    yield Finding("ok", cv2.__version__)


def pytorch(_settings: Settings) -> Iterator[Finding]:
    source = "NVIDIA's builds for your JetPack" if _JETSON_RELEASE.exists() else "one release"
    try:
        import torch
        import torchvision

        # These two work only if torchvision and NumPy are the ones that torch was built with.
        torchvision.ops.nms(torch.zeros(1, 4), torch.ones(1), 0.5)
        torch.ones(1).numpy()
    except Exception as error:
        fix = f"install torch and torchvision together, from {source}"
        if "numpy is not available" in str(error).lower():
            fix = "this torch was built for NumPy 1, so run pip install 'numpy<2'"
        raise ZsocError(f"{describe(error)}; {fix}") from error
    yield Finding("ok", f"{torch.__version__}, with torchvision {torchvision.__version__}")


def gpu(settings: Settings) -> Iterator[Finding]:
    import torch

    from zsoc_ros.models.devices import choose_device

    device = choose_device(settings)
    if device.type == "cuda":
        name = torch.cuda.get_device_name(device)
        try:
            # A build for other GPUs sees this one, and fails only when it computes.
            torch.ones(8, 8, device=device).half().matrix_power(2).sum().item()
        except RuntimeError as error:
            raise ZsocError(
                f"{name} cannot compute ({describe(error)}); free its memory, install a torch that "
                "is built for it, or set device to cpu"
            ) from error
        yield Finding("ok", f"{name}, with {torch.cuda.mem_get_info(device)[0] / 1e9:.1f} GB free")
    elif settings.device == "cpu":
        yield Finding("skip", "device is cpu")
    elif _JETSON_RELEASE.exists():
        yield Finding("warn", "this torch cannot use a Jetson's GPU; install NVIDIA's own build")
    elif _NVIDIA_DEVICE.exists():
        build = f"CUDA {torch.version.cuda}" if torch.version.cuda else "the CPU"
        yield Finding(
            "warn",
            f"there is an NVIDIA driver, but torch, built for {build}, sees no GPU; install a "
            "build for the CUDA version that nvidia-smi shows",
        )
    else:
        yield Finding("skip", "there is none, so the CPU does the work")


def openvino(settings: Settings) -> Iterator[Finding]:
    if not uses_openvino(settings):
        if settings.runtime == AUTO and not find_spec("openvino") and not uses_gpu(settings):
            yield Finding("warn", f"it is missing, and torch is slower on a CPU; {REINSTALL}")
        else:
            yield Finding("skip", "PyTorch runs the networks")
        return
    try:
        import openvino

        processor = openvino.Core().get_property("CPU", "FULL_DEVICE_NAME")
    except Exception as error:
        raise ZsocError(
            f"{describe(error)}; install openvino again with pip, or set runtime to torch"
        ) from error
    yield Finding("ok", f"{openvino.__version__.partition('-')[0]}, on {processor.strip()}")


def packages(_settings: Settings) -> Iterator[Finding]:
    broken = []
    for name in _PACKAGES:
        try:
            importlib.import_module(name)
        except Exception as error:
            broken.append(f"{name} ({describe(error)})")
    if broken:
        raise ZsocError(f"cannot import {', '.join(broken)}; {REINSTALL}")
    yield Finding("ok", "the other libraries load")
