"""The depth, camera info and tf topics: which way up a frame is, and where its objects are."""

import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple, Protocol

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo
from tf2_msgs.msg import TFMessage

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.declarations import AUTO
from zsoc_ros.core.frames import NS_PER_S, Geometry
from zsoc_ros.core.results import Result
from zsoc_ros.core.targets import Targets
from zsoc_ros.perception.stream import Processed
from zsoc_ros.ros.inputs.subscribers import (
    ImageSubscriber,
    LatchedSubscriber,
    Subscriber,
    WaitingQueue,
    topic_of,
)
from zsoc_ros.ros.outputs import Problem
from zsoc_ros.settings import Settings, quarter_turns
from zsoc_ros.sources.pairing import Match
from zsoc_ros.sources.rgbd import WAIT_S, GeometryLookup, ImageHeader, RgbdBuffer, frame_name
from zsoc_ros.sources.topics import info_topics

_FAULT_LASTS_S = 10.0
_SILENT_S = 5.0
_TF_QUEUE = 100
# How long a camera's frame is looked for on /tf, when no target_frame needs it.
_TF_SEARCH_S = 10.0
# Cameras share the room for kept depth. This much of it still holds a second at 30 Hz.
_LEAST_SHARE = 0.25


class LocatedResult(NamedTuple):
    result: Result
    frame_id: str
    """Of the positions."""
    geometry: Geometry
    """Empty unless there is a `target_frame`."""
    fault: str
    """Why no object of this frame can have a position."""

    @classmethod
    def of(cls, processed: Processed, targets: Targets, found: GeometryLookup) -> "LocatedResult":
        in_the_map = Geometry() if found.geometry.is_local else found.geometry
        result = processed.located(targets, found.geometry)
        return cls(result, found.frame_id, in_the_map, found.fault)


class _Unlocated(NamedTuple):
    image: ImageHeader
    rgb: Rgb
    depth: Match[Any]
    deliver: Callable[[GeometryLookup], None]


class TfListener(Protocol):
    def needs_moving_tf(self) -> bool: ...

    def add_transforms(self, message: Any, *, is_static: bool) -> None: ...


class TfInput:
    """/tf and /tf_static, which are read once for all cameras."""

    def __init__(self, node: Node) -> None:
        self.listeners: list[TfListener] = []
        moving = node.resolve_topic_name("/tf"), partial(self._on_tf, is_static=False)
        static = node.resolve_topic_name("/tf_static"), partial(self._on_tf, is_static=True)
        self._moving = Subscriber(node, TFMessage, *moving, depth=_TF_QUEUE)
        self._static = [
            each(node, TFMessage, *static, depth=_TF_QUEUE)
            for each in (Subscriber, LatchedSubscriber)
        ]

    def tick(self, *, is_active: bool) -> None:
        # It may be sent only once, and that may be while the models load.
        for each in self._static:
            each.follow()
        if is_active and any(each.needs_moving_tf() for each in self.listeners):
            self._moving.follow()
        else:
            self._moving.close()

    def _on_tf(self, message: Any, *, is_static: bool) -> None:
        for each in self.listeners:
            each.add_transforms(message, is_static=is_static)


class Positions:
    """One camera's. Each frame's geometry comes in order, on whichever thread finds it ready."""

    def __init__(self, node: Node, settings: Settings, tf: TfInput, camera: str = "") -> None:
        self._settings, self._named = settings, partial(topic_of, camera)
        image, depth, camera_info = map(self._named, ("image", "depth", "camera_info"))
        self._depth = ImageSubscriber(
            node, depth, settings.depth_image_transport, self._on_depth, depth=5
        )
        share = max(1 / len(settings.cameras), _LEAST_SHARE) if camera else 1
        self._buffer = RgbdBuffer(
            settings, node.resolve_topic_name(image), self._depth.topic, share
        )
        self._lock = threading.RLock()
        self._waiting = WaitingQueue(self._is_ready, self._locate)
        self.last: GeometryLookup | None = None
        """What the last frame had."""
        self._last_s = self._frame_s = 0.0
        self._frame = ""
        self._has_info = False
        self._is_remapped = self._depth.base != node.resolve_topic_name(depth, only_expand=True)
        self._is_expected = (
            bool(settings.target_frame)
            or self._is_remapped
            or (settings.depth_image_transport != "raw")
        )
        info = node, CameraInfo, node.resolve_topic_name(camera_info), self._on_info
        self._info = Subscriber(*info)
        self._depth_infos = [
            each(node, CameraInfo, topic, self._on_depth_info)
            for topic in info_topics(self._depth.topic)
            if topic != self._info.topic
            for each in (Subscriber, LatchedSubscriber)
        ]
        # These may be sent only once, and that may be while the models load.
        self._always = [self._info, LatchedSubscriber(*info), *self._depth_infos]
        tf.listeners.append(self)

    @property
    def has_depth(self) -> bool:
        return bool(self._depth.has_publisher or self._buffer.depths)

    @property
    def measures_in_metres(self) -> bool:
        """Whether it is a camera with depth, even if none has come yet."""
        return self._is_remapped or self.has_depth

    @property
    def compared_pair_count(self) -> int:
        """Of views that were checked against each other."""
        return self._buffer.agreement.pair_count

    def quarter_turns(self, frame_id: str, stamp_ns: int) -> int:
        """Return what stands the picture upright, by `image_rotation` or by tf."""
        with self._lock:
            if (frame := frame_name(frame_id)) != self._frame:
                self._frame, self._frame_s = frame, time.monotonic()
            if self._settings.image_rotation != AUTO:
                return quarter_turns(self._settings)
            return self._buffer.mounting.quarter_turns(frame, stamp_ns)

    def match(self, stamp_ns: int, arrived_s: float) -> Match[Any]:
        """Ask before inference, which may outlast the depth that is kept."""
        with self._lock:
            return self._buffer.depths.match(stamp_ns, round(arrived_s * NS_PER_S))

    def geometry(self, image: ImageHeader, depth: Match[Any]) -> Geometry:
        """Return what has come of it by now, if it can tell how the camera has moved."""
        with self._lock:
            if self._settings.target_frame and self._buffer.is_ready(image, depth):
                return self._buffer.lookup(image, depth).geometry
            return Geometry()

    def place(
        self,
        image: ImageHeader,
        rgb: Rgb,
        depth: Match[Any],
        deliver: Callable[[GeometryLookup], None],
    ) -> None:
        """Never waits: what is not ready is delivered later."""
        with self._lock:
            self._waiting.add(
                _Unlocated(image, rgb, depth, deliver), WAIT_S if self.has_depth else 0
            )

    def tick(self, *, is_active: bool) -> None:
        for each in self._always:
            each.follow()
        if is_active:
            self._depth.follow()
        else:
            self._depth.close()
        with self._lock:
            self._buffer.expects_depth_info = any(it.has_publisher for it in self._depth_infos)
            self._waiting.flush()
            if not is_active:
                self._buffer.depths.clear()

    def problems(self) -> Iterator[Problem]:
        if cause := self._depth.why_losing():
            yield Problem("depth loss", cause)
        if not self.has_depth:
            if self._is_expected and self._depth.silent_s > WAIT_S:
                yield Problem("depth", f"no positions: {self._why_no_depth()}")
        elif (last := self.last) and time.monotonic() - self._last_s < _FAULT_LASTS_S:
            if last.fault:
                yield Problem("depth", f"no positions: {last.fault}")
            if last.cautions:
                yield Problem("geometry", " | ".join(last.cautions))

    def needs_moving_tf(self) -> bool:
        """/tf is busy, so it is left alone where /tf_static tells all, or it tells nothing."""
        if self._settings.target_frame:
            return True
        with self._lock:
            mounting, frame = self._buffer.mounting, self._frame
            is_asked = self._settings.image_rotation == AUTO or self.has_depth
            is_hopeful = mounting.is_in_tf(frame) or time.monotonic() - self._frame_s < _TF_SEARCH_S
            return bool(frame and is_asked and is_hopeful and not mounting.is_fixed(frame))

    def add_transforms(self, message: Any, *, is_static: bool) -> None:
        with self._lock:
            self._buffer.add_transforms(message, is_static=is_static)

    def _is_ready(self, unlocated: _Unlocated) -> bool:
        return self._buffer.is_ready(unlocated.image, unlocated.depth)

    def _locate(self, unlocated: _Unlocated) -> None:
        image, rgb, depth, deliver = unlocated
        geometry, frame_id, fault, cautions = self._buffer.lookup(image, depth, rgb)
        geometry = geometry if self.measures_in_metres else Geometry()
        has_stopped = not self._depth.has_publisher or self._depth.silent_s > _SILENT_S
        if depth.gap_s is None or (has_stopped and depth.found is None):
            fault = self._why_no_depth()
        elif not self._has_info:
            fault = f"{self._info.why_silent()}; start it, or remap {self._named('camera_info')}"
        self.last = GeometryLookup(geometry, frame_id, fault, cautions)
        self._last_s = time.monotonic()
        deliver(self.last)

    def _why_no_depth(self) -> str:
        fix = f"; remap {self._named('depth')}, or set depth_image_transport"
        return self._depth.why_silent() + ("" if self._depth.has_publisher else fix)

    def _on_depth(self, message: Any) -> None:
        with self._lock:
            self._buffer.add_depth(message)
            self._waiting.flush()

    def _on_info(self, message: Any) -> None:
        with self._lock:
            self._buffer.add_camera_info(message)
            self._has_info = True

    def _on_depth_info(self, message: Any) -> None:
        with self._lock:
            self._buffer.add_depth_info(message)
