"""Which boxes get a crop, and how cameras share the networks."""

from dataclasses import replace

import numpy as np
import pytest
from support.fakes import ColourEncoder, NamingDetector, scene, wall
from support.nodes import fake_calibration

from zsoc_ros import Finder, Settings
from zsoc_ros.core.frames import Frame, Geometry
from zsoc_ros.core.targets import TargetRequest
from zsoc_ros.perception.schedule import Schedule
from zsoc_ros.perception.stream import Live

STEP_NS = 33_000_000
APPLES = [("apple", (20 + 60 * at, 20, 45 + 60 * at, 45)) for at in range(14)]
ROOM = wall(("mug", (200, 100, 230, 140)), *APPLES, width=900, height=240)
BEHIND = Live(lambda: True, Geometry)


class Rig:
    def __init__(self, folder, camera_count, crop_count=2):
        self.encoder, self.detector = ColourEncoder(), NamingDetector()
        settings = Settings(calibration=str(fake_calibration(folder)), target="mug")
        self.finder = Finder(settings, encoder=self.encoder, detector=self.detector)
        schedule, self._stamp_ns = Schedule(crop_count), 0
        self.streams = [self.finder.stream_with_ids(None, schedule) for _ in range(camera_count)]

    def show(self, rgb, step_ns=STEP_NS, live=BEHIND, **options):
        """Every camera sees it, in turn."""
        self._stamp_ns += step_ns
        frames = {it: Frame(np.ascontiguousarray(rgb), self._stamp_ns) for it in self.streams}
        return [it.process(frame, live=live, **options) for it, frame in frames.items()]


def view(left):
    return ROOM[:, left : left + 320]


@pytest.mark.parametrize("goals", [(), ("cucumber",)])
def test_four_busy_cameras_run_the_detector_as_often_as_one(tmp_path, goals):
    calls = []
    for count in (1, 4):
        rig = Rig(tmp_path, count)
        confirming = [rig.finder.make_target(TargetRequest(it)) for it in goals]
        for left in range(0, 80, 2):
            last = rig.show(view(left), 4 * STEP_NS, confirming=confirming)
        assert all(it.result.accepted for it in last)
        calls.append(rig.detector.calls - count)
    assert calls[1] <= 1.1 * calls[0]


def test_long_gaps_do_not_give_each_busy_camera_the_work_of_one(tmp_path):
    rig = Rig(tmp_path, 4)
    rig.finder.set_target("apple")
    rig.show(view(0))
    for left in range(40, 360, 40):
        crop_count = sum(it.work.crop_count for it in rig.show(view(left), 2 * 10**9))
        assert crop_count <= 2
    assert rig.detector.calls <= 4 + 8


def test_cameras_that_keep_up_are_not_rationed(tmp_path):
    rig, live = Rig(tmp_path, 4), Live(lambda: False, Geometry)
    assert {it.work.sharers for at in range(3) for it in rig.show(view(at), live=live)} == {1}


def test_one_cameras_turn_embeds_what_waits_in_another(tmp_path):
    rig, mugs = Rig(tmp_path, 2, 1), [("mug", (10 + 30 * at, 9, 30 + 30 * at, 30)) for at in (0, 1)]
    rig.show(scene())
    crowded, empty = rig.streams
    assert len(crowded.process(Frame(scene(*mugs), 2 * STEP_NS)).result.accepted) == 1
    assert empty.process(Frame(scene(), 2 * STEP_NS)).work.crop_count == 1
    last = crowded.process(Frame(scene(*mugs), 3 * STEP_NS))
    assert (len(last.result.accepted), last.work.crop_count) == (2, 0)


def test_the_crops_of_two_cameras_make_one_batch(tmp_path):
    rig, mugs = Rig(tmp_path, 2), [("mug", (10 + 30 * at, 9, 30 + 30 * at, 30)) for at in range(3)]
    rig.show(scene())
    crowded, other = rig.streams
    assert len(crowded.process(Frame(scene(*mugs), 2 * STEP_NS)).result.accepted) == 2
    rig.encoder.crop_batches.clear()
    assert other.process(Frame(scene(mugs[0]), 2 * STEP_NS)).result.accepted
    assert rig.encoder.crop_batches == [2]
    assert len(crowded.process(Frame(scene(*mugs), 3 * STEP_NS)).result.accepted) == 3


def test_a_goal_is_confirmed_between_a_busy_cameras_turns(tmp_path):
    rig = Rig(tmp_path, 4)
    for _ in range(3):
        for processed in rig.show(scene(("mug", (20, 20, 60, 60))), confirming=rig.finder.targets):
            (mug,) = processed.decided(rig.finder.targets).accepted
            assert mug.box not in processed.observations.reused_boxes


def test_a_find_that_the_flow_loses_does_not_wait_for_a_busy_cameras_turn(tmp_path):
    rig = Rig(tmp_path, 4)
    for number in range(8):
        rgb = wall(("mug", (20 + 10 * number, 100, 50 + 10 * number, 140)), width=320, height=240)
        assert all(it.result.accepted for it in rig.show(rgb, 5 * STEP_NS))


def test_a_new_label_does_not_wait_for_a_busy_cameras_turn(tmp_path):
    rig = Rig(tmp_path, 4)
    rig.show(view(0))
    rig.finder.set_target("apple")
    results = [it.result for it in rig.show(view(0), live=Live(lambda: False, Geometry))]
    assert [len(it.accepted) for it in results] == [5] * 4


def test_a_box_near_its_targets_own_min_score_is_looked_at_sooner(tmp_path):
    def crop_count(min_score):
        rig = Rig(tmp_path, 1)
        rig.finder.set_target("mug", min_score=min_score)
        for number in range(45):
            side = 40 + number // 2
            (last,) = rig.show(scene(("mug", (20, 20, 20 + side, 20 + side))), live=None)
        return sum(rig.encoder.crop_batches), last.result.objects[0].score

    far, score = crop_count(0.1)
    assert crop_count(score)[0] > far


def test_old_verdicts_do_not_keep_a_newcomer_from_the_only_crop(tmp_path):
    rig, mugs = (
        Rig(tmp_path, 1, 1),
        [("mug", (5 + 15 * at, 5, 15 + 15 * at, 15)) for at in range(9)],
    )
    rig.show(scene(*mugs), live=None)
    rig.show(scene(*mugs), 6 * 10**9)
    (last,) = rig.show(scene(*mugs, ("mug", (60, 60, 90, 90))))
    assert len(last.result.accepted) == 10


def test_a_moving_camera_spends_idle_crops_on_what_the_detector_may_have_misnamed(tmp_path):
    rig = Rig(tmp_path, 1)
    detect = rig.detector.detect
    rig.detector.detect = lambda rgb: [
        replace(it, detector_class="apple", confidence=0.4) if it.detector_class == "mug" else it
        for it in detect(rgb)
    ]
    results = [
        rig.show(view(left), live=None)[0].result
        for left in (*range(0, 180, 2), *range(180, 0, -2))
    ]
    reasons = [it.best.reason for each in results for it in each.objects if it.box.y0 > 90]
    assert reasons[0] == "skipped"
    assert reasons[-1] not in ("skipped", "pending")
    assert sum(rig.encoder.crop_batches) <= 6
