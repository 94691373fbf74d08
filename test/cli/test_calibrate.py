import json

import pytest
from support.class_folders import PaintEncoder, class_folders, use_encoder

from zsoc_ros import Settings
from zsoc_ros.models.calibration import find_calibration


@pytest.fixture(autouse=True)
def _encoder(monkeypatch):
    use_encoder(PaintEncoder(), monkeypatch.setattr)


def test_the_file_is_found_by_itself_and_records_its_data(zsoc, tmp_path):
    folders, models = class_folders(tmp_path / "things"), tmp_path / "models"
    status, out, err = zsoc("calibrate", folders, "--tasks", 30, "--model-dir", models)
    assert status == 0
    assert "Plateau" in out
    assert "fitted on 3 classes" in err
    calibration = find_calibration("paint", Settings(model_dir=str(models)))
    # The positives are at a cosine of 1, and the negatives near 0.
    assert calibration.fixed_threshold == pytest.approx(0.5, abs=0.1)
    assert calibration.provenance["datasets"][0].items() >= {"name": "things", "images": 12}.items()
    assert str(tmp_path) not in json.dumps(calibration.provenance)
    assert find_calibration("paint", Settings(model_dir=str(models), template="a {}")) is None

    flags = ("--method", "ft", "--negative-source", "dataset", "--tasks", 10)
    _, out, _ = zsoc("benchmark", folders, *flags, "--model-dir", models)
    assert "100.0 ± 0.0" in out
    assert "was fitted on these pictures" in out


def test_several_data_sets_into_a_named_file(zsoc, tmp_path):
    sets, file = [class_folders(tmp_path / name) for name in "ab"], tmp_path / "mine.json"
    _, out, _ = zsoc("calibrate", *sets, "--tasks", 6, "--out", file, "--json")
    printed = json.loads(out)
    calibration = find_calibration("paint", Settings(calibration=str(file)))
    assert printed["fixed_threshold"] == calibration.fixed_threshold
    assert printed["command"].startswith("zsoc calibrate a b --model")


def test_labels_that_say_nothing_are_refused(zsoc, tmp_path):
    folders = class_folders(tmp_path / "set", {"n01": (255, 0, 0), "n02": (255, 0, 0)})
    status, _, err = zsoc("calibrate", folders, "--tasks", 10, "--out", tmp_path / "c.json")
    assert status == 2
    assert "labels.tsv" in err
    assert not (tmp_path / "c.json").exists()
