"""The `costmap` topic, in whose free space approach poses are chosen."""

import math
from typing import Any

import numpy as np
from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node

from zsoc_ros.geometry.approach import Costmap, Planner, RefusedCostmap, WithoutCostmap
from zsoc_ros.ros.inputs.subscribers import LatchedSubscriber, Subscriber
from zsoc_ros.sources.rgbd import frame_name


class CostmapInput:
    def __init__(self, node: Node, target_frame: str) -> None:
        self.planner: Planner = WithoutCostmap()
        """By the last grid that came."""
        self._frame = frame_name(target_frame)
        topic = node, OccupancyGrid, node.resolve_topic_name("costmap"), self._on_grid
        self._subscribers = [Subscriber(*topic), LatchedSubscriber(*topic)] if self._frame else []

    def tick(self) -> None:
        for each in self._subscribers:
            each.follow()

    def _on_grid(self, grid: Any) -> None:
        info, frame = grid.info, frame_name(grid.header.frame_id)
        at, turn = info.origin.position, info.origin.orientation
        origin = at.x, at.y, 2 * math.atan2(turn.z, turn.w)
        is_sound = 0.001 < info.resolution < 10 and math.isfinite(sum(origin))
        if frame != self._frame:
            self.planner = RefusedCostmap(
                f"the costmap is in the frame '{frame[:40]}', not '{self._frame}'; "
                "remap costmap to the global one"
            )
        elif not is_sound or not 0 < len(grid.data) == info.width * info.height:
            self.planner = RefusedCostmap("the costmap's size, resolution or origin is invalid")
        else:
            costs = np.asarray(grid.data, np.int8).reshape(info.height, info.width)
            self.planner = Costmap(costs, info.resolution, origin)
