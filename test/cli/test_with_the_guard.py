"""`find` and `evaluate` under a guard whose scores are known: it weighs only the boxes."""

import itertools
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support.bags import EPOCH_NS, STEP_NS, filmed, png, true_boxes, write_bag
from support.evaluations import use_fake_models
from support.fakes import scene

from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import Proposal
from zsoc_ros.evaluation.recordings.report import Report
from zsoc_ros.models.calibration import (
    BOX_EVIDENCE,
    PICTURE_EVIDENCE,
    Calibration,
    GuardWeights,
    ImageSpace,
)

BOX = (20, 40, 60, 100)
MUG, APPLE = scene(("mug", BOX)), scene(("apple", BOX))


@pytest.fixture
def run(zsoc, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    models = use_fake_models(monkeypatch.setattr, tmp_path)
    monkeypatch.setattr("zsoc_ros.perception.engine.load_detector", lambda _: models.detector)
    monkeypatch.setattr("zsoc_ros.perception.engine.load_open_detector", lambda _: None)
    monkeypatch.setattr("zsoc_ros.perception.engine.load_encoder", lambda _: models.encoder)
    detect = models.detector.detect
    part = Proposal(Box(22, 42, 42, 62), "part", 0.1)
    models.detector.detect = lambda rgb: [*detect(rgb), part] if rgb.any() else []
    models.flags.remove("--no-guard")

    def run(words, **weights):
        zeros = dict.fromkeys(PICTURE_EVIDENCE + BOX_EVIDENCE, 0.0)
        space = ImageSpace(np.zeros(128), np.eye(128)[:1], np.ones(2))
        guard = GuardWeights(space, zeros | weights)
        Calibration("fake", "colours", "a photo of a {}", 0.8, {}, guard).save(Path("guard.json"))
        targets = [] if "--targets-file" in words else ["--target", "mug", "--negatives", "apple"]
        status, out, errors = zsoc(
            *words.split(), *targets, "--calibration", "guard.json", *models.flags
        )
        assert status == 0, errors
        return out

    return run


def labelled(*frames):
    """Each frame is a picture, and whether it has a true mug."""
    entries = []
    for number, (rgb, has_mug) in enumerate(frames):
        stamp_ns = EPOCH_NS + number * STEP_NS
        entries.append(("/camera", stamp_ns, png(rgb, stamp_ns)))
        entries.append(("/truth", stamp_ns, true_boxes([("mug", BOX)] * has_mug, stamp_ns)))
    write_bag("run", entries)


@pytest.mark.parametrize("truth", ["/truth", "truth.csv"])
@pytest.mark.parametrize(
    "weights",
    [
        {"bias": -3, "box": 2, "faint": -0.5},  # Too low to be vetoed or sifted at 0.9.
        {"bias": -3, "box": 4, "faint": 3},  # A faint part outscores its object.
        {"bias": 4, "box": -1.5},  # The whole frame outscores the box that it gives way to.
    ],
)
def test_the_curve_is_what_a_run_at_each_min_score_gives(run, monkeypatch, truth, weights):
    labelled((MUG, True), (MUG, True), (APPLE, False))
    Path("truth.csv").write_text("0,0.1,mug")
    per_target = []

    def report(*parts):
        per_target.extend(parts[3].per_target)
        return Report(*parts)

    monkeypatch.setattr("zsoc_ros.evaluation.recordings.job.Report", report)
    # A mug is a container, so the two do not compete.
    for min_score in (0.9, 0.99, 0.95, 0.6, 0.1):
        run(f"evaluate run --truth {truth} --min-score {min_score} --target container", **weights)
        assert [it.curve().at(min_score) for it in per_target[:2]] == [
            it.counts for it in per_target[-2:]
        ]
    assert len({metrics.counts for metrics in per_target[1::2]}) > 1


def test_the_recommended_targets_file_gives_what_the_check_promised(run):
    labelled(*([(MUG, True)] * 3 + [(APPLE, False)]) * 2)
    weights = {"bias": -6, "box": 5, "faint": 0.5}
    before = json.loads(run("evaluate run --truth /truth --json --out report", **weights))
    assert before["overall"]["f1"] == 0
    assert before["targets"][0]["recommendation"]["check"]["tuned"]["f1"] == 1
    words = "evaluate run --truth /truth --json --targets-file report/targets.yaml"
    assert json.loads(run(words, **weights))["overall"]["f1"] == 1


def test_whole_frame_finds_are_counted_apart_from_boxes(run):
    labelled((MUG, True), (MUG, True), (MUG, False))
    out = run("evaluate run --truth /truth", bias=4, box=-8)
    assert "mug - 0.00 0.00 0 0 0 2 2 1 " in " ".join(out.split())


def test_a_written_bag_is_a_perfect_baseline_and_intervals_name_whole_frames(run):
    # Only a frame without a box is accepted whole.
    write_bag("run", filmed([MUG, MUG // 3, APPLE]))
    weights = {"bias": 4, "faint": -8}
    assert "2 frames (1 with no box)," in run("find run --no-track --out found.mcap", **weights)
    again = run("evaluate found.mcap --truth /zsoc/accepted --no-track --json", **weights)
    report = json.loads(again)
    # As on the node's topic, the whole frame is not written as if it were a box.
    assert (report["overall"]["true_positives"], report["overall"]["f1"]) == (1, 1)


def test_latency_without_the_guard_leaves_out_its_extra_crops(run, monkeypatch):
    labelled((MUG, True))
    # The detector takes 3000 seconds, and so do the guard's three crops together.
    clock = SimpleNamespace(perf_counter=itertools.count(step=3000).__next__)
    monkeypatch.setattr("zsoc_ros.models.stored_outputs.time", clock)
    for flag, seconds in (("--guard", 6000), ("--no-guard", 4000)):
        report = json.loads(run(f"evaluate run --truth /truth --no-track --json {flag}"))
        assert report["latency_ms"]["median"] // 1_000_000 == seconds // 1000
