"""Whether a view in which an object was not boxed shows that it is gone.

The object's crop is sought all around where it should be, since the poses are a little off. It is
gone if its place is in clear view, and it is nowhere there.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Doubles, Floats, unit
from zsoc_ros.core.boxes import Box
from zsoc_ros.geometry.depth import moved
from zsoc_ros.memory.objects import SLACK_M
from zsoc_ros.memory.views import View

LEAST_CELLS = 5
"""Of the depth, across an object. Anything smaller is too far away to tell."""
_MOST_POINTS, _MOST_STEPS = 64, 12
# Shares of the points: that must be in view, that may be hidden, and that say "this is it".
_IN_VIEW, _HIDDEN, _FOUND = 0.8, 0.2, 0.5
# So many can match by chance. More than that is a trace of the object, or of its surroundings.
_CHANCE = 1 / 3
# In levels of 255, once the light is allowed for; and how much the light may have changed.
_OTHER_COLOUR, _MOST_GAIN = 25, 2.0
# From farther round, a thing that is still there may look like another.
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
    def of(cls, part: View, box: Box, correction: Doubles) -> "Template | None":
        def patch(cells: NDArray[np.bool_]) -> Patch:
            step = int(cells.sum()) // _MOST_POINTS + 1
            return Patch(moved(part.points[cells][::step], correction), part.colours[cells][::step])

        lens, has_depth = part.at.lens, np.isfinite(part.depth_m)
        # A box's corners show what is behind the object, which stays when it goes.
        is_own = has_depth & lens.cells_in(box.grown(-box.width / 6, -box.height / 6))
        is_around = has_depth & ~lens.cells_in(box)
        if min(is_own.sum(), is_around.sum()) < LEAST_CELLS:
            return None
        is_own &= part.depth_m <= np.median(part.depth_m[is_own]) + SLACK_M / 4
        return cls(patch(is_own), patch(is_around), moved(part.at.position, correction))


def look(templates: Sequence[Template], view: View) -> Literal["there", "empty", "unclear"]:
    """There is a template for each place where jumps of the map may have left the object."""
    looks = [_look(it, view) for it in templates]
    if any(it.own >= _FOUND for it in looks):
        return "there"
    return "empty" if looks and max(looks, key=lambda it: it.around).is_clear else "unclear"


class _Look(NamedTuple):
    own: float = 0.0
    around: float = 0.0
    """The shares of each patch that are found."""
    is_clear: bool = False


def _look(template: Template, view: View) -> _Look:
    own, around = view.compare(template.own.points), view.compare(template.around.points)
    is_open = around.is_known & ~around.is_hidden
    if not (own.is_known.any() and is_open.any()):
        return _Look()
    then, now = template.around.colours[is_open], view.colours[view.cells(around.pixels[is_open])]
    gain = float((np.median(now) + 1) / (np.median(then) + 1))
    found, taken = _best_shares(template.own, gain, view)
    found_around, _ = _best_shares(template.around, gain, view)

    middle = template.own.points.mean(axis=0)
    before, after = unit(np.array([template.camera, view.at.position]) - middle)
    is_seen_through = own.is_missing[own.is_known].mean() >= _FOUND
    # A flat thing leaves no gap in the depth, so all else must be as it was.
    is_alike = before @ after >= _SAME_SIDE_COSINE and found_around >= _IN_VIEW
    is_empty = is_alike or (is_seen_through and found_around >= _CHANCE)
    is_empty &= found < _CHANCE and 1 / _MOST_GAIN < gain < _MOST_GAIN
    # What it stood on may have gone with it, as a trolley does with its cup.
    is_empty |= taken <= _HIDDEN
    is_clear = is_empty and own.is_known.mean() >= _IN_VIEW and own.is_hidden.mean() <= _HIDDEN
    return _Look(found, found_around, bool(is_clear))


def _best_shares(patch: Patch, gain: float, view: View) -> tuple[float, float]:
    """Return two shares of the points, each at its best shift.

    The first have their colour and depth. The second are not seen through by a wide margin.
    """
    lens, ahead = view.at.lens, moved(patch.points, np.linalg.inv(view.at.pose))
    pixels = lens.pixels(ahead)
    is_in = np.isfinite(pixels[:, 0])
    z_m, colours = ahead[is_in, 2], (gain * patch.colours[is_in]).clip(0, 255)
    reach = round(SLACK_M * lens.cells_at_1_m / np.median(z_m))
    steps = np.unique(np.linspace(-reach, reach, 2 * _MOST_STEPS + 1).round().astype(int))
    rows, columns = view.cells(pixels[is_in])
    cells = (
        (rows + steps[:, None, None]).clip(0, lens.depth_size[1] - 1),
        (columns + steps[:, None]).clip(0, lens.depth_size[0] - 1),
    )
    is_alike = np.abs(view.colours[cells] - colours).max(axis=-1) < _OTHER_COLOUR
    behind_m = view.depth_m[cells] - z_m
    is_found, is_taken = is_alike & ~(np.abs(behind_m) > SLACK_M), ~(behind_m > SLACK_M)
    return float(is_found.mean(axis=-1).max()), float(is_taken.mean(axis=-1).max())
