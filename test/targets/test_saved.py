import json

import pytest
from support.fakes import fake_finder, scene
from support.llm_server import fake_llm

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.results import why_missed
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


def assert_is_kept_and_accepts_nothing(finder, label):
    result = finder.find(BOTH)
    decisions = [it for seen in result.objects for it in seen.decisions if it.label == label]
    assert {(it.reason, it.score) for it in decisions} == {("unchecked", 0)}
    assert "ask for 'mug'" in why_missed(decisions[0])
    assert result.accepted
    with pytest.raises(ZsocError, match="ask for 'mug'"):
        finder.set_target(label)


def test_a_saved_label_that_is_refused_now_is_kept_and_accepts_nothing(path, caplog):
    path.write_text(path.read_text().replace('"label": "mug"', '"label": "mug in the kitchen"'))
    before, saved = json.loads(path.read_text()), SavedTargets(path, "colours", STARTING)
    later = fake_finder()
    later.resume(later.read_saved(saved))
    assert "'mug in the kitchen' is kept, but accepts nothing" in caplog.text
    assert_is_kept_and_accepts_nothing(later, "mug in the kitchen")
    saved.write(later.targets)
    assert json.loads(path.read_text())["targets"] == before["targets"]


def test_a_stored_label_that_is_refused_is_not_sent_to_the_llm(tmp_path):
    (path := tmp_path / "targets.yaml").write_text("targets: [mug in the kitchen]")
    with fake_llm("cup, bowl, vase") as llm:
        (target,) = fake_finder(
            targets_file=str(path), llm_url=llm.url, negative_source="llm"
        ).targets
    assert (target.source, llm.requests) == ("lexicon", [])


def test_a_targets_file_opens_whole(tmp_path):
    labels = ["middle drawer", "mug in the kitchen", "apple"]
    (path := tmp_path / "targets.yaml").write_text(f"targets: {labels}")
    finder = fake_finder(targets_file=str(path))
    assert [(it.label, bool(it.refusal)) for it in finder.targets] == [
        (label, "kitchen" in label) for label in labels
    ]
    assert_is_kept_and_accepts_nothing(finder, "mug in the kitchen")
