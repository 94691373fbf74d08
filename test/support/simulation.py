"""A simulated robot on an rclpy node: a depth camera, tf, a costmap, and a stand-in for Nav2.

As Nav2's bt_navigator does, the stand-in rejects goals while it is inactive, aborts a goal that
another pre-empts or that has no way, and drives on if its client has gone.
"""

import array
import math
import time

import numpy as np
from geometry_msgs.msg import Pose, PoseStamped
from nav2_msgs.action import NavigateToPose
from nav_msgs.msg import OccupancyGrid
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image
from tf2_msgs.msg import TFMessage

from support import rgbd
from support.nodes import image_message, on_executor
from support.robot import LATCHED, live

_TICK_S = 0.05
# From nav2_msgs' ComputePathToPose, which the tree hands on.
NO_VALID_PATH = 208


class SimulatedRobot:
    """`render` gives the colour and the depth at a pose, and `mount` is the camera's pose."""

    def __init__(self, node, floor, start, render, intrinsics, mount, speed_m_s):
        self.pose, self.speed_m_s = start, speed_m_s
        self.is_active, self.failures_to_come = True, 0
        self.goals, self.trail = [], [start]
        """The poses that it was sent to, and those that it has had."""
        self._node, self._floor, self._render, self._intrinsics = node, floor, render, intrinsics
        self._handle, self._route, self._owed_m, self._done = None, [], 0.0, None
        create = node.create_publisher
        self._image, self._depth = create(Image, "image", 5), create(Image, "depth", 5)
        self._info, self._tf = create(CameraInfo, "camera_info", 5), create(TFMessage, "tf", 10)
        turn = Rotation.from_matrix(mount[:3, :3])
        link = rgbd.transforms(0, "base_footprint", "camera", mount[:3, 3], turn)
        create(TFMessage, "tf_static", LATCHED).publish(live(link))
        create(OccupancyGrid, "costmap", LATCHED).publish(_grid(floor))
        on_executor(node, self._serve)

    @property
    def is_driving(self):
        return self._handle is not None

    def film(self):
        """Publish one frame. It is for the caller's thread, which may hold a renderer."""
        (x, y, yaw), stamp_ns = self.pose, time.time_ns()
        rgb, depth_m = self._render((x, y, yaw))
        (focal, _, across), (_, _, down), _ = self._intrinsics
        info = rgbd.camera_info(stamp_ns, size=rgb.shape[1::-1], focal=focal, center=(across, down))
        turn = Rotation.from_euler("z", yaw)
        self._tf.publish(live(rgbd.transforms(stamp_ns, "map", "base_footprint", (x, y, 0), turn)))
        self._info.publish(live(info))
        self._depth.publish(live(rgbd.depth_image(depth_m, stamp_ns)))
        self._image.publish(image_message(rgb, stamp_ns))

    def _serve(self):
        self._node.create_timer(_TICK_S, self._tick)
        self._server = ActionServer(
            self._node,
            NavigateToPose,
            "navigate_to_pose",
            self._execute,
            callback_group=ReentrantCallbackGroup(),
            goal_callback=lambda _: GoalResponse.ACCEPT if self.is_active else GoalResponse.REJECT,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    async def _execute(self, handle):
        if self._handle:
            self._end(self._handle.abort)
        at, turn = handle.request.pose.pose.position, handle.request.pose.pose.orientation
        self.goals.append(goal := (at.x, at.y, 2 * math.atan2(turn.z, turn.w)))
        route = None if self.failures_to_come else self._floor.route(self.pose, goal)
        self.failures_to_come = max(self.failures_to_come - 1, 0)
        result = NavigateToPose.Result()
        if route is None or handle.request.pose.header.frame_id != "map":
            handle.abort()
            if hasattr(result, "error_code"):  # Humble's is empty.
                result.error_code = NO_VALID_PATH
            return result
        self._handle, self._route, self._done = handle, route, Future()
        await self._done
        return result

    def _tick(self):
        if (handle := self._handle) is None:
            return
        if handle.is_cancel_requested:
            self._end(handle.canceled)
            return
        self._owed_m += self.speed_m_s * _TICK_S
        while self._route and self._owed_m > 0:
            self._owed_m -= math.dist(self.pose[:2], self._route[0][:2])
            self.pose = self._route.pop(0)
            self.trail.append(self.pose)
        now = PoseStamped(pose=_pose(*self.pose))
        now.header.frame_id, left_m = "map", len(self._route) * self._floor.cell_m
        handle.publish_feedback(
            NavigateToPose.Feedback(current_pose=now, distance_remaining=left_m)
        )
        if not self._route:
            self._end(handle.succeed)

    def _end(self, how):
        how()
        self._handle, self._owed_m = None, 0.0
        self._done.set_result(None)


def _pose(x, y, yaw):
    pose = Pose()
    pose.position.x, pose.position.y = float(x), float(y)
    pose.orientation.z, pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    return pose


def _grid(floor):
    grid = OccupancyGrid(data=array.array("b", np.ascontiguousarray(floor.costs).tobytes()))
    grid.header.frame_id, grid.info.resolution = "map", floor.cell_m
    grid.info.height, grid.info.width = floor.costs.shape
    grid.info.origin = _pose(*floor.origin, 0)
    return grid
