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


@pytest.mark.parametrize(
    ("lacking", "reasons"),
    [
        ((), ["not_nearest", "accepted", "not_nearest"]),
        ((2,), ["not_nearest", "accepted", "not_nearest"]),
        ((0,), ["no_depth"] * 3),
        ((0, 1, 2), ["no_depth"] * 3),
    ],
)
def test_nearest_is_not_guessed_where_a_likely_winner_has_no_depth(lacking, reasons):
    mugs = [((-1.0, 0, 4.0), 0.5), ((0.2, 0, 2.0), 0.15), ((1.6, 0, 4.0), 0.15)]
    views = [rgbd.view(at, radius_m=radius_m) for at, radius_m in mugs]
    depth_m = np.zeros_like(DEPTH_M)
    for number, (rgb, own_m) in enumerate(views):
        depth_m += own_m * rgb.any(axis=2) * (number not in lacking)
    finder = fake_finder(target="nearest mug")
    result = finder.find(sum(rgb for rgb, _ in views), depth=depth_m, camera=MATRIX)
    boxes = sorted((it for it in result.objects if it.localized), key=lambda it: it.box)
    assert [it.best.reason for it in boxes] == reasons
