"""Bytes that are slow to compute, kept under a size cap and shared between processes."""

import hashlib
import logging
import sqlite3
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import TypeVar

from zsoc_ros import folders
from zsoc_ros.core.errors import first_line
from zsoc_ros.settings import Settings

Value = TypeVar("Value")

log = logging.getLogger(__name__)


def content_key(*parts: str | bytes) -> bytes:
    digest = hashlib.sha256()
    for part in parts:
        data = part.encode() if isinstance(part, str) else part
        digest.update(len(data).to_bytes(8, "little"))
        digest.update(data)
    return digest.digest()


class Cache:
    """A fault here costs time and a warning, never a result. A damaged file is started afresh."""

    def __init__(self, settings: Settings) -> None:
        self.path = folders.cache_dir(settings) / "cache.sqlite3"
        self._max_bytes = settings.cache_max_mb * 1_000_000
        self._has_warned = False

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """Return the entries that exist, whole, among `keys`."""

        def read(database: sqlite3.Connection) -> dict[bytes, bytes]:
            query = "SELECT key, value, checksum FROM entries WHERE key = ?"
            rows = (row for key in keys for row in database.execute(query, (key,)))
            return {key: value for key, value, checksum in rows if zlib.crc32(value) == checksum}

        return self._transact(read) or {}

    def put(self, entries: Mapping[bytes, bytes]) -> None:
        def write(database: sqlite3.Connection) -> None:
            rows = [(key, value, zlib.crc32(value)) for key, value in entries.items()]
            database.executemany("REPLACE INTO entries VALUES (?, ?, ?)", rows)
            while _used_bytes(database) > self._max_bytes:
                database.execute(
                    "DELETE FROM entries WHERE rowid IN "
                    "(SELECT rowid FROM entries ORDER BY rowid LIMIT 16)"
                )

        self._transact(write)

    def _transact(self, work: Callable[[sqlite3.Connection], Value]) -> Value | None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=30)) as database, database:
                database.execute(
                    "CREATE TABLE IF NOT EXISTS entries "
                    "(key BLOB PRIMARY KEY, value BLOB NOT NULL, checksum INTEGER NOT NULL)"
                )
                return work(database)
        except (OSError, sqlite3.OperationalError) as error:
            if not self._has_warned:
                log.warning("Going on without the cache %s: %s", self.path, first_line(error))
            self._has_warned = True
        except sqlite3.DatabaseError as error:
            log.warning("Rebuilding the damaged cache %s: %s", self.path, first_line(error))
            self.path.unlink(missing_ok=True)
        return None


def _used_bytes(database: sqlite3.Connection) -> int:
    pages, free, size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)
