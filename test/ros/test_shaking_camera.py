"""A camera that pans and shakes before a crowd, over real DDS."""

import os

import numpy as np
from support.fakes import wall
from support.nodes import filming, running_node, wait_until
from support.robot import Goal, finder_client
from zsoc_ros.action import FindObject

PLACES = [(x, y, x + 20, y + 20) for y in range(40, 220, 40) for x in range(70, 330, 45)]
CROWD = wall(*(("apple", box) for box in PLACES[:-1]), ("mug", PLACES[-1]), width=480, height=280)


def shaken(number):
    dx, dy = np.random.default_rng(number).integers(-8, 9, 2)
    left, top = 35 + round(25 * np.sin(number / 10)) + dx, 20 + dy
    return CROWD[top : top + 240, left : left + 360]


def test_a_goal_is_found_in_the_crowd_under_a_steady_id():
    with running_node(target="mug") as node, filming(node, shaken):
        _, result = Goal(finder_client(node), "mug").outcome()
        assert result.error_code == FindObject.Result.FOUND
        start = len(node.accepted)
        wait_until(lambda: len(node.accepted) > start + 60)
        results = node.accepted[start : start + 60]
        assert len(node.decisions[-1].decisions) >= len(PLACES) == 30
    assert {each.id for it in results for each in it.detections} == {result.detection.id}
    assert sum(bool(it.detections) for it in results) >= 57


def test_the_diagnostics_warn_of_boxes_that_stay_pending():
    def swapping(number):
        labels = np.random.default_rng(number).choice(["apple", "mug"], len(PLACES))
        return wall(*zip(labels, PLACES, strict=True), width=480, height=280)

    with running_node(target="mug") as node, filming(node, swapping):
        assert node.status("stay pending").level == b"\x01"


def test_the_diagnostics_warn_of_a_node_that_falls_behind(tmp_path):
    (tmp_path / "slow_frames").touch()
    env = {**os.environ, "FAKE_MODELS": str(tmp_path)}
    with running_node(target="mug", env=env) as node, filming(node, shaken):
        assert node.status("falling behind").level == b"\x01"
