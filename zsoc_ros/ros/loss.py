"""Counts the messages that DDS knows were sent, and never came."""

import time

_WINDOW_S = 5.0
_HEAVY_SHARE = 0.1
# A publisher that restarts may cost a message or two.
_LEAST_LOST = 5


class Loss:
    def __init__(self) -> None:
        self.count = 0
        self._heard = self._lost = 0
        self._window_end_s = self._heavy_until_s = 0.0

    @property
    def is_heavy(self) -> bool:
        return time.monotonic() < self._heavy_until_s

    def add(self, *, heard: int = 0, lost: int = 0) -> None:
        now_s = time.monotonic()
        if now_s > self._window_end_s:
            self._heard, self._lost, self._window_end_s = 0, 0, now_s + _WINDOW_S
        self.count += lost
        self._heard += heard
        self._lost += lost
        if lost and self._lost >= max(_LEAST_LOST, _HEAVY_SHARE * (self._heard + self._lost)):
            self._heavy_until_s = now_s + _WINDOW_S
