"""Reads a file from its first byte on, for where rosbags cannot use its index.

That is a recording that was cut short, or an MCAP file that holds anything but ROS 2 messages.
Each scanner yields what is whole, and raises at the first thing that is not. The `mcap` library
would lose every message of the chunk in which a file ends, and unpacks a chunk of any size.
"""

import io
import os
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from rosbags.typesys.msg import normalize_msgtype

from zsoc_ros.sources.bags.schemas import Channel, Record
from zsoc_ros.sources.compression import inflate

MCAP_MAGIC, ROS1_MAGIC, SQLITE_MAGIC = b"\x89MCAP0\r\n", b"#ROSBAG V2.0\n", b"SQLite format 3\0"
_MCAP_FOOTER, _MCAP_SCHEMA, _MCAP_CHANNEL, _MCAP_MESSAGE, _MCAP_CHUNK = range(2, 7)
_ROS1_MESSAGE, _ROS1_CHUNK, _ROS1_CONNECTION = b"\x02", b"\x05", b"\x07"
# A damaged length must not be taken for an order to fill the memory.
_MAX_RECORD_BYTES = 1 << 30


def scan_mcap(path: Path) -> Iterator[Record]:
    schemas: dict[int, tuple[str, str]] = {}
    channels: dict[int, Channel] = {}
    with path.open("rb") as file:
        file.seek(len(MCAP_MAGIC))
        for kind, body in _mcap_records(file):
            if kind == _MCAP_FOOTER:
                return
            if kind == _MCAP_SCHEMA:
                key, name, _encoding = _number(body, "<H"), _text(body), _sized(body)
                schemas[key] = normalize_msgtype(name), _text(body)
            elif kind == _MCAP_CHANNEL:
                key, schema = _number(body, "<H"), _number(body, "<H")
                name, definition = schemas.get(schema, ("no type", ""))
                channels[key] = Channel(_text(body), name, _text(body), definition)
            elif kind == _MCAP_MESSAGE:
                key, _, time_ns, _ = struct.unpack("<HIQQ", _exactly(body, 22))
                yield Record(time_ns, channels[key], body.read())
    raise EOFError


def _mcap_records(file: BinaryIO) -> Iterator[tuple[int, BinaryIO]]:
    while kind := file.read(1):
        size = _number(file, "<Q")
        if kind[0] == _MCAP_CHUNK:
            chunk = io.BytesIO(file.read(min(size, _MAX_RECORD_BYTES)))
            chunk.seek(28)
            compression, packed_size = _text(chunk), _number(chunk, "<Q")
            yield from _mcap_records(io.BytesIO(inflate(chunk.read(packed_size), compression)))
        else:
            yield kind[0], io.BytesIO(_exactly(file, size))


def scan_ros1(path: Path) -> Iterator[Record]:
    channels: dict[bytes, Channel] = {}
    with path.open("rb") as file:
        file.seek(len(ROS1_MAGIC))
        for header, body in _ros1_records(file):
            if header["op"] == _ROS1_CONNECTION:
                facts = {key: value.decode(errors="replace") for key, value in _fields(body)}
                topic, name = header["topic"].decode(), normalize_msgtype(facts["type"])
                channels[header["conn"]] = Channel(topic, name, "ros1", facts["message_definition"])
            elif header["op"] == _ROS1_MESSAGE:
                seconds, nanoseconds = struct.unpack("<II", header["time"])
                yield Record(seconds * 10**9 + nanoseconds, channels[header["conn"]], body)
    # With a whole index at its end, the file would not have come here.
    raise EOFError


def _ros1_records(file: BinaryIO) -> Iterator[tuple[dict[str, bytes], bytes]]:
    while file.read(1):
        file.seek(-1, os.SEEK_CUR)
        header = dict(_fields(_sized(file)))
        if header["op"] != _ROS1_CHUNK:
            yield header, _sized(file)
            continue
        # The chunk that was being written has no size yet, and runs to the end of the file.
        packed = file.read(min(_number(file, "<I") or _MAX_RECORD_BYTES, _MAX_RECORD_BYTES))
        yield from _ros1_records(io.BytesIO(inflate(packed, header["compression"].decode())))


def _fields(header: bytes) -> Iterator[tuple[str, bytes]]:
    content = io.BytesIO(header)
    while content.tell() < len(header):
        name, _, value = _sized(content).partition(b"=")
        yield name.decode(), value


def journal_of(path: Path) -> Path | None:
    """Return the write-ahead log, if an sqlite3 file's last messages are still in it."""
    journal = path.with_name(path.name + "-wal")
    return journal if journal.is_file() and journal.stat().st_size else None


def scan_sqlite(path: Path) -> Iterator[Record]:
    # Either way sqlite neither locks nor creates a file in the bag's folder.
    options = "mode=ro&vfs=unix-none" if journal_of(path) else "immutable=1"
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{options}", uri=True)) as database:
        database.execute("PRAGMA locking_mode=EXCLUSIVE")
        # This lets a file that is shorter than its header says be read up to the gap.
        database.execute("PRAGMA writable_schema=ON")
        topics = database.execute("SELECT id, name, type, serialization_format FROM topics")
        channels = {key: Channel(*facts) for key, *facts in topics}
        for key, time_ns, data in database.execute(
            "SELECT topic_id, timestamp, data FROM messages ORDER BY id"
        ):
            yield Record(time_ns, channels[key], data)


def _exactly(file: BinaryIO, size: int) -> bytes:
    content = file.read(min(size, _MAX_RECORD_BYTES))
    if len(content) < size:
        raise EOFError
    return content


def _number(file: BinaryIO, layout: str) -> int:
    return int(struct.unpack(layout, _exactly(file, struct.calcsize(layout)))[0])


def _sized(file: BinaryIO) -> bytes:
    return _exactly(file, _number(file, "<I"))


def _text(file: BinaryIO) -> str:
    return _sized(file).decode(errors="replace")
