import time

import pytest

from zsoc_ros import ZsocError
from zsoc_ros.sources.times import clock, moment, parse_moment, parse_time


@pytest.mark.parametrize(
    "text", ["75.5", "75,5", " 75.50 s", "75.500", "1:15.5", "01:15,500", "0:01:15.5"]
)
def test_spellings_of_one_time(text):
    assert parse_time(text) == 75_500_000_000


@pytest.mark.parametrize("text", ["", "-1", "1:75", "1:60:00", "nan", "1,500", "1.2.3", "soon"])
def test_what_is_no_time_or_two_is_refused(text):
    with pytest.raises(ZsocError, match=f"'{text}'"):
        parse_time(text)


def test_a_known_decimal_comma_settles_one_doubt_and_raises_another():
    assert parse_time("1,500", decimal_mark=",") == 1_500_000_000
    with pytest.raises(ZsocError, match="thousands"):
        parse_time("1.500", decimal_mark=",")


def test_the_clock_carries_when_it_rounds():
    assert clock(59_999_000_000) == "1:00.00"
    assert parse_time(clock(3_723_450_000_000)) == 3_723_450_000_000


@pytest.fixture
def _in_berlin(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.usefixtures("_in_berlin")
@pytest.mark.parametrize(
    "text",
    [
        "2024-01-02",
        "2024-01-02 00:00",
        " 2024-01-01T23:00:00Z",
        "2024-01-01T18:00-05:00",
        "@1704150000",
    ],
)
def test_spellings_of_one_moment(text):
    assert parse_moment(text) == 1_704_150_000 * 10**9
    assert moment(parse_moment(text)) == "2024-01-02T00:00:00+01:00"


@pytest.mark.parametrize("text", ["1d", "24h", "1440 min", "1 day ago", "24 Hours", "86400.0s"])
def test_spellings_of_one_age(text, monkeypatch):
    monkeypatch.setattr(time, "time_ns", lambda: 100_000 * 10**9)
    assert parse_moment(text) == 13_600 * 10**9


@pytest.mark.parametrize("text", ["", "3", "500ms", "-1d", "1 month", "02/01/2024", "9" * 99 + "d"])
def test_what_could_be_several_moments_is_refused(text):
    with pytest.raises(ZsocError, match="is not a time; write a date"):
        parse_moment(text)
