"""The objects in the memory's file. Each row also holds its summary, so that asking only reads."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import starmap
from typing import NamedTuple

import cv2
import numpy as np

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.decision.lessons import Samples
from zsoc_ros.memory.database import DamagedError, Database
from zsoc_ros.memory.objects import EVENT, SUMMARY, MapObject
from zsoc_ros.memory.sightings import CLEAR_SIDE_PX, SIGHTING, Crop
from zsoc_ros.memory.views import Lens, View, Viewpoint, as_blob, as_matrix

SCHEMA = """
CREATE TABLE objects (
    id INTEGER PRIMARY KEY AUTOINCREMENT, summary BLOB, detector_class TEXT, recalled_as TEXT,
    scanner TEXT, look BLOB, encoder TEXT, embedding BLOB, sightings BLOB, history BLOB);
CREATE INDEX upgraded_objects ON objects (id) WHERE recalled_as NOT NULL;
CREATE TABLE crops (
    id INTEGER PRIMARY KEY AUTOINCREMENT, object INTEGER REFERENCES objects ON DELETE CASCADE,
    rank INTEGER, view INTEGER, time_ns INTEGER, box TEXT, clarity REAL, scanner TEXT, look BLOB,
    bias REAL, objectness REAL, detector_class TEXT, confidence REAL, encoder TEXT, embedding BLOB,
    stamp_ns INTEGER, epoch INTEGER, pose BLOB, lens TEXT, jpeg BLOB, depth_png BLOB);
CREATE TABLE answers (
    object INTEGER REFERENCES objects ON DELETE CASCADE, label TEXT, part INTEGER,
    PRIMARY KEY (object, label, part));
CREATE TABLE corrections (
    id INTEGER PRIMARY KEY AUTOINCREMENT, object INTEGER REFERENCES objects ON DELETE CASCADE,
    kind TEXT, value TEXT, other INTEGER REFERENCES objects ON DELETE CASCADE, newest INTEGER);
CREATE INDEX answers_by_label ON answers (label);
CREATE INDEX crops_by_object ON crops (object, rank);
CREATE INDEX crops_by_encoder ON crops (encoder, rank, object)
"""
_CROP = """view, time_ns, box, clarity, scanner, look, bias, objectness, detector_class, confidence,
    encoder, embedding"""
AFTER, BEFORE = -1, -2
"""In place of a rank, for the pictures of an object's place without it."""
_ROWS_AT_ONCE = 2000
_WHOLE = f"length(summary) = {SUMMARY.itemsize} AND typeof(summary) = 'blob'"
DAMAGE = ValueError, TypeError, KeyError, IndexError, cv2.error, DamagedError

log = logging.getLogger(__name__)


class Models(NamedTuple):
    """The fingerprints of the networks in use. What others have said is not read."""

    scanner: str
    encoder: str


class Batch(NamedTuple):
    """Some objects as a question reads them. A vector that an object lacks is all zeros."""

    known: np.ndarray
    """Of `SUMMARY`."""
    classes: np.ndarray
    recalled_as: np.ndarray
    """These two hold text or None."""
    looks: Floats
    embeddings: Floats

    def rows(self, chosen: np.ndarray) -> "Batch":
        return Batch(*(it[chosen] for it in self))

    @property
    def samples(self) -> Samples:
        return Samples(self.embeddings, CLEAR_SIDE_PX / 2 ** self.known["smallness"], self.looks)


class Picture(NamedTuple):
    crop: int
    object: int
    part: View
    box: Box


class ObjectTable:
    def __init__(self, db: Database) -> None:
        self._db = db

    def __len__(self) -> int:
        return int(self._db.read("SELECT count(*) FROM objects")[0][0])

    def summaries(self) -> np.ndarray:
        rows = self._db.read(f"SELECT summary FROM objects WHERE {_WHOLE} ORDER BY id")
        return np.frombuffer(b"".join(it for (it,) in rows), SUMMARY)

    def batches(self, models: Models, ids: Sequence[int] = ()) -> Iterator[Batch]:
        """Of those `ids`, or of all. The file is free between two, and little memory is held."""
        among = f"AND id IN ({', '.join(map(str, map(int, ids)))})" if len(ids) else ""
        query = f"""SELECT id, summary, detector_class, recalled_as,
            iif(scanner = ?, look, NULL), iif(encoder = ?, embedding, NULL)
            FROM objects WHERE id > ? AND {_WHOLE} {among} ORDER BY id LIMIT {_ROWS_AT_ONCE}"""
        last = 0
        while rows := self._db.read(query, *models, last):
            keys, summaries, classes, labels, *vectors = zip(*rows, strict=True)
            known, last = np.frombuffer(b"".join(summaries), SUMMARY), keys[-1]
            yield Batch(
                known, np.array(classes, object), np.array(labels, object), *map(_stacked, vectors)
            )

    def checked_id(self, text: str) -> int:
        query = f"SELECT id FROM objects WHERE id = ? AND {_WHOLE}"
        if not (text.isdecimal() and (rows := self._db.read(query, text))):
            raise ZsocError(f"no object has the id {text[:40]!r}; take the ids from a recall")
        return int(rows[0][0])

    def get(self, key: int) -> MapObject | None:
        """Return None if there is none, or if it is damaged."""
        try:
            rows = self._db.read(
                "SELECT summary, sightings, history FROM objects WHERE id = ?", key
            )
            if not rows:
                return None
            (summary,), sightings, history = map(np.frombuffer, rows[0], (SUMMARY, SIGHTING, EVENT))
            query = f"SELECT {_CROP}, id FROM crops WHERE object = ? AND rank >= 0 ORDER BY rank"
            crops = list(filter(None, starmap(_crop, self._db.read(query, key))))
        except DAMAGE:
            log.warning("Object %d of %s is damaged, and is left out", key, self._db.path)
            return None
        counts = int(summary["epoch"]), int(summary["count"])
        return MapObject(key, *counts, sightings, history, crops)

    def sightings(self, key: int) -> np.ndarray:
        """There are none if it is damaged."""
        with suppress(*DAMAGE):
            ((blob,),) = self._db.read("SELECT sightings FROM objects WHERE id = ?", key)
            return np.frombuffer(blob, SIGHTING)
        return np.zeros(0, SIGHTING)

    def upgraded(self) -> set[int]:
        """Return the objects that come from version 1 of the file."""
        query = "SELECT id FROM objects WHERE recalled_as NOT NULL"
        return {key for (key,) in self._db.read(query)}

    def answered(self, label: str | None = None) -> set[int]:
        """Return the objects that have been given as answers to it, or to any label."""
        where, values = ("", ()) if label is None else ("WHERE label = ?", (label,))
        return {key for (key,) in self._db.read(f"SELECT object FROM answers {where}", *values)}

    def note_answers(self, label: str, parts: set[tuple[int, int]]) -> None:
        """Each pair is an answer and a part of it. A file that cannot be written goes without."""
        if new := parts - {
            *self._db.read("SELECT object, part FROM answers WHERE label = ?", label)
        }:
            with suppress(ZsocError), self._db.writing():
                for key, part in new:
                    self._db.write("REPLACE INTO answers VALUES (?, ?, ?)", key, label, part)

    def parts(self, key: int) -> set[int]:
        """Return the objects that have answered as this one, and never as themselves."""
        query = """SELECT part FROM answers WHERE object = ?
            AND part NOT IN (SELECT object FROM answers)"""
        return {part for (part,) in self._db.read(query, key)}

    def has_other_encoder(self, encoder: str) -> bool:
        query = "SELECT 1 FROM crops WHERE (encoder > '' AND encoder < ?1) OR encoder > ?1 LIMIT 1"
        return bool(self._db.read(query, encoder))

    def put(self, found: MapObject) -> None:
        """A new object gets an id that no other has ever had."""
        db = self._db
        with db.writing():
            if found.id is None:
                found.id = db.write("INSERT INTO objects DEFAULT VALUES").lastrowid
            kept = ", ".join(str(it.id) for it in found.crops if it.id)
            db.write(
                f"DELETE FROM crops WHERE object = ? AND rank >= 0 AND id NOT IN ({kept})", found.id
            )
            for rank, crop in enumerate(found.crops):
                crop.id = crop.id or self._add_crop(found, crop, rank)
                db.write("UPDATE crops SET rank = ?1 WHERE id = ?2 AND rank != ?1", rank, crop.id)
            scanner, look = found.look()
            db.write(
                """UPDATE objects SET summary = ?, detector_class = ?, scanner = ?, look = ?,
                sightings = ?, history = ? WHERE id = ?""",
                *(found.summary().tobytes(), found.named, scanner, _packed(look)),
                *(found.sightings.tobytes(), found.history.tobytes(), found.id),
            )
            # Until its new crops are embedded, it answers by those that they replaced.
            if encoder := next((it.encoder for it in found.crops if it.encoder), None):
                statement = "UPDATE objects SET encoder = ?, embedding = ? WHERE id = ?"
                db.write(statement, encoder, _packed(found.embedding(encoder)), found.id)

    def put_empty(self, found: MapObject, when: int, view: View, box: Box) -> None:
        """Keep the picture of its place without it, from `BEFORE` it came or `AFTER` it went."""
        self.drop_empty(found, when)
        self._add_crop(found, Crop(view.at.id, view.at.time_ns, box, picture=view), when)

    def drop_empty(self, found: MapObject, when: int) -> None:
        self._db.write("DELETE FROM crops WHERE object = ? AND rank = ?", found.id, when)

    def arrivals(self) -> set[int]:
        """Return the objects whose place was seen empty before they came."""
        query = "SELECT object FROM crops WHERE encoder = '' AND rank = ?"
        return {key for (key,) in self._db.read(query, BEFORE)}

    def unembedded(self, encoder: str) -> list[int]:
        """Return the objects with a crop that this model has not embedded, the oldest first."""
        # As two ranges of the index, this takes no time when nothing waits.
        query = """SELECT object FROM crops WHERE encoder < ?1 AND rank >= 0
            UNION SELECT object FROM crops WHERE encoder > ?1 AND rank >= 0"""
        return sorted(key for (key,) in self._db.read(query, encoder))

    def put_embedding(self, crop: int, encoder: str, embedding: Floats) -> None:
        statement = "UPDATE crops SET encoder = ?, embedding = ? WHERE id = ?"
        self._db.write(statement, encoder, _packed(embedding), crop)

    def pictures(self, key: int, when: int = 0) -> Iterator[Picture]:
        """Yield an object's, the clearest first; or that of its place `BEFORE` or `AFTER` it."""
        query = "SELECT id FROM crops WHERE object = ? AND min(rank, 0) = ? ORDER BY rank"
        return filter(None, (self.picture(it) for (it,) in self._db.read(query, key, when)))

    def picture(self, crop: int) -> Picture | None:
        query = """SELECT object, box, view, stamp_ns, time_ns, epoch, pose, lens, jpeg, depth_png
            FROM crops WHERE id = ?"""
        with suppress(*DAMAGE):
            key, box, *when, pose, lens, jpeg, png = self._db.read(query, crop)[0]
            at = Viewpoint._make((*when, as_matrix(pose), Lens(lens), None))
            return Picture(crop, key, View.decoded(at, jpeg, png), Box(*json.loads(box)))
        return None

    def crop_poses(self) -> Iterator[tuple[int, int, np.ndarray]]:
        """Yield each crop's id, epoch and pose."""
        for key, epoch, pose in self._db.read("SELECT id, epoch, pose FROM crops"):
            with suppress(*DAMAGE):
                yield key, epoch, as_matrix(pose)

    def replace_picture(self, picture: Picture) -> None:
        """It is embedded anew."""
        statement = """UPDATE crops SET jpeg = ?, depth_png = ?, encoder = '', embedding = NULL
            WHERE id = ?"""
        self._db.write(statement, *picture.part.encoded(), picture.crop)

    def drop_spare_crops(self, ids: Sequence[int]) -> None:
        """Each keeps its best one, and the vectors that it had from all."""
        among = ", ".join(map(str, ids))
        self._db.write(f"DELETE FROM crops WHERE rank > 0 AND object IN ({among})")

    def delete_crop(self, crop: int) -> None:
        self._db.write("DELETE FROM crops WHERE id = ?", crop)

    def delete(self, key: int) -> None:
        self._db.write("DELETE FROM objects WHERE id = ?", key)

    def take_back(self, views: list[int]) -> None:
        known = self.summaries()
        latest = np.maximum(known["last"]["view"], known["state"]["view"])
        for found in filter(None, map(self.get, known["id"][latest >= min(views)].tolist())):
            found.take_back(views)
            for view in views:
                self._db.write("DELETE FROM crops WHERE object = ? AND view = ?", found.id, view)
            if len(found.sightings):
                self.put(found)
            else:
                self.delete(found.id or 0)

    def _add_crop(self, found: MapObject, crop: Crop, rank: int) -> int | None:
        assert crop.picture, "a new crop comes with its view"
        (part, box), at = crop.picture.part(crop.box), crop.picture.at
        return self._db.write(
            f"""INSERT INTO crops (object, rank, {_CROP}, stamp_ns, epoch, pose, lens, jpeg,
            depth_png) VALUES ({", ".join("?" * 20)})""",
            *(found.id, rank, crop.view, crop.time_ns, json.dumps(box), crop.clarity),
            *(crop.scanner, _packed(crop.look), crop.bias, crop.objectness),
            *(crop.detector_class, crop.confidence, crop.encoder, _packed(crop.embedding)),
            *(at.stamp_ns, at.epoch, as_blob(at.pose), part.at.lens.text, *part.encoded()),
        ).lastrowid


def _crop(view: int, time_ns: int, box: str, *fields: object) -> Crop | None:
    """Return None if it is damaged."""
    with suppress(*DAMAGE):
        values = (_unpacked(it) if isinstance(it, bytes) else it for it in fields)
        return Crop(view, time_ns, Box(*json.loads(box)), *values)  # type: ignore[arg-type]
    return None


def _packed(vector: Floats | None) -> bytes | None:
    return None if vector is None else vector.astype("<f2").tobytes()


def _unpacked(blob: bytes) -> Floats:
    return np.frombuffer(blob, "<f2").astype(np.float32)


def _stacked(blobs: Sequence[object]) -> Floats:
    """It has no columns if no object has such a vector."""
    sizes = [len(it) for it in blobs if isinstance(it, bytes)]
    none = bytes(sorted(sizes)[len(sizes) // 2] // 2 * 2 if sizes else 0)
    whole = (it if isinstance(it, bytes) and len(it) == len(none) else none for it in blobs)
    return np.nan_to_num(_unpacked(b"".join(whole)), copy=False).reshape(len(blobs), len(none) // 2)
