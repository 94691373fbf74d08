"""How well each object fits a target: the live decision on its crops, and what only a map knows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Floats, Indices, sigmoid
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import Observation, Proposal, Source
from zsoc_ros.core.targets import AnyTarget, Target, open_queries
from zsoc_ros.decision.conditions import may_have_attributes
from zsoc_ros.decision.evidence import label_logits
from zsoc_ros.decision.lessons import CERTAIN_LOGIT, is_taught
from zsoc_ros.decision.relatives import LOGIT_SCALE
from zsoc_ros.decision.verdicts import Score, decision
from zsoc_ros.geometry.rooms import Rooms
from zsoc_ros.memory.association import OTHER_SIZE
from zsoc_ros.memory.corrections import Said
from zsoc_ros.memory.names import Names, odd_size, usual_size_m
from zsoc_ros.memory.object_table import Batch, ObjectTable
from zsoc_ros.memory.objects import SLACK_M
from zsoc_ros.memory.sightings import CLEAR_SIDE_PX
from zsoc_ros.settings import Settings
from zsoc_ros.targets.wordnet import wordnet

MAYBE_SCORE = 0.2
"""From here up to `min_score`, an object is a near miss."""
WEIGHTS = {
    "bias": 1.79,
    "live": 0.53,
    "odds": 0.37,
    "odd_size": -0.89,
    "smallness": 0.73,
    "rarity": -1.8,
    "scatter": -1.83,
}
"""For `Scorer.evidence`, and the same for every label. benchmarks/memory.py fits them."""
BEHIND_WEIGHT, MOST_BEHIND = -1.18, 3.0
"""What it counts to lie behind the label's best object, in log-odds. Look-alikes mostly do."""
_AT_ONCE = 48
# Where the open detector says less than this, crops seldom make even a maybe of an object.
_RULED_OUT_LOGIT = -5.0
_LIKE_SIZE = OTHER_SIZE / 2
# An answer that was given before the file was upgraded stays one: this is a score of 0.91.
_RECALLED_LOGIT = 2.3


class Judge(Protocol):
    """The live pipeline's decision."""

    @property
    def settings(self) -> Settings: ...

    @property
    def is_guarded(self) -> bool: ...

    @property
    def rooms(self) -> Rooms: ...

    def min_score(self, target: AnyTarget) -> float: ...

    def for_memory(self, target: AnyTarget) -> AnyTarget: ...

    def score_crops(self, target: AnyTarget, images: Floats) -> list[Score]: ...

    def score_boxes(self, target: AnyTarget, items: list[Observation]) -> list[Score]: ...


class Candidate(NamedTuple):
    """An object that fits a target, or nearly does."""

    known: np.void
    """Of `SUMMARY`."""
    embedding: Floats
    logit: float
    is_sure: bool
    own_logit: float = 0.0
    """Before any correction."""
    doubt: float = 0.0
    """From 0 to 1: how well other names fit."""
    name: str = ""
    """In an inventory."""
    parts: tuple[int, ...] = ()
    """The ids of the objects that answer as this one."""
    is_unconfirmed: bool = False
    """Its crops leave an attribute of the label in doubt."""

    @property
    def score(self) -> float:
        return float(sigmoid(self.logit))

    @property
    def is_taught(self) -> bool:
        return is_taught(self.own_logit, self.logit)

    @property
    def id(self) -> int:
        return int(self.known["id"])

    @property
    def is_placed(self) -> bool:
        return bool(np.isfinite(self.known["span_m"]))

    @property
    def is_present(self) -> bool:
        return bool(self.known["state"]["present"])


class Scorer:
    def __init__(
        self, judge: Judge, names: Names, table: ObjectTable, said: Said, target: AnyTarget
    ) -> None:
        self._judge, self._names, self._table, self._target = judge, names, table, target
        self._rulings, self._lesson = said.rulings_for(target), said.lesson_for(target)
        self._min_score = judge.min_score(target)
        self._least_score = min(MAYBE_SCORE, self._min_score)
        is_asked = isinstance(target, Target) and target.open_queries is not None
        self._is_weighed = is_asked and judge.is_guarded
        self._recalled: set[int] = set()
        """The candidates that were answers before the file was upgraded."""

    def candidates(self, batch: Batch) -> list[Candidate]:
        """The guard is slow, so it takes the likeliest first, until a whole lot of them fails."""
        found: list[Candidate] = []
        order = self._likeliest_first(batch)
        for start in range(0, len(order), _AT_ONCE):
            if not (passed := self._judged(batch.rows(order[start : start + _AT_ONCE]))):
                break
            found += passed
        return found

    def may_fit(self, batch: Batch) -> NDArray[np.bool_]:
        """Mark the objects that may answer once their crops are embedded."""
        if not (self._is_weighed and batch.looks.size) or self._lesson or self._target.relations:
            return np.ones(len(batch.known), bool)
        is_open = ~batch.looks.any(axis=1) | (self._open_logits(batch) > _RULED_OUT_LOGIT)
        return np.asarray(is_open | [self._is_own_class(it) for it in batch.classes])

    def may_be_one(self, a: Candidate, b: Candidate) -> bool:
        """What a person has judged apart stays apart.

        A rejected object takes along its doubles, but nothing that stands on it or came later.
        """
        rulings = self._rulings
        if a.id in rulings and b.id in rulings:
            return self._is_rejected(a.id) and self._is_rejected(b.id)
        is_unlike = abs(np.log(a.known["span_m"] / b.known["span_m"])) > _LIKE_SIZE
        for own, other in ((a, b), (b, a)):
            if self._is_rejected(own.id):
                return other.id <= rulings[own.id].newest and not is_unlike
        return not (is_unlike and (self._came_after(a, b) or self._came_after(b, a)))

    def settled(self, found: list[Candidate]) -> list[Candidate]:
        """Once all of the target's objects are known, each is held against the best one."""
        found = [it for it in found if not any(map(self._is_rejected, (it.id, *it.parts)))]
        there = [it.own_logit for it in found if it.is_present and it.is_placed]
        if not (self._is_weighed and there):
            return found
        logits = np.array([it.logit for it in found])
        behind = (max(there) - logits).clip(0, MOST_BEHIND)
        is_new = [self._recalled.isdisjoint(it.parts) for it in found]
        logits += BEHIND_WEIGHT * behind * [it.doubt for it in found] * is_new
        return [
            it._replace(logit=logit, is_sure=it.is_sure and score >= self._min_score)
            for it, logit, score in zip(
                found, logits.tolist(), sigmoid(logits).tolist(), strict=True
            )
            if score >= self._least_score
        ]

    def observations(self, batch: Batch) -> list[Observation]:
        """A class adds nothing to the open detector's word, but for a thing of the user's own."""
        return [
            replace(it, proposal=replace(it.proposal, source=Source.OPEN))
            if self._target.label in it.proposal.open_logits and not self._is_own_class(name)
            else it
            for it, name in zip(as_observations(batch, self._target), batch.classes, strict=True)
        ]

    def _is_rejected(self, key: int) -> bool:
        return key in self._rulings and not self._rulings[key].is_it

    def _came_after(self, new: Candidate, old: Candidate) -> bool:
        """Both places were seen empty in between, so the old one's id must not pass to it."""
        is_later = old.known["state"]["time_ns"] < new.known["first"]["time_ns"]
        return not old.is_present and is_later and new.id in self._table.arrivals()

    def _is_own_class(self, name: str | None) -> bool:
        thing = self._target.thing if isinstance(self._target, Target) else None
        if not (name and thing and np.isnan(usual_size_m(thing))):
            return False
        return wordnet().are_synonyms(name, thing)

    def evidence(self, batch: Batch, scores: list[Score]) -> Mapping[str, Floats]:
        """For a label, and objects that the open detector has seen."""
        target, known = self._target, batch.known
        assert isinstance(target, Target)
        own = LOGIT_SCALE * batch.embeddings @ target.lexicon_vector + self._open_logits(batch)
        return {
            "bias": np.ones_like(own),
            "live": np.array([it.logit for it in scores]),
            "odds": self._names.odds(batch, target.thing, own),
            "odd_size": odd_size(known["length_m"], usual_size_m(target.thing)),
            "smallness": known["smallness"],
            # One box never misses its place, and one small crop is often a fluke.
            "rarity": known["smallness"].clip(max=1) / known["count"],
            "scatter": np.array(
                [_scatter(it, self._table.sightings(int(it["id"]))) for it in known]
            ),
        }

    def _likeliest_first(self, batch: Batch) -> Indices:
        target, images = self._target, batch.embeddings
        if not (rows := np.flatnonzero(images.any(axis=1))).size:
            return rows
        if isinstance(target, Target):
            merits = LOGIT_SCALE * images @ (target.vector - target.negative_vectors.mean(0)) / 2
            if batch.looks.size and target.open_queries is not None:
                merits += np.where(batch.looks.any(axis=1), self._open_logits(batch), 0)
            named = set(filter(self._is_own_class, set(batch.classes)))
            merits[[it in named for it in batch.classes]] = np.inf
        else:
            merits = np.array([it.logit for it in self._judge.score_crops(target, images)])
        merits[self._was_recalled(batch) | np.isin(batch.known["id"], [*self._rulings])] = np.inf
        if self._lesson:
            merits[self._lesson.likeness(batch.samples) > 0] = np.inf
        return rows[np.argsort(-merits[rows], kind="stable")]

    def _judged(self, batch: Batch) -> list[Candidate]:
        target, items, found = self._target, self.observations(batch), []
        scores = self._judge.score_boxes(target, items)
        logits, own_doubts = np.array([it.logit for it in scores]), np.zeros(len(scores))
        if self._is_weighed and batch.looks.size:
            pieces = self.evidence(batch, scores)
            weighed = np.sum([WEIGHTS[name] * it for name, it in pieces.items()], axis=0)
            is_named = np.array([it.is_named for it in scores])
            applies = batch.looks.any(axis=1) & ~is_named
            logits, own_doubts = np.where(applies, weighed, logits), applies * doubts(pieces)
        was_recalled = self._was_recalled(batch)
        self._recalled.update(batch.known["id"][was_recalled].tolist())
        logits[was_recalled] = logits[was_recalled].clip(_RECALLED_LOGIT)
        taught = self._lesson.applied(logits, batch.samples) if self._lesson else logits
        numbers = taught.tolist(), logits.tolist(), own_doubts.tolist()
        rows = zip(batch.known, batch.embeddings, items, scores, *numbers, strict=True)
        for known, image, item, score, logit, own_logit, doubt in rows:
            # A rejected answer goes on as if it were sure, until it has gathered its doubles.
            ruling = self._rulings.get(int(known["id"]))
            if ruling and (ruling.is_it or sigmoid(own_logit) >= self._least_score):
                logit, doubt = max(own_logit, CERTAIN_LOGIT) + 2 * ruling.is_it, 0.0
            if (value := float(sigmoid(logit))) < self._least_score:
                continue
            one = Candidate(known.copy(), image.copy(), logit, False, own_logit, doubt)
            reason = decision(target, score, value, self._least_score, item).reason
            is_ruled = bool(ruling and ruling.is_exact and logit >= CERTAIN_LOGIT)
            if is_ruled or reason in ("accepted", score.rejection):
                is_sure = is_ruled or (reason == "accepted" and value >= self._min_score)
                found.append(one._replace(is_sure=is_sure and one.is_placed))
            elif reason == "attribute" and may_have_attributes(target, item):
                # It is as likely to lack them.
                even = min(logit, 0.0)
                found.append(one._replace(logit=even, own_logit=even, is_unconfirmed=True))
        return found

    def _open_logits(self, batch: Batch) -> Floats:
        assert self._target.open_queries is not None
        return label_logits(self._target.open_queries @ batch.looks.T + batch.known["bias"])

    def _was_recalled(self, batch: Batch) -> np.ndarray:
        return np.array([it == self._target.label for it in batch.recalled_as])


def _scatter(known: np.void, sightings: np.ndarray) -> float:
    """From 0 to 1: by how much its boxes miss its place, as those of a muddle of things do."""
    offsets = known["position"] - sightings["camera"]
    ranges_m = np.linalg.norm(offsets, axis=1)
    off_m = np.linalg.norm(offsets - ranges_m[:, None] * sightings["ray"], axis=1)
    shares = off_m / (np.sqrt(sightings["angles"].prod(axis=1)) * ranges_m + SLACK_M)
    return float(np.nan_to_num(shares).clip(0, 1).mean()) if len(shares) else 0.0


def doubts(pieces: Mapping[str, Floats]) -> Floats:
    """A second mug lies behind the first one too, but no other name fits it better."""
    return sigmoid(-pieces["odds"] / 2)


def as_observations(batch: Batch, target: AnyTarget) -> list[Observation]:
    """Each object as one box of a frame, with what the networks have said of its crops."""
    items, queries = [], open_queries([target])
    for known, name, _, look, embedding in zip(*batch, strict=True):
        asked = queries.items() if look.any() else ()
        logits = {key: float(label_logits(it @ look + known["bias"])) for key, it in asked}
        side_px = CLEAR_SIDE_PX / 2 ** float(known["smallness"])
        box, source = Box(0, 0, side_px, side_px), Source.DETECTOR if name else Source.OPEN
        found = Proposal(box, name, float(known["confidence"]), source, open_logits=logits)
        items.append(Observation(found, embedding if embedding.any() else None))
    return items
