"""Keeps a client that has run wild from starving the frames."""

import logging
import time
from collections.abc import Callable

from zsoc_ros.core.errors import ZsocError

MAX_RATE_HZ = 50
MAX_BURST = 500
_QUIET_S = 5.0

log = logging.getLogger(__name__)


class BusyError(ZsocError):
    """The request may be sound, and pass later."""


class RequestLimit:
    """A token bucket. On the executor only."""

    def __init__(self, what: str, now_s: Callable[[], float] = time.monotonic) -> None:
        self._what, self._now_s = what, now_s
        self._tokens, self._filled_s = float(MAX_BURST), now_s()
        self._quiet_until_s = self._filled_s

    def admit(self) -> None:
        now_s = self._now_s()
        self._tokens = min(self._tokens + (now_s - self._filled_s) * MAX_RATE_HZ, MAX_BURST)
        self._filled_s = now_s
        if self._tokens < 1:
            raise self.refusal(f"over {MAX_RATE_HZ} {self._what} a second are coming; slow down")
        self._tokens -= 1

    def refusal(self, cause: str) -> BusyError:
        """Few are logged, since they come in floods."""
        if self._now_s() >= self._quiet_until_s:
            self._quiet_until_s = self._now_s() + _QUIET_S
            log.warning("Refusing %s: %s", self._what, cause)
        return BusyError(cause)
