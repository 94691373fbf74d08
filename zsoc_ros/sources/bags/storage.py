"""One file of a bag: through its index where rosbags can read that, else by scanning."""

import heapq
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rosbags import rosbag1
from rosbags.interfaces import Connection
from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.sources.bags import scanning
from zsoc_ros.sources.bags.schemas import Channel, Record
from zsoc_ros.support.progress import progress

NEVER_NS = 2**63 - 1
_FORMATS: dict[bytes, tuple[Any, Callable[[Path], Iterator[Record]]]] = {
    scanning.MCAP_MAGIC: (McapReader, scanning.scan_mcap),
    scanning.ROS1_MAGIC: (rosbag1.Reader, scanning.scan_ros1),
    scanning.SQLITE_MAGIC: (Sqlite3Reader, scanning.scan_sqlite),
}


@dataclass
class Survey:
    """What one file holds."""

    counts: Counter[Channel] = field(default_factory=Counter)
    start_ns: int = NEVER_NS
    end_ns: int = 0
    lateness_ns: int | None = None
    """How far out of time order the records lie, or None if an index orders them."""
    damage: str = ""


def survey(path: Path) -> Survey:
    reader_type, scan = _format_of(path)
    # Whatever rosbags trips over, the scan either gets past it or reports it.
    with suppress(Exception), _opened(reader_type, path) as reader:
        if not scanning.journal_of(path) and getattr(reader, "chunks", True):
            span = getattr(reader, "metadata", reader)
            indexed = Survey(start_ns=span.start_time, end_ns=span.end_time - 1)
            for connection in reader.connections:
                indexed.counts[_channel(connection)] += connection.msgcount
            return indexed
    found, lateness_ns = Survey(), 0
    try:
        for time_ns, channel, _ in progress(scan(path), f"Scanning {path.name}"):
            found.counts[channel] += 1
            found.start_ns, found.end_ns = min(found.start_ns, time_ns), max(found.end_ns, time_ns)
            lateness_ns = max(lateness_ns, found.end_ns - time_ns)
    except Exception as error:  # Damage shows as any error of sqlite, struct or a decompressor.
        found.damage = describe_damage(error)
    found.lateness_ns = lateness_ns
    return found


def records(
    path: Path, found: Survey, topics: Collection[str], start_ns: int, end_ns: int
) -> Iterator[Record]:
    """Yield records in time order, both ends included. Damage may raise any error."""
    reader_type, scan = _format_of(path)
    if found.lateness_ns is not None:
        wanted = (each for each in _until_damage(scan(path)) if each.channel.topic in topics)
        for record in _in_time_order(wanted, found.lateness_ns):
            if record.time_ns > end_ns:
                return
            if record.time_ns >= start_ns:
                yield record
        return
    with _opened(reader_type, path) as reader:
        if connections := [each for each in reader.connections if each.topic in topics]:
            for connection, time_ns, data in reader.messages(connections, start_ns, end_ns + 1):
                yield Record(time_ns, _channel(connection), data)


def describe_damage(error: Exception) -> str:
    return "cut short" if isinstance(error, EOFError) else f"damaged ({first_line(error)})"


def _in_time_order(records: Iterable[Record], lateness_ns: int) -> Iterator[Record]:
    """Sort records of which none is older than an earlier one by more than `lateness_ns`."""
    waiting: list[tuple[int, int, Record]] = []
    for number, record in enumerate(records):
        heapq.heappush(waiting, (record.time_ns, number, record))
        while waiting and waiting[0][0] <= record.time_ns - lateness_ns:
            yield heapq.heappop(waiting)[2]
    yield from (record for _, _, record in sorted(waiting))


def _until_damage(scanned: Iterator[Record]) -> Iterator[Record]:
    with suppress(Exception):  # The survey has met it already.
        yield from scanned


def _format_of(path: Path) -> tuple[Any, Callable[[Path], Iterator[Record]]]:
    with path.open("rb") as file:
        start = file.read(16)
    for magic, readers in _FORMATS.items():
        if start.startswith(magic):
            return readers
    raise ZsocError("it is not an MCAP, sqlite3 or ROS 1 file" if start else "it is empty")


@contextmanager
def _opened(reader_type: Any, path: Path) -> Iterator[Any]:
    reader = reader_type(path)
    reader.open()
    try:
        yield reader
    finally:
        reader.close()


def _channel(connection: Connection) -> Channel:
    encoding = getattr(connection.ext, "serialization_format", "ros1")
    return Channel(connection.topic, connection.msgtype, encoding, connection.msgdef.data)
