"""Inference that hangs or keeps failing ends the process, and when launch starts it anew."""

import time

from support.fakes import scene
from support.nodes import image_message, labels, running_node, wait_until
from support.robot import Goal, finder_client
from zsoc_ros.action import FindObject

from zsoc_ros.ros.process import BAD_INPUT, WATCHDOG, RestartPolicy
from zsoc_ros.ros.worker import Watchdog

APPLE = scene(("apple", (10, 20, 50, 70)))


def stream_until_it_exits(node):
    wait_until(node.camera.get_subscription_count)
    for _ in range(2400):
        if node.process.poll() is not None:
            break
        node.camera.publish(image_message(APPLE))
        time.sleep(0.05)
    return node.process.poll()


def test_a_hang_ends_it_with_the_cause_and_its_targets_come_back(steered, tmp_path):
    settings = {"watchdog_s": 2, "persist_targets": True, "cache_dir": str(tmp_path / "cache")}
    with running_node(env=steered, namespace="/respawned", **settings) as node:
        assert node.set_target("apple", negatives=["pear"]).success
        goal = Goal(finder_client(node), "mug")
        wait_until(lambda: goal.feedback)
        (tmp_path / "hold_frames").touch()
        assert stream_until_it_exits(node) == WATCHDOG
        assert "inference hangs: one frame has taken over watchdog_s, 2 s" in node.log
        assert "in obey" in node.log, "where it hung"
        assert goal.reply.result().result.error_code == FindObject.Result.NOT_ACTIVE
    (tmp_path / "hold_frames").unlink()
    with running_node(env=steered, namespace="/respawned", **settings) as node:
        assert labels(node.show(APPLE)) == ["apple"]


def test_inference_that_keeps_failing_ends_it_and_is_traced_once(steered, tmp_path):
    (tmp_path / "fail_frames").write_text("the GPU is out of memory")
    with running_node(env=steered, target="apple", watchdog_s=1) as node:
        assert stream_until_it_exits(node) == WATCHDOG
        assert "inference failed: the GPU is out of memory" in node.log
        assert "inference has failed on every frame" in node.log
        assert node.log.count("Traceback") == 1


def test_a_hang_that_stops_the_interpreter_ends_it_too(steered, tmp_path):
    (tmp_path / "freeze_frames").touch()
    with running_node(env=steered, target="apple", watchdog_s=0.1) as node:
        assert stream_until_it_exits(node) == 1
        assert "Timeout" in node.log
        assert "in obey" in node.log


def test_one_good_frame_clears_the_failures_and_zero_turns_it_off():
    watchful, off = Watchdog(0.001), Watchdog(0)
    for watchdog in (watchful, off):
        watchdog.note(has_failed=True)
        time.sleep(0.002)
        watchdog.note(has_failed=True)
    assert (bool(watchful.verdict), off.verdict) == (True, "")
    watchful.note(has_failed=False)
    watchful.note(has_failed=True)
    assert watchful.verdict == ""


def test_a_bad_parameter_or_a_crash_at_every_start_is_no_endless_loop():
    def started_again(*endings):
        restarts = RestartPolicy()
        return [not restarts.refusal(*ending) for ending in endings]

    assert started_again((0, 999), (BAD_INPUT, 1)) == [False, False]
    assert started_again(*[(1, 2)] * 4) == [True, True, True, False]
    assert all(started_again(*[(-11, 2), (-9, 3600)] * 5))
    assert all(started_again(*[(WATCHDOG, 10)] * 9))
