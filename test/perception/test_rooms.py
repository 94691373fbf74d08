"""A label that names a room, in a picture and in a stream."""

from dataclasses import replace

import numpy as np
import pytest
from support.fakes import BlobDetector, fake_finder
from support.nodes import fake_calibration
from support.room import INTRINSICS, camera_pose, render, thing

from zsoc_ros import ZsocError
from zsoc_ros.core.frames import Frame, Geometry
from zsoc_ros.core.results import why_missed
from zsoc_ros.core.targets import Targets
from zsoc_ros.geometry.cameras import Camera
from zsoc_ros.geometry.rooms import write_rooms
from zsoc_ros.perception.stream import Live

# The robot stands in the hall, and looks into the kitchen.
ROOMS = {
    "Hall": [[-2, -3], [2.5, -3], [2.5, 3], [-2, 3]],
    "kitchen": [[2.5, -3], [6, -3], [6, 3], [2.5, 3]],
}
MUGS = [thing("mug", 2, 0.5), thing("mug", 3, 0), thing("mug", 4, -0.9)]
RGB, DEPTH = render(MUGS, (0, 0, 0))
PLACED = {"depth": DEPTH, "camera": INTRINSICS, "pose": camera_pose(0, 0, 0)}


class MugDetector(BlobDetector):
    class_names = ("mug",)

    def detect(self, rgb):
        return [replace(it, detector_class="mug") for it in super().detect(rgb)]


@pytest.fixture
def finder(tmp_path):
    write_rooms(path := tmp_path / "rooms.yaml", ROOMS)
    guarded = {"guard": True, "calibration": fake_calibration(tmp_path), "whole_frame": False}
    return fake_finder(detector=MugDetector(), rooms_file=path, **guarded)


def decisions(result):
    """From left to right, which is from near to far."""
    return [it.best for it in sorted(result.objects, key=lambda it: it.box.x0) if it.localized]


def reasons(result):
    return " ".join(it.reason for it in decisions(result))


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("mug in the kitchen", "other_room accepted accepted"),
        ("mug in the hall", "accepted other_room other_room"),
        ("nearest mug in the kitchen", "other_room accepted not_nearest"),
        ("leftmost mug in the kitchen", "other_room accepted not_leftmost"),
    ],
)
def test_it_goes_by_the_objects_place_and_chooses_within_the_room(finder, label, expected):
    finder.set_target(label)
    assert reasons(finder.find(RGB, **PLACED)) == expected
    stream = finder.stream()
    *_, last = (stream.update(RGB, at * 10**8, **PLACED) for at in range(4))
    assert reasons(last) == expected
    assert all(it.position for it in last.accepted)


def test_the_room_changes_no_score(finder):
    def scores(label):
        finder.set_target(label)
        return [it.score for it in decisions(finder.find(RGB, **PLACED))]

    assert scores("mug in the kitchen") == scores("mug")


@pytest.mark.parametrize("given", [(), ("depth", "camera"), ("camera", "pose")])
def test_without_a_position_in_the_map_nothing_is_accepted(finder, given):
    finder.set_target("mug in the hall")
    result = finder.find(RGB, **{it: PLACED[it] for it in given})
    assert reasons(result) == "no_position no_position no_position"
    assert "no position in target_frame" in why_missed(decisions(result)[0])


def test_no_choice_is_made_past_a_likelier_object_whose_room_is_unknown(finder):
    finder.set_target("leftmost mug in the kitchen")
    depth = DEPTH.copy()
    depth[render(MUGS[:1], (0, 0, 0))[0][..., 2] == 255] = np.nan
    result = finder.find(RGB, **PLACED | {"depth": depth})
    assert reasons(result) == "no_position no_depth no_depth"


def test_a_standing_target_follows_the_file(finder):
    finder.set_target("mug in the hall")
    write_rooms(path := finder.rooms_file.path, {"hall": ROOMS["kitchen"]})
    result = finder.find(RGB, **PLACED)
    assert reasons(result) == "other_room accepted accepted"
    assert why_missed(decisions(result)[0]) == "its best box was outside all rooms"
    write_rooms(path, {"shed": ROOMS["kitchen"]})
    result = finder.find(RGB, **PLACED)
    assert not result.accepted
    assert why_missed(decisions(result)[0]).endswith("is there no more; the rooms are: shed")
    with pytest.raises(ZsocError, match=r"'in the hall' .*not one of the rooms \(shed\)"):
        finder.set_target("mug in the hall")


@pytest.mark.parametrize(("room", "count"), [("hall", 1), ("kitchen", 2)])
def test_a_goals_fresh_crops_go_to_its_room_though_the_depth_is_always_late(finder, room, count):
    goal = Targets((finder.set_target(f"mug in the {room}"),))
    stream, frame = finder.stream(), Frame(RGB)
    geometry = Geometry(DEPTH, Camera(INTRINSICS), PLACED["pose"])
    fresh_counts = []
    for at in range(8):
        live = Live(lambda: False, Geometry)
        processed = stream.take(replace(frame, stamp_ns=at * 10**7), goal.items, live)
        assert not processed.result.accepted
        found = processed.located(goal, geometry).accepted
        fresh_counts.append(sum(it.box not in processed.observations.reused_boxes for it in found))
    assert (len(found), all(fresh_counts[-4:])) == (count, True)
