"""Objects against the views that do not box them. A later one may show that an object is gone, and
an earlier one that it is new.

The object's crop is sought all around where it should be, since the poses are a little off. Its
place is empty if that is in clear view, and it is nowhere there.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Doubles, Floats, unit
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.geometry.depth import moved
from zsoc_ros.memory.association import Expected
from zsoc_ros.memory.file import MemoryFile
from zsoc_ros.memory.object_table import AFTER, BEFORE, Picture
from zsoc_ros.memory.objects import SLACK_M, MapObject
from zsoc_ros.memory.sightings import sighting
from zsoc_ros.memory.views import View, Viewpoint

RANGE_M = 6.0
_EARLIER_VIEWS, _AROUND_M = 3, 2.0
_VISIT_NS = 60 * NS_PER_S
# Of the depth, across an object. Anything smaller is too far away to tell.
_LEAST_CELLS = 5
# More than one, since the cells of two views do not line up.
_BLUR_CELLS = 1.5
# From farther off, colours alone do not show that a thing has gone. It must leave a gap.
_BY_COLOUR_M = 3.0
_MOST_POINTS, _MOST_STEPS = 64, 12
# Shares of a patch's points. More than can match by chance is a trace of the object.
_NEARLY_ALL, _FOUND, _CHANCE = 0.8, 0.5, 1 / 3
# In levels of 255, once the light is allowed for; and how much the light may have changed.
_OTHER_COLOUR, _MOST_GAIN = 25, 2.0
# From farther round, a thing that is still there may look like another, or be seen edge-on.
_SAME_SIDE_COSINE = 0.85


class Patch(NamedTuple):
    points: Doubles
    colours: Floats


class Template(NamedTuple):
    """An object as one crop shows it, in the map."""

    own: Patch
    around: Patch
    camera: Doubles

    @classmethod
    def of(cls, part: View, box: Box, correction: Doubles, at: Viewpoint) -> "Template | None":
        """It is blurred as the view from `at` blurs it, or a fine pattern would never be found."""
        lens, has_depth = part.at.lens, np.isfinite(part.depth_m)
        # A box's corners show what is behind the object, which stays when it goes.
        is_own = has_depth & lens.cells_in(box.grown(-box.width / 6, -box.height / 6))
        is_around = has_depth & ~lens.cells_in(box)
        if min(is_own.sum(), is_around.sum()) < _LEAST_CELLS:
            return None
        is_own &= part.depth_m <= np.median(part.depth_m[is_own]) + SLACK_M / 4
        middle = part.points[is_own].mean(axis=0)
        farther = math.dist(moved(middle, correction), at.position)
        farther /= math.dist(middle, part.at.position)
        blur_px = round(_BLUR_CELLS * farther * lens.camera.focal_px / at.lens.cells_at_1_m)
        side_px = min(max(blur_px, 1), max(lens.size))
        colours = replace(part, rgb=np.asarray(cv2.blur(part.rgb, (side_px, side_px)))).colours

        def patch(cells: NDArray[np.bool_]) -> Patch:
            step = int(cells.sum()) // _MOST_POINTS + 1
            return Patch(moved(part.points[cells][::step], correction), colours[cells][::step])

        return cls(patch(is_own), patch(is_around), moved(part.at.position, correction))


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
        templates = list(_templates(file, list(table.pictures(key)), own, at))
        if _verdict(templates, view, _BY_COLOUR_M) == "empty" and (found := table.get(key)):
            found.miss(at)
            table.put(found)
            table.put_empty(found, AFTER, view, _box(templates, view))


def is_from_before(known: np.void, at: Viewpoint) -> bool:
    """Tell whether an earlier visit has seen the object."""
    return bool(known["first"]["time_ns"] < at.time_ns - _VISIT_NS)


def has_changed(file: MemoryFile, view: View, own: Expected) -> bool:
    """Tell whether one object's place clearly lacks what an earlier visit saw there."""
    at, known = view.at, own.known[0]
    if not (is_from_before(known, at) and _is_legible(at, own.places, own.known["span_m"]).any()):
        return False
    before_ns = at.time_ns - _VISIT_NS
    earlier = [
        it for it in file.objects.pictures(int(known["id"])) if it.part.at.time_ns < before_ns
    ]
    return _verdict(list(_templates(file, earlier, own, at)), view) == "empty"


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
            templates = list(
                filter(None, (Template.of(*part, it, before.at) for it in corrections))
            )
            if (shown := _verdict(templates, before)) == "there":
                file.objects.drop_empty(found, BEFORE)
                break
            if shown == "empty" and not empty:
                empty = before, _box(templates, before)
        else:
            if empty:
                file.objects.put_empty(found, BEFORE, *empty)


def _is_legible(at: Viewpoint, places: Doubles, spans_m: np.ndarray) -> NDArray[np.bool_]:
    ahead = moved(places, np.linalg.inv(at.pose))
    is_large = spans_m * at.lens.cells_at_1_m >= _LEAST_CELLS * ahead[:, 2]
    is_in_view = np.isfinite(at.lens.pixels(np.nan_to_num(ahead))[:, 0])
    return np.asarray(is_large & is_in_view & (ahead[:, 2] < RANGE_M))


def _templates(
    file: MemoryFile, pictures: Sequence[Picture], own: Expected, at: Viewpoint
) -> Iterator[Template]:
    """Of the crop from the nearest side, which may be from before a jump or a nudge."""
    if not pictures:
        return
    picture = max(pictures, key=lambda it: _likeness(it.part.at, at, own.places[0]))
    part, known = picture.part, own.known[0]
    (row,) = sighting(part, picture.box)
    if np.isnan(row["position"][0]):
        return
    corrections = file.jumps().corrections(part.at.epoch, int(known["epoch"]))
    offsets = known["position"] - corrections[:, :3] @ np.append(row["position"], 1)
    nearest = np.linalg.norm(offsets, axis=1).argmin()
    # Those out of view count too, since the object may be at any of them.
    for correction in file.jumps().corrections(int(known["epoch"]), at.epoch):
        if template := Template.of(part, picture.box, correction @ corrections[nearest], at):
            yield template


def _box(templates: Sequence[Template], view: View) -> Box:
    pixels = np.concatenate([view.compare(it.own.points).pixels for it in templates])
    box = Box(*np.nanmin(pixels, axis=0), *np.nanmax(pixels, axis=0))
    return box.grown(box.width / 4 + 2, box.height / 4 + 2)


def _likeness(then: Viewpoint, now: Viewpoint, place: Doubles) -> float:
    a, b = unit(np.array([then.position, now.position]) - place)
    return float(a @ b)


def _verdict(
    templates: Sequence[Template], view: View, by_colour_m: float = math.inf
) -> Literal["there", "empty", "unclear"]:
    """There is a template for each place where jumps of the map may have left the object."""
    looks = [_look(it, view, by_colour_m) for it in templates]
    if any(it.own >= _FOUND for it in looks):
        return "there"
    best = max(looks, key=lambda it: it.around, default=_Look())
    is_the_place = best.around >= _NEARLY_ALL or all(it.is_ahead for it in looks)
    return "empty" if best.is_clear and is_the_place else "unclear"


class _Look(NamedTuple):
    own: float = 0.0
    around: float = 0.0
    """The shares of each patch that are found."""
    is_clear: bool = False
    is_ahead: bool = False
    """It lies within the picture, hidden or not."""


def _look(template: Template, view: View, by_colour_m: float) -> _Look:
    own, around = view.compare(template.own.points), view.compare(template.around.points)
    is_ahead = bool(np.isfinite(own.pixels[:, 0]).mean() >= _FOUND)
    if not own.is_known.any():
        return _Look(is_ahead=is_ahead)
    # What it stood on may have gone with it, and then tells nothing of the light.
    stayed = around.is_known & ~around.is_hidden & ~around.is_missing
    then, now = template.around.colours[stayed], view.colours[view.cells(around.pixels[stayed])]
    gain = float(np.median((now + 1) / (then + 1))) if stayed.any() else 1.0
    middle = template.own.points.mean(axis=0)
    ahead_m = max((middle - view.at.position) @ view.at.pose[:3, 2], SLACK_M)
    reach = round(SLACK_M * view.at.lens.cells_at_1_m / ahead_m)
    steps = np.unique(np.linspace(-reach, reach, 2 * _MOST_STEPS + 1).round())
    shares = _shares(template.own, gain, view, steps)
    turned = _shares(template.around, gain, view, steps)
    found_around = float(turned.max())
    # The surroundings must fit at the same shift, or a white ball is found in a white wall. A turn
    # of the pose shifts them as far as the object, and a step aside shifts what is farther less.
    fits = np.maximum(turned, _shares(template.around, gain, view, steps, ahead_m))
    found = float(shares[fits >= fits.max() - _CHANCE].max())

    before, after = unit(np.array([template.camera, view.at.position]) - middle)
    gap = own.is_missing[own.is_known].mean()
    if before @ after >= _SAME_SIDE_COSINE:
        # A flat thing leaves no gap in the depth, nor does one that another has replaced.
        is_empty = max(gap, found_around * (ahead_m < by_colour_m)) >= _FOUND
    else:
        is_empty = gap >= _NEARLY_ALL
    is_empty &= found < _CHANCE and 1 / _MOST_GAIN < gain < _MOST_GAIN
    is_in_view = own.is_known.mean() >= _NEARLY_ALL and (~own.is_hidden).mean() >= _NEARLY_ALL
    return _Look(found, found_around, bool(is_empty and is_in_view), is_ahead)


def _shares(patch: Patch, gain: float, view: View, steps: Doubles, at_m: float = 0.0) -> Doubles:
    """Return the share of the points that have their colour and depth, for each shift in cells.

    With `at_m`, only the points at that depth shift by just so much.
    """
    lens, ahead = view.at.lens, moved(patch.points, np.linalg.inv(view.at.pose))
    pixels = lens.pixels(ahead)
    if not (is_in := np.isfinite(pixels[:, 0])).any():
        return np.zeros((len(steps), len(steps)))
    z_m, colours = ahead[is_in, 2], (gain * patch.colours[is_in]).clip(0, 255)
    rows, columns = view.cells(pixels[is_in])
    shifts = (steps[:, None] * (at_m / z_m if at_m else 1)).round().astype(int)
    cells = (
        (rows + shifts[:, None]).clip(0, lens.depth_size[1] - 1),
        (columns + shifts).clip(0, lens.depth_size[0] - 1),
    )
    is_alike = np.abs(view.colours[cells] - colours).max(axis=-1) < _OTHER_COLOUR
    is_found = is_alike & ~(np.abs(view.depth_m[cells] - z_m) > SLACK_M)
    return np.asarray(is_found.mean(axis=-1))
