"""One asking of the memory. It is arithmetic over every object, and needs no write."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial

import numpy as np

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.choices import Choice
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.core.targets import AnyTarget, Target
from zsoc_ros.decision.verdicts import compete
from zsoc_ros.geometry.approach import Approach
from zsoc_ros.geometry.positions import Point, as_point
from zsoc_ros.memory.answers import Answer, Change, Changes, Question, RememberedObject
from zsoc_ros.memory.approaches import Approaches
from zsoc_ros.memory.changes import ChangeEvent, events, not_seen_again
from zsoc_ros.memory.corrections import Said
from zsoc_ros.memory.file import MemoryFile
from zsoc_ros.memory.identity import origins, without_doubles
from zsoc_ros.memory.inventory import Inventory
from zsoc_ros.memory.names import Names
from zsoc_ros.memory.object_table import AFTER, BEFORE, Models
from zsoc_ros.memory.pictures import close_up, scene
from zsoc_ros.memory.relations import has_relations
from zsoc_ros.memory.scoring import Candidate, Judge, Scorer

_PATROL_NS = 3600 * NS_PER_S
_MERITS: dict[Choice, Callable[[np.ndarray, np.ndarray, Point], float]] = {
    "nearest": lambda position, _, point: -math.dist(position, point),
    "farthest": lambda position, _, point: math.dist(position, point),
    "largest": lambda _, size, __: math.hypot(*size),
    "smallest": lambda _, size, __: -math.hypot(*size),
    "tallest": lambda _, size, __: size[2],
    "highest": lambda position, *_: position[2],
    "lowest": lambda position, *_: -position[2],
}

_Entry = tuple[Candidate, str, Candidate | None]
"""An object, the label that it answers, and where it was before it moved."""


def can_be_recalled(target: AnyTarget) -> bool:
    """Left and right mean nothing without a camera."""
    return _choice(target) in (None, *_MERITS)


class Recall:
    def __init__(
        self,
        file: MemoryFile,
        models: Models,
        judge: Judge,
        names: Names,
        said: Said,
        question: Question,
        approaches: Approaches | None = None,
        robot: Point | None = None,
        *,
        with_pictures: bool = True,
    ) -> None:
        """The robot is by default at the last view."""
        self._file, self._models, self._said, self._question = file, models, said, question
        self._scorer = partial(Scorer, judge, names, file.objects, said)
        self._inventory = Inventory(file.objects, models, names, said)
        self._rooms = judge.rooms
        self._room = self._rooms.checked(question.room)
        self._approaches, self._given_robot, self._with_pictures = approaches, robot, with_pictures
        self._is_complete = not file.has_work(models.encoder)

    def answer(self, targets: Sequence[AnyTarget]) -> Answer:
        """With no target, it is the object of the question's id, or else all that is there."""
        found = self._candidates(targets) if targets else {None: self._unlabelled()}
        sure: list[_Entry] = []
        maybe = sure.copy()
        for target, candidates in found.items():
            before, room = origins(candidates, self._said.same), target.room if target else ""
            own = [it for it in candidates if self._is_asked_for(it) and self._is_in(it, room)]
            own = self._chosen(sorted(own, key=self._rank), _choice(target))
            for into, is_sure in ((sure, True), (maybe, False)):
                some = [it for it in own if it.is_sure == is_sure][: self._question.limit or None]
                into += [(it, target.label if target else "", before.get(it.id)) for it in some]
        in_order = (sorted(each, key=lambda it: self._rank(it[0])) for each in (sure, maybe))
        return Answer(*map(self._remembered, in_order), complete=self._is_complete)

    def changes(self, since_ns: int, until_ns: int) -> Changes:
        about = self._file.objects, self._models, self._inventory, self._said
        found = [
            it
            for it in events(*about, since_ns, until_ns)
            if any(self._is_asked_for(own) for own in (it.found, it.origin) if own)
        ]
        objects = self._remembered([(it.found, "", it.origin) for it in found])
        changes = (
            Change(it.kind, int(it.told["stamp_ns"]), own, *self._before_and_after(it))
            for it, own in zip(found, objects, strict=True)
        )
        unseen = not_seen_again(self._file.objects, self._inventory, since_ns, until_ns)
        entries: list[_Entry] = [(it, "", None) for it in unseen if self._is_asked_for(it)]
        return Changes(changes, self._remembered(entries), complete=self._is_complete)

    def _before_and_after(self, event: ChangeEvent) -> tuple[Rgb | None, Rgb | None]:
        def shown(found: Candidate, *whens: int) -> Rgb | None:
            own = [it for when in whens for it in self._file.objects.pictures(found.id, when)]
            return scene(self._file, own) if self._with_pictures else None

        if event.origin:
            return shown(event.origin, 0), shown(event.found, 0)
        if event.kind == "gone":
            return shown(event.found, 0), shown(event.found, AFTER)
        is_first = event.told == event.found.known["first"]
        return shown(event.found, BEFORE if is_first else AFTER), shown(event.found, 0)

    def _candidates(self, targets: Sequence[AnyTarget]) -> dict[AnyTarget | None, list[Candidate]]:
        for target in targets:
            if not can_be_recalled(target):
                raise ZsocError(f"'{_choice(target)}' means nothing in a map; leave it out")
        table, scorers = self._file.objects, {target: self._scorer(target) for target in targets}
        found: dict[AnyTarget, list[Candidate]] = {target: [] for target in targets}
        for batch in table.batches(self._models):
            for target, scorer in scorers.items():
                found[target] += scorer.candidates(batch)
        for target, own in found.items():
            name, scorer = (
                target.thing if isinstance(target, Target) else target.label,
                scorers[target],
            )
            confirmed = {key for key, it in self._said.rulings_for(target).items() if it.is_it}
            answered = confirmed, table.upgraded(), table.answered(name)
            whole = without_doubles(own, table.sightings, answered, scorer.may_be_one)
            whole = has_relations(target, scorer.settled(whole), table, self._models)
            own[:] = self._linked(whole)
            table.note_answers(
                name, {(it.id, part) for it in own if it.is_sure for part in it.parts}
            )
        return {it: _unless_claimed(it, found) for it in targets}

    def _linked(self, found: list[Candidate]) -> list[Candidate]:
        """Objects that a person has called the same fit alike, and are there only once."""
        by_id, doubles = {it.id: it for it in found}, {key for key, _ in self._said.links}
        for best in sorted(found, key=lambda it: (it.is_placed, it.is_sure, it.logit)):
            if len(same := self._said.same(best.id)) > 1:
                members = [
                    best._replace(known=it.known, embedding=it.embedding, parts=())
                    for it in map(self._by_id, map(str, sorted(same, key=doubles.__contains__)))
                ]
                there = [it for it in members if it.is_present]
                there = [it for it in there if it.is_placed] or [
                    it._replace(is_sure=False) for it in there
                ]
                # The original answers, unless only its double has been seen lately.
                latest_ns = max((it.known["last"]["time_ns"] for it in there), default=0)
                there = [
                    it for it in there if it.known["last"]["time_ns"] > latest_ns - _PATROL_NS
                ][:1]
                by_id = {key: it for key, it in by_id.items() if key not in same}
                by_id |= {it.id: it for it in (*there, *(x for x in members if not x.is_present))}
        return list(by_id.values())

    def _unlabelled(self) -> list[Candidate]:
        if self._question.id:
            return [self._by_id(self._question.id)]
        return [it for it in self._linked(self._inventory.present()) if it.is_present]

    def _by_id(self, key: str) -> Candidate:
        (batch,) = self._file.objects.batches(self._models, [self._file.objects.checked_id(key)])
        (known,), (embedding,) = batch.known, batch.embeddings
        return Candidate(known, embedding, math.inf, bool(np.isfinite(known["span_m"])))

    def _is_asked_for(self, found: Candidate) -> bool:
        radius_m, key = self._question.radius_m, self._question.id
        is_within = not radius_m or math.dist(found.known["position"], self._point) <= radius_m
        is_named = not key or found.id == self._file.objects.checked_id(key)
        return is_within and is_named and self._is_in(found, self._room)

    def _is_in(self, found: Candidate, room: str) -> bool:
        return not room or self._rooms.at(found.known["position"]) == self._rooms.checked(room)

    def _rank(self, found: Candidate) -> tuple[bool, float]:
        order, known = self._question.order, found.known
        rank = -found.logit if order == "surest" else -known["last"]["time_ns"]
        if order == "nearest":
            rank = np.nan_to_num(math.dist(known["position"], self._point), nan=math.inf)
        return not found.is_present, rank

    def _chosen(self, found: list[Candidate], choice: Choice | None) -> list[Candidate]:
        """One answer, and the maybes that would win over it."""
        if not (choice and (sure := [it for it in found if it.is_sure])):
            return found

        def merit(it: Candidate) -> tuple[bool, float]:
            return it.is_present, _MERITS[choice](
                it.known["position"], it.known["size"], self._point
            )

        best = max(sure, key=merit)
        return [it for it in found if it is best or merit(it) > merit(best)]

    @cached_property
    def _robot(self) -> Point:
        latest = None if self._given_robot else self._file.latest()
        return self._given_robot or as_point(latest.position if latest else np.zeros(3))

    @property
    def _point(self) -> Point:
        return self._robot if self._question.point is None else self._question.point

    def _remembered(self, entries: list[_Entry]) -> list[RememberedObject]:
        names = self._inventory.names([it.id for it, *_ in entries if not it.name])
        return [self._described(*it, it[0].name or names[it[0].id]) for it in entries]

    def _described(
        self, found: Candidate, label: str, origin: Candidate | None, name: str
    ) -> RememberedObject:
        known, is_placed = found.known, found.is_placed
        picture = next(self._file.objects.pictures(found.id), None) if self._with_pictures else None
        plan: Callable[[], Approach | None] = type(None)
        if self._approaches and found.is_sure and not found.name:
            plan = partial(self._approaches.plan, known, self._question.standoff_m, self._robot)
        return RememberedObject(
            id=str(found.id),
            label=label or name,
            name=name,
            room=self._rooms.at(known["position"]),
            score=found.score,
            position=as_point(known["position"]) if is_placed else None,
            size=as_point(known["size"]) if is_placed else None,
            first_seen_ns=int(known["first"]["stamp_ns"]),
            last_seen_ns=int(known["last"]["stamp_ns"]),
            present=found.is_present,
            gone_at_ns=None if found.is_present else int(known["state"]["stamp_ns"]),
            moved_from=as_point(origin.known["position"]) if origin else None,
            said=self._said.of(found.id),
            picture=close_up(picture) if picture else None,
            is_unconfirmed=found.is_unconfirmed,
            plan=plan,
            surroundings=lambda: scene(self._file, [*self._file.objects.pictures(found.id)]),
        )


def _unless_claimed(
    target: AnyTarget, found: Mapping[AnyTarget, list[Candidate]]
) -> list[Candidate]:
    """As in a frame, an object that fits another of the targets better is not this one's."""
    claims: dict[int, float] = {}
    for other in (it for it in found if it is not target and compete(target, it)):
        own = (it for it in found[other] if it.is_sure and not it.is_taught)
        claims |= {it.id: max(it.score, claims.get(it.id, 0)) for it in own}
    return [
        it._replace(is_sure=False) if claims.get(it.id, 0) > it.score and not it.is_taught else it
        for it in found[target]
    ]


def _choice(target: AnyTarget | None) -> Choice | None:
    return target.choice if isinstance(target, Target) else None
