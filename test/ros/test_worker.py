import threading
from types import SimpleNamespace

from zsoc_ros.ros.worker import FrameWorker, Watchdog

FRAME = SimpleNamespace(arrived_s=0.0)


def test_a_frame_is_cut_short_for_another_camera_only_once_that_loses_frames():
    started, may_end = threading.Event(), threading.Event()
    worker = FrameWorker(Watchdog(0))
    first = worker.add_slot(lambda _: (started.set(), may_end.wait()))
    second = worker.add_slot(lambda _: None)
    try:
        first.offer(FRAME, wanted=True)
        assert started.wait(30)
        second.offer(FRAME, wanted=True)
        assert not worker.is_overtaken()
        second.offer(FRAME, wanted=True)
        assert worker.is_overtaken()
        second.take()
        assert not worker.is_overtaken()
        first.offer(FRAME, wanted=True)
        assert worker.is_overtaken()
    finally:
        may_end.set()
