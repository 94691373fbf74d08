"""The robot's base is found above its camera, whatever it is called."""

from itertools import pairwise

import pytest
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header
from support import rgbd

from zsoc_ros.geometry.transforms import LATEST
from zsoc_ros.ros.inputs.base import RobotBase


def robot(chain, moving=(), cameras=("optical",)):
    """Each frame is 1 m ahead of the one before, and the last one carries the camera."""
    base, frames = RobotBase("map", lambda: list(cameras)), ["map", *chain.split()]
    for parent, child in pairwise(frames):
        link = rgbd.transforms(0, parent, child, (1, 0, 0), Rotation.identity())
        base.add_transforms(link, is_static=child not in moving)
    lens = rgbd.transforms(0, frames[-1], "optical", (0.25, 0, 1), rgbd.MOUNT)
    base.add_transforms(lens, is_static=True)
    return base


@pytest.mark.parametrize(
    "name", ["base_link", "robot1/base_link", "r1_base_link", "base", "body", "chassis"]
)
def test_it_is_found_by_any_name_and_is_not_an_arms_base(name):
    base = robot(f"odom {name} {'mast' if name == 'chassis' else 'arm_base_link'}")
    assert base.position(LATEST) == pytest.approx((2, 0, 0))
    assert base.from_camera().offset == pytest.approx((0, 1, -1.25))
    assert not base.from_camera().is_on_floor


def test_a_footprint_is_on_the_floor_whether_it_is_over_or_under_the_base_link():
    assert robot("odom r1/base_footprint r1/base_link").from_camera().is_on_floor
    base = robot("odom base_link")
    foot = rgbd.transforms(0, "base_link", "base_footprint", (0, 0, -0.3), Rotation.identity())
    base.add_transforms(foot, is_static=True)
    assert base.from_camera().is_on_floor
    assert base.from_camera().offset == pytest.approx((0, 1.3, -0.25))


@pytest.mark.parametrize("chain", ["", "odom camera_link"])
def test_a_camera_alone_has_none(chain):
    assert robot(chain).position(LATEST) is None
    assert robot(chain).from_camera(Header(frame_id="optical")) is None


@pytest.mark.parametrize(
    "base", [robot("base_link head", moving=["head"]), robot("base_link", cameras=["optical", "b"])]
)
def test_old_views_have_no_known_base_if_the_camera_turns_or_is_one_of_several(base):
    assert base.from_camera() is None
    assert base.from_camera(Header(frame_id="optical")) is not None
