"""The memory's file: its layout, its views, and its cap. object_table.py has its objects."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from zsoc_ros.core.arrays import Doubles
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.geometry.positions import Point
from zsoc_ros.memory import object_table
from zsoc_ros.memory.database import DamagedError, Database
from zsoc_ros.memory.jumps import Jumps
from zsoc_ros.memory.migration import migrate_from_1
from zsoc_ros.memory.object_table import DAMAGE, ObjectTable
from zsoc_ros.memory.objects import SLACK_M, MapObject
from zsoc_ros.memory.views import View, Viewpoint, as_blob, as_matrix, is_a_date, mount_of
from zsoc_ros.support.files import check_format_version

FORMAT_VERSION = 2
USUAL_CAP_MB = 1000
_SCHEMA = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value);
CREATE TABLE views (
    id INTEGER PRIMARY KEY AUTOINCREMENT, stamp_ns INTEGER, epoch INTEGER, pose BLOB, lens TEXT,
    x REAL, y REAL, successors INTEGER DEFAULT 0,
    time_ns INTEGER, gist BLOB, is_scanned INTEGER DEFAULT 0);
CREATE INDEX views_by_place ON views (x, y);
CREATE TABLE pictures (
    view INTEGER PRIMARY KEY REFERENCES views ON DELETE CASCADE, jpeg BLOB, depth_png BLOB);
CREATE TABLE jumps (epoch INTEGER PRIMARY KEY, correction BLOB)
"""
_VIEWPOINTS = "SELECT id, stamp_ns, time_ns, epoch, pose, lens FROM views"
_IN_ORDER = "ORDER BY time_ns, id"
# The objects hold their own pictures, so a place needs views only of how it is and how it was.
_VIEWS_OF_A_PLACE = 2
# A view that has waited for its scan while so many came is dropped, if newer ones show its place.
_MOST_WAITING = 200
_IDS_AT_ONCE, _RECENT_VIEWS = 1000, 8
# Kept free for the next view and its crops, and for their copy in SQLite's log.
_HEADROOM_BYTES = 650_000


log = logging.getLogger(__name__)


class MemoryFile:
    def __init__(self, path: Path, frame: str, *, creates: bool) -> None:
        """`frame` is that of the poses. If it is empty, the file's is taken."""
        self.path, self.db = path, Database(path, creates=creates)
        self.objects = ObjectTable(self.db)
        self._has_warned_of_its_cap = False
        try:
            if creates and not self._tables():
                self._create(frame or "map")
            self.frame = self._checked_frame(frame)
            if self._meta()["format_version"] == 1:
                self._migrate(may_copy=not creates)
            self._last_earlier_id = self.last_view_id()
        except ZsocError:
            self.close()
            raise

    def close(self) -> None:
        self.db.close()

    def viewpoints(self) -> list[Viewpoint]:
        """As every list of them, it is in the order of time."""
        return self._viewpoints("1")

    def viewpoints_near(self, position: Point | Doubles, radius_m: float) -> list[Viewpoint]:
        x, y = map(float, position[:2])
        square = x - radius_m, x + radius_m, y - radius_m, y + radius_m
        return self._viewpoints("x BETWEEN ? AND ? AND y BETWEEN ? AND ?", *square)

    def viewpoints_after(self, key: int) -> list[Viewpoint]:
        return self._viewpoints("id > ?", key)

    def last_view_id(self) -> int:
        return int(self.db.read("SELECT ifnull(max(id), 0) FROM views")[0][0])

    def viewpoint(self, key: int) -> Viewpoint | None:
        return next(iter(self._viewpoints("id = ?", key)), None)

    def latest(self) -> Viewpoint | None:
        return next(
            iter(self._viewpoints("time_ns = (SELECT max(time_ns) FROM views)")[::-1]), None
        )

    def time_of(self, stamp_ns: int) -> int:
        """A stamp that cannot be taken at its word is taken to be of the clock's latest run."""
        at = None if self.trusts(stamp_ns) else self.latest()
        is_alike = at and is_a_date(at.stamp_ns) == is_a_date(stamp_ns)
        return stamp_ns + (at.time_ns - at.stamp_ns if at and is_alike else 0)

    def trusts(self, stamp_ns: int) -> bool:
        """Only a date has a place among the views, and only while none of them lies ahead."""
        latest = self.latest()
        return is_a_date(stamp_ns) and not (latest and latest.time_ns > time.time_ns())

    def before(self, at: Viewpoint) -> list[Viewpoint]:
        """Return the last views that were added before it, by a camera that is mounted alike."""
        last = "id IN (SELECT id FROM views WHERE id < ? AND lens = ? ORDER BY id DESC LIMIT ?)"
        return self._viewpoints(last, at.id, at.mount_text, _RECENT_VIEWS)

    def has_ridden(self, found: MapObject) -> bool:
        """The sightings of what the robot carries have moved along, away from their views."""
        pairs = ((self.viewpoint(int(it["view"])), it["camera"]) for it in found.sightings)
        return any(
            at and at.epoch == found.epoch and math.dist(at.position, camera) > SLACK_M
            for at, camera in pairs
        )

    def unscanned(self) -> list[Viewpoint]:
        return self._viewpoints("NOT is_scanned")

    def has_work(self, encoder: str) -> bool:
        """Tell whether a view waits to be scanned, or a crop to be embedded."""
        return bool(self.unscanned() or self.objects.unembedded(encoder))

    def view_count(self) -> int:
        return int(self.db.read("SELECT count(*) FROM views")[0][0])

    def view(self, at: Viewpoint) -> View | None:
        """Return None if it has been dropped meanwhile, or is damaged."""
        try:
            rows = self.db.read("SELECT jpeg, depth_png FROM pictures WHERE view = ?", at.id)
            return View.decoded(at, *rows[0]) if rows else None
        except DAMAGE:
            log.warning("View %d of %s is damaged, and is left out", at.id, self.path)
            return None

    def view_of(self, key: int) -> View | None:
        return self.view(at) if (at := self.viewpoint(key)) else None

    def gists(self) -> dict[int, bytes]:
        return dict(self.db.read("SELECT id, gist FROM views WHERE gist NOT NULL"))

    def add_view(self, view: View, same_place: Sequence[Viewpoint], jump: Doubles | None) -> int:
        """Return its id."""
        at, pictures, db = view.at, view.encoded(), self.db
        earlier = [it for it in same_place if it.time_ns <= at.time_ns]
        with db.writing():
            if jump is not None:
                db.write("INSERT OR REPLACE INTO jumps VALUES (?, ?)", at.epoch, as_blob(jump))
            for each in earlier:
                db.write("UPDATE views SET successors = successors + 1 WHERE id = ?", each.id)
            key = db.write(
                "INSERT INTO views VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)",
                *(at.stamp_ns, at.epoch, as_blob(at.pose), at.mount_text),
                *(*at.position[:2].tolist(), len(same_place) - len(earlier), at.time_ns, view.gist),
            ).lastrowid
            db.write("INSERT INTO pictures VALUES (?, ?, ?)", key, *pictures)
            # Else a robot that outruns the scans all day would answer ever later.
            overdue = self._last_earlier_id + 1, self.last_view_id() - _MOST_WAITING
            spare = "successors >= ? AND (is_scanned OR id BETWEEN ? AND ?)"
            db.write(f"DELETE FROM views WHERE {spare}", _VIEWS_OF_A_PLACE, *overdue)
        return key or 0

    def replace_view(self, view: View) -> None:
        self.db.write("REPLACE INTO pictures VALUES (?, ?, ?)", view.at.id, *view.encoded())
        self.db.write("UPDATE views SET gist = ? WHERE id = ?", view.gist, view.at.id)

    def mark_scanned(self, at: Viewpoint, gist: bytes | None) -> bool:
        """Return False if another process was first, or if the view is gone."""
        statement = "UPDATE views SET is_scanned = 1, gist = ? WHERE id = ? AND NOT is_scanned"
        return bool(self.db.write(statement, gist, at.id).rowcount)

    def drop_view(self, key: int) -> None:
        self.db.write("DELETE FROM views WHERE id = ?", key)

    def drop_unscanned(self, key: int) -> None:
        self.db.write("DELETE FROM views WHERE id = ? AND NOT is_scanned", key)

    def take_back(self, keys: list[int]) -> None:
        """Drop views, what they told of the objects, and the jumps that only they showed."""
        with self.db.writing():
            self.objects.take_back(keys)
            for key in keys:
                self.drop_view(key)
            last_epoch = "(SELECT ifnull(max(epoch), 0) FROM views)"
            self.db.write(f"DELETE FROM jumps WHERE epoch > {last_epoch}")

    def jumps(self) -> Jumps:
        rows, corrections = self.db.read("SELECT * FROM jumps ORDER BY epoch"), {}
        for epoch, blob in rows:
            corrections[epoch] = np.eye(4)
            with suppress(*DAMAGE):
                corrections[epoch] = as_matrix(blob)
        return Jumps(corrections)

    def set_cap(self, wanted_mb: int) -> None:
        """0 leaves it as it is. Opening a file never shrinks it."""
        least_mb = math.ceil((self.db.used_bytes() + _HEADROOM_BYTES) / 1e6)
        stored_mb = self._meta()["max_mb"]
        if wanted_mb and wanted_mb != stored_mb:
            if (cap_mb := max(wanted_mb, min(least_mb, stored_mb))) > wanted_mb:
                log.warning("%s needs %d MB already, so that is its cap", self.path, cap_mb)
            self.db.write("REPLACE INTO meta VALUES ('max_mb', ?)", cap_mb)

    def make_room(self) -> None:
        """Drop the views that others repeat, and then the oldest. No object is ever dropped."""
        cap_mb = self._meta()["max_mb"]
        spare = "SELECT id FROM views WHERE is_scanned ORDER BY successors DESC, time_ns LIMIT 1"
        while self.db.used_bytes() > cap_mb * 1_000_000 - _HEADROOM_BYTES:
            if not self.db.write(f"DELETE FROM views WHERE id = ({spare})").rowcount:
                raise ZsocError(
                    f"{self.path} is full at {cap_mb} MB, and takes nothing new; "
                    "raise memory_max_mb, or forget some objects"
                )
            if not self._has_warned_of_its_cap:
                log.warning("%s has reached memory_max_mb, so old views make room", self.path)
            self._has_warned_of_its_cap = True

    def track_numbers(self) -> Iterator[int]:
        """Count on from the last run, so that a node that starts again repeats no id."""
        start = 1
        while True:
            with suppress(ZsocError), self.db.writing():  # A full disk must stop no frame.
                start = max(start, self._meta()["tracks"] + 1)
                self.db.write("REPLACE INTO meta VALUES ('tracks', ?)", start + _IDS_AT_ONCE - 1)
            yield from range(start, start + _IDS_AT_ONCE)
            start += _IDS_AT_ONCE

    @property
    def erasures(self) -> int:
        """How often something has been erased. Work that began before that may show it."""
        return int(self._meta().get("erasures", 0))

    @contextmanager
    def erasing(self) -> Iterator[None]:
        """What the block deletes is overwritten on the disk when it ends, or none of it is gone."""
        self.db.check_is_the_file()
        with self.db.writing():
            self.db.write("REPLACE INTO meta VALUES ('erasures', ?)", self.erasures + 1)
            yield
        self.db.scrub()

    def erase_everything(self) -> None:
        with self.erasing():
            for table in ("views", "objects", "jumps"):
                self.db.write(f"DELETE FROM {table}")

    def _viewpoints(self, condition: str, *values: object) -> list[Viewpoint]:
        found = []
        for *row, pose, lens in self.db.read(
            f"{_VIEWPOINTS} WHERE {condition} {_IN_ORDER}", *values
        ):
            with suppress(*DAMAGE):
                key, stamp_ns, time_ns, epoch = map(int, row)
                found.append(
                    Viewpoint(key, stamp_ns, time_ns, epoch, as_matrix(pose), *mount_of(lens))
                )
        return found

    def _tables(self) -> set[str]:
        return {name for (name,) in self.db.read("SELECT name FROM sqlite_master")}

    def _meta(self) -> dict[str, Any]:
        return dict(self.db.read("SELECT * FROM meta"))

    def _create(self, frame: str) -> None:
        # Rows of a few kB come and go, and would leave larger pages a third empty.
        self.db.pragma("page_size = 1024")
        self.db.pragma("auto_vacuum = INCREMENTAL")
        self.db.pragma("journal_mode = WAL")
        with self.db.writing():
            if self._tables():  # Another process was first.
                return
            for statement in f"{_SCHEMA}; {object_table.SCHEMA}".split(";"):
                self.db.write(statement)
            meta = {"format_version": FORMAT_VERSION, "frame": frame}
            for row in (meta | {"tracks": 0, "max_mb": USUAL_CAP_MB}).items():
                self.db.write("INSERT INTO meta VALUES (?, ?)", *row)

    def _checked_frame(self, wanted: str) -> str:
        meta = self._meta() if {"meta", "views"} <= self._tables() else {}
        frame = str(check_format_version(meta, self.path, newest=FORMAT_VERSION).get("frame"))
        if wanted and wanted != frame:
            raise ZsocError(
                f"the memory {self.path} is in the frame '{frame}', not '{wanted}'; "
                "set target_frame to that, or choose another memory_file"
            )
        return frame

    def _migrate(self, *, may_copy: bool) -> None:
        try:
            # Truncating the file by itself, as it did, would leave erased pictures on the disk.
            self.db.pragma("auto_vacuum = INCREMENTAL")
            with self.db.writing():
                if self._meta()["format_version"] == 1:
                    # It stored no cap. This leaves room for the objects that its views hold.
                    cap_mb = max(USUAL_CAP_MB, 2 * math.ceil(self.db.used_bytes() / 1e6))
                    migrate_from_1(self.db, self.view_of)
                    for row in {"format_version": FORMAT_VERSION, "max_mb": cap_mb}.items():
                        self.db.write("REPLACE INTO meta VALUES (?, ?)", *row)
        except ZsocError as error:
            if isinstance(error, DamagedError) or not may_copy:
                raise
            log.warning(
                "Answering from a copy, which is slow, since it must be upgraded: %s", error
            )
            self.db.work_on_a_copy()
            self._migrate(may_copy=False)
