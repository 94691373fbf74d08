"""The `costmap` topic, with the updates and the footprint that Nav2 publishes beside it."""

import math
import re
import statistics
import sys
import threading
import time
import zlib
from collections import Counter, deque
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from geometry_msgs.msg import PolygonStamped
from map_msgs.msg import OccupancyGridUpdate
from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy

from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.geometry.approach import Planner
from zsoc_ros.geometry.free_space import Footprint, FreeSpace
from zsoc_ros.ros.inputs.base import RobotBase
from zsoc_ros.ros.inputs.subscribers import LatchedSubscriber, Subscriber
from zsoc_ros.ros.outputs import Problem
from zsoc_ros.ros.rclpy_internals import overrides
from zsoc_ros.settings import Settings
from zsoc_ros.sources.image_messages import stamp_ns
from zsoc_ros.sources.rgbd import frame_name

_UPDATE_QUEUE = 100
# A source that keeps a beat is stale after missing this many, and never sooner than that.
_MISSED_BEATS, _LEAST_SILENCE_S = 5, 10.0
_LEAST_BEATS, _KEPT_BEATS = 3, 20
_STARTING_S = 5.0
# Nodes that are launched together find each other within this time.
_LATE_S = 10.0


class _Topic:
    """Latched if its publisher is. Listening both ways would put old grids over newer updates."""

    def __init__(
        self, node: Node, kind: type, name: str, callback: Callable[[Any], None], depth: int = 1
    ) -> None:
        self.name, self._node = name, node
        self._both = [
            each(node, kind, name, callback, depth=depth)
            for each in (Subscriber, LatchedSubscriber)
        ]

    @property
    def has_publisher(self) -> bool:
        return bool(self._node.count_publishers(self.name))

    def follow(self) -> None:
        offered = self._node.get_publishers_info_by_topic(self.name)
        latched = [it.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for it in offered]
        is_latched = bool(latched) and all(latched)
        self._both[not is_latched].close()
        self._both[is_latched].follow()


class CostmapInput:
    """A costmap is asked for by remapping its topic, or by publishing on it."""

    def __init__(self, node: Node, settings: Settings, base: RobotBase) -> None:
        self._frame, self._base = frame_name(settings.target_frame), base
        self._radius_m = settings.robot_radius_m
        self._is_radius_given = "robot_radius_m" in overrides(node)
        self._lock = threading.Lock()
        self._grid: Any = None
        """The last whole one, whose `data` the updates have been written to."""
        self._sent: object = None
        """What tells that grid, as it came, from any other."""
        self._early: deque[Any] = deque(maxlen=_UPDATE_QUEUE)
        self._fault, self._has_publisher = "", False
        self._outline: Any = None
        self._planner: Planner | None = None
        self._beats_s: deque[float] = deque(maxlen=_KEPT_BEATS)
        self._heard_s = self._joined_s = time.monotonic()
        self._joined_stamp_s, self._stamp_counts = -math.inf, Counter[type]()
        """When the node began to listen, by the source's clock."""

        name = node.resolve_topic_name("costmap")
        updates = _remapped(node, "costmap_updates") or f"{name}_updates"
        beside = f"{name.rpartition('/')[0]}/published_footprint"
        footprint = _remapped(node, "published_footprint") or beside
        self._is_asked = bool(_remapped(node, "costmap"))
        self._whole = _Topic(node, OccupancyGrid, name, self._on_grid)
        self._updates = _Topic(node, OccupancyGridUpdate, updates, self._on_update, _UPDATE_QUEUE)
        self._footprints = _Topic(node, PolygonStamped, footprint, self._on_footprint)

    def tick(self) -> None:
        if not self._frame:
            return
        self._whole.follow()
        with self._lock:
            had_publisher, self._has_publisher = self._has_publisher, self._whole.has_publisher
            self._is_asked |= self._has_publisher
            if had_publisher and not self._has_publisher:
                self._grid, self._fault = None, ""
            # A source's last messages may come after it has gone, and must not count for the next.
            if not had_publisher:
                self._joined_s, self._joined_stamp_s = time.monotonic(), -math.inf
                self._stamp_counts.clear()
                self._beats_s.clear()
            if self._outline and not self._footprints.has_publisher:
                self._outline = self._planner = None
            if self._early and not self._updates.has_publisher:
                self._early.clear()
        for each in (self._updates, self._footprints) if self._is_asked else ():
            each.follow()

    def planner(self) -> Planner:
        """As things stand now. On any thread."""
        footprint = Footprint(self._radius_m)
        if not (self._is_asked or self._whole.has_publisher):
            return Planner(footprint)
        measured = self._measured(self._outline)
        footprint, is_known = measured or footprint, bool(measured) or self._is_radius_given
        with self._lock:
            if refusal := self._refusal():
                return Planner(footprint, refusal=refusal)
            # Even a publisher that lives between two ticks must take its grid with it.
            self._has_publisher = True
            # A building's map takes a while to read, and may never change.
            if not self._planner or self._planner.footprint != footprint:
                info, costs = self._grid.info, _costs(self._grid)
                space = FreeSpace.of_costmap(
                    costs, info.resolution, _origin(info), footprint, is_footprint_known=is_known
                )
                self._planner = Planner(footprint, space)
            return self._planner

    def problems(self) -> Iterator[Problem]:
        is_due = self._grid or time.monotonic() > self._heard_s + _STARTING_S
        if self._is_asked and is_due and (refusal := self._refusal()):
            yield Problem("costmap", f"no approach poses: {refusal}")

    def _refusal(self) -> str:
        name, silent_s = self._whole.name, time.monotonic() - self._heard_s
        if not self._frame:
            return "the costmap needs a target_frame; set it to the costmap's frame, such as map"
        if not self._whole.has_publisher:
            return f"nothing publishes the costmap {name}; start it, or mend the remapping"
        if self._fault:
            return self._fault
        if self._grid is None:
            return f"no costmap has come on {name}; check its type, and that its node is active"
        if self._outline is None and self._footprints.has_publisher:
            return f"no footprint has come on {self._footprints.name}; check its node, and its tf"
        sent_s = stamp_ns(self._grid.header) / NS_PER_S
        if 0 < sent_s < self._joined_stamp_s - _LATE_S and self._updates.has_publisher:
            return (
                f"the costmap {name} is old, and its updates until this node came were missed; "
                "set Nav2's always_send_full_costmap, or clear the costmap"
            )
        if len(self._beats_s) >= _LEAST_BEATS:
            period_s = statistics.median(b - a for a, b in pairwise(self._beats_s))
            if silent_s > max(_MISSED_BEATS * period_s, _LEAST_SILENCE_S):
                return f"the costmap {name} is stale, since it has fallen silent; check its node"
        return ""

    def _heard(self, *, is_beat: bool) -> None:
        """A map that is sent when it changes may be silent for ever, and is as good as new.

        Only a source that has shown a beat can miss it: Nav2 by its footprint, which goes out with
        each cycle of the costmap, and others by updates, or by repeating an unchanged grid.
        """
        self._heard_s = time.monotonic()
        if is_beat:
            self._beats_s.append(self._heard_s)

    def _tell_time(self, message: Any) -> None:
        """By the first two of a kind, since one may be latched, and a simulator's clock drifts."""
        if (own_ns := stamp_ns(message.header)) and self._stamp_counts[type(message)] < 2:
            self._stamp_counts[type(message)] += 1
            stamp_s = own_ns / NS_PER_S - (time.monotonic() - self._joined_s)
            self._joined_stamp_s = max(self._joined_stamp_s, stamp_s)

    def _on_grid(self, grid: Any) -> None:
        info, frame = grid.info, frame_name(grid.header.frame_id)
        is_sound = 0.001 < info.resolution < 10 and math.isfinite(sum(_origin(info)))
        sent = stamp_ns(grid.header), frame, info, zlib.crc32(grid.data)
        with self._lock:
            self._heard(is_beat=self._grid is not None and self._grid.data == grid.data)
            # A latched grid comes again with a new subscription, and must not undo its updates.
            if sent[0] and sent == self._sent and self._grid is not None and not self._fault:
                return
            self._sent = sent
            self._grid, self._fault, self._planner = grid, "", None
            if frame != self._frame:
                self._fault = (
                    f"the costmap is in the frame '{frame[:40]}', not '{self._frame}'; "
                    "remap costmap to the global one"
                )
            elif not is_sound or not 0 < len(grid.data) == info.width * info.height:
                self._fault = "the costmap's size, resolution or origin is invalid"
            while self._early:
                self._apply(self._early.popleft())

    def _on_update(self, update: Any) -> None:
        with self._lock:
            self._heard(is_beat=True)
            self._tell_time(update)
            if self._grid is None:
                self._early.append(update)
            else:
                self._apply(update)

    def _apply(self, update: Any) -> None:
        # A latched update may be older than the grid. Humble's have no stamp.
        if self._fault or 0 < stamp_ns(update.header) < stamp_ns(self._grid.header):
            return
        x, y, shape = update.x, update.y, (update.height, update.width)
        window = _costs(self._grid)[y : y + update.height, x : x + update.width]
        if min(x, y) < 0 or window.shape != shape or len(update.data) != window.size:
            self._fault = "an update does not fit the costmap; have the whole grid sent again"
        else:
            window[:] = np.asarray(update.data, np.int8).reshape(shape)
            self._planner = None
            if window.size == len(self._grid.data):
                # As good as a new grid. Nav2 sends one when its costmap is cleared.
                sent = update if stamp_ns(update.header) else self._outline or self._grid
                self._grid.header.stamp = sent.header.stamp

    def _on_footprint(self, outline: Any) -> None:
        with self._lock:
            self._heard(is_beat=True)
            self._tell_time(outline)
            self._planner = self._planner if self._outline else None
            self._outline = outline

    def _measured(self, outline: Any) -> Footprint | None:
        """Nav2's outline stands where the robot does, and turns about the robot's base."""
        points = outline.polygon.points if outline else ()
        corners = np.array([(it.x, it.y) for it in points], np.float32)
        if len(corners) < 3 or not np.isfinite(corners).all():
            return None
        middle, sides_m, _ = cv2.minAreaRect(corners)
        base = self._base.position(stamp_ns(outline.header))
        if base is not None and cv2.pointPolygonTest(corners, base[:2].tolist(), False) >= 0:
            pivots = base[None, :2]
        else:
            # Unless the user has said, it may turn about any of its points.
            pivots = np.array([middle]) if self._is_radius_given else corners.astype(float)
        radius_m = float(np.linalg.norm(corners[:, None] - pivots, axis=2).max())
        return Footprint(max(round(radius_m, 3), self._radius_m), round(min(sides_m) / 2, 3))


def _remapped(node: Node, name: str) -> str:
    """Return the topic if a rule names it, though the rule may lead to the same name."""
    topic = node.resolve_topic_name(name)
    has_rule = any(re.match(rf"(\w+:)?{name}:=", argument) for argument in sys.argv)
    return topic if has_rule or topic != node.resolve_topic_name(name, only_expand=True) else ""


def _costs(grid: Any) -> np.ndarray:
    """A view of the message's own cells."""
    return np.frombuffer(grid.data, np.int8).reshape(grid.info.height, grid.info.width)


def _origin(info: Any) -> tuple[float, float, float]:
    at, turn = info.origin.position, info.origin.orientation
    return at.x, at.y, 2 * math.atan2(turn.z, turn.w)
