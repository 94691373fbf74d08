"""Finds the image of one topic that goes with a stamp from another."""

from collections import deque
from typing import Any
from weakref import WeakSet

from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.sources.image_messages import stamp_ns

_MOST_MESSAGES = 150
_MOST_BYTES = 200_000_000
_RESTART_NS = NS_PER_S


class Match:
    """The nearest message so far. It gets nearer as messages come, and is kept however old."""

    def __init__(self, wanted_ns: int, tolerance_s: float) -> None:
        self._wanted_ns = wanted_ns
        self._tolerance_s = tolerance_s
        self._nearest: Any = None
        self.gap_s: float | None = None
        """The nearest message's stamp, less the wanted one."""
        self.is_settled = False
        """No message that is still to come will be nearer."""

    @property
    def message(self) -> Any:
        """None unless it is within the tolerance."""
        is_near = self.gap_s is not None and abs(self.gap_s) <= self._tolerance_s
        return self._nearest if is_near else None

    def describe_gap(self) -> str:
        gap_s = self.gap_s or 0.0
        return f"{abs(gap_s):.2f} s {'older' if gap_s < 0 else 'newer'}"

    def offer(self, message: Any, message_ns: int) -> None:
        gap_s = (message_ns - self._wanted_ns) / NS_PER_S
        if self.gap_s is None or abs(gap_s) <= abs(self.gap_s):
            self._nearest, self.gap_s = message, gap_s
        self.is_settled |= gap_s >= 0


class RecentImages:
    """The last few seconds of a topic, undecoded."""

    def __init__(self, tolerance_s: float) -> None:
        self._tolerance_s = tolerance_s
        self._messages: deque[tuple[Any, int]] = deque()
        self._bytes = 0
        self._matches: WeakSet[Match] = WeakSet()

    def __len__(self) -> int:
        return len(self._messages)

    def add(self, message: Any) -> None:
        message_ns = stamp_ns(message.header)
        if self._messages and message_ns < self._messages[-1][1] - _RESTART_NS:
            self.clear()
        while self._messages and (len(self) >= _MOST_MESSAGES or self._bytes > _MOST_BYTES):
            self._bytes -= len(self._messages.popleft()[0].data)
        self._messages.append((message, message_ns))
        self._bytes += len(message.data)
        for match in self._matches:
            match.offer(message, message_ns)

    def match(self, wanted_ns: int) -> Match:
        match = Match(wanted_ns, self._tolerance_s)
        for message, message_ns in self._messages:
            match.offer(message, message_ns)
        self._matches.add(match)
        return match

    def clear(self) -> None:
        self._messages.clear()
        self._bytes = 0
