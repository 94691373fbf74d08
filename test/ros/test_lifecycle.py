"""Start, transitions and stop, over real DDS."""

import signal
import threading

import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from support.fakes import fake_finder, scene
from support.llm_server import HANG, fake_llm
from support.nodes import client_node, image_message, labels, running_node, wait_until
from support.robot import Goal, finder_client
from zsoc_ros.srv import SetTarget

from zsoc_ros.ros.loader import FinderLoader
from zsoc_ros.ros.parameters import LiveSettings, as_parameter

APPLE = scene(("apple", (10, 20, 50, 70)))


def test_requests_and_settings_made_while_the_models_load_wait_for_them(steered, tmp_path):
    (tmp_path / "hold_load").touch()
    with running_node(env=steered, target="mug") as node:
        request = node.start_call(SetTarget, "set_target", label="apple")
        assert node.set_parameter("alpha", 0.0).successful
        node.status("loading the models; last step: Converting the colours")
        assert not request.done()
        (tmp_path / "hold_load").unlink()
        wait_until(request.done)
        assert request.result().success
        image = image_message(APPLE)
        assert labels(node.show(image)) == ["apple"]
        decision = node.reply_to(image, node.decisions).decisions[0]
        assert decision.similarity_threshold == pytest.approx(0.8)


def test_without_autostart_it_follows_the_transitions():
    with running_node(autostart=False) as node:
        node.status("'configure'")
        assert "not configured" in node.set_target("apple").message
        assert node.transition("configure")
        assert node.set_target("apple", min_score=0.75).success
        assert node.transition("activate")
        assert not node.transition("activate")
        assert labels(node.show(APPLE)) == ["apple"]

        assert node.transition("deactivate")
        wait_until(lambda: not node.camera.get_subscription_count())
        assert node.transition("activate")
        assert labels(node.show(APPLE)) == ["apple"]

        for _ in range(10):
            assert all(map(node.transition, ("deactivate", "cleanup", "configure", "activate")))
        assert labels(node.show(APPLE)) == ["apple"]
        assert "Traceback" not in node.log
        revision = node.set_target("mug", add=True).revision
        wait_until(lambda: node.targets[-1].revision == revision)
        assert [each.min_score for each in node.targets[-1].targets] == [0.75, 0]


def test_a_setting_that_comes_just_as_the_load_ends_is_not_lost(monkeypatch):
    finder = fake_finder()
    retune = finder.retune

    def retune_and_be_overtaken(settings):
        retune(settings)
        setter.start()
        setter.join(0.2)

    monkeypatch.setattr("zsoc_ros.ros.loader.Finder", lambda _: finder)
    monkeypatch.setattr(finder, "retune", retune_and_be_overtaken)
    with client_node("/overtaken") as node:
        settings = LiveSettings(node, lambda new, _: loader.finder and retune(new))
        settings.record(guard=False, fixed_threshold=0.8)
        loader = FinderLoader(node, settings)
        setter = threading.Thread(target=node.set_parameters, args=[[as_parameter("alpha", 0.1)]])
        assert loader.load()
        setter.join()
    assert finder.settings.alpha == 0.1


def test_a_failed_load_can_be_tried_again(steered, tmp_path):
    (tmp_path / "fail_load").touch()
    with running_node(env=steered, target="apple") as node:
        node.status("the test broke the load")
        (tmp_path / "fail_load").unlink()
        assert node.transition("configure")
        assert node.transition("activate")
        assert labels(node.show(APPLE)) == ["apple"]


def test_loose_parameters_work_and_a_misspelt_one_is_named():
    with running_node(target="apple", negatives=[], alpha=1, min_scor=0.3) as node:
        assert labels(node.show(APPLE)) == ["apple"]
        assert "'min_scor' is unknown and ignored; did you mean 'min_score'?" in node.log


def test_a_bad_parameter_ends_the_start_with_its_cause():
    with running_node(alpha=7) as node:
        assert node.process.wait(60) == 2
        assert "alpha must be a number from 0 to 1" in node.log
        assert "Traceback" not in node.log


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_though_inference_and_the_llm_hang(steered, tmp_path, number):
    (tmp_path / "hold_frames").touch()
    with (
        fake_llm(HANG) as llm,
        running_node(env=steered, llm_url=llm.url, llm_timeout_s=600) as node,
    ):
        node.set_target("apple", negatives=["pear"])
        wait_until(node.camera.get_subscription_count)
        node.camera.publish(image_message(APPLE))
        node.start_call(SetTarget, "set_target", label="mug")
        wait_until(lambda: llm.requests and (tmp_path / "holding_frames").exists())
        node.process.send_signal(number)
        assert node.process.wait(30) == 0
        assert "Traceback" not in node.log


def test_the_node_answers_while_a_lifecycle_manager_configures_it(steered, tmp_path):
    (tmp_path / "hold_load").touch()
    with running_node(env=steered, autostart=False) as node:
        configure = Transition(id=Transition.TRANSITION_CONFIGURE)
        configuring = node.start_call(ChangeState, "change_state", transition=configure)
        node.status("loading the models")
        goal = Goal(finder_client(node), "apple")
        goal.handle.cancel_goal_async()
        assert goal.outcome()[1].error_msg == "cancelled"
        (tmp_path / "hold_load").unlink()
        wait_until(configuring.done)
        assert configuring.result().success


def test_a_request_that_a_cleanup_overtakes_is_refused():
    with fake_llm(HANG) as llm, running_node(llm_url=llm.url, llm_timeout_s=600) as node:
        request = node.start_call(SetTarget, "set_target", label="mug")
        wait_until(lambda: llm.requests)
        assert all(map(node.transition, ("deactivate", "cleanup", "configure")))
        wait_until(request.done, "the reply")
        assert not request.result().success
        assert "cleaned up" in request.result().message
        assert not any(message.targets for message in node.targets)


def test_a_stored_label_that_is_refused_stops_neither_a_goal_nor_a_second_configure(tmp_path):
    (tmp_path / "targets.yaml").write_text(
        "targets: [{label: backpack on the floor}, {label: apple}]"
    )
    with running_node(targets_file=str(tmp_path / "targets.yaml")) as node:
        assert node.call(SetTarget, "set_target", label="mug", add=True).success
        client = finder_client(node)
        running = Goal(client, "mug").has_seen(0)
        assert "on the floor" in Goal(client, "backpack on the floor").outcome()[1].error_msg
        assert not running.reply.done()
        assert all(map(node.transition, ("deactivate", "cleanup", "configure", "activate")))
        assert labels(node.show(APPLE)) == ["apple"]
