"""Depth, a camera and a pose, as a Python program gives them."""

import numpy as np
import pytest
from support import rgbd
from support.fakes import fake_finder

from zsoc_ros import ZsocError

AT = (0.4, -0.2, 2.0)
RGB, DEPTH_M = rgbd.view(AT)
INFO = rgbd.camera_info()
MATRIX = INFO.k.reshape(3, 3)
POSE = np.r_[np.c_[rgbd.MOUNT.as_matrix(), rgbd.MOUNT_AT], [[0, 0, 0, 1]]]


@pytest.mark.parametrize("camera", [MATRIX, MATRIX.tolist(), INFO.k, INFO])
@pytest.mark.parametrize("depth", [DEPTH_M, (1000 * DEPTH_M).astype(np.uint16), DEPTH_M[::2, ::2]])
def test_a_picture_with_depth_gives_a_position_and_a_size(depth, camera):
    (mug,) = fake_finder(target="mug").find(RGB, depth=depth, camera=camera).accepted
    assert mug.position == pytest.approx(AT, abs=0.01)
    assert mug.size[:2] == pytest.approx((0.3, 0.3), abs=0.02)


def test_a_stream_gives_it_in_the_frame_of_the_pose_and_only_while_depth_comes():
    stream = fake_finder(target="mug").stream()
    (mug,) = stream.update(RGB, 0, depth=DEPTH_M, camera=MATRIX, pose=POSE).accepted
    assert mug.position == pytest.approx((2.1, -0.4, 0.7), abs=0.01)
    assert stream.update(RGB, 10**7).accepted[0].position is None


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"camera": None}, "depth needs camera"),
        ({"depth": RGB}, "not uint8 of shape"),
        ({"depth": DEPTH_M[:100]}, "another view"),
        ({"camera": MATRIX.T}, "fx, 0, cx"),
        ({"camera": "wide"}, "3 x 3"),
        ({"pose": POSE.T}, "last column"),
        ({"pose": 2 * POSE}, "rotation"),
    ],
)
def test_what_would_be_misread_is_refused(given, cause):
    with pytest.raises(ZsocError, match=cause):
        fake_finder(target="mug").find(RGB, **{"depth": DEPTH_M, "camera": MATRIX, **given})
