"""Objects against the views that lack them. A later one may show that an object is gone, and an
earlier one that it is new.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Doubles, unit
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.geometry.depth import moved
from zsoc_ros.memory import presence
from zsoc_ros.memory.association import Expected
from zsoc_ros.memory.file import MemoryFile
from zsoc_ros.memory.object_table import AFTER, BEFORE, Picture
from zsoc_ros.memory.objects import MapObject
from zsoc_ros.memory.presence import Template
from zsoc_ros.memory.sightings import sighting
from zsoc_ros.memory.views import View, Viewpoint

RANGE_M = 6.0
_EARLIER_VIEWS, _AROUND_M = 3, 2.0
_VISIT_NS = 60 * NS_PER_S


def look_for_gone(
    file: MemoryFile, at: Viewpoint, there: Expected, view: View | None = None
) -> None:
    """Mark the objects that this view shows to be gone."""
    known, table = there.known, file.objects
    is_news = (known["last"]["time_ns"] < at.time_ns) & (
        known["state"]["present"] | (known["state"]["time_ns"] > at.time_ns)
    )
    is_asked = is_news & _is_legible(at, there.places, known["span_m"])
    if not is_asked.any() or (view := view or file.view(at)) is None:
        return
    # The pictures are slow to load, and most of what lies ahead is behind a wall.
    nearest = there.places - unit(there.places - at.position) * known["length_m"][:, None]
    is_asked &= ~view.compare(np.nan_to_num(nearest)).is_hidden
    for key in np.unique(known["id"][is_asked]).tolist():
        own = there.rows(known["id"] == key)
        if not (pictures := list(table.pictures(key))):
            continue
        picture = max(pictures, key=lambda it: _likeness(it.part.at, at, own.places[0]))
        templates = list(_templates(file, picture, own))
        if presence.look(templates, view) == "empty" and (found := table.get(key)):
            found.miss(at)
            table.put(found)
            table.put_empty(found, AFTER, view, _box(templates, view))


def look_back(file: MemoryFile, view: View, seen: Sequence[MapObject]) -> None:
    """Find out whether the places of objects were empty before they were first seen.

    `view` has given each of them its clearest crop, so it has the last word.
    """
    around, jumps = file.viewpoints_near(view.at.position, _AROUND_M), file.jumps()
    loaded = cache(file.view_of)
    for found in seen:
        known, first_ns = found.summary(), found.history[0]["time_ns"]
        place = known["position"]
        earlier = [
            at
            for at in around
            if at.time_ns < first_ns and _is_legible(at, place[None], known["span_m"])[0]
        ]
        # On this visit it may have been there already, and only lacked a box.
        earlier = [at for at in earlier if at.time_ns < first_ns - _VISIT_NS] or earlier
        earlier.sort(key=lambda at: math.dist(at.position, view.at.position))
        empty = None
        for before in filter(None, (loaded(at.id) for at in earlier[:_EARLIER_VIEWS])):
            part = view.part(found.crops[0].box)
            corrections = jumps.corrections(view.at.epoch, before.at.epoch)
            templates = list(filter(None, (Template.of(*part, it) for it in corrections)))
            if (shown := presence.look(templates, before)) == "there":
                file.objects.drop_empty(found, BEFORE)
                break
            if shown == "empty" and not empty:
                empty = before, _box(templates, before)
        else:
            if empty:
                file.objects.put_empty(found, BEFORE, *empty)


def _is_legible(at: Viewpoint, places: Doubles, spans_m: np.ndarray) -> NDArray[np.bool_]:
    ahead = moved(places, np.linalg.inv(at.pose))
    is_large = spans_m * at.lens.cells_at_1_m >= presence.LEAST_CELLS * ahead[:, 2]
    is_in_view = np.isfinite(at.lens.pixels(np.nan_to_num(ahead))[:, 0])
    return np.asarray(is_large & is_in_view & (ahead[:, 2] < RANGE_M))


def _templates(file: MemoryFile, picture: Picture, own: Expected) -> Iterator[Template]:
    """The crop may be from before a jump of the map, or from before the object was nudged."""
    part, known = picture.part, own.known[0]
    (row,) = sighting(part, picture.box)
    if np.isnan(row["position"][0]):
        return
    corrections = file.jumps().corrections(part.at.epoch, int(known["epoch"]))
    offsets = known["position"] - corrections[:, :3] @ np.append(row["position"], 1)
    nearest = np.linalg.norm(offsets, axis=1).argmin()
    for correction in own.corrections:
        if template := Template.of(part, picture.box, correction @ corrections[nearest]):
            yield template


def _box(templates: Sequence[Template], view: View) -> Box:
    pixels = np.concatenate([view.compare(it.own.points).pixels for it in templates])
    box = Box(*np.nanmin(pixels, axis=0), *np.nanmax(pixels, axis=0))
    return box.grown(box.width / 4 + 2, box.height / 4 + 2)


def _likeness(then: Viewpoint, now: Viewpoint, place: Doubles) -> float:
    a, b = unit(np.array([then.position, now.position]) - place)
    return float(a @ b)
