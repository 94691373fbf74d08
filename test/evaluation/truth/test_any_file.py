"""Whatever a truth file holds, it gives sound truth or one line that says what is wrong."""

import json
import math
from contextlib import contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zsoc_ros import ZsocError
from zsoc_ros.core.labels import clean_label
from zsoc_ros.evaluation.truth.box_files import read_box_truth
from zsoc_ros.evaluation.truth.intervals import read_intervals

WORDS = [
    "0",
    "1",
    ".5",
    "0,25",
    "1:02",
    "-1",
    "1e999",
    "nan",
    "mug",
    "",
    '"',
    "\0",
    "\u0662",
    "\xb2",
]
words = st.sampled_from(WORDS)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | words | st.just(10**400),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(words, inner, max_size=2),
    max_leaves=5,
)
COCO = {
    "images": {"id": 1, "file_name": "a.jpg", "width": 20, "height": 10},
    "annotations": {"image_id": 1, "category_id": 2, "bbox": [1, 2, 3, 4], "iscrowd": 0},
    "categories": {"id": 2, "name": "mug"},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("truth")


@contextmanager
def refused_or_sound(folder):
    try:
        yield
    except ZsocError as error:
        assert str(folder) in str(error)
        assert "\n" not in str(error)


def assert_sound(truth):
    for annotation in truth.annotations:
        for true in annotation.boxes:
            assert true.label == clean_label(true.label)
            assert all(map(math.isfinite, true.box))
            assert min(true.box.width, true.box.height) >= 0


@given(st.lists(st.lists(words, min_size=2, max_size=4), max_size=2), st.sampled_from(",;\t"))
def test_intervals(folder, rows, delimiter):
    lines = [["start", "end", "label"], ["1", "2", "mug"], *rows]
    (folder / "t.csv").write_text("\n".join(map(delimiter.join, lines)), encoding="utf-8")
    with refused_or_sound(folder):
        for interval in read_intervals(folder / "t.csv"):
            assert 0 <= interval.start_ns <= interval.end_ns
            assert interval.label == clean_label(interval.label)


@given(st.integers(0, 10**7), st.integers(0, 10**7), st.sampled_from(",;\t|"))
def test_intervals_come_back_as_they_were_written(folder, start_ms, length_ms, delimiter):
    times = [
        f"{ms // 60_000}:{ms % 60_000 / 1000:06.3f}" for ms in (start_ms, start_ms + length_ms)
    ]
    lines = [["start", "end", "label"], [*times, "mug"]]
    (folder / "t.csv").write_text("\n".join(map(delimiter.join, lines)))
    (interval,) = read_intervals(folder / "t.csv")
    assert interval[:3] == (start_ms * 10**6, (start_ms + length_ms) * 10**6, "mug")


@given(
    st.sampled_from([(section, key) for section, entry in COCO.items() for key in entry]),
    values | st.lists(st.floats() | st.integers(), min_size=4, max_size=4),
)
def test_coco(folder, place, value):
    document = {section: [dict(entry)] for section, entry in COCO.items()}
    document[place[0]][0][place[1]] = value
    (folder / "t.json").write_text(json.dumps(document))
    with refused_or_sound(folder):
        assert_sound(read_box_truth(folder / "t.json"))


@given(
    st.just("0") | words,
    st.lists(st.floats(-0.6, 1.6).map(str), min_size=3, max_size=7),
    st.lists(words, max_size=1),
    st.just(["mug"]) | values,
)
def test_yolo(folder, kind, numbers, stray, names):
    (folder / "data.yaml").write_text(json.dumps({"names": names}))
    (folder / "a.txt").write_text(" ".join([kind, *numbers, *stray]), encoding="utf-8")
    with refused_or_sound(folder):
        assert_sound(read_box_truth(folder))
