"""Runs inference off the executor, on each camera's newest frame in turn, under a watchdog."""

import faulthandler
import logging
import math
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from zsoc_ros.core.errors import ZsocError, describe
from zsoc_ros.ros.inputs.camera import ReceivedImage

# How long the node has to go in good order.
_GRACE_S = 10.0

_RECENT = 30
_FAULT_LASTS_S = 3.0
_LATE_S, _LASTING_S = 0.5, 3.0

log = logging.getLogger(__name__)


class Watchdog:
    """Says when inference is beyond help: only a new process can stop a thread or reset a GPU.

    A `limit_s` of 0 turns it off.
    """

    def __init__(self, limit_s: float) -> None:
        self._limit_s = limit_s
        self._started_s: float | None = None
        self._first_failure_s: float | None = None
        self._failing_s = 0.0

    @property
    def busy_s(self) -> float:
        """How long the frame in work has taken so far."""
        started_s = self._started_s
        return 0.0 if started_s is None else time.monotonic() - started_s

    @property
    def verdict(self) -> str:
        """Why the process should end, if it should."""
        if 0 < self._limit_s < self.busy_s:
            return f"inference hangs: one frame has taken over watchdog_s, {self._limit_s:g} s"
        if 0 < self._limit_s < self._failing_s:
            return f"inference has failed on every frame for watchdog_s, {self._limit_s:g} s"
        return ""

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Around each frame's work."""
        self._started_s = time.monotonic()
        if self._limit_s:
            # A hang that holds the interpreter's lock stops every thread but faulthandler's.
            faulthandler.dump_traceback_later(self._limit_s + _GRACE_S, exit=True, file=2)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()
            self._started_s = None

    def note(self, *, has_failed: bool) -> None:
        """A bad image is neither a failure nor a success."""
        now_s = time.monotonic()
        self._first_failure_s = (self._first_failure_s or now_s) if has_failed else None
        self._failing_s = now_s - (self._first_failure_s or now_s)


class BadFrameError(ZsocError):
    """The input is at fault, so a new process would do no better."""


class Fault(NamedTuple):
    """Why a frame was skipped."""

    cause: str
    is_ours: bool
    """Inference failed, though the image was good."""


class Lasting:
    """Tells a trouble that has held on every frame for some seconds from a passing one."""

    def __init__(self) -> None:
        self._span_s: tuple[float, float] | None = None

    def note(self, *, holds: bool) -> None:
        now_s = time.monotonic()
        self._span_s = (self._span_s[0] if self._span_s else now_s, now_s) if holds else None

    @property
    def has_lasted(self) -> bool:
        first_s, last_s = self._span_s or (0.0, 0.0)
        length_s = last_s - first_s
        # It is over once the frames stop.
        return length_s >= _LASTING_S and time.monotonic() - last_s < min(length_s, 3 * _LASTING_S)


class FrameSlot:
    """One camera's place at the worker, and its figures.

    A frame that is still waiting when the next one comes is dropped, and never decoded.
    """

    def __init__(
        self, process: Callable[[ReceivedImage], None], changed: threading.Condition
    ) -> None:
        self.process = process
        self._changed = changed
        self._waiting: ReceivedImage | None = None
        self._is_busy = self._has_lost_one = False
        self._arrivals_s: deque[float] = deque(maxlen=_RECENT)
        self._finishes_s: deque[float] = deque(maxlen=_RECENT)
        self._latency_s, self._lateness = 0.0, Lasting()
        self._counts = dict.fromkeys(("received", "processed", "dropped", "skipped"), 0)
        self._fault: Fault | None = None
        self._fault_s = 0.0

    def offer(self, frame: ReceivedImage, *, wanted: bool) -> None:
        """Count a frame, and if it is `wanted`, make it this camera's next to be processed."""
        with self._changed:
            self._counts["received"] += 1
            self._arrivals_s.append(time.monotonic())
            if wanted:
                self._counts["dropped"] += self.has_frame
                self._has_lost_one, self._waiting = self.has_frame, frame
                self._changed.notify_all()

    @property
    def has_frame(self) -> bool:
        return self._waiting is not None

    @property
    def is_pressing(self) -> bool:
        """A frame waits behind this camera's own, or it has begun to lose frames by waiting."""
        return self.has_frame and (self._is_busy or self._has_lost_one)

    @property
    def output_rate_hz(self) -> float:
        with self._changed:
            return _rate_hz(self._finishes_s)

    def take(self) -> ReceivedImage | None:
        with self._changed:
            frame, self._waiting = self._waiting, None
            self._is_busy = frame is not None
            return frame

    def finish(self, frame: ReceivedImage, fault: Fault | None) -> None:
        with self._changed:
            now_s, self._is_busy = time.monotonic(), False
            self._counts["skipped" if fault else "processed"] += 1
            if fault:
                self._fault, self._fault_s = fault, now_s
            else:
                self._finishes_s.append(now_s)
                self._latency_s = now_s - frame.arrived_s
                self._lateness.note(holds=self._latency_s > _LATE_S and self.has_frame)

    def why_behind(self) -> str:
        latency_s = self._latency_s
        if not self._lateness.has_lasted:
            return ""
        return (
            f"the node is falling behind, and its results are {latency_s:.1f} s old; free a core, "
            "or lower crop_budget or the image's size"
        )

    @property
    def silent_s(self) -> float:
        """The time since a frame last came, wanted or not."""
        with self._changed:
            return time.monotonic() - self._arrivals_s[-1] if self._arrivals_s else math.inf

    @property
    def idle_s(self) -> float:
        """The time since a frame was last in work, or waited for its turn."""
        with self._changed:
            last_s = self._finishes_s[-1] if self._finishes_s else -math.inf
            return 0.0 if self._is_busy or self.has_frame else time.monotonic() - last_s

    @property
    def fault(self) -> Fault | None:
        """The last one, if it was lately."""
        return self._fault if time.monotonic() - self._fault_s < _FAULT_LASTS_S else None

    def figures(self) -> dict[str, str]:
        with self._changed:
            return {
                "input_rate_hz": f"{_rate_hz(self._arrivals_s):.1f}",
                "output_rate_hz": f"{self.output_rate_hz:.1f}",
                "latency_ms": f"{1000 * self._latency_s:.0f}",
                **{f"frames_{name}": str(count) for name, count in self._counts.items()},
            }


class FrameWorker:
    """Of the cameras that have a frame, it serves the one whose last turn was longest ago.

    So a camera that floods gets no more turns than another, and a silent one holds nobody up.
    """

    def __init__(self, watchdog: Watchdog) -> None:
        self.watchdog = watchdog
        self._changed = threading.Condition()
        self._slots: list[FrameSlot] = []
        self._traced: set[type] = set()
        threading.Thread(target=self._work, name="inference", daemon=True).start()

    def add_slot(self, process: Callable[[ReceivedImage], None]) -> FrameSlot:
        with self._changed:
            self._slots.append(FrameSlot(process, self._changed))
            return self._slots[-1]

    def is_overtaken(self) -> bool:
        """Tell whether the frame in work should be cut short. Slow cameras wait their turn."""
        return any(slot.is_pressing for slot in self._slots)

    def _work(self) -> None:
        while True:
            slot, frame = self._next_turn()
            slot.finish(frame, self._attempt(slot, frame))

    def _next_turn(self) -> tuple[FrameSlot, ReceivedImage]:
        with self._changed:
            while True:
                for slot in self._slots:
                    if frame := slot.take():
                        self._slots = [*(it for it in self._slots if it is not slot), slot]
                        return slot, frame
                self._changed.wait()

    def _attempt(self, slot: FrameSlot, frame: ReceivedImage) -> Fault | None:
        try:
            with self.watchdog.watching():
                slot.process(frame)
        except BadFrameError as error:
            return Fault(str(error), is_ours=False)
        except Exception as error:
            # By type, since the words may differ from frame to frame.
            if type(error) not in self._traced:
                self._traced.add(type(error))
                log.error("%s", traceback.format_exc())
            self.watchdog.note(has_failed=True)
            return Fault(f"inference failed: {describe(error)}", is_ours=True)
        self.watchdog.note(has_failed=False)
        return None


def _rate_hz(times_s: deque[float]) -> float:
    """The rate over the last events, which falls towards zero once they stop."""
    if len(times_s) < 2:
        return 0.0
    mean_gap_s = (times_s[-1] - times_s[0]) / (len(times_s) - 1)
    return 1 / max(mean_gap_s, time.monotonic() - times_s[-1], 1e-6)
