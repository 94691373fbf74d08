"""Nav2's navigator, as far as go_to_object uses it. Its goals go over DDS, as another type."""
# ruff: noqa: N802

import enum

import rclpy
from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.node import Node
from zsoc_ros.action import FindObject

TaskResult = enum.Enum("TaskResult", "SUCCEEDED FAILED")


class BasicNavigator(Node):
    def __init__(self):
        super().__init__("navigator")
        self._navigate = ActionClient(self, FindObject, "navigate")

    def goToPose(self, to):
        self._navigate.wait_for_server()
        sent = self._navigate.send_goal_async(FindObject.Goal(label=f"x {to.pose.position.x:.0f}"))
        rclpy.spin_until_future_complete(self, sent)
        self._goal = sent.result()
        self._result = self._goal.get_result_async()
        return self._goal.accepted

    def isTaskComplete(self):
        rclpy.spin_until_future_complete(self, self._result, timeout_sec=0.1)
        return self._result.done()

    def cancelTask(self):
        rclpy.spin_until_future_complete(self, self._goal.cancel_goal_async())

    def getResult(self):
        has_arrived = self._result.result().status == GoalStatus.STATUS_SUCCEEDED
        return TaskResult.SUCCEEDED if has_arrived else TaskResult.FAILED
