"""One node with several cameras, over real DDS."""

import itertools
import math
import os
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image
from support import rgbd, room
from support.fakes import on_a_floor, scene
from support.nodes import image_message, labels, running_node, wait_until
from support.robot import LATCHED, OWN_TF, Goal, finder_client, live, xyz
from support.room import thing
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray, Detection3DArray
from zsoc_ros.action import FindObject
from zsoc_ros.srv import Forget, Recall, TeachTarget

from zsoc_ros.ros.process import BAD_INPUT

APPLE = scene(("apple", (10, 20, 50, 70)))
MUG = thing("mug", 3, 0.5)
FACING_IT, FACING_AWAY = (1, 0.4, 0), (1, 0.4, math.pi)

_stamps_ns = itertools.count(10**12, 10**9)


class Eye:
    """One of the node's cameras. With depth, it has a place in the map of its own."""

    def __init__(self, node, name, *, has_depth=False):
        self.node, self.name, self.frame_id = node, name, f"{name}_optical"
        create = node.client.create_publisher
        self.accepted = node.collect(Detection2DArray, f"zsoc/{name}/accepted")
        self.placed = node.collect(Detection3DArray, f"zsoc/{name}/accepted_3d")
        self.images = create(Image, f"{name}/image", 5)
        self._publishers = [self.images]
        if has_depth:
            info = live(rgbd.camera_info(frame_id=self.frame_id))
            create(CameraInfo, f"{name}/camera_info", LATCHED).publish(info)
            self.depths, self.tf = create(Image, f"{name}/depth", 5), create(TFMessage, "tf", 10)
            self._publishers += [self.depths, self.tf]
        self.wait_until_heard()

    def wait_until_heard(self):
        wait_until(lambda: all(each.get_subscription_count() for each in self._publishers))
        self.node.status()

    def send(self, rgb, stamp_ns=None):
        image = image_message(rgb, stamp_ns or next(_stamps_ns))
        image.header.frame_id = self.frame_id
        self.images.publish(image)
        return image

    def show(self, rgb):
        return self.node.reply_to(self.send(rgb), self.accepted)

    def look(self, blocks, robot):
        stamp_ns, pose = next(_stamps_ns), room.camera_pose(*robot)
        rgb, depth_m = room.render(blocks, robot)
        turn = Rotation.from_matrix(pose[:3, :3])
        self.tf.publish(live(rgbd.transforms(stamp_ns, "map", self.frame_id, pose[:3, 3], turn)))
        self.depths.publish(live(rgbd.depth_image(depth_m, stamp_ns, frame_id=self.frame_id)))
        return self.send(rgb, stamp_ns)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cameras")


@pytest.fixture(scope="module")
def running(folder):
    """`plain` has no depth, and nothing publishes `dead`."""
    settings = {
        "cameras": ["front", "rear", "plain", "dead"],
        "plain": {"image_rotation": 90, "min_score": 0.5},
        "target_frame": "map",
        "memory_file": str(folder / "memory.db"),
    }
    env = {**os.environ, "FAKE_MODELS": str(folder)}
    with running_node(env=env, ros_args=OWN_TF, **settings) as node:
        front, rear = (Eye(node, name, has_depth=True) for name in ("front", "rear"))
        yield node, front, rear, Eye(node, "plain")


@pytest.fixture
def rig(running):
    assert running[0].set_target("apple", negatives=["pear"]).success
    return running


@contextmanager
def touched(path):
    path.touch()
    try:
        yield
    finally:
        path.unlink()


def find(node, label, *views):
    """Each view is a camera, what stands in the room, and where that camera is."""
    goal = Goal(finder_client(node, "zsoc/rear/accepted"), label).has_seen(0)
    while not goal.reply.done():
        for eye, blocks, robot in views:
            node.reply_to(eye.look(blocks, robot), eye.accepted)
    return goal.outcome()[1]


def test_a_goal_is_found_through_the_second_of_two_cameras(rig):
    node, front, rear, _ = rig
    result = find(node, "mug", (front, [MUG], FACING_AWAY), (rear, [MUG], FACING_IT))
    assert result.error_code == FindObject.Result.FOUND
    assert result.detection.header.frame_id == "rear_optical"
    assert xyz(result.pose.pose.position) == pytest.approx((2.88, 0.5, 0.45), abs=0.05)
    assert result.has_approach_pose


def test_a_goal_that_finds_nothing_names_the_cameras_that_gave_no_frame(rig):
    node, front, *_ = rig
    goal = Goal(finder_client(node, "zsoc/front/accepted"), "mug", timeout_s=3.0).has_seen(0)
    while not goal.reply.done():
        front.show(APPLE)
    result = goal.outcome()[1]
    assert result.error_code == FindObject.Result.NOT_FOUND
    assert "camera dead: no images: nothing publishes" in result.error_msg
    assert "camera front" not in result.error_msg


def test_each_has_its_own_tracks_whose_ids_no_other_has(rig):
    node, front, rear, _ = rig
    elsewhere = scene(("apple", (100, 40, 140, 90)))
    views = [(front, APPLE), (rear, elsewhere)] * 2
    first, second, *again = [eye.show(rgb).detections[0].id for eye, rgb in views]
    assert first != second
    assert again == [first, second]
    assert {each.header.frame_id for each in rear.accepted} == {"rear_optical"}
    assert node.call(TeachTarget, "teach_target", label="mine", track_id=first).success


def test_each_has_its_own_rotation_and_shares_the_other_settings(rig, folder):
    node, front, _, plain = rig
    sideways = np.ascontiguousarray(np.rot90(on_a_floor(APPLE.copy())))
    with touched(folder / "upright"):
        assert [labels(eye.show(sideways)) for eye in (front, plain)] == [[], ["apple"]]
    assert "'plain.min_score' is unknown and ignored; all cameras share min_score" in node.log


def test_each_has_its_own_diagnostics_and_the_nodes_point_to_them(rig):
    node, *_ = rig
    assert "remap dead/image" in node.status("no images", part="camera dead").message
    assert "remap plain/depth" in node.status("no positions", part="camera plain").message
    assert node.status("dead", part="pipeline").level == DiagnosticStatus.WARN
    assert "camera dead: no images" in node.log
    assert node.figures("camera front")["image_topic"] == f"{node.namespace}/front/image"
    assert node.client.count_publishers(f"{node.namespace}/zsoc/accepted") == 0


def test_a_camera_that_floods_gets_no_more_turns_than_the_others(rig, folder):
    node, *eyes = rig
    stop = threading.Event()
    for eye in eyes:
        eye.accepted.clear()

    def film():
        for number in itertools.count():
            for eye in eyes if number % 20 == 0 else eyes[:1]:
                # It moves, so that each frame needs the slow detector.
                eye.send(np.roll(APPLE, number % 100, axis=1))
            if stop.wait(0.002):
                return

    with touched(folder / "slow_frames"):
        (thread := threading.Thread(target=film)).start()
        try:
            wait_until(lambda: len(eyes[0].accepted) >= 4)
            turns = [len(eye.accepted) for eye in eyes]
            assert node.status("take turns", part="camera rear").level == DiagnosticStatus.WARN
        finally:
            stop.set()
            thread.join()
    assert min(turns) >= 2, turns
    for eye in eyes:
        eye.show(APPLE)


def test_an_object_that_two_cameras_see_is_one_object_in_the_map(rig):
    node, front, rear, _ = rig
    assert node.call(Forget, "forget", everything=True).success
    node.set_target("mug", negatives=["pear"])
    wait_until(lambda: node.figures()["memory_views"] == "0")
    for count, (eye, robot) in enumerate([(front, FACING_IT), (rear, (2, -1, 1.0))], start=1):
        stamp = eye.look([MUG], robot).header.stamp
        wait_until(lambda it=eye, at=stamp: it.placed and it.placed[-1].header.stamp == at)
        assert labels(eye.placed[-1]) == ["mug"]
        wait_until(lambda it=count: node.figures()["memory_views"] == str(it))
    (mug,) = node.call(Recall, "recall", label="mug").objects
    assert math.dist(xyz(mug.pose.pose.position), MUG.centre) < 0.2
    assert mug.first_seen.sec < mug.last_seen.sec


def test_all_stop_and_come_back_with_the_lifecycle_on_one_set_of_models(rig, folder):
    node, *eyes = rig
    assert (folder / "loads").read_text().count("load") == 1
    assert node.transition("deactivate")
    wait_until(lambda: not any(eye.images.get_subscription_count() for eye in eyes))
    assert node.transition("cleanup")
    assert (folder / "frees").read_text().count("free") == 1
    assert all(map(node.transition, ("configure", "activate")))
    for eye in eyes:
        eye.wait_until_heard()
        assert labels(eye.show(APPLE)) == ["apple"]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"ros_args": ["-r", "b/image:=a/image"]}, "the cameras a and b both read"),
        ({"b.depth_scale": 7}, "camera b: depth_scale must be a number from"),
    ],
)
def test_a_bad_set_up_ends_the_node_with_the_cause(given, cause):
    with running_node(cameras=["a", "b"], **given) as node:
        assert node.process.wait(120) == BAD_INPUT
        assert cause in node.log
