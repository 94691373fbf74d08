"""The zsoc node and the search node as processes, with a simulated robot and a client."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

from rclpy.action import ActionClient
from zsoc_ros.action import GoToObject

from support.nodes import ROOT, on_executor, running_node, wait_until
from support.robot import OWN_TF
from support.simulation import SimulatedRobot
from zsoc_ros.ros.transport import publishing_large_images


class Goal:
    def __init__(self, rig, **fields):
        self.feedback, self._rig, node = [], rig, rig.node.client
        # From another thread, rclpy's action client drops a reply that comes before it is noted.
        request = GoToObject.Goal(**fields), lambda it: self.feedback.append(it.feedback)

        async def send():
            sent_s = time.monotonic()
            handle = await rig.client.send_goal_async(*request)
            return handle, time.monotonic() - sent_s

        self._handle, self.acknowledged_s = on_executor(node, send)
        self.reply = on_executor(node, self._handle.get_result_async)

    def cancel(self):
        on_executor(self._rig.node.client, self._handle.cancel_goal_async)

    def result(self):
        self._rig.film_until(self.reply.done, "the goal's result")
        return self.reply.result().result


class Rig:
    def __init__(self, node, robot, process):
        self.node, self.robot, self.search_process = node, robot, process
        self.client = on_executor(
            node.client, ActionClient, node.client, GoToObject, "go_to_object"
        )
        wait_until(self.client.server_is_ready, "the search node")
        node.wait_until_active()

    def send(self, **fields):
        return Goal(self, **fields)

    def film_until(self, condition, what="the condition"):
        return wait_until(lambda: condition() or self.robot.film() or time.sleep(0.15), what)


@contextmanager
def searching(robot, *, node_timeout_s=30.0, **parameters):
    """`robot` is all that a SimulatedRobot takes but its node. The machine may be slow."""
    environment = os.environ.copy()
    with ExitStack() as stack:
        # Without the profile, each picture overwrites the depth and the tf that went before it.
        with publishing_large_images():
            options = {"target_frame": "map", "ros_args": OWN_TF, "env": environment}
            node = stack.enter_context(running_node(**options, **parameters))
        command = [sys.executable, ROOT / "scripts" / "search_node", "--ros-args"]
        command += ["-r", f"__ns:={node.namespace}", "-p", f"node_timeout_s:={node_timeout_s}"]
        # Tests that run under nohup would hand down an ignored hang-up.
        with subprocess.Popen(["env", "--default-signal=HUP", *command]) as process:
            try:
                yield Rig(node, SimulatedRobot(node.client, *robot), process)
            finally:
                process.send_signal(signal.SIGINT)
