"""Views that disagree under their poses give no positions, and nothing else does that."""

import math
from functools import cache

import numpy as np
import pytest
import skimage.data
from scipy.spatial.transform import Rotation
from support import room
from support.fakes import fake_finder

from zsoc_ros import Settings
from zsoc_ros.core.frames import Geometry
from zsoc_ros.geometry.agreement import Agreement
from zsoc_ros.geometry.cameras import Camera
from zsoc_ros.sources.bags.rgbd import DepthTopics, open_rgbd
from zsoc_ros.sources.discovery import decoded_frames, open_recording
from zsoc_ros.sources.recordings import Selection

MUG = room.thing("mug", 4.0, 0.0)
TURN = [(2.0, 0.0, 0.2 * step) for step in range(-8, 9)]
DRIVE = [(-1 + 0.25 * step, 0.0, 0.0) for step in range(17)]


@cache
def sight(robot):
    return *room.render([MUG], robot), room.camera_pose(*robot)


def turned(axis, degrees):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler(axis, degrees, degrees=True).as_matrix()
    return matrix


def sound(rgb, depth_m, pose):
    return rgb, depth_m, pose


def radial(rgb, depth_m, pose):
    return rgb, depth_m * room.RAY_LENGTHS, pose


def verdicts(path, change=sound, check=None):
    check, found = check or Agreement(), []
    for robot in path:
        rgb, depth_m, pose = change(*sight(robot))
        check.add(rgb, Geometry(depth_m, Camera(room.INTRINSICS), pose))
        found.append(check.is_broken)
    return found


def test_sound_views_are_compared_and_agree():
    check = Agreement()
    assert not any(verdicts(DRIVE + TURN, check=check))
    assert check.pair_count > 20


@pytest.mark.parametrize(
    ("path", "change"),
    [
        (TURN, radial),
        (TURN, lambda rgb, depth_m, pose: (rgb[::-1, ::-1], depth_m[::-1, ::-1], pose)),
        (TURN, lambda rgb, depth_m, pose: (rgb[:, ::-1], depth_m, pose)),
        (TURN, lambda rgb, depth_m, pose: (rgb, depth_m, pose @ turned("z", 90))),
        (DRIVE, lambda rgb, depth_m, pose: (rgb, depth_m, pose @ turned("y", 180))),
        (DRIVE, lambda rgb, depth_m, pose: (rgb, depth_m, pose @ turned("x", 30))),
        (DRIVE, lambda rgb, depth_m, pose: (rgb, depth_m / 4, pose)),
    ],
    ids=["radial", "flipped", "mirrored", "rolled", "backwards", "pitched", "unit"],
)
def test_a_fault_shows_as_the_camera_moves(path, change):
    assert all(verdicts(path, change)[12:])


def test_depth_that_is_cut_off_at_the_sensors_range_is_no_fault():
    assert not any(
        verdicts(DRIVE + TURN, lambda rgb, depth_m, pose: (rgb, depth_m.clip(0, 3), pose))
    )


def test_a_jump_of_the_map_is_no_fault():
    check, jump = Agreement(), turned("z", 20)
    jump[:2, 3] = 1.0, -0.5
    before = verdicts(TURN[:8], check=check)
    after = verdicts(TURN[8:], lambda rgb, depth_m, pose: (rgb, depth_m, jump @ pose), check)
    assert not any(before + after)


@pytest.mark.parametrize("step_px", [0, 23])
def test_a_person_who_leads_or_crosses_is_no_fault(step_px):
    photo, lefts = skimage.data.astronaut()[:240, 160:290], iter(range(10**4))

    def with_person(rgb, depth_m, pose):
        rgb, depth_m, left = rgb.copy(), depth_m.copy(), (90 + next(lefts) * step_px) % 190
        rgb[:, left : left + 130], depth_m[:, left : left + 130] = photo, 1.0
        return rgb, depth_m, pose

    assert not any(verdicts(DRIVE + TURN, with_person))


def test_only_the_motion_that_showed_a_fault_can_clear_it():
    check = Agreement()
    assert verdicts(TURN, radial, check)[-1]
    assert all(verdicts(DRIVE + DRIVE[::-1], check=check))
    assert not verdicts(TURN + TURN[::-1], check=check)[-1]


@pytest.mark.parametrize("change", [sound, radial])
def test_a_python_stream_withholds_positions_and_says_why(change, caplog):
    finder = fake_finder()
    finder.set_target("mug", ["apple"])
    stream = finder.stream()
    for step in range(12):
        rgb, depth_m, pose = change(*sight((2.0, 0.0, 0.3 * math.sin(step))))
        result = stream.update(rgb, step * 10**9, depth=depth_m, camera=room.INTRINSICS, pose=pose)
    assert bool(result.accepted[0].position) == (change is sound)
    assert caplog.text.count("along each ray") == (change is radial)


@pytest.mark.parametrize("change", [sound, radial])
def test_the_memory_takes_back_the_views_that_showed_the_fault(change, tmp_path):
    finder = fake_finder(memory_file=str(tmp_path / "memory.db"), target_frame="map")
    stream = finder.stream()
    for step in range(1, 13):
        rgb, depth_m, pose = change(*sight((2.0, 0.0, 0.3 * math.sin(step))))
        stream.update(rgb, step * 10**9, depth=depth_m, camera=room.INTRINSICS, pose=pose)
    assert len(finder.recall("mug", ["apple"])) == (change is sound)


@pytest.mark.parametrize("walk", ["kitchen", "lounge"])
def test_a_real_walk_is_never_withheld(shared_data, walk):
    wanted = DepthTopics("/camera/depth/compressedDepth"), Settings(target_frame="map")
    with (
        open_recording(shared_data / "walks" / walk, None) as recording,
        open_rgbd(recording, *wanted) as reader,
    ):
        faults = {reader.lookup(*it).fault for it in decoded_frames(recording, Selection(every=2))}
    assert faults == {""}
