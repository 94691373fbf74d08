"""What every storage format comes down to."""

import heapq
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

NEVER_NS = 2**63 - 1


class Channel(NamedTuple):
    topic: str
    type: str
    """In ROS 2's spelling, such as sensor_msgs/msg/Image."""
    encoding: str
    """'cdr', 'ros1', or one that cannot be read."""
    definition: str = ""


class Record(NamedTuple):
    time_ns: int
    """When it was recorded, on the recorder's clock."""
    channel: Channel
    data: bytes


@dataclass
class Survey:
    """What one file holds."""

    counts: Counter[Channel] = field(default_factory=Counter)
    start_ns: int = NEVER_NS
    end_ns: int = 0
    lateness_ns: int | None = None
    """How far out of time order the records lie, or None if an index orders them."""
    damage: str = ""


def in_time_order(records: Iterable[Record], lateness_ns: int) -> Iterator[Record]:
    """Sort records of which none is older than an earlier one by more than `lateness_ns`."""
    waiting: list[tuple[int, int, Record]] = []
    for number, record in enumerate(records):
        heapq.heappush(waiting, (record.time_ns, number, record))
        while waiting and waiting[0][0] <= record.time_ns - lateness_ns:
            yield heapq.heappop(waiting)[2]
    yield from (record for _, _, record in sorted(waiting))


def merged(
    parts: Iterable[tuple[int, Callable[[], Iterator[Record]]]],
) -> Generator[Record, None, None]:
    """Merge (start, opener) pairs by time. None is opened before its start is reached."""

    def timed(
        start_ns: int, opener: Callable[[], Iterator[Record]]
    ) -> Iterator[tuple[int, Record | None]]:
        yield start_ns, None
        yield from ((record.time_ns, record) for record in opener())

    streams = [timed(*part) for part in sorted(parts, key=lambda part: part[0])]
    yield from (record for _, record in heapq.merge(*streams, key=lambda pair: pair[0]) if record)
