"""One asking of the memory: from the places that are worth a look to objects, in order."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from zsoc_ros.core.choices import Choice
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.targets import AnyTarget, Target
from zsoc_ros.decision.duplicates import is_suppressed
from zsoc_ros.geometry.approach import (
    FARTHEST_STANDOFF_M,
    Approach,
    NoApproachError,
    Planner,
    Sought,
)
from zsoc_ros.geometry.positions import Point, as_point
from zsoc_ros.geometry.seen_floor import DepthView
from zsoc_ros.memory import shortlist
from zsoc_ros.memory.detections import in_source
from zsoc_ros.memory.ids import KnownObjects
from zsoc_ros.memory.objects import SIGHTING_SCORE, Merged, RememberedObject, merge
from zsoc_ros.memory.presence import last_look
from zsoc_ros.memory.views import Viewpoint
from zsoc_ros.perception.replay import Replay

ORDERS = ("surest", "nearest", "latest")
# For each label. Crops that an earlier recall embedded are free, so asking again goes further.
_CROPS, _CROPS_FOR_FIRST_LOOKS = 20, 13
_MOST_PLACES, _LEAST_PLACES, _LOOKS = 200, 8, 3
_HOPEFUL_SCORE = 0.2
_ROUGHNESS_M = 0.2
# For an approach pose: so many views of the object, and as many from around it, one to a spot.
_FLOOR_VIEWS, _SPOT_M = 8, 0.5
_MERITS: dict[Choice, Callable[[RememberedObject, Point], float]] = {
    "nearest": lambda it, point: -math.dist(it.position, point),
    "farthest": lambda it, point: math.dist(it.position, point),
    "largest": lambda it, _: math.hypot(*it.size),
    "smallest": lambda it, _: -math.hypot(*it.size),
    "tallest": lambda it, _: it.size[2],
    "highest": lambda it, _: it.position[2],
    "lowest": lambda it, _: -it.position[2],
}


@dataclass(frozen=True)
class Question:
    """All of a recall but its targets."""

    order: str = "surest"
    point: Point | None = None
    radius_m: float | None = None
    standoff_m: float = 1.0

    def __post_init__(self) -> None:
        if self.order not in ORDERS:
            raise ZsocError(f"order must be one of {', '.join(ORDERS)}, not {self.order[:40]!r}")
        if self.point is not None and not (np.shape(self.point) == (3,) and _is_finite(self.point)):
            raise ZsocError("point must be three numbers: x, y and z")
        if not 0 <= (self.radius_m or 0) < math.inf:
            raise ZsocError(f"radius_m must be 0 or more, not {self.radius_m:g}")
        if self.radius_m and self.point is None:
            raise ZsocError("radius_m needs a point")
        if not 0 <= self.standoff_m <= FARTHEST_STANDOFF_M:
            most = f"{FARTHEST_STANDOFF_M:g}"
            raise ZsocError(f"standoff_m must be from 0 to {most}, not {self.standoff_m:g}")


class Answer(NamedTuple):
    objects: list[RememberedObject]
    """Those that are present come first."""
    notes: list[str]
    """What is missing from it, and why."""
    is_complete: bool = True
    """Asking again would look at no more places."""


class RecallInterruptedError(ZsocError):
    """Its crops are kept, so little is lost."""


@dataclass
class _Place:
    candidates: np.ndarray
    """One for each view, the likeliest first."""
    judged: list[np.void] = field(default_factory=list)

    def is_of(self, found: Merged) -> bool:
        return any(
            is_suppressed(in_source(candidate["box"].tolist(), it.view.at.lens), it.box)
            for candidate in self.judged
            for it in found.sightings
            if it.view.at.id == candidate["view"]
        )


def can_be_recalled(target: AnyTarget) -> bool:
    """Left and right mean nothing without a camera."""
    return _choice(target) in (None, *_MERITS)


class Recall:
    def __init__(
        self,
        replay: Replay,
        question: Question,
        planner: Planner | None,
        robot: Point | None,
        is_interrupted: Callable[[], bool],
    ) -> None:
        self._replay, self._question, self._planner = replay, question, planner
        self._is_interrupted = is_interrupted
        self._viewpoints, self._jumps = replay.viewpoints, replay.file.jumps()
        self._known = KnownObjects(replay.file, replay.crops.fingerprint, self._jumps)
        last = self._viewpoints[max(self._viewpoints)].position if self._viewpoints else np.zeros(3)
        self._robot = robot or as_point(last)
        self._point = self._robot if question.point is None else question.point
        self._depths: dict[int, DepthView] = {}
        self._notes: list[str] = []
        self._is_complete = True

    def answer(self) -> Answer:
        for target in self._replay.targets:
            if not can_be_recalled(target):
                raise ZsocError(f"'{_choice(target)}' means nothing in a map; leave it out")
        if not self._viewpoints:
            return Answer([], ["the memory holds no views yet"])
        objects = []
        for target, found in zip(self._replay.targets, self._replay.candidates(), strict=True):
            places = self._places(found, _choice(target))
            self._look_at(places, target)
            objects += self._chosen(self._objects(places, target), _choice(target))
        keys: dict[str, Callable[[RememberedObject], float]] = {
            "surest": lambda it: -it.score,
            "nearest": lambda it: math.dist(it.position, self._point),
            "latest": lambda it: -it.last_seen_ns,
        }
        objects.sort(key=lambda it: (not it.present, keys[self._question.order](it)))
        return Answer(objects, [*self._notes, *self._known.notes], self._is_complete)

    def _places(self, found: np.ndarray, choice: Choice | None) -> list[_Place]:
        """Return those that are worth a look, in the order that the question would have them."""
        if radius_m := self._question.radius_m:
            apart_m = np.linalg.norm(found["place"] - self._point, axis=1)
            found = found[apart_m <= radius_m + found["width_m"] + _ROUGHNESS_M]
        places = shortlist.places(found, self._viewpoints, _MOST_PLACES)
        likely = [it for it in places if it[0]["logit"] >= shortlist.LIKELY_LOGIT]
        if "nearest" in (choice, self._question.order):
            likely.sort(key=lambda it: math.dist(it[0]["place"], self._point))
        elif self._question.order == "latest":
            likely.sort(key=lambda it: -it["view"].max())
        return list(map(_Place, likely + places[len(likely) : _LEAST_PLACES]))

    def _look_at(self, places: list[_Place], target: AnyTarget) -> None:
        """Judge each place in its best view, and the hopeful ones in more."""
        replay, start = self._replay, self._replay.crops.count

        def look(place: _Place, budget: int) -> None:
            if self._is_interrupted():
                raise RecallInterruptedError("the recall was interrupted")
            if replay.crops.count - start >= budget:
                self._is_complete = False
            elif len(place.judged) < len(place.candidates):
                place.judged.append(place.candidates[len(place.judged)])
                replay.judge(place.judged[-1])

        def best(place: _Place) -> float:
            return max((replay.score(it, target) for it in place.judged), default=0.0)

        for place in places:
            look(place, _CROPS_FOR_FIRST_LOOKS)
        for _ in range(_LOOKS - 1):
            for place in sorted(places, key=best, reverse=True):
                if best(place) >= _HOPEFUL_SCORE:
                    look(place, _CROPS)
        about = f"less likely places for '{target.label}' were not checked"
        if len(places) == _MOST_PLACES:
            self._notes.append(f"many {about}; give a point and a radius")
        elif count := sum(not it.judged for it in places):
            self._notes.append(f"{count} {about}; ask again, or give a point and a radius")

    def _objects(self, places: list[_Place], target: AnyTarget) -> list[RememberedObject]:
        accepted: list[tuple[Merged, float, set[int]]] = []
        for found in merge(list(self._replay.sightings(target)), self._jumps):
            own = [place for place in places if place.is_of(found)]
            views = {it.view.at.id for it in found.sightings}
            others = (it for place in own for it in place.judged if it["view"] not in views)
            scores = (self._replay.score(it, target) for it in others)
            score = found.score([it for it in scores if it < SIGHTING_SCORE])
            apart_m = math.dist(found.placed.position, self._point)
            is_within = apart_m <= (self._question.radius_m or math.inf)
            if score >= self._replay.min_score(target) and is_within:
                for boxes in (place.candidates for place in own):
                    views.update(boxes["view"][boxes["logit"] >= shortlist.LIKELY_LOGIT].tolist())
                accepted.append((found, score, views))
        firsts_ns = [self._viewpoints[min(views)].stamp_ns for *_, views in accepted]
        names = self._known.identify([found for found, *_ in accepted], firsts_ns)
        return [self._remembered(*it, *name) for it, name in zip(accepted, names, strict=True)]

    def _chosen(
        self, objects: list[RememberedObject], choice: Choice | None
    ) -> list[RememberedObject]:
        if not (choice and objects):
            return objects
        return [max(objects, key=lambda it: (it.present, _MERITS[choice](it, self._point)))]

    def _remembered(
        self, found: Merged, score: float, boxed_in: set[int], name: str, first_seen_ns: int
    ) -> RememberedObject:
        viewpoints = list(self._viewpoints.values())
        is_present, last = last_look(found, boxed_in, viewpoints, self._jumps, self._replay.view)
        return RememberedObject(
            id=name,
            label=found.placed.label,
            score=score,
            position=found.placed.position,
            size=found.placed.size,
            first_seen_ns=first_seen_ns,
            last_seen_ns=last.stamp_ns,
            present=is_present,
            approach=self._approach(found, boxed_in, name),
            picture=found.sightings[0].picture,
        )

    def _approach(self, found: Merged, boxed_in: set[int], name: str) -> Approach | None:
        if self._planner is None:
            return None
        if self._is_interrupted():
            raise RecallInterruptedError("the recall was interrupted")
        around = [at for at in self._viewpoints.values() if at.epoch == found.epoch]
        showing = [at for at in around if at.id in boxed_in]
        _, position, size, _ = found.placed
        sought = Sought(position, size, np.array([at.position for at in showing]))
        views = self._depths_of(at for it in (showing, around) for at in _nearest(it, position))
        try:
            return self._planner.approach(sought, self._question.standoff_m, self._robot, views)
        except NoApproachError as error:
            self._notes.append(f"object {name} has no approach pose: {error}")
            return None

    def _depths_of(self, viewpoints: Iterable[Viewpoint]) -> Iterator[DepthView]:
        for key, at in sorted({at.id: at for at in viewpoints}.items()):
            if key not in self._depths and (view := self._replay.file.view(at)):
                self._depths[key] = DepthView(view.frame.geometry, at.lens.size)
            if key in self._depths:
                yield self._depths[key]


def _nearest(viewpoints: Sequence[Viewpoint], position: Point) -> list[Viewpoint]:
    """Of those that share a spot and a direction, the last one tells how things stand."""
    spots = {
        tuple(np.round([*at.position[:2] / _SPOT_M, *at.pose[:2, 2]])): at for at in viewpoints
    }
    return sorted(spots.values(), key=lambda at: math.dist(at.position, position))[:_FLOOR_VIEWS]


def _choice(target: AnyTarget) -> Choice | None:
    return target.choice if isinstance(target, Target) else None


def _is_finite(values: Sequence[float]) -> bool:
    try:
        return all(map(math.isfinite, values))
    except TypeError:
        return False
