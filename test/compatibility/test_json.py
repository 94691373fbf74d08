"""The keys and types of each command's `--json`, which are also those of its report.json."""

import json
from pathlib import Path

import pytest
from PIL import Image
from support import room
from support.bags import EPOCH_NS, filmed, write_bag
from support.class_folders import PaintEncoder, class_folders, use_encoder
from support.clusters import clouds, save_clouds, train_briefly
from support.evaluations import use_fake_models
from support.fakes import scene
from support.patrols import DAY_NS
from support.pinning import check_json

from zsoc_ros.papers.one_class.options import SWEEPS
from zsoc_ros.thresholds import DEFAULT

MUG = scene(("mug", (20, 40, 60, 100)))
FILM = [scene(), MUG, MUG, MUG, *[scene()] * 3, MUG, MUG, scene()]


@pytest.fixture
def pin(zsoc, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(name, words, *flags):
        status, out, err = zsoc(*words.split(), *flags, "--json")
        assert status == 0, err
        check_json(name, *map(json.loads, out.splitlines()))

    return run


@pytest.fixture
def flags(monkeypatch, tmp_path):
    """For a bag called run, with fake networks."""
    models = use_fake_models(monkeypatch.setattr, tmp_path)
    monkeypatch.setattr("zsoc_ros.perception.engine.load_detector", lambda _: models.detector)
    monkeypatch.setattr("zsoc_ros.perception.engine.load_open_detector", lambda _: None)
    for module in ("perception.engine", "models.encoders.encoder"):
        monkeypatch.setattr(f"zsoc_ros.{module}.load_encoder", lambda _: models.encoder)
    write_bag(tmp_path / "run", filmed(FILM))
    return models.flags


def test_find_and_negatives(pin, flags):
    pin("find", "find run --target mug", *flags)
    pin("negatives", "negatives mug", *flags)


def test_recall(pin, flags, zsoc):
    write_bag(Path("drive"), room.recorded([room.thing("mug", 3, 0)], [(0, 0, 0)]))
    words = "find drive --topic /camera/image --depth-topic /camera/depth --target-frame map"
    assert zsoc(*words.split(), "--memory-file", "memory.db", *flags)[0] == 0
    pin("recall", "recall memory.db --target mug", *flags)
    pin("inventory", "inventory memory.db", *flags)


def test_changes(pin, flags, zsoc):
    mug, cucumber = room.thing("mug", 3, 0), room.thing("cucumber", 0, 2)
    first = room.recorded([mug, cucumber], [(0, 0, 0), (0, 0, 1.57)])
    second = room.recorded([], [(0.5, 0, 0), (1, 0, 0)], start_ns=EPOCH_NS + DAY_NS)
    for name, entries in (("monday", first), ("tuesday", second)):
        words = "--topic /camera/image --depth-topic /camera/depth --target-frame map"
        bag = write_bag(Path(name), entries)
        assert zsoc("find", bag, *words.split(), "--memory-file", "memory.db", *flags)[0] == 0
    pin("changes", f"changes memory.db --since @{EPOCH_NS // 10**9 + 99}", *flags)


def test_evaluate(pin, flags):
    Path("truth.csv").write_text("start,end,label\n0.1,0.35,mug\n")
    pin("evaluate", "evaluate run --truth truth.csv --target mug", *flags)
    Image.fromarray(scene(("apple", (20, 40, 60, 100)))).save("apple.png")
    words = "evaluate run --example apple.png --distance 1.6 --false-per-minute 1000"
    pin("evaluate_budget", words, *flags)


def test_benchmark_and_calibrate(pin, monkeypatch):
    use_encoder(PaintEncoder(), monkeypatch.setattr)
    class_folders(Path("things"))
    pin("calibrate", "calibrate things --tasks 6 --model-dir models")
    words = "benchmark things --tasks 4 --negative-source dataset --model-dir models"
    pin(
        "benchmark",
        words,
        "--method",
        "anp_ft",
        "--sweep",
        ",".join({*SWEEPS} - {"shots", "level"}),
    )


def test_thresholds(pin, monkeypatch):
    train_briefly(monkeypatch, steps=2)
    save_clouds(Path("own.npz"), clouds(20, 9), "clouds")
    pin("threshold", "threshold own.npz --tpr 0.8")
    pin("calibrate_thresholds", "calibrate own.npz --thresholds --model-dir models")
    words = f"benchmark own.npz --scenario same --seeds 2 --method isotonic,{DEFAULT}"
    pin("benchmark_thresholds", words)
