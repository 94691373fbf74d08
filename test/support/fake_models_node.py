"""The node with the networks of fakes.py. FAKE_MODELS names a folder through which a test steers:

hold_WORK       while the file exists, that work waits: load, frames, texts, crops or tick
fail_WORK       while the file exists, that work raises: a ZsocError, if it holds words
slow_WORK       while the file exists, that work takes 0.7 s
freeze_frames   if the file is there at start, a frame hangs with the interpreter's lock
impatient       if the file is there at start, a cleanup hardly waits for work that goes on
wary            if the file is there at start, a silent costmap is stale after a second
upright         while the file exists, only upright pictures have boxes
loads, frees    get a line for each encoder that is loaded, and that is freed
"""

import ctypes
import logging
import os
import sys
import time
import weakref
from pathlib import Path

sys.path[0] = str(Path(__file__).parents[1])

import zsoc_ros.perception.engine
import zsoc_ros.ros.inputs.costmap
import zsoc_ros.ros.loader
import zsoc_ros.ros.node
import zsoc_ros.ros.worker
from support.fakes import BlobDetector, ColourEncoder, UprightDetector
from zsoc_ros import ZsocError
from zsoc_ros.ros.process import run_node

CONTROLS = Path(os.environ.get("FAKE_MODELS", "/nonexistent"))


def obey(work):
    if (CONTROLS / f"freeze_{work}").exists():
        ctypes.PyDLL(None).sleep(600)
    if (CONTROLS / f"slow_{work}").exists():
        time.sleep(0.7)
    while (CONTROLS / f"hold_{work}").exists():
        (CONTROLS / f"holding_{work}").touch()
        time.sleep(0.01)
    if (CONTROLS / f"fail_{work}").exists():
        words = (CONTROLS / f"fail_{work}").read_text()
        raise ZsocError(words) if words else RuntimeError(f"the test broke the {work}")


class SteeredDetector(BlobDetector):
    def detect(self, rgb):
        obey("frames")
        if (CONTROLS / "upright").exists():
            return UprightDetector().detect(rgb)
        return super().detect(rgb)


class SteeredEncoder(ColourEncoder):
    def __init__(self):
        super().__init__()
        self.cycle = self  # As with a real network, only the garbage collector frees it.

    def embed_texts(self, texts):
        obey("texts")
        return super().embed_texts(texts)

    def embed_crops(self, cutouts):
        obey("crops")
        return super().embed_crops(cutouts)


def note(event):
    if CONTROLS.exists():
        with (CONTROLS / f"{event}s").open("a") as file:
            file.write(f"{event}\n")


def load_encoder(settings):
    logging.getLogger("zsoc_ros.fakes").info("Converting the colours")
    obey("load")
    note("load")
    encoder = SteeredEncoder()
    weakref.finalize(encoder, note, "free")
    return encoder


real_load_detector = zsoc_ros.perception.engine.load_detector
zsoc_ros.perception.engine.load_open_detector = lambda _settings: None
zsoc_ros.perception.engine.load_encoder = load_encoder
zsoc_ros.perception.engine.load_detector = lambda settings: (
    SteeredDetector() if settings.detector.endswith(".pt") else real_load_detector(settings)
)
real_tick = zsoc_ros.ros.node.ZsocNode._tick
zsoc_ros.ros.node.ZsocNode._tick = lambda node: obey("tick") or real_tick(node)
# Tests wait for many a diagnostic.
zsoc_ros.ros.node._REPORT_S = 0.15
if (CONTROLS / "impatient").exists():
    zsoc_ros.ros.loader._RELEASE_S = 0.1
if (CONTROLS / "wary").exists():
    zsoc_ros.ros.inputs.costmap._LEAST_SILENCE_S = 1.0
if (CONTROLS / "freeze_frames").exists():
    zsoc_ros.ros.worker._GRACE_S = 0.5
run_node("zsoc_ros.ros.node:ZsocNode")
