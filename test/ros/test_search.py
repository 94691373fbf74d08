"""`go_to_object` over real DDS: the search node, the zsoc node and a simulated robot."""

import math
import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

pytest.importorskip("nav2_msgs", reason="the search node needs Nav2's messages")

from geometry_msgs.msg import PoseStamped
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient
from support import room
from support.console import chromium, console_of, free_port, tab
from support.driving import room_map
from support.nodes import ROOT, on_executor, wait_until
from support.robot import xyz
from support.room import thing
from support.searching import searching
from zsoc_ros.action import GoToObject
from zsoc_ros.srv import NextPlace

Result = GoToObject.Result
MUG, MOVED, APPLE = thing("mug", 4, 0.3), thing("mug", 3.5, 2.9), thing("apple", 4, -0.6)
START, CRAWL_M_S, FAST_M_S = (0.0, 0.0, 0.0), 0.02, 4.0


@contextmanager
def in_the_room(folder, blocks, **options):
    """The caller may change `blocks`."""
    sensor = lambda pose: room.render(blocks, pose), room.INTRINSICS, room.camera_pose(0, 0, 0)
    robot = room_map(), START, *sensor, FAST_M_S
    with searching(robot, memory_file=str(folder / "memory.db"), **options) as rig:
        yield rig


def under_way(rig, label="mug", **fields):
    """Return a goal on which the robot is driving, too slowly to arrive."""
    rig.robot.pose, rig.robot.speed_m_s = START, CRAWL_M_S
    goal = rig.send(label=label, **fields)
    rig.film_until(lambda: rig.robot.is_driving or goal.reply.done(), "the robot to set off")
    assert not goal.reply.done(), goal.result().error_msg
    return goal


def test_it_finds_the_place_empty_goes_on_to_the_new_one_and_stops_at_a_cancel(tmp_path):
    with in_the_room(tmp_path, blocks := [MUG, APPLE]) as rig:
        rig.film_until(lambda: rig.node.figures()["memory_views"] != "0")
        blocks[0] = MOVED
        rig.robot.pose = 0.0, 0.0, math.pi
        result = (goal := rig.send(label="mug")).result()
        assert (result.error_code, result.error_msg) == (Result.FOUND, "")
        assert "is remembered there" in next(it.reason for it in goal.feedback if it.object_id)
        assert math.dist(rig.robot.goals[0][:2], MUG.centre[:2]) < 1.5
        assert result.checked[0].endswith("it is gone")
        assert math.dist(xyz(result.object.pose.pose.position), MOVED.centre) < 0.2
        assert math.dist(rig.robot.pose[:2], MOVED.centre[:2]) < 1.5
        assert (result.object.has_moved, len(result.object.picture.data) > 0) == (True, True)
        assert result.distance_m > 2

        (goal := under_way(rig, "apple")).cancel()
        assert (goal.result().error_code, rig.robot.is_driving) == (Result.CANCELLED, False)
        assert math.dist(rig.robot.pose[:2], START[:2]) < 1


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    console = {"console_port": free_port(), "console_drives": True}
    with in_the_room(tmp_path_factory.mktemp("search"), [MUG, APPLE], **console) as rig:
        yield rig


@pytest.fixture
def rig(shared):
    shared.robot.pose, shared.robot.speed_m_s, shared.robot.is_active = START, FAST_M_S, True
    return shared


def test_if_nav2_fails_it_tries_another_side(rig):
    rig.robot.failures_to_come = 1
    result = rig.send(label="mug").result()
    assert (result.error_code, result.checked[0].endswith("not reached")) == (Result.FOUND, True)
    assert math.dist(rig.robot.goals[-1][:2], rig.robot.goals[-2][:2]) > 0.5
    assert rig.send(id=result.object.id).result().object.id == result.object.id


def test_it_gives_up_on_a_nav2_that_refuses_everything(rig):
    rig.robot.is_active = False
    result = rig.send(label="mug").result()
    assert (result.error_code, "refused" in result.error_msg) == (Result.NO_NAVIGATION, True)
    assert result.object.label == "mug"


def test_a_new_goal_preempts_the_last_and_a_bad_one_does_not(rig):
    first = under_way(rig)
    for fields in ({"label": ""}, {"label": "mug", "timeout_s": -1.0}):
        assert rig.send(**fields).result().error_code == Result.BAD_GOAL
    assert rig.robot.is_driving
    second = rig.send(id="9999")
    assert (first.result().error_code, rig.robot.is_driving) == (Result.PREEMPTED, False)
    assert (second.result().error_code, "9999" in second.result().error_msg) == (
        Result.BAD_GOAL,
        True,
    )


def test_it_keeps_to_its_limits(rig):
    count = len(rig.robot.goals)
    result = rig.send(label="mug", max_distance_m=1.0).result()
    assert (result.error_code, len(rig.robot.goals)) == (Result.TOO_FAR, count)
    rig.robot.speed_m_s = CRAWL_M_S
    result = rig.send(label="mug", timeout_s=3.0).result()
    assert (result.error_code, rig.robot.is_driving) == (Result.TIMEOUT, False)


@pytest.mark.parametrize("has_set_off", [True, False])
def test_it_gives_way_to_an_operator(rig, has_set_off):
    rig.robot.speed_m_s, node, place = CRAWL_M_S, rig.node.client, PoseStamped()
    # Without a frame it stays at its first look.
    goal = under_way(rig) if has_set_off else rig.send(label="mug")
    place.header.frame_id, place.pose.position.x = "map", -1.0
    client = on_executor(node, ActionClient, node, NavigateToPose, "navigate_to_pose")
    wait_until(client.server_is_ready)
    on_executor(node, client.send_goal_async, NavigateToPose.Goal(pose=place))
    wait_until(goal.reply.done)
    assert goal.result().error_code == Result.PREEMPTED
    assert (rig.robot.is_driving, rig.robot.goals[-1]) == (True, (-1, 0, 0))
    rig.robot.speed_m_s = FAST_M_S
    wait_until(lambda: not rig.robot.is_driving)


def test_it_stops_when_the_camera_does(rig):
    goal = under_way(rig)
    wait_until(goal.reply.done)
    assert (goal.result().error_code, rig.robot.is_driving) == (Result.NO_PERCEPTION, False)
    assert "no frame" in goal.result().error_msg


def test_a_start_begins_a_new_search_though_its_id_is_the_last_ones(rig):
    def start(label):
        def reply():
            asked = rig.node.start_call(NextPlace, "next_place", label=label)
            rig.film_until(asked.done)
            return asked.result().advice != NextPlace.Response.CARRY_ON and asked.result()

        return wait_until(reply)

    replies = [start(it) for it in ("mug", "mug", "apple")]
    assert [(it.best.label, it.checked) for it in replies] == [
        ("mug", []),
        ("mug", []),
        ("apple", []),
    ]


def test_an_agent_sends_the_robot_and_follows_it(rig):
    console = console_of(rig.node)
    assert console.tool("go_to_object", label="apple").structured_content["state"] == "searching"
    rig.film_until(lambda: console("search_status")["state"] != "searching")
    assert console("search_status")["state"] == "found"
    assert math.dist(rig.robot.pose[:2], APPLE.centre[:2]) < 1.5


def test_a_person_sends_the_robot_from_the_page_and_stops_it(rig):
    rig.robot.speed_m_s, console = CRAWL_M_S, console_of(rig.node)
    rig.film_until(lambda: console("recall", label="mug")["objects"])
    with chromium() as browser, tab(browser) as page:
        page.goto(f"{console.address}#view=find&label=mug")
        page.get_by_role("button", name="Send the robot").first.click()
        rig.film_until(lambda: rig.robot.is_driving)
        page.get_by_role("button", name="Stop the robot").dispatch_event("click")
        rig.film_until(lambda: "Cancelled" in page.inner_text("#errand"))
        assert not rig.robot.is_driving


@contextmanager
def example(rig):
    command = [sys.executable, ROOT / "scripts" / "go_to_object", "mug"]
    command += ["--ros-args", "-r", f"__ns:={rig.node.namespace}"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **output) as client:
        try:
            yield client
        finally:
            client.kill()


def test_the_example_goes_there(rig):
    with example(rig) as client:
        rig.film_until(lambda: client.poll() is not None)
        assert (client.returncode, client.stdout.readlines()[-1][:7]) == (0, "at mug ")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_example_stops_the_robot(rig, number):
    rig.robot.speed_m_s = CRAWL_M_S
    with example(rig) as client:
        rig.film_until(lambda: rig.robot.is_driving)
        client.send_signal(number)
        rig.film_until(lambda: client.poll() is not None)
        assert (client.returncode, rig.robot.is_driving) == (1, False)
        assert "cancelled\n" in client.stdout.readlines()


def test_it_stops_when_the_zsoc_node_is_deactivated_or_hangs_or_at_ctrl_c(tmp_path):
    with in_the_room(tmp_path, [MUG], node_timeout_s=6.0) as rig:
        goal = under_way(rig)
        rig.node.transition("deactivate")
        assert (goal.result().error_code, rig.robot.is_driving) == (Result.NO_PERCEPTION, False)
        assert re.search("is (inactive|deactivating), and not active", goal.result().error_msg)
        rig.node.transition("activate")

        goal = under_way(rig)
        rig.node.process.send_signal(signal.SIGSTOP)
        wait_until(goal.reply.done)
        rig.node.process.send_signal(signal.SIGCONT)
        assert (goal.result().error_code, rig.robot.is_driving) == (Result.NO_PERCEPTION, False)
        assert "does not answer" in goal.result().error_msg

        goal = under_way(rig)
        rig.search_process.send_signal(signal.SIGINT)
        assert (goal.result().error_code, rig.robot.is_driving) == (Result.SHUT_DOWN, False)
        assert rig.search_process.wait(60) == 0


def test_it_stops_when_its_terminal_is_closed(tmp_path):
    with in_the_room(tmp_path, [MUG]) as rig:
        goal = under_way(rig)
        rig.search_process.send_signal(signal.SIGHUP)
        assert (goal.result().error_code, rig.robot.is_driving) == (Result.SHUT_DOWN, False)


def test_it_says_why_its_views_cannot_be_scanned(tmp_path, monkeypatch):
    monkeypatch.setenv("FAKE_MODELS", str(tmp_path))
    with in_the_room(tmp_path, [MUG]) as rig:
        (tmp_path / "fail_crops").write_text("out of memory")
        result = rig.send(label="mug", timeout_s=15.0).result()
        assert (result.error_code, rig.robot.goals) == (Result.NO_PERCEPTION, [])
        assert result.error_msg == "the memory fails: out of memory"
        (tmp_path / "fail_crops").unlink()
        assert rig.send(label="mug").result().error_code == Result.FOUND
