"""`zsoc find` uses all the tf that a bag holds, and none that cannot be true."""

import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import rgbd, room
from support.bags import EPOCH_NS, image, write_bag
from support.fakes import fake_finder

S = 10**9
MUG = (3.0, 0.2, 0.5)
IN_MAP = pytest.approx((5.0, 1.2, 0.5), abs=0.02)


def ns(time_s):
    return EPOCH_NS + round(time_s * S)


def link(time_s, parent, child, x=0.0, y=0.0, yaw=0.0):
    return rgbd.transforms(ns(time_s), parent, child, (x, y, 0), Rotation.from_euler("z", yaw))


def still(_time_s):
    return 0.0, 0.0, 0.0


def shots(times_s, pose=still, latency_s=0.0, name="/camera"):
    entries = [(f"{name}/camera_info", times_s[0], rgbd.camera_info())]
    for time_s in times_s:
        rgb, depth_m = rgbd.view(rgbd.seen_from(MUG, *pose(time_s)))
        entries.append((f"{name}/image", time_s + latency_s, image(rgb, ns(time_s))))
        entries.append(("/depth", time_s + latency_s, rgbd.depth_image(depth_m, ns(time_s))))
    return entries


def odometry(times_s, pose=still, topic="/tf"):
    return [(topic, it, link(it, "odom", "base_link", *pose(it))) for it in times_s]


def localisation(times_s, late_s=0.0, topic="/tf", x=2.0):
    return [(topic, it + late_s, link(it, "map", "odom", x, 1.0)) for it in times_s]


def mount(time_s=0, topic="/tf_static"):
    return [(topic, time_s, rgbd.mount())]


@pytest.fixture
def find(zsoc, monkeypatch, tmp_path):
    """Returns each frame's position, and the warnings."""
    monkeypatch.setattr("zsoc_ros.perception.finder.Finder", lambda _settings: fake_finder())

    def run(*parts, depth="/depth", frame="map"):
        entries = sorted((it for part in parts for it in part), key=lambda entry: entry[1])
        entries = [(it[0], it[1] if it[1] > S else ns(it[1]), it[2]) for it in entries]
        flags = "--target", "mug", "--negatives", "apple", "--depth-topic", depth
        path = write_bag(tmp_path / f"run{len(list(tmp_path.iterdir()))}", entries)
        status, output, log = zsoc("find", path, "--json", "--target-frame", frame, *flags)
        assert status == 0, log
        firsts = [(json.loads(line)["objects"] or [{}])[0] for line in output.splitlines()]
        warnings = [line for line in log.splitlines() if "WARN" in line and str(path) in line]
        return [it.get("position") for it in firsts], " ".join(warnings)

    return run


TICKS = np.arange(0, 5, 0.1)
FRAMES = [1.25, 2.25, 3.25]


@pytest.mark.parametrize("late_s", [0.3, 6, 15, 100])
def test_a_link_is_used_however_late_it_was_recorded(find, late_s):
    ticks, frames = np.arange(0, 130, 0.5), np.arange(1.2, 128, 6.0)
    found = find(mount(), shots(frames), odometry(ticks), localisation(ticks, late_s))
    assert found == ([IN_MAP] * len(frames), "")


def test_a_mount_that_was_recorded_last_holds_for_all_frames(find):
    found = find(mount(90), shots(FRAMES), odometry(TICKS), localisation(TICKS))
    assert found == ([IN_MAP] * 3, "")


def test_a_later_run_of_a_simulator_does_not_mend_an_earlier_one(find):
    first = *shots(FRAMES), *odometry(TICKS)
    second = [(topic, time_s + 5, it) for topic, time_s, it in (*first, *localisation(TICKS))]
    places, warning = find(mount(), first, second)
    assert places == [None] * 3 + [IN_MAP] * 3
    assert "'map' is not in tf" in warning


@pytest.mark.parametrize(
    "topics",
    [
        ("/robot/tf_static", "/robot/tf", "/tf"),
        ("/tf_static", "/tf", "/slam/tf"),
        ("/tf_static_republished", "/base/tf", "/tf_map"),
    ],
)
def test_tf_may_be_spread_over_any_topics(find, topics):
    parts = mount(0, topics[0]), odometry(TICKS, topic=topics[1]), localisation(TICKS, 0, topics[2])
    assert find(shots(FRAMES), *parts) == ([IN_MAP] * 3, "")


def robot(namespace, x):
    tf = f"{namespace}/tf"
    moving = odometry(TICKS + x / 1000, topic=tf) + localisation(TICKS, 0, tf, x)
    return mount(0, f"{tf}_static") + moving


@pytest.mark.parametrize("other", ["/two", ""])
def test_another_robots_tf_is_left_alone(find, other):
    found = find(shots(FRAMES, name="/one/camera"), robot("/one", 2.0), robot(other, 7.0))
    assert found == ([IN_MAP] * 3, "")


def test_of_two_robots_that_may_own_the_camera_neither_is_guessed(zsoc, tmp_path, monkeypatch):
    monkeypatch.setattr("zsoc_ros.perception.finder.Finder", lambda _settings: fake_finder())
    entries = sorted(shots(FRAMES) + robot("/one", 2.0) + robot("/two", 7.0), key=lambda it: it[1])
    path = write_bag(tmp_path / "run", [(topic, ns(at), it) for topic, at, it in entries])
    flags = "--target", "mug", "--depth-topic", "/depth", "--target-frame", "map"
    status, _, log = zsoc("find", path, *flags)
    assert status == 2
    assert "/one/tf, /two/tf disagree" in log


@pytest.mark.parametrize("pause_s", [5, 30, 600])
def test_the_frames_on_both_sides_of_a_pause_have_positions(find, pause_s):
    def pose(time_s):
        time_s = time_s if time_s < 3 else time_s - pause_s - 3
        return 0.4 * time_s, 0.0, 0.1 * time_s

    resumed = 3 + pause_s
    ticks = [*np.arange(0, 2.01, 0.05), *(resumed + np.arange(0, 2, 0.05))]
    # The first image was taken before the first transform, and AMCL stamps a second ahead.
    frames = shots([1.5, 2.03, resumed - 0.08, resumed + 0.5], pose, latency_s=0.09)
    ahead = [
        ("/tf", it, link(it + 1, "map", "odom", 2.0 + 0.01 * (it > 3), 1.0)) for it in ticks[::2]
    ]
    assert find(mount(), frames, odometry(ticks, pose), ahead) == ([IN_MAP] * 4, "")


def test_a_robot_that_moved_while_its_odometry_was_silent_has_no_position(find):
    def pose(time_s):
        return (0.0 if time_s < 7 else 1.0), 0.0, 0.0

    ticks = np.arange(0, 10, 0.1)
    heard = odometry(ticks[(ticks < 2) | (ticks > 8)], pose)
    places, warning = find(mount(), shots([1, 5, 9], pose), heard, localisation(ticks))
    assert places == [IN_MAP, None, IN_MAP]
    assert "'odom' to 'base_link' has a gap of 6 s" in warning


def test_two_publishers_of_a_link_give_no_position_and_the_cause(find):
    second = odometry(TICKS + 0.02, lambda _: (0.0, 2.0, 0.0))
    places, warning = find(mount(), shots(FRAMES), odometry(TICKS), second, localisation(TICKS))
    assert places == [None] * 3
    assert "'odom' to 'base_link' leaps to and fro by 2.0 m" in warning


@pytest.mark.parametrize("frame", ["map", "base_link"])
def test_views_that_disagree_lose_their_positions_in_any_target_frame(find, frame):
    robots = [(2.0, 0.0, 0.3 * np.sin(step)) for step in range(12)]
    bag = [room.thing("mug", 4.0, 0.0)], robots
    places, warning = find(room.recorded(*bag), depth="/camera/depth", frame=frame)
    assert all(places) and not warning
    radial = room.recorded(*bag, depth_factor=room.RAY_LENGTHS)
    places, warning = find(radial, depth="/camera/depth", frame=frame)
    assert not any(places[6:])
    assert "disagree under their poses" in warning
