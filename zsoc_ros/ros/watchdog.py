"""Says when inference is beyond help: only a new process can stop a thread or reset a GPU."""

import faulthandler
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

# How long the node has to go in good order.
_GRACE_S = 10.0


class Watchdog:
    """A `limit_s` of 0 turns it off."""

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


def print_threads() -> None:
    """Show where each thread stands, for a bug report."""
    faulthandler.dump_traceback(sys.stderr)
