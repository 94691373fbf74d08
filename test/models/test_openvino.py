"""OpenVINO against the float32 reference, and the converted files."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
from support.fakes import cutouts
from support.pictures import BUS, CAT, COFFEE

from zsoc_ros import Settings, ZsocError
from zsoc_ros.core.boxes import Region, iou
from zsoc_ros.models.detectors.detector import load_detector
from zsoc_ros.models.encoders.caching_encoder import CachingEncoder
from zsoc_ros.models.encoders.encoder import load_encoder
from zsoc_ros.models.openvino.network import Network, RightOfWay
from zsoc_ros.models.openvino.store import converted
from zsoc_ros.sources.pictures import read_picture


def least_cosine(ours, reference):
    rgb, regions = read_picture(COFFEE), [Region(170, 10, 420, 310), Region(320, 60, 340, 330)]
    return min(
        (embed(ours) * embed(reference)).sum(axis=1).min()
        for embed in (
            lambda it: it.embed_crops(cutouts(rgb, [*regions, Region(0, 0, 600, 400)])),
            lambda it: it.embed_photos([read_picture(CAT)]),
            lambda it: it.embed_texts(["a photo of a red mug", "a photo of a birman"]),
        )
    )


def test_the_default_model_in_int8_is_close_to_the_reference(real_settings, reference_encoder):
    encoder = load_encoder(replace(real_settings, runtime="openvino"))
    assert encoder.runtime == "openvino-int8"
    assert least_cosine(encoder, reference_encoder) > 0.99


def test_an_open_clip_model_converts_with_its_own_preprocessing(tiny, tmp_path, capsys):
    settings = Settings(model=tiny[1], cache_dir=tmp_path, device="cpu", runtime="openvino")
    reference = load_encoder(replace(settings, runtime="torch"))
    assert least_cosine(load_encoder(settings), reference) > 0.995
    assert not capsys.readouterr().out


def test_a_model_that_does_not_convert_runs_in_torch(tiny, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("openvino.convert_model", None)
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    settings = Settings(model=tiny[1], cache_dir=tmp_path, device="cpu")
    assert load_encoder(settings).runtime == "torch-float32"
    assert "Going on in PyTorch" in caplog.text
    with pytest.raises(ZsocError, match="set runtime to torch"):
        load_encoder(replace(settings, runtime="openvino"))


def test_after_a_fallback_the_cache_names_the_runtime_that_ran(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    settings = Settings(model=tiny[1], cache_dir=tmp_path, device="cpu")
    with monkeypatch.context() as patch:
        patch.setattr("openvino.convert_model", None)
        first = CachingEncoder(settings)
        assert first.runtime == "torch-float32"
        in_torch = first.embed_texts(["a cat"])
        patch.setattr("zsoc_ros.models.encoders.caching_encoder.load_encoder", None)
        again = CachingEncoder(settings)
        assert again.runtime == "torch-float32"
        assert (again.embed_texts(["a cat"]) == in_torch).all()
    mended = CachingEncoder(settings)
    vectors = mended.embed_texts(["a cat", "a dog"])
    assert mended.runtime == "openvino-int8"
    assert (vectors == load_encoder(settings).embed_texts(["a cat", "a dog"])).all()


def test_a_network_that_does_not_compile_here_is_named(tmp_path):
    with pytest.raises(ZsocError, match=r"cannot run a network on this CPU.*set runtime to torch"):
        Network(tmp_path / "missing.xml", {}, Settings())


@pytest.mark.needs_weights
def test_openvino_on_a_gpu_is_refused():
    with pytest.raises(ZsocError, match="is for the CPU"):
        load_encoder(Settings(runtime="openvino", device="cuda"))


def test_yolo_gives_the_boxes_that_ultralytics_gives_for_any_shape(real_settings):
    ours, theirs = (
        load_detector(replace(real_settings, runtime=it)) for it in ("openvino", "torch")
    )
    assert ours.class_names == theirs.class_names
    bus = read_picture(BUS)
    for rgb in (bus, read_picture(COFFEE), np.ascontiguousarray(bus[350:950:3, :401:3])):
        found, expected = ours.detect(rgb), [it for it in theirs.detect(rgb) if it.confidence > 0.5]
        assert expected
        for proposal in expected:
            alike = [it for it in found if it.detector_class == proposal.detector_class]
            (twin,) = [it for it in alike if iou(it.box, proposal.box) > 0.9]
            assert twin.confidence == pytest.approx(proposal.confidence, abs=0.08)
    assert ours.detect(np.zeros((1, 900, 3), np.uint8)) == []


def test_a_warm_start_loads_no_torch(real_settings, real_encoder, real_detector):
    script = f"""
import sys, numpy, zsoc_ros
settings = zsoc_ros.Settings(detector={real_settings.detector!r}, runtime="openvino", target="mug")
zsoc_ros.Finder(settings).stream().update(numpy.zeros((48, 64, 3), "uint8"), 0)
print("torch" in sys.modules, sys.modules["openvino_telemetry"])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False None\n"


def test_boxes_are_sifted_class_by_class_with_what_the_oldest_opencv_has(
    real_settings, monkeypatch
):
    monkeypatch.delattr(cv2.dnn, "NMSBoxesBatched", raising=False)
    detector = load_detector(replace(real_settings, runtime="openvino"))
    rows = [(50, 50, 40, 40, 0.9, 0), (51, 50, 40, 40, 0.8, 0), (50, 51, 40, 40, 0, 0.7)]
    corners, _, kinds = detector._sifted(np.array(rows, np.float32).T)
    assert (corners.tolist(), kinds.tolist()) == ([[30, 30, 70, 70], [30, 31, 70, 71]], [0, 1])


class Store:
    def __init__(self, **folders):
        self.settings, self.conversions = Settings(**folders), 0

    def convert(self, folder):
        self.conversions += 1
        (folder / "net.bin").write_bytes(b"weights")
        return {"size": 3}

    def read(self):
        with converted("net", self.convert, self.settings) as (folder, facts):
            assert ((folder / "net.bin").read_bytes(), facts) == (b"weights", {"size": 3})
            return folder


@pytest.mark.parametrize("damage", ["net.bin", "manifest.json"])
def test_conversion_happens_once_and_again_after_damage(tmp_path, damage):
    store = Store(cache_dir=tmp_path)
    folder = store.read()
    assert (store.read(), store.conversions) == (folder, 1)
    (folder / damage).write_bytes(b"weighty")
    assert (store.read(), store.conversions) == (folder, 2)


def test_what_a_killed_conversion_left_is_cleared(tmp_path):
    (tmp_path / "openvino/.zsoc-scratch-killed/net-1").mkdir(parents=True)
    (tmp_path / "openvino/.zsoc-scratch-killed/net-1/half.bin").touch()
    Store(cache_dir=tmp_path).read()
    assert not list(tmp_path.rglob("half.bin"))


def test_a_prepared_folder_comes_first_and_an_unwritable_cache_only_costs_time(tmp_path, caplog):
    (tmp_path / "file").touch()
    store = Store(cache_dir=tmp_path / "file/cache", model_dir=tmp_path / "prepared")
    assert not store.read().exists()
    assert "zsoc prepare" in caplog.text
    prepared = Store(cache_dir=tmp_path / "prepared").read()
    assert (store.read(), store.conversions) == (prepared, 1)


def test_a_run_of_new_labels_holds_the_frames_up_for_a_quarter_of_the_time():
    clock_s, held = [0.0], []
    right_of_way = RightOfWay(lambda: clock_s[0])
    for _ in range(40):
        with right_of_way.asked_for():
            clock_s[0] += 1
            # Whether another thread would wait, asked without waiting.
            with ThreadPoolExecutor(1) as other:
                held.append(not other.submit(is_free, right_of_way._lock).result())
    assert held[:2] == [True, True]
    assert sum(held[8:]) == 8


def is_free(lock):
    if is_taken := lock.acquire(blocking=False):
        lock.release()
    return is_taken
