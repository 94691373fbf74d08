"""Tracking as a user sees it, through `Stream.update`, on coloured blobs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.fakes import COLOURS, BlobDetector, ColourEncoder, fake_finder, scene, wall
from support.pictures import BUS

from zsoc_ros import ZsocError
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import Frame, Proposal
from zsoc_ros.sources.pictures import read_picture
from zsoc_ros.tracking.appearance import Thumbnail

STEP_NS = 33_000_000
BOX = (60, 40, 90, 80)
ROW = [(5 + 15 * at, 5, 15 + 15 * at, 15) for at in range(10)]


class Camera:
    def __init__(self, **settings):
        self.encoder, self.detector = ColourEncoder(), BlobDetector()
        self.finder = fake_finder(self.encoder, self.detector, **settings)
        self.finder.set_target("mug", ["apple", "cucumber"])
        self._stream, self.stamp_ns = self.finder.stream(), 0

    def show(self, *objects, step_ns=STEP_NS, rgb=None):
        self.stamp_ns += step_ns
        return self._stream.update(scene(*objects) if rgb is None else rgb, self.stamp_ns)

    @property
    def crop_count(self):
        return sum(self.encoder.crop_batches)


def reasons(result):
    return [seen.best.reason for seen in result.objects]


def with_fallbacks(stream, rgb, stamp_ns):
    return stream.process(Frame(rgb, stamp_ns), fallbacks=True).observations.items


def shifted(box, dx):
    return box[0] + dx, box[1], box[2] + dx, box[3]


def test_a_moving_object_keeps_its_id_and_is_embedded_once():
    camera = Camera()
    ids = {camera.show(("mug", shifted(BOX, at))).accepted[0].id for at in range(60)}
    assert (ids, camera.crop_count) == ({"1"}, 1)


def test_without_tracking_every_box_is_embedded_and_has_no_id():
    camera = Camera(track=False)
    ids = {camera.show(("mug", BOX)).accepted[0].id for _ in range(5)}
    assert (ids, camera.crop_count) == ({None}, 5)


def test_a_still_scene_spares_the_detector_but_not_for_long():
    camera = Camera()
    noise = np.random.default_rng(0).integers(0, 9, (30, 120, 160, 3), dtype=np.uint8)
    for grain in noise:
        assert camera.show(rgb=scene(("mug", BOX)) // 10 * 9 + grain).accepted
    assert camera.detector.calls == 2
    assert len(camera.show(("mug", BOX), ("apple", (0, 0, 3, 3))).objects) == 2


@pytest.mark.parametrize("step_ns", [STEP_NS, 0])
def test_an_old_embedding_is_renewed_even_if_stamps_stand_still(step_ns):
    camera = Camera()
    for _ in range(200):
        assert camera.show(("mug", BOX), step_ns=step_ns).accepted
    assert camera.crop_count == 2


def test_a_swap_in_place_gets_a_new_verdict_and_id_at_once():
    camera = Camera()
    (mug,) = camera.show(("mug", BOX)).accepted
    (apple,) = camera.show(("apple", BOX)).objects
    assert (apple.best.reason, apple.id != mug.id) == ("rule", True)


def test_swaps_beyond_the_budget_are_pending_and_never_keep_the_old_verdict():
    camera = Camera()
    assert len(camera.show(*[("mug", box) for box in ROW]).accepted) == 10
    swapped = camera.show(*[("apple", box) for box in ROW])
    assert sorted(reasons(swapped)) == ["pending"] * 8 + ["rule"] * 2


@pytest.mark.parametrize("film", [("mug", "apple", "apple"), ("apple", "mug", "apple")])
def test_a_crop_that_waited_is_not_taken_for_what_has_come_since(film):
    camera = Camera(crop_budget=1)
    camera.show()
    for label in (*film, *["apple"] * 10):
        result = camera.show(*[(label, box) for box in ROW])
        assert label == "mug" or not result.accepted


def test_with_a_memory_no_id_is_a_plain_number_as_its_objects_have(tmp_path):
    stream = fake_finder(memory_file=str(tmp_path / "db"), target="mug").stream_with_ids(None)
    assert stream.update(scene(("mug", BOX)), 0).accepted[0].id == "t1"


def test_a_slow_fade_into_another_object_is_noticed():
    camera = Camera()
    for share in np.linspace(0, 1, 30):
        blend = (1 - share) * scene(("mug", BOX)) + share * scene(("apple", BOX))
        result = camera.show(rgb=blend.astype(np.uint8))
        assert share < 0.7 or not result.accepted


class PerfectDetector(BlobDetector):
    """Boxes each colour, though it touches another."""

    def detect(self, rgb):
        places = [np.argwhere(rgb[..., channel] > 127) for channel in range(3)]
        corners = [(*it.min(axis=0)[::-1], *(it.max(axis=0)[::-1] + 1)) for it in places if len(it)]
        return [Proposal(Box(*map(float, each)), "blob", 0.9) for each in corners]


@pytest.mark.parametrize("speed_px", [1, 4, 9])
@pytest.mark.parametrize("turns_back", [False, True])
def test_two_that_cross_do_not_trade_verdicts(speed_px, turns_back):
    camera = Camera(crop_budget=1)
    camera.detector.detect = PerfectDetector().detect
    for step in range(-54, 55, speed_px):
        offset = -abs(step) if turns_back else step
        mug, apple = ("mug", shifted(BOX, offset)), ("apple", shifted(BOX, -offset))
        result = camera.show(mug, apple)
        assert all(seen.box != apple[1] for seen in result.accepted)
    assert [seen.box for seen in result.accepted] == [mug[1]]


@pytest.mark.parametrize(
    ("hidden_count", "comes_back", "is_same"),
    [(10, "mug", True), (10, "apple", False), (40, "mug", False)],
)
def test_what_comes_out_from_behind_something(hidden_count, comes_back, is_same):
    camera = Camera()
    (before,) = camera.show(("mug", BOX)).accepted
    for _ in range(hidden_count):
        assert not camera.show().objects
    (after,) = camera.show((comes_back, BOX)).objects
    assert (after.id == before.id, after.best.accepted) == (is_same, comes_back == "mug")


@pytest.mark.parametrize("event", ["cut", "resize", "jump back", "pause"])
def test_tracks_start_afresh_and_no_box_waits(event):
    camera, mugs = Camera(), [("mug", box) for box in ROW]
    before = camera.show(*mugs).accepted
    rgb = scene(*mugs, width=200 if event == "resize" else 160)
    if event == "cut":
        rgb[30:] = 120
    after = camera.show(
        rgb=rgb, step_ns={"jump back": -1, "pause": 10**11}.get(event, STEP_NS)
    ).accepted
    assert len(after) == 10
    assert not {seen.id for seen in before} & {seen.id for seen in after}


def test_a_crowd_is_decided_in_turn_within_the_budget():
    camera = Camera(crop_budget=3)
    camera.show()
    counts = [len(camera.show(*[("mug", box) for box in ROW]).accepted) for _ in range(5)]
    assert (counts, camera.encoder.crop_batches) == ([3, 6, 9, 10, 10], [3, 3, 3, 1])


def test_after_a_long_gap_no_box_waits():
    camera = Camera()
    camera.show()
    assert len(camera.show(*[("mug", box) for box in ROW], step_ns=10**9).accepted) == 10


def test_long_gaps_do_not_make_every_frame_a_full_one():
    camera = Camera()
    for at in range(5):
        camera.show(("mug", shifted(BOX, at)), *[("apple", box) for box in ROW], step_ns=2 * 10**9)
    assert camera.encoder.crop_batches[0] == 11
    assert max(camera.encoder.crop_batches[1:]) <= 2


def test_endless_newcomers_starve_neither_a_waiting_box_nor_the_whole_frame():
    finder = fake_finder(crop_budget=1)
    stream, embedded = finder.stream(), set()
    stream.process(Frame(scene(), 0), fallbacks=False)
    for at in range(1, 150):
        flashing = [("apple" if at % 2 else "cucumber", box) for box in ROW[:3]]
        items = with_fallbacks(stream, scene(("mug", BOX), *flashing), at * STEP_NS)
        embedded |= {it.proposal.box for it in items if it.embedding is not None}
    assert {BOX, (0, 0, 160, 120)} <= embedded


def test_a_target_is_reached_though_every_track_breaks_in_every_frame():
    camera, labels = Camera(crop_budget=1), ["apple", "cucumber", "apple", "mug"]
    camera.show(rgb=wall())
    found = []
    for at in range(4):
        boxes = [(40 * column, 30 * at, 40 * column + 9, 30 * at + 9) for column in range(4)]
        rgb = wall(*zip(labels, boxes, strict=True))
        found += camera.show(rgb=rgb).accepted
    assert len(found) == 1


def test_one_dark_frame_costs_no_more_than_itself():
    camera, rgb = Camera(), scene(*[("mug", box) for box in ROW])
    counts = [len(camera.show(rgb=it).accepted) for it in (rgb, rgb // 3 * 2, rgb)]
    assert counts == [10, 2, 10]


def test_a_small_object_that_goes_is_not_held_by_a_still_scene():
    camera = Camera()
    empty = np.full((1080, 1920, 3), 110, np.uint8)
    rgb = empty.copy()
    rgb[500:512, 900:912, 2] = 150
    assert camera.show(rgb=rgb).accepted
    assert not camera.show(rgb=empty).objects


def test_a_turning_camera_is_no_cut():
    photo = read_picture(BUS)
    before, after, other = map(
        Thumbnail.of, (photo[:360, :480], photo[:360, 60:540], photo[-360:, :480])
    )
    assert (after.is_cut_from(before), other.is_cut_from(before)) == (False, True)


def test_the_whole_frame_loses_its_embedding_when_something_in_it_goes():
    stream = fake_finder().stream()
    unboxed = scene(("mug", BOX)) // 2
    assert with_fallbacks(stream, unboxed, 0)[0].embedding is not None
    assert with_fallbacks(stream, scene(), STEP_NS)[0].embedding is None


def test_a_new_target_rescores_the_kept_embeddings_at_once():
    camera, objects = Camera(), [("apple", box) for box in ROW]
    assert not camera.show(*objects).accepted
    camera.finder.set_target("apple", ["mug"])
    assert (len(camera.show(*objects).accepted), camera.crop_count) == (10, 10)


def test_the_frame_after_a_fault_starts_afresh():
    camera = Camera()
    camera.show(("mug", BOX))
    camera.detector.detect = None
    with pytest.raises(TypeError):
        camera.show(("apple", BOX))
    del camera.detector.detect
    assert reasons(camera.show(("apple", BOX))) == ["rule"]


def test_a_stamp_in_seconds_is_refused():
    with pytest.raises(ZsocError, match="whole number of nanoseconds"):
        fake_finder().stream().update(scene(), 0.5)


PLACES = st.lists(st.sampled_from([None, *COLOURS]), min_size=6, max_size=6)
SHARED = Camera(crop_budget=1)


@given(st.lists(st.tuples(PLACES, st.sampled_from([0, STEP_NS, -STEP_NS, 10**9])), max_size=12))
def test_whatever_happens_only_mugs_are_accepted_and_no_id_is_shared(film):
    for labels, step_ns in film:
        shown = {box: label for box, label in zip(ROW, labels, strict=False) if label}
        result = SHARED.show(*[(label, box) for box, label in shown.items()], step_ns=step_ns)
        assert {seen.box for seen in result.objects} == set(shown)
        assert len({seen.id for seen in result.objects}) == len(shown)
        assert all(shown[seen.box] == "mug" for seen in result.accepted)
