"""Finds the image of one topic that goes with a message from another."""

import math
import time
from collections import deque
from typing import Any, Generic, NamedTuple, TypeVar
from weakref import WeakSet

from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.sources.image_messages import size_bytes, stamp_ns

Item = TypeVar("Item")

_MOST_IMAGES = 150
_MOST_BYTES = 200_000_000
RESTART_NS = NS_PER_S
"""A stamp this far back is a new run of a bag or a simulator."""
# A frame that is sent twice, or a coarse clock, repeats a stamp for less than this.
_STUCK_NS = NS_PER_S // 2


class Moment(NamedTuple):
    stamp_ns: int
    arrival_ns: int
    """On the recorder's clock, or on this machine's monotonic one."""
    is_unstamped: bool = False
    """Its topic's stamps are zero, or have never advanced."""
    has_stopped: bool = False
    """They did advance, and now stand still."""
    lasts_s: float = 0.0
    """It pairs with what is this near, whatever the tolerance."""

    @property
    def keeps_time(self) -> bool:
        return not (self.is_unstamped or self.has_stopped)


class Stamps:
    """Follows one topic's stamps, to tell whether they keep time."""

    def __init__(self) -> None:
        self._first: Moment | None = None
        self._has_advanced = False

    def moment(self, stamp_ns: int, arrival_ns: int | None = None) -> Moment:
        now = Moment(stamp_ns, time.monotonic_ns() if arrival_ns is None else arrival_ns)
        first = self._first
        if first is None or first.stamp_ns != stamp_ns:
            self._first, self._has_advanced = now, first is not None
            return now
        if not (stamp_ns and self._has_advanced):
            return now._replace(is_unstamped=True)
        return now._replace(has_stopped=now.arrival_ns - first.arrival_ns > _STUCK_NS)


class Match(Generic[Item]):
    """The nearest image so far. It gets nearer as images come, and is kept however old."""

    def __init__(self, wanted: Moment, tolerance_s: float, *, are_twins: bool) -> None:
        self.wanted, self._are_twins = wanted, are_twins
        self._tolerance_s = tolerance_s
        # The nearest by stamp and the nearest by arrival, since either may turn out to count.
        self._nearest: dict[bool, tuple[Item | None, Moment]] = {}
        self._last: Moment | None = None

    @property
    def is_by_arrival(self) -> bool:
        """The stamps of one of the two topics say nothing.

        Images whose stamps have stopped while the wanted ones go on are old, and stay unpaired.
        """
        wanted, last = self.wanted, self._last
        if not self._are_twins:
            return False
        if not wanted.keeps_time or (last and last.is_unstamped):
            return True
        # A simulator's first stamp is rightly zero, but then the other topic's is near it.
        is_zero = not wanted.stamp_ns or (last is not None and not last.stamp_ns)
        return is_zero and last is not None and self._nearest[False][0] is None

    @property
    def found(self) -> Item | None:
        """None unless it is within the tolerance."""
        return self._nearest[self.is_by_arrival][0] if self._last else None

    @property
    def gap_s(self) -> float | None:
        """How much later the nearest image is than the wanted one."""
        by_arrival = self.is_by_arrival
        return self._gap_s(self._nearest[by_arrival][1], by_arrival) if self._last else None

    @property
    def is_settled(self) -> bool:
        """No image that is still to come will be nearer."""
        return self._last is not None and self._gap_s(self._last, self.is_by_arrival) >= 0

    def describe_gap(self) -> str:
        gap_s = self.gap_s or 0.0
        return f"{abs(gap_s):.2f} s {'older' if gap_s < 0 else 'newer'}"

    def offer(self, item: Item, moment: Moment) -> None:
        self._last = moment
        for by_arrival in (False, True):
            best = self._nearest.get(by_arrival)
            distance = self._distance(moment, by_arrival)
            if distance <= (self._distance(best[1], by_arrival) if best else (math.inf, 0)):
                is_near = distance[0] <= max(self._tolerance_s, moment.lasts_s)
                self._nearest[by_arrival] = item if is_near else None, moment

    def _distance(self, moment: Moment, by_arrival: bool) -> tuple[float, float]:
        return abs(self._gap_s(moment, by_arrival)), abs(self._gap_s(moment, True))

    def _gap_s(self, moment: Moment, by_arrival: bool) -> float:
        if by_arrival:
            return (moment.arrival_ns - self.wanted.arrival_ns) / NS_PER_S
        return (moment.stamp_ns - self.wanted.stamp_ns) / NS_PER_S


class RecentImages(Generic[Item]):
    """The last few seconds of a topic, undecoded. An arrival that is not given is now.

    Topics that `are_twins` come from one camera at one time, so arrivals can stand in for stamps.
    It takes this `share` of the usual room.
    """

    def __init__(self, tolerance_s: float, *, are_twins: bool = False, share: float = 1) -> None:
        self._most_images, self._most_bytes = share * _MOST_IMAGES, share * _MOST_BYTES
        self._tolerance_s, self._are_twins = tolerance_s, are_twins
        self._kept: deque[tuple[Item, Moment, int]] = deque()
        self._bytes = 0
        self._matches: WeakSet[Match[Item]] = WeakSet()
        self._own_stamps, self._wanted_stamps = Stamps(), Stamps()

    def __len__(self) -> int:
        return len(self._kept)

    def is_restart(self, message: Any) -> bool:
        return bool(self._kept) and (
            stamp_ns(message.header) < self._kept[-1][1].stamp_ns - RESTART_NS
        )

    def add(
        self, message: Any, item: Item, arrival_ns: int | None = None, lasts_s: float = 0.0
    ) -> None:
        """Keep `item` under the stamp of the image `message`."""
        if self.is_restart(message):
            self.clear()
        moment = self._own_stamps.moment(stamp_ns(message.header), arrival_ns)
        moment = moment._replace(lasts_s=lasts_s)
        self._kept.append((item, moment, size_bytes(message)))
        self._bytes += size_bytes(message)
        while len(self) > self._most_images or (self._bytes > self._most_bytes and len(self) > 1):
            self._bytes -= self._kept.popleft()[2]
        for match in self._matches:
            match.offer(item, moment)

    def match(self, wanted_ns: int, arrival_ns: int | None = None) -> Match[Item]:
        """Ask once for each message of the other topic, in their order."""
        wanted = self._wanted_stamps.moment(wanted_ns, arrival_ns)
        match: Match[Item] = Match(wanted, self._tolerance_s, are_twins=self._are_twins)
        for item, moment, _ in self._kept:
            match.offer(item, moment)
        self._matches.add(match)
        return match

    def clear(self) -> None:
        self._kept.clear()
        self._bytes = 0
