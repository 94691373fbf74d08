"""Whether an object was still there when the camera last looked at its place."""

from collections.abc import Callable, Container, Iterator, Sequence
from enum import Enum
from itertools import groupby, islice

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Doubles, unit
from zsoc_ros.core.boxes import Box
from zsoc_ros.geometry.depth import moved
from zsoc_ros.memory.jumps import Jumps
from zsoc_ros.memory.objects import Merged, Sighting, nearest
from zsoc_ros.memory.views import View, Viewpoint

_MOST_LOOKS = 12
_SURE_SCORE = 0.8
_LEAST_CELLS = 4
# Shares of the object's points, or of those around it.
_IN_VIEW, _HIDDEN, _MISSING, _SURROUNDINGS_MISSING = 0.5, 0.2, 0.3, 0.25
_ALIKE, _UNLIKE, _WHOLLY_UNLIKE = 0.2, 0.3, 0.5
_SAME_ANGLE_COSINE, _SAME_LIGHT = 0.9, 0.6
_MOST_POINTS = 1500


class Presence(Enum):
    THERE = "there"
    GONE = "gone"
    UNCLEAR = "unclear"
    """It is hidden, out of view or too far."""


def last_look(
    found: Merged,
    proposed_in: Container[int],
    viewpoints: Sequence[Viewpoint],
    jumps: Jumps,
    load: Callable[[Viewpoint], View | None],
) -> tuple[bool, Viewpoint]:
    """Return whether it is present, and the last view that showed it.

    `proposed_in` are the ids of the views in which a detector boxed it.
    """
    # A doubtful sighting may be of what is left there, so it too must stand up to the depth.
    least = min(_SURE_SCORE, found.sightings[0].score)
    doubted = {it.view.at.id for it in found.sightings if it.score < least}
    found = Merged(tuple(it for it in found.sightings if it.score >= least))
    last = max((it.view.at for it in found.sightings), key=lambda it: it.id)
    later = [it for it in viewpoints if it.id > last.id]
    facing = list(_facing(found, later, jumps))[::-1]
    boxed = [last, *(it for it in later if it.id in proposed_in)]
    for at in islice(facing, _MOST_LOOKS):
        look = _look(found, view, jumps) if (view := load(at)) else Presence.UNCLEAR
        # A box that was never judged may be of what is left there, so the depth overrules it.
        if look is Presence.GONE:
            return False, next(it for it in reversed(boxed) if it.id < at.id)
        if look is Presence.THERE or (at.id in proposed_in and at.id not in doubted):
            return True, max(at, boxed[-1], key=lambda it: it.id)
    return True, boxed[-1]


def _facing(found: Merged, later: list[Viewpoint], jumps: Jumps) -> Iterator[Viewpoint]:
    """Yield the views that have its place in sight, near enough to tell."""
    for (epoch, lens), group in groupby(later, key=lambda it: (it.epoch, it.lens)):
        views = list(group)
        poses = np.array([it.pose for it in views])
        places = jumps.places(np.array(found.placed.position), found.epoch, epoch)
        ahead = ((places - poses[:, None, :3, 3]) @ poses[:, :3, :3]).reshape(-1, 3)
        cells_at_1_m = lens.camera.focal_px * lens.depth_size[0] / lens.size[0]
        is_near = ahead[:, 2] < cells_at_1_m * np.median(found.placed.size) / _LEAST_CELLS
        is_seen = (np.isfinite(lens.pixels(ahead)[:, 0]) & is_near).reshape(len(views), -1)
        yield from (it for it, seen in zip(views, is_seen.any(axis=1), strict=True) if seen)


def _look(found: Merged, view: View, jumps: Jumps) -> Presence:
    """Hold the points of its most alike sighting against the view's depth and picture."""

    def cosine(sighting: Sighting) -> float:
        cameras = np.array([sighting.view.at.position, view.at.position])
        then, now = unit((cameras - sighting.placed.position).astype(np.float32))
        return float(then @ now)

    sighting = max(found.sightings, key=cosine)
    then, box = sighting.view, sighting.box
    corrections = jumps.corrections(then.at.epoch, view.at.epoch)
    correction = corrections[0]
    if len(corrections) > 1:
        correction = max(corrections, key=lambda it: view.agreement(then, it))

    off_m = np.abs(then.points - sighting.placed.position)
    is_own = (off_m <= np.divide(sighting.placed.size, 2)).all(axis=2) & _cells_in(then, box, -0.1)
    is_around = _cells_in(then, box, 0.75) & ~_cells_in(then, box, 0.15)
    # The box may have held only an end of it, and the rest goes when it does.
    whole = nearest(found.placed, found.epoch, Merged((sighting,)), jumps)
    is_rest = (np.abs(then.points - whole.position) <= np.divide(whole.size, 2)).all(axis=2)
    is_around &= ~is_rest
    (own, own_colours), (around, around_colours) = (
        _some(then, cells, correction) for cells in (is_own, is_around)
    )
    of_own, of_around = view.compare(own), view.compare(around)
    known, is_open = of_own.is_known, of_around.is_known & ~of_around.is_hidden
    if known.sum() < max(_IN_VIEW * len(own), _LEAST_CELLS) or is_open.sum() < _LEAST_CELLS:
        return Presence.UNCLEAR
    if of_own.is_hidden[known].mean() > _HIDDEN:
        return Presence.UNCLEAR
    # Then the poses are off, or the depth is.
    if of_around.is_missing[is_open].mean() > _SURROUNDINGS_MISSING:
        return Presence.UNCLEAR

    light = view.gain(of_around.pixels[is_open], around_colours[is_open])
    unlike = view.unlike(of_own.pixels[known], light * own_colours[known])
    missing = of_own.is_missing[known].mean()
    if missing >= _MISSING:
        return Presence.GONE if unlike >= _UNLIKE else Presence.UNCLEAR
    if unlike <= _ALIKE:
        return Presence.THERE
    # A flat thing leaves no gap in the depth, so the picture must be beyond doubt.
    is_clear = (
        _SAME_LIGHT < light < 1 / _SAME_LIGHT
        and cosine(sighting) >= _SAME_ANGLE_COSINE
        and not of_own.is_hidden[known].any()
    )
    is_rest_alike = (
        view.unlike(of_around.pixels[is_open], light * around_colours[is_open]) <= _ALIKE
    )
    return (
        Presence.GONE
        if is_clear and is_rest_alike and unlike >= _WHOLLY_UNLIKE
        else Presence.UNCLEAR
    )


def _cells_in(view: View, box: Box, margin: float) -> NDArray[np.bool_]:
    grown = box.grown(margin * box.width, margin * box.height)
    (top, bottom), (left, right) = view.cells(np.reshape(grown, (2, 2)))
    cells = np.zeros(view.depth_m.shape, bool)
    cells[top : bottom + 1, left : right + 1] = True
    return cells


def _some(view: View, cells: NDArray[np.bool_], correction: Doubles) -> tuple[Doubles, np.ndarray]:
    """Return the points of those cells and their colours."""
    cells = cells & np.isfinite(view.depth_m)
    step = int(cells.sum()) // _MOST_POINTS + 1
    return moved(view.points[cells][::step], correction), view.colours[cells][::step]
