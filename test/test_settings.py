import subprocess
import sys
from pathlib import Path

import pytest

from zsoc_ros import Settings, ZsocError
from zsoc_ros.settings import changed


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("alpha", 1, 1.0),
        ("alpha", "0,25", 0.25),
        ("negative_count", 5.0, 5),
        ("rule", "MNP_FT", "mnp_ft"),
        ("offline", "True", True),
        ("fixed_threshold", "auto", None),
        ("negatives", None, ()),
        ("negatives", [""], ()),
        ("negatives", "wine glass", ("wine glass",)),
        ("negatives", ["bowl", "Bowl ", "the bowl", "jug"], ("bowl", "jug")),
        ("cameras", "front, Rear_2,", ("front", "Rear_2")),
        ("cameras", "[front, 'rear']", ("front", "rear")),
        ("cameras", [""], ()),
        ("cache_dir", Path("/a/b"), "/a/b"),
    ],
)
def test_what_has_one_meaning_is_taken(name, given, expected):
    value = getattr(Settings(**{name: given}), name)
    assert (value, type(value)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("alpha", 1.5),
        ("alpha", float("nan")),
        ("alpha", True),
        ("negative_count", 2.5),
        ("cache_max_mb", "1,000"),
        ("rule", "best"),
        ("guard", "perhaps"),
        ("template", "a photo"),
        ("device", "gpu"),
        ("whole_frame", "sometimes"),
        ("llm_url", "localhost:8000"),
        ("llm_url", "http://127.0.0.1:PORT/v1"),
        ("model", ""),
        ("negatives", 3),
        ("cameras", ["front", "front"]),
        ("cameras", ["/camera/image_raw"]),
        ("cameras", "front rear"),
        ("cameras", [0, 1]),
        ("cameras", [f"c{number}" for number in range(17)]),
    ],
)
def test_anything_else_is_refused_by_name(name, given):
    with pytest.raises(ZsocError, match=name):
        Settings(**{name: given})


def test_a_misspelt_setting_is_named():
    with pytest.raises(ZsocError, match="'min_scor'; did you mean 'min_score'"):
        changed(Settings(), {"min_scor": 0.5})


def test_the_manual_lists_the_settings_as_declared():
    root = Path(__file__).parents[1]
    made = subprocess.check_output(
        [sys.executable, root / "tools/make_settings_page.py"], text=True
    )
    assert (root / "docs/settings.md").read_text() == made
