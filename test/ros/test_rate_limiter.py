import pytest

from zsoc_ros.ros.requests.target_queue import MAX_BURST, MAX_RATE_HZ, BusyError, RateLimiter


def test_a_burst_passes_and_a_flood_is_thinned_to_the_rate_with_one_warning(caplog):
    now_s = 0.0
    limit = RateLimiter("goals", lambda: now_s)
    now_s += 3600
    for count in (MAX_BURST, MAX_RATE_HZ):
        for _ in range(count):
            limit.admit()
        with pytest.raises(BusyError, match="goals a second"):
            limit.admit()
        now_s += 1
    assert len(caplog.records) == 1
