"""From one frame's scores to its decisions.

A box must reach the score and have the label's attributes. One object then keeps one box, which
must have the label's relations and not fit another target better. Last come the label's room and
its choice.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from zsoc_ros.core.arrays import Floats, sigmoid
from zsoc_ros.core.boxes import Box, turned_box
from zsoc_ros.core.choices import MERITS, passed_over
from zsoc_ros.core.frames import Observation, Observations, Proposal, Source
from zsoc_ros.core.results import (
    NO_DEPTH,
    NO_POSITION,
    NOT_PROPOSED,
    OTHER_TARGET,
    PENDING,
    SKIPPED,
    UNCHECKED,
    Decision,
)
from zsoc_ros.core.targets import AnyTarget, ExampleTarget, Target
from zsoc_ros.decision.conditions import appearance, broader_class, holds, unmet_contrast
from zsoc_ros.decision.duplicates import ScoredBox, duplicates
from zsoc_ros.targets.wordnet import wordnet

# A box that is rejected above this score is a near miss, and its reason says what stopped it.
_NEAR_MISS = 0.5
# The rule alone passes too much to sift the open detector's doubtful boxes. This is 0.2.
_SURE_OPEN_LOGIT = -1.4


class Score(NamedTuple):
    """Of one box for one target. The middle fields are those of a `Decision`."""

    logit: float
    similarity: float
    similarity_threshold: float
    rival: str
    rejection: str
    """The reason to give if it is too low."""
    everyday_odds: float = 0.0
    is_named: bool = False
    """The detector's class speaks for the label."""
    is_taught: bool = False
    """A person's correction does."""


Scores = Mapping[AnyTarget, Mapping[Observation, Score]]
Decisions = dict[Observation, Decision]


class Verdicts:
    def __init__(
        self,
        observations: Observations,
        scores: Scores,
        min_scores: Mapping[AnyTarget, float],
        *,
        is_guarded: bool,
        by_class: bool,
    ) -> None:
        """`min_scores` has every target, with what it needs to take a box from another."""
        self._observations, self._scores, self._min_scores = observations, scores, min_scores
        self._is_guarded, self._by_class = is_guarded, by_class
        self._alone = {target: self._judged(target, it) for target, it in min_scores.items()}
        self._claims: dict[Observation, list[AnyTarget]] = {}
        for target, decisions in self._alone.items():
            for item in _accepted(decisions) if self._is_sifted(target) else ():
                self._claims.setdefault(item, []).append(target)

    def of(self, target: AnyTarget, min_score: float) -> list[Decision]:
        """Return a decision for each box of the frame."""
        is_usual = min_score == self._min_scores.get(target)
        decisions = dict(self._alone[target]) if is_usual else self._judged(target, min_score)
        for item in _accepted(decisions):
            if winner := self._better_claim(target, item):
                decisions[item] = replace(decisions[item], reason=OTHER_TARGET, rival=winner.label)
        if isinstance(target, Target):
            self._keep_to_the_room(target, decisions)
            self._choose(target, decisions)
        other = _unjudged(target, NOT_PROPOSED, min_score)
        return [decisions.get(item, other) for item in self._observations.items]

    def _judged(self, target: AnyTarget, min_score: float) -> Decisions:
        """As if it were the only target, and before its choice."""
        items = [it for it in self._observations.items if self._is_candidate(it.proposal, target)]
        known = self._scores.get(target, {})
        scores = {item: known[item] for item in items if item in known and not item.is_skipped}
        values = sigmoid([score.logit for score in scores.values()]).tolist()
        decisions = {
            item: decision(target, score, value, min_score, item)
            for (item, score), value in zip(scores.items(), values, strict=True)
        }
        if self._is_sifted(target):
            for item in self._duplicates(target, decisions, scores):
                decisions[item] = replace(decisions[item], reason="duplicate")
        unscored = [item for item in items if item not in scores]
        pending, skipped = (_unjudged(target, it, min_score) for it in (PENDING, SKIPPED))
        for item in _accepted(decisions):
            if unmet := [it for it in target.relations if not holds(it, item, self._upright)]:
                decisions[item] = replace(decisions[item], reason="relation", rival=unmet[0].denial)
        return decisions | {item: skipped if item.is_skipped else pending for item in unscored}

    def _is_sifted(self, target: AnyTarget) -> bool:
        """The paper's rule alone knows nothing of duplicates or of other targets."""
        return self._is_guarded or isinstance(target, ExampleTarget)

    def _is_candidate(self, proposal: Proposal, target: AnyTarget) -> bool:
        """A box that is there for another label is none, or one target would change another."""
        if self._is_guarded:
            return proposal.source is not Source.OPEN or target.label in proposal.open_logits
        if proposal.source is Source.OPEN or proposal.source.is_fallback:
            return proposal.open_logits.get(target.label, -math.inf) >= _SURE_OPEN_LOGIT
        return True

    def _duplicates(
        self, target: AnyTarget, decisions: Decisions, scores: Mapping[Observation, Score]
    ) -> list[Observation]:
        # The guard's near misses are sifted too, so that a lower min_score can be tried later.
        items = [
            item
            for item, it in decisions.items()
            if it.accepted or (it.reason in ("guard", "attribute") and it.score >= _NEAR_MISS)
        ]
        candidates = [
            ScoredBox(
                item.proposal,
                scores[item].logit,
                decisions[item].accepted,
                scores[item].is_named,
                not self._by_class or _is_related(item.proposal, target),
                item.proposal.open_logits.get(target.label, -math.inf),
                decisions[item].reason == "attribute"
                and decisions[item].rival != item.proposal.detector_class,
            )
            for item in items
        ]
        repeats = (items[row] for row in duplicates(candidates, by_class=self._by_class))
        return [item for item in repeats if decisions[item].reason != "attribute"]

    def _better_claim(self, target: AnyTarget, item: Observation) -> AnyTarget | None:
        """The detector's class has a say only among labels that it knows. Else the crop decides."""
        if not item.source.localized:
            return None  # A whole frame shows many things.
        rivals = [other for other in self._claims.get(item, ()) if compete(target, other)]
        scores = {it: self._scores[it][item] for it in (target, *rivals)}
        if scores[target].is_taught:
            return None
        scores = {other: it for other, it in scores.items() if not it.is_taught}
        are_known = all(isinstance(it, Target) and it.open_queries is None for it in scores)
        best = max(scores, key=lambda it: (are_known * scores[it].logit, scores[it].similarity))
        return None if best is target else best

    def _keep_to_the_room(self, target: Target, decisions: Decisions) -> None:
        where = self._observations.whereabouts
        for item in _accepted(decisions) if target.room else ():
            if why := where.why_not_in(target.room, item.proposal) if where else (NO_POSITION, ""):
                decisions[item] = replace(decisions[item], reason=why[0], rival=why[1])

    def _choose(self, target: Target, decisions: Decisions) -> None:
        boxed = [item for item in _accepted(decisions) if item.source.localized]
        if not (target.choice and boxed):
            return
        merits = {item: MERITS[target.choice](self._upright[item]) for item in boxed}
        chosen = max(boxed, key=merits.__getitem__)
        for item in boxed:
            if item is not chosen:
                decisions[item] = replace(decisions[item], reason=passed_over(target.choice))
        better = {
            item: it.reason
            for item, it in decisions.items()
            if item.source.localized and MERITS[target.choice](self._upright[item]) > merits[chosen]
        }
        # The choice waits for a likely box that would win it, or for one that may be in the room.
        if any(why == PENDING and _is_likely(it.proposal, target) for it, why in better.items()):
            pending = _unjudged(target, PENDING, decisions[chosen].min_score)
            decisions.update(dict.fromkeys(boxed, pending))
        elif NO_POSITION in better.values():
            decisions.update({it: replace(decisions[it], reason=NO_DEPTH) for it in boxed})

    @cached_property
    def _upright(self) -> dict[Observation, Box]:
        seen = self._observations
        return {
            item: turned_box(item.proposal.box, seen.quarter_turns, seen.width, seen.height)
            for item in seen.items
            if item.source.localized
        }


def decision(
    target: AnyTarget, score: Score, value: float, min_score: float, crop: Observation | Floats
) -> Decision:
    """Judge one crop by itself. `value` is the sigmoid of the score's logit."""
    if isinstance(target, Target) and target.refusal:
        return replace(_unjudged(target, UNCHECKED, min_score), rival=target.refusal)
    reason, rival = "accepted" if value >= min_score else score.rejection, score.rival
    if isinstance(target, Target) and value >= min(min_score, _NEAR_MISS):
        image = appearance(crop) if isinstance(crop, Observation) else crop
        broader = broader_class(target, crop) if isinstance(crop, Observation) else None
        if other := broader or unmet_contrast(target.contrasts, crop):
            reason, rival = "attribute", other
        # The paper's rule has weighed the negatives in its own way.
        if target.source == "given" and score.rejection != "rule":
            leads = (target.negative_vectors - target.vector) @ image
            if leads.max() > 0:
                reason, rival = "negative", target.negatives[leads.argmax()]
    cosines = score.similarity, score.similarity_threshold
    return Decision(target.label, reason, value, min_score, *cosines, rival)


def _unjudged(target: AnyTarget, reason: str, min_score: float) -> Decision:
    return Decision(target.label, reason, 0.0, min_score, 0.0, 0.0, "")


def _accepted(decisions: Decisions) -> Sequence[Observation]:
    return [item for item, it in decisions.items() if it.accepted]


def _is_related(found: Proposal, target: AnyTarget) -> bool:
    if not (isinstance(target, Target) and found.source.is_classified and found.detector_class):
        return False
    return _are_related(found.detector_class, target.thing)


@lru_cache(maxsize=4096)
def _are_related(a: str, b: str) -> bool:
    return wordnet().are_related(a, b)


def _is_likely(found: Proposal, target: Target) -> bool:
    logit = found.open_logits.get(target.label, -math.inf)
    return _is_related(found, target) or logit >= _SURE_OPEN_LOGIT


def compete(a: AnyTarget, b: AnyTarget) -> bool:
    """What was taught by example may be a kind of any label, and its cosines are not a text's."""
    if isinstance(a, Target) and isinstance(b, Target):
        return _exclude_each_other(a.thing, b.thing)
    return isinstance(a, ExampleTarget) and isinstance(b, ExampleTarget) and a.label != b.label


def _exclude_each_other(a: str, b: str) -> bool:
    """A name that WordNet cannot place, such as a breed or a brand, may be a kind of the other."""
    nouns = wordnet()
    is_one_unknown = bool(nouns.meaning(a).above) != bool(nouns.meaning(b).above)
    return not (is_one_unknown or _are_related(a, b))
