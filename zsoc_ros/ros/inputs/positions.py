"""The depth, camera info and tf topics, and the results that wait for them."""

import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from tf2_msgs.msg import TFMessage

from zsoc_ros.core.results import Result
from zsoc_ros.geometry.positions import Point, as_point, locate
from zsoc_ros.ros.inputs.subscribers import LatchedSubscriber, Subscriber, WaitingQueue
from zsoc_ros.ros.outputs import Problem
from zsoc_ros.settings import Settings
from zsoc_ros.sources.pairing import Match
from zsoc_ros.sources.rgbd import WAIT_S, ImageHeader, RgbdBuffer

_FAULT_LASTS_S = 10.0
_SILENT_S = 5.0
_TF_QUEUE = 100


class LocatedResult(NamedTuple):
    result: Result
    frame_id: str
    """Of the positions."""
    camera: Point | None
    """Where the camera was, if there is a `target_frame`."""
    fault: str
    """Why no object of this frame can have a position."""


class _Unlocated(NamedTuple):
    result: Result
    image: ImageHeader
    depth: Match[Any]
    deliver: Callable[[LocatedResult], None]


class Positions:
    """Results are delivered in order, on whichever thread finds them ready."""

    def __init__(self, node: Node, settings: Settings) -> None:
        self._buffer = RgbdBuffer(settings)
        self._lock = threading.RLock()
        self._waiting = WaitingQueue(self._is_ready, self._locate)
        self._fault, self._fault_s = "", 0.0
        self._has_info = False
        topic, kind = node.resolve_topic_name("depth"), Image
        if settings.depth_image_transport != "raw":
            topic, kind = f"{topic}/{settings.depth_image_transport}", CompressedImage
        self._depth = Subscriber(node, kind, topic, self._on_depth, depth=5)
        self._is_expected = bool(settings.target_frame) or (
            topic != node.resolve_topic_name("depth", only_expand=True)
        )
        info = node, CameraInfo, node.resolve_topic_name("camera_info"), self._on_info
        self._info = Subscriber(*info)
        self._while_active = [self._depth]
        # These may be sent only once, and that may be while the models load.
        self._always = [self._info, LatchedSubscriber(*info)]
        if settings.target_frame:
            moving = node.resolve_topic_name("/tf"), partial(self._on_tf, is_static=False)
            static = node.resolve_topic_name("/tf_static"), partial(self._on_tf, is_static=True)
            self._while_active.append(Subscriber(node, TFMessage, *moving, depth=_TF_QUEUE))
            self._always += [
                each(node, TFMessage, *static, depth=_TF_QUEUE)
                for each in (Subscriber, LatchedSubscriber)
            ]

    @property
    def has_depth(self) -> bool:
        return bool(self._depth.has_publisher or self._buffer.depths)

    def match(self, stamp_ns: int) -> Match[Any]:
        """Ask before inference, which may outlast the depth that is kept."""
        with self._lock:
            return self._buffer.depths.match(stamp_ns)

    def place(
        self,
        result: Result,
        frame_id: str,
        depth: Match[Any],
        deliver: Callable[[LocatedResult], None],
    ) -> None:
        """Never waits: what is not ready is delivered later."""
        image = ImageHeader(result.stamp_ns or 0, frame_id, result.width, result.height)
        with self._lock:
            self._waiting.add(
                _Unlocated(result, image, depth, deliver), WAIT_S if self.has_depth else 0
            )

    def tick(self, *, is_active: bool) -> None:
        for each in (*self._always, *(self._while_active if is_active else ())):
            each.follow()
        with self._lock:
            self._waiting.flush()
            if not is_active:
                for each in self._while_active:
                    each.close()
                self._buffer.depths.clear()

    def problems(self) -> Iterator[Problem]:
        if cause := self._depth.why_losing():
            yield Problem("depth loss", cause)
        if not self.has_depth:
            if self._is_expected and self._depth.silent_s > WAIT_S:
                yield Problem("depth", f"no positions: {self._why_no_depth()}")
        elif self._fault and time.monotonic() - self._fault_s < _FAULT_LASTS_S:
            yield Problem("depth", f"no positions: {self._fault}")

    def _is_ready(self, unlocated: _Unlocated) -> bool:
        return self._buffer.is_ready(unlocated.image, unlocated.depth)

    def _locate(self, unlocated: _Unlocated) -> None:
        result, image, depth, deliver = unlocated
        geometry, frame_id, fault = self._buffer.lookup(image, depth)
        has_stopped = not self._depth.has_publisher or self._depth.silent_s > _SILENT_S
        if depth.gap_s is None or (has_stopped and depth.found is None):
            fault = self._why_no_depth()
        elif not self._has_info:
            fault = f"{self._info.why_silent()}; start it, or remap camera_info"
        self._fault, self._fault_s = fault, time.monotonic()
        camera = None if geometry.pose is None else as_point(geometry.pose[:3, 3])
        deliver(LocatedResult(locate(result, geometry), frame_id, camera, fault))

    def _why_no_depth(self) -> str:
        fix = "" if self._depth.has_publisher else "; remap depth, or set depth_image_transport"
        return self._depth.why_silent() + fix

    def _on_depth(self, message: Any) -> None:
        with self._lock:
            self._buffer.add_depth(message)
            self._waiting.flush()

    def _on_info(self, message: Any) -> None:
        with self._lock:
            self._buffer.add_camera_info(message)
            self._has_info = True

    def _on_tf(self, message: Any, *, is_static: bool) -> None:
        with self._lock:
            self._buffer.add_transforms(message, is_static=is_static)
