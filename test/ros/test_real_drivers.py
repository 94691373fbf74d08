"""The node with cameras that send video, lie on their side, or break the conventions."""

import os
from itertools import count

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image
from support import rgbd
from support.bags import encoded, image, video_message
from support.fakes import on_a_floor, scene
from support.nodes import labels, running_node, wait_until
from support.robot import LATCHED, OWN_TF, live, xyz
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray
from zsoc_ros.srv import TeachTarget

from zsoc_ros.sources.topics import TRANSPORT_TYPES

S = 10**9


@pytest.mark.parametrize(
    ("kind", "transport"), [("compressed", "raw"), ("ffmpeg", "ffmpeg"), ("foxglove", "raw")]
)
def test_video_is_read_by_its_transport_or_its_type_from_the_next_key_frame_on(kind, transport):
    package, _, name = TRANSPORT_TYPES[kind].split("/")
    message_type = getattr(pytest.importorskip(f"{package}.msg", reason="./run builds it"), name)
    frames = [scene(("mug", (10 + 8 * at, 20, 40 + 8 * at, 60))) for at in range(8)]
    with running_node(target="mug", track=False, image_transport=transport) as node:
        node.wait_until_active()
        node.status("nothing publishes")
        camera = node.client.create_publisher(
            message_type, f"image/{transport}".removesuffix("/raw"), 10
        )
        wait_until(camera.get_subscription_count)
        node.status("has a publisher")
        for number, data in encoded(frames)[2:]:
            camera.publish(live(video_message(kind, "h264", data, number * S)))
        (found,) = node.reply_to(live(image(frames[7], 7 * S)), node.accepted).detections
        assert found.bbox.center.position.x == pytest.approx(25 + 8 * 7, abs=1)
        assert node.figures()["frames_received"] == "6"


def test_a_transport_whose_messages_are_not_installed_says_what_to_install(tmp_path):
    (tmp_path / "theora_image_transport.py").touch()
    env = {**os.environ, "PYTHONPATH": f"{tmp_path}:{os.environ.get('PYTHONPATH', '')}"}
    with running_node(target="mug", image_transport="theora", env=env) as node:
        node.status("install ros-$ROS_DISTRO-theora-image-transport")


@pytest.mark.parametrize("topic", ["tf_static", "tf"])
def test_tf_turns_the_picture_with_no_target_frame(topic, tmp_path):
    (tmp_path / "upright").touch()
    rgb, stamps_ns = np.rot90(on_a_floor(scene(("mug", (10, 20, 40, 60))))), count(S, S)
    env = {**os.environ, "FAKE_MODELS": str(tmp_path)}
    with running_node(target="mug", ros_args=OWN_TF, env=env) as node:
        assert labels(node.show(rgb, next(stamps_ns))) == []
        tf = node.client.create_publisher(TFMessage, topic, LATCHED)

        def look():
            mount = rgbd.transforms(S, "base_link", "camera", (0, 0, 1), rgbd.rolled(90))
            tf.publish(live(mount))
            return node.show(rgb, 10 * next(stamps_ns)).detections

        (found,) = wait_until(look)
        assert (found.bbox.center.position.x, found.bbox.center.position.y) == (40, 135)


def test_an_example_from_a_turned_camera_is_turned_too_and_a_photo_is_not(tmp_path):
    (tmp_path / "upright").touch()
    upright = on_a_floor(scene(("mug", (55, 35, 105, 85))))
    env = {**os.environ, "FAKE_MODELS": str(tmp_path)}
    with running_node(target="mug", image_rotation="90", env=env) as node:
        assert labels(node.show(np.rot90(upright))) == ["mug"]
        for example in (image(np.rot90(upright), S), image(upright, S, "phone")):
            reply = node.call(TeachTarget, "teach_target", label="part", images=[live(example)])
            assert "blob" in reply.message


def test_a_link_frame_zero_stamps_and_unaligned_millimetres_all_at_once():
    at, beside = (0.6, -0.2, 2.0), (0.1, 0, 0)
    rgb, _ = rgbd.view(at, radius_m=0.08)
    _, depth_m = rgbd.view(np.subtract(at, beside), radius_m=0.08, focal=190.0)
    given = {"target_frame": "base_link", "sync_tolerance_s": 5.0}
    remaps = [*OWN_TF, "-r", "depth:=depth/image"]
    with running_node(target="mug", ros_args=remaps, **given) as node:
        placed = node.collect(Detection3DArray, "zsoc/accepted_3d")
        create, level = node.client.create_publisher, Rotation.identity()
        for message in (
            rgbd.transforms(0, "base_link", "camera_link", rgbd.MOUNT_AT, level),
            rgbd.transforms(0, "camera_link", "ir_optical", (0, -0.1, 0), rgbd.MOUNT),
        ):
            create(TFMessage, "tf_static", LATCHED).publish(live(message))
        for topic, frame, focal in (("", "camera_link", 300.0), ("depth/", "ir_optical", 190.0)):
            info = rgbd.camera_info(frame_id=frame, focal=focal)
            create(CameraInfo, f"{topic}camera_info", LATCHED).publish(live(info))
        depth = create(Image, "depth/image", 5)

        def look():
            node.show(live(image(rgb, 0, "camera_link")))
            depth.publish(live(rgbd.depth_image(1000 * depth_m, 0, "32FC1", "ir_optical")))
            return len(placed) > 2 and placed[-1].detections

        (found,) = wait_until(look)
        assert xyz(found.bbox.center.position) == pytest.approx((2.1, -0.6, 0.7), abs=0.01)
        for caution in ("paired by arrival", "no optical frame", "taken as millimetres"):
            node.status(caution)


def test_depth_on_the_image_topic_is_refused():
    with running_node(target="mug", ros_args=["-r", "image:=depth/image"]) as node:
        camera = node.client.create_publisher(Image, "depth/image", 5)
        message = live(rgbd.depth_image(np.ones((4, 4)), S))
        node.client.create_timer(0.1, lambda: camera.publish(message))
        node.status("is depth, in 16UC1; use the colour topic")
