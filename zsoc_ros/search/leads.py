"""The objects that a search may go to: the memory's answers and maybes.

Once the object has gone missing, its own crops say more than its name about which one it is now.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from zsoc_ros.core.arrays import Doubles
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.targets import AnyTarget, TargetRequest
from zsoc_ros.geometry.positions import Point
from zsoc_ros.memory.answers import Answer, Question, RememberedObject
from zsoc_ros.memory.objects import DAY_NS, SLACK_M
from zsoc_ros.memory.scoring import MAYBE_SCORE
from zsoc_ros.perception.finder import Finder
from zsoc_ros.perception.memory import Memory

CERTAIN = 0.98
"""Under this score, even an object that the memory is sure of leaves some doubt."""
# An object that is no nearer than this to the missing one may be any thing of that colour.
_LEAST_COSINE = 0.85
_LOGITS_PER_COSINE, _LIMITS, _UNLIKE = 50, (-1.5, 3.0), -1.0
_SAME_PLACE_M = 0.3


class Lead(NamedTuple):
    """A remembered object that is, or may be, what is sought."""

    object: RememberedObject
    position: Point
    length_m: float
    is_sure: bool
    is_new: bool = False
    """It was first seen on this search."""

    @property
    def id(self) -> str:
        return self.object.id

    def gap_m(self, places: Sequence[float] | Doubles) -> Any:
        """Return the distance along the floor from it to a place, or to each row."""
        return np.linalg.norm(np.asarray(places)[..., :2] - self.position[:2], axis=-1)

    def side_of(self, places: Sequence[float] | Doubles) -> Any:
        """Return the bearing from it to a place, or to each row."""
        return np.angle((np.asarray(places)[..., :2] - self.position[:2]) @ (1, 1j))

    def __str__(self) -> str:
        return f"{self.object.label} {self.id} at [{self.position[0]:.1f}, {self.position[1]:.1f}]"


class Leads:
    def __init__(
        self, finder: Finder, target: AnyTarget | None, question: Question, earlier: range
    ) -> None:
        """`earlier` has the ids of the views from before the search."""
        self.all: list[Lead] = []
        self.unshown: set[str] = set()
        """The ids that their last close look lacked. A flat thing is seldom seen to be gone."""
        self.missed_ns: int | None = None
        """When a remembered object was missed at its place, in the memory's time."""
        self._finder, self._memory, self._earlier = finder, finder.memory(), earlier
        self._target, self._question = target, question
        self._gone: RememberedObject | None = None
        """The object that was asked for by its id, once it has gone."""
        self._is_doubting = True
        """What is unlike the missing object loses by it."""
        self._certain_at_first: set[str] | None = None

    @property
    def sought(self) -> AnyTarget | None:
        """What to explore for. An id needs none while its object is in its place."""
        return self._target if self._gone or not self._question.id else None

    def measure_from(self, robot: Point) -> None:
        """Only the first call counts, since "the nearest mug" must not change on the way."""
        self._question = replace(self._question, point=self._question.point or robot)

    def recall(self) -> None:
        memory, key = self._memory, self._question.id
        answer = memory.recall([], Question(id=key)) if key and not self._gone else None
        if answer is not None and answer.maybe:
            raise ZsocError(f"object {key} has no place, as no depth showed it; search by a label")
        for gone in (it for it in answer or () if not it.present):
            self._gone = gone
            self._target = self._target or self._finder.target_for(TargetRequest(gone.name))
        if self.sought:
            answer = memory.recall([self.sought], replace(self._question, id=""))
        assert answer is not None
        if self._certain_at_first is None:
            self._certain_at_first = {it.id for it in answer if it.score >= CERTAIN}
        leads = [
            Lead(it, it.position, max(it.size), is_sure, self._is_new(it))
            for objects, is_sure in ((answer, True), (answer.maybe, False))
            for it in objects
            if it.present and it.position and it.size
        ]
        missing = self._missing(answer)
        self.missed_ns = max((self._news_ns(it) for it in missing), default=None)
        gains = likeness(memory, [int(it.id) for it in missing], [int(it.id) for it in leads])
        most = 1.0
        if missing and not (answer or self._gone):
            # A maybe is no measure of the others, and vouches for none beyond its own score.
            gains, most = gains.clip(0), missing[0].score
        pairs = zip(leads, gains.tolist(), strict=True)
        asked = [it for it in pairs if self._is_asked_for(*it, missing)]
        if self._is_long_gone():
            asked = [(lead, max(gain, 0)) for lead, gain in asked]
        self.all = [it for pair in asked if (it := self._weighed(*pair, most))]

    def steps_for(self, views: range) -> list[Callable[[], None]]:
        """Most things in a view are plainly something else, and their crops can wait."""
        return self._memory.steps_for(views, self._target, [int(it.id) for it in self.all])

    def stop_doubting(self) -> set[str]:
        """The missing one is nowhere, so another of its kind will do. Return the ids of those."""
        sure, self._is_doubting = {it.id for it in self.all if it.is_sure}, False
        self.recall()
        return {it.id for it in self.all if it.is_sure} - sure

    def now(self, lead: Lead) -> Lead | None:
        """A closer look may have made it a part of another, which then answers for it."""

        def off_m(it: Lead) -> float:
            return -1 if it.id == lead.id else math.dist(it.position, lead.position)

        nearest = min(self.all, key=off_m, default=None)
        return nearest if nearest and off_m(nearest) < lead.length_m / 2 else None

    def why_not(self, lead: Lead) -> str:
        found = self._memory.file.objects.get(int(lead.id))
        return "it is something else" if found and found.is_present else "it is gone"

    def _is_new(self, it: RememberedObject) -> bool:
        found = self._memory.file.objects.get(int(it.id))
        return found is not None and int(found.history[0]["view"]) not in self._earlier

    def _news_ns(self, it: RememberedObject) -> int:
        if (found := self._memory.file.objects.get(int(it.id))) is None:
            return 0
        return int(max(found.history["time_ns"][-1], found.sightings["time_ns"][-1]))

    def _is_long_gone(self) -> bool:
        """The patrols since would have come upon it, so no other has to wait for it."""
        latest = self._memory.file.latest()
        return bool(latest and self.missed_ns and self.missed_ns < latest.time_ns - DAY_NS)

    def _missing(self, answer: Answer) -> list[RememberedObject]:
        """Of the objects that are not where they were, the surest and those beyond doubt."""
        if self._question.id:
            return _at_each_place(self._gone, answer) if self._gone else []
        best = answer or sorted(answer.maybe, key=lambda it: it.score)[-1:]
        lost = [it for it in best if not it.present or it.id in self.unshown]
        least = min(max((it.score for it in lost), default=1), CERTAIN)
        return [it for it in lost if it.score >= least]

    def _is_asked_for(self, lead: Lead, gain: float, missing: list[RememberedObject]) -> bool:
        is_moved = gain > _UNLIKE and any(_came_from(lead.object, it) for it in missing)
        return self._question.id in ("", lead.id) or is_moved

    def _weighed(self, lead: Lead, gain: float, most: float) -> Lead | None:
        """What was certain beside it is another of the kind. A new glimpse always gets a look."""
        if not (self._target and gain):
            return lead
        if gain < 0 and (lead.id in (self._certain_at_first or ()) or not self._is_doubting):
            return lead
        score = min(float(expit(logit(lead.object.score) + gain)), max(lead.object.score, most))
        min_score = self._finder.min_score(self._target)
        has_crossed = (score >= min_score) != (lead.object.score >= min_score)
        is_sure = score >= min_score if has_crossed else lead.is_sure
        is_sure &= not lead.object.is_unconfirmed
        is_kept = is_sure or score >= MAYBE_SCORE or lead.is_new
        weighed = lead._replace(object=replace(lead.object, score=score), is_sure=is_sure)
        return weighed if is_kept else None


def _came_from(new: RememberedObject, old: RememberedObject) -> bool:
    then, now = old.position, new.moved_from
    return bool(then and now and math.dist(then, now) < _SAME_PLACE_M)


def _at_each_place(asked: RememberedObject, answer: Answer) -> list[RememberedObject]:
    """An object that was moved has a new id at each place, and the memory links those."""
    gone = {it.id: it for it in (*answer, *answer.maybe) if not it.present}
    chain = [gone.pop(asked.id, asked)]
    for own in chain:
        linked = [key for key, it in gone.items() if _came_from(it, own) or _came_from(own, it)]
        chain.extend(map(gone.pop, linked))
    return chain


def likeness(memory: Memory, missing: Sequence[int], ids: Sequence[int]) -> Doubles:
    """Return the log-odds that each of the `ids` gains by looking like one of the `missing`.

    As in the paper's rule, it is weighed against the nearest negative: here, of all other objects.
    """
    if not (missing and ids):
        return np.zeros(len(ids))
    table, asked = memory.file.objects, [*missing, *ids]
    own = {
        int(known["id"]): (known, embedding)
        for batch in table.batches(memory.models, asked)
        for known, embedding in zip(batch.known, batch.embeddings, strict=True)
    }
    if not own.keys() >= {*asked}:  # One has just been forgotten.
        return np.zeros(len(ids))
    summaries, embeddings = map(np.array, zip(*(own[it] for it in asked), strict=True))
    places = summaries["position"]
    count, rivals = len(missing), np.full(len(ids), _LEAST_COSINE)
    for batch in (it for it in table.batches(memory.models) if it.embeddings.size):
        # What shares a place with either of the two is a part of it, or its double.
        is_near = np.linalg.norm(batch.known["position"] - places[:, None], axis=2) < SLACK_M
        is_rival = np.isfinite(batch.known["span_m"]) & ~is_near[:count].any(0) & ~is_near[count:]
        rivals = np.maximum(rivals, (is_rival * (embeddings[count:] @ batch.embeddings.T)).max(1))
    margins = embeddings[count:] @ embeddings[:count].T - rivals[:, None]
    # A lemon that was there all along is not the tennis ball, however alike they look.
    came_after = summaries["first"]["time_ns"][count:, None] > summaries["last"]["time_ns"][:count]
    margins = np.where(came_after, margins, margins.clip(max=0)).max(axis=1)
    return np.where(np.isin(ids, missing), 0, (_LOGITS_PER_COSINE * margins).clip(*_LIMITS))
