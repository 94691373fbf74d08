import pytest

from zsoc_ros.core.frames import RateCap


@pytest.mark.parametrize(
    ("max_rate_hz", "expected"), [(0, 300), (10, 100), (7, 70), (30, 300), (99, 300)]
)
def test_the_cap_holds_its_rate_on_a_30_hz_camera(max_rate_hz, expected):
    cap = RateCap()
    admitted = sum(cap.admits(frame * 10**9 // 30, max_rate_hz) for frame in range(300))
    assert admitted == pytest.approx(expected, abs=1)


def test_a_camera_without_stamps_is_not_silenced():
    cap = RateCap()
    assert all(cap.admits(0, 1) for _ in range(5))
