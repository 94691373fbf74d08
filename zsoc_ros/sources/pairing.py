"""Finds the image of one topic that goes with a stamp from another."""

from collections import deque
from typing import Any, Generic, TypeVar
from weakref import WeakSet

from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.sources.image_messages import stamp_ns

Item = TypeVar("Item")

_MOST_IMAGES = 150
_MOST_BYTES = 200_000_000
# A stamp this far back is a new run of a bag or a simulator.
_RESTART_NS = NS_PER_S


class Match(Generic[Item]):
    """The nearest image so far. It gets nearer as images come, and is kept however old."""

    def __init__(self, wanted_ns: int, tolerance_s: float) -> None:
        self._wanted_ns = wanted_ns
        self._tolerance_s = tolerance_s
        self.found: Item | None = None
        """None unless it is within the tolerance."""
        self.gap_s: float | None = None
        """The nearest image's stamp, less the wanted one."""
        self.is_settled = False
        """No image that is still to come will be nearer."""

    def describe_gap(self) -> str:
        gap_s = self.gap_s or 0.0
        return f"{abs(gap_s):.2f} s {'older' if gap_s < 0 else 'newer'}"

    def offer(self, item: Item, item_ns: int) -> None:
        gap_s = (item_ns - self._wanted_ns) / NS_PER_S
        if self.gap_s is None or abs(gap_s) <= abs(self.gap_s):
            self.found, self.gap_s = item if abs(gap_s) <= self._tolerance_s else None, gap_s
        self.is_settled |= gap_s >= 0


class RecentImages(Generic[Item]):
    """The last few seconds of a topic, undecoded."""

    def __init__(self, tolerance_s: float) -> None:
        self._tolerance_s = tolerance_s
        self._kept: deque[tuple[Item, int, int]] = deque()
        self._bytes = 0
        self._matches: WeakSet[Match[Item]] = WeakSet()

    def __len__(self) -> int:
        return len(self._kept)

    def add(self, message: Any, item: Item) -> None:
        """Keep `item` under the stamp of the image `message`."""
        item_ns = stamp_ns(message.header)
        if self._kept and item_ns < self._kept[-1][1] - _RESTART_NS:
            self.clear()
        self._kept.append((item, item_ns, len(message.data)))
        self._bytes += len(message.data)
        while len(self) > _MOST_IMAGES or (self._bytes > _MOST_BYTES and len(self) > 1):
            self._bytes -= self._kept.popleft()[2]
        for match in self._matches:
            match.offer(item, item_ns)

    def match(self, wanted_ns: int) -> Match[Item]:
        match: Match[Item] = Match(wanted_ns, self._tolerance_s)
        for item, item_ns, _ in self._kept:
            match.offer(item, item_ns)
        self._matches.add(match)
        return match

    def clear(self) -> None:
        self._kept.clear()
        self._bytes = 0
