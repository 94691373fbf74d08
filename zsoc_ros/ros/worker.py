"""Runs inference off the executor, always on the newest frame."""

import logging
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from zsoc_ros.core.errors import ZsocError, describe

_RECENT = 30
_FAULT_LASTS_S = 3.0

log = logging.getLogger(__name__)


class Arrival(NamedTuple):
    image: Any
    arrived_s: float
    """On the steady clock."""
    boxes: Any = None
    """With `detector: topic`, the other node's message."""


class FrameWorker:
    """A frame that is still waiting when the next one comes is dropped, and never decoded."""

    def __init__(self, process: Callable[[Arrival], None]) -> None:
        self._process = process
        self._changed = threading.Condition()
        self._waiting: Arrival | None = None
        self._started_s: float | None = None
        self._arrivals_s: deque[float] = deque(maxlen=_RECENT)
        self._finishes_s: deque[float] = deque(maxlen=_RECENT)
        self._latency_s = 0.0
        self._counts = dict.fromkeys(("received", "processed", "dropped", "skipped"), 0)
        self._fault, self._fault_s = "", 0.0
        threading.Thread(target=self._work, name="inference", daemon=True).start()

    def offer(self, frame: Arrival, *, wanted: bool) -> None:
        """Count a frame, and if it is `wanted`, make it the next to be processed."""
        with self._changed:
            self._counts["received"] += 1
            self._arrivals_s.append(time.monotonic())
            if wanted:
                self._counts["dropped"] += self._waiting is not None
                self._waiting = frame
                self._changed.notify_all()

    def drain(self, timeout_s: float) -> None:
        """Forget the waiting frame, and wait for the one in work."""
        with self._changed:
            self._waiting = None
            self._changed.wait_for(lambda: self._started_s is None, timeout_s)

    @property
    def busy_s(self) -> float:
        """How long the frame in work has taken so far."""
        started_s = self._started_s
        return 0.0 if started_s is None else time.monotonic() - started_s

    @property
    def fault(self) -> str:
        """Why a frame was skipped, if one was lately."""
        return self._fault if time.monotonic() - self._fault_s < _FAULT_LASTS_S else ""

    def figures(self) -> dict[str, str]:
        with self._changed:
            return {
                "input_rate_hz": f"{_rate_hz(self._arrivals_s):.1f}",
                "output_rate_hz": f"{_rate_hz(self._finishes_s):.1f}",
                "latency_ms": f"{1000 * self._latency_s:.0f}",
                **{f"frames_{name}": str(count) for name, count in self._counts.items()},
            }

    def _work(self) -> None:
        while True:
            with self._changed:
                while self._waiting is None:
                    self._changed.wait()
                frame, self._waiting, self._started_s = self._waiting, None, time.monotonic()
            fault = self._attempt(frame)
            with self._changed:
                now_s, self._started_s = time.monotonic(), None
                self._counts["skipped" if fault else "processed"] += 1
                if fault:
                    self._fault, self._fault_s = fault, now_s
                else:
                    self._finishes_s.append(now_s)
                    self._latency_s = now_s - frame.arrived_s
                self._changed.notify_all()

    def _attempt(self, frame: Arrival) -> str:
        try:
            self._process(frame)
        except ZsocError as error:
            return str(error)
        except Exception as error:
            fault = f"inference failed with {describe(error)}"
            if fault != self._fault:
                log.error("%s", traceback.format_exc())
            return fault
        return ""


def _rate_hz(times_s: deque[float]) -> float:
    """The rate over the last events, which falls towards zero once they stop."""
    if len(times_s) < 2:
        return 0.0
    mean_gap_s = (times_s[-1] - times_s[0]) / (len(times_s) - 1)
    return 1 / max(mean_gap_s, time.monotonic() - times_s[-1], 1e-6)
