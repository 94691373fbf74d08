"""Labels that name a room, on the topics and in goals, over real DDS."""

import pytest
from support.nodes import labels, running_node, wait_until
from support.robot import OWN_TF, Goal, finder_client, xyz
from support.room import thing
from support.rover import Rover
from zsoc_ros.action import FindObject

from zsoc_ros.geometry.rooms import write_rooms

ROOMS = {
    "hall": [[-2, -3], [2.5, -3], [2.5, 3], [-2, 3]],
    "kitchen": [[2.5, -3], [6, -3], [6, 3], [2.5, 3]],
}
IN_THE_HALL, IN_THE_KITCHEN = thing("mug", 2, 0.5), thing("mug", 3, -0.4)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("rooms") / "rooms.yaml"


@pytest.fixture(scope="module")
def running(path):
    with running_node(rooms_file=str(path), target_frame="map", ros_args=OWN_TF) as node:
        yield Rover(node)


@pytest.fixture
def robot(running, path):
    write_rooms(path, ROOMS)
    return running


def outcome(robot, blocks, label, **fields):
    goal = Goal(finder_client(robot.node), label, **fields)
    while not goal.reply.done():
        count = len(goal.feedback)
        robot.show(blocks, (0, 0, 0))
        wait_until(lambda count=count: len(goal.feedback) > count or goal.reply.done())
    return goal.outcome()[1]


def test_only_what_is_in_the_room_is_published_and_a_removed_room_is_reported(robot, path):
    node = robot.node
    assert "(hall, kitchen)" in node.set_target("mug in the attic").message
    assert "in the room 'kitchen'" in node.set_target("mug in the kitchen").message
    image = robot.show([IN_THE_HALL, IN_THE_KITCHEN], (0, 0, 0))
    assert labels(node.reply_to(image, node.accepted)) == ["mug in the kitchen"]
    decisions = node.reply_to(image, node.decisions).decisions
    assert ("other_room", "hall") in [(it.reason, it.rival) for it in decisions]

    write_rooms(path, {"hall": ROOMS["hall"]})
    node.status("the room of 'mug in the kitchen' is there no more; the rooms are: hall")
    path.write_text("hall: [")
    node.status("the rooms stay as they were")


def test_a_goal_returns_the_object_in_its_room_or_says_where_it_saw_one(robot):
    found = outcome(robot, [IN_THE_HALL, IN_THE_KITCHEN], "mug in the kitchen")
    assert xyz(found.pose.pose.position)[:2] == pytest.approx((2.9, -0.4), abs=0.1)
    missed = outcome(robot, [IN_THE_HALL], "mug in the kitchen", timeout_s=2.0)
    assert missed.error_code == FindObject.Result.NOT_FOUND
    assert "its best box was in the room 'hall'" in missed.error_msg
    refused = outcome(robot, [], "mug in the attic")
    assert refused.error_code == FindObject.Result.BAD_LABEL


def test_rooms_without_a_target_frame_are_refused(path):
    with running_node(rooms_file=str(path)) as node:
        assert "rooms_file needs a target_frame" in node.set_target("mug").message
