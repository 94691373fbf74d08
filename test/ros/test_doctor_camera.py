"""The doctor's camera check, on a real publisher over DDS."""

import itertools
import math
import uuid
from contextlib import contextmanager
from functools import partial

import cv2
import numpy as np
import pytest
from rclpy.qos import qos_profile_sensor_data
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from support import rgbd, room
from support.bags import encoded, image, moving_mug, video_message
from support.nodes import client_node, image_message, stamped
from support.robot import LATCHED, live
from tf2_msgs.msg import TFMessage

from zsoc_ros import Settings
from zsoc_ros.installation import checks
from zsoc_ros.installation.doctor import findings_of
from zsoc_ros.ros.tools import camera_probe

SMALL = np.zeros((48, 64, 3), np.uint8)


@pytest.fixture(autouse=True)
def _brief(monkeypatch):
    monkeypatch.setattr(camera_probe, "LISTEN_S", 0.5)
    monkeypatch.setattr(camera_probe, "WAIT_S", 60)


@contextmanager
def camera(message, qos=5, suffix="", stamp_ns=None):
    with client_node(f"/t{uuid.uuid4().hex[:8]}") as node:
        publisher = node.create_publisher(type(message), f"image{suffix}", qos)
        node.create_timer(0.05, lambda: publisher.publish(stamped(message, stamp_ns)))
        yield f"{node.get_namespace()}/image"


def report(topic, depth_topic=None, **settings):
    check = partial(checks.camera, topic=topic, depth_topic=depth_topic)
    findings = findings_of(check, Settings(**settings))
    return "\n".join(f"{status} {text}" for status, text in findings)


def test_a_reliable_camera_is_described():
    with camera(image_message(SMALL)) as topic:
        text = report(topic)
    assert f"ok {topic} is reliable" in text
    assert "ok 64x48 in rgb8, in frame 'camera'" in text
    assert "FAIL" not in text and "stamps" not in text


def test_best_effort_frames_that_are_large_or_stand_still_are_warned_of(monkeypatch):
    monkeypatch.setattr(checks, "_SEGMENT_BYTES", SMALL.size - 1)
    monkeypatch.setattr(camera_probe, "LISTEN_S", 1.5)
    with camera(image_message(SMALL), qos_profile_sensor_data, stamp_ns=0) as topic:
        text = report(topic)
    assert "is best-effort" in text
    assert "warn best-effort can lose" in text and "large_images.xml" in text
    assert "warn the stamps stand still" in text


def test_an_encoding_that_the_node_refuses_fails():
    message = image_message(SMALL)
    message.encoding = "yuv444"
    with camera(message) as topic:
        assert "FAIL the encoding 'yuv444' is not supported" in report(topic)


def test_a_compressed_camera_is_heard_or_pointed_out(monkeypatch):
    message = CompressedImage(format="jpeg", data=cv2.imencode(".jpg", SMALL)[1].tobytes())
    with camera(message, suffix="/compressed") as topic:
        assert "ok 64x48 in jpeg" in report(f"{topic}/compressed")
        monkeypatch.setattr(camera_probe, "WAIT_S", 4)
        text = report(topic)
    assert text.startswith("FAIL") and "set image_transport to compressed" in text


def test_a_name_that_no_topic_can_have_is_refused():
    assert report("my camera") == "FAIL 'my camera' is not a topic's name; see ros2 topic list"


def test_video_is_decoded():
    packets = itertools.cycle(encoded(moving_mug(4)))
    with client_node(f"/t{uuid.uuid4().hex[:8]}") as node:
        publisher = node.create_publisher(CompressedImage, "image_compressed", 5)
        made = (live(video_message("compressed", "h264", data, 0)) for _, data in packets)
        node.create_timer(0.05, lambda: publisher.publish(stamped(next(made))))
        assert "ok 160x120 in h264" in report(publisher.topic_name)


@pytest.mark.parametrize(
    ("depth_m", "turn", "expected"),
    [
        (2.0, rgbd.rolled(90), ["ok it is turned 90 degrees", "at a median of 2.00 m"]),
        (2.0, rgbd.MOUNT * rgbd.MOUNT.inv(), ["ok positions are in", "warn 'lens", "no optical"]),
        (0.0, rgbd.MOUNT, ["FAIL no positions: the depth is empty"]),
    ],
)
def test_positions_get_the_nodes_own_checks(depth_m, turn, expected):
    # tf is shared by all namespaces, so the frames are this test's own.
    name = uuid.uuid4().hex[:8]
    base, frame = f"{name}/base_link", f"lens{name}"
    rgb, wall_m = np.zeros((24, 32, 3), np.uint8), np.full((24, 32), depth_m)
    with client_node(f"/t{name}") as node:
        once = {
            "/tf_static": rgbd.transforms(0, base, frame, (0, 0, 1), turn),
            "camera_info": rgbd.camera_info(frame_id=frame, size=(32, 24), focal=30.0),
        }
        for topic, message in zip(once, map(live, once.values()), strict=True):
            node.create_publisher(type(message), topic, LATCHED).publish(message)
        images, depths = (node.create_publisher(Image, it, 5) for it in ("image", "depth"))
        stamps_ns = itertools.count(10**12, 10**8)

        def publish():
            stamp_ns = next(stamps_ns)
            images.publish(live(image(rgb, stamp_ns, frame)))
            depths.publish(live(rgbd.depth_image(wall_m, stamp_ns, frame_id=frame)))

        node.create_timer(0.1, publish)
        text = report(images.topic_name, depths.topic_name, target_frame=base)
    assert all(each in text for each in expected), text


@pytest.mark.parametrize(
    ("factor", "expected"),
    [(1, "ok the views agree"), (room.RAY_LENGTHS, "FAIL no positions: as the camera moves")],
    ids=["sound", "radial"],
)
def test_a_moving_cameras_views_are_compared(monkeypatch, factor, expected):
    monkeypatch.setattr(camera_probe, "LISTEN_S", 3.0)
    name = uuid.uuid4().hex[:8]
    world, frame = f"{name}/map", f"{name}_optical"
    robots = [(2.0, 0.0, math.radians(12 * step)) for step in (0, 1, 2, 3, 4, 3, 2, 1)]
    views = itertools.cycle([(*room.render([], it), room.camera_pose(*it)) for it in robots])
    with client_node(f"/t{name}") as node:
        info = live(rgbd.camera_info(frame_id=frame))
        node.create_publisher(CameraInfo, "camera_info", LATCHED).publish(info)
        images, depths = (node.create_publisher(Image, it, 5) for it in ("image", "depth"))
        tf, stamps_ns = node.create_publisher(TFMessage, "/tf", 10), itertools.count(10**12, 10**9)

        def publish():
            (rgb, depth_m, pose), stamp_ns = next(views), next(stamps_ns)
            turn = Rotation.from_matrix(pose[:3, :3])
            tf.publish(live(rgbd.transforms(stamp_ns, world, frame, pose[:3, 3], turn)))
            depths.publish(live(rgbd.depth_image(depth_m * factor, stamp_ns, frame_id=frame)))
            images.publish(live(image(rgb, stamp_ns, frame)))

        node.create_timer(0.35, publish)
        assert expected in report(images.topic_name, depths.topic_name, target_frame=world)
