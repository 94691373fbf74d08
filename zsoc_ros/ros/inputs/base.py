"""Where the robot's base is, for the footprint that Nav2 draws around it."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from zsoc_ros.core.arrays import Doubles
from zsoc_ros.geometry.mounting import ON_FLOOR, Mounting
from zsoc_ros.geometry.transforms import LATEST, TransformTree, UnknownTransformError
from zsoc_ros.sources.rgbd import frame_name, links_of


class RobotBase:
    """It has a tree of its own, since a goal asks while it holds up a camera's. For any thread."""

    def __init__(self, target_frame: str, camera_frames: Callable[[], list[str]] = list) -> None:
        self._frame, self._camera_frames = frame_name(target_frame), camera_frames
        self._tree, self._lock = TransformTree(), threading.Lock()
        self._mounting = Mounting(self._tree)

    def needs_moving_tf(self) -> bool:
        return bool(self._frame)

    def add_transforms(self, message: Any, *, is_static: bool) -> None:
        with self._lock:
            for parent, child, own_ns, transform in links_of(message) if self._frame else ():
                self._tree.add(parent, child, None if is_static else own_ns, transform)

    def position(self, stamp_ns: int) -> Doubles | None:
        """At that time, or else at the latest. Until a picture comes, plain names must do."""
        for frame in (*self._camera_frames(), ON_FLOOR, "base_link"):
            for when_ns in (stamp_ns, LATEST):
                with self._lock, suppress(UnknownTransformError):
                    if name := self._mounting.base_of(frame_name(frame)):
                        return self._tree.lookup(self._frame, name, when_ns)[:3, 3]
        return None
