"""Depth, camera info and tf in; positions, markers and the debug image out. Over real DDS."""

import array
import math
import re
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from support import rgbd, room
from support.fakes import scene
from support.nodes import ROOT, image_message, labels, on_executor, running_node, wait_until
from support.robot import LATCHED, OWN_TF, Goal, Robot, finder_client, live, xyz
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from zsoc_ros.ros.outputs import DebugImage
from zsoc_ros.sources.image_messages import decode_message

MUG = (3.0, 1.0, 0.4)
POSE = (1.0, 0.2, 0.3)


def listen(node, kind, topic):
    messages = node.collect(kind, f"zsoc/{topic}")
    subscription = list(node.client.subscriptions)[-1]
    wait_until(lambda: node.client.count_publishers(subscription.topic_name))
    # A diagnostic later, the node has learnt of the subscription too.
    node.status()
    return messages


def at_stamp(messages, image):
    return wait_until(lambda: [it for it in messages if it.header.stamp == image.header.stamp])[0]


@pytest.fixture(scope="module")
def robot():
    with running_node(target="mug", target_frame="map", ros_args=OWN_TF) as node:
        robot = Robot(node)
        robot.placed = listen(node, Detection3DArray, "accepted_3d")
        yield robot


def test_a_still_object_stays_still_in_the_map_while_the_camera_moves(robot):
    markers = listen(robot.node, MarkerArray, "markers")
    for pose in (POSE, (1.5, 2.2, -0.9), (4.9, 1.5, 3.2)):
        message = at_stamp(robot.placed, robot.look(MUG, pose))
        (found,) = message.detections
        assert message.header.frame_id == found.header.frame_id == "map"
        assert math.dist(xyz(found.bbox.center.position), MUG) < 0.02
        assert found.results[0].pose.pose == found.bbox.center
        assert found.bbox.size.z == pytest.approx(0.3, abs=0.02)
    wait_until(lambda: len(markers) == 3)
    wipe, box, text = markers[-1].markers
    assert (wipe.action, box.pose, text.text) == (Marker.DELETEALL, found.bbox.center, "mug 1.00")


def test_boxes_go_on_when_depth_or_tf_is_late_and_the_diagnostic_says_so(robot):
    at_stamp(robot.placed, robot.look(MUG, POSE))
    for fault, cause in (
        ({"depth_lag_s": 2}, "the nearest depth is 1.00 s older than the image"),
        ({"has_tf": False}, "no transform from 'camera' to 'map'"),
    ):
        image = robot.look(MUG, POSE, **fault)
        assert labels(robot.node.reply_to(image, robot.node.accepted)) == ["mug"]
        assert at_stamp(robot.placed, image).detections == []
        robot.node.status(cause)


def test_a_find_gives_a_pose_and_an_upright_approach_on_the_cameras_side(robot):
    goal = Goal(finder_client(robot.node), "mug", standoff_m=1.25).has_seen(0)
    for count in (1, 2, 3):
        image = robot.look(MUG, (3.0, -2.0, math.pi / 2))
        goal.has_seen(count)
    _, result = goal.outcome()
    assert result.has_pose
    assert result.has_approach_pose
    for stamped in (result.pose, result.approach_pose):
        assert (stamped.header.frame_id, stamped.header.stamp) == ("map", image.header.stamp)
    assert xyz(result.pose.pose.position) == pytest.approx(MUG, abs=0.02)
    # It is the middle of a cell of 5 cm, facing the mug.
    x, y, z = xyz(result.approach_pose.pose.position)
    assert (x, y, z) == pytest.approx((3.0, -0.25, 0), abs=0.05)
    turn, half = result.approach_pose.pose.orientation, math.atan2(MUG[1] - y, MUG[0] - x) / 2
    assert (*xyz(turn), turn.w) == pytest.approx((0, 0, math.sin(half), math.cos(half)), abs=0.01)


def test_a_find_keeps_its_pose_though_the_last_frame_lost_its_depth(robot):
    goal = Goal(finder_client(robot.node), "mug").has_seen(0)
    for count, depth_lag_s in enumerate((0, 0, 2), start=1):
        robot.look(MUG, POSE, depth_lag_s=depth_lag_s)
        goal.has_seen(count)
    _, result = goal.outcome()
    assert result.has_approach_pose
    assert xyz(result.pose.pose.position) == pytest.approx(MUG, abs=0.02)
    assert result.pose.header.stamp == result.detection.header.stamp


def test_the_example_client_prints_the_pose(robot):
    action = f"{robot.node.namespace}/zsoc/find_object"
    command = [sys.executable, ROOT / "scripts" / "find_object", "mug", "--action", action]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as client:
        while client.poll() is None:
            at_stamp(robot.placed, robot.look(MUG, (1.0, 1.0, 0)))
        # Fast DDS may log to the same stream as it starts.
        lines = client.stdout.read().splitlines()[-3:]
    assert client.returncode == 0
    assert lines[0].startswith("mug 1.00 at pixel")
    assert lines[1].startswith("pose: x 3.00, y 1.00, z 0.40")
    place = re.match(r"approach: x (.+), y (.+), z 0.00", lines[2]).groups()
    # The floor a metre before the mug is under the picture, so it stays where its base is.
    assert list(map(float, place)) == pytest.approx([1, 1], abs=0.05)


def test_the_debug_image_marks_accepted_boxes_boldly_and_rejected_ones_faintly(robot):
    node = robot.node
    raw = listen(node, Image, "debug_image")
    compressed = listen(node, CompressedImage, "debug_image/compressed")
    rgb = scene(("apple", (10, 40, 50, 80)), ("mug", (100, 60, 140, 100)))
    node.show(image := image_message(rgb))
    drawn, jpeg = (decode_message(node.reply_to(image, each)) for each in (raw, compressed))
    assert tuple(drawn[90, 100]) == (0, 200, 83)
    assert 0 < drawn[70, 10, 1] < 200
    assert np.abs(drawn.astype(int) - jpeg).mean() < 8


def test_nothing_is_drawn_without_a_subscriber(robot):
    DebugImage(robot.node.client, "unwatched").publish(
        scene(), None, lambda: pytest.fail("it was drawn")
    )


def test_rviz_shows_topics_that_the_node_publishes(robot):
    layout = yaml.safe_load((ROOT / "config" / "zsoc.rviz").read_text())
    displays = layout["Visualization Manager"]["Displays"]
    topics = [robot.node.namespace + each["Topic"]["Value"] for each in displays if "Topic" in each]
    assert [robot.node.client.count_publishers(topic) for topic in topics] == [1, 1, 1]


def test_compressed_depth_may_come_after_the_boxes_and_camera_info_only_once():
    at = (0.3, 0.1, 2.0)
    rgb, depth_m = rgbd.view(at)
    png = cv2.imencode(".png", (1000 * depth_m).astype(np.uint16))[1].tobytes()
    given = {"depth_image_transport": "compressedDepth", "ros_args": ["-r", "depth:=aligned"]}
    with running_node(target="mug", **given) as node:
        placed = listen(node, Detection3DArray, "accepted_3d")
        node.status(f"nothing publishes CompressedImage on {node.namespace}/aligned/compressed")
        depths = node.client.create_publisher(CompressedImage, "aligned/compressedDepth", 5)
        info = node.client.create_publisher(CameraInfo, "camera_info", 1)
        wait_until(lambda: depths.get_subscription_count() and info.get_subscription_count())
        node.status()

        def look():
            node.show(image := image_message(rgb))
            depth = CompressedImage(header=image.header, format="16UC1; compressedDepth png")
            depth.data = array.array("B", bytes(12) + png)
            depths.publish(depth)
            return at_stamp(placed, image)

        assert look().detections == []
        node.status("camera_info has a publisher, but no messages arrive")
        info.publish(live(rgbd.camera_info()))
        (found,) = look().detections
        assert found.header.frame_id == "camera"
        assert xyz(found.bbox.center.position) == pytest.approx(at, abs=0.005)

        depths_topic = depths.topic_name
        on_executor(node.client, node.client.destroy_publisher, depths)
        wait_until(lambda: not node.client.count_publishers(depths_topic))
        node.show(rgb)
        node.status(f"nothing publishes CompressedImage on {depths_topic}")


def test_a_lidars_cloud_serves_as_the_depth():
    crate, at = room.Block((3.0, 0.5, 0.45), (0.4, 0.4, 0.4), "mug"), (0.0, 0.0, 0.7)
    given = {"target_frame": "base_link", "ros_args": [*OWN_TF, "-r", "depth:=points"]}
    with running_node(target="mug", **given) as node:
        placed, create = listen(node, Detection3DArray, "accepted_3d"), node.client.create_publisher
        links = live(rgbd.mount())
        lidar = live(rgbd.transforms(0, "base_link", "lidar", at, Rotation.identity()))
        links.transforms += lidar.transforms
        create(TFMessage, "tf_static", LATCHED).publish(links)
        create(CameraInfo, "camera_info", LATCHED).publish(live(rgbd.camera_info()))
        clouds = create(PointCloud2, "points", 5)
        wait_until(clouds.get_subscription_count)
        node.status()
        clouds.publish(live(rgbd.cloud(room.lidar_sweep([crate], (0, 0, 0), at), 10**12, "lidar")))
        node.show(image := image_message(room.render([crate], (0, 0, 0))[0], 10**12 + 8 * 10**7))
        (found,) = at_stamp(placed, image).detections
        assert xyz(found.bbox.center.position) == pytest.approx((2.8, 0.5, 0.45), abs=0.06)


def test_nearest_goes_by_metres_whether_the_depth_is_early_or_late_and_is_open_without_it():
    far, near = room.thing("mug", 4.0, 0.8, side_m=0.8), room.thing("mug", 2.0, -0.5, side_m=0.15)
    rgb, depth_m = room.render([far, near], (0, 0, 0))
    with running_node(target="nearest mug", track=False, ros_args=["-r", "depth:=aligned"]) as node:
        create = node.client.create_publisher
        create(CameraInfo, "camera_info", LATCHED).publish(live(rgbd.camera_info()))
        depths = create(Image, "aligned", 5)
        wait_until(lambda: depths.get_subscription_count() and node.camera.get_subscription_count())
        node.status()
        for second, order in enumerate((("depth", "image"), ("image", "depth"), ("image",)), 1):
            image = image_message(rgb, second * 10**10)
            for part in order:
                if part == "image":
                    node.camera.publish(image)
                else:
                    depths.publish(live(rgbd.depth_image(depth_m, second * 10**10)))
                time.sleep(0.2)
            boxes = at_stamp(node.accepted, image).detections
            is_right = [box.bbox.center.position.x > rgbd.WIDTH / 2 for box in boxes]
            assert is_right == [True] * ("depth" in order)


def test_views_that_disagree_lose_their_positions_and_the_diagnostic_names_the_causes():
    with running_node(target="mug", target_frame="map", ros_args=OWN_TF) as node:
        robot, placed, counts = Robot(node), listen(node, Detection3DArray, "accepted_3d"), []
        for step in range(10):
            stamp_ns, pose = (step + 1) * 10**9, (2.0, 0.0, 0.3 * math.sin(step))
            rgb, depth_m = room.render([room.thing("mug", 4.0, 0.0)], pose)
            robot.tf.publish(live(rgbd.robot_at(stamp_ns, *pose)))
            robot.depth.publish(live(rgbd.depth_image(depth_m[:, ::-1], stamp_ns)))
            node.show(image := image_message(np.ascontiguousarray(rgb[:, ::-1]), stamp_ns))
            counts.append(len(at_stamp(placed, image).detections))
        assert (counts[0], counts[-3:]) == (1, [0] * 3)
        node.status("a driver that flips or mirrors its pictures")
