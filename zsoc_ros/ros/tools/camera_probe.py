"""Listens to a camera's topics for a moment, with the node's own inputs and checks."""

import time
from collections.abc import Mapping
from typing import Any

import rclpy
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from rclpy.validate_topic_name import validate_topic_name

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.ros.inputs.camera import CameraInput
from zsoc_ros.ros.inputs.positions import Positions, TfInput
from zsoc_ros.ros.process import own_node
from zsoc_ros.settings import Settings
from zsoc_ros.sources.image_messages import stamp_ns
from zsoc_ros.sources.pairing import Match
from zsoc_ros.sources.rgbd import GeometryLookup, ImageHeader
from zsoc_ros.sources.topics import info_topics

# For discovery and the first frame; then for the rate.
WAIT_S, LISTEN_S = 8.0, 3.0
# Views are compared only as the camera moves. While it does, this long is spent on that.
MOVING_S, _ENOUGH_PAIRS = 20.0, 16
# Checking every frame would lower the rate that is measured.
_CHECK_GAP_S = 0.3
_TICK_S = 0.1


class Probe:
    """What was heard, once `listen` has returned it."""

    def __init__(self, node: Node, settings: Settings, *, has_depth: bool) -> None:
        self.topic = ""
        self.publishers, self.is_reliable = 0, True
        self.stamps_ns: list[int] = []
        self.last: Any = None
        """The last image that was checked."""
        self.size, self.quarter_turns = (0, 0), 0
        self.error: ZsocError | None = None
        """Why no image could be read."""
        self.lookup: GeometryLookup | None = None
        """Of that image, if there is a depth topic."""
        self.compared_pair_count = 0
        """Of views, which takes a `target_frame` and a camera that moves."""
        self._node, self._has_depth = node, has_depth
        self._tf = TfInput(node)
        self._positions = Positions(node, settings, self._tf)
        self._camera = CameraInput(node, settings.image_transport, self._on_image, depth=5)
        self._arrivals_s: list[float] = []
        self._newest: tuple[Any, Match[Any]] | None = None
        self._waiting = 0
        self._tick_s = self._check_s = 0.0

    @property
    def rate_hz(self) -> float:
        """As the frames arrived here. 0 if only one did."""
        span_s = self._arrivals_s[-1] - self._arrivals_s[0]
        return (len(self._arrivals_s) - 1) / span_s if span_s else 0.0

    def run(self) -> None:
        started_s = time.monotonic()
        while not self._is_done(started_s):
            self._spin()
            if time.monotonic() >= self._check_s:
                self._check()
        if not self._arrivals_s:
            raise ZsocError(self._camera.why_silent())
        self._check()
        while self._waiting:
            self._spin()
        self.lookup, self.topic = self._positions.last, self._camera.topic
        self.compared_pair_count = self._positions.compared_pair_count
        offers = [it.qos_profile for it in self._node.get_publishers_info_by_topic(self.topic)]
        self.publishers = len(offers)
        self.is_reliable = all(qos.reliability != ReliabilityPolicy.BEST_EFFORT for qos in offers)

    def _is_done(self, started_s: float) -> bool:
        """Video may take longer to bring a key frame, and the other topics to be discovered."""
        now_s, last = time.monotonic(), self._positions.last
        if not self._arrivals_s:
            return now_s > started_s + WAIT_S
        if 0 < self._positions.compared_pair_count < _ENOUGH_PAIRS:
            return now_s > self._arrivals_s[0] + MOVING_S
        is_early = self.size == (0, 0) or (self._has_depth and (not last or bool(last.fault)))
        return now_s > self._arrivals_s[0] + LISTEN_S * (2 if is_early else 1)

    def _spin(self) -> None:
        if time.monotonic() >= self._tick_s:
            self._tick_s = time.monotonic() + _TICK_S
            self._tf.tick(is_active=True)
            self._positions.tick(is_active=True)
            self._camera.follow()
        rclpy.spin_once(self._node, timeout_sec=_TICK_S)

    def _on_image(self, message: Any) -> None:
        self._arrivals_s.append(time.monotonic())
        self.stamps_ns.append(stamp_ns(message.header))
        self._newest = message, self._positions.match(self.stamps_ns[-1], self._arrivals_s[-1])

    def _check(self) -> None:
        if self._newest is None:
            return
        (message, depth), self._newest = self._newest, None
        self._check_s, header = time.monotonic() + _CHECK_GAP_S, message.header
        try:
            rgb = self._camera.decode(message)
        except ZsocError as error:
            self.error = None if self.last else error
            return
        height, width = rgb.shape[:2]
        self.last, self.size, self.error = message, (width, height), None
        self.quarter_turns = self._positions.quarter_turns(header.frame_id, stamp_ns(header))
        if self._has_depth:
            self._waiting += 1
            image = ImageHeader(stamp_ns(header), header.frame_id, width, height)
            self._positions.place(image, rgb, depth, self._on_placed)

    def _on_placed(self, _found: object) -> None:
        self._waiting -= 1


def listen(
    settings: Settings, topic: str, depth_topic: str | None = None, info_topic: str | None = None
) -> Probe:
    """Raise ZsocError, with the node's own explanation, if no frame comes."""
    beside = info_topics(topic)[1]
    rules = {"image": topic, "depth": depth_topic, "camera_info": info_topic or beside}
    with own_node("zsoc_doctor", _remapping(rules)) as node:
        probe = Probe(node, settings, has_depth=bool(depth_topic))
        probe.run()
    return probe


def _remapping(rules: Mapping[str, str | None]) -> list[str]:
    arguments = ["--ros-args"]
    for name, topic in rules.items():
        if topic:
            try:
                validate_topic_name(topic)
            except InvalidTopicNameException as error:
                raise ZsocError(f"'{topic}' is not a topic's name; see ros2 topic list") from error
            arguments += ["-r", f"{name}:={topic}"]
    return arguments
