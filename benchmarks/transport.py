"""Prints a table of docs/results.md: how many of 90 frames at 30 Hz reach another process.

./run python benchmarks/transport.py
"""

import multiprocessing
import os
import sys
import time
from contextlib import nullcontext
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "test"))

import numpy as np
import rclpy
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from support import isolation

from zsoc_ros.ros import messages
from zsoc_ros.ros.transport import publishing_large_images
from zsoc_ros.support.heap import reuse_frame_memory

SIZES = ((640, 480), (1920, 1080))
# The QoS, and which end has the profile.
CASES = (
    ("BEST_EFFORT", "neither"),
    ("BEST_EFFORT", "subscriber"),
    ("BEST_EFFORT", "publisher"),
    ("RELIABLE", "neither"),
    ("RELIABLE", "publisher"),
)


def join(role: str, reliability: str, has_profile: str):
    reuse_frame_memory()
    with publishing_large_images() if has_profile == role else nullcontext():
        rclpy.init(args=[])
        node = rclpy.create_node(role, namespace=f"transport_{os.getppid()}")
    return node, QoSProfile(depth=1, reliability=ReliabilityPolicy[reliability])


def publish(case: tuple[str, str], size: tuple[int, int]) -> None:
    node, qos = join("publisher", *case)
    camera = node.create_publisher(Image, "image", qos)
    frame = messages.image(np.zeros((size[1], size[0], 3), np.uint8), Header())
    while not camera.get_subscription_count():
        time.sleep(0.05)
    time.sleep(0.5)
    started_s = time.monotonic()
    for number in range(1, 91):
        camera.publish(frame)
        time.sleep(max(started_s + number / 30 - time.monotonic(), 0))
    time.sleep(0.2)
    node.destroy_node()
    rclpy.shutdown()


def subscribe(case: tuple[str, str], size: tuple[int, int]) -> None:
    node, qos = join("subscriber", *case)
    heard = []
    topic = node.create_subscription(Image, "image", lambda _: heard.append(1), qos).topic_name
    while not node.count_publishers(topic):
        time.sleep(0.05)
    while node.count_publishers(topic):
        rclpy.spin_once(node, timeout_sec=0.2)
    print(f"{size[0]}x{size[1]}, {case[0].lower()}, profile on {case[1]}: {len(heard)}", flush=True)
    node.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    isolation.isolate()
    for size in SIZES:
        for case in CASES:
            ends = [
                multiprocessing.Process(target=end, args=(case, size))
                for end in (subscribe, publish)
            ]
            for end in ends:
                end.start()
            for end in ends:
                end.join()
