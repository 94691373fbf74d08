"""A camera that pans over a wall with blobs on it."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from support.fakes import BlobDetector, ColourEncoder, scene, wall
from support.nodes import fake_calibration

from zsoc_ros import Finder, Settings
from zsoc_ros.core.boxes import Box, iou
from zsoc_ros.core.frames import Frame, Geometry, Observation, Observations, Proposal, Source
from zsoc_ros.perception.stream import Live
from zsoc_ros.tracking.crop_budget import CropBudget
from zsoc_ros.tracking.motion import View, motion_between
from zsoc_ros.tracking.track import BoxTrack

STEP_NS = 33_000_000
WIDTH, HEIGHT, DISTANCE_M, FOCAL_PX = 320, 240, 2.0, 400
MUG = (200, 100, 230, 140)
APPLES = [
    ("apple", (20 + 60 * at, top, 45 + 60 * at, top + 25)) for at in range(14) for top in (20, 190)
]
ROOM = wall(("mug", MUG), *APPLES, width=900, height=HEIGHT)


class NamingDetector(BlobDetector):
    class_names = ("apple", "cucumber", "mug")

    def detect(self, rgb):
        def name(box):
            return self.class_names[rgb[int(box.y0), int(box.x0)].argmax()]

        return [Proposal(it.box, name(it.box), 0.9) for it in super().detect(rgb)]


class Camera:
    def __init__(self, folder):
        self.encoder, self.detector = ColourEncoder(), NamingDetector()
        settings = Settings(calibration=str(fake_calibration(folder)), target="mug")
        self.finder = Finder(settings, encoder=self.encoder, detector=self.detector)
        self._stream, self._stamp_ns = self.finder.stream(), 0

    def look(self, left, *, has_pose=False, room=ROOM):
        self._stamp_ns += STEP_NS
        pose = np.eye(4)
        pose[0, 3] = left * DISTANCE_M / FOCAL_PX
        geometry = {
            "depth": np.full((HEIGHT, WIDTH), DISTANCE_M),
            "camera": [[FOCAL_PX, 0, WIDTH / 2], [0, FOCAL_PX, HEIGHT / 2], [0, 0, 1]],
            "pose": pose,
        }
        rgb = np.ascontiguousarray(room[:, left : left + WIDTH])
        return self._stream.update(rgb, self._stamp_ns, **geometry if has_pose else {})


@pytest.fixture
def camera(tmp_path):
    return Camera(tmp_path)


@pytest.mark.parametrize("shift_px", [3, 25, 90])
def test_the_flow_finds_the_cameras_motion(shift_px):
    before, after = (View.of(Frame(ROOM[:, at : at + WIDTH].copy())) for at in (0, shift_px))
    (box,) = motion_between(before, after).carry([Box(*MUG)])
    assert box == pytest.approx((MUG[0] - shift_px, 100, MUG[2] - shift_px, 140), abs=1)


def test_a_pan_costs_few_detections_and_crops_and_the_box_stays_on_its_object(camera):
    ids = set()
    for left in range(0, 180, 3):
        (mug,) = camera.look(left).accepted
        assert iou(mug.box, Box(MUG[0] - left, 100, MUG[2] - left, 140)) > 0.85
        ids.add(mug.id)
    assert len(ids) == 1
    assert camera.detector.calls <= 12
    assert sum(camera.encoder.crop_batches) <= 4


def test_a_box_that_no_target_wants_says_so_and_a_new_label_gets_it_at_once(camera):
    assert {
        seen.best.reason for seen in camera.look(0).objects if seen.detector_class == "apple"
    } == {"skipped"}
    camera.finder.set_target("apple")
    result = camera.look(3)
    assert len(result.accepted) == sum(it.detector_class == "apple" for it in result.objects) > 8


def test_a_carried_box_is_dropped_in_the_frame_in_which_its_object_goes(camera):
    assert all(camera.look(left).accepted for left in (0, 3))
    assert not camera.look(6, room=wall(*APPLES, width=900, height=HEIGHT)).accepted


@pytest.mark.parametrize("has_pose", [True, False])
def test_an_object_that_comes_back_keeps_its_id_if_its_place_is_known(camera, has_pose):
    (before,) = camera.look(0, has_pose=has_pose).accepted
    away = [*range(0, 570, 5), *range(570, 300, -4)]
    assert not [camera.look(left, has_pose=has_pose) for left in away][-1].accepted
    (after,) = [camera.look(left, has_pose=has_pose) for left in range(300, 0, -5)][-1].accepted
    assert (after.id == before.id) == has_pose


class HeldOpenDetector:
    """It boxes what is blue, once it is let."""

    template = "{}"

    def __init__(self):
        self.go = threading.Semaphore(0)

    def embed_queries(self, texts):
        return np.ones((len(texts), 4), np.float32)

    def detect(self, rgb, queries):
        assert self.go.acquire(timeout=60)
        boxes = [it.box for it in NamingDetector().detect(rgb) if it.detector_class == "mug"]
        return np.array(boxes).reshape(-1, 4), np.full((len(queries), len(boxes)), 2.0)


def test_a_slow_key_frame_holds_up_no_other_and_its_box_arrives_where_the_object_now_is(tmp_path):
    blind, owl = BlobDetector(), HeldOpenDetector()
    blind.detect = lambda _: []
    settings = Settings(calibration=str(fake_calibration(tmp_path)), target="mug")
    stream = Finder(settings, encoder=ColourEncoder(), detector=blind, open_detector=owl).stream()

    def boxes_at(number, *, is_overtaken):
        frame = Frame(ROOM[:, 300 - 12 * number :][:, :WIDTH].copy(), number * STEP_NS)
        result = stream.process(frame, live=Live(lambda: is_overtaken, Geometry)).result
        return [seen.box for seen in result.objects if seen.localized]

    owl.go.release()
    assert not boxes_at(0, is_overtaken=False)
    assert not any(boxes_at(number, is_overtaken=True) for number in range(1, 16))
    owl.go.release()
    (box,) = boxes_at(16, is_overtaken=False)
    assert box == pytest.approx((92, 100, 122, 140), abs=2)


def test_one_of_four_busy_cameras_tracks_between_its_turns_at_the_networks(camera):
    camera.finder.set_target("apple")
    stream, live = camera.finder.stream(), Live(lambda: True, Geometry, sharers=4)
    crops, keys, results = [], [], []
    for number in range(13):
        frame = Frame(ROOM[:, 2 * number :][:, :WIDTH].copy(), number * 10 * STEP_NS)
        calls, processed = camera.detector.calls, stream.process(frame, live=live)
        crops.append(processed.crop_count)
        keys.append(camera.detector.calls - calls)
        results.append(processed.result)
    assert keys == [1, 0, 0, 0] * 3 + [1]
    assert list(np.flatnonzero(crops)) == [0, 7] and max(crops) == 1
    assert [len(it.accepted) for it in results] == list(np.cumsum(crops))


def test_a_goal_is_confirmed_between_a_busy_cameras_turns(camera):
    stream, live = camera.finder.stream(), Live(lambda: True, Geometry, sharers=4)
    for number in range(3):
        frame = Frame(scene(("mug", (20, 20, 60, 60))), number * STEP_NS)
        processed = stream.process(frame, confirming=camera.finder.targets, live=live)
        (mug,) = processed.result.accepted
        assert mug.box not in processed.observations.reused_boxes


def test_a_find_that_the_flow_loses_does_not_wait_for_a_busy_cameras_turn(camera):
    stream, live = camera.finder.stream(), Live(lambda: True, Geometry, sharers=4)
    for number in range(8):
        box = (20 + 10 * number, 100, 50 + 10 * number, 140)
        frame = Frame(wall(("mug", box), width=WIDTH, height=HEIGHT), number * 5 * STEP_NS)
        assert stream.process(frame, live=live).result.accepted


def test_a_new_label_does_not_wait_for_a_busy_cameras_turn(camera):
    stream, live = camera.finder.stream(), Live(lambda: False, Geometry, sharers=4)
    stream.process(Frame(ROOM[:, :WIDTH].copy(), 0), live=live)
    camera.finder.set_target("apple")
    result = stream.process(Frame(ROOM[:, :WIDTH].copy(), STEP_NS), live=live).result
    assert len(result.accepted) > 8


def test_a_caller_may_fill_one_array_again_and_again(camera):
    stream, rgb = camera.finder.stream(), np.empty((HEIGHT, WIDTH, 3), np.uint8)
    for number in range(8):
        rgb[:] = ROOM[:, 8 * number :][:, :WIDTH]
        (mug,) = stream.update(rgb, number * STEP_NS).accepted
        assert mug.box.x0 == pytest.approx(MUG[0] - 8 * number, abs=2)


@pytest.mark.parametrize("step_ns", [0, 1, 33])
def test_key_frames_come_though_the_stamps_are_no_times(camera, step_ns):
    stream = camera.finder.stream()
    views = (ROOM[:, left:][:, :WIDTH] for left in range(240, 200, -2))
    results = [stream.update(rgb, number * step_ns) for number, rgb in enumerate(views)]
    assert results[-1].accepted


def test_a_box_that_fills_the_frame_is_embedded_afresh_for_a_goal(camera):
    stream, rgb = camera.finder.stream(), scene(("mug", (0, 0, 160, 120)))
    for number in range(3):
        processed = stream.process(Frame(rgb, number * STEP_NS), confirming=camera.finder.targets)
        assert not processed.observations.reused_boxes


def test_a_doubtful_box_that_waits_does_not_hold_up_a_sure_one(camera):
    sure = Observation(Proposal(Box(*MUG), "mug", 0.9), camera.finder.targets.items[0].vector)
    for logit, expected in ((-3.3, "accepted"), (0.0, "pending")):
        part = Proposal(Box(205, 105, 220, 120), None, 0.1, Source.OPEN, open_logits={"mug": logit})
        seen = Observations(WIDTH, HEIGHT, 0, (sure, Observation(part, None)))
        assert camera.finder.decide(seen, camera.finder.targets).objects[0].best.reason == expected


def lone_track(**fields):
    rgb, proposal = (
        np.zeros((99, 99, 3), np.uint8),
        Proposal(Box(9, 9, 60, 60), None, 0.5, **fields),
    )
    track = BoxTrack(rgb, proposal, 0.0, iter("123"))
    track.take(np.ones(1, np.float32), 0.0)
    return rgb, track


@pytest.mark.parametrize(("score", "is_stale"), [(0.1, False), (0.85, True), (0.99, False)])
def test_a_narrow_miss_is_looked_at_again_soon_if_the_camera_moves(score, is_stale):
    _, track = lone_track()
    track.score = score
    assert track.is_stale(0.3, is_moving=True) == is_stale
    assert not track.is_stale(0.3, is_moving=False)


def test_the_open_detectors_best_score_stands_for_a_second():
    rgb, track = lone_track(open_logits={"drill": -1.0})
    doubted, logits = replace(track.proposal, open_logits={"drill": -3.0}), []
    for now_s in (0.5, 0.9, 1.3):
        track.see(rgb, doubted, now_s, is_moving=True)
        logits.append(track.observation(is_fresh=False).steady.open_logits["drill"])
    assert logits == [-1, -1, -3]


def test_a_narrow_miss_does_not_starve_the_other_boxes():
    (_, narrow), (_, other) = lone_track(), lone_track()
    narrow.score, other.score, budget = 0.85, 0.99, CropBudget(2)
    for now_s in np.arange(0, 7, 0.1):
        first, _ = budget.choose([narrow, other], now_s, is_moving=True, is_new_question=False)
        for track in first:
            track.take(track.embedding, now_s)
    assert narrow.since_s > 5 and other.since_s >= 5


def test_old_verdicts_do_not_keep_a_newcomer_from_the_only_crop():
    (rgb, like), budget = lone_track(), CropBudget(1)
    tracks = [lone_track()[1] for _ in range(10)]
    tracks.append(newcomer := BoxTrack(rgb, like.proposal, 20.0, iter("4")))
    budget.choose([], 19.0, is_moving=False, is_new_question=False)
    for now_s in (20.0, 20.7):
        (track,), _ = budget.choose(tracks, now_s, is_moving=False, is_new_question=False)
        track.take(like.embedding, now_s)
    assert not newcomer.is_waiting
