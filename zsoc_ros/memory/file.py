"""The memory's SQLite file. Threads may share it, and other processes may have it open."""

import json
import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Doubles
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.files import check_format_version
from zsoc_ros.memory.detections import Detections
from zsoc_ros.memory.jumps import Jumps
from zsoc_ros.memory.views import View, Viewpoint, mount_of
from zsoc_ros.tracking.identity import Placed

FORMAT_VERSION = 1
_SCHEMA = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value);
CREATE TABLE views (
    id INTEGER PRIMARY KEY AUTOINCREMENT, stamp_ns INTEGER, epoch INTEGER, pose BLOB, lens TEXT,
    x REAL, y REAL, successors INTEGER DEFAULT 0);
CREATE INDEX views_by_place ON views (x, y);
CREATE TABLE pictures (
    view INTEGER PRIMARY KEY REFERENCES views ON DELETE CASCADE, jpeg BLOB, depth_png BLOB);
CREATE TABLE detections (
    view INTEGER REFERENCES views ON DELETE CASCADE, model TEXT, is_stale INTEGER,
    class_names TEXT, dimension INTEGER, boxes BLOB, open_boxes BLOB, PRIMARY KEY (view, model));
CREATE INDEX current_detections ON detections (model, is_stale, view);
CREATE TABLE jumps (epoch INTEGER PRIMARY KEY, correction BLOB);
CREATE TABLE objects (
    id INTEGER PRIMARY KEY AUTOINCREMENT, label TEXT, position TEXT, size TEXT, embedding BLOB,
    encoder TEXT, epoch INTEGER, first_seen_ns INTEGER)
"""
_VIEWPOINT = "id, stamp_ns, epoch, pose, lens"
_BUSY_S = 5.0
_MOST_VIEWS_OF_A_PLACE = 8
_VIEWS_AT_ONCE = 100
_IDS_AT_ONCE = 1000
_SIDE_FILES_BYTES = 50_000


class KnownObject(NamedTuple):
    """What gives an object its id again."""

    placed: Placed
    encoder: str
    """The fingerprint under which its embedding means something."""
    epoch: int
    first_seen_ns: int


class MemoryFile:
    def __init__(self, path: Path, frame: str, *, creates: bool) -> None:
        """`frame` is that of the poses. If it is empty, the file's is taken."""
        self.path, self._lock = path, threading.RLock()
        self.erasures = 0
        """How often this process has erased something."""
        try:
            if creates and not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                # It holds pictures of people's rooms. SQLite gives its side files the same mode.
                path.touch(mode=0o600)
            with path.open("r+b" if creates else "rb") as file:
                is_empty = not file.read(1)
            if creates and is_empty:
                path.chmod(0o600)
        except OSError as error:
            raise ZsocError(f"cannot open the memory {path}: {error.strerror}") from error
        with self._named("open"):
            self._db = self._connect()
        try:
            if creates:
                self._create(frame or "map")
            self.frame = self._checked_frame(frame)
        except ZsocError:
            self.close()
            raise

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def viewpoints(self) -> list[Viewpoint]:
        return list(map(_viewpoint, self._read(f"SELECT {_VIEWPOINT} FROM views ORDER BY id")))

    def viewpoints_near(self, position: Doubles, radius_m: float) -> list[Viewpoint]:
        x, y = position[:2].tolist()
        square = x - radius_m, x + radius_m, y - radius_m, y + radius_m
        query = f"SELECT {_VIEWPOINT} FROM views WHERE x BETWEEN ? AND ? AND y BETWEEN ? AND ?"
        return list(map(_viewpoint, self._read(f"{query} ORDER BY id", *square)))

    def view(self, at: Viewpoint) -> View | None:
        """Return None if it has been dropped meanwhile."""
        rows = self._read("SELECT jpeg, depth_png FROM pictures WHERE view = ?", at.id)
        return View.decoded(at, *rows[0]) if rows else None

    def add_view(self, view: View, succeeds: Sequence[Viewpoint], jump: Doubles | None) -> int:
        """Return its id. It `succeeds` the earlier views of its place."""
        at, pictures = view.at, view.encoded()
        with self._writing() as db:
            if jump is not None:
                db.execute("INSERT OR REPLACE INTO jumps VALUES (?, ?)", (at.epoch, _blob(jump)))
            earlier = [(each.id,) for each in succeeds]
            db.executemany("UPDATE views SET successors = successors + 1 WHERE id = ?", earlier)
            db.execute("DELETE FROM views WHERE successors >= ?", (_MOST_VIEWS_OF_A_PLACE,))
            row = at.stamp_ns, at.epoch, _blob(at.pose), at.mount_text, *at.position[:2].tolist()
            key = db.execute("INSERT INTO views VALUES (NULL, ?, ?, ?, ?, ?, ?, 0)", row).lastrowid
            db.execute("INSERT INTO pictures VALUES (?, ?, ?)", (key, *pictures))
        return key or 0

    def drop_views(self, keys: Sequence[int]) -> None:
        """The jumps of the map that only they showed go with them."""
        with self._writing() as db:
            db.executemany("DELETE FROM views WHERE id = ?", [(key,) for key in keys])
            db.execute("DELETE FROM jumps WHERE epoch > (SELECT ifnull(max(epoch), 0) FROM views)")

    def shrink_to(self, most_bytes: int) -> int:
        """Drop the views that others repeat, and then the oldest. Return how many went."""
        size = """SELECT (page_count - freelist_count) * page_size
            FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
        least_useful = "SELECT id FROM views ORDER BY successors DESC, id LIMIT 1"
        count = 0
        while self._read(size)[0][0] > most_bytes - _SIDE_FILES_BYTES and self.view_count():
            with self._writing() as db:
                count += db.execute(f"DELETE FROM views WHERE id = ({least_useful})").rowcount
        return count

    def view_count(self) -> int:
        return int(self._read("SELECT count(*) FROM views")[0][0])

    def jumps(self) -> Jumps:
        rows = self._read("SELECT epoch, correction FROM jumps ORDER BY epoch")
        return Jumps({epoch: _matrix(blob) for epoch, blob in rows})

    def unscanned(self, model: str) -> list[Viewpoint]:
        """Return the views that lack this model's detections, the oldest first."""
        scanned = "SELECT view FROM detections WHERE model = ? AND is_stale = 0"
        query = f"SELECT {_VIEWPOINT} FROM views WHERE id NOT IN ({scanned}) ORDER BY id"
        return list(map(_viewpoint, self._read(query, model)))

    def detections(self, model: str) -> Iterator[tuple[int, Detections]]:
        """Yield each view's id with them. The file is free between batches."""
        query = """SELECT view, class_names, dimension, boxes, open_boxes FROM detections
            WHERE +model = ? AND view > ? ORDER BY view LIMIT ?"""
        last = 0
        while rows := self._read(query, model, last, _VIEWS_AT_ONCE):
            yield from ((key, Detections.unpacked(*packed)) for key, *packed in rows)
            last = rows[-1][0]

    def detections_of(self, at: Viewpoint) -> dict[str, Detections]:
        query = "SELECT model, class_names, dimension, boxes, open_boxes FROM detections"
        rows = self._read(f"{query} WHERE view = ?", at.id)
        return {model: Detections.unpacked(*packed) for model, *packed in rows}

    def add_detections(self, at: Viewpoint, model: str, found: Detections, erasures: int) -> None:
        """They are dropped if something was erased since `erasures`, for they may show it."""
        with self._writing() as db:
            if erasures == self.erasures:
                db.execute(
                    "INSERT OR REPLACE INTO detections SELECT id, ?, 0, ?, ?, ?, ? FROM views "
                    "WHERE id = ?",
                    (model, *found.packed(), at.id),
                )

    def drop_detections_but(self, model: str) -> None:
        with self._writing() as db:
            db.execute("DELETE FROM detections WHERE model != ?", (model,))

    def objects(self) -> dict[int, KnownObject]:
        def placed(label: str, position: str, size: str, embedding: bytes) -> Placed:
            vector = np.frombuffer(embedding, "<f2").astype(np.float32)
            return Placed(label, tuple(json.loads(position)), tuple(json.loads(size)), vector)

        rows = self._read("SELECT * FROM objects ORDER BY id")
        return {row[0]: KnownObject(placed(*row[1:5]), *row[5:]) for row in rows}

    def put_object(self, key: int | None, known: KnownObject) -> int:
        """Without a `key`, it gets one that no object has ever had."""
        label, position, size, embedding = known.placed
        row = label, json.dumps(position), json.dumps(size), embedding.astype("<f2").tobytes()
        with self._writing() as db:
            query = "INSERT OR REPLACE INTO objects VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
            return db.execute(query, (key, *row, *known[1:])).lastrowid or 0

    def track_numbers(self) -> Iterator[int]:
        """Count on from the last run, so that a node that starts again repeats no id."""
        start = 1
        while True:
            with suppress(ZsocError), self._writing() as db:  # A full disk must stop no frame.
                (spent,) = db.execute("SELECT value FROM meta WHERE key = 'tracks'").fetchone()
                start = max(start, spent + 1)
                end = start + _IDS_AT_ONCE - 1
                db.execute("UPDATE meta SET value = ? WHERE key = 'tracks'", (end,))
            yield from range(start, start + _IDS_AT_ONCE)
            start += _IDS_AT_ONCE

    @contextmanager
    def erasing(self) -> Iterator[None]:
        """What the block deletes is gone from the disk when it ends, or none of it is."""
        with self._writing():
            self.erasures += 1
            yield
        if self._read("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            raise ZsocError(
                f"another program is reading {self.path}, so the erased pictures stay on the disk "
                "until it ends; close it"
            )

    def erase_everything(self) -> None:
        with self._writing() as db:
            for table in ("views", "objects", "jumps"):
                db.execute(f"DELETE FROM {table}")

    def erase_object(self, key: int) -> None:
        with self._writing() as db:
            db.execute("DELETE FROM objects WHERE id = ?", (key,))

    def replace_view(self, view: View, detections: dict[str, Detections]) -> None:
        """The detections serve until the view has been scanned again."""
        key = view.at.id
        with self._writing() as db:
            db.execute("REPLACE INTO pictures VALUES (?, ?, ?)", (key, *view.encoded()))
            rows = [(key, model, *it.packed()) for model, it in detections.items()]
            db.executemany("REPLACE INTO detections VALUES (?, ?, 1, ?, ?, ?, ?)", rows)

    def _connect(self) -> sqlite3.Connection:
        # On a read-only disk SQLite cannot make its side files, and nobody else can write.
        is_fixed = not os.access(self.path.parent, os.W_OK) and not self._side_file("wal").exists()
        uri = f"{self.path.absolute().as_uri()}?mode={'ro&immutable=1' if is_fixed else 'rw'}"
        db = sqlite3.connect(uri, _BUSY_S, isolation_level=None, check_same_thread=False, uri=True)
        # The log is folded in after every write, so that the one file is always whole.
        for setting in ("secure_delete", "foreign_keys", "wal_autocheckpoint"):
            db.execute(f"PRAGMA {setting} = 1")
        db.execute("PRAGMA journal_size_limit = 0")
        return db

    def _side_file(self, suffix: str) -> Path:
        return self.path.with_name(f"{self.path.name}-{suffix}")

    def _create(self, frame: str) -> None:
        if self._read("SELECT name FROM sqlite_master"):
            return
        self._read("PRAGMA auto_vacuum = FULL")
        self._read("PRAGMA journal_mode = WAL")
        with self._writing() as db:
            for statement in _SCHEMA.split(";"):
                db.execute(statement)
            meta = {"format_version": FORMAT_VERSION, "frame": frame, "tracks": 0}
            db.executemany("INSERT INTO meta VALUES (?, ?)", meta.items())

    def _checked_frame(self, wanted: str) -> str:
        tables = {name for (name,) in self._read("SELECT name FROM sqlite_master")}
        meta = dict(self._read("SELECT * FROM meta")) if {"meta", "views"} <= tables else {}
        frame = str(check_format_version(meta, self.path, newest=FORMAT_VERSION).get("frame"))
        if wanted and wanted != frame:
            raise ZsocError(
                f"the memory {self.path} is in the frame '{frame}', not '{wanted}'; "
                "set target_frame to that, or choose another memory_file"
            )
        return frame

    def _read(self, query: str, *values: object) -> list[Any]:
        with self._lock, self._named("read"):
            return self._db.execute(query, values).fetchall()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._named("write"):
            if self._db.in_transaction:
                yield self._db
                return
            self._db.execute("BEGIN IMMEDIATE")
            with self._db:
                yield self._db

    @contextmanager
    def _named(self, verb: str) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            is_broken = type(error) is sqlite3.DatabaseError
            fix = "is it the right file?" if is_broken else "check its disk's space and its rights"
            raise ZsocError(f"cannot {verb} the memory {self.path}: {error}; {fix}") from error


def _viewpoint(row: Sequence[Any]) -> Viewpoint:
    key, stamp_ns, epoch, pose, lens = row
    return Viewpoint(key, stamp_ns, epoch, _matrix(pose), *mount_of(lens))


def _blob(matrix: Doubles) -> bytes:
    return matrix.astype("<f8").tobytes()


def _matrix(blob: bytes) -> Doubles:
    return np.frombuffer(blob, "<f8").reshape(4, 4)
