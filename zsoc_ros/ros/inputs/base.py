"""The robot's base in tf: the frame above its cameras that is named as one, or that odom moves."""

import re
import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np

from zsoc_ros.core.arrays import Doubles
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.geometry.mounting import Mounting
from zsoc_ros.geometry.seen_floor import Base
from zsoc_ros.geometry.transforms import LATEST, TransformTree, UnknownTransformError
from zsoc_ros.sources.image_messages import stamp_ns
from zsoc_ros.sources.rgbd import frame_name, links_of

_ON_FLOOR = "base_footprint"
_BASE = re.compile(rf"(.*[/_])?(base_link|{_ON_FLOOR})|(.*/)?(base|body)")
_SENSOR = re.compile(r"cam|optical|imu|lidar|laser|sensor", re.IGNORECASE)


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
        for frame in (*self._camera_frames(), _ON_FLOOR, "base_link"):
            for when_ns in (stamp_ns, LATEST):
                with self._lock, suppress(UnknownTransformError):
                    if name := self._above(frame_name(frame)):
                        return self._tree.lookup(self._frame, name, when_ns)[:3, 3]
        return None

    def from_camera(self, header: Any = None) -> Base | None:
        """For one image. With none it must hold for all, so there must be one camera, and fixed."""
        frames = [header.frame_id] if header else self._camera_frames()
        if len(frames) != 1:
            return None
        frame, when_ns = frame_name(frames[0]), stamp_ns(header) if header else LATEST
        with self._lock, suppress(ZsocError):
            name, joined = self._above(frame), self._tree.fixed_ancestry(frame)
            if name and (header or self._tree.fixed_ancestry(name)[-1] == joined[-1]):
                to_optical = np.linalg.inv(self._mounting.axes(frame, when_ns).from_optical)
                offset = (to_optical @ self._tree.lookup(frame, name, when_ns))[:3, 3]
                return Base(offset, name.endswith(_ON_FLOOR))
        return None

    def _above(self, frame: str) -> str:
        """The highest, since an arm has a base too. Some robots hang the footprint under it."""
        frames = self._tree.ancestry(frame)[::-1]
        # By REP 105 odom carries the base, but a visual odometry may give it its own sensor.
        moved = [b for a, b in pairwise(frames) if a.endswith("odom") and not _SENSOR.search(b)]
        name = next(filter(_BASE.fullmatch, frames), "".join(moved[-1:]))
        feet = (it for it in self._tree.fixed_descendants(name) if it.endswith(_ON_FLOOR))
        return name if name.endswith(_ON_FLOOR) else next(feet, name)
