"""Weights are pickles, which can call any function. Loading must call none."""

import json
import os

import pytest
import torch

from zsoc_ros import Settings, ZsocError
from zsoc_ros.models.detectors.detector import load_detector
from zsoc_ros.models.encoders.encoder import load_encoder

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
    with pytest.raises(ZsocError, match=r"(?i)weights.only"):
        load_encoder(Settings(model=tmp_path, device="cpu", runtime="torch"))
    assert not proof.exists()
