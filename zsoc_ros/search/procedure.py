"""One search: the remembered objects, then the maybes, then the places that were seen least well.

The memory does the confirming, since it weighs all of an object's looks together. So all that a
search learns is there for the next one, and only what was tried on this one is kept here.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Doubles
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.targets import AnyTarget, Target
from zsoc_ros.geometry.approach import Approach, Planner
from zsoc_ros.geometry.positions import Point
from zsoc_ros.memory.answers import Question, RememberedObject
from zsoc_ros.memory.approaches import Approaches
from zsoc_ros.memory.names import usual_size_m
from zsoc_ros.memory.object_table import ObjectTable
from zsoc_ros.perception.finder import Finder
from zsoc_ros.search.leads import CERTAIN, Lead, Leads
from zsoc_ros.search.looks import Looks, is_other_side
from zsoc_ros.search.places import Coverage, Floor, touches

# A maybe gets one close look, and one more for each of these scores that it has.
_WORTH_A_LOOK = 0.5, 0.8
_MOST_TRIES = 3
# Nav2 may stop this far from a pose, and a view from this much farther than a pose is as close.
_ARRIVED_M, _AS_CLOSE_M = 0.6, 0.3
# A lead's odds, up to 100 to 1, are weighed against the way to it and this much more.
_VISIT_M, _LEAST_DOUBT = 5.0, 0.01
# What a metre of driving is worth, in metres off the standoff.
_WAY_WEIGHT = 0.15
# What it costs to stand on a remembered thing. That bars no pose, since it may be a stain.
_ON_A_THING_M = 2.0
_USUAL_SIZE_M, _SMALL_M = 0.15, 0.3


class CannotSearchError(ZsocError):
    """The goal is sound, but the camera or the costmap fails."""


class Event(IntEnum):
    """As in NextPlace.srv, like the verdicts."""

    START, DRIVING, ARRIVED, FAILED = range(4)


class Verdict(IntEnum):
    GO, CARRY_ON, FOUND, EXHAUSTED = range(4)


class Stop(NamedTuple):
    pose: Approach
    path_m: float
    reason: str
    lead: Lead | None = None
    """What is expected there."""


class Advice(NamedTuple):
    verdict: Verdict
    reason: str = ""
    stop: Stop | None = None


_WAIT = Advice(Verdict.CARRY_ON, "waiting until the views are scanned")


@dataclass
class _Around:
    """The robot's place and the costmap, at the time of one advice."""

    planner: Planner
    robot: Point
    objects: ObjectTable

    @cached_property
    def floor(self) -> Floor | None:
        floor = Floor(self.planner.costmap, self.robot) if self.planner.costmap else None
        if floor and not np.isfinite(floor.paths_m).any():
            raise CannotSearchError("the robot is not in the costmap's free space")
        return floor

    @cached_property
    def things(self) -> Doubles:
        """The places of the memory's objects, one to a row."""
        return np.asarray(self._known["position"][self._known["state"]["present"]])

    @cached_property
    def spots(self) -> Doubles:
        """Where small things stand, or have stood."""
        is_small = (self._known["length_m"] < _SMALL_M) & (self._known["count"] > 1)
        return np.asarray(self._known["position"][is_small])

    @cached_property
    def _known(self) -> np.ndarray:
        """Those with a place that is lower than the camera."""
        known = self.objects.summaries()
        return np.asarray(known[(known["span_m"] > 0) & (known["position"][:, 2] < self.robot[2])])

    def path_m(self, point: Sequence[float]) -> float:
        return self.floor.path_m(point) if self.floor else math.dist(point[:2], self.robot[:2])


class Search:
    """It is told how each drive goes, and says what to do next."""

    def __init__(
        self,
        finder: Finder,
        target: AnyTarget | None,
        question: Question,
        planner: Callable[[], Planner],
        look: Callable[[], None],
    ) -> None:
        """Without a `target` it is for the question's id. `look` has the present frame kept."""
        self.checked: list[str] = []
        """Each place that was tried, and what came of it."""
        self._awaited = range(0)
        """The ids of the views that it waits for. A driving robot outruns the networks."""
        self._finder, self._memory = finder, finder.memory()
        self._standoff_m, self._planner, self._look = question.standoff_m, planner, look
        self._looks, self._is_looking = Looks(self._memory.file), False
        self._leads = Leads(finder, target, question, self._looks.earlier)
        self._found: Lead | None = None
        self._stop: Stop | None = None
        self._explored: list[Approach] = []
        self._tried: dict[str, list[float]] = defaultdict(list)
        """By an object's id, the sides of it that the robot was sent to."""
        self._second_looks: dict[str, float] = {}
        """By the id of an object that has left doubt, how far off the next look may be."""
        self._dropped: set[tuple[str, bool]] = set()
        """Ids, with whether the memory was sure then. A maybe that becomes sure counts anew."""
        self._notes: list[str] = []
        self._leads.recall()  # It refuses a bad question before anything is looked at.

    @property
    def best(self) -> RememberedObject | None:
        """What was found, or else the best guess."""
        best = self._found or max(self._leads.all, key=lambda it: it.object.score, default=None)
        return best and best.object

    def steps(self, views: range | None = None) -> list[Callable[[], None]]:
        """Return the networks' next work on these views, or on those that it waits for."""
        return self._leads.steps_for(self._awaited if views is None else views)

    def advise(self, event: Event, robot: Point) -> Advice:
        """After CARRY_ON, tell it the same again. Raises CannotSearchError."""
        around = _Around(self._planner(), robot, self._memory.file.objects)
        if around.planner.refusal:
            raise CannotSearchError(around.planner.refusal)
        self._leads.measure_from(robot)
        if event == Event.DRIVING:
            return self._watch(around)
        if event != Event.FAILED and not self._is_looking:
            self._awaited, self._is_looking = self._looks.take(self._look), True
        if self._is_looking and self.steps():
            return _WAIT
        self._is_looking = False
        self._leads.recall()
        if stop := self._stop:
            is_there = event == Event.ARRIVED and self._looks.is_from(stop.pose, _ARRIVED_M)
            if found := self._settle(stop, is_there, around):
                self._found = found
                return Advice(Verdict.FOUND, f"at {found}", stop)
        self._stop = self._to_a_lead(self._leads.all, around) or self._explore(around)
        self._stop = self._stop or self._to_a_passed_lead(around)
        if self._stop:
            return Advice(Verdict.GO, self._stop.reason, self._stop)
        if self.steps(so_far := range(self._awaited.stop)):
            self._awaited, self._is_looking = so_far, True
            return _WAIT
        notes = [*dict.fromkeys(self._notes)][-3:]
        return Advice(Verdict.EXHAUSTED, "; ".join(["no place is left to try", *notes]))

    def _watch(self, around: _Around) -> Advice:
        """Turn aside for a better kind of lead. What seems gone from afar still gets a look."""
        if self.steps():
            return Advice(Verdict.CARRY_ON)
        self._awaited = self._looks.newest()
        self._leads.recall()
        lead = self._stop.lead if self._stop else None
        now = self._leads.now(lead) if lead else None
        is_best = now and now.is_sure
        better = [it for it in self._leads.all if not lead or (it.is_sure and not is_best)]
        if stop := self._to_a_lead(better, around):
            if lead and not now:
                self.checked.append(f"{lead}: {self._leads.why_not(lead)}")
            self._stop = stop
            return Advice(Verdict.GO, f"turning aside: {stop.reason}", stop)
        return Advice(Verdict.CARRY_ON)

    def _settle(self, stop: Stop, is_there: bool, around: _Around) -> Lead | None:
        """Note what came of a stop, and return the object if it is found."""
        if stop.lead is None:
            self._explored.append(stop.pose)
            where = f"the view from [{stop.pose.x:.1f}, {stop.pose.y:.1f}]"
            self.checked.append(f"{where}: {'looked' if is_there else 'not reached'}")
            return None
        lead, found = self._leads.now(stop.lead) or stop.lead, None
        self._tried[lead.id] = [*self._tried[stop.lead.id], lead.side_of(stop.pose)]
        self._leads.unshown.discard(lead.id)
        score = f"a score of {lead.object.score:.2f}"
        if not is_there:
            outcome = "not reached"
        elif lead is stop.lead:
            outcome = self._leads.why_not(lead)
        elif not self._looks.has_shown(lead):
            outcome = "not seen from there"
            self._leads.unshown.add(lead.id)
        elif lead.object.is_unconfirmed:
            outcome = "it may not be as the label describes it"
        elif not lead.is_sure:
            outcome = f"{score} is too low"
        elif lead.object.score < CERTAIN and self._plans_second_look(lead, stop, around):
            outcome = f"{score} leaves doubt"
        else:
            outcome, found = f"found, with {score}", lead
        self.checked.append(f"{lead}: {outcome}")
        return found

    def _plans_second_look(self, lead: Lead, stop: Stop, around: _Around) -> bool:
        """From farther off it would learn little, and not end in front of the object."""
        tried, is_second = self._tried[lead.id], lead.id in self._second_looks
        if is_second or len(tried) >= _MOST_TRIES or len(self._close_sides(lead, stop.pose)) > 1:
            return False
        self._second_looks[lead.id] = lead.gap_m(stop.pose) + _AS_CLOSE_M
        return self._pose(lead, tried, around) is not None

    def _to_a_lead(self, leads: list[Lead], around: _Around) -> Stop | None:
        def merit(it: Lead) -> tuple[bool, float]:
            # By the odds, since a look-alike scores 0.95 where the thing itself has 0.99.
            odds = it.object.score / max(1 - it.object.score, _LEAST_DOUBT)
            return it.is_sure, odds / (around.path_m(it.position) + _VISIT_M)

        leads = [it for it in leads if (it.id, it.is_sure) not in self._dropped]
        for lead in sorted(leads, key=merit, reverse=True):
            if pose := self._next_pose(lead, around):
                why = "is remembered there" if lead.is_sure else "may be it"
                why = "needs a look from another side" if self._tried[lead.id] else why
                return Stop(pose, around.path_m(pose), f"{lead} {why}", lead)
            self._dropped.add((lead.id, lead.is_sure))
        return None

    def _to_a_passed_lead(self, around: _Around) -> Stop | None:
        """To one that was doubted, or that had no pose. A door may have opened since."""
        self._dropped -= {(it.id, True) for it in self._leads.all if not self._tried[it.id]}
        for key in self._leads.stop_doubting():
            self._tried.pop(key, None)
            self._second_looks.pop(key, None)
        return self._to_a_lead(self._leads.all, around)

    def _next_pose(self, lead: Lead, around: _Around) -> Approach | None:
        """A maybe that has had its close looks, on whichever search or patrol, gets no more.

        One that this search has only passed gets a look in any case, since the robot is near.
        """
        tried = self._tried[lead.id]
        looks = 1 + sum(lead.object.score >= it for it in _WORTH_A_LOOK)
        if len(tried) >= (_MOST_TRIES if lead.is_sure else looks):
            return None
        pose = self._pose(lead, tried, around)
        is_due = lead.is_sure or (lead.is_new and not tried)
        if is_due or pose is None or not (sides := self._close_sides(lead, pose)):
            return pose
        return self._pose(lead, [*tried, *sides], around) if len(sides) < looks else None

    def _pose(self, lead: Lead, sides: list[float], around: _Around) -> Approach | None:
        """On none of these sides."""

        def penalty(places: Doubles) -> Doubles:
            ways_m = around.floor.paths_to(places) if around.floor else 0
            is_on_a_thing = touches(around.things, places, around.planner.footprint)
            costs_m = _WAY_WEIGHT * ways_m + _ON_A_THING_M * is_on_a_thing
            is_near = lead.gap_m(places) < self._second_looks.get(lead.id, math.inf)
            return np.where(is_near & is_other_side(lead.side_of(places), sides), costs_m, np.inf)

        if (found := self._memory.file.objects.get(int(lead.id))) is None:
            return None
        (known,) = found.summary()[None]
        known["position"], known["size"] = lead.position, lead.object.size
        note = self._notes.append if lead.is_sure and not sides else lambda _: None
        approaches = Approaches(self._memory.file, around.planner, note)
        return approaches.plan(known, self._standoff_m, around.robot, penalty)

    def _close_sides(self, lead: Lead, pose: Approach) -> list[float]:
        return self._looks.sides(lead, lead.gap_m(pose) + _AS_CLOSE_M)

    def _explore(self, around: _Around) -> Stop | None:
        if (target := self._leads.sought) is None:
            return None
        if around.floor is None:
            self._notes.append("give the zsoc node a costmap, and the search also explores")
            return None
        if (camera := self._looks.camera()) is None:
            raise CannotSearchError("the memory has lost this search's views; send the goal again")
        size_m = usual_size_m(target.thing) if isinstance(target, Target) else math.nan
        size_m = _USUAL_SIZE_M if math.isnan(size_m) else size_m
        seen = self._looks.seen(around.robot, self._leads.missed_ns)
        coverage = Coverage(around.floor, camera, size_m, seen)
        coverage.keep_off(around.things)
        if size_m <= _SMALL_M:
            coverage.favour(around.spots)
        if target.room:
            rooms = self._finder.rooms
            coverage.keep_to(rooms.polygons[rooms.checked(target.room)])
        for pose in self._explored:
            coverage.strike_off(pose)
        place = coverage.next_place()
        return place and Stop(*place, "exploring what has been seen least well or longest ago")
