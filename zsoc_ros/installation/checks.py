"""The doctor's checks of the libraries, the models and ROS. They download nothing.

Each check imports what it needs itself, so that a broken library fails that check alone.
"""

import importlib
import logging
import os
import platform
import re
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from zsoc_ros import __version__
from zsoc_ros.core.declarations import AUTO
from zsoc_ros.core.errors import REINSTALL, ZsocError, describe, explain_import
from zsoc_ros.ros.process import middleware
from zsoc_ros.ros.transport import loss_advice
from zsoc_ros.settings import Settings
from zsoc_ros.support import folders

if TYPE_CHECKING:
    from zsoc_ros.ros.tools.camera_probe import Probe

_JETSON_RELEASE = Path("/etc/nv_tegra_release")
_NVIDIA_DEVICE = Path("/dev/nvidiactl")
_PACKAGES = (
    "av",
    "huggingface_hub",
    "jinja2",
    "open_clip",
    "openai",
    "PIL",
    "pillow_heif",
    "rich",
    "rosbags",
    "safetensors",
    "scipy",
    "sklearn",
    "threadpoolctl",
    "tokenizers",
)

_INTERFACES = {
    "vision_msgs.msg": "run rosdep install in the workspace",
    "tf2_msgs.msg": "run rosdep install in the workspace",
    "zsoc_ros.msg": "run colcon build, and source the workspace's install/setup.bash",
}
# Ubuntu 22.04's, which stays in use on ARM.
_OLDEST_OPENCV = (4, 5, 4)
_SLOW_HZ = 2.0
# Fast DDS's shared-memory segment, by default.
_SEGMENT_BYTES = 512 * 1024

Status = Literal["ok", "skip", "warn", "FAIL"]


class Finding(NamedTuple):
    status: Status
    text: str
    """One line. For a warning or a failure: the cause, then the fix."""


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
    version = cv2.__version__
    if tuple(map(int, re.findall(r"\d+", version)[:3])) < _OLDEST_OPENCV:
        raise ZsocError(f"{version} is too old; run pip install opencv-python-headless")
    try:
        # A machine's own build may lack what these take from it as they load.
        importlib.import_module("zsoc_ros.sources.image_messages")
        importlib.import_module("zsoc_ros.geometry.cameras")
    except AttributeError as error:
        raise ZsocError(f"{error}; run pip install opencv-python-headless") from error
    except ImportError:  # Of another package, which has its own check.
        pass
    yield Finding("ok", version)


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
    from zsoc_ros.models.runtimes import gpu_fault

    device = choose_device(settings)
    if device.is_gpu:
        name = torch.cuda.get_device_name(device.place)
        free_gb = torch.cuda.mem_get_info(device.place)[0] / 1e9
        yield Finding("ok", f"{name}, with {free_gb:.1f} GB free")
    elif settings.device == "cpu":
        yield Finding("skip", "device is cpu")
    elif torch.cuda.is_available() and (fault := gpu_fault("cuda")):
        yield Finding("warn", f"the CPU does the work, since {fault}")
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
    from zsoc_ros.models.runtimes import uses_gpu, uses_openvino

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


# The models and the LLM


def model_files(settings: Settings) -> Iterator[Finding]:
    from zsoc_ros.installation.preparation import read_manifest, refuse_damaged
    from zsoc_ros.models.detectors.detector import find_detector_files
    from zsoc_ros.models.detectors.open_detector import find_open_detector, open_detector_name
    from zsoc_ros.models.encoders.checkpoint import find_checkpoint

    folder, offline = folders.model_dir(settings), replace(settings, offline=True)
    refuse_damaged(folder)
    for name, find in (
        (settings.model, lambda: find_checkpoint(offline).weights.parent),
        (settings.detector, lambda: find_detector_files(offline)),
        (open_detector_name(settings), lambda: (owl := find_open_detector(offline)) and owl.folder),
    ):
        try:
            if path := find():
                yield Finding("ok", str(path) if name == str(path) else f"{name}, at {path}")
        except ZsocError as error:
            yield Finding("FAIL", str(error).replace("offline is set", "it is not on disk"))
    if gone := [name for name in read_manifest(folder) if not (folder / name).exists()]:
        yield Finding(
            "warn",
            f"{len(gone)} of the prepared files are gone, such as {folder / gone[0]}; copy the "
            "folder again, or run zsoc prepare",
        )


def calibration(settings: Settings) -> Iterator[Finding]:
    from zsoc_ros.core.rules import needs_fixed_threshold
    from zsoc_ros.decision.decider import fixed_threshold
    from zsoc_ros.decision.starting_calibration import needs_calibration
    from zsoc_ros.models.calibration import find_calibration
    from zsoc_ros.models.encoders.checkpoint import find_checkpoint

    found = find_calibration(find_checkpoint(replace(settings, offline=True)).fingerprint, settings)
    if found is None and needs_calibration(settings):
        yield Finding(
            "warn", "this model and template start with an estimate; zsoc calibrate fits better"
        )
        return
    if needs_fixed_threshold(settings.rule):
        yield Finding("ok", f"the fixed threshold is {fixed_threshold(settings, found):.4f}")
    if not settings.guard:
        yield Finding("skip", "the guard is off")
    elif found and found.guard:
        yield Finding("ok", "the guard is fitted for this model")
    else:
        yield Finding(
            "warn",
            "this model has no fitted guard, so false finds will be many; run zsoc calibrate",
        )


def start(settings: Settings) -> Iterator[Finding]:
    """Start as the node does, which compiles what is not compiled yet."""
    from zsoc_ros.models.encoders.encoder import load_encoder
    from zsoc_ros.perception.finder import Finder

    warnings = BufferingHandler(capacity=1000)
    warnings.setLevel(logging.WARNING)
    logger = logging.getLogger("zsoc_ros")
    logger.addHandler(warnings)
    started_s = time.monotonic()
    try:
        # The guard and the LLM have checks of their own.
        settings = replace(settings, offline=True, guard=False, negative_source="lexicon")
        encoder = load_encoder(settings)
        Finder(settings, encoder=encoder).warm_up()
    finally:
        logger.removeHandler(warnings)
    took_s = time.monotonic() - started_s
    yield Finding("ok", f"loaded and ran in {took_s:.1f} s, with {encoder.runtime}")
    for record in warnings.buffer:
        yield Finding("warn", record.getMessage())


def llm(settings: Settings) -> Iterator[Finding]:
    from zsoc_ros.targets.llm import Llm

    server = Llm.from_settings(settings)
    if server is None:
        yield Finding("skip", "none is used; negatives come from the lexicon")
    elif names := server.look_alikes("mug", settings.negative_count):
        yield Finding("ok", f"{server} gave {len(names)} look-alikes of a mug")
    else:
        raise ZsocError(f"{server} answered with no list of names; choose another llm_model")


# ROS and the camera's topic


def ros(_settings: Settings, *, is_needed: bool) -> Iterator[Finding]:
    if not find_spec("rclpy"):
        yield Finding(
            "FAIL" if is_needed else "skip",
            "there is none; the nodes need it, so source /opt/ros/DISTRO/setup.bash for them",
        )
        return
    try:
        distribution = os.environ.get("ROS_DISTRO", "ROS 2")
        domain = os.environ.get("ROS_DOMAIN_ID") or "0"
        yield Finding("ok", f"{distribution}, with {middleware()}, in domain {domain}")
    except (ImportError, RuntimeError) as error:
        raise ZsocError(
            f"{describe(error)}; source ROS's setup.bash, use the Python that ROS was built for, "
            "and check RMW_IMPLEMENTATION and ROS_DOMAIN_ID"
        ) from error
    for module, fix in _INTERFACES.items():
        try:
            importlib.import_module(module)
        except ImportError:
            yield Finding("FAIL", f"cannot import {module}; {fix}")


def camera(
    settings: Settings,
    *,
    topic: str | None,
    depth_topic: str | None = None,
    info_topic: str | None = None,
) -> Iterator[Finding]:
    if not topic or not find_spec("rclpy"):
        yield Finding("skip", "it needs ROS" if topic else "give --topic to check one")
        return
    from zsoc_ros.ros.tools.camera_probe import listen

    probe = listen(settings, topic, depth_topic, info_topic)
    yield from _judge_images(probe)
    yield from _judge_geometry(probe)


def _judge_images(probe: "Probe") -> Iterator[Finding]:
    from zsoc_ros.sources.image_messages import encoding_of

    reliability = "reliable" if probe.is_reliable else "best-effort"
    rate = f"{probe.rate_hz:.1f} Hz" if probe.rate_hz else "a single frame"
    yield Finding("ok", f"{probe.topic} is {reliability}, and gave {rate}")
    if probe.error:
        raise probe.error
    (width, height), last = probe.size, probe.last
    yield Finding(
        "ok", f"{width}x{height} in {encoding_of(last)}, in frame '{last.header.frame_id}'"
    )
    if probe.quarter_turns:
        degrees = -90 * probe.quarter_turns % 360
        yield Finding("ok", f"it is turned {degrees} degrees clockwise to be upright")
    if probe.rate_hz < _SLOW_HZ:
        yield Finding("warn", "so few frames delay each find; check the driver and the network")
    if not probe.is_reliable and len(getattr(last, "data", ())) > _SEGMENT_BYTES:
        yield Finding("warn", f"best-effort can lose most frames of this size; {loss_advice()}")
    if probe.publishers > 1:
        yield Finding("warn", f"{probe.publishers} publishers share it; give each camera its own")
    if len(probe.stamps_ns) > 1 and len(set(probe.stamps_ns)) == 1:
        yield Finding(
            "warn",
            "the stamps stand still, and tracks, rates and depth go by them; mend the driver",
        )


def _judge_geometry(probe: "Probe") -> Iterator[Finding]:
    import numpy as np

    from zsoc_ros.geometry.agreement import STRETCHES

    if probe.lookup is None:
        yield Finding("skip", "give --depth-topic to check positions")
        return
    geometry, frame_id, fault, cautions = probe.lookup
    if geometry.depth_m is None:
        raise ZsocError(f"no positions: {fault}")
    # A wrong unit can look sound, and then only someone who sees the room can tell.
    median_m, share = np.nanmedian(geometry.depth_m), np.isfinite(geometry.depth_m).mean()
    yield Finding(
        "ok",
        f"positions are in '{frame_id}'; {share:.0%} of the image has depth, at a median of "
        f"{median_m:.2f} m",
    )
    yield from (Finding("warn", caution) for caution in cautions)
    if probe.compared_pair_count >= STRETCHES:
        yield Finding(
            "ok", f"the views agree under their poses, in {probe.compared_pair_count} pairs"
        )
    else:
        yield Finding(
            "skip",
            "to check the mount and the depth, give --target-frame and turn the robot meanwhile",
        )
