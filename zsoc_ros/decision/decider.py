"""The fast half of the pipeline: observations and targets in, a result out."""

import logging
import math
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from zsoc_ros.core import rules
from zsoc_ros.core.arrays import Floats, sigmoid
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Observation, Observations, Proposal
from zsoc_ros.core.results import Decision, Result, SeenObject
from zsoc_ros.core.targets import AnyTarget, ExampleTarget, Target, Targets, distances_to_each
from zsoc_ros.decision.evidence import LOGIT_SCALE, box_evidence
from zsoc_ros.decision.guard import Guard, Objection
from zsoc_ros.models.calibration import Calibration
from zsoc_ros.models.runtimes import numpy_on_one_thread
from zsoc_ros.settings import DECLARATIONS, Settings
from zsoc_ros.targets.lexicon import Lexicon
from zsoc_ros.tracking.identity import Contender, duplicate_rows, may_repeat

Question = tuple[AnyTarget, float]
"""A target, and the score that a box must reach."""

# The node decides on its standing targets, on a goal's, and on both for the debug image.
_KNOWN_SETS = 4

log = logging.getLogger(__name__)


class Judge:
    """Its settings are fixed: a change of them makes a new one."""

    def __init__(
        self,
        settings: Settings,
        calibration: Calibration | None,
        lexicon: Lexicon,
        class_names: Sequence[str],
    ) -> None:
        self.settings = settings
        needs_fixed = rules.needs_fixed_threshold(settings.rule)
        self._fixed = fixed_threshold(settings, calibration) if needs_fixed else None
        self._class_names = tuple(class_names) if settings.use_detector_class else ()
        fitted = calibration.guard if calibration and settings.guard else None
        self.guard = Guard(fitted, lexicon) if fitted else None
        self._known: dict[tuple[Target, ...], GuardedLabels] = {}
        self._last: tuple[object, tuple[SeenObject, ...]] = None, ()
        if settings.guard and not fitted:
            log.warning(
                "%s has no fitted guard, so the rule decides alone, min_score has no effect and "
                "false finds will be many; fit one with zsoc calibrate",
                settings.model,
            )

    @property
    def is_guarded(self) -> bool:
        return self.guard is not None

    def heeds_min_score(self, target: AnyTarget) -> bool:
        return self.is_guarded or isinstance(target, ExampleTarget)

    def decide(self, observations: Observations, targets: Targets) -> Result:
        asked, objects = self._last
        # A still scene gives the very same observations again.
        if asked != (observations.items, targets.items):
            questions = [(target, self._min_score(target)) for target in targets]
            objects = self.answer(observations, targets, questions)
            self._last = (observations.items, targets.items), objects
        size = observations.width, observations.height
        return Result(*size, observations.stamp_ns, targets.revision, objects)

    def under_the_rule(self, images: Floats, target: Target) -> tuple[Floats, Floats]:
        """Return each image's similarity to the target, and the threshold that it must reach."""
        rule, alpha = self.settings.rule, self.settings.alpha
        threshold = rules.thresholds(rule, images, target.negative_vectors, self._fixed, alpha)
        return images @ target.vector, threshold

    def answer(
        self, observations: Observations, targets: Targets, questions: Sequence[Question]
    ) -> tuple[SeenObject, ...]:
        """Give each box a decision for each question, which names one of `targets`."""
        items = [it for it in observations.items if self.guard or not it.proposal.is_extra]
        if not questions:
            return ()
        ready = [item for item in items if item.embedding is not None]
        table = self._decisions(ready, targets, questions) if ready else []
        decided = dict(zip(ready, zip(*table, strict=True), strict=True))
        pending = tuple(map(_pending, questions)) if len(ready) < len(items) else ()
        for item in _shadowed(items):
            pairs = zip(decided[item], pending, strict=True)
            decided[item] = tuple(waiting if own.accepted else own for own, waiting in pairs)
        return tuple(_seen(item.proposal, decided.get(item, pending)) for item in items)

    def _decisions(
        self, items: list[Observation], targets: Targets, questions: Sequence[Question]
    ) -> list[list[Decision]]:
        decided: dict[Question, list[Decision]] = {}
        labels = tuple(target for target in targets if isinstance(target, Target))
        if self.guard and labels:
            own = [(it, min_score) for it, min_score in questions if isinstance(it, Target)]
            decided.update(
                zip(own, self._guarded(self.guard, labels).decide(items, own), strict=True)
            )
        if others := [question for question in questions if question not in decided]:
            images = np.array([item.embedding for item in items], dtype=np.float32)
            decided.update({it: self._unguarded(images, items, *it) for it in others})
        return [decided[question] for question in questions]

    def _guarded(self, guard: Guard, labels: tuple[Target, ...]) -> "GuardedLabels":
        if (guarded := self._known.get(labels)) is None:
            if len(self._known) >= _KNOWN_SETS:
                self._known.clear()
            guarded = GuardedLabels(guard, labels, self.under_the_rule, self._class_names)
            self._known[labels] = guarded
        return guarded

    def _unguarded(
        self, images: Floats, items: list[Observation], target: AnyTarget, min_score: float
    ) -> list[Decision]:
        if isinstance(target, ExampleTarget):
            proposals, by_class = [item.proposal for item in items], bool(self._class_names)
            return decide_by_examples(target, images, proposals, min_score, by_class=by_class)
        similarity, threshold = self.under_the_rule(images, target)
        reasons = np.where(rules.accepts(similarity, threshold), "accepted", "rule")
        scores = sigmoid(LOGIT_SCALE * (similarity - threshold))
        rivals = (images @ target.negative_vectors.T).argmax(axis=1)
        columns = (each.tolist() for each in (reasons, scores, similarity, threshold, rivals))
        return [
            Decision(target.label, reason, score, min_score, cosine, bar, target.negatives[rival])
            for reason, score, cosine, bar, rival in zip(*columns, strict=True)
        ]

    def _min_score(self, target: AnyTarget) -> float:
        if not self.heeds_min_score(target):
            return 0.5  # The score of a box that is exactly at the rule's threshold.
        return target.min_score or self.settings.min_score


def fixed_threshold(settings: Settings, calibration: Calibration | None) -> float:
    if settings.fixed_threshold is not None:
        return settings.fixed_threshold
    if calibration is None:
        raise ZsocError(
            f"{settings.model} has no fixed threshold under the template '{settings.template}'; "
            "fit one with zsoc calibrate CLASS_FOLDERS, set fixed_threshold, or use anp or mnp"
        )
    return calibration.fixed_threshold


def _pending(question: Question) -> Decision:
    target, min_score = question
    return Decision(target.label, "pending", 0.0, min_score, 0.0, 0.0, "")


def _shadowed(items: Sequence[Observation]) -> list[Observation]:
    """Return the boxes that may prove duplicates of a confident box that is still waiting."""
    waiting = [it.proposal for it in items if it.embedding is None and not it.proposal.is_extra]
    return [
        item
        for item in items
        if item.embedding is not None and any(may_repeat(item.proposal, it) for it in waiting)
    ]


def _seen(found: Proposal, decisions: tuple[Decision, ...]) -> SeenObject:
    return SeenObject(
        found.box, decisions, found.detector_class, found.localized, found.id, outline=found.outline
    )


Rule = Callable[[Floats, Target], tuple[Floats, Floats]]
"""Gives the images' similarities to a target, and their thresholds."""

_REMEMBERED_CROPS = 256


class _Appraisal(NamedTuple):
    """Of one crop. Each field has an entry for each label."""

    logits: Floats
    similarities: list[float]
    thresholds: list[float]
    objections: tuple[Objection, ...]


class GuardedLabels:
    def __init__(
        self,
        guard: Guard,
        targets: Sequence[Target],
        rule: Rule,
        class_names: tuple[str, ...],
    ) -> None:
        self._guard, self._panel = guard, guard.panel(targets)
        self._rule, self._class_names = rule, class_names
        self._places = {target: at for at, target in enumerate(targets)}
        self._appraisals: dict[bytes, _Appraisal] = {}
        self._lock = threading.Lock()

    def decide(
        self, items: Sequence[Observation], questions: Sequence[tuple[Target, float]]
    ) -> list[list[Decision]]:
        """Return questions x boxes, for the boxes of one frame that have an embedding."""
        histories = self._histories(items)
        proposals = [item.steady or item.proposal for item in items]
        about_boxes = box_evidence(proposals, self._panel.labels, self._class_names)
        logits = np.array([_fused(each) for each in histories]).T + self._guard.weigh(about_boxes)
        newest, table = [history[0] for history in histories], []
        all_scores = sigmoid(logits).tolist()
        for target, min_score in questions:
            at, label = self._places[target], target.label
            scores = all_scores[at]
            pairs = list(zip(newest, scores, strict=True))
            verdicts = [it.objections[at].verdict(score, min_score) for it, score in pairs]
            if max(scores) >= min(min_score, 0.5):
                is_vouched_for = about_boxes["class_for"][at].astype(bool).tolist()
                boxes = list(map(Contender, proposals, logits[at].tolist(), is_vouched_for))
                reasons = [reason for reason, _ in verdicts]
                for row in duplicate_rows(boxes, reasons, by_class=bool(self._class_names)):
                    verdicts[row] = "duplicate", verdicts[row][1]
            table.append(
                [
                    Decision(
                        label, why, score, min_score, it.similarities[at], it.thresholds[at], rival
                    )
                    for (it, score), (why, rival) in zip(pairs, verdicts, strict=True)
                ]
            )
        return table

    def _histories(self, items: Sequence[Observation]) -> list[list[_Appraisal]]:
        keys = [
            [it.tobytes() for it in (item.embedding, *item.earlier) if it is not None]
            for item in items
        ]
        needed = dict.fromkeys(key for history in keys for key in history)
        with self._lock:
            known = self._appraisals
            if new := [key for key in needed if key not in known]:
                if len(known) > _REMEMBERED_CROPS:
                    known = self._appraisals = {key: known[key] for key in needed if key in known}
                images = np.frombuffer(b"".join(new), dtype=np.float32).reshape(len(new), -1)
                with numpy_on_one_thread():
                    known.update(zip(new, self._appraise(images), strict=True))
            return [[known[key] for key in history] for history in keys]

    def _appraise(self, images: Floats) -> list[_Appraisal]:
        guard, panel = self._guard, self._panel
        under_the_rule = np.array([self._rule(images, target) for target in panel.targets])
        similarities, thresholds = under_the_rule[:, 0], under_the_rule[:, 1]
        reading = guard.read(images)
        logits = guard.weigh(guard.evidence(reading, panel, similarities - thresholds))
        objections = zip(*guard.objections(reading, panel), strict=True)
        columns = logits.T, similarities.T.tolist(), thresholds.T.tolist(), objections
        return list(map(_Appraisal, *columns))


def _fused(history: Sequence[_Appraisal]) -> Floats:
    """The newest crop counts half, and what came before it the other half."""
    newest, *earlier = history
    return (newest.logits + _fused(earlier)) / 2 if earlier else newest.logits


# So the default min_score accepts exactly what is within the distance, and another one makes
# labels and examples stricter or looser together.
_SCORE_AT_THE_DISTANCE: float = DECLARATIONS["min_score"].default
_LOGIT_AT_THE_DISTANCE = math.log(_SCORE_AT_THE_DISTANCE / (1 - _SCORE_AT_THE_DISTANCE))
# Gentle enough that no score rounds to 1 in a message's float32.
_STEEPNESS = 12.0


def decide_by_examples(
    target: ExampleTarget,
    images: Floats,
    proposals: Sequence[Proposal],
    min_score: float,
    *,
    by_class: bool,
) -> list[Decision]:
    """Judge the boxes of one frame. With `by_class`, their classes help to tell duplicates."""
    localized = [proposal.localized for proposal in proposals]
    # The median is a vote of the pairs. The nearest example would multiply the false accepts,
    # and the examples' mean lies nearer to everything than they do.
    distances = np.median(distances_to_each(target.vectors, images, localized), axis=1)
    logits = _LOGIT_AT_THE_DISTANCE + _STEEPNESS * (1 - distances / target.distance)
    scores = sigmoid(logits).tolist()
    reasons = ["accepted" if score >= min_score else "distance" for score in scores]
    boxes = list(map(Contender, proposals, logits.tolist()))
    for row in duplicate_rows(boxes, reasons, by_class=by_class):
        reasons[row] = "duplicate"
    bar = _cosine(target.distance)
    return [
        Decision(target.label, reason, score, min_score, _cosine(distance), bar, "")
        for reason, score, distance in zip(reasons, scores, distances.tolist(), strict=True)
    ]


def _cosine(distance: float) -> float:
    return 1 - distance**2 / 2
