"""Remembering, `~/recall`, `~/forget`, `~/objects` and the costmap, over real DDS."""

import array
import io
import itertools
import math
import os
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from geometry_msgs.msg import Point
from nav_msgs.msg import OccupancyGrid
from PIL import Image
from support import rgbd, room
from support.nodes import ROOT, image_message, labels, running_node, wait_until
from support.pictures import CAT, MOTORCYCLES
from support.robot import LATCHED, OWN_TF, Goal, Robot, finder_client, live, xyz
from support.room import Block, thing
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray
from zsoc_ros.srv import Forget, Recall

from zsoc_ros.sources.pictures import read_picture

MUG, APPLE = thing("mug", 3, 0.5), thing("apple", 3.2, -0.6)
THERE = [(0.5, 0, 0), (1, -0.3, 0.15)]

_stamps_ns = itertools.count(10**12, 10**9)


class Rover(Robot):
    def show(self, blocks, pose):
        stamp_ns, (rgb, depth_m) = next(_stamps_ns), room.render(blocks, pose)
        self.tf.publish(live(rgbd.robot_at(stamp_ns, *pose)))
        self.depth.publish(live(rgbd.depth_image(depth_m, stamp_ns)))
        wait_until(self.node.camera.get_subscription_count)
        self.node.camera.publish(image := image_message(rgb, stamp_ns))
        return image

    def drive(self, blocks, poses):
        """To an empty memory, each pose being a new place."""
        for count, pose in enumerate(poses, start=1):
            while self.node.figures()["memory_views"] != str(count):
                self.show(blocks, pose)

    def recall(self, label, **fields):
        return self.node.call(Recall, "recall", label=label, **fields)

    def send_costmap(self, costs, frame="map"):
        """Its cells are 0.1 m wide, from (-1, -4)."""
        grid = OccupancyGrid(data=array.array("b", costs.astype(np.int8).tobytes()))
        grid.header.frame_id, grid.info.resolution = frame, 0.1
        grid.info.height, grid.info.width = costs.shape
        grid.info.origin.position = Point(x=-1.0, y=-4.0)
        if not hasattr(self, "costmap"):
            self.costmap = self.node.client.create_publisher(OccupancyGrid, "costmap", LATCHED)
        self.costmap.publish(grid)


@contextmanager
def remembering(folder, **options):
    file = str(folder / "memory.db")
    with running_node(memory_file=file, target_frame="map", ros_args=OWN_TF, **options) as node:
        yield Rover(node)


def test_with_real_weights_it_recalls_after_a_kill_by_a_label_that_it_never_had(
    tmp_path, yolo_weights
):
    garage = Block((3, 0.8, 0.35), (0.04, 1.48, 1.0), read_picture(MOTORCYCLES[0]))
    cat = Block((3, -0.9, 0.5), (0.04, 0.75, 0.5), read_picture(CAT))
    real = {"real": True, "detector": str(yolo_weights)}
    with remembering(tmp_path, **real) as robot:
        robot.drive([garage, cat], [(2.2, 0.55, 0), (1.3, -0.9, 0)])
        assert robot.node.accepted == []
        robot.node.kill()
    with remembering(tmp_path, **real) as robot:
        (found,) = robot.recall("cat").objects
        assert math.dist(xyz(found.pose.pose.position), cat.centre) < 0.15
        # YOLO never learned this one.
        (found,) = robot.recall("headlight").objects
        assert math.dist(xyz(found.pose.pose.position), (2.98, 0.47, 0.54)) < 0.1
        reply = robot.recall("giraffe")
        assert (reply.success, reply.objects) == (True, [])


def test_ids_last_across_a_kill(tmp_path):
    ids = []
    for _ in range(2):
        with remembering(tmp_path, target="mug") as robot:
            accepted = robot.node.reply_to(robot.show([MUG], THERE[0]), robot.node.accepted)
            robot.drive([MUG], THERE[:1])
            (found,) = robot.recall("mug").objects
            ids.append((found.id, accepted.detections[0].id))
            robot.node.kill()
    (first, first_track), (second, second_track) = ids
    assert (second, int(second_track) > int(first_track)) == (first, True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("memory")


@pytest.fixture(scope="module")
def running(folder):
    with remembering(folder, env={**os.environ, "FAKE_MODELS": str(folder)}) as robot:
        yield robot


@pytest.fixture
def robot(running):
    running.node.set_parameter("target", "")
    assert running.node.call(Forget, "forget", everything=True).success
    wait_until(lambda: running.node.figures()["memory_views"] == "0")
    running.drive([MUG, APPLE], THERE)
    return running


def test_a_recall_gives_all_about_an_object_and_forget_erases_it(robot):
    assert "no target" not in robot.node.status().message
    reply = robot.recall("mug", standoff_m=0.8)
    (mug,) = reply.objects
    assert (reply.message, mug.label, mug.present) == ("'mug': 1 present, 0 gone", "mug", True)
    assert mug.pose.header.frame_id == mug.approach_pose.header.frame_id == "map"
    position, stand = xyz(mug.pose.pose.position), xyz(mug.approach_pose.pose.position)
    assert position == pytest.approx((2.9, 0.5, 0.45), abs=0.05)
    assert math.dist(position[:2], stand[:2]) == pytest.approx(0.8)
    assert mug.first_seen.sec < mug.last_seen.sec
    assert np.asarray(Image.open(io.BytesIO(mug.picture.data)))[..., 2].max() > 240
    assert robot.recall("mug", point=Point(x=9.0), radius_m=1.0).objects == []

    assert robot.node.call(Forget, "forget", ids=[mug.id]).success
    assert (len(robot.recall("mug").objects), len(robot.recall("apple").objects)) == (0, 1)
    for reply, cause in (
        (robot.recall(""), "the label is empty"),
        (robot.recall("mug", order="best"), "order must be"),
        (robot.recall("mug", standoff_m=math.nan), "standoff_m must be"),
        (robot.node.call(Forget, "forget"), "either ids or everything"),
        (robot.node.call(Forget, "forget", ids=[mug.id]), "no object has the id"),
    ):
        assert (reply.success, cause in reply.message) == (False, True), reply.message


def test_the_standing_targets_objects_are_latched_with_markers(robot):
    objects = robot.node.collect(Detection3DArray, "zsoc/objects", LATCHED)
    markers = robot.node.collect(MarkerArray, "zsoc/object_markers", LATCHED)
    robot.node.set_target("apple")
    wait_until(lambda: objects and labels(objects[-1]) == ["apple"])
    assert objects[-1].detections[0].id == robot.recall("apple").objects[0].id
    wait_until(lambda: markers and markers[-1].markers[-1].text.startswith("apple"))
    robot.node.call(Forget, "forget", everything=True)
    wait_until(lambda: not objects[-1].detections)


def test_a_recall_that_hangs_stalls_neither_the_camera_nor_the_remembering(robot, folder):
    robot.node.set_target("mug")
    (folder / "hold_texts").touch()
    reply = robot.node.start_call(Recall, "recall", label="tuba")
    wait_until((folder / "holding_texts").exists)
    image = robot.show([MUG], (1.6, 0.5, 0))
    assert labels(robot.node.reply_to(image, robot.node.accepted)) == ["mug"]
    wait_until(lambda: robot.node.figures()["memory_views"] == "3")
    assert not reply.done()
    (folder / "hold_texts").unlink()
    wait_until(reply.done)


def test_the_example_recalls_drives_and_confirms(robot, tmp_path):
    # Nav2 has no wheels, so a navigator that arrives at once stands in.
    (package := tmp_path / "nav2_simple_commander").mkdir()
    (package / "robot_navigator.py").write_text(
        "import enum, rclpy.node\n"
        "TaskResult = enum.Enum('TaskResult', 'SUCCEEDED')\n"
        "class BasicNavigator(rclpy.node.Node):\n"
        "    def __init__(self): super().__init__('navigator')\n"
        "    def goToPose(self, to): return not print(f'to x {to.pose.position.x:.0f}')\n"
        "    def isTaskComplete(self): return True\n"
        "    def getResult(self): return TaskResult.SUCCEEDED\n"
    )
    env = {**os.environ, "PYTHONPATH": f"{tmp_path}:{os.environ.get('PYTHONPATH', '')}"}
    script, name = ROOT / "scripts" / "go_to_object", f"{robot.node.namespace}/zsoc"
    command = [sys.executable, script, "mug", "--node", name]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as client:
        while client.poll() is None:
            robot.show([MUG, APPLE], THERE[1])
            robot.node.status()
        assert client.stdout.read().startswith("to x 2\nat mug ")
    assert client.returncode == 0


def test_with_a_costmap_recall_and_the_action_stop_before_a_barrier_or_say_why_not(robot):
    def stand():
        reply = robot.recall("mug")
        (mug,) = reply.objects
        return mug.approach_pose.pose.position.x if mug.has_approach_pose else reply.message

    def find():
        goal = Goal(finder_client(robot.node), "mug").has_seen(0)
        while not goal.reply.done():
            robot.show([MUG, APPLE], THERE[0])
            robot.node.status()
        return goal.outcome()[1]

    costs = np.zeros((80, 80))
    costs[:, 26] = 100
    robot.send_costmap(costs)
    wait_until(lambda: 1.1 < stand() < 1.3)
    assert 1.1 < find().approach_pose.pose.position.x < 1.3

    robot.send_costmap(costs, frame="odom")
    wait_until(lambda: "the costmap is in the frame 'odom', not 'map'" in str(stand()))
    robot.send_costmap(costs * 0 + 100)
    wait_until(lambda: "not in the costmap's free space" in str(stand()))
    result = find()
    assert (result.has_pose, result.has_approach_pose) == (True, False)
    assert result.error_msg == "no approach pose: the robot is not in the costmap's free space"


def test_without_a_file_or_a_frame_the_cause_is_named(tmp_path):
    with running_node() as node:
        assert "set memory_file" in node.call(Recall, "recall", label="mug").message
    with running_node(memory_file=str(tmp_path / "memory.db")) as node:
        assert "needs a target_frame" in node.call(Recall, "recall", label="mug").message
