"""From version 1 of the file, which kept views, and a row only for what had been recalled.

The views are scanned again. Each row becomes an object under its id, with the box that it had.
No new box joins it, since the id could then pass to a neighbour. It answers as one with the object
that the scans find at its place, as two parts of a thing do.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache

import numpy as np

from zsoc_ros.core.arrays import Doubles
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import Proposal
from zsoc_ros.memory import object_table
from zsoc_ros.memory.database import Database
from zsoc_ros.memory.objects import MapObject
from zsoc_ros.memory.sightings import Crop, sighting
from zsoc_ros.memory.views import View, is_a_date

_BOXES_TRIED = 40
_BOX = [("box", "<f4", 4), ("place", "<f4", 3), ("width_m", "<f4"), ("view", "<i8")]


def migrate_from_1(db: Database, view_of: Callable[[int], View | None]) -> None:
    """Within a transaction. `view_of` loads a view by its id."""
    rows = db.read("SELECT id, label, position, size, first_seen_ns FROM objects")
    spent = db.read("SELECT ifnull(max(seq), 0) FROM sqlite_sequence WHERE name = 'objects'")[0][0]
    boxes = _stored_boxes(db)
    for column in ("time_ns INTEGER", "gist BLOB", "is_scanned INTEGER DEFAULT 0"):
        db.write(f"ALTER TABLE views ADD COLUMN {column}")
    for statement in f"DROP TABLE detections; DROP TABLE objects; {object_table.SCHEMA}".split(";"):
        db.write(statement)
    db.write("INSERT INTO sqlite_sequence VALUES ('objects', ?)", spent)
    db.write("UPDATE views SET successors = 0")

    time_ns = 0
    for key, stamp_ns in db.read("SELECT id, stamp_ns FROM views ORDER BY id"):
        time_ns = stamp_ns if is_a_date(stamp_ns) else time_ns + 1
        db.write("UPDATE views SET time_ns = ? WHERE id = ?", time_ns, key)
    for key, label, position, size, first_ns in rows:
        with suppress(*object_table.DAMAGE):
            place = np.array(json.loads(position)), np.array(json.loads(size))
            # An object was lost with its last view, and only its row stayed.
            if (found := _as_it_was_boxed(cache(view_of), boxes, *place)) is None:
                continue
            found.id, found.history["stamp_ns"] = key, first_ns
            db.write("INSERT INTO objects (id, recalled_as) VALUES (?, ?)", key, label)
            object_table.ObjectTable(db).put(found)


def _stored_boxes(db: Database) -> np.ndarray:
    """Return the detectors' boxes of all views. Each record began as `_BOX` does."""
    parts = [np.zeros(0, _BOX)]
    for view, model in db.read("SELECT view, model FROM detections"):
        query = "SELECT dimension, boxes, open_boxes FROM detections WHERE view = ? AND model = ?"
        with suppress(*object_table.DAMAGE):
            ((dimension, *blobs),) = db.read(query, view, model)
            for blob, rest_bytes in zip(blobs, (6, 12 + dimension), strict=True):
                rows = np.frombuffer(blob, [*_BOX[:3], ("rest", f"V{rest_bytes}")])
                parts.append(np.zeros(len(rows), _BOX))
                parts[-1][["box", "place", "width_m"]] = rows[["box", "place", "width_m"]]
                parts[-1]["view"] = view
    return np.concatenate(parts)


def _as_it_was_boxed(
    view_of: Callable[[int], View | None], boxes: np.ndarray, position: Doubles, size: Doubles
) -> MapObject | None:
    """The row has only an extent, so take the boxes that give most nearly that one."""
    rough_m = np.linalg.norm(boxes["place"] - position, axis=1)
    rough_m += np.abs(boxes["width_m"] - np.sqrt(size[2] * size[:2].max())) / 2
    seen = []
    for row in boxes[np.argsort(rough_m)[:_BOXES_TRIED]]:
        if view := view_of(int(row["view"])):
            box = view.frame.from_upright(Proposal(Box(*row["box"].tolist()), None, 0)).box
            own = sighting(view, box)
            off_m = np.linalg.norm(np.r_[own["position"][0] - position, own["size"][0] - size])
            if off_m < np.linalg.norm(size):
                seen.append((off_m, view, box, own))
    if not seen:
        return None
    _, view, box, own = min(seen, key=lambda it: it[0])
    found = MapObject(epoch=view.at.epoch)
    found.see(view.at, own, Crop(view.at.id, view.at.time_ns, box, picture=view))
    return found
