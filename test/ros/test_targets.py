"""Changes of target and of settings, over real DDS."""

import os
import threading

import pytest
from rcl_interfaces.srv import SetParameters, SetParametersAtomically
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger
from support.fakes import scene
from support.llm_server import HANG, Held, fake_llm
from support.nodes import image_message, labels, running_node, wait_until
from zsoc_ros.srv import RemoveTarget, SetTarget

BOTH = scene(("apple", (10, 10, 40, 40)), ("mug", (100, 60, 140, 100)))


@pytest.fixture(scope="module")
def node():
    with running_node() as remote:
        yield remote


def latched_labels(node, revision):
    message = wait_until(lambda: [each for each in node.targets if each.revision == revision])[0]
    return [target.label for target in message.targets]


def as_messages(**values):
    return [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]


def test_targets_are_added_removed_and_cleared(node):
    node.set_target("apple")
    added = node.set_target("mug", negatives=["vase", "Vase", "jug"], add=True, min_score=0.25)
    assert (added.source, added.negatives) == ("given", ["vase", "jug"])
    assert latched_labels(node, added.revision) == ["apple", "mug"]
    assert node.targets[-1].targets[1].min_score == 0.25
    assert "no effect" not in added.message
    assert labels(node.show(BOTH)) == ["apple", "mug"]

    removed = node.call(RemoveTarget, "remove_target", label="Apple")
    assert removed.revision == added.revision + 1
    assert labels(node.show(BOTH)) == ["mug"]
    missing = node.call(RemoveTarget, "remove_target", label="apple")
    assert (missing.success, missing.revision) == (False, removed.revision)
    assert "the targets are: mug" in missing.message

    assert node.call(Trigger, "clear_targets").success
    before = node.figures()
    node.camera.publish(image_message(BOTH))
    wait_until(lambda: node.figures()["frames_received"] != before["frames_received"])
    assert node.figures()["frames_processed"] == before["frames_processed"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"label": " "}, "empty"),
        ({"label": "x" * 10_000}, "10000 characters"),
        ({"label": "mug", "min_score": 90.0}, "from 0 to 1"),
        ({"label": "mug", "min_score": float("nan")}, "from 0 to 1"),
        ({"label": "mug", "negatives": ["Mug"]}, "its own negatives"),
    ],
)
def test_a_refused_request_keeps_the_old_target(node, fields, cause):
    revision = node.set_target("apple").revision
    reply = node.set_target(**fields)
    assert (reply.success, reply.revision) == (False, revision)
    assert cause in reply.message
    assert labels(node.show(BOTH)) == ["apple"]


def test_the_target_parameter_works_like_the_service(node):
    revision = node.set_target("apple", negatives=["pear"]).revision
    assert (node.get_parameter("target"), node.get_parameter("negatives")) == ("apple", ["pear"])

    assert node.set_parameter("target", "mug").successful
    assert latched_labels(node, revision + 1) == ["mug"]
    assert node.targets[-1].targets[0].source == "lexicon"
    assert labels(node.show(BOTH)) == ["mug"]

    for step, negatives in enumerate((["vase", "jug"], "vase, jug"), start=2):
        assert node.set_parameter("negatives", negatives).successful
        assert latched_labels(node, revision + step) == ["mug"]
        assert node.targets[-1].targets[0].negatives == ["vase", "jug"]

    assert not node.set_parameter("target", "x" * 500).successful
    assert not node.set_parameter("negatives", ["mug"]).successful
    assert node.get_parameter("target") == "mug"


def test_negatives_that_come_before_their_target_in_one_request_are_kept(node):
    revision = node.set_target("apple").revision
    # In the order of `ros2 param dump`.
    given = as_messages(negatives=["vase"], target="mug")
    reply = node.call(SetParameters, "set_parameters", parameters=given)
    assert all(each.successful for each in reply.results)
    assert latched_labels(node, revision + 2) == ["mug"]
    assert node.targets[-1].targets[0].negatives == ["vase"]


def test_nothing_of_a_refused_atomic_change_is_applied(node):
    node.set_target("apple")
    given = as_messages(fixed_threshold=1.0, alpha=0.0, target="mug", negatives=["mug"])
    reply = node.call(SetParametersAtomically, "set_parameters_atomically", parameters=given)
    assert not reply.result.successful
    node.show(image := image_message(BOTH))
    assert node.reply_to(image, node.decisions).decisions[0].similarity_threshold < 0.9


def test_a_setting_takes_effect_or_is_refused(node):
    def threshold():
        image = image_message(BOTH)
        node.show(image)
        return node.reply_to(image, node.decisions).decisions[0].similarity_threshold

    node.set_target("apple")
    assert node.set_parameter("alpha", 0).successful
    assert threshold() == pytest.approx(0.8)
    assert "from 0 to 1" in node.set_parameter("alpha", 1.5).reason
    assert "one of" in node.set_parameter("rule", "best").reason
    for name in ("model", "detector", "llm_url", "cache_dir", "template"):
        assert "read-only" in node.set_parameter(name, "http://127.0.0.1/{}").reason
    assert threshold() == pytest.approx(0.8)
    assert node.set_parameter("alpha", 0.5).successful
    assert threshold() != pytest.approx(0.8, abs=0.01)


def test_the_guard_decides_unless_it_is_turned_off(node):
    def reasons():
        node.show(image := image_message(BOTH))
        decisions = node.reply_to(image, node.decisions).decisions
        return [(each.reason, each.localized) for each in decisions]

    node.set_target("apple")
    assert reasons() == [("accepted", True), ("guard", True), ("guard", False)]
    node.set_target("apple", min_score=1.0)
    assert reasons()[0] == ("guard", True)
    assert node.set_parameter("guard", False).successful
    assert reasons() == [("accepted", True), ("rule", True)]
    assert "min_score has no effect" in node.set_target("apple", min_score=0.25).message
    assert "no effect" in node.set_parameter("min_score", 0.5).reason
    assert node.set_parameter("guard", True).successful


def test_without_a_calibration_the_rule_decides_and_needs_its_threshold():
    with running_node(target="apple", calibration="", fixed_threshold=0.8) as node:
        assert labels(node.show(BOTH)) == ["apple"]
        assert "has no fitted guard" in node.log
        assert "zsoc calibrate" in node.set_parameter("fixed_threshold", "auto").reason


def test_swaps_while_streaming_never_mix_targets_or_reload(steered, tmp_path):
    with running_node(env=steered) as node:
        label_at = {node.set_target("apple").revision: "apple"}
        node.show(BOTH)
        done = threading.Event()

        def stream():
            while not done.wait(0.02):
                node.camera.publish(image_message(BOTH))

        thread = threading.Thread(target=stream)
        thread.start()
        try:
            for label in ["mug", "apple"] * 50:
                label_at[node.set_target(label).revision] = label
            pair = [
                node.start_call(SetTarget, "set_target", label=each) for each in ("apple", "mug")
            ]
            wait_until(lambda: all(call.done() for call in pair))
        finally:
            done.set()
            thread.join()
        label_at |= {pair[0].result().revision: "apple", pair[1].result().revision: "mug"}
        assert len(label_at) == 103
        assert labels(node.show(BOTH)) == ["mug"]
        assert len({message.revision for message in node.decisions}) > 5
        for message in node.decisions:
            assert {each.label for each in message.decisions} == {label_at[message.revision]}
        assert (tmp_path / "loads").read_text() == "load\n"


def test_frames_flow_while_the_llm_hangs_and_a_later_request_does_not_wait_for_it():
    with fake_llm(HANG) as llm, running_node(llm_url=llm.url, llm_timeout_s=600) as node:
        node.set_target("apple", negatives=["pear"])
        hanging = node.start_call(SetTarget, "set_target", label="cucumber")
        wait_until(lambda: llm.requests)
        assert labels(node.show(BOTH)) == ["apple"]
        assert not hanging.done()
        assert node.set_target("mug", negatives=["vase"]).success
        wait_until(hanging.done)
        assert labels(node.show(BOTH)) == ["mug"]


def test_late_answers_take_over_for_the_launchs_target_and_the_services(tmp_path):
    until = threading.Event()
    settings = {"llm_timeout_s": 0.1, "cache_dir": str(tmp_path), "target": "apple"}
    with (
        fake_llm(Held("wolf, fox", until)) as llm,
        running_node(llm_url=llm.url, **settings) as node,
    ):
        reply = node.set_target("mug", add=True)
        assert reply.source == "lexicon"
        until.set()
        assert latched_labels(node, reply.revision + 2) == ["apple", "mug"]
        assert [each.negatives[0] for each in node.targets[-1].targets] == ["wolf", "wolf"]
        assert labels(node.show(BOTH)) == ["apple", "mug"]


def test_the_reply_says_why_the_llm_failed_and_the_key_stays_secret():
    env = {**os.environ, "ZSOC_LLM_API_KEY": "sk-very-secret"}
    with fake_llm(401) as llm, running_node(llm_url=llm.url, env=env) as node:
        reply = node.set_target("apple")
        assert (reply.success, reply.source) == (True, "lexicon")
        assert "401" in reply.message
        assert "Negatives come from the LLM" in node.log
        assert "very-secret" not in node.log + reply.message + str(node.status())
