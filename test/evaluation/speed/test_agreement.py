import pytest

from zsoc_ros.core.boxes import Box
from zsoc_ros.evaluation.speed.agreement import Accept, Agreement, Comparison
from zsoc_ros.evaluation.speed.timing import spread


def mugs(marks):
    return [
        [Accept("mug", Box(at, 0, at + 9, 9), True)] * (it == "x") for at, it in enumerate(marks)
    ]


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ("xxxxxxxxxx", "xxxxxxxxxx", Agreement(10, 0, 0)),
        ("xx.....xxx", "xxxxxxxxxx", Agreement(10, 5, 0)),
        ("xx......xx", "xxxxxxxxxx", Agreement(10, 6, 6)),
        ("....xxxxxx", "..........", Agreement(6, 6, 6)),
        ("xxx.......", "...xxx....", Agreement(6, 6, 0)),
    ],
)
def test_only_differences_of_more_than_five_frames_last(ours, theirs, expected):
    comparison = Comparison(mugs(ours), mugs(theirs).__getitem__)
    assert comparison.run(range(10), spread(10, 99), reach=5) == expected


def test_the_reference_sees_the_sample_and_what_surrounds_a_difference():
    asked = []
    comparison = Comparison(mugs("." * 20 + "x" * 20), lambda at: asked.append(at) or [])
    assert comparison.run(range(40), spread(40, 2), reach=5) == Agreement(1, 1, 1)
    assert asked == [10, 30, 29, 28, 27, 26, 25]
