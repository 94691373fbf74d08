"""Large frames between processes."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image as Picture
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import Image
from support.nodes import ROOT, image_message, running_node, wait_until

from zsoc_ros.ros.inputs.subscribers import LossCounter
from zsoc_ros.ros.transport import PROFILE, loss_advice, profile_variable, publishing_large_images
from zsoc_ros.sources.image_messages import decode_message

OLD, NEW = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
VARIABLE = profile_variable()
# It needs a process of its own, since the tests' own may have the profile.
CAMERA = """
import array, sys, time
import rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image

rclpy.init(args=[])
node = rclpy.create_node("camera", namespace=sys.argv[1])
camera = node.create_publisher(Image, "image", qos_profile_sensor_data)
frame = Image(height=1080, width=1920, step=3 * 1920, encoding="rgb8")
frame.data = array.array("B", bytes(frame.height * frame.step))
while rclpy.ok():
    camera.publish(frame)
    time.sleep(0.01)
"""


def needs_fast_dds():
    from rclpy.utilities import get_rmw_implementation_identifier

    if "fastrtps" not in get_rmw_implementation_identifier():
        pytest.skip("the loss and its fix are Fast DDS's")


def test_the_player_loses_no_large_frame_and_a_camera_that_does_is_told_the_fix(tmp_path):
    needs_fast_dds()
    large = np.zeros((720, 1280, 3), np.uint8)
    Picture.fromarray(large).save(tmp_path / "large.png")
    with running_node() as node:
        node.wait_until_active()
        # Ten frames, which all fit in the profile's segment however slow the node is.
        given = [f"source:={tmp_path}", "loop:=false", "hold_s:=2"]
        given += [f"qos_overrides.{node.namespace}/image.publisher.reliability:=best_effort"]
        command = [sys.executable, ROOT / "scripts" / "player_node", "--ros-args"]
        command += ["-r", f"__ns:={node.namespace}", *(w for it in given for w in ("-p", it))]
        assert subprocess.run(command, timeout=120).returncode == 0
        figures = node.figures()
        assert (int(figures["frames_received"]) > 0, figures["frames_lost"]) == (True, "0")

        with subprocess.Popen([sys.executable, "-c", CAMERA, node.namespace]) as camera:
            try:
                wait_until(lambda: f"{VARIABLE}={PROFILE}" in node.log, "the advice")
            finally:
                camera.terminate()
        assert int(node.figures()["frames_lost"]) >= 5


def test_the_profile_names_no_network_transport():
    tags = {each.tag.rpartition("}")[2]: each.text for each in ElementTree.parse(PROFILE).iter()}
    assert tags.pop("type") == "SHM"
    assert set(tags) == {
        *("profiles", "transport_descriptors", "transport_descriptor", "transport_id"),
        *("segment_size", "participant", "rtps", "userTransports"),
    }


@pytest.mark.parametrize(
    ("distro", "variable"),
    [
        ("", OLD),
        ("humble", OLD),
        ("jazzy", OLD),
        ("kilted", NEW),
        ("lyrical", NEW),
        ("rolling", NEW),
    ],
)
def test_each_ros_gets_the_variable_that_it_reads_without_a_warning(distro, variable, monkeypatch):
    monkeypatch.setenv("ROS_DISTRO", distro)
    monkeypatch.setattr("zsoc_ros.ros.transport._SHARED_BYTES", 0)
    with publishing_large_images():
        assert {OLD, NEW} & set(os.environ) == {variable}
    assert f"{variable}={PROFILE}" in loss_advice()


@pytest.mark.parametrize("own", [OLD, NEW, "FASTDDS_BUILTIN_TRANSPORTS"])
def test_the_users_own_set_up_stands_and_ours_is_not_inherited(own, monkeypatch):
    with publishing_large_images():
        pass
    assert VARIABLE not in os.environ
    monkeypatch.setenv(own, "their own")
    with publishing_large_images():
        assert os.environ.get(VARIABLE) in (None, "their own")
    assert os.environ[own] == "their own"


def test_a_stray_loss_is_counted_but_is_no_problem():
    loss = LossCounter()
    loss.add(heard=100, lost=6)
    assert (loss.count, loss.is_heavy) == (6, False)
    loss.add(lost=20)
    assert loss.is_heavy


def test_an_rgb_frame_is_a_view_of_its_message():
    sent = image_message(np.zeros((48, 64, 3), np.uint8))
    message = deserialize_message(serialize_message(sent), Image)
    assert np.shares_memory(decode_message(message), np.frombuffer(message.data, np.uint8))
