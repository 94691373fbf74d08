"""Weights are pickles, which can call any function. Loading must call none."""

import json
import os

import numpy as np
import pytest
import torch
from support import weights
from support.pictures import BUS

from zsoc_ros import Settings, ZsocError
from zsoc_ros.models import pickles
from zsoc_ros.models.detectors.detector import load_detector
from zsoc_ros.models.detectors.yolo import _import_ultralytics
from zsoc_ros.models.encoders.encoder import load_encoder
from zsoc_ros.sources.pictures import read_picture

TINY_CLIP = {
    "model_cfg": {
        "embed_dim": 8,
        "vision_cfg": {"image_size": 32, "layers": 1, "width": 64, "patch_size": 16},
        "text_cfg": {"context_length": 8, "vocab_size": 64, "width": 8, "heads": 1, "layers": 1},
    },
    "preprocess_cfg": {"mean": [0.5] * 3, "std": [0.5] * 3},
}


class MakesAFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.fixture(autouse=True, params=["this PyTorch", "before 2.6"])
def _pytorch(request, monkeypatch):
    if request.param == "before 2.6":
        _import_ultralytics()
        monkeypatch.setattr("ultralytics.nn.tasks._SafeLoad.SUPPORTED", False)
        monkeypatch.setattr(pickles, "loads_safely", lambda: False)


@pytest.fixture
def proof(tmp_path):
    """The folder that exists once the code in `weights.pt` has run."""
    torch.save({"model": MakesAFolder(tmp_path / "ran")}, tmp_path / "weights.pt")
    torch.load(tmp_path / "weights.pt", weights_only=False)
    (tmp_path / "ran").rmdir()
    return tmp_path / "ran"


@pytest.mark.parametrize("runtime", ["torch", "auto"])
def test_a_detectors_weights_run_no_code(proof, tmp_path, runtime):
    with pytest.raises(ZsocError, match="cannot load the detector"):
        load_detector(Settings(detector=tmp_path / "weights.pt", device="cpu", runtime=runtime))
    assert not proof.exists()


def test_a_clip_models_weights_run_no_code(proof, tmp_path):
    (tmp_path / "weights.pt").rename(tmp_path / "open_clip_pytorch_model.bin")
    (tmp_path / "open_clip_config.json").write_text(json.dumps(TINY_CLIP))
    with pytest.raises(ZsocError, match=r"(?i)weights.only|names posix.mkdir"):
        load_encoder(Settings(model=tmp_path, device="cpu", runtime="torch"))
    assert not proof.exists()


class Calls:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


def test_weights_cannot_reach_through_a_layers_attributes(tmp_path):
    torch.save({"model": Calls(getattr, torch.nn.Conv2d, "__init__")}, tmp_path / "weights.pt")
    with pytest.raises(ZsocError, match=r"outside the supported|the attribute '__init__'"):
        load_detector(Settings(detector=tmp_path / "weights.pt", device="cpu", runtime="torch"))


def test_weights_in_the_format_before_zip_run_no_code(tmp_path):
    path, proof = tmp_path / "weights.pt", tmp_path / "ran"
    torch.save(MakesAFolder(proof), path, _use_new_zipfile_serialization=False)
    with pytest.raises(ZsocError, match="cannot load the detector"):
        load_detector(Settings(detector=path, device="cpu", runtime="torch"))
    assert not proof.exists()


@pytest.mark.needs_weights
def test_weights_as_training_saves_them_still_load(tmp_path):
    utils = _import_ultralytics().utils
    checkpoint = torch.load(weights.yolo("yolo26n-seg.pt"), weights_only=False)
    model = checkpoint["model"]
    model.args = utils.DEFAULT_CFG
    model.criterion = model.init_criterion()
    model.model[-1].detect = _import_ultralytics().nn.modules.Detect.forward
    checkpoint |= {"best_fitness": np.float64(0.5), "save_dir": tmp_path}
    torch.save(checkpoint, tmp_path / "best.pt")
    detector = load_detector(Settings(detector=tmp_path / "best.pt", device="cpu", runtime="torch"))
    assert "bus" in [box.detector_class for box in detector.detect(read_picture(BUS))]
