"""Every outcome of the action, over real DDS."""

import math
import os

import pytest
from action_msgs.msg import GoalStatus
from support.fakes import scene
from support.llm_server import HANG, fake_llm
from support.nodes import image_message, labels, running_node, wait_until
from support.robot import Goal, finder_client
from zsoc_ros.action import FindObject

Result = FindObject.Result
ABORTED = GoalStatus.STATUS_ABORTED
BOTH = scene(("apple", (10, 10, 40, 40)), ("mug", (100, 60, 140, 100)))
APPLE = scene(("apple", (10, 10, 40, 40)))


@pytest.fixture(scope="module")
def controls(tmp_path_factory):
    return tmp_path_factory.mktemp("controls")


@pytest.fixture(scope="module")
def llm():
    with fake_llm(HANG) as server:
        yield server


@pytest.fixture(scope="module")
def node(controls, llm):
    env = {**os.environ, "FAKE_MODELS": str(controls)}
    with running_node(env=env, llm_url=llm.url, llm_timeout_s=600) as node:
        wait_until(node.camera.get_subscription_count)
        yield node


@pytest.fixture(scope="module")
def client(node):
    return finder_client(node)


def show(node, goal, *pictures):
    before = goal.feedback[-1].frame_count
    for count, picture in enumerate(pictures, start=before + 1):
        node.camera.publish(image := image_message(picture))
        goal.has_seen(count)
    return image


def ending(goal):
    status, result = goal.outcome()
    return status, result.error_code


def test_it_is_found_on_the_third_frame_in_a_row_with_no_standing_target(node, client):
    goal = Goal(client, "mug").has_seen(0)
    last = show(node, goal, APPLE, BOTH, BOTH, APPLE, BOTH, BOTH, BOTH)
    status, result = goal.outcome()
    assert (status, result.error_code) == (GoalStatus.STATUS_SUCCEEDED, Result.FOUND)
    assert result.detection.header == last.header
    assert result.detection.results[0].hypothesis.class_id == "mug"
    assert result.detection.bbox.center.position.x == 120
    assert not result.has_pose
    assert not result.has_approach_pose
    assert f"nothing publishes Image on {node.namespace}/depth" in result.error_msg
    scores = [each.best_score for each in goal.feedback]
    assert scores[1] < 0.5 < scores[2] == scores[4]


TWO_MUGS = scene(("mug", (10, 10, 40, 40)), ("mug", (100, 60, 140, 100)))


@pytest.mark.parametrize(("label", "x"), [("leftmost mug", 25), ("the largest mug", 120)])
def test_the_labels_choice_is_returned(node, client, label, x):
    goal = Goal(client, label).has_seen(0)
    show(node, goal, TWO_MUGS, TWO_MUGS, TWO_MUGS)
    assert goal.outcome()[1].detection.bbox.center.position.x == x


def test_a_phrase_that_is_not_understood_is_refused_and_pre_empts_nothing(node, client):
    goal = Goal(client, "mug").has_seen(0)
    result = Goal(client, "mug between two apples").outcome()[1]
    assert result.error_code == Result.BAD_LABEL
    assert "'between two apples'" in result.error_msg
    show(node, goal, BOTH, BOTH, BOTH)
    assert goal.outcome()[1].error_code == Result.FOUND


def test_set_target_says_how_a_phrase_was_read(node):
    reply = node.set_target("nearest red mug on a table", negatives=["pear"])
    assert "read as 'mug', red, on 'table', the nearest in view" in reply.message
    refusal = node.set_target("not a mug", negatives=["pear"])
    assert (refusal.success, refusal.revision) == (False, reply.revision)
    assert "'not a mug' in the label is not understood" in refusal.message


def test_the_standing_targets_are_not_disturbed(node, client):
    revision = node.set_target("apple", negatives=["pear"]).revision
    goal = Goal(client, "mug").has_seen(0)
    last = show(node, goal, BOTH, BOTH, BOTH)
    assert ending(goal)[1] == Result.FOUND
    assert labels(node.reply_to(last, node.accepted)) == ["apple"]
    assert node.reply_to(last, node.decisions).revision == revision


def test_a_frame_from_before_the_goal_does_not_count(node, client, controls):
    node.set_target("apple", negatives=["pear"])
    (controls / "hold_frames").touch()
    node.camera.publish(early := image_message(BOTH))
    wait_until((controls / "holding_frames").exists)
    goal = Goal(client, "mug").has_seen(0)
    (controls / "hold_frames").unlink()
    node.reply_to(early, node.accepted)
    show(node, goal, APPLE)
    assert goal.feedback[-1].best_score < 0.5
    goal.handle.cancel_goal_async()
    goal.outcome()


def test_not_found_and_no_images_are_told_apart(node, client):
    goal = Goal(client, "mug", timeout_s=1.5).has_seen(0)
    wait_until(lambda: node.camera.publish(image_message(APPLE)) or goal.reply.done())
    assert ending(goal) == (ABORTED, Result.NOT_FOUND)

    node.status("no images")
    goal = Goal(client, "mug", timeout_s=0.2)
    assert ending(goal) == (ABORTED, Result.NO_IMAGES)
    assert f"{node.namespace}/image" in goal.outcome()[1].error_msg


def test_cancelling_ends_a_call_to_the_llm(node, client, llm):
    goal = Goal(client, "mug", negatives=[])
    wait_until(lambda: llm.requests)
    goal.handle.cancel_goal_async()
    assert ending(goal) == (GoalStatus.STATUS_CANCELED, Result.CANCELLED)
    # Targets are made one at a time, so this one would wait for a call that went on.
    assert ending(Goal(client, "mug", timeout_s=0.1))[1] == Result.NO_IMAGES


def test_a_good_goal_pre_empts_and_a_bad_one_does_not(node, client):
    first = Goal(client, "cucumber").has_seen(0)
    for label, fields, cause in (
        (" ", {}, "empty"),
        ("pear", {}, "its own negatives"),
        ("mug", {"timeout_s": -1.0}, "timeout_s"),
        ("mug", {"standoff_m": math.nan}, "standoff_m"),
    ):
        bad = Goal(client, label, **fields)
        assert ending(bad) == (ABORTED, Result.BAD_LABEL)
        assert cause in bad.outcome()[1].error_msg
    show(node, first, BOTH)
    second = Goal(client, "mug").has_seen(0)
    assert ending(first) == (ABORTED, Result.PREEMPTED)
    show(node, second, BOTH, BOTH, BOTH)
    assert ending(second)[1] == Result.FOUND


def test_deactivating_ends_a_goal_and_an_inactive_node_refuses_one(node, client):
    goal = Goal(client, "mug").has_seen(0)
    assert node.transition("deactivate")
    assert ending(goal) == (ABORTED, Result.NOT_ACTIVE)
    assert ending(Goal(client, "mug")) == (ABORTED, Result.NOT_ACTIVE)
    assert node.transition("activate")
    assert "Traceback" not in node.log


def test_a_goal_waits_for_the_models_and_the_whole_frame_is_no_find(steered, tmp_path):
    (tmp_path / "hold_load").touch()
    with running_node(env=steered, detector="none", min_score=0.05) as node:
        goal = Goal(finder_client(node), "apple")
        node.status("loading the models")
        (tmp_path / "hold_load").unlink()
        node.set_target("apple")
        wait_until(node.camera.get_subscription_count)
        last = show(node, goal.has_seen(0), *[APPLE] * 4)
        assert labels(node.reply_to(last, node.accepted)) == ["apple"]
        assert not goal.reply.done()
