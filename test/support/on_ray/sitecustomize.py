"""Python runs this in the `zsoc` command and in every process of Ray, by PYTHONPATH.

It refuses each socket that would leave this machine or listen beyond it. With FAKE_MODELS it puts
in the networks of fakes.py. Both report to the folder RAY_TEST_NOTES.
"""

import os
import signal
import socket
import sys
import tempfile
import time
from pathlib import Path

NOTES = Path(os.environ["RAY_TEST_NOTES"])
LOOPBACK = ("127.0.0.1", "::1", "localhost")
IS_WORKER = any(word.endswith("default_worker.py") for word in sys.orig_argv[1:2])


def note(name, text):
    with (NOTES / name).open("a") as file:
        file.write(f"{text}\n")


def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.bind", "socket.sendto"):
        if arguments[0].family == socket.AF_UNIX:
            return
        host = arguments[1][0]
    else:
        return
    if host not in LOOPBACK:
        note("refused", f"{event} {host!r} by {sys.orig_argv[:3]}")
        raise PermissionError(f"the tests stay on this machine, and {host!r} is not it")


def suffer(rgb):
    """A file `kill-N-*` or `hang-N-*` strikes once, on a frame whose first pixel is N."""
    for order in sorted(NOTES.glob(f"*-{rgb[0, 0, 0]}-*")):
        order.unlink()
        note("struck", os.getpid())
        if order.name.startswith("kill"):
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(600)


def use_fakes():
    import pkgutil

    from support.evaluations import use_fake_models
    from support.fakes import BlobDetector

    def patch(name, value):
        module, _, attribute = name.rpartition(".")
        setattr(pkgutil.resolve_name(module), attribute, value)

    class Detector(BlobDetector):
        def detect(self, rgb):
            suffer(rgb)
            return super().detect(rgb)

    def load_detector(settings):
        if IS_WORKER:
            note("loads", f"{os.getpid()} {os.environ.get('NODE_NAME', 'local')}")
            note("secrets", [settings, dict(os.environ)])
        return Detector()

    models = use_fake_models(patch, Path(tempfile.mkdtemp(dir=NOTES)))
    patch("zsoc_ros.models.detectors.caching_detectors.load_detector", load_detector)
    patch("zsoc_ros.perception.engine.load_detector", load_detector)
    patch("zsoc_ros.perception.engine.load_encoder", lambda _: models.encoder)
    patch("zsoc_ros.perception.engine.load_open_detector", lambda _: None)


sys.addaudithook(watch)
# Tests that run as a shell's background job would hand down an ignored Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)
if os.environ.get("FAKE_MODELS") and (IS_WORKER or sys.orig_argv[1].endswith("/zsoc")):
    use_fakes()
