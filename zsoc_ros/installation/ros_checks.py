"""The doctor's checks of ROS and of a camera's topic."""

import importlib
import os
from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING

from zsoc_ros.core.errors import ZsocError, describe
from zsoc_ros.installation.findings import Finding
from zsoc_ros.ros.transport import LOSS_ADVICE
from zsoc_ros.settings import Settings

if TYPE_CHECKING:
    from zsoc_ros.ros.camera_probe import Sample

_INTERFACES = {
    "vision_msgs.msg": "run rosdep install in the workspace",
    "tf2_msgs.msg": "run rosdep install in the workspace",
    "zsoc_ros.msg": "run colcon build, and source the workspace's install/setup.bash",
}
_SLOW_HZ = 2.0
# Fast DDS's shared-memory segment, by default.
_SEGMENT_BYTES = 512 * 1024


def ros(_settings: Settings, *, is_needed: bool) -> Iterator[Finding]:
    if not find_spec("rclpy"):
        yield Finding(
            "FAIL" if is_needed else "skip",
            "there is none; the nodes need it, so source /opt/ros/DISTRO/setup.bash for them",
        )
        return
    try:
        from zsoc_ros.ros.camera_probe import middleware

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


def camera(settings: Settings, *, topic: str | None) -> Iterator[Finding]:
    if not topic or not find_spec("rclpy"):
        yield Finding("skip", "it needs ROS" if topic else "give --topic to check one")
        return
    from zsoc_ros.ros.camera_probe import listen

    yield from judge_camera(listen(topic, settings.image_transport))


def judge_camera(sample: "Sample") -> Iterator[Finding]:
    from zsoc_ros.sources.image_messages import decode_message

    reliability = "reliable" if sample.is_reliable else "best-effort"
    rate = f"{sample.rate_hz:.1f} Hz" if sample.rate_hz else "a single frame"
    yield Finding("ok", f"{sample.topic} is {reliability}, and gave {rate}")
    height, width = decode_message(sample.last).shape[:2]
    encoding = getattr(sample.last, "encoding", None) or sample.last.format
    yield Finding("ok", f"{width}x{height} in {encoding}, in frame '{sample.last.header.frame_id}'")
    if sample.rate_hz < _SLOW_HZ:
        yield Finding("warn", "so few frames delay each find; check the driver and the network")
    if not sample.is_reliable and len(sample.last.data) > _SEGMENT_BYTES:
        yield Finding("warn", f"best-effort can lose most frames of this size; {LOSS_ADVICE}")
    if sample.publishers > 1:
        yield Finding("warn", f"{sample.publishers} publishers share it; give each camera its own")
    if len(sample.stamps_ns) > 1 and len(set(sample.stamps_ns)) == 1:
        yield Finding(
            "warn",
            "the stamps stand still, and tracks, rates and depth go by them; mend the driver",
        )
