"""`detector: topic`, against a detector in a second process."""

import subprocess
import sys

import pytest
from support.bags import true_boxes
from support.fakes import scene
from support.nodes import ROOT, image_message, labels, running_node, wait_until
from support.robot import Goal, finder_client, live
from vision_msgs.msg import Detection2DArray

S = 10**9


@pytest.fixture(scope="module")
def node():
    fit = {"detections_width": 640, "detections_height": 640}
    classes = ["fruit", "N/A", "crockery"]
    with running_node(target="mug", detector="topic", detections_classes=classes, **fit) as node:
        node.status(f"nothing publishes Detection2DArray on {node.namespace}/detections")
        yield node


def test_late_boxes_meet_their_own_image_and_keep_their_ids(node):
    script = ROOT / "test" / "support" / "other_detector.py"
    command = [sys.executable, script, "--ros-args", "-r", f"__ns:={node.namespace}"]
    with subprocess.Popen(command) as other:
        try:
            wait_until(lambda: node.camera.get_subscription_count() == 2)
            node.status()
            # Each frame has the mug where the next has the apple.
            left, right = (10, 20, 50, 70), (100, 60, 140, 100)
            images = [
                image_message(scene(("mug", mug), ("apple", apple)))
                for mug, apple in ((left, right), (right, left))
            ]
            for image in images:
                node.camera.publish(image)
            last = node.reply_to(images[1], node.accepted)
            node.camera.publish(images[0])
            first = node.reply_to(images[0], node.accepted)
        finally:
            other.kill()
    for message, expected in ((first, (30, 45, 40, 50)), (last, (120, 80, 40, 40))):
        (found,) = message.detections
        center = found.bbox.center.position
        assert (center.x, center.y, found.bbox.size_x, found.bbox.size_y) == expected
        assert (found.id, labels(message)) == ("theirs-2", ["mug"])
    decisions = node.reply_to(images[1], node.decisions).decisions
    assert {each.detector_class for each in decisions} == {"fruit", "crockery"}


def test_boxes_may_come_first_and_those_that_fit_no_image_are_counted(node):
    boxes = node.client.create_publisher(Detection2DArray, "detections", 5)
    wait_until(lambda: boxes.get_subscription_count() and node.camera.get_subscription_count())
    node.status()
    on_the_mug, in_the_padding = ("2", (40, 160, 200, 360)), ("2", (0, 0, 50, 50))
    boxes.publish(live(true_boxes([on_the_mug, in_the_padding], 10**6 * S)))
    assert labels(node.show(scene(("mug", (10, 20, 50, 70))), 10**6 * S)) == ["mug"]
    node.status("lie outside the 160x120 image; set detections_width")

    boxes.publish(live(true_boxes([on_the_mug] * 3, (10**6 + 7) * S)))
    node.status("no image of their stamp (the nearest is 7.00 s older)")
    figures = node.figures()
    assert (figures["boxes_unpaired"], figures["boxes_outside"]) == ("3", "1")


def test_one_image_is_one_frame_of_a_find_however_often_it_is_boxed(node):
    boxes = node.client.create_publisher(Detection2DArray, "detections", 5)
    wait_until(lambda: boxes.get_subscription_count() and node.camera.get_subscription_count())
    goal = Goal(finder_client(node), "mug").has_seen(0)
    stamp_ns, before = 2 * 10**6 * S, len(node.accepted)
    node.camera.publish(image_message(scene(("mug", (10, 20, 50, 70))), stamp_ns))
    # A detector at 50 Hz, of whose images only this one gets through.
    for count, early_ms in enumerate((40, 20, 0), start=before + 1):
        boxes.publish(live(true_boxes([("2", (40, 160, 200, 360))], stamp_ns - early_ms * 10**6)))
        wait_until(lambda count=count: len(node.accepted) == count)
    node.status()
    assert goal.feedback[-1].frame_count == 1
    assert not goal.reply.done()
    goal.handle.cancel_goal_async()
    goal.outcome()
