"""What appeared, went or moved between two times."""

import pytest
from support.fakes import BlobDetector
from support.patrols import AGAIN, APPLE, AWAY, DAY_NS, MUG, THERE, only
from support.room import Block, Drive, thing

from zsoc_ros import ZsocError

CUCUMBER = thing("cucumber", 3, -0.6)


def next_day(drive):
    drive.stamp_ns += DAY_NS
    return drive.stamp_ns


def changes(finder, *times):
    finder.memory().catch_up()
    return finder.memory().changes(*times)


def told(found):
    return sorted((it.kind, it.object.name) for it in found)


def shows(picture, channel):
    others = [it for it in range(3) if it != channel]
    return bool(((picture[..., channel] > 200) & (picture[..., others] < 60).all(axis=2)).any())


def test_each_kind_is_told_with_a_picture_from_before_and_from_after(finder, drive):
    drive([MUG, APPLE], *THERE)
    since_ns = next_day(drive)
    drive([thing("mug", 3, -0.1), CUCUMBER], *AGAIN)
    found = changes(finder, since_ns)
    assert told(found) == [("appeared", "cucumber"), ("gone", "apple"), ("moved", "mug")]
    appeared, gone, moved = sorted(found, key=lambda it: it.kind)
    assert (shows(appeared.before, 1), shows(appeared.after, 1)) == (False, True)
    assert (shows(gone.before, 0), shows(gone.after, 0)) == (True, False)
    assert moved.object.position[1] == pytest.approx(-0.1, abs=0.05)
    assert moved.object.moved_from[1] == pytest.approx(0.5, abs=0.05)
    assert {it.at_ns for it in found} <= {since_ns + 10**9, since_ns + 2 * 10**9}
    assert (found.not_seen_again, found.complete) == ([], True)


def test_only_the_two_times_count(finder, drive):
    drive([MUG], *THERE)
    monday_ns = next_day(drive)
    drive([], *AGAIN)
    tuesday_ns = next_day(drive)
    drive([MUG], *THERE)
    assert told(changes(finder, monday_ns, tuesday_ns)) == [("gone", "mug")]
    assert told(changes(finder, tuesday_ns)) == [("appeared", "mug")]
    assert changes(finder, monday_ns) == changes(finder, drive.stamp_ns) == []
    with pytest.raises(ZsocError, match="before the first"):
        changes(finder, tuesday_ns, monday_ns)


def test_a_past_period_is_told_as_it_was(finder, drive):
    drive([MUG], *THERE)
    monday_ns = next_day(drive)
    drive([thing("mug", 3, -0.4)], *AGAIN)
    tuesday_ns, wednesday_ns = next_day(drive), next_day(drive)
    drive([MUG], *THERE)
    assert told(changes(finder, monday_ns, tuesday_ns)) == [("moved", "mug")]
    assert only(changes(finder, tuesday_ns, wednesday_ns).not_seen_again).name == "mug"


def test_a_stamp_of_a_clock_that_started_again_is_of_its_latest_run(reopen):
    for blocks, robots, start_s in (([MUG, APPLE], THERE, 100), ([MUG], AGAIN, 0)):
        drive = Drive((finder := reopen()).stream())
        drive.stamp_ns = start_s * 10**9
        drive(blocks, *robots)
    assert told(changes(finder, 10**9 - 1, 10 * 10**9)) == [("gone", "apple")]


def test_a_first_patrol_changes_nothing(finder, drive):
    drive([MUG, APPLE], *AWAY[:1], *THERE, *AGAIN)
    assert changes(finder, 0) == []


def test_what_was_there_without_a_box_has_not_appeared(finder, drive, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(BlobDetector, "detect", lambda *_: [])
        drive([MUG], *THERE)
        finder.memory().catch_up()
    since_ns = next_day(drive)
    drive([MUG], *AGAIN)
    assert changes(finder, since_ns) == []
    assert only(finder.recall("mug")).first_seen_ns > since_ns


def test_what_was_hidden_has_not_appeared_and_what_is_hidden_is_not_seen_again(finder, drive):
    def screen(y):
        return Block((2.6, y, 0.5), (0.1, 0.9, 1.0))

    drive([MUG, CUCUMBER, screen(-0.6)], *THERE)
    since_ns = next_day(drive)
    drive([MUG, CUCUMBER, screen(0.5)], *THERE)
    found = changes(finder, since_ns)
    assert (found, only(found.not_seen_again).name) == ([], "mug")


def test_what_a_parked_robot_sees_all_day_counts_as_seen_again(finder, drive):
    drive([MUG], THERE[2])
    since_ns = next_day(drive)
    drive([MUG], *[THERE[2]] * 5)
    assert (changes(finder, since_ns).not_seen_again, finder.memory().file.view_count()) == ([], 2)
