"""A node that is started again after a crash comes back as it was, and no other does."""

import json
import os
import signal
import uuid
from functools import partial

import pytest
from lifecycle_msgs.srv import GetState
from support.fakes import scene
from support.nodes import image_message, labels, running_node, wait_until

APPLE = scene(("apple", (10, 20, 50, 70)))


@pytest.fixture
def start(steered, tmp_path):
    namespace = f"/t{uuid.uuid4().hex[:8]}"
    given = {"autostart": False, "target": "apple", "cache_dir": str(tmp_path / "cache")}
    return partial(running_node, env=steered, namespace=namespace, **given)


def settled_state(node):
    wait_until(lambda: "loading" not in node.status().message)
    return node.call(GetState, "get_state").current_state.label


def test_after_each_crash_it_is_in_the_state_that_it_was_in(start, tmp_path):
    with start(watchdog_s=1) as node:
        assert all(map(node.transition, ("configure", "activate")))
        (tmp_path / "hold_frames").touch()
        wait_until(node.camera.get_subscription_count)
        node.camera.publish(image_message(APPLE))
        assert node.process.wait(60) == 3
    (tmp_path / "hold_frames").unlink()
    with start() as node:
        assert labels(node.show(APPLE)) == ["apple"]
        assert node.transition("deactivate")
        node.kill()
    with start() as node:
        node.status("'activate'")
        assert node.transition("cleanup")
        node.kill()
    with start(autostart=True) as node:
        assert settled_state(node) == "unconfigured"


def test_it_keeps_trying_if_the_fault_outlasts_the_crash(start, tmp_path):
    with start() as node:
        assert all(map(node.transition, ("configure", "activate")))
        node.kill()
    (tmp_path / "fail_load").write_text("the GPU is out of memory")
    with start() as node:
        node.status("the GPU is out of memory")
        (tmp_path / "fail_load").unlink()
        assert labels(node.show(APPLE)) == ["apple"]


@pytest.mark.parametrize("since", ["a clean stop", "another supervisor or boot", "an hour"])
def test_any_other_start_waits_for_its_manager(start, tmp_path, since):
    with start() as node:
        assert all(map(node.transition, ("configure", "activate")))
        node.process.send_signal(signal.SIGTERM if since == "a clean stop" else signal.SIGKILL)
        node.process.wait()
    if since != "a clean stop":
        (file,) = (tmp_path / "cache" / "lifecycle").glob("*.json")
        if since == "an hour":
            os.utime(file, (file.stat().st_mtime - 3600,) * 2)
        else:
            file.write_text(json.dumps(json.loads(file.read_text()) | {"supervisor": "other"}))
    with start() as node:
        assert settled_state(node) == "unconfigured"
        assert node.transition("configure")
