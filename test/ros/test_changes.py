"""`~/recall` by room, `~/changes` and `~/correct`, over real DDS."""

import io

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from PIL import Image
from support.nodes import labels, wait_until
from support.patrols import AGAIN, APPLE, MUG, OTHER_MUG, THERE
from support.robot import LATCHED
from support.rover import remembering
from vision_msgs.msg import Detection3DArray
from zsoc_ros.msg import Change
from zsoc_ros.srv import Changes, Correct, Forget, Recall

from zsoc_ros.geometry.rooms import write_rooms

ROOMS = {"kitchen": [[2, 0], [6, 0], [6, 3], [2, 3]], "hall": [[2, 0], [6, 0], [6, -3], [2, -3]]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("memory")


@pytest.fixture(scope="module")
def running(folder):
    with remembering(folder, rooms_file=str(folder / "rooms.yaml")) as robot:
        yield robot


@pytest.fixture
def robot(running, folder):
    write_rooms(folder / "rooms.yaml", ROOMS)
    running.node.set_parameter("target", "")
    assert running.node.call(Forget, "forget", everything=True).success
    wait_until(lambda: running.node.figures()["memory_views"] == "0")
    running.drive([MUG, OTHER_MUG, APPLE], THERE[:2])
    return running


def listed(reply):
    return sorted((it.name, it.room) for it in reply.objects)


def test_a_recall_keeps_to_a_room_and_lists_everything_without_a_label(robot, folder):
    node = robot.node
    assert listed(robot.recall("")) == [("apple", "kitchen"), ("mug", "hall"), ("mug", "kitchen")]
    reply = robot.recall("", room="Hall")
    assert reply.message == "everything in the room 'hall': 1 present, 0 gone"
    for reply in (robot.recall("mug", room="hall"), robot.recall("mug in the hall")):
        assert listed(reply) == [("mug", "hall")]
    for reply in (robot.recall("mug", room="attic"), robot.recall("mug in the attic")):
        assert reply.error_code == Recall.Response.BAD_REQUEST
        assert "kitchen, hall" in reply.message

    objects = node.collect(Detection3DArray, "zsoc/objects", LATCHED)
    node.set_target("apple")
    node.set_target("mug in the hall", add=True)
    wait_until(lambda: objects and labels(objects[-1]) == ["apple", "mug in the hall"])
    write_rooms(folder / "rooms.yaml", {})
    wait_until(lambda: labels(objects[-1]) == ["apple"])


def test_a_change_comes_with_both_pictures(robot):
    def changes(**fields):
        return robot.node.call(Changes, "changes", **fields)

    def is_red(picture):
        rgb = np.asarray(Image.open(io.BytesIO(picture.data)))
        return ((rgb[..., 0] > 200) & (rgb[..., 1:] < 60).all(axis=2)).any()

    since = max((it.last_seen for it in robot.recall("").objects), key=lambda it: it.sec)
    assert len(changes(since=since).not_seen_again) == 3
    while not (reply := changes(since=since)).changes:
        for pose in AGAIN:
            robot.show([MUG, OTHER_MUG], pose)
            robot.node.status()
    (gone,) = reply.changes
    assert (gone.kind, gone.object.name, gone.object.room) == (Change.GONE, "apple", "kitchen")
    assert (gone.at.sec > since.sec, is_red(gone.before), is_red(gone.after)) == (True, True, False)
    assert reply.message.startswith("0 appeared, 1 gone, 0 moved")
    assert not changes(since=since, with_pictures=False).changes[0].before.data
    assert changes(since=since, room="hall").changes == changes(until=since).changes == []
    for reply in (changes(room="attic"), changes(since=since, until=Time(sec=1))):
        assert (reply.success, reply.error_code) == (False, Changes.Response.BAD_REQUEST)


def test_a_correction_reaches_recalls_and_live_results_until_it_is_undone(robot):
    def correct(kind, value=""):
        return robot.node.call(Correct, "correct", id=apple.id, kind=kind, value=value)

    def found():
        accepted = robot.node.reply_to(robot.show([APPLE], THERE[1]), robot.node.accepted)
        return len(robot.recall("apple").objects), len(accepted.detections)

    robot.node.set_target("apple")
    (apple,) = robot.recall("apple").objects
    assert correct(Correct.Request.IS_NOT, "apple").message == f"object {apple.id} is not 'apple'"
    assert found() == (0, 0)
    assert correct(Correct.Request.UNDO).success
    assert found() == (1, 1)
    for reply in (correct("was", "apple"), correct("is"), correct("same_as", "t1")):
        assert (reply.success, reply.error_code) == (False, Correct.Response.BAD_REQUEST)
