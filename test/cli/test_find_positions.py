"""`zsoc find` with depth and tf, on bags."""

import json

import numpy as np
import pytest
from rosbags.typesys import Stores, get_typestore
from support import rgbd
from support.bags import EPOCH_NS, image, write_bag, write_ros1
from support.fakes import fake_finder

from zsoc_ros.sources.bags.schemas import standard_types

TF = "tf2_msgs/msg/TFMessage"
MUG = (3.0, 1.0, 0.4)
S = 10**9
DEPTH = ("--depth-topic", "/camera/depth")


def pose_at(time_s):
    return 0.8 + 0.02 * time_s, 0.3 + 0.08 * time_s, 0.4 - 0.04 * time_s


def drive(depth_delay_s=0.2, tf_until_s=14):
    """A robot passes a mug for 12 s. Depth is recorded late, and tf has stamps of its own."""
    entries = [("/tf_static", 0, rgbd.mount()), ("/camera/camera_info", 0, rgbd.camera_info())]
    for time_s in np.arange(0.13, tf_until_s, 0.3):
        stamp_ns = EPOCH_NS + round(time_s * S)
        entries.append(("/tf", time_s, rgbd.robot_at(stamp_ns, *pose_at(time_s))))
    for time_s in range(1, 13):
        rgb, depth_m = rgbd.view(rgbd.seen_from(MUG, *pose_at(time_s)))
        stamp_ns = EPOCH_NS + time_s * S
        depth = rgbd.depth_image(rgbd.spoilt(depth_m, time_s), stamp_ns + 10**7)
        entries.append(("/camera/image", time_s, image(rgb, stamp_ns)))
        entries.append(("/camera/depth", time_s + depth_delay_s, depth))
    entries.sort(key=lambda entry: entry[1])
    return [(topic, EPOCH_NS + round(time_s * S), message) for topic, time_s, message in entries]


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("bags") / "drive", drive())


@pytest.fixture
def find(zsoc, monkeypatch):
    monkeypatch.setattr("zsoc_ros.perception.finder.Finder", lambda _settings: fake_finder())
    return lambda *flags: zsoc("find", *flags, "--target", "mug", "--negatives", "apple")


def positions(output):
    return [json.loads(line)["objects"][0]["position"] for line in output.splitlines()]


def test_a_still_object_stays_still_in_the_map_while_the_camera_moves(find, bag):
    _, in_camera, _ = find(bag, *DEPTH, "--json")
    status, in_map, log = find(bag, *DEPTH, "--json", "--target-frame", "map")
    errors_m = np.linalg.norm(np.subtract(positions(in_map), MUG), axis=1)
    print(f"worst error: {1000 * errors_m.max():.1f} mm")
    assert (status, len(errors_m), "no positions" in log) == (0, 12, False)
    assert errors_m.max() < 0.02
    assert np.ptp(positions(in_camera), axis=0).max() > 0.1
    frames = [json.loads(each.splitlines()[0])["position_frame"] for each in (in_camera, in_map)]
    assert frames == ["camera", "map"]


def test_a_ros_1_bag_gives_the_same(find, bag, tmp_path, monkeypatch):
    types = get_typestore(Stores.ROS1_NOETIC)
    types.register({TF: standard_types().fielddefs[TF]})
    monkeypatch.setattr("support.bags.get_typestore", lambda _store: types)
    paths = bag, write_ros1(tmp_path / "drive.bag", drive())
    new, old = (find(path, *DEPTH, "--json", "--target-frame", "map")[1] for path in paths)
    assert positions(old) == positions(new)


def test_a_late_start_still_has_what_was_sent_once_and_the_text_says_where(find, bag):
    _, output, _ = find(bag, *DEPTH, "--target-frame", "map", "--start", "11.5")
    place, frame = output.partition("last at ")[2].split(" in ")
    assert (json.loads(place), frame) == (pytest.approx(MUG, abs=0.02), "map\n")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"depth_delay_s": 3.5}, "no depth has come"),
        ({"tf_until_s": 0.5}, "no transform from 'camera' to 'map'"),
    ],
)
def test_boxes_go_on_without_positions_and_a_warning_says_why(find, tmp_path, fault, cause):
    path = write_bag(tmp_path / "drive", drive(**fault))
    status, output, log = find(path, *DEPTH, "--json", "--target-frame", "map")
    assert (status, positions(output)) == (0, [None] * 12)
    assert log.count(cause) == 1
    assert "12 of 12 frames had no positions" in log


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--depth-topic", "/deep"), "no Image topic /deep; give --depth-topic one of /camera/"),
        ((*DEPTH, "--info-topic", "/tf"), "give --info-topic one of /camera/camera_info"),
        (("--target-frame", "map"), "add --depth-topic"),
    ],
)
def test_wrong_topics_are_refused(find, bag, flags, cause):
    status, _, log = find(bag, *flags)
    assert status == 2
    assert cause in log
