"""Bytes that are slow to compute, kept under a size cap and shared between processes."""

import functools
import hashlib
import logging
import sqlite3
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from importlib import metadata
from pathlib import Path
from typing import TypeVar

from zsoc_ros.core.errors import first_line
from zsoc_ros.settings import Settings
from zsoc_ros.support import folders

Value = TypeVar("Value")
# sqlite's words for faults that are the machine's. Python 3.10 does not give their codes.
_NOT_DAMAGE = ("locked", "is full", "unable to open", "readonly", "disk I/O", "interrupted")
PACKAGE_DIR = Path(__file__).parents[1]
# A new release of one of these may decode, resize, detect or track a little differently.
_LIBRARIES = (
    *("av", "opencv-python", "pillow"),
    *("open_clip_torch", "openvino", "torch", "transformers", "ultralytics"),
)

log = logging.getLogger(__name__)


def content_key(*parts: str | bytes) -> bytes:
    digest = hashlib.sha256()
    for part in parts:
        data = part.encode() if isinstance(part, str) else part
        digest.update(len(data).to_bytes(8, "little"))
        digest.update(data)
    return digest.digest()


@functools.cache
def code_key(*parts: str) -> bytes:
    """Identify these files and folders of the package by content, with the libraries under them."""
    files = [
        file
        for path in (PACKAGE_DIR / part for part in parts)
        for file in (sorted(path.rglob("*.py")) if path.is_dir() else [path])
    ]
    return content_key(*map(_version, _LIBRARIES), *(file.read_bytes() for file in files))


def _version(library: str) -> str:
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return ""


class Cache:
    """A fault here costs time and a warning, never a result. A damaged file is started afresh."""

    def __init__(self, settings: Settings, made_by: Sequence[str] = ()) -> None:
        """`made_by` names code, as for `code_key`. Entries of its other versions are not found."""
        self._prefix = code_key(*made_by)[:8] if made_by else b""
        self.path = folders.cache_dir(settings) / "cache.sqlite3"
        self._max_bytes = settings.cache_max_mb * 1_000_000
        self._has_warned = False

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """Return the entries that exist, whole, among `keys`."""

        def read(database: sqlite3.Connection) -> dict[bytes, bytes]:
            query = "SELECT value, checksum FROM entries WHERE key = ?"
            return {
                key: value
                for key in keys
                for value, checksum in database.execute(query, (self._prefix + key,))
                if isinstance(value, bytes) and _checksum(self._prefix + key, value) == checksum
            }

        return self._transact(read) or {}

    def put(self, entries: Mapping[bytes, bytes]) -> None:
        def write(database: sqlite3.Connection) -> None:
            stored = ((self._prefix + key, value) for key, value in entries.items())
            rows = [(key, value, _checksum(key, value)) for key, value in stored]
            database.executemany("REPLACE INTO entries VALUES (?, ?, ?)", rows)
            while _used_bytes(database) > self._max_bytes:
                oldest = "SELECT rowid FROM entries ORDER BY rowid LIMIT 16"
                if not database.execute(f"DELETE FROM entries WHERE rowid IN ({oldest})").rowcount:
                    raise sqlite3.DatabaseError("it is over its cap with no entry left")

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
        except (OSError, sqlite3.DatabaseError, UnicodeDecodeError) as error:
            cause = first_line(error)
            if not (isinstance(error, OSError) or any(words in cause for words in _NOT_DAMAGE)):
                with suppress(OSError):
                    self.path.unlink(missing_ok=True)
                    log.warning("Rebuilding the damaged cache %s: %s", self.path, cause)
                    return None
            if not self._has_warned:
                log.warning("Going on without the cache %s: %s", self.path, cause)
            self._has_warned = True
            return None


def _checksum(key: bytes, value: bytes) -> int:
    # With the key, since a damaged index can lead to another key's row.
    return zlib.crc32(value, zlib.crc32(key))


def _used_bytes(database: sqlite3.Connection) -> int:
    pages, free, size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)
