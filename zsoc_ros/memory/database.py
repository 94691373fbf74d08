"""A private SQLite file that threads share, and that other processes may have open."""

import fcntl
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from zsoc_ros.core.errors import ZsocError

_BUSY_S, _POLL_S = 10.0, 0.005


class FileError(ZsocError):
    """The fault is the file's or its disk's, and not the caller's."""


class DamagedError(FileError):
    """Trying again will not help."""


class Database:
    def __init__(self, path: Path, *, creates: bool) -> None:
        self.path, self._lock, self._is_a_copy = path, threading.RLock(), False
        # Only SQLite may open the file: closing any other handle to it would drop SQLite's locks.
        try:
            if creates and not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch(mode=0o600)
            # It holds pictures of people's rooms. SQLite gives its side files the same mode.
            if not path.stat().st_size and creates:
                path.chmod(0o600)
        except OSError as error:
            raise FileError(f"cannot open the memory {path}: {error.strerror}") from error
        # On a read-only disk SQLite cannot make its side files, and nobody else can write.
        has_log = path.with_name(f"{path.name}-wal").exists()
        is_fixed = not (has_log or os.access(path.parent, os.W_OK))
        with self._named("open"):
            try:
                self._connect(
                    f"{path.absolute().as_uri()}?mode={'ro&immutable=1' * is_fixed or 'rw'}"
                )
            except sqlite3.OperationalError:
                if has_log or creates:
                    raise
                # Nor can it on a full one.
                self._connect(f"{path.absolute().as_uri()}?mode=ro&immutable=1")

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def work_on_a_copy(self) -> None:
        """From now on, nothing reaches the file."""
        with self._lock, self._named("read"):
            original = self._connection
            self._connect(":memory:")
            original.backup(self._connection)
            original.close()
            self._is_a_copy = True

    def check_is_the_file(self) -> None:
        if self._is_a_copy:
            raise FileError(f"cannot write the memory {self.path}; check its disk and its rights")

    def read(self, query: str, *values: object) -> list[Any]:
        with self._lock, self._named("read"):
            return self._connection.execute(query, values).fetchall()

    def write(self, statement: str, *values: object) -> sqlite3.Cursor:
        with self.writing():
            return self._connection.execute(statement, values)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """All of the block is written, or none of it."""
        with self._lock, self._named("write"):
            if self._connection.in_transaction:
                yield
                return
            with self._alone():
                self._connection.execute("BEGIN IMMEDIATE")
                with self._connection:
                    yield

    @contextmanager
    def if_free(self, *, waits: bool) -> Iterator[bool]:
        """Tell whether the block has the file to itself."""
        is_free = self._lock.acquire(blocking=waits)
        try:
            yield is_free
        finally:
            if is_free:
                self._lock.release()

    def pragma(self, statement: str) -> list[Any]:
        """For those that write, but not within a transaction."""
        with self._lock, self._named("write"), self._alone():
            return self._connection.execute(f"PRAGMA {statement}").fetchall()

    @property
    def version(self) -> tuple[int, int]:
        """It changes with every write, another process's too."""
        with self._lock:
            return self._connection.total_changes, self.read("PRAGMA data_version")[0][0]

    def used_bytes(self) -> int:
        pages = "pragma_page_count, pragma_freelist_count, pragma_page_size"
        return int(
            self.read(f"SELECT (page_count - freelist_count) * page_size FROM {pages}")[0][0]
        )

    def scrub(self) -> None:
        """Overwrite on the disk what has been deleted, and only then give the room back."""
        for statement in ("wal_checkpoint(TRUNCATE)", "incremental_vacuum"):
            if (1,) in (row[:1] for row in self.pragma(statement)):
                raise FileError(
                    f"another program is reading {self.path}, so the erased pictures stay on the "
                    "disk until it ends; close it"
                )
        self.pragma("wal_checkpoint(TRUNCATE)")

    def _connect(self, uri: str) -> None:
        self._connection = sqlite3.connect(
            uri, _BUSY_S, isolation_level=None, check_same_thread=False, uri=True
        )
        # The log is folded in after every write, so that the one file is always whole.
        for setting in ("secure_delete", "foreign_keys", "wal_autocheckpoint"):
            self._connection.execute(f"PRAGMA {setting} = 1")
        self._connection.execute("PRAGMA journal_size_limit = 0")
        self._connection.execute("PRAGMA schema_version")

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Before SQLite 3.51.3, a write during another process's checkpoint could be lost.

        So each write holds a lock until its checkpoint is over. It is on the folder, which needs
        no further file.
        """
        folder, deadline_s = os.open(self.path.resolve().parent, 0), time.monotonic() + _BUSY_S
        try:
            while not _has_locked(folder):
                if time.monotonic() > deadline_s:
                    raise FileError(f"cannot write the memory {self.path}: another program does")
                time.sleep(_POLL_S)
            yield
        finally:
            os.close(folder)

    @contextmanager
    def _named(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            cause = f"cannot {verb} the memory {self.path}: {error}"
            if type(error) is sqlite3.DatabaseError:
                raise DamagedError(f"{cause}; is it the right file?") from error
            raise FileError(f"{cause}; check its disk's space and its rights") from error


def _has_locked(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
