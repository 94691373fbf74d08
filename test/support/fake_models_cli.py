"""The `zsoc` command with the networks of fakes.py, and a fault that the environment orders:

SIGNAL_AT=STAGE:NUMBER   it gets that signal at the stage import, frame or write
STUCK_AT=STAGE           it prints "stuck" and stays in OpenCV, at the stage import or text
FILE_BYTES=N             no file can grow past that, as on a full disk
"""

import os
import resource
import signal
import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).parents[1])

STAGE, _, NUMBER = os.environ.get("SIGNAL_AT", "").partition(":")
# Tests that run as a shell's background job would hand down an ignored Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)


def reach(stage):
    if stage == STAGE:
        os.kill(os.getpid(), int(NUMBER))
    if stage == os.environ.get("STUCK_AT"):
        import cv2
        import numpy as np

        print("stuck", file=sys.stderr, flush=True)
        while True:
            cv2.blur(np.zeros((500, 500)), (9, 9))


def load_detector(_settings):
    from support.fakes import BlobDetector

    class Detector(BlobDetector):
        def detect(self, rgb):
            if self.calls == 2:
                reach("frame")
            return super().detect(rgb)

    try:
        reach("import")
    except BaseException as error:
        # As the C extensions of NumPy and torch do with whatever interrupts their import.
        raise RuntimeError("initialization failed") from error
    return Detector()


def run():
    import zsoc_ros.perception.engine
    from support.fakes import ColourEncoder
    from zsoc_ros.cli.main import script

    class Encoder(ColourEncoder):
        def embed_texts(self, texts):
            if any("sticky" in it for it in texts):
                reach("text")
            return super().embed_texts(texts)

    zsoc_ros.perception.engine.load_detector = load_detector
    zsoc_ros.perception.engine.load_encoder = lambda _settings: Encoder()
    zsoc_ros.perception.engine.load_open_detector = lambda _settings: None
    os.fsync = lambda _file: reach("write")
    if limit := int(os.environ.get("FILE_BYTES", 0)):
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    script()


run()
