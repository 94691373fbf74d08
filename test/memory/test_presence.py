"""When an object is gone, and when it is not."""

import cv2
import numpy as np
import pytest
from support.fakes import BlobDetector
from support.patrols import AGAIN, APPLE, AWAY, DAY_NS, MUG, OTHER_MUG, THERE, jumped, only
from support.room import Block, Drive, thing

SCREEN = Block((2.5, 0.5, 0.5), (0.1, 1.0, 1.0))


def test_what_was_taken_away_is_gone_and_is_there_again_once_it_is_back(finder, drive):
    drive([MUG, OTHER_MUG], *THERE)
    seen_ns = drive.stamp_ns
    drive([OTHER_MUG], *AWAY, *AGAIN)
    stays, gone = finder.recall("mug")
    assert (stays.present, gone.present, gone.last_seen_ns) == (True, False, seen_ns)
    assert gone.position[1] == pytest.approx(0.5, abs=0.05)
    drive([MUG, OTHER_MUG], *AWAY, *AGAIN)
    assert {it.id: it.present for it in finder.recall("mug")} == {stays.id: True, gone.id: True}


def test_what_goes_or_comes_before_a_still_camera_is_noticed(finder, drive):
    drive([MUG], *[THERE[0]] * 3)
    drive([APPLE], *[THERE[0]] * 3)
    assert not only(finder.recall("mug")).present
    assert only(finder.recall("apple")).present


def test_a_flat_thing_is_gone_by_the_picture_alone(finder, drive):
    board = Block((3.1, 0.5, 0.6), (0.2, 1.5, 1.2))
    card = Block((2.995, 0.5, 0.5), (0.01, 0.25, 0.25), "mug")
    drive([board, card], *THERE)
    drive([board], *AWAY, *AGAIN)
    assert not only(finder.recall("mug")).present


def test_from_afar_colours_alone_end_nothing(finder, drive):
    board = Block((3.1, 0.5, 0.6), (0.2, 1.5, 1.2))
    drive([board, Block((2.995, 0.5, 0.5), (0.01, 0.4, 0.4), "mug")], *THERE)
    drive([board], *AWAY, (-1.5, 0.4, 0))
    assert only(finder.recall("mug")).present
    drive([board], *AGAIN)
    assert not only(finder.recall("mug")).present


def test_a_fine_pattern_that_blurs_from_farther_off_is_not_gone(finder, drive, monkeypatch):
    drive.sense = lambda rgb, depth_m: (cv2.blur(rgb, (3, 3)), depth_m)
    squares = np.indices((8, 8, 1)).sum(axis=0) % 2
    paint = np.where(squares, (0, 0, 255), (0, 230, 130)).astype(np.uint8)
    board, card = Block((3.1, 0.5, 0.6), (0.2, 1.5, 1.2)), ((2.995, 0.5, 0.5), (0.01, 0.2, 0.2))
    drive([board, Block(*card, paint)], (2.2, 0.5, 0))
    finder.memory().catch_up()
    monkeypatch.setattr(BlobDetector, "detect", lambda *_: [])
    drive([board, Block(*card, paint)], *AWAY, (0.2, 0.5, 0))
    assert only(finder.recall("mug")).present


def test_a_gone_thing_is_not_found_in_a_surface_of_its_colour_beside_it(finder, drive):
    panel, small = Block((3.0, 1.18, 0.6), (0.1, 1.0, 1.2), "mug"), thing("mug", 3.0, 0.5, 0.16)
    drive([panel, small], *THERE)
    drive([panel], *AWAY, *THERE)
    assert [it.present for it in finder.recall("mug") if max(it.size) < 0.3] == [False]


@pytest.mark.parametrize(
    ("blocks", "robots", "light"),
    [
        ([MUG, SCREEN], AGAIN, 1.0),
        ([], [(1, 0, -1.2), (2, 2, 1)], 1.0),
        ([MUG], AGAIN, 0.02),
    ],
    ids=["hidden", "out of view", "in the dark"],
)
def test_what_cannot_be_seen_is_not_gone(finder, drive, blocks, robots, light):
    drive([MUG], *THERE)
    drive(blocks, *AWAY, *robots, light=light)
    assert finder.memory().file.view_count() >= len(THERE) + len(robots)
    assert only(finder.recall("mug")).present


@pytest.mark.parametrize("error_m", [0.06, 0.1, 0.14])
@pytest.mark.parametrize("is_boxed", [True, False])
def test_a_localisation_error_ends_nothing(finder, drive, error_m, is_boxed, monkeypatch):
    small = thing("mug", 3, 0.5, 0.12)
    drive([small], *THERE)
    before = only(finder.recall("mug"))
    drive.stamp_ns, drive.map_error = drive.stamp_ns + DAY_NS, jumped(0, error_m, 0)
    if not is_boxed:
        monkeypatch.setattr(BlobDetector, "detect", lambda *_: [])
    drive([small], *THERE, light=0.9)
    after = only(finder.recall("mug"))
    assert (after.id, after.present) == (before.id, True)
    assert (after.last_seen_ns > before.last_seen_ns) == is_boxed


def test_what_is_hidden_for_days_stays(finder, drive):
    drive([MUG], *THERE)
    before = only(finder.recall("mug"))
    for day in range(10):
        drive.stamp_ns += DAY_NS
        drive([MUG, SCREEN], *((x + 0.03 * day, y, yaw) for x, y, yaw in THERE))
    after = only(finder.recall("mug"))
    assert (after.id, after.present, after.picture.shape) == (before.id, True, before.picture.shape)


def test_what_is_gone_stays_gone_with_its_picture_and_its_time(finder, drive):
    drive([MUG], *THERE)
    drive.stamp_ns += DAY_NS
    went_ns = drive.stamp_ns + 10**9
    for day in range(10):
        blocks = [SCREEN] if day > 3 else []
        drive(blocks, *((x + 0.03 * (day + 1), y, yaw) for x, y, yaw in THERE))
        drive.stamp_ns += DAY_NS
    mug = only(finder.recall("mug"))
    assert (mug.present, mug.gone_at_ns) == (False, went_ns)
    assert mug.picture[..., 2].max() > 240
    assert len([*finder.memory().file.objects.pictures(int(mug.id))]) == 1


def test_a_thing_is_gone_with_all_that_was_around_it(finder, drive):
    board = Block((3.1, 0.5, 0.6), (0.2, 1.5, 1.2), (120, 120, 0))
    drive([board, Block((2.995, 0.5, 0.5), (0.01, 0.25, 0.25), "mug")], *THERE)
    drive([], *AWAY, *AGAIN)
    assert not only(finder.recall("mug")).present


def test_a_large_thing_is_gone(finder, drive):
    drive([Block((3.3, 0, 0.6), (0.8, 1.0, 1.0), "mug")], (0, 0, 0), (-0.5, 0.8, -0.2), (2, 0, 0))
    drive([], *AWAY, (0, 0, 0))
    assert not only(finder.recall("mug")).present


def test_what_turns_up_elsewhere_says_where_it_was(finder, drive):
    drive([MUG, APPLE], *THERE)
    drive([thing("mug", 3, -0.7), APPLE], *AWAY, *THERE)
    there, gone = finder.recall("mug")
    assert (there.present, gone.present, there.moved_from) == (True, False, gone.position)
    assert only(finder.recall("apple")).moved_from is None


def test_a_twin_that_was_always_there_has_not_moved(finder, drive):
    drive([MUG, OTHER_MUG], *THERE)
    drive([OTHER_MUG], *AWAY, *THERE)
    assert [it.moved_from for it in finder.recall("mug")] == [None, None]


@pytest.mark.parametrize("days", [(0, 1), (1, 0)], ids=["in order", "out of order"])
def test_the_stamps_order_the_visits(reopen, days):
    for day in days:
        drive = Drive(reopen().stream())
        drive.stamp_ns += day * DAY_NS
        drive([[MUG], [APPLE]][day], THERE[0])
        drive.stamp_ns -= 10**9  # The driver repeats a stamp.
        drive([[MUG], [APPLE]][day], *THERE[1:])
    finder = reopen()
    assert (only(finder.recall("mug")).present, only(finder.recall("apple")).present) == (
        False,
        True,
    )


def test_a_clock_that_starts_again_goes_on_from_the_last_visit(reopen):
    for blocks, start_s in (([MUG], 500), ([APPLE], 3)):
        drive = Drive(reopen().stream())
        drive.stamp_ns = start_s * 10**9
        drive(blocks, *THERE)
    finder = reopen()
    assert (only(finder.recall("mug")).present, only(finder.recall("apple")).present) == (
        False,
        True,
    )


@pytest.mark.parametrize("wrong_frames", [1, len(THERE)], ids=["one frame", "a whole run"])
def test_a_clock_that_was_far_ahead_disorders_no_later_run(reopen, wrong_frames):
    drive, century_ns = Drive(reopen().stream()), 36_500 * DAY_NS
    start_ns = drive.stamp_ns
    drive.stamp_ns += century_ns
    drive([MUG], *THERE[:wrong_frames])
    drive.stamp_ns -= century_ns
    drive([MUG], *THERE[wrong_frames:])
    for day, blocks in ((1, [APPLE]), (2, [APPLE]), (3, [MUG])):
        drive = Drive((finder := reopen()).stream())
        drive.stamp_ns += day * DAY_NS
        drive(blocks, *THERE)
        assert only(finder.recall("mug")).present == (MUG in blocks)
    changes = finder.changes(start_ns + 3 * DAY_NS - 1)
    assert sorted(it.kind for it in changes) == ["appeared", "gone"]
    assert not finder.changes(start_ns + 4 * DAY_NS)


def test_a_robot_that_boots_without_the_date_keeps_its_views_in_their_time(reopen):
    for day in range(7):
        drive = Drive((finder := reopen()).stream())
        date_ns, drive.stamp_ns = drive.stamp_ns + day * DAY_NS, 0
        drive([], AWAY[0])
        drive.stamp_ns = date_ns
        drive([MUG] * (day < 5), *((x + 0.03 * day, y, yaw) for x, y, yaw in THERE))
    assert only(finder.changes(date_ns - 2 * DAY_NS + 10 * 10**9)).kind == "gone"
    assert not finder.changes(date_ns)


def test_a_view_that_was_scanned_ahead_of_its_turn_still_has_the_last_word(finder, drive):
    memory = finder.memory()
    drive.stream._remember = memory.keeper().offer  # As on the node, the scans come later.
    drive([MUG], THERE[0])
    drive([], AGAIN[0])
    for step in reversed(memory.scans()):
        step()
    assert not only(finder.recall("mug")).present
