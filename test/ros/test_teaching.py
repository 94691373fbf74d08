"""Targets by example, saved targets and the limits on requests, over real DDS."""

import array
import io
import uuid

import numpy as np
import pytest
from PIL import Image
from sensor_msgs.msg import CompressedImage
from std_srvs.srv import Trigger
from support.fakes import scene
from support.nodes import image_message, labels, running_node, wait_until
from support.robot import OWN_TF, Goal, Robot, finder_client, xyz
from vision_msgs.msg import Detection3DArray
from zsoc_ros.action import FindObject
from zsoc_ros.srv import RemoveTarget, SetTarget, TeachTarget

from zsoc_ros.ros.requests.target_queue import MAX_WAITING_WITH_EXAMPLES

MUG = scene(("mug", (60, 40, 100, 80)))
BOTH = scene(("apple", (10, 10, 40, 40)), ("mug", (100, 60, 140, 100)))


def as_file(rgb):
    content = io.BytesIO()
    Image.fromarray(rgb).save(content, "PNG")
    return CompressedImage(data=array.array("B", content.getvalue()))


def teach(node, label="part", **fields):
    return node.call(TeachTarget, "teach_target", label=label, **fields)


def latched(node, revision):
    return wait_until(lambda: [it for it in node.targets if it.revision == revision])[0].targets


@pytest.fixture(scope="module")
def node():
    with running_node(target_frame="map", ros_args=OWN_TF) as remote:
        yield remote


def test_a_taught_target_is_published_added_to_and_removed_like_a_label(node):
    examples = {"images": [image_message(MUG)], "compressed_images": [as_file(MUG)]}
    reply = teach(node, **examples, distance=0.5)
    assert (reply.success, reply.distance) == (True, 0.5)
    (target,) = latched(node, reply.revision)
    assert (target.source, target.example_count, target.distance) == ("examples", 2, 0.5)
    # Or a later configure would look for the word.
    assert node.get_parameter("target") == ""
    image = image_message(BOTH)
    assert labels(node.show(image)) == ["part"]
    decisions = node.reply_to(image, node.decisions).decisions
    assert sorted(each.reason for each in decisions if each.localized) == ["accepted", "distance"]

    assert node.set_target("apple", add=True).success
    assert labels(node.show(BOTH)) == ["apple", "part"]
    assert node.set_parameter("min_score", 1.0).successful
    assert labels(node.show(BOTH)) == []
    assert node.set_parameter("min_score", 0.9).successful
    assert node.call(RemoveTarget, "remove_target", label="Part").success
    assert labels(node.show(BOTH)) == ["apple"]


def test_a_track_in_view_is_taught_and_its_like_is_found_as_another_track(node):
    node.set_target("cucumber")
    image = image_message(BOTH)
    assert labels(node.show(image)) == []
    decisions = node.reply_to(image, node.decisions).decisions
    mug = max(decisions, key=lambda each: each.bbox.center.position.x)
    assert mug.id in teach(node, track_id="none").message
    assert "of the track" in teach(node, track_id=mug.id, distance=0.5).message
    elsewhere = scene(("mug", (5, 80, 35, 110)), ("apple", (120, 5, 150, 35)))
    (found,) = node.show(elsewhere).detections
    assert (found.results[0].hypothesis.class_id, found.bbox.center.position.x) == ("part", 20)
    assert found.id != mug.id


def test_a_goal_that_names_a_taught_target_finds_and_places_it(node):
    reply = teach(node, images=[image_message(MUG)])
    assert "recent tracks" in reply.message
    placed = node.collect(Detection3DArray, "zsoc/accepted_3d")
    robot, client = Robot(node), finder_client(node)
    assert Goal(client, "part").outcome()[1].error_code == FindObject.Result.BAD_LABEL
    goal = Goal(client, "Part", negatives=()).has_seen(0)
    for count in (1, 2, 3):
        robot.look((3.0, 0.2, 0.4))
        goal.has_seen(count)
    found = goal.outcome()[1]
    assert found.detection.results[0].hypothesis.class_id == "part"
    assert xyz(found.pose.pose.position) == pytest.approx((3.0, 0.2, 0.4), abs=0.1)
    assert labels(wait_until(lambda: placed)[-1]) == ["part"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "no example"),
        ({"track_id": "../7"}, "no recent track '../7'"),
        ({"images": [image_message(MUG)] * 21}, "not 21"),
        ({"images": [image_message(MUG)], "distance": -1.0}, "from 0 to 2"),
        ({"images": [image_message(MUG)], "label": ""}, "empty"),
        ({"images": [image_message(np.zeros((2, 2, 3), np.uint8))]}, "2x2"),
        ({"compressed_images": [as_file(MUG), CompressedImage(data=b"mug.png")]}, "example 2"),
    ],
)
def test_a_refused_example_keeps_the_old_target(node, fields, cause):
    revision = node.set_target("apple").revision
    reply = teach(node, **fields)
    assert (reply.success, reply.revision) == (False, revision)
    assert cause in reply.message


def test_revisions_go_on_after_a_cleanup_and_stray_negatives_do_no_harm(node):
    node.set_target("apple")
    assert node.call(Trigger, "clear_targets").success
    assert node.set_parameter("negatives", ["vase"]).successful
    assert all(map(node.transition, ("deactivate", "cleanup", "configure", "activate")))
    assert "negatives has no effect" in node.log
    latched(node, node.set_target("mug").revision)
    revisions = [each.revision for each in node.targets]
    assert revisions == sorted(revisions)


def test_targets_come_back_after_a_kill_and_waiting_examples_are_limited(steered, tmp_path):
    namespace = f"/t{uuid.uuid4().hex[:8]}"
    options = {"persist_targets": True, "cache_dir": str(tmp_path), "target": "cucumber"}
    (tmp_path / "hold_load").touch()
    with running_node(namespace=namespace, env=steered, **options) as node:
        fields = {"label": "part", "images": [image_message(MUG)], "distance": 0.5}
        calls = [
            node.start_call(TeachTarget, "teach_target", **fields)
            for _ in range(MAX_WAITING_WITH_EXAMPLES + 1)
        ]
        (refused,) = wait_until(lambda: [each for each in calls if each.done()])
        assert "are waiting" in refused.result().message
        (tmp_path / "hold_load").unlink()
        last = node.call(SetTarget, "set_target", label="apple", add=True)
        before = latched(node, last.revision)
        node.process.kill()
    with running_node(namespace=namespace, **options) as node:
        assert latched(node, last.revision + 1) == before
        assert labels(node.show(BOTH)) == ["apple", "part"]
        assert node.get_parameter("target") == "apple"
        assert all(map(node.transition, ("deactivate", "cleanup", "configure")))
        assert latched(node, last.revision + 3) == before

        assert node.transition("cleanup")
        assert node.set_parameter("target", "mug").successful
        assert node.transition("configure")
        assert [each.label for each in latched(node, last.revision + 5)] == ["mug"]

        (tmp_path / "targets").rename(tmp_path / "moved")
        (tmp_path / "targets").touch()
        reply = node.set_target("apple")
        assert reply.success
        assert "a restart would not bring these targets back" in reply.message
