"""The GPU's code, run on the CPU against the reference; and which device `auto` takes."""

import gc
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from support import weights
from support.fakes import cutouts, fake_finder, scene
from support.pictures import BUS, COFFEE
from support.tiny_owl import save_tiny_owl

from zsoc_ros import Settings, ZsocError
from zsoc_ros.core.boxes import Region, iou
from zsoc_ros.core.frames import Frame
from zsoc_ros.installation import checks
from zsoc_ros.models import devices, runtimes
from zsoc_ros.models.detectors.detector import load_detector
from zsoc_ros.models.detectors.open_detector import load_open_detector
from zsoc_ros.models.devices import Device, choose_device
from zsoc_ros.models.encoders.encoder import load_encoder
from zsoc_ros.sources.pictures import read_picture

FLOAT32 = Settings(device="cpu", runtime="torch", half_precision=False)


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    return lambda: monkeypatch.setattr(Device, "is_gpu", True)


@pytest.fixture
def small_models(tiny, tmp_path, yolo_weights):
    owl = save_tiny_owl(tmp_path, "OwlViT")[2]
    return replace(FLOAT32, model=tiny[1], detector=yolo_weights, open_detector=owl)


@pytest.mark.parametrize("name", ["yolo26n.pt", "yolo26n-seg.pt"])
@pytest.mark.needs_weights
def test_yolo_letterboxes_on_the_device_as_ultralytics_does(as_on_a_gpu, name):
    settings, rgb = replace(FLOAT32, detector=weights.yolo(name), faint_boxes=0), read_picture(BUS)
    pictures = rgb, rgb[300:713]
    expected = list(map(load_detector(settings).detect, pictures))
    as_on_a_gpu()
    for ours, theirs in zip(map(load_detector(settings).detect, pictures), expected, strict=True):
        assert [it.detector_class for it in ours] == [it.detector_class for it in theirs] != []
        for one, other in zip(ours, theirs, strict=True):
            assert iou(one.box, other.box) > 0.95
            assert one.confidence == pytest.approx(other.confidence, abs=0.01)
            assert bool(one.outline) == ("seg" in name)


@pytest.mark.parametrize("family", ["OwlViT", "Owlv2"])
def test_the_open_detector_squares_a_picture_on_the_device(as_on_a_gpu, tmp_path, family):
    settings = replace(FLOAT32, open_detector=save_tiny_owl(tmp_path, family)[2])
    expected = load_open_detector(settings).scan(rgb := read_picture(COFFEE))
    as_on_a_gpu()
    scan = load_open_detector(settings).scan(rgb)
    assert scan.boxes == pytest.approx(expected.boxes, abs=1)
    assert (scan.embeddings * expected.embeddings).sum(axis=1).min() > 0.999


def test_half_precision_is_the_default_and_can_be_turned_off(as_on_a_gpu, small_models):
    rgb, regions = read_picture(COFFEE), [Region(0, 0, 90 + at, 200) for at in range(3)]
    expected = load_encoder(small_models).embed_crops(cutouts(rgb, regions))
    as_on_a_gpu()
    half = replace(small_models, half_precision=Settings().half_precision)
    for settings, bits in ((half, 16), (small_models, 32)):
        encoder = load_encoder(settings)
        assert encoder.runtime == load_open_detector(settings).runtime == f"torch-float{bits}"
        # Ultralytics heeds this on a GPU alone.
        assert (load_detector(settings).predictor.args.quantize == 16) == (bits == 16)
        assert (encoder.embed_crops(cutouts(rgb, regions)) * expected).sum(axis=1).min() > 0.999


def test_three_networks_share_one_upload_which_goes_with_its_frame(
    as_on_a_gpu, small_models, monkeypatch
):
    def counted(device, rgb):
        uploads.append(pixels := uploaded(device, rgb))
        return pixels

    as_on_a_gpu()
    loaders = load_detector, load_open_detector, load_encoder
    detector, owl, encoder = (load(small_models) for load in loaders)
    frame, uploads, uploaded = Frame(read_picture(BUS)), [], Device.uploaded
    monkeypatch.setattr(Device, "uploaded", counted)
    detector.detect(frame.upright)
    owl.scan(frame.upright)
    encoder.embed_crops(cutouts(frame.upright, [Region(0, 0, 50, 50)]))
    assert [each.data_ptr() for each in uploads] == [uploads[0].data_ptr()] * 3
    del frame, detector
    gc.collect()
    assert not devices._uploads


def test_a_buffer_that_is_filled_again_is_uploaded_again():
    device, buffer = choose_device(FLOAT32), np.zeros((4, 4, 3), np.uint8)[::2]
    for value in (1, 2):
        buffer[:] = value
        assert device.uploaded(buffer).unique().tolist() == [value]


@pytest.fixture
def gpu(monkeypatch):
    """PyTorch sees one GPU. Return the errors that computing on it raises."""

    def ones(*size, device):
        if errors:
            raise RuntimeError(errors[0])
        return torch.zeros(size)

    errors = []
    monkeypatch.setattr(runtimes, "_has_gpu_driver", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", ones)
    runtimes._drives_gpu.cache_clear()
    yield errors
    runtimes._drives_gpu.cache_clear()


JETSON_IS_FULL = 'NVML_SUCCESS == r INTERNAL ASSERT FAILED at "CUDACachingAllocator.cpp":841'


@pytest.mark.parametrize("load", [load_detector, load_open_detector, load_encoder])
def test_a_full_gpu_is_not_blamed_on_the_weights(as_on_a_gpu, small_models, monkeypatch, load):
    def full(*_, **__):
        raise RuntimeError(JETSON_IS_FULL)

    as_on_a_gpu()
    monkeypatch.setattr(torch.nn.Conv2d, "forward", full)
    with pytest.raises(ZsocError, match="the GPU is out of memory"):
        load(small_models)


@pytest.mark.parametrize("errors", [[], ["CUDA error: out of memory"], [JETSON_IS_FULL]])
def test_auto_takes_a_gpu_that_computes_or_is_only_full(gpu, errors):
    gpu += errors
    assert choose_device(Settings()).is_gpu
    assert runtimes.runtime_name(Settings()) == "torch-float16"
    assert runtimes.runtime_name(Settings(half_precision=False)) == "torch-float32"


def test_a_gpu_that_torch_cannot_drive_is_passed_over_unless_it_is_asked_for(gpu, caplog):
    gpu.append("CUDA error: no kernel image is available for execution on the device")
    assert not choose_device(Settings()).is_gpu
    assert runtimes.runtime_name(Settings()) == runtimes.runtime_name(Settings(device="cpu"))
    (warning,), (finding,) = caplog.messages, checks.gpu(Settings())
    assert "no kernel image" in warning
    assert finding.status == "warn" and "no kernel image" in finding.text
    with pytest.raises(ZsocError, match=r"no kernel image.*set device to cpu"):
        choose_device(Settings(device="cuda"))


@pytest.mark.parametrize(
    ("settings", "count"),
    [({}, 6), ({"gpu_crop_budget": 4}, 4), ({"crop_budget": 3}, 3), ({"device": "cpu"}, 2)],
)
def test_a_gpu_has_a_crop_budget_of_its_own(gpu, settings, count):
    stream = fake_finder(
        **{"target": "mug", "negatives": "apple", "device": "auto", **settings}
    ).stream()
    stream.update(scene(), 0)
    crowd = scene(*[("mug", (5 + 25 * at, 20, 20 + 25 * at, 40)) for at in range(6)])
    assert len(stream.update(crowd, 10**9 // 30).accepted) == count


def test_the_parity_check_passes_and_fails_on_swapped_colours(small_models, monkeypatch, capsys):
    compare = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/gpu.py"))["compare"]
    assert compare(small_models, repeats=1)
    uploaded = Device.uploaded
    monkeypatch.setattr(
        Device, "uploaded", lambda it, rgb: uploaded(it, rgb[..., ::-1] if it.is_gpu else rgb)
    )
    assert not compare(small_models, repeats=1)
    assert "FAILED: Crops" in capsys.readouterr().out
