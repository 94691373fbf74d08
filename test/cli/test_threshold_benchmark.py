import json

import pytest
from support.class_folders import use_encoder
from support.clusters import PixelEncoder, clouds, paint_clouds, save_clouds, train_briefly

from zsoc_ros.papers.thresholds.benchmark.options import METHODS


def test_every_scenario_method_and_ablation(zsoc, tmp_path, monkeypatch):
    use_encoder(PixelEncoder(), monkeypatch.setattr)
    train_briefly(monkeypatch, steps=2)
    seen = paint_clouds(tmp_path / "seen", clouds(20, 9))
    unseen = paint_clouds(tmp_path / "<tight>", clouds(8, 6, spread=0.3, seed=1))
    flags = ("--scenario", "all", "--unseen", unseen, "--seeds", 2, "--ablations")
    status, out, _ = zsoc("benchmark", seen, *flags, "--out", tmp_path)
    assert status == 0
    for text in ("SameDist, seen, ablations", "ShiftDist, snow", "5.25", "The default estimator"):
        assert text in out
    document = json.loads((tmp_path / "report.json").read_text())
    diff = {each["method"]: each for each in document["results"] if each["scenario"] == "diff"}
    assert set(diff) == set(METHODS) - {"shipped"}
    # The unseen classes are tighter, which only a method that looks at them can know.
    assert diff["isotonic"]["tpr_at_80"] == 100
    assert diff["kmeans"]["tpr_at_80"] == pytest.approx(80, abs=1)
    assert len({each["mae_comb"] for each in document["ablations"]}) > 8
    # Two steps of training must not pass.
    verdicts = {each["scenario"]: each["holds"] for each in document["measures"]}
    assert verdicts == {"same": False, "diff": False}
    page = (tmp_path / "report.html").read_text()
    assert page.count("<img src") == 10
    assert "&lt;tight&gt;" in page


def test_a_trunks_layer_fits_the_training_classes_alone(zsoc, tmp_path, monkeypatch):
    encoder = PixelEncoder()
    encoder.embed_files = lambda files, decode: encoder.embed_photos(list(map(decode, files)))
    monkeypatch.setattr("zsoc_ros.papers.thresholds.benchmark.trunk.Trunk", lambda *_: encoder)
    monkeypatch.setattr("zsoc_ros.papers.thresholds.benchmark.projection._RATE", 0.01)
    train_briefly(monkeypatch, steps=2)
    seen = paint_clouds(tmp_path / "seen", clouds(24, 8, spread=2))
    flags = ("--scenario", "same,shift", "--method", "training_curve,neighbours")
    status, out, _ = zsoc("benchmark", seen, *flags, "--seeds", 2, "--trunk", "a/b", "--json")
    assert status == 0
    document = json.loads(out)
    assert document["settings"]["trunk"] == "a/b"
    same = {each["method"]: each for each in document["results"] if each["scenario"] == "same"}
    # A layer that had learned every class, or none, would leave no such gap.
    assert same["training_curve"]["mae_comb"] > 0.15


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.npz --scenario sam", "did you mean 'same'"),
        ("a.npz --scenario same --method anp", "there is no method 'anp'"),
        ("a.npz --scenario same --tasks 5", "tasks is not for the benchmark of thresholds"),
        ("a.npz --scenario same --seeds 1", "from 2 to 100"),
        ("a.npz --ablations", "go with a scenario"),
        ("a.npz --scenario diff", "go together"),
        ("a.npz --scenario same --trunk timm/resnet50.a1_in1k", "a trunk embeds pictures"),
        ("seen --trunk timm/resnet50.a1_in1k", "go with a scenario"),
        ("seen --scenario same --trunk a/b/c", "a hub repository's name"),
        ("seen --scenario same --trunk timm/absent --offline", "offline is set"),
        ("a.npz --scenario shift", "has only vectors"),
        ("a.npz --scenario same", "have 24 pictures"),
        ("few.npz --scenario same", "splitting it takes 8"),
        ("a.npz --scenario diff --unseen ./a.npz", "the same pictures"),
        ("a.npz --scenario diff --unseen few.npz", "not of one model"),
    ],
)
def test_bad_input_gets_one_line(zsoc, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    save_clouds(tmp_path / "a.npz", clouds())
    paint_clouds(tmp_path / "seen", clouds(2, 2))
    save_clouds(tmp_path / "few.npz", clouds(4, size=9))
    status, out, err = zsoc("benchmark", *arguments.split())
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert message in err
