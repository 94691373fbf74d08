import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.rgbd import MOUNT, rolled

from zsoc_ros import ZsocError
from zsoc_ros.geometry.mounting import Mounting
from zsoc_ros.geometry.transforms import Transform, TransformTree

LEVEL = Rotation.identity()


def pitched(degrees, axes):
    """Downwards."""
    return Rotation.from_euler("y", degrees, degrees=True) * axes


def add(tree, parent, child, turn, stamp_ns=None):
    tree.add(parent, child, stamp_ns, Transform((0, 0, 0), tuple(turn.as_quat())))


def mounted(*links):
    tree = TransformTree()
    for link in links:
        add(tree, *link)
    return Mounting(tree)


@pytest.mark.parametrize(
    ("links", "is_link"),
    [
        ([("base_link", "camera", pitched(30, LEVEL))], True),
        ([("chassis", "robot/camera_link/rgbd", pitched(90, LEVEL))], True),
        ([("base_link", "camera_link", rolled(90, LEVEL))], True),
        (
            [("base", "camera_link", pitched(20, LEVEL)), ("camera_link", "its_optical", LEVEL)],
            True,
        ),
        ([("base", "cam_link", LEVEL, 1), ("cam_link", "its_optical", LEVEL, 1)], True),
        ([("head", "head_optical", MOUNT), ("neck", "head", LEVEL)], True),
        ([("base_link", "camera", pitched(-50, MOUNT))], False),
        ([("base_link", "camera", pitched(90, MOUNT))], False),
        ([("body", "fisheye", pitched(20, rolled(78)))], False),
        ([("base_link", "camera_link", MOUNT)], False),
        ([("base_link", "up", pitched(-90, LEVEL)), ("up", "camera", MOUNT)], False),
        ([("base", "ir_link", pitched(6, MOUNT)), ("ir_link", "rgb_link", LEVEL)], False),
        ([("cam0", "cam1", LEVEL)], False),
    ],
)
def test_tf_shows_which_axis_looks_ahead_and_only_a_link_is_warned_of(links, is_link):
    axes = mounted(*links).axes(links[-1][1], 1)
    assert (axes.is_link, bool(axes.caution)) == (is_link, is_link)


@pytest.mark.parametrize(
    ("frame", "turn", "caution"),
    [
        ("camera_optical", LEVEL, "looking up"),
        ("camera", pitched(90, LEVEL), "tf does not confirm"),
        ("camera_link", None, "tf does not confirm"),
    ],
)
def test_a_doubtful_frame_is_taken_as_optical_with_a_caution(frame, turn, caution):
    axes = mounted(*[("base_link", frame, turn)] * (turn is not None)).axes(frame, 1)
    assert not axes.is_link and caution in axes.caution


def test_a_frame_that_could_be_either_is_refused():
    with pytest.raises(ZsocError, match="whether 'camera_link' has x or z ahead"):
        mounted(("base_link", "camera_link", rolled(180, LEVEL))).axes("camera_link", 1)


def test_a_camera_on_an_arm_stays_optical_when_it_looks_up():
    mounting = mounted(*(("base", "camera", pitched(it, MOUNT), 1 - it) for it in (0, -90)))
    assert [mounting.axes("camera", stamp_ns).is_link for stamp_ns in (1, 91)] == [False, False]


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("frame", ["camera_optical", "camera_link"])
def test_the_turns_bring_the_sky_to_the_top(degrees, frame):
    links = [("base_link", "camera_link", pitched(25, rolled(degrees, LEVEL)))]
    turns = mounted(*links, ("camera_link", "camera_optical", MOUNT)).quarter_turns(frame, 1)
    right, down, _ = rolled(degrees).inv().apply((0, 0, 1)).round().astype(int)
    picture = np.zeros((3, 3), bool)
    picture[1 + down, 1 + right] = True
    assert np.rot90(picture, turns)[0, 1]
    assert -90 * turns % 360 == degrees


def test_the_turns_hold_near_45_degrees_and_while_the_camera_looks_down():
    turns = [rolled(it) for it in (50, 60, 40)] + [pitched(85, MOUNT), MOUNT]
    mounting = mounted(*(("map", "lens_optical", it, at + 1) for at, it in enumerate(turns)))
    assert [mounting.quarter_turns("lens_optical", at + 1) for at in range(5)] == [0, 3, 3, 3, 0]


def test_a_root_that_has_z_down_turns_nothing():
    assert mounted(("world_ned", "lens_optical", rolled(180))).quarter_turns("lens_optical", 1) == 0
