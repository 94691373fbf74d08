"""A camera that pans over a wall with blobs on it."""

import threading

import cv2
import numpy as np
import pytest
from support.fakes import BlobDetector, ColourEncoder, NamingDetector, scene, wall
from support.nodes import fake_calibration

from zsoc_ros import Finder, Settings
from zsoc_ros.core.boxes import Box, iou
from zsoc_ros.core.frames import Frame, Geometry, Observation, Observations, Proposal, Source
from zsoc_ros.perception.stream import Live
from zsoc_ros.tracking.appearance import Thumbnail, sharpness
from zsoc_ros.tracking.motion import Flow, Motion, Step
from zsoc_ros.tracking.track import Glimpse, Track
from zsoc_ros.tracking.tracker import KeyScan, Tracker

STEP_NS = 33_000_000
WIDTH, HEIGHT, DISTANCE_M, FOCAL_PX = 320, 240, 2.0, 400
MUG = (200, 100, 230, 140)
APPLES = [
    ("apple", (20 + 60 * at, top, 45 + 60 * at, top + 25)) for at in range(14) for top in (20, 190)
]
ROOM = wall(("mug", MUG), *APPLES, width=900, height=HEIGHT)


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
    flow = Flow()
    _, after = (flow.step(Frame(ROOM[:, at : at + WIDTH].copy())) for at in (0, shift_px))
    (box,) = after.motion.carry([Box(*MUG)])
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


def test_a_box_that_waits_for_its_crop_does_not_hold_up_a_sure_one(camera):
    sure = Observation(Proposal(Box(*MUG), "mug", 0.9), camera.finder.targets.items[0].vector)
    part = Proposal(Box(205, 105, 220, 120), None, 0.5, Source.OPEN, open_logits={"mug": 0.0})
    seen = Observations(WIDTH, HEIGHT, 0, (sure, Observation(part, None)))
    objects = camera.finder.decide(seen, camera.finder.targets).objects
    assert [it.best.reason for it in objects] == ["accepted", "pending"]


def test_one_poor_look_loses_no_object_and_one_fluke_makes_none(camera):
    target = camera.finder.targets.items[0]
    good, poor = target.vector, camera.encoder.embed_texts(["apple"])[0]

    def score(latest, *earlier):
        item = Observation(Proposal(Box(*MUG), "mug", 0.9), latest, earlier)
        seen = Observations(WIDTH, HEIGHT, 0, (item,))
        return camera.finder.decide(seen, camera.finder.targets).objects[0].score

    assert score(poor, good, good) == pytest.approx(score(good))
    assert score(good, poor, poor) < 0.9 < score(good)


def blurred(rgb):
    """As by a quick turn. The blobs keep their edges, so that the detector still boxes them."""
    return np.where(rgb.max(axis=2, keepdims=True) > 127, rgb, cv2.blur(rgb, (5, 5)))


def test_the_detector_gets_the_sharpest_of_the_recent_frames(camera):
    seen, detect = [], camera.detector.detect
    camera.detector.detect = lambda rgb: seen.append(rgb) or detect(rgb)
    for number in range(40):
        is_sharp = number % 5 == 0
        assert camera.look(2 * number, room=ROOM if is_sharp else blurred(ROOM)).accepted
    assert len(seen) > 3
    assert min(map(sharpness, seen)) > 0.9 * sharpness(ROOM[:, :WIDTH])


def lone_track(**fields):
    """Return a track, and a function that shows it again at a time, so sharp, with these fields."""
    rgb = np.zeros((99, 99, 3), np.uint8)

    def glimpse(now_s, sharp=1.0, **fields):
        step = Step(Frame(rgb), Thumbnail.of(rgb), now_s, motion=Motion())
        step.sharpness = sharp
        return Glimpse(step, Proposal(Box(9, 9, 60, 60), None, 0.5, **fields))

    def show(*arguments, is_complete=True, **fields):
        track.see(glimpse(*arguments, **fields), is_followed=True, is_complete=is_complete)

    track = Track(glimpse(0.0, **fields), iter("123"))
    show(0.0, **fields)
    track.take(track.offer, np.ones(1, np.float32))
    return track, show


def test_the_open_detectors_best_score_stands_for_two_seconds():
    (track, show), logits = lone_track(open_logits={"drill": -1.0}), []
    for now_s in (0.9, 1.9, 2.3):
        show(now_s, open_logits={"drill": -3.0})
        logits.append(track.proposal.open_logits["drill"])
    show(9.0, is_complete=False)
    assert [*logits, track.proposal.open_logits["drill"]] == [-1, -1, -3, -3]


def test_a_clear_look_holds_through_the_blur_but_not_for_ever():
    track, show = lone_track()
    show(0.5, 0.2)
    assert track.offer is None
    show(5.0, 0.2)
    assert track.offer is not None


@pytest.mark.parametrize(("sharp", "crop_count"), [(1.2, 2), (5.0, 1)])
def test_looks_count_together_unless_one_is_far_clearer(sharp, crop_count):
    track, show = lone_track()
    show(0.5, sharp)
    track.take(track.offer, np.ones(1, np.float32))
    assert len(track.observation((99, 99), is_needed=True).crops) == crop_count


@pytest.mark.parametrize("margin", [1.0, -9.0])
def test_a_small_find_that_the_flow_has_missed_is_sought_close_by(margin):
    before, after = (Step(Frame(it), Thumbnail.of(it)) for it in (ROOM, np.roll(ROOM, 12, axis=1)))
    track = Track(Glimpse(before, Proposal(Box(*MUG), "mug", 0.9)), iter("1"))
    track.margins, after.now_s = {"mug": margin}, 0.1
    assert track.find(after) == (margin > 0)
    assert track.box.x0 == pytest.approx(MUG[0] + 12 * (margin > 0), abs=1.5)


def test_a_quick_scan_keeps_the_open_detectors_box_on_a_part_of_its_own():
    person = Proposal(Box(50, 20, 150, 220), "person", 0.9)
    jacket = Proposal(Box(50, 110, 150, 220), None, 0.5, Source.OPEN, open_logits={"jacket": 1.0})
    tracker, flow = Tracker(iter("123")), Flow()
    for number, boxes in enumerate([[person, jacket], [person], [person, jacket]]):
        step = flow.step(Frame(ROOM.copy(), number * STEP_NS))
        shown = tracker.update(step, [KeyScan(step, boxes, [], jacket in boxes)])
        assert [it.id for it in shown] == ["1", "2"]
