"""YOLOE and YOLO-World. Their weights are random, from Ultralytics' own configurations."""

import zlib
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import open_clip
import pytest
import torch
from support.fakes import ColourEncoder
from support.pictures import COFFEE

from zsoc_ros import Finder, Settings, ZsocError
from zsoc_ros.core.arrays import unit
from zsoc_ros.core.frames import Frame, Source
from zsoc_ros.models.detectors import prompted_yolo
from zsoc_ros.models.detectors.detector import load_detector
from zsoc_ros.sources.pictures import read_picture

RGB = read_picture(COFFEE)[::4, ::4].copy()


def embed_texts(texts):
    seeds = (np.random.default_rng(zlib.crc32(text.encode())) for text in texts)
    return unit(np.stack([seed.standard_normal(512) for seed in seeds]))


@pytest.fixture(scope="module", params=["yoloe-11n-seg.yaml", "yolov8n-worldv2.yaml"])
def weights(request, tmp_path_factory):
    import ultralytics

    torch.manual_seed(0)
    model = ultralytics.YOLO(request.param)
    network = model.model
    # Untrained, the features fade to nothing and the bias allows no box.
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        network.train()(torch.rand(2, 3, 128, 128))
        for head in network.model[-1].cv4:
            head.bias.fill_(-4.0)
    network.args = {"imgsz": 128, "task": model.task}
    path = tmp_path_factory.mktemp(request.param) / "open.pt"
    torch.save({"model": network.eval(), "train_args": network.args}, path)
    return path


def settings_for(weights, **more):
    return Settings(detector=weights, device="cpu", guard=False, fixed_threshold=0.8, **more)


def test_the_targets_become_its_prompts(weights, monkeypatch):
    asked = []
    tower = SimpleNamespace(embed_texts=lambda texts: asked.extend(texts) or embed_texts(texts))
    monkeypatch.setattr(prompted_yolo, "load_encoder", lambda _: tower)
    monkeypatch.setattr("zsoc_ros.perception.engine.load_open_detector", pytest.fail)
    finder = Finder(settings_for(weights), encoder=ColourEncoder())

    def boxes_for(*labels):
        finder.clear_targets()
        for label in labels:
            finder.set_target(label, "thing", add=True)
        items = finder.stills().process(Frame(RGB)).observations.items
        assert {label for it in items for label in it.proposal.open_logits} == set(labels)
        return [it.proposal.box for it in items if it.source is Source.OPEN]

    first = boxes_for("widget")
    assert asked[0] == "widget"
    assert boxes_for("gadget") != first
    assert boxes_for("widget", "gadget")
    np.testing.assert_allclose(boxes_for("widget"), first, atol=0.01)


def test_without_its_text_model_it_loads_only_if_its_own_classes_are_chosen(weights, tmp_path):
    settings = settings_for(weights, offline=True, model_dir=tmp_path, runtime="torch")
    with pytest.raises(ZsocError, match=r"cannot get.*zsoc prepare.*open_detector: none"):
        load_detector(settings)
    settings = replace(settings, open_detector="none")
    if "world" in weights.parent.name:
        assert len(load_detector(settings).class_names) == 80
    else:
        with pytest.raises(ZsocError, match="has no classes"):
            load_detector(settings)


def test_open_clip_knows_each_text_model():
    known = {"/".join(pair) for pair in open_clip.list_pretrained()}
    assert set(prompted_yolo.TEXT_MODELS.values()) <= known
