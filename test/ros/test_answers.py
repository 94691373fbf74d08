"""Every request gets a true answer: in a burst, after a fault, and at a cleanup or a signal."""

import signal
from contextlib import contextmanager

import pytest
from action_msgs.msg import GoalStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParameters, SetParametersAtomically
from rclpy.action import ActionClient
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger
from support.fakes import scene
from support.llm_server import HANG, fake_llm
from support.nodes import image_message, labels, on_executor, running_node, wait_until
from support.robot import Goal, finder_client
from zsoc_ros.action import FindObject
from zsoc_ros.srv import RemoveTarget, SetTarget, TeachTarget

from zsoc_ros.ros.rclpy_internals import REQUEST_QOS
from zsoc_ros.ros.requests.target_queue import MAX_BURST, MAX_WAITING

Result = FindObject.Result
APPLE = scene(("apple", (10, 20, 50, 70)))


def add(node, label):
    return node.start_call(SetTarget, "set_target", label=label, negatives=["pear"], add=True)


def teach(node):
    fields = {"label": "part", "images": [image_message(APPLE)], "distance": 0.5, "add": True}
    return node.start_call(TeachTarget, "teach_target", **fields)


def change_state(node, transition):
    return node.start_call(ChangeState, "change_state", transition=Transition(id=transition))


def replies(*calls):
    wait_until(lambda: all(call.done() for call in calls), "every reply", timeout_s=60)
    return [call.result() for call in calls]


@contextmanager
def holding(controls, work):
    """Yield a function that waits until the node is stuck in that work."""
    (controls / f"hold_{work}").touch()
    yield lambda: wait_until((controls / f"holding_{work}").exists, f"the {work}")
    (controls / f"hold_{work}").unlink()


@contextmanager
def busy_executor(node):
    """What is sent in the block piles up in DDS."""
    node.controls.joinpath("holding_tick").unlink(missing_ok=True)
    with holding(node.controls, "tick") as is_held:
        is_held()
        yield


@pytest.fixture
def node(steered, tmp_path):
    with running_node(env=steered) as node:
        node.controls = tmp_path
        node.wait_until_active()
        yield node


def deep_client(node):
    """The test's own garbage collector may pause for longer than ten replies take."""
    client = node.client.create_client(SetTarget, "zsoc/set_target", qos_profile=REQUEST_QOS)
    wait_until(client.service_is_ready)
    replies(client.call_async(SetTarget.Request()))
    return client


def test_sixty_requests_at_once_are_all_carried_out_in_order(node):
    client, wanted = deep_client(node), [f"thing {number}" for number in range(60)]
    with busy_executor(node):
        calls = [client.call_async(SetTarget.Request(label=each, add=True)) for each in wanted]
    assert all(reply.success for reply in replies(*calls))
    wait_until(lambda: node.targets[-1].revision == calls[-1].result().revision)
    assert [each.label for each in node.targets[-1].targets] == wanted


def test_a_burst_over_the_limits_is_answered_with_refusals(node):
    client, request = deep_client(node), SetTarget.Request(label="mug", negatives=["pear"])
    with holding(node.controls, "texts"):
        with busy_executor(node):
            calls = [client.call_async(request) for _ in range(MAX_BURST + 200)]
        refusals = replies(*calls[MAX_WAITING:])
    assert all(reply.success for reply in replies(*calls[:MAX_WAITING]))
    assert not any(reply.success for reply in refusals)
    assert "requests are waiting" in refusals[0].message


def test_every_goal_of_a_burst_gets_its_result(node):
    queues = {f"{name}_service_qos_profile": REQUEST_QOS for name in ("goal", "result")}
    client = ActionClient(node.client, FindObject, "zsoc/find_object", **queues)
    wait_until(client.server_is_ready)
    Goal(client, "").outcome()
    goal = FindObject.Goal(label="mug", negatives=["pear"], timeout_s=0.1)
    with busy_executor(node):
        sent = [on_executor(node.client, client.send_goal_async, goal) for _ in range(60)]
    handles = replies(*sent)
    with busy_executor(node):
        asked = [on_executor(node.client, each.get_result_async) for each in handles]
    codes = [reply.result.error_code for reply in replies(*asked)]
    assert set(codes[:-1]) <= {Result.PREEMPTED, Result.NO_IMAGES}
    assert codes[-1] == Result.NO_IMAGES


def test_requests_to_different_services_keep_their_order(node):
    def set_parameter(label):
        given = [Parameter("target", value=label).to_parameter_msg()]
        return node.start_call(SetParameters, "set_parameters", parameters=given)

    def clear():
        return node.start_call(Trigger, "clear_targets")

    def remove(label):
        return node.start_call(RemoveTarget, "remove_target", label=label)

    def adds():
        return [add(node, f"thing {number}") for number in range(8)]

    def targets_after(send):
        with busy_executor(node):
            calls = send()
        assert all(getattr(reply, "success", True) for reply in replies(*calls))
        revision = node.set_target("last", negatives=["pear"], add=True).revision
        wait_until(lambda: node.targets[-1].revision == revision)
        return [each.label for each in node.targets[-1].targets[:-1]]

    # A client that is not yet matched could only be late.
    replies(add(node, "mug"), teach(node), remove("mug"), set_parameter("mug"), clear())
    assert targets_after(lambda: [*adds(), clear()]) == []
    assert targets_after(lambda: [*adds(), set_parameter("mug")]) == ["mug"]
    assert targets_after(
        lambda: [*adds(), clear(), teach(node), add(node, "a"), add(node, "b"), remove("a")]
    ) == ["part", "b"]


def test_a_request_on_which_rclpy_raises_is_answered(node):
    given = Parameter("target", value="mug").to_parameter_msg()
    given.value.type = 99
    call = node.start_call(SetParametersAtomically, "set_parameters_atomically", parameters=[given])
    wait_until(call.done, "the reply", timeout_s=15)
    assert not call.result().result.successful
    assert "99 is not a valid" in node.log
    assert node.set_parameter("target", "mug").successful


@pytest.mark.parametrize("words", ["", "the model overflows in this precision"])
def test_a_fault_of_the_encoder_is_not_blamed_on_the_label(node, words):
    client = finder_client(node)
    (node.controls / "fail_texts").write_text(words)
    _, result = Goal(client, "mug").outcome()
    assert result.error_code == Result.NOT_ACTIVE
    assert (words or "the test broke the texts") in result.error_msg
    assert (words or "the test broke the texts") in node.set_target("mug").message
    (node.controls / "fail_texts").unlink()
    assert Goal(client, "mug", timeout_s=0.1).outcome()[1].error_code == Result.NO_IMAGES


def test_a_goal_that_times_out_while_inference_fails_does_not_say_not_found(node):
    wait_until(node.camera.get_subscription_count)
    goal = Goal(finder_client(node), "mug", timeout_s=5.0).has_seen(0)
    node.camera.publish(image_message(APPLE))
    goal.has_seen(1)
    (node.controls / "fail_frames").write_text("the GPU is lost")
    wait_until(lambda: node.camera.publish(image_message(APPLE)) or goal.reply.done())
    _, result = goal.outcome()
    assert result.error_code == Result.NOT_ACTIVE
    assert "the GPU is lost" in result.error_msg


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_answers_the_open_goal_and_the_waiting_requests(node, number):
    client, goal = deep_client(node), Goal(finder_client(node), "mug").has_seen(0)
    with holding(node.controls, "crops") as is_held:
        calls = [teach(node)]
        is_held()
        calls += [client.call_async(SetTarget.Request(label="mug")) for _ in range(30)]
        node.process.send_signal(number)
        assert node.process.wait(30) == 0
    status, result = goal.outcome()
    assert (status, result.error_code) == (GoalStatus.STATUS_ABORTED, Result.NOT_ACTIVE)
    answers = {(reply.success, reply.message) for reply in replies(*calls)}
    assert answers == {(False, result.error_msg)} == {(False, "the node is shutting down")}
    assert "Traceback" not in node.log


def test_a_signal_answers_those_who_wait_for_the_models(steered, tmp_path):
    with holding(tmp_path, "load") as is_held, running_node(env=steered, autostart=False) as node:
        configuring = change_state(node, Transition.TRANSITION_CONFIGURE)
        is_held()
        request, goal = add(node, "mug"), Goal(finder_client(node), "mug")
        node.process.terminate()
        assert node.process.wait(30) == 0
        assert [reply.success for reply in replies(configuring, request)] == [False, False]
        assert goal.outcome()[1].error_code == Result.NOT_ACTIVE


def start_goal(node):
    Goal(finder_client(node), "mug")


def start_frame(node):
    node.set_target("apple")
    wait_until(node.camera.get_subscription_count)
    node.camera.publish(image_message(APPLE))


@pytest.mark.parametrize(
    ("start", "work"), [(teach, "crops"), (start_goal, "texts"), (start_frame, "frames")]
)
def test_a_cleanup_frees_the_models_that_were_at_work(node, start, work):
    with holding(node.controls, work) as is_held:
        call = start(node)
        is_held()
        assert node.transition("deactivate")
        cleanup = change_state(node, Transition.TRANSITION_CLEANUP)
        node.status("'configure'")
        if call:
            assert "cleaned up" in replies(call)[0].message
        assert not cleanup.done()
    assert replies(cleanup)[0].success
    assert (node.controls / "frees").read_text() == "free\n"
    assert all(map(node.transition, ("configure", "activate")))
    assert node.set_target("apple").success
    assert labels(node.show(APPLE)) == ["apple"]


def test_work_that_outlasts_a_cleanup_frees_the_models_when_it_ends(steered, tmp_path):
    (tmp_path / "impatient").touch()
    with running_node(env=steered) as node:
        node.wait_until_active()
        with holding(tmp_path, "crops") as is_held:
            teach(node)
            is_held()
            assert all(map(node.transition, ("deactivate", "cleanup")))
            assert "will be freed when that ends" in node.log
            assert not (tmp_path / "frees").exists()
        wait_until((tmp_path / "frees").exists, "the models to be freed", timeout_s=60)


def test_an_abandoned_call_to_the_llm_does_not_keep_the_models(steered, tmp_path):
    with (
        fake_llm(HANG) as llm,
        running_node(env=steered, llm_url=llm.url, llm_timeout_s=600) as node,
    ):
        node.start_call(SetTarget, "set_target", label="mug")
        wait_until(lambda: llm.requests)
        assert all(map(node.transition, ("deactivate", "cleanup")))
        assert (tmp_path / "frees").exists()
