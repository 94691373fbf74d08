import pytest

from zsoc_ros import ZsocError
from zsoc_ros.sources.times import clock, parse_time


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
