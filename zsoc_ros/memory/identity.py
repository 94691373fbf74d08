"""Which of a label's objects are one: the parts of a large thing, and a thing that was moved."""

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from zsoc_ros.core.arrays import Floats, unit
from zsoc_ros.memory.association import FARTHEST_M, OTHER_EMBEDDING, OTHER_SIZE
from zsoc_ros.memory.objects import SLACK_M, SUMMARY
from zsoc_ros.memory.scoring import Candidate
from zsoc_ros.tracking.matching import assign

# Of an object's sightings: in so many, another must lie within its box to be a part of it.
_MOSTLY = 0.5
# Of the views that box both: in so many, two things lie side by side.
_NEARLY_ALWAYS = 0.8
# A box shows what lies up to this many of its lengths from the depth that it was given.
_LENGTHS_DEEP = 2.0


def without_doubles(
    found: Sequence[Candidate],
    sightings: Callable[[int], np.ndarray],
    answered: Sequence[set[int]],
    may_be_one: Callable[[Candidate, Candidate], bool] = lambda *_: True,
) -> list[Candidate]:
    """Its parts, and its two sides, answer as one: under an id that was given before, if any.

    `answered` has those ids, and the first set that has one of the parts decides.
    """
    ranked = sorted(found, key=lambda it: (it.is_placed, it.is_sure, it.logit), reverse=True)
    known, sightings = np.array([it.known for it in ranked], SUMMARY), cache(sightings)
    is_free, groups, radii = np.ones(len(ranked), bool), [], 2 * _radii(known["last"])
    for row, best in enumerate(ranked):
        if not is_free[row]:
            continue
        is_free[row], own = False, best.known
        reach_m = (_LENGTHS_DEEP + 1) * np.fmax(known["length_m"], own["length_m"]) + SLACK_M
        is_near = np.linalg.norm(known["position"] - own["position"], axis=1) < reach_m
        # One without a place can only be this one if its last box pointed here.
        offsets = own["position"] - known["last"]["camera"]
        is_ahead = np.linalg.norm(unit(offsets) - known["last"]["ray"], axis=1) < radii
        is_ahead &= np.isnan(known["span_m"]) & (np.linalg.norm(offsets, axis=1) < FARTHEST_M)
        near = np.flatnonzero(is_free & (is_near | is_ahead)).tolist()
        near = [it for it in near if may_be_one(best, ranked[it])]
        same = [it for it in near if _are_one(own, known[it], sightings)]
        is_free[same] = False
        groups.append([best, *(ranked[it] for it in same)])
    return [_as_one(it, answered) for it in groups]


def _are_one(a: np.void, b: np.void, sightings: Callable[[int], np.ndarray]) -> bool:
    of_a, of_b = sightings(int(a["id"])), sightings(int(b["id"]))
    if not (len(of_a) and len(of_b)):
        return False
    _, in_a, in_b = np.intersect1d(of_a["view"], of_b["view"], return_indices=True)
    apart = np.linalg.norm(of_a["ray"][in_a] - of_b["ray"][in_b], axis=1)
    is_beside = apart > np.maximum(_radii(of_a)[in_a], _radii(of_b)[in_b])
    if is_beside.sum() > _NEARLY_ALWAYS * len(is_beside):
        return False
    return max(_shows(of_a, a, b), _shows(of_b, b, a)) >= _MOSTLY


def _shows(sightings: np.ndarray, own: np.void, other: np.void) -> float:
    """Return the share of its boxes in which the other lies."""
    offsets = other["position"] - sightings["camera"]
    ranges_m = np.linalg.norm(offsets, axis=1)
    off_m = np.linalg.norm(offsets - ranges_m[:, None] * sightings["ray"], axis=1)
    behind_m = ranges_m - np.linalg.norm(own["position"] - sightings["camera"], axis=1)
    is_elsewhere = np.abs(behind_m) > _LENGTHS_DEEP * own["length_m"] + SLACK_M / 2
    return float(np.mean((off_m < _radii(sightings) * ranges_m + SLACK_M / 2) & ~is_elsewhere))


def _radii(sightings: np.ndarray) -> Floats:
    return np.asarray(np.sqrt(sightings["angles"].prod(axis=1)) / 2)


def _as_one(group: list[Candidate], answered: Sequence[set[int]]) -> Candidate:
    """The latest news tells whether it is there."""
    best = group[0]
    peers = [it for it in group if it.is_placed == best.is_placed]

    def news_ns(it: Candidate) -> int:
        return int(max(it.known["last"]["time_ns"], it.known["state"]["time_ns"]))

    # A view that boxes one part and lacks another shows the thing.
    _, is_present = max((news_ns(it), it.is_present) for it in peers if it.is_sure == best.is_sure)
    alike = [it for it in peers if it.is_present == is_present]
    given = next(filter(None, ([it for it in group if it.id in ids] for ids in answered)), [])
    if named := max(given, key=_standing, default=None):
        # Only a part at its very place may speak for it, or the id would wander.
        middle, reach_m = named.known["position"], named.known["length_m"] / 2
        alike = [it for it in alike if math.dist(it.known["position"], middle) < reach_m] or alike
    lead = max(alike, key=_standing)
    named, known = named or lead, lead.known.copy()
    known["id"], known["first"] = named.id, named.known["first"]
    return best._replace(known=known, parts=tuple(it.id for it in peers))


def _standing(part: Candidate) -> float:
    return float(part.logit + np.log(part.known["count"]))


def origins(found: Sequence[Candidate], same: Callable[[int], set[int]]) -> dict[int, Candidate]:
    """Return, by an object's id, where it was before. A thing that moved on has left a chain."""
    gone, there = ([it for it in found if it.is_present is x] for x in (False, True))
    earlier = moves(gone, gone, lambda _: set())
    passed = {it.id for it in earlier.values() if len(same(it.id)) == 1}
    return earlier | moves([it for it in gone if it.id not in passed], there, same)


def moves(
    gone: Sequence[Candidate],
    there: Sequence[Candidate],
    same: Callable[[int], set[int]],
    other_embedding: float = OTHER_EMBEDDING,
    *,
    in_order: bool = True,
) -> dict[int, Candidate]:
    """Return, by an object's id, the one that went missing before it turned up.

    `same` gives the ids that a person has called one object. Without `in_order`, the caller knows
    that these went and those came in one period, whatever has become of them since.
    """
    if not (gone and there):
        return {}
    old, new = (np.array([it.known for it in each]) for each in (gone, there))
    looks = np.array([it.embedding for it in there]) @ np.array([it.embedding for it in gone]).T
    costs = ((1 - looks) / other_embedding) ** 2
    costs += (np.log(new["span_m"][:, None] / old["span_m"]) / OTHER_SIZE) ** 2
    # What hardly fits the label is no origin for what plainly does.
    costs += np.subtract.outer([it.score for it in there], [it.score for it in gone]) ** 2
    came_ns = np.where(new["state"]["present"], new["state"]["time_ns"], new["first"]["time_ns"])
    is_later = came_ns[:, None] > old["last"]["time_ns"]
    costs = np.where((is_later | (not in_order)) & np.isfinite(costs), costs, np.inf)
    costs[np.array([np.isin(old["id"], [*same(it.id)]) for it in there])] = -1
    return {there[row].id: gone[column] for row, column in assign(costs).items()}
