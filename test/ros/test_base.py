"""The robot's base is found above its camera, whatever it is called."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import rgbd

from zsoc_ros import Settings
from zsoc_ros.geometry.transforms import LATEST
from zsoc_ros.ros.inputs.base import RobotBase
from zsoc_ros.sources.rgbd import ImageHeader, RgbdBuffer


def robot(chain, *more):
    """Each frame is 1 m ahead of the one before, and the last one carries the camera.

    Returns where the base is in the map, and what a frame knows of it.
    """
    base, frames = RobotBase("map", lambda: ["optical"]), ["map", *chain.split()]
    buffer = RgbdBuffer(Settings(target_frame="map"))
    links = [rgbd.transforms(0, *it, (1, 0, 0), Rotation.identity()) for it in pairwise(frames)]
    for link in (
        *links,
        rgbd.transforms(0, frames[-1], "optical", (0.25, 0, 1), rgbd.MOUNT),
        *more,
    ):
        base.add_transforms(link, is_static=True)
        buffer.add_transforms(link, is_static=True)
    buffer.add_camera_info(rgbd.camera_info(frame_id="optical"))
    buffer.add_depth(rgbd.depth_image(np.ones((24, 32)), 1, frame_id="optical"))
    found = buffer.lookup(ImageHeader(1, "optical", 320, 240), buffer.depths.match(1))
    assert not found.fault
    return base.position(LATEST), found.geometry.base


@pytest.mark.parametrize(
    "name", ["base_link", "robot1/base_link", "r1_base_link", "base", "body", "chassis"]
)
def test_it_is_found_by_any_name_and_is_not_an_arms_base(name):
    position, base = robot(f"odom {name} {'mast' if name == 'chassis' else 'arm_base_link'}")
    assert position == pytest.approx((2, 0, 0))
    assert base == ([0, 1, -1.25], False, [0, 0, 1])


def test_a_footprint_is_on_the_floor_whether_it_is_over_or_under_the_base_link():
    assert robot("odom r1/base_footprint r1/base_link")[1].is_on_floor
    foot = rgbd.transforms(0, "base_link", "base_footprint", (0, 0, -0.3), Rotation.identity())
    assert robot("odom base_link", foot)[1] == ([0, 1.3, -0.25], True, [0, 0, 1])


@pytest.mark.parametrize("chain", ["", "odom camera_link"])
def test_a_camera_alone_has_none(chain):
    assert robot(chain) == (None, None)
