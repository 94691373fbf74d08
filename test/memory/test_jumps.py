"""When the map jumps, or is another one."""

import math

import numpy as np
import pytest
from support.fakes import fake_finder
from support.patrols import AGAIN, APPLE, AWAY, DAY_NS, MUG, OTHER_MUG, THERE, jumped, only
from support.room import Drive, thing

from zsoc_ros import ZsocError
from zsoc_ros.memory.forgetting import forget


def test_a_jump_that_two_cameras_meet_counts_once(finder, drive):
    cameras = {drive: THERE[0], Drive(finder.stream()): THERE[2]}
    for error in (np.eye(4), jumped(-0.5, 0.4, 8)):
        for camera, robot in cameras.items():
            camera.map_error = error
            camera([MUG], robot)
    assert finder.memory().file.jumps().epoch == 1
    assert only(finder.recall("mug")).present


def test_a_slower_cameras_frame_from_before_a_jump_is_no_second_jump(finder, drive):
    slower, jump = Drive(finder.stream()), jumped(-0.5, 0.4, 8)
    slower.stamp_ns -= 50_000_000
    for own_error, slower_error in ((np.eye(4), np.eye(4)), (jump, np.eye(4)), (jump, jump)):
        drive.map_error, slower.map_error = own_error, slower_error
        drive([MUG], THERE[0])
        slower([MUG], THERE[2])
    assert finder.memory().file.jumps().epoch == 1


@pytest.mark.parametrize("jump", [jumped(0.1, 0.3, 0), jumped(-0.5, 0.4, 8), jumped(2, -3, 40)])
def test_a_jump_of_the_map_doubles_nothing(finder, drive, jump):
    blocks = [MUG, thing("mug", 3, -0.9), APPLE]
    drive(blocks, *THERE)
    before = {it.id: it.position for it in finder.recall("mug")}
    drive.map_error = jump
    drive(blocks, THERE[-1], *THERE)
    after = finder.recall("mug")
    assert sorted(it.id for it in after) == sorted(before)
    for found in after:
        assert found.present
        assert math.dist(found.position, (jump @ (*before[found.id], 1))[:3]) < 0.1
    assert only(finder.recall("apple")).present


def test_a_loop_closure_mends_drift_and_leaves_the_loops_start_in_place(finder, drive):
    behind = thing("apple", -1, 0.5)
    drive([MUG, behind], *THERE)
    for step in range(1, 9):
        drive.map_error = jumped(0, 0.07 * step, 0)
        drive([MUG, behind], (1.5, 0.2, step * math.pi / 8))
    drive.map_error = np.eye(4)
    drive([MUG, behind], (1.5, 0.2, math.pi), (1, 0.3, math.pi), *AGAIN)
    assert only(finder.recall("apple")).position[1] == pytest.approx(0.5, abs=0.05)
    assert only(finder.recall("mug")).position[1] == pytest.approx(0.5, abs=0.05)


def test_a_map_that_has_shifted_since_the_last_run_doubles_nothing(finder, drive, path):
    drive([MUG], *THERE)
    again = Drive(fake_finder(memory_file=path).stream())
    again.map_error = jumped(0, 0.6, 0)
    again([MUG], *THERE)
    assert only(finder.recall("mug")).position[1] == pytest.approx(1.1, abs=0.05)


@pytest.mark.parametrize("origin", [jumped(3, -2, 0), jumped(0.2, 0.1, 90), jumped(40, 7, 180)])
def test_a_map_with_another_origin_is_refused_and_not_mixed_in(finder, drive, reopen, origin):
    drive([MUG, APPLE], *THERE, *AGAIN)
    before, views = only(finder.recall("mug")), finder.memory().file.view_count()
    again = Drive(reopen().stream())
    again.map_error, again.stamp_ns = origin, drive.stamp_ns + DAY_NS
    with pytest.raises(ZsocError, match="another origin"):
        again([MUG, APPLE], *THERE, *AGAIN)
    after = only(finder.recall("mug"))
    assert (after.id, after.position, after.present) == (before.id, before.position, True)
    assert finder.memory().file.view_count() == views
    forget(finder.memory().file, everything=True)
    again([MUG], *THERE)
    assert only(finder.recall("mug")).id != before.id


def test_a_room_that_the_memory_does_not_know_is_no_other_origin(finder, drive, reopen):
    drive([MUG], *THERE)
    again = Drive(reopen().stream())
    again.stamp_ns += DAY_NS
    again([thing("apple", -1.5, 0)], (1, 0, math.pi), (0.5, 0.5, 3.3), (0, 0, 3), (0, -1, 2.5))
    assert len(finder.recall("apple")) == len(finder.recall("mug")) == 1


def slip(drive, blocks, *errors):
    """The pose changes by each error in turn, while the robot faces away from the blocks."""
    drive(blocks, (1, 0, yaw := math.pi))
    for drive.map_error in errors:
        drive(blocks, (1, 0, yaw), (1, 0, yaw := yaw - 0.4))


@pytest.mark.parametrize("errors", [[jumped(0, -1, 0)], [jumped(0, 1, 0), np.eye(4)]])
def test_an_object_that_a_jump_may_have_left_out_of_view_is_not_gone(finder, drive, errors):
    drive([MUG], *THERE)
    slip(drive, [MUG], *errors)
    drive([MUG], (1.5, 0.2, 0.95))
    assert (finder.memory().file.jumps().epoch, only(finder.recall("mug")).present) == (
        len(errors),
        True,
    )
    drive([], (0, 0, 0.1), *THERE)
    assert not only(finder.recall("mug")).present


def test_a_slip_that_was_undone_passes_no_id_to_a_twin(finder, drive):
    drive([MUG], *THERE)
    key = only(finder.recall("mug")).id
    slip(drive, [MUG], jumped(0, -1, 0), np.eye(4))
    drive([MUG, OTHER_MUG], (1.5, -0.5, -0.3), (1.5, 0.5, 0.3))
    sides = {it.id == key: round(it.position[1], 1) for it in finder.recall("mug")}
    assert sides == {True: 0.5, False: -0.5}


def test_another_origin_after_a_gap_is_refused_until_the_old_one_is_back(finder, drive):
    drive([MUG, APPLE], *THERE, AWAY[0])
    before = only(finder.recall("mug"))
    drive.stamp_ns, drive.map_error = drive.stamp_ns + 60 * 10**9, jumped(40, 7, 180)
    with pytest.raises(ZsocError, match="another origin"):
        drive([MUG, APPLE], *THERE, *AGAIN)
    drive.map_error = np.eye(4)
    drive([MUG, APPLE], *AGAIN, *THERE)
    after = only(finder.recall("mug"))
    assert (after.id, after.last_seen_ns > before.last_seen_ns) == (before.id, True)


def test_a_large_jump_that_was_followed_is_no_other_origin_later(finder, drive, reopen):
    drive([MUG, APPLE], *THERE, *AGAIN)
    slip(drive, [MUG, APPLE], jumped(0, 1.5, 0))
    again = Drive(reopen().stream())
    again.map_error, again.stamp_ns = drive.map_error, drive.stamp_ns + DAY_NS
    again([MUG, APPLE], *THERE, *AGAIN)
    assert only(finder.recall("mug")).position[1] == pytest.approx(2, abs=0.05)
