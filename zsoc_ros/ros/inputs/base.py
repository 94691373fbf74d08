"""Where tf has the robot's base, if it goes by one of the usual names."""

import threading
from contextlib import suppress
from typing import Any

from zsoc_ros.core.arrays import Doubles
from zsoc_ros.geometry.transforms import LATEST, TransformTree, UnknownTransformError
from zsoc_ros.sources.rgbd import frame_name, links_of

_NAMES = "base_footprint", "base_link"


class RobotBase:
    """It has a tree of its own, since a goal asks while it holds up a camera's."""

    def __init__(self, target_frame: str) -> None:
        self._frame = frame_name(target_frame)
        self._tree, self._lock = TransformTree(), threading.Lock()

    def needs_moving_tf(self) -> bool:
        return bool(self._frame)

    def add_transforms(self, message: Any, *, is_static: bool) -> None:
        with self._lock:
            for parent, child, own_ns, transform in links_of(message) if self._frame else ():
                self._tree.add(parent, child, None if is_static else own_ns, transform)

    def position(self, stamp_ns: int = LATEST) -> Doubles | None:
        """At that time, or else at the latest. On any thread."""
        for name in _NAMES:
            for when_ns in dict.fromkeys((stamp_ns, LATEST)):
                with self._lock, suppress(UnknownTransformError):
                    return self._tree.lookup(self._frame, name, when_ns)[:3, 3]
        return None
