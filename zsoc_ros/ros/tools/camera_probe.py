"""Listens to a camera's topic for a moment, in the way that the node would."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import rclpy
from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.ros.process import ensure_log_folder

# For discovery and the first frame; then for the rate.
WAIT_S, LISTEN_S = 8.0, 3.0
_SUFFIX = "/compressed"


class Sample(NamedTuple):
    topic: str
    publishers: int
    is_reliable: bool
    rate_hz: float
    """As the frames arrived here. 0 if only one did."""
    stamps_ns: list[int]
    last: Any


def middleware() -> str:
    """Start a node, and return the name of what carries its messages."""
    with _own_node():
        return str(rclpy.get_rmw_implementation_identifier())


def listen(topic: str, transport: str) -> Sample:
    """Raise ZsocError, with the node's own explanation, if no frame comes."""
    from zsoc_ros.ros.inputs.camera import Camera
    from zsoc_ros.sources.image_messages import stamp_ns

    arrivals_s: list[float] = []
    stamps_ns: list[int] = []
    newest: list[Any] = []

    def on_frame(message: Any) -> None:
        arrivals_s.append(time.monotonic())
        stamps_ns.append(stamp_ns(message.header))
        newest[:] = [message]

    if topic.endswith(_SUFFIX):
        topic, transport = topic.removesuffix(_SUFFIX), "compressed"
    with _own_node(_remapping(topic)) as node:
        camera = Camera(node, transport, on_frame, depth=5)
        deadline_s = time.monotonic() + WAIT_S
        while time.monotonic() < (arrivals_s[0] + LISTEN_S if arrivals_s else deadline_s):
            camera.follow()
            rclpy.spin_once(node, timeout_sec=0.1)
        if not newest:
            raise ZsocError(camera.why_silent())
        offers = [each.qos_profile for each in node.get_publishers_info_by_topic(camera.topic)]
    span_s = arrivals_s[-1] - arrivals_s[0]
    return Sample(
        topic=camera.topic,
        publishers=len(offers),
        is_reliable=all(qos.reliability != ReliabilityPolicy.BEST_EFFORT for qos in offers),
        rate_hz=(len(arrivals_s) - 1) / span_s if span_s else 0.0,
        stamps_ns=stamps_ns,
        last=newest[0],
    )


def _remapping(topic: str) -> list[str]:
    from rclpy.exceptions import InvalidTopicNameException
    from rclpy.validate_topic_name import validate_topic_name

    try:
        validate_topic_name(topic)
    except InvalidTopicNameException as error:
        raise ZsocError(f"'{topic}' is not a topic's name; see ros2 topic list") from error
    return ["--ros-args", "-r", f"image:={topic}"]


@contextmanager
def _own_node(arguments: list[str] | None = None) -> Iterator[Node]:
    ensure_log_folder()
    rclpy.init(args=arguments or [], signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = rclpy.create_node(f"zsoc_doctor_{os.getpid()}")
        try:
            yield node
        finally:
            node.destroy_node()
    finally:
        rclpy.try_shutdown()
