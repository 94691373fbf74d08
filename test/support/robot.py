"""A robot with a depth camera and a client of the action, for a node that runs as a process."""

import itertools
from importlib import import_module

import numpy as np
from rclpy.action import ActionClient
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo, Image
from tf2_msgs.msg import TFMessage
from zsoc_ros.action import FindObject

from support import rgbd
from support.nodes import image_message, on_executor, wait_until
from zsoc_ros.sources.bags.schemas import standard_types

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# tf is shared by all namespaces unless it is remapped.
OWN_TF = ["-r", "/tf:=tf", "-r", "/tf_static:=tf_static"]

_stamps_ns = itertools.count(10**12, 10**9)


def live(message):
    """Turn a message of a bag into one of rclpy."""
    package, _, name = message.__msgtype__.split("/")
    content = bytes(standard_types().serialize_cdr(message, message.__msgtype__))
    return deserialize_message(content, getattr(import_module(f"{package}.msg"), name))


def xyz(vector):
    return vector.x, vector.y, vector.z


class Robot:
    """Its calibration and its camera's mount are sent once, latched, before the node listens."""

    def __init__(self, node):
        self.node = node
        create = node.client.create_publisher
        create(CameraInfo, "camera_info", LATCHED).publish(live(rgbd.camera_info()))
        create(TFMessage, "tf_static", LATCHED).publish(live(rgbd.mount()))
        self.depth, self.tf = create(Image, "depth", 5), create(TFMessage, "tf", 10)
        wait_until(lambda: self.depth.get_subscription_count() and self.tf.get_subscription_count())

    def look(self, position, pose=(0, 0, 0), *, depth_lag_s=0, has_tf=True):
        """Show a mug at that point of the map, and return the image."""
        stamp_ns = next(_stamps_ns)
        rgb, depth_m = rgbd.view(rgbd.seen_from(position, *pose))
        drops = (np.arange(rgbd.HEIGHT)[:, None] - (rgbd.HEIGHT - 1) / 2) / rgbd.FOCAL
        depth_m = np.minimum(depth_m, rgbd.MOUNT_AT[2] / drops.clip(1e-6))  # The floor.
        # The robot's pose at the image's stamp lies midway between these two.
        for side in (-1, 1) if has_tf else ():
            x, y, yaw = (each + 0.2 * side for each in pose)
            self.tf.publish(live(rgbd.robot_at(stamp_ns + side * 10**8, x, y, yaw)))
        depth = rgbd.depth_image(rgbd.spoilt(depth_m), stamp_ns - depth_lag_s * 10**9)
        self.depth.publish(live(depth))
        image = image_message(rgb, stamp_ns)
        wait_until(self.node.camera.get_subscription_count)
        self.node.camera.publish(image)
        return image


def finder_client(node, results="zsoc/accepted"):
    client = ActionClient(node.client, FindObject, "zsoc/find_object")
    wait_until(client.server_is_ready, "the action")
    wait_until(lambda: node.client.count_publishers(f"{node.namespace}/{results}"))
    return client


class Goal:
    def __init__(self, client, label, negatives=("pear",), timeout_s=0.0, **fields):
        self.feedback = []
        goal = FindObject.Goal(label=label, negatives=negatives, timeout_s=timeout_s, **fields)
        # From another thread, rclpy's action client drops a reply that comes before it is noted.
        sent = on_executor(client._node, client.send_goal_async, goal, self._on_feedback)
        wait_until(sent.done, "the goal's acknowledgement")
        self.handle = sent.result()
        assert self.handle.accepted
        self.reply = on_executor(client._node, self.handle.get_result_async)

    def _on_feedback(self, message):
        self.feedback.append(message.feedback)

    def has_seen(self, frame_count):
        wait_until(lambda: self.feedback and self.feedback[-1].frame_count == frame_count)
        return self

    def outcome(self):
        """Return the goal's status and its result."""
        wait_until(self.reply.done, "the goal's result")
        return self.reply.result().status, self.reply.result().result
