"""Remembering, `~/recall`, `~/forget` and `~/objects`, over real DDS."""

import io
import math
import os
from contextlib import closing

import numpy as np
import pytest
from geometry_msgs.msg import Point
from PIL import Image
from support.nodes import labels, running_node, wait_until
from support.pictures import CAT, MOTORCYCLES
from support.robot import LATCHED, xyz
from support.room import Block, thing
from support.rover import remembering
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray
from zsoc_ros.srv import Forget, Recall

from zsoc_ros.memory.file import MemoryFile
from zsoc_ros.sources.pictures import read_picture

MUG, APPLE = thing("mug", 3, 0.5), thing("apple", 3.2, -0.6)
THERE = [(0.5, 0, 0), (1, -0.3, 0.15)]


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
        places = [xyz(it.pose.pose.position) for it in robot.recall("cardboard box").objects]
        assert min(math.dist(it, (2.98, 0.42, 0.71)) for it in places) < 0.1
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
    assert (second, first_track[0], second_track[0]) == (first, "t", "t")
    assert int(second_track[1:]) > int(first_track[1:])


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
    # At 0.8 m, part of the robot would be on floor that no view has shown.
    assert math.dist(position[:2], stand[:2]) == pytest.approx(0.74, abs=0.02)
    assert mug.first_seen.sec < mug.last_seen.sec
    assert np.asarray(Image.open(io.BytesIO(mug.picture.data)))[..., 2].max() > 240
    assert (reply.complete, reply.maybe, reply.error_code) == (True, [], Recall.Response.ANSWERED)
    assert robot.recall("mug", point=Point(x=9.0), radius_m=1.0).objects == []
    (same,) = robot.recall("", id=mug.id, with_pictures=False).objects
    assert (same.pose, len(same.picture.data)) == (mug.pose, 0)
    assert robot.recall("", id="t1").error_code == Recall.Response.BAD_REQUEST

    assert robot.node.call(Forget, "forget", ids=[mug.id]).success
    assert (len(robot.recall("mug").objects), len(robot.recall("apple").objects)) == (0, 1)
    for reply, cause in (
        (robot.recall("", negatives=["cup"]), "the label is empty"),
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


def test_a_cleanup_refuses_the_recalls_that_wait_and_stops_the_one_that_runs(steered, tmp_path):
    (tmp_path / "impatient").touch()
    with remembering(tmp_path, env=steered) as robot:
        node = robot.node
        robot.drive([MUG, APPLE], THERE)
        assert robot.recall("tuba").success
        (tmp_path / "hold_texts").touch()
        replies = [node.start_call(Recall, "recall", label=it) for it in ("mug", "apple")]
        wait_until((tmp_path / "holding_texts").exists)
        replies.append(node.start_call(Forget, "forget", everything=True))
        assert node.set_parameter("alpha", 0.4).successful, "it is served after the three"
        assert all(map(node.transition, ("deactivate", "cleanup")))
        wait_until(lambda: all(it.done() for it in replies))
        assert {(it.result().success, it.result().message) for it in replies} == {
            (False, "the node was cleaned up meanwhile; ask again")
        }
        (tmp_path / "hold_texts").unlink()
        wait_until((tmp_path / "frees").exists)
        with closing(MemoryFile(tmp_path / "memory.db", "map", creates=False)) as file:
            assert file.view_count() == 2, "nothing was erased"
        assert node.transition("configure")
        assert len(robot.recall("mug").objects) == 1


def test_without_a_file_or_a_frame_the_cause_is_named(tmp_path):
    with running_node() as node:
        assert "set memory_file" in node.call(Recall, "recall", label="mug").message
    with running_node(memory_file=str(tmp_path / "memory.db")) as node:
        assert "needs a target_frame" in node.call(Recall, "recall", label="mug").message
