"""Whether two sightings are one object, from one frame to the next."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.boxes import Box, clip_box, iou, nested, shared_area
from zsoc_ros.core.frames import Proposal
from zsoc_ros.core.results import SeenObject
from zsoc_ros.tracking.appearance import Appearance

# Between frames, by place. Boxes are matched with a margin, so one may move by its own size.
_LEAST_IOU, _REACH, _SOME_OF_IT = 0.2, 0.3, 0.2
_FOLLOWED_IOU, _SAME_PART_IOU = 0.5, 0.3
# Of two boxes that fit as well, the one that was in view, and the one of the same class.
_PREFERENCE = 0.1
# How far an object that has lost its track may have moved, as a share of the image's width.
_DRIFT_PER_S, _MOST_DRIFT = 0.25, 0.4

# Between frames, by appearance. A box may show another object if its layout jumps by this much
# more than is usual for it, or if its colours are this far from those that were embedded.
JUMP, _MOST_JUMP = 0.25, 0.7
_OTHER_PALETTE = 0.05
_SAME_LAYOUT, _SAME_PALETTE = 0.12, 0.01
_SAME_OBJECT_COSINE = 0.8
# For a box that the flow has carried, whose light and blur may have changed.
_CARRIED_LAYOUT, _FOLLOWED_PALETTE = 0.6, 0.15

# In space: how far two sightings may lie apart, beside their size.
_SAME_PLACE_M, _SAME_PLACE_COSINE = 0.1, 0.6
_LARGE_M, _SAME_SIZE = 1.2, 1.6


class Sighting(NamedTuple):
    proposal: Proposal
    appearance: Appearance


class Expected(NamedTuple):
    """Where a track's box should be in a new frame."""

    last: Proposal
    box: Box
    is_lost: bool


def matches(
    expected: Sequence[Expected], proposals: Sequence[Proposal], size: tuple[int, int]
) -> dict[int, int]:
    """Map rows of `proposals` to rows of `expected`, one to one, the best fits first."""
    if not expected or not proposals:
        return {}
    nowhere = Box(-2.0 * size[0], 0.0, 1 - 2.0 * size[0], 1.0)
    old = np.array([clip_box(each.box, *size) or nowhere for each in expected])
    new = np.array([each.box for each in proposals])
    overlaps, fits = _overlaps(new, old), []
    for row, column in np.argwhere(overlaps >= _LEAST_IOU).tolist():
        proposal, (last, _, is_lost) = proposals[row], expected[column]
        if proposal.source.localized == last.source.localized:
            is_alike = (proposal.detector_class, proposal.id) == (last.detector_class, last.id)
            fits.append((overlaps[row, column] + _PREFERENCE * (is_alike - is_lost), row, column))
    return _one_to_one((row, column) for _, row, column in sorted(fits, reverse=True))


def _overlaps(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the IoU of each pair of boxes, with their margins."""
    a, b = (it + _REACH * (it - np.roll(it, 2, axis=1)) for it in (a, b))
    sides = np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])
    shared = sides.clip(0).prod(axis=2)
    areas_a, areas_b = ((it[:, 2:] - it[:, :2]).prod(axis=1) for it in (a, b))
    return np.asarray(shared / (areas_a[:, None] + areas_b - shared))


def _one_to_one(pairs: Iterable[tuple[int, int]]) -> dict[int, int]:
    taken: dict[int, int] = {}
    for new, old in pairs:
        if new not in taken and old not in taken.values():
            taken[new] = old
    return taken


def is_still_there(now: Appearance, then: Appearance) -> bool:
    """Tell whether a box that was carried from a key frame still shows what it did there."""
    return now.layout_change(then) <= _CARRIED_LAYOUT


def is_followed(expected: Box, new: Sighting, last: Sighting) -> bool:
    """Tell whether a box is where the flow has taken the last, and much like it."""
    is_there = iou(expected, new.proposal.box) >= _FOLLOWED_IOU
    return is_there and new.appearance.palette_change(last.appearance) <= _FOLLOWED_PALETTE


def is_part_or_whole(a: Box, b: Box) -> bool:
    return iou(a, b) >= _SAME_PART_IOU or nested(a, b)


def are_two(a: Box, b: Box) -> bool:
    """Tell whether two boxes that one frame accepts for one label must be two objects."""
    return shared_area(a, b) < _SOME_OF_IT * min(a.area, b.area)


def apart(
    position: Sequence[float], size: Sequence[float], other: Sequence[float], its: Sequence[float]
) -> float:
    """Return under 1 if the middle of either box lies in the other. Two ends of a table may too."""
    is_large = min(max(size), max(its)) > _LARGE_M
    return max(
        abs(a - b) / (_SAME_PLACE_M + max(sides) / 2 + is_large * min(sides) / 4)
        for a, b, *sides in zip(position, other, size, its, strict=True)
    )


class Placed(NamedTuple):
    """An accepted object with a position."""

    label: str
    position: tuple[float, float, float]
    size: tuple[float, float, float]
    embedding: Floats

    @classmethod
    def of(cls, seen: SeenObject, embedding: Floats) -> "Placed | None":
        if not (seen.position and seen.size):
            return None
        return cls(seen.label, seen.position, seen.size, embedding)

    def apart(self, other: "Placed") -> float:
        return apart(self.position, self.size, other.position, other.size)

    def is_again(self, earlier: "Placed", *, by_any_name: bool = False) -> bool:
        if self.apart(earlier) > 1:
            return False
        cosine = float(self.embedding @ earlier.embedding)
        if self.label == earlier.label:
            return cosine >= _SAME_PLACE_COSINE
        # With no name to go by, a mug must not pass for its table.
        small, large = sorted((max(self.size), max(earlier.size)))
        return by_any_name and large < _SAME_SIZE * small and cosine >= _SAME_OBJECT_COSINE


def may_be_another(new: Sighting, last: Sighting, embedded: Appearance, jitter: float) -> bool:
    """Tell whether a matched box needs a new crop. `jitter` is its usual change of layout."""
    a, b = new.proposal, last.proposal
    are_classified = a.source.is_classified and b.source.is_classified
    is_renamed = a.id != b.id or (are_classified and a.detector_class != b.detector_class)
    most_change = JUMP + 2 * jitter
    if a.source.localized:
        most_change = min(most_change, _MOST_JUMP) / (2 if is_renamed else 1)
    has_jumped = new.appearance.layout_change(last.appearance) > most_change
    return has_jumped or new.appearance.palette_change(embedded) > _OTHER_PALETTE


def looks_the_same(now: Appearance, embedded: Appearance) -> bool:
    """That lifts a doubt without a crop, as after one badly exposed frame."""
    has_the_layout = now.layout_change(embedded) < _SAME_LAYOUT
    return has_the_layout and now.palette_change(embedded) < _SAME_PALETTE


def is_another(embedding: Floats, last: Floats) -> bool:
    """The two crops settle a doubt."""
    return bool(embedding @ last < _SAME_OBJECT_COSINE)


def continuations(
    before: Sequence[tuple[str | None, Box]],
    after: Sequence[tuple[str | None, Box]],
    gap_s: float,
    width: int,
) -> dict[int, int]:
    """Map rows of `after` to rows of `before`, one to one. Each is a track's id and its box.

    The id settles it. An object whose id is gone goes on as a new one that is near enough.
    """
    lasting = {key for key, _ in before if key} & {key for key, _ in after}
    reach = width * min(_DRIFT_PER_S * gap_s, _MOST_DRIFT)
    pairs = []
    for new, (new_id, new_box) in enumerate(after):
        for old, (old_id, old_box) in enumerate(before):
            is_near = shared_area(new_box.grown(reach, reach), old_box) > 0
            if new_id == old_id if {new_id, old_id} & lasting else is_near:
                pairs.append((math.dist(new_box, old_box), new, old))
    return _one_to_one((new, old) for _, new, old in sorted(pairs))
