import json
import os
import shutil
from pathlib import Path

import pytest
from support import weights
from support.fakes import ColourEncoder
from support.llm_server import fake_llm
from support.pictures import BUS

from zsoc_ros import Finder, Settings, ZsocError
from zsoc_ros.installation import checks, preparation
from zsoc_ros.installation.doctor import findings_of
from zsoc_ros.models.calibration import Calibration, default_path
from zsoc_ros.models.encoders.checkpoint import find_checkpoint
from zsoc_ros.sources.pictures import read_picture

NO_NETWORK = """
import os, sys

def watch(event, details):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname"):
        print("REACHED OUT", event, details, flush=True)
        raise OSError("there is no network")

sys.addaudithook(watch)
"""


def as_on_a_fat_stick(folder, destination):
    """Move it, and leave it no old dates. It must hold nothing that FAT cannot."""
    folder.rename(destination)
    for path in destination.rglob("*"):
        assert not path.is_symlink() and not set(path.name) & set('<>:"\\|?*')
        os.utime(path, (1e9, 1e9))
    return destination


def test_the_node_starts_from_a_moved_folder_without_a_network_or_a_home(
    zsoc, real_encoder, real_detector, yolo_weights, tmp_path, monkeypatch
):
    nodes = pytest.importorskip("support.nodes", reason="needs ROS")
    monkeypatch.chdir(yolo_weights.parent)
    desk = tmp_path / "desk"
    # Compiling takes a minute, and has its own tests.
    shutil.copytree(weights.FOLDER / "openvino", desk / "openvino")
    status, out, _ = zsoc("prepare", "--model-dir", desk)
    assert status == 0 and str(desk) in out

    monkeypatch.chdir(tmp_path)
    robot = as_on_a_fat_stick(desk, tmp_path / "robot")
    files = set(robot.rglob("*"))
    # Not even root can make a folder under a file.
    (tmp_path / "sitecustomize.py").write_text(NO_NETWORK)
    own_folders = ("XDG_", "HF_", "YOLO_CONFIG", "ROS_LOG", "ROS_HOME", "MPL")
    env = {key: value for key, value in os.environ.items() if not key.startswith(own_folders)}
    env["HOME"] = str(tmp_path / "sitecustomize.py" / "home")
    env["PYTHONPATH"] = f"{tmp_path}:{env['PYTHONPATH']}"
    with nodes.running_node(real=True, env=env, model_dir=str(robot), track=False) as node:
        assert node.set_target("bus").success
        assert nodes.labels(node.show(read_picture(BUS))) == ["bus"]
        for word in ("REACHED OUT", "Converting", "Downloading", "Traceback", "[ERROR]"):
            assert word not in node.log
    assert set(robot.rglob("*")) == files
    shutil.rmtree(robot)


@pytest.fixture
def own_model(tmp_path, monkeypatch):
    """Settings for a model that has no shipped vectors, whose network is a fake."""
    folder = tmp_path / "clip"
    folder.mkdir()
    config = {"preprocess_cfg": {"mean": 0, "std": 1}}
    (folder / "open_clip_config.json").write_text(json.dumps(config))
    (folder / "open_clip_model.safetensors").write_text(str(tmp_path))
    settings = Settings(model=folder, detector="none", model_dir=tmp_path / "desk")
    encoder = ColourEncoder()
    encoder.fingerprint = find_checkpoint(settings).fingerprint
    monkeypatch.setattr("zsoc_ros.perception.engine.load_encoder", lambda _: encoder)
    return settings


def test_another_models_vectors_calibration_and_negatives_go_along(own_model, tmp_path, caplog):
    fingerprint = find_checkpoint(own_model).fingerprint
    calibration = Calibration("own", fingerprint, own_model.template, 0.25, {})
    calibration.save(default_path(fingerprint, Settings()))
    with fake_llm("bowl, vase") as server:
        desk = preparation.prepare(
            Settings(**vars(own_model) | {"llm_url": server.url, "target": "mug"}),
            download_only=False,
        )
    assert f"{own_model.model} is not in the folder" in caplog.text

    caplog.clear()
    caplog.set_level("INFO")
    robot = as_on_a_fat_stick(desk, tmp_path / "robot")
    finder = Finder(Settings(**vars(own_model) | {"model_dir": robot}))
    target = finder.set_target("mug")
    assert (target.source, target.negatives[:2]) == ("cache", ("bowl", "vase"))
    assert "Embedding" not in caplog.text


def test_download_only_loads_nothing_and_a_missing_calibration_is_named(
    own_model, zsoc, monkeypatch
):
    monkeypatch.delattr("zsoc_ros.perception.engine.load_encoder")
    options = ["--model", own_model.model, "--detector", "none", "--model-dir", own_model.model_dir]
    status, out, err = zsoc("prepare", "--download-only", *options)
    assert status == 0 and "zsoc prepare --offline" in out
    assert f"zsoc calibrate --model-dir {own_model.model_dir}" in err
    assert [path.name for path in Path(own_model.model_dir).iterdir()] == ["prepared.json"]


def test_a_copy_that_went_wrong_is_named_and_never_blessed(own_model):
    (vectors,) = preparation.prepare(own_model, download_only=False).glob("lexicon/*")
    vectors.write_bytes(vectors.read_bytes()[:-1])
    for _ in range(2):
        with pytest.raises(ZsocError, match=f"{vectors} is not as it was prepared"):
            preparation.prepare(own_model, download_only=False)
    assert [each.status for each in findings_of(checks.model_files, own_model)] == ["FAIL"]
    vectors.unlink()
    assert [each.status for each in findings_of(checks.model_files, own_model)] == ["ok", "warn"]
    preparation.prepare(own_model, download_only=False)
    assert [each.status for each in findings_of(checks.model_files, own_model)] == ["ok"]


@pytest.mark.needs_weights
def test_retrained_weights_of_the_same_name_are_not_passed_over(own_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = Settings(**vars(own_model) | {"detector": "best.pt"})
    Path("best.pt").write_text("first")
    kept = preparation.prepare(settings, download_only=True) / "best.pt"
    Path("best.pt").write_text("second")
    with pytest.raises(ZsocError, match=r"holds another best\.pt"):
        preparation.prepare(settings, download_only=True)
    assert kept.read_text() == "first"


def test_no_folder_is_prepared_or_passed_without_the_open_detector(own_model, zsoc, yolo_weights):
    settings = Settings(**vars(own_model) | {"detector": yolo_weights})
    options = ["--model", settings.model, "--detector", yolo_weights, "--offline"]
    status, _, err = zsoc("prepare", "--download-only", "--model-dir", settings.model_dir, *options)
    assert status == 2 and "open_detector: none" in err
    *_, finding = findings_of(checks.model_files, settings)
    assert finding.status == "FAIL" and "open_detector: none" in finding.text


def test_a_folder_that_cannot_be_written_is_refused_first(zsoc, tmp_path):
    (tmp_path / "file").touch()
    status, _, err = zsoc("prepare", "--model-dir", tmp_path / "file/models")
    assert (status, err.count("\n")) == (2, 1) and "cannot write in the folder" in err
