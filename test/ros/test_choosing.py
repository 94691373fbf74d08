"""Which of several objects a goal returns. The frames' results are made up."""

from types import SimpleNamespace

import pytest
from std_msgs.msg import Header
from support.fakes import fake_finder
from zsoc_ros.action import FindObject

from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import Geometry
from zsoc_ros.core.results import Decision, Result, SeenObject
from zsoc_ros.ros.inputs.positions import LocatedResult
from zsoc_ros.ros.requests import action

FIRST, SURER = Box(0, 0, 20, 20), Box(100, 0, 120, 20)


def mug(box, score, reason="accepted", range_m=None):
    placed = {"position": (0.0, 0.0, range_m), "size": (0.1,) * 3} if range_m else {}
    decision = Decision("mug", reason, score, 0.9, 0, 0, "")
    return SeenObject(box, (decision,), "cup", id=str(box), **placed)


def new_goal(label="mug", filming=()):
    request = FindObject.Goal(label=label)
    handle = SimpleNamespace(request=request, publish_feedback=lambda _feedback: None)
    goal = action.Goal(
        handle,
        lambda: None,
        SimpleNamespace(planner=lambda: None),
        SimpleNamespace(filming=lambda: filming),
    )
    goal.prepare(fake_finder())
    return goal


@pytest.fixture
def goal():
    return new_goal()


def show(goal, *objects, count=1, camera=""):
    for _ in range(count):
        assert not goal.result.done()
        located = LocatedResult(Result(160, 120, 0, 0, objects), "", Geometry(), "")
        goal.add(camera, Header(), 3, (), located)


def found_x(goal):
    assert goal.result.result().error_code == FindObject.Result.FOUND
    return goal.result.result().detection.bbox.center.position.x


def test_the_surest_is_returned_and_not_the_first_to_be_confirmed(goal):
    show(goal, mug(FIRST, 0.91), mug(SURER, 0, "pending"), count=3)
    show(goal, mug(FIRST, 0.91), mug(SURER, 0.99), count=3)
    assert found_x(goal) == 110


def test_a_less_sure_object_is_not_waited_for(goal):
    show(goal, mug(FIRST, 0.95), count=2)
    show(goal, mug(FIRST, 0.95), mug(SURER, 0.91))
    assert found_x(goal) == 10


def test_a_box_that_stays_pending_delays_the_find_by_confirm_frames(goal):
    show(goal, mug(FIRST, 0.91), mug(SURER, 0, "pending"), count=6)
    assert found_x(goal) == 10


def test_what_was_confirmed_is_returned_if_the_frames_stop(goal, monkeypatch):
    monkeypatch.setattr(action, "_LONGEST_CHOICE_S", 0.0)
    show(goal, mug(FIRST, 0.91), mug(SURER, 0, "pending"), count=3)
    goal.check_timeout()
    assert found_x(goal) == 10


@pytest.mark.parametrize(
    ("label", "first", "better"),
    [
        ("mug", mug(FIRST, 0.91), mug(SURER, 0.99)),
        ("mug", mug(FIRST, 0.99), mug(SURER, 0.91, range_m=2.0)),
        ("nearest mug", mug(FIRST, 0.99, range_m=3.0), mug(SURER, 0.91, range_m=2.0)),
        ("farthest mug", mug(FIRST, 0.99, range_m=2.0), mug(SURER, 0.91, range_m=3.0)),
    ],
)
def test_another_cameras_better_object_is_waited_for(label, first, better):
    goal = new_goal(label, filming=("front", "rear"))
    show(goal, first, count=3, camera="front")
    show(goal, better, count=3, camera="rear")
    assert found_x(goal) == 110


def test_a_camera_with_nothing_better_is_heard_once_and_a_dead_one_never():
    goal = new_goal(filming=("front", "rear"))
    show(goal, mug(FIRST, 0.95), count=3, camera="front")
    show(goal, mug(SURER, 0.91), camera="rear")
    assert found_x(goal) == 10


def test_frames_of_different_cameras_do_not_add_up_to_a_confirmation(goal):
    for camera in ("front", "rear") * 2:
        show(goal, mug(FIRST, 0.95), camera=camera)
    assert not goal.result.done()
