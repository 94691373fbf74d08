"""`find` and `evaluate` with targets by example, and the budget of false finds."""

import json
import shutil
from pathlib import Path

import pytest
from PIL import Image
from support.bags import filmed, write_bag
from support.evaluations import use_fake_models
from support.fakes import scene

BOX = (20, 40, 60, 100)
MUG, APPLE = scene(("mug", BOX)), scene(("apple", BOX))
TAUGHT = "--example shown/a.png shown/b.png --name part --distance 0.5"


@pytest.fixture
def run(zsoc, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    models = use_fake_models(monkeypatch.setattr, tmp_path)
    monkeypatch.setattr("zsoc_ros.perception.engine.load_detector", lambda _: models.detector)
    monkeypatch.setattr("zsoc_ros.perception.engine.load_open_detector", lambda _: None)
    monkeypatch.setattr("zsoc_ros.perception.engine.load_encoder", lambda _: models.encoder)
    Path("shown").mkdir()
    for name, box in (("a", (60, 40, 100, 80)), ("b", (5, 5, 30, 30))):
        Image.fromarray(scene(("mug", box))).save(f"shown/{name}.png")
    Image.fromarray(scene(("mug", BOX), ("apple", (100, 10, 140, 50)))).save("both.png")
    write_bag("run", filmed([APPLE, MUG, MUG, MUG] * 2))
    Path("truth.csv").write_text("0.1,0.3,part\n0.5,0.7,part")
    return lambda words: zsoc(*words.split(), *models.flags)


def test_find_takes_examples_beside_a_label(run):
    status, out, errors = run(f"find both.png {TAUGHT} --target apple")
    assert status == 0
    assert "part 1.00 at [20, 40, 60, 100]" in out
    assert "apple 1.00 at [100, 10, 140, 50]" in out
    assert "only a default" not in errors


def test_a_folder_alone_will_do_with_a_warning(run):
    status, out, errors = run("find both.png --example shown")
    assert (status, out) == (0, "both.png: example 1.00 at [20, 40, 60, 100]\n")
    assert "zsoc threshold" in errors


@pytest.mark.parametrize("examples", ["[shown/a.png, shown/b.png]", "shown", "shown/a.png"])
def test_a_targets_file_names_examples_from_its_own_folder(run, examples):
    Path("robot").mkdir()
    shutil.move("shown", "robot")
    entry = f"label: part, examples: {examples}, distance: 0.5"
    Path("robot/targets.yaml").write_text(f"targets: [{{{entry}}}]")
    (line,) = run("find both.png --targets-file robot/targets.yaml --json")[1].splitlines()
    decisions = [each["decisions"][0] for each in json.loads(line)["objects"]]
    assert sorted(each["reason"] for each in decisions) == ["accepted", "distance"]
    assert decisions[0]["similarity_threshold"] == 0.875


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("examples: lost.png", "cannot read the example lost.png"),
        ("examples: truth.csv", "not a JPEG"),
        ("examples: run", "holds no picture"),
        ("examples: []", "not 0"),
        ("examples: ", "a list of pictures"),
        ("examples: [[shown]]", "a list of pictures"),
        ("example: shown", "did you mean 'examples'"),
        ("examples: shown, negatives: [vase]", "takes no negatives"),
        ("examples: shown, distance: 61", "distance must be a number from 0 to 2"),
        ("distance: 0.5", "goes with examples"),
    ],
)
def test_a_bad_entry_is_named(run, entry, cause):
    Path("targets.yaml").write_text(f"targets: [{{label: part, {entry}}}]")
    status, _, errors = run("find both.png --targets-file targets.yaml")
    assert status == 2
    assert "target 1" in errors
    assert cause in errors


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("find both.png --target mug --distance 0.5", "go with --example"),
        ("find both.png --example shown --target mug", "--name"),
        ("find both.png --example shown --target mug --name Mug", "rename one"),
        ("find both.png --example shown --negatives vase", "takes none"),
        (f"evaluate run {TAUGHT}", "their truth"),
        (f"evaluate run {TAUGHT} --false-per-minute 0", "over 0"),
        (f"evaluate run {TAUGHT} --false-per-minute 1 --fail-under 0.5", "needs truth"),
        (f"evaluate both.png {TAUGHT} --false-per-minute 1", "pictures have no times"),
        ("evaluate run --false-per-minute 1", "name what is absent"),
        ("evaluate run --target mug --false-per-minute 1", "needs the guard"),
    ],
)
def test_flags_that_would_have_no_effect_are_refused(run, words, cause):
    status, out, errors = run(words)
    assert (status, out) == (2, "")
    assert cause in errors.splitlines()[-1]


def test_evaluate_scores_examples_and_its_targets_file_holds_them(run):
    (first,) = json.loads(run(f"evaluate run --truth truth.csv {TAUGHT} --json --out out")[1])[
        "targets"
    ]
    assert (first["f1"], first["distance"]) == (1, 0.5)
    assert first["recommendation"]["check"]["tuned"]["f1"] == 1
    assert "Distance of part" in Path("out/report.html").read_text()
    again = run("evaluate run --truth truth.csv --targets-file out/targets.yaml --json")[1]
    assert json.loads(again)["targets"][0]["f1"] == 1


def test_the_budgets_targets_file_stops_the_false_finds(run):
    # At this distance an apple passes for the part.
    write_bag("absent", filmed([APPLE] * 10))
    loose = "--example shown --name part --distance 1.6"
    status, out, _ = run(f"evaluate absent {loose} --false-per-minute 200 --json --out out")
    (target,) = json.loads(out)["targets"]
    assert status == 0
    assert target["false_positives"] > 0
    assert target["budget"]["minutes"] == pytest.approx(1 / 60, abs=1e-4)
    assert target["budget"]["min_score"] == target["budget"]["interval"][1] > 0.9
    assert "Budget of false finds" in Path("out/report.html").read_text()
    assert run("find absent --targets-file out/targets.yaml")[1] == "absent: part not found\n"
    assert "part 1.00" in run("find both.png --targets-file out/targets.yaml")[1]


def test_only_the_absent_frames_count_and_too_few_fail_the_run(run):
    status, out, errors = run(f"evaluate run --truth truth.csv {TAUGHT} --false-per-minute 1")
    assert status == 1
    assert "too short: 0.00333 min without the target" in out
    assert "for part" in errors


def test_a_pause_in_the_recording_is_no_time_without_false_finds(run):
    entries = list(filmed([APPLE] * 310))
    write_bag("paused", entries[:10] + entries[-10:])
    status, out, _ = run(f"evaluate paused {TAUGHT} --false-per-minute 10 --json")
    assert status == 1
    assert json.loads(out)["targets"][0]["budget"]["minutes"] == pytest.approx(0.05, abs=0.002)
