"""Whether two sightings are one object: within a frame, and from one frame to the next."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from trackforge import SORT

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.boxes import Box, iou, nested, shared_area
from zsoc_ros.core.frames import Proposal
from zsoc_ros.tracking.appearance import Appearance

# Within a frame: before the boxes are scored,
_TWIN_IOU, _FAINT_IOU, _SUPPRESSED_IOU = 0.9, 0.5, 0.4
# and after it.
_SAME_OBJECT_IOU = 0.7
_CLEAR_LEAD = 2.0
_SOME_OF_IT = 0.2

# Between frames, by place. Boxes are matched with a margin, so one may move by its own size.
_LEAST_IOU, _REACH = 0.2, 0.3
# SORT counts frames. This only bounds its memory: the tracker ends a track by its age.
_LOST_FRAMES = 60
# Over a longer gap than this, a moving object may come back as a new track.
_TRACKED_GAP_S = 0.25
# How far it may then have moved, as a share of the image's width.
_DRIFT_PER_S, _MOST_DRIFT = 0.25, 0.4

# Between frames, by appearance. A box may show another object if its layout jumps by this much
# more than is usual for it, or if its colours are this far from those that were embedded.
JUMP, _MOST_JUMP = 0.25, 0.7
_OTHER_PALETTE = 0.05
_SAME_LAYOUT, _SAME_PALETTE = 0.12, 0.01
_SAME_OBJECT_COSINE = 0.8


class Candidate(NamedTuple):
    """A box that has been scored for one target."""

    proposal: Proposal
    logit: float
    accepted: bool = True
    is_named: bool = False
    """The detector's class speaks for the label."""


class Sighting(NamedTuple):
    proposal: Proposal
    appearance: Appearance


def are_twins(a: Proposal, b: Proposal) -> bool:
    """A detector that wavers between two classes gives one box twice."""
    return iou(a.box, b.box) >= _TWIN_IOU


def adds_nothing(faint: Proposal, other: Proposal) -> bool:
    is_alike = faint.detector_class == other.detector_class
    return iou(faint.box, other.box) > _FAINT_IOU or (is_alike and nested(faint.box, other.box))


def is_suppressed(box: Box, better: Box) -> bool:
    """Non-maximum suppression, among the open detector's boxes for one label."""
    return iou(box, better) > _SUPPRESSED_IOU


def same_object(new: Proposal, found: Sequence[Proposal]) -> int | None:
    """Return the row of the box that already shows what `new` does."""
    overlaps = [iou(new.box, other.box) for other in found]
    best = max(overlaps, default=0.0)
    return overlaps.index(best) if best > _SAME_OBJECT_IOU else None


def duplicates(candidates: Sequence[Candidate], *, by_class: bool) -> list[int]:
    """Return the rows that show the object of a better one."""
    boxes = {row: it for row, it in enumerate(candidates) if it.proposal.source.localized}
    kept: list[Candidate] = []
    rows = []
    for row in sorted(boxes, key=lambda row: _rank(boxes[row])):
        if any(_repeats(boxes[row], better, by_class) for better in kept):
            rows.append(row)
        else:
            kept.append(boxes[row])
    # The whole frame gives way to any accepted box.
    if any(box.accepted for box in kept):
        rows += [row for row, it in enumerate(candidates) if it.accepted and row not in boxes]
    return rows


def may_be_duplicate(proposal: Proposal, unscored: Iterable[Proposal]) -> bool:
    """Tell whether `proposal` would be a duplicate if one of `unscored` scored far better."""
    own = Candidate(proposal, 0.0)
    return any(_repeats(own, Candidate(other, math.inf), by_class=True) for other in unscored)


def _rank(candidate: Candidate) -> tuple[bool, bool, float]:
    return not candidate.accepted, candidate.proposal.is_fallback, -candidate.logit


def _repeats(worse: Candidate, better: Candidate, by_class: bool) -> bool:
    a, b = worse.proposal, better.proposal
    if iou(a.box, b.box) > _SAME_OBJECT_IOU:
        return True
    is_nested, is_outscored = nested(a.box, b.box), better.logit - worse.logit > _CLEAR_LEAD
    if is_nested and not _have_sure_classes(a, b):
        return True
    if not by_class:
        return is_nested and is_outscored
    # A child in front of an adult is two people, and a car in front of a bus two vehicles.
    if worse.is_named or a.detector_class == b.detector_class:
        return False
    # But the table around a cake is no second cake, nor the hand on a bottle a second bottle.
    shows_some = shared_area(a.box, b.box) > _SOME_OF_IT * min(a.box.area, b.box.area)
    return is_nested or (shows_some and is_outscored)


def _have_sure_classes(a: Proposal, b: Proposal) -> bool:
    return a.source.is_classified and b.source.is_classified


class BoxMatcher:
    """Tells which box continues which, with SORT (Bewley et al., 2016)."""

    def __init__(self) -> None:
        self._sort = SORT(max_age=_LOST_FRAMES, min_hits=1, iou_threshold=_LEAST_IOU)

    def keys(self, proposals: Sequence[Proposal]) -> list[int | None]:
        """Take a frame's boxes. A key lasts as long as its object; the whole frame's is None."""
        rows = [row for row, proposal in enumerate(proposals) if proposal.source.localized]
        boxes = [proposals[row].box for row in rows]
        boxes = [box.grown(_REACH * box.width, _REACH * box.height) for box in boxes]
        matched = self._sort.update([([it.x0, it.y0, it.width, it.height], 1.0, 0) for it in boxes])
        keys: list[int | None] = [None] * len(proposals)
        for key, *_, place in matched:
            if place is not None:
                keys[rows[place]] = key
        return keys


def may_be_another(new: Sighting, last: Sighting, embedded: Appearance, jitter: float) -> bool:
    """Tell whether a matched box needs a new crop. `jitter` is its usual change of layout."""
    a, b = new.proposal, last.proposal
    is_renamed = a.id != b.id or (_have_sure_classes(a, b) and a.detector_class != b.detector_class)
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

    The id settles it, except where there is none or the frames are too far apart to track.
    """
    reach = width * min(_DRIFT_PER_S * gap_s, _MOST_DRIFT)
    pairs = []
    for new, (new_id, new_box) in enumerate(after):
        for old, (old_id, old_box) in enumerate(before):
            is_near = shared_area(new_box.grown(reach, reach), old_box) > 0
            is_tracked = new_id and (new_id == old_id or gap_s <= _TRACKED_GAP_S)
            if new_id == old_id if is_tracked else is_near:
                pairs.append((new_id != old_id, math.dist(new_box, old_box), new, old))
    taken: dict[int, int] = {}
    for *_, new, old in sorted(pairs):
        if new not in taken and old not in taken.values():
            taken[new] = old
    return taken
