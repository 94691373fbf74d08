import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch
from support import weights
from support.pictures import BUS, BUS_BOX

from zsoc_ros import Settings, ZsocError
from zsoc_ros.core.boxes import Box, iou
from zsoc_ros.models.detectors import yolo_weights as locating
from zsoc_ros.models.detectors.detector import load_detector
from zsoc_ros.sources.pictures import read_picture


def best_bus(detector):
    buses = [each for each in detector.detect(read_picture(BUS)) if each.detector_class == "bus"]
    return max(buses, key=lambda each: each.confidence).box


def test_yolo_boxes_the_bus_in_source_pixels(real_detector):
    assert iou(best_bus(real_detector), Box(*BUS_BOX)) > 0.9


def test_a_segmenting_yolo_does_too_and_leaves_torch_its_threads(real_settings):
    threads = torch.get_num_threads()
    detector = load_detector(replace(real_settings, detector=weights.yolo("yolo26n-seg.pt")))
    assert iou(best_bus(detector), Box(*BUS_BOX)) > 0.85
    assert torch.get_num_threads() == threads


def test_an_oriented_box_yolo_gives_boxes_under_its_own_class_names(real_detector, tmp_path):
    from ultralytics import YOLO

    torch.manual_seed(0)
    model = YOLO("yolo26n-obb.yaml")
    model.model.names = {number: f"part {number}" for number in range(80)}
    for head in (model.model.model[-1].cv3, model.model.model[-1].one2one_cv3):
        head[-1][-1].bias.data[7] = 5.0
    model.save(tmp_path / "own.pt")
    proposals = load_detector(Settings(detector=tmp_path / "own.pt")).detect(read_picture(BUS))
    assert proposals[0].detector_class == "part 7"
    assert proposals[0].box.area > 0


@pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="Ultralytics cannot export here")
@pytest.mark.filterwarnings("ignore")
def test_weights_that_ultralytics_exported_are_used_as_they_are(
    real_detector, yolo_weights, tmp_path
):
    from ultralytics import YOLO

    exported = YOLO(shutil.copy(yolo_weights, tmp_path)).export(format="openvino", imgsz=320)
    assert iou(best_bus(load_detector(Settings(detector=exported))), Box(*BUS_BOX)) > 0.85


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_yolo_on_cuda_boxes_the_bus(real_settings):
    assert iou(best_bus(load_detector(replace(real_settings, device="cuda"))), Box(*BUS_BOX)) > 0.9


@pytest.mark.needs_weights
def test_a_transformers_detector_boxes_the_bus():
    detector = load_detector(Settings(detector=locating.FALLBACK_DETECTOR))
    assert iou(best_bus(detector), Box(*BUS_BOX)) > 0.85


def test_missing_or_damaged_weights_say_how_to_supply_them(tmp_path):
    settings = Settings(model_dir=tmp_path, offline=True)
    with pytest.raises(ZsocError, match=f"as {tmp_path}/yolo26n.pt, set detector to"):
        load_detector(settings)
    (tmp_path / "yolo26n.pt").write_bytes(b"rubbish")
    with pytest.raises(ZsocError, match=r"cannot load the detector .*yolo26n\.pt"):
        load_detector(settings)


def test_an_interrupted_download_is_mended_by_the_next_start(tmp_path, monkeypatch):
    bodies = [b"half", b"all of it"]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", "9")
            self.end_headers()
            self.wfile.write(bodies.pop(0))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(locating, "RELEASE_URL", f"http://127.0.0.1:{server.server_port}")
        settings = Settings(model_dir=tmp_path, detector="yolo11n.pt")
        with pytest.raises(ZsocError, match="cut short"):
            locating.find_yolo_weights(settings)
        assert list(tmp_path.iterdir()) == []
        assert locating.find_yolo_weights(settings).read_bytes() == b"all of it"
        server.shutdown()


WATCHED_RUN = """
import os, sys
for name in ("YOLO_OFFLINE", "YOLO_AUTOINSTALL", "HF_HUB_DISABLE_TELEMETRY", "PYTEST_CURRENT_TEST"):
    os.environ.pop(name, None)

def watch(event, details):
    reaches_out = event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname")
    if reaches_out or (event == "subprocess.Popen" and "install" in str(details[1])):
        print("REACHED OUT", event, details, flush=True)
        raise OSError("blocked")

sys.addaudithook(watch)
from zsoc_ros.cli.main import main
raise SystemExit(main())
"""


def test_a_whole_run_opens_no_connection_and_installs_nothing(real_encoder, yolo_weights):
    arguments = ["find", BUS, "--target", "bus", "--detector", yolo_weights, "--max-boxes", "2"]
    out = subprocess.check_output([sys.executable, "-c", WATCHED_RUN, *arguments], text=True)
    assert "REACHED OUT" not in out
    assert ": bus " in out
