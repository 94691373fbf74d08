"""The doctor's camera check, on a real publisher over DDS."""

import uuid
from contextlib import contextmanager
from functools import partial

import cv2
import numpy as np
import pytest
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage
from support.nodes import client_node, image_message, stamped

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


def report(topic):
    findings = findings_of(partial(checks.camera, topic=topic), Settings())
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
