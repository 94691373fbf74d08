"""Whether a crop has a label's attributes, and its box the label's relations and room."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.boxes import Box, nested, shared_area
from zsoc_ros.core.frames import Geometry, Observation, Proposal
from zsoc_ros.core.results import NO_POSITION, OTHER_ROOM, UNCHECKED
from zsoc_ros.core.targets import AnyTarget, Contrast, Relation, RelationKind, Target
from zsoc_ros.decision.relatives import LOGIT_SCALE
from zsoc_ros.geometry.positions import place_of
from zsoc_ros.geometry.rooms import Rooms
from zsoc_ros.targets.attributes import KIND_LEAD
from zsoc_ros.targets.wordnet import wordnet

# Leads are in logits. A negated attribute must miss what the attribute needs by this much.
_DOUBT = 0.5
# A colour that the crop may have borrowed must lead by this much more.
_BORROWED_LEAD = 3.0
# A smaller crop is a blur, which has a colour but no material, pattern or state.
_LEGIBLE_SIDE_PX = 24
# Each pair is for a relation and for its negation. Between the two, neither is accepted.
# What 'person wearing a hat' must lead its baseline by, where no detector can box the hat;
_LEAST_LEAD = {False: 0.0, True: -1.0}
# the open detector's log-odds at which the other thing is there;
_LEAST_LOGIT = {False: -2.0, True: -2.5}
# and for what the target has, those log-odds plus half of that lead.
_LEAST_SUM = {False: -2.5, True: -4.25}
# What stands in for the log-odds where the other detector names the thing, and where none does.
_NAMED_LOGIT, _UNSEEN_LOGIT = -1.0, -4.0


def unmet_contrast(contrasts: Iterable[Contrast], crop: Observation | Floats) -> str | None:
    """Return the text that fits a box, or a whole photo, in place of what the label states."""
    item = crop if isinstance(crop, Observation) else None
    image = appearance(crop) if isinstance(crop, Observation) else crop
    is_a_blur = item is not None and item.proposal.box.area < _LEGIBLE_SIDE_PX**2
    for contrast in contrasts:
        leads = LOGIT_SCALE * (contrast.directions @ image)
        is_illegible = is_a_blur and not contrast.colour
        is_borrowed = item is not None and contrast.colour in item.borrowed_colours
        if contrast.is_negated:
            if is_illegible or leads.min() > contrast.least_lead - _DOUBT:
                return contrast.stated
        elif is_illegible or leads.min() < contrast.least_lead + _BORROWED_LEAD * is_borrowed:
            return contrast.rivals[leads.argmin()]
    return None


def may_have_attributes(target: AnyTarget, item: Observation) -> bool:
    """Tell whether the box only narrowly lacks them, or is too small to show them."""
    if not isinstance(target, Target) or broader_class(target, item):
        return False
    eased = (
        it._replace(least_lead=it.least_lead + (_DOUBT if it.is_negated else -_DOUBT))
        for it in target.contrasts
    )
    return unmet_contrast(eased, appearance(item)) is None


def broader_class(target: Target, item: Observation) -> str | None:
    """Return the box's class if it fits clearly better than the label, which is a kind of it.

    The guard holds no 'chair' against 'wheelchair', so any odd chair might pass for one.
    """
    name = item.proposal.detector_class
    if (direction := target.broader_classes.get(name or "")) is None:
        return None
    return name if LOGIT_SCALE * (direction @ appearance(item)) < KIND_LEAD else None


def appearance(item: Observation) -> Floats:
    """A track's crops count alike, as in the guard."""
    return np.asarray(np.mean(item.crops, axis=0))


@dataclass(frozen=True)
class RoomCheck:
    """One frame's `Whereabouts`. It goes by the object's position, and never by the camera's."""

    rooms: Rooms
    geometry: Geometry
    image_size: tuple[int, int]

    def why_not_in(self, room: str, found: Proposal) -> tuple[str, str] | None:
        geometry, wanted = self.geometry, self.rooms.named(room)
        if not wanted:
            return UNCHECKED, f"the room '{room}' is there no more; {self.rooms.listing}"
        if geometry.pose is None or geometry.is_local or not found.source.localized:
            return NO_POSITION, ""
        if (place := place_of(found.box, found.outline, geometry, self.image_size)) is None:
            return NO_POSITION, ""
        own = self.rooms.at(place[0])
        return None if own == wanted else (OTHER_ROOM, own)


def holds(relation: Relation, item: Observation, boxes: Mapping[Observation, Box]) -> bool:
    """`boxes` are those of the whole frame, upright. What is in doubt does not hold either way."""
    image, is_negated = appearance(item), relation.is_negated
    lead = LOGIT_SCALE * float(relation.direction @ image)
    logit = _best_logit(relation, item, boxes) if item.source.localized else _UNSEEN_LOGIT
    if relation.kind != "with" and relation.is_boxed and item.source.localized:
        is_there = logit >= _LEAST_LOGIT[is_negated]
    elif relation.open_queries is not None and item.source.localized:
        is_there = logit + lead / 2 >= _LEAST_SUM[is_negated]
    else:
        is_there = logit >= _NAMED_LOGIT or lead >= _LEAST_LEAD[is_negated]
    if relation.kind == "with" and is_there:
        is_there = unmet_contrast(relation.contrasts, image) is None
    return is_there != is_negated


def _best_logit(relation: Relation, item: Observation, boxes: Mapping[Observation, Box]) -> float:
    """The detectors' word is enough, so a relation costs no crops unless it has attributes."""
    logits = [_UNSEEN_LOGIT]
    for other, box in boxes.items():
        if other is not item and _LIES[relation.kind](boxes[item], box) and _fits(relation, other):
            found = other.proposal
            logits.append(other.proposal.open_logits.get(relation.key, _UNSEEN_LOGIT))
            if _names(found.detector_class, relation.thing, relation.open_queries is None):
                logits.append(_NAMED_LOGIT)
    # A coat's box may be its wearer's.
    if relation.kind == "with":
        logits.append(item.proposal.open_logits.get(relation.key, _UNSEEN_LOGIT))
    return max(logits)


def _fits(relation: Relation, other: Observation) -> bool:
    if relation.kind == "with" or not relation.contrasts:
        return True
    if other.embedding is None:
        return relation.is_negated
    return unmet_contrast(relation.contrasts, other) is None


@lru_cache(maxsize=4096)
def _names(detector_class: str | None, thing: str, roughly: bool) -> bool:
    test = wordnet().are_related if roughly else wordnet().is_always
    return detector_class is not None and test(detector_class, thing)


def _stands_on(a: Box, b: Box) -> bool:
    """What reaches as low as a table's legs stands on the floor before it."""
    is_level = b.y0 - 0.1 * a.height <= a.y1 <= b.y1 - 0.1 * min(a.height, b.height)
    return is_level and b.x0 <= a.center[0] <= b.x1 and a.area < 3 * b.area


def _has(a: Box, b: Box) -> bool:
    return shared_area(a, b) > 0.3 * b.area


def _is_beside(a: Box, b: Box) -> bool:
    reach = math.sqrt(min(a.area, b.area))
    is_upon = nested(a, b) and a.area < 0.1 * b.area
    return shared_area(a.grown(reach, reach), b) > 0 and not is_upon


def _are_in_line(a: Box, b: Box) -> bool:
    return min(a.x1, b.x1) - max(a.x0, b.x0) > 0.3 * min(a.width, b.width)


def _is_under(a: Box, b: Box) -> bool:
    return _are_in_line(a, b) and a.center[1] > b.center[1] and a.y1 > b.y1 - 0.25 * b.height


def _is_in_front(a: Box, b: Box) -> bool:
    """On level ground, the nearer of two things reaches lower in the picture."""
    return _are_in_line(a, b) and _is_beside(a, b) and a.y1 > b.y1


_LIES: dict[RelationKind, Callable[[Box, Box], bool]] = {
    "on": _stands_on,
    "in": lambda a, b: _stands_on(a, b) or (nested(a, b) and a.area < b.area),
    "with": _has,
    "next to": _is_beside,
    "under": _is_under,
    "above": lambda a, b: _are_in_line(a, b) and a.y1 < b.y0 + 0.25 * min(a.height, b.height),
    "left of": lambda a, b: a.center[0] < b.x0,
    "right of": lambda a, b: a.center[0] > b.x1,
    "in front of": _is_in_front,
    "behind": lambda a, b: _is_in_front(b, a),
}
