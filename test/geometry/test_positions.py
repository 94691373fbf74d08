import math

import pytest

from zsoc_ros.geometry.positions import approach


def test_the_approach_faces_the_object_from_the_cameras_side():
    assert approach((1, 5, 0.7), (1, 9, 1.2), 1.5) == pytest.approx((1, 6.5, -math.pi / 2))


def test_a_camera_straight_above_has_no_side():
    assert approach((1, 5, 0), (1, 5, 2), 1) is None
