"""A PointCloud2 as the depth: organised, or from a lidar beside a plain camera."""

import json
import math

import numpy as np
import pytest
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation
from support import rgbd, room
from support.bags import EPOCH_NS, image, write_bag, write_ros1
from support.fakes import fake_finder

from zsoc_ros import ZsocError
from zsoc_ros.core.frames import Geometry
from zsoc_ros.geometry.cameras import Camera
from zsoc_ros.geometry.depth import Registration, Sensor
from zsoc_ros.geometry.positions import locate
from zsoc_ros.sources.bags.schemas import TRANSFORMS, standard_types
from zsoc_ros.sources.cloud_messages import cloud_points

CRATE = room.Block((3.0, 0.5, 0.45), (0.4, 0.4, 0.4), "mug")
ITS_FACE = pytest.approx((2.8, 0.5, 0.45), abs=0.06)
LIDAR_AT = (-0.1, 0.05, 0.7)
POINTS = np.arange(1.0, 19.0).reshape(2, 3, 3)


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<f8"])
@pytest.mark.parametrize("padding", [0, 5])
def test_any_layout_gives_the_same_points(dtype, padding):
    message = rgbd.cloud(POINTS, 0, dtype=dtype, row_padding=padding)
    assert np.array_equal(cloud_points(message), POINTS.reshape(-1, 3))


def test_beams_that_did_not_return_are_left_out():
    points = np.array([[0, 0, 0], [np.nan, 1, 1], [1, np.inf, 1], [1, 0, 0]])
    assert cloud_points(rgbd.cloud(points, 0)).tolist() == [[1, 0, 0]]


def test_a_broken_cloud_is_refused_by_name():
    short, flat = rgbd.cloud(POINTS, 0), rgbd.cloud(POINTS, 0)
    short.data, flat.fields = short.data[:-9], flat.fields[:3]
    for message, cause in (
        (short, "shorter than its size"),
        (flat, "needs the float fields x, y and z"),
        (rgbd.cloud(0 * POINTS, 0), "the cloud is empty"),
        (rgbd.cloud(np.zeros((0, 3)), 0), "the cloud is empty"),
    ):
        with pytest.raises(ZsocError, match=cause):
            cloud_points(message)


def robot(time_s):
    return 0.3 * time_s, 0.0, 0.8 * (time_s - 0.5)


@pytest.fixture
def find(zsoc, monkeypatch, tmp_path):
    """The robot turns briskly, and `cloud` makes the depth from the true scene and the time."""
    monkeypatch.setattr("zsoc_ros.perception.finder.Finder", lambda _settings: fake_finder())

    def run(cloud, blocks=(CRATE,), lag_s=0.0, write=write_bag, lidar_frame="lidar"):
        def ns(time_s):
            return EPOCH_NS + round(time_s * 10**9)

        lidar = rgbd.transforms(0, "base_link", lidar_frame, LIDAR_AT, Rotation.identity())
        entries = [("/tf_static", ns(0), it) for it in (rgbd.mount(), lidar)]
        entries.append(("/camera/camera_info", ns(0), rgbd.camera_info()))
        for time_s in np.arange(0, 1.2, 0.05):
            entries.append(("/tf", ns(time_s), rgbd.robot_at(ns(time_s), *robot(time_s))))
        rgb, _ = room.render(blocks, robot(0.7))
        entries.append(("/camera/image", ns(0.7), image(rgb, ns(0.7))))
        entries.append(("/points", ns(0.8), cloud(blocks, robot(0.7 + lag_s), ns(0.7 + lag_s))))
        path = write(tmp_path / "run.bag", sorted(entries, key=lambda entry: entry[1]))
        flags = "--depth-topic", "/points", "--target-frame", "map", "--negatives", "apple"
        status, output, log = zsoc("find", path, "--json", "--target", "mug", *flags)
        assert status == 0, log
        return json.loads(output)["objects"][0]["position"], log

    return run


def organised(blocks, pose, stamp_ns):
    return rgbd.cloud(room.RAYS * room.render(blocks, pose)[1][..., None], stamp_ns)


def sweep(blocks, pose, stamp_ns):
    return rgbd.cloud(room.lidar_sweep(blocks, pose, LIDAR_AT), stamp_ns, "lidar")


def test_an_organised_cloud_gives_the_position(find):
    assert find(organised)[0] == ITS_FACE


@pytest.mark.parametrize("lag_s", [0.0, -0.1, 0.1])
def test_a_lidar_of_16_beams_gives_it_though_the_robot_has_turned_since(find, lag_s):
    assert find(sweep, lag_s=lag_s)[0] == ITS_FACE


def test_a_thing_between_the_beams_is_not_placed_on_the_wall(find):
    # Level with the lidar, whose middle beams point a degree up and a degree down.
    assert find(sweep, [room.Block((3.0, 0.5, 0.7), (0.08, 0.2, 0.08), "mug")])[0] is None


def test_what_a_high_lidar_sees_over_a_thing_is_never_taken_for_it():
    camera, pose = Camera(room.INTRINSICS), room.camera_pose(0, 0, 0)
    registration = Registration(None, Sensor(camera, (rgbd.WIDTH, rgbd.HEIGHT)))
    random, at, errors_m = np.random.default_rng(0), (-0.1, 0.0, 0.9), []
    for _ in range(30):
        side_m, x = random.uniform((0.1, 1.5), (0.4, 4))
        block = room.Block((x, 0, random.choice([side_m / 2, 0.6])), (side_m,) * 3, "mug")
        points = np.float32(room.lidar_sweep([block], (0, 0, 0), at) + at)
        depth_m = registration.of_points(points, np.linalg.inv(pose))
        result = rgbd.result_with(rgbd.box_of(room.render([block], (0, 0, 0))[0] > 127))
        if position := locate(result, Geometry(depth_m, camera, pose)).objects[0].position:
            errors_m.append(math.dist(position, block.centre) - side_m)
    assert len(errors_m) >= 15
    assert max(errors_m) < 0


def test_a_flat_thing_that_several_beams_cross_lies_on_its_wall(find):
    door = room.Block((6.0, 0.5, 1.0), (0.04, 0.9, 2.0), "mug")
    assert find(sweep, [door])[0] == pytest.approx(door.centre, abs=0.15)


def test_a_lidar_that_is_not_in_tf_is_named(find):
    position, log = find(sweep, lidar_frame="laser")
    assert position is None
    assert "'lidar' is not in tf" in log


def test_a_ros_1_bag_gives_the_same(find, monkeypatch):
    types = get_typestore(Stores.ROS1_NOETIC)
    types.register({TRANSFORMS: standard_types().fielddefs[TRANSFORMS]})
    monkeypatch.setattr("support.bags.get_typestore", lambda _store: types)
    assert find(sweep, write=write_ros1)[0] == ITS_FACE
