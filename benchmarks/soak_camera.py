"""The soak's camera: a recording played forwards and backwards, with a driver's faults."""

import array
import itertools
import random
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from rclpy.qos import QoSProfile, ReliabilityPolicy
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from support.robot import LATCHED, live
from tf2_msgs.msg import TFMessage

from zsoc_ros import Settings
from zsoc_ros.ros import messages
from zsoc_ros.sources.bags.rgbd import DepthTopics, open_rgbd
from zsoc_ros.sources.discovery import open_recording
from zsoc_ros.sources.recordings import Selection

# Decoded beforehand, so that the harness leaves the cores to the node.
MOST_FRAMES = 600
LONG_SIDE_PX = 640
MAP, OPTICAL = "map", "camera_optical_frame"
BAD_FRAMES = (
    Image(width=640, height=480, step=1920, encoding="rgb8", data=[0] * 100),
    Image(encoding="rgb8"),
    Image(width=1, height=1, step=4, encoding="hsv8", data=[0] * 4),
)


class Take(NamedTuple):
    """The messages of one frame."""

    image: Image
    depth: Image | None = None
    pose: TransformStamped | None = None


class Film(NamedTuple):
    takes: list[Take]
    info: CameraInfo | None


def read_film(path: Path, topics: DepthTopics | None) -> Film:
    takes, info = [], None
    with (
        open_recording(path) as recording,
        open_rgbd(recording, topics, Settings(target_frame=MAP)) as rgbd,
    ):
        for shot in itertools.islice(Selection().shots(recording), MOST_FRAMES):
            rgb = shot.decode()
            scale = min(LONG_SIDE_PX / max(rgb.shape), 1)
            small = cv2.resize(rgb, None, fx=scale, fy=scale)
            take = Take(messages.image(small, Header(frame_id=OPTICAL)))
            geometry = rgbd.lookup(shot, rgb).geometry if rgbd else None
            if geometry and geometry.depth_m is not None:
                take = Take(take.image, _depth(geometry.depth_m), _pose(geometry.pose))
            takes.append(take)
        if rgbd:
            info = live(recording.bag.first(topics.info))
            info.header = Header(frame_id=OPTICAL)
    return Film(takes, info)


def _depth(depth_m: np.ndarray) -> Image:
    height, width = depth_m.shape
    depth_mm = np.nan_to_num(1000 * depth_m).round().astype("<u2")
    image = Image(height=height, width=width, step=2 * width, encoding="16UC1")
    image.header.frame_id, image.data = OPTICAL, array.array("B", depth_mm.tobytes())
    return image


def _pose(matrix: np.ndarray) -> TransformStamped:
    turn = dict(zip("xyzw", Rotation.from_matrix(matrix[:3, :3]).as_quat().tolist(), strict=True))
    shift = dict(zip("xyz", matrix[:3, 3].tolist(), strict=True))
    transform = Transform(translation=Vector3(**shift), rotation=Quaternion(**turn))
    return TransformStamped(
        header=Header(frame_id=MAP), child_frame_id=OPTICAL, transform=transform
    )


def play(node, film: Film, rate_hz: float, counts: Counter[str]) -> Iterator[float]:
    """Yield how long to wait. Turning round at the ends keeps the camera from jumping."""
    takes, chance = itertools.cycle(film.takes + film.takes[-2:0:-1]), random.Random(0)
    depth, tf = (
        node.create_publisher(Image, "depth", 5),
        node.create_publisher(TFMessage, "/tf", 50),
    )
    if film.info:
        node.create_publisher(CameraInfo, "camera_info", LATCHED).publish(film.info)
    for reliability in itertools.cycle(("RELIABLE", "BEST_EFFORT")):
        qos = QoSProfile(depth=1, reliability=ReliabilityPolicy[reliability])
        camera, due_s = node.create_publisher(Image, "image", qos), time.monotonic()
        for number in range(round(rate_hz * chance.uniform(20, 40))):
            take, stamp, at_s = next(takes), node.get_clock().now().to_msg(), number / rate_hz
            if take.depth:
                take.depth.header.stamp = take.pose.header.stamp = stamp
                lacks_depth, lacks_tf = 4 <= at_s < 6, 14 <= at_s < 16
                counts.update({"frames without depth": lacks_depth, "frames without tf": lacks_tf})
                if not lacks_depth:
                    depth.publish(take.depth)
                if not lacks_tf:
                    tf.publish(TFMessage(transforms=[take.pose]))
            # In runs, since a single one would mostly be dropped unread.
            is_bad = at_s % 10 >= 9.6
            image = chance.choice(BAD_FRAMES) if is_bad else take.image
            image.header.stamp = stamp
            camera.publish(image)
            counts["bad frames sent" if is_bad else "frames sent"] += 1
            due_s = max(due_s + 1 / rate_hz, time.monotonic())
            yield due_s - time.monotonic()
        node.destroy_publisher(camera)
        counts["camera restarts"] += 1
        yield chance.uniform(0, 3)
