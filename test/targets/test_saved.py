import json

import pytest
from support.fakes import fake_finder, scene

from zsoc_ros.core.targets import TargetRequest
from zsoc_ros.targets.negatives import NegativeGenerator
from zsoc_ros.targets.saved import SavedTargets

BOTH = scene(("apple", (10, 10, 40, 40)), ("mug", (100, 60, 140, 100)))
STARTING = [TargetRequest("cucumber")]


@pytest.fixture(scope="module")
def finder():
    finder = fake_finder()
    finder.set_target("mug", min_score=0.3)
    finder.teach_target("crème", [scene(("apple", (60, 40, 99, 80)))] * 2, distance=0.4, add=True)
    finder.set_target("cucumber", ["pickle"], add=True)
    return finder


@pytest.fixture
def path(finder, tmp_path):
    path = tmp_path / "targets/zsoc.json"
    SavedTargets(path, "colours", STARTING).write(finder.targets)
    return path


def test_saved_targets_decide_as_before_and_generate_nothing(finder, path, monkeypatch):
    later = fake_finder()
    monkeypatch.setattr(NegativeGenerator, "generate", None)
    later.resume(later.read_saved(SavedTargets(path, "colours", STARTING)))
    assert [each.source for each in later.targets] == ["lexicon", "examples", "given"]
    assert later.targets.items[0].negatives == finder.targets.items[0].negatives
    assert later.find(BOTH) == finder.find(BOTH)
    assert len(later.find(BOTH).accepted) == 2


@pytest.mark.parametrize(
    ("model", "starting", "cause"),
    [("other", STARTING, "another model"), ("colours", [], "targets_file has changed")],
)
def test_another_start_wins_and_the_file_is_kept(finder, path, caplog, model, starting, cause):
    content = path.read_bytes()
    assert finder.read_saved(SavedTargets(path, model, starting)) is None
    assert cause in caplog.text
    assert path.with_suffix(".unused").read_bytes() == content


@pytest.mark.parametrize("value", [None, "x", -3, 1e99, [], ["AAAA"], [[1]], {"a": 1}])
def test_no_damage_is_fatal(finder, path, caplog, value):
    whole, saved = path.read_text(), SavedTargets(path, "colours", STARTING)
    places = [(key,) for key in json.loads(whole)] + [("targets", 0)]
    places += [("targets", 1, key) for key in ("source", "distance", "examples")]
    refused = 0
    for *parents, key in [*places, ("targets", 0, "negatives"), ("targets", 0, "min_score")]:
        part = document = json.loads(whole)
        for parent in parents:
            part = part[parent]
        part[key] = value
        path.write_text(json.dumps(document))
        refused += finder.read_saved(saved) is None
    assert caplog.text.count(f"{path} are not restored") == refused >= len(places) - 1


def test_a_file_that_is_cut_short_is_named(finder, path, caplog):
    path.write_text(path.read_text()[:200])
    assert finder.read_saved(SavedTargets(path, "colours", STARTING)) is None
    assert "not valid JSON" in caplog.text
