"""From the evidence to the verdict. It is pure and fast, so any target may ask at any time.

Each box gets a `Score` for each target, from the guard, the paper's rule or the examples. Where
the open detector proposes, its score is fused with the first two. verdicts.py turns scores into
decisions.
"""

import logging
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import repeat, starmap

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core import rules
from zsoc_ros.core.arrays import Floats, sigmoid
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Observation, Observations, Proposal
from zsoc_ros.core.results import Decision, Result, SeenObject
from zsoc_ros.core.targets import (
    FRAMINGS,
    AnyTarget,
    ExampleTarget,
    Target,
    Targets,
    distances_to_each,
    open_queries,
)
from zsoc_ros.decision import evidence
from zsoc_ros.decision.evidence import OpenEvidence
from zsoc_ros.decision.lessons import Lesson, Samples, is_taught
from zsoc_ros.decision.needs import Needs
from zsoc_ros.decision.relatives import LOGIT_SCALE, Vocabulary
from zsoc_ros.decision.verdicts import Score, Verdicts, decision
from zsoc_ros.models.calibration import Calibration
from zsoc_ros.models.runtimes import numpy_on_one_thread
from zsoc_ros.settings import DECLARATIONS, Settings
from zsoc_ros.targets.lexicon import Lexicon

Query = tuple[AnyTarget, float]
"""A target, and the score that a box must reach."""

# So the default min_score accepts nothing beyond the examples' distance, and another one makes
# labels and examples stricter or looser together.
_SCORE_AT_THE_DISTANCE: float = DECLARATIONS["min_score"].default
_LOGIT_AT_THE_DISTANCE = math.log(_SCORE_AT_THE_DISTANCE / (1 - _SCORE_AT_THE_DISTANCE))
# Gentle enough that no score rounds to 1 in a message's float32.
_DISTANCE_STEEPNESS = 12.0
# A box that is farther than this is not even a near miss, so nothing more is asked about it.
_FAR_LOGIT = -2.0
_CACHED_CROPS = 256

log = logging.getLogger(__name__)


class Decider:
    """Its settings are fixed: a change of them makes a new one. Threads may share it."""

    def __init__(
        self,
        settings: Settings,
        calibration: Calibration | None,
        lexicon: Lexicon,
        class_names: Sequence[str] = (),
    ) -> None:
        self.settings = settings
        needs_fixed = rules.needs_fixed_threshold(settings.rule)
        self._fixed = fixed_threshold(settings, calibration) if needs_fixed else None
        self._class_names = tuple(class_names) if settings.use_detector_class else ()
        guard = calibration.guard if calibration and settings.guard else None
        self.is_guarded = guard is not None
        if guard:
            self._weights, self._vocabulary = guard.weights, Vocabulary(lexicon, guard.space)
        elif settings.guard:
            log.warning(
                "%s has no fitted guard, so the rule decides alone, min_score has no effect and "
                "false finds will be many; fit one with zsoc calibrate",
                settings.model,
            )
        self._cache: dict[tuple[tuple[Target, ...], bytes], list[Score]] = {}
        self._lock = threading.Lock()

    def heeds_min_score(self, target: AnyTarget) -> bool:
        return self.is_guarded or isinstance(target, ExampleTarget)

    def needs(self, sought: Sequence[AnyTarget]) -> Needs:
        """The paper's rule alone takes no notice of a box's class."""
        return Needs(sought, self._class_names if self.is_guarded else ())

    def decide(
        self,
        observations: Observations,
        targets: Targets,
        queries: Sequence[Query] | None = None,
        lesson_for: Callable[[AnyTarget], Lesson | None] = lambda _: None,
    ) -> Result:
        """Give each box a decision for each target, or for each of `queries` about them."""
        min_scores = {target: self.min_score(target) for target in targets}
        items = [it for it in observations.items if self.is_guarded or not it.proposal.is_fallback]
        scores = self._scores([it for it in items if it.embedding is not None], targets)
        # A label that was set while the frame was on its way has no boxes of its own yet.
        asked = {*observations.open_labels}
        scores = {
            target: _taught(own, lesson_for(target))
            for target, own in scores.items()
            if open_queries([target]).keys() <= asked
        }
        verdicts = Verdicts(
            replace(observations, items=tuple(items)),
            scores,
            min_scores,
            is_guarded=self.is_guarded,
            by_class=bool(self._class_names),
        )
        by_query = starmap(verdicts.of, min_scores.items() if queries is None else queries)
        objects = map(_seen, (item.proposal for item in items), zip(*by_query, strict=True))
        size = observations.width, observations.height
        return Result(*size, observations.stamp_ns, targets.revision, tuple(objects))

    def score_crops(self, target: AnyTarget, images: Floats) -> list[Score]:
        """Score crops by their embeddings alone."""
        if not len(images):
            return []
        if isinstance(target, ExampleTarget):
            return self._by_examples(images, target)
        if not self.is_guarded:
            return self._by_rule(images, target)
        return [score for (score,) in self._crops_by_guard(images, (target,))]

    def score_boxes(self, target: AnyTarget, items: list[Observation]) -> list[Score]:
        """For boxes that are embedded, and of no one frame."""
        return list(self._scores(items, Targets((target,))).get(target, {}).values())

    def decide_on_photos(self, images: Floats, target: Target) -> tuple[Floats, NDArray[np.bool_]]:
        """Return the guard's scores and accepts for whole pictures, which have no boxes."""
        scores = self.score_crops(target, images)
        values, min_score = sigmoid([score.logit for score in scores]), self.min_score(target)
        decisions = (
            decision(target, score, value, min_score, image)
            for score, value, image in zip(scores, values.tolist(), images, strict=True)
        )
        return values, np.array([each.accepted for each in decisions])

    def min_score(self, target: AnyTarget) -> float:
        if not self.heeds_min_score(target):
            return 0.5  # The score of a box that is exactly at the rule's threshold.
        return target.min_score or self.settings.min_score

    def _scores(
        self, items: list[Observation], targets: Targets
    ) -> dict[AnyTarget, dict[Observation, Score]]:
        if not items:
            return {}
        images = np.array([item.embedding for item in items], dtype=np.float32)
        labels = tuple(target for target in targets if isinstance(target, Target))
        scores: dict[AnyTarget, list[Score]] = {
            target: self._by_examples(images, target, [it.proposal for it in items])
            for target in targets
            if isinstance(target, ExampleTarget)
        }
        if self.is_guarded and labels:
            scores.update(zip(labels, self._by_guard(items, labels), strict=True))
        else:
            scores.update({label: self._by_rule(images, label) for label in labels})
        return {target: dict(zip(items, own, strict=True)) for target, own in scores.items()}

    def _by_examples(
        self, images: Floats, target: ExampleTarget, boxes: Sequence[Proposal] = ()
    ) -> list[Score]:
        localized = [it.source.localized for it in boxes] or [True] * len(images)
        # The median is a vote of the pairs. The nearest example would multiply the false accepts,
        # and the examples' mean lies nearer to everything than they do.
        distances = np.median(distances_to_each(target.vectors, images, localized), axis=1)
        logits = _LOGIT_AT_THE_DISTANCE + _DISTANCE_STEEPNESS * (1 - distances / target.distance)
        near = np.flatnonzero(np.logical_and(localized, logits > _FAR_LOGIT))
        if self.is_guarded and near.size:
            examples = target.vectors[:, FRAMINGS.index("crop")]
            agreement = self._vocabulary.agreement(images[near], examples)
            is_asked = boxes and target.open_queries is not None
            crowded = OpenEvidence.of(boxes, target.label).crowding[near] if is_asked else None
            logits[near] -= evidence.doubt_of_likeness(agreement, crowded)
        return [
            Score(logit, _cosine(distance), _cosine(target.distance), "", "distance")
            for logit, distance in zip(logits.tolist(), distances.tolist(), strict=True)
        ]

    def _by_rule(self, images: Floats, target: Target) -> list[Score]:
        """Eq. 1: the logit is zero where the similarity meets the threshold."""
        similarities, thresholds = self._similarities_and_thresholds(images, target)
        logits = LOGIT_SCALE * (similarities - thresholds)
        nearest = (images @ target.negative_vectors.T).argmax(axis=1)
        rivals = (target.negatives[row] for row in nearest)
        rows = zip(logits.tolist(), similarities.tolist(), thresholds.tolist(), rivals, strict=True)
        return [Score(*row, "rule") for row in rows]

    def _similarities_and_thresholds(self, images: Floats, target: Target) -> Floats:
        rule, alpha = self.settings.rule, self.settings.alpha
        thresholds = rules.thresholds(rule, images, target.negative_vectors, self._fixed, alpha)
        return np.stack([images @ target.vector, thresholds])

    def _by_guard(self, items: list[Observation], labels: tuple[Target, ...]) -> list[list[Score]]:
        """Return labels x boxes. The log-odds of a box's crops and of the box itself add up."""
        histories = self._cached_crops_by_guard(items, labels)
        boxes = [item.proposal for item in items]
        about_boxes = evidence.box_evidence(boxes, [it.thing for it in labels], self._class_names)
        of_crops, odds = np.array([_fused(each) for each in histories]).T
        logits = of_crops + self._weigh(about_boxes)
        is_named = about_boxes["class_for"].astype(bool)

        def scores(row: int, label: Target) -> list[Score]:
            of_crop = [
                history[0][row]._replace(logit=logit, everyday_odds=everyday, is_named=named)
                for history, logit, everyday, named in zip(
                    histories, *(it[row].tolist() for it in (of_crops, odds, is_named)), strict=True
                )
            ]
            own = [
                it._replace(logit=x) for it, x in zip(of_crop, logits[row].tolist(), strict=True)
            ]
            if label.open_queries is None:
                return own
            proposed = _with_proposer(of_crop, OpenEvidence.of(boxes, label.label))
            return [
                proposed[at] if evidence.needs_proposer(box, label.thing) else own[at]
                for at, box in enumerate(boxes)
            ]

        return list(starmap(scores, enumerate(labels)))

    def _crops_by_guard(self, images: Floats, labels: tuple[Target, ...]) -> list[list[Score]]:
        """Return images x labels."""
        batch, words = self._vocabulary.batch(labels), self._vocabulary.top_words(images)
        under_the_rule = np.array([self._similarities_and_thresholds(images, it) for it in labels])
        similarities, thresholds = under_the_rule[:, 0], under_the_rule[:, 1]
        logits = self._weigh(evidence.picture_evidence(words, batch, similarities - thresholds))
        rivals = evidence.strongest_rivals(words, batch)
        columns = logits.tolist(), similarities.tolist(), thresholds.tolist(), rivals
        odds = evidence.everyday_odds(images, batch).tolist()
        by_label = [
            list(map(Score, *rows, repeat("guard"), own))
            for *rows, own in zip(*columns, odds, strict=True)
        ]
        return list(map(list, zip(*by_label, strict=True)))

    def _weigh(self, pieces: Mapping[str, Floats]) -> Floats:
        """The guard is a logistic regression, so its log-odds are a weighted sum."""
        return np.asarray(sum(self._weights[name] * values for name, values in pieces.items()))

    def _cached_crops_by_guard(
        self, items: list[Observation], labels: tuple[Target, ...]
    ) -> list[list[list[Score]]]:
        """Return boxes x crops x labels. A track keeps its crops for many frames."""
        keys = [[(labels, crop.tobytes()) for crop in item.crops] for item in items]
        needed = dict.fromkeys(key for history in keys for key in history)
        with self._lock:
            if new := [key for key in needed if key not in self._cache]:
                if len(self._cache) > _CACHED_CROPS:
                    self._cache = {key: self._cache[key] for key in needed if key in self._cache}
                images = np.stack([np.frombuffer(crop, np.float32) for _, crop in new])
                with numpy_on_one_thread():
                    self._cache.update(zip(new, self._crops_by_guard(images, labels), strict=True))
            return [[self._cache[key] for key in history] for history in keys]


def open_pieces(scores: Sequence[Score], proposed: OpenEvidence) -> dict[str, Floats]:
    """Return what `OPEN_WEIGHTS` weigh, from the scores of the crops alone."""
    rows = [(it.similarity - it.similarity_threshold, it.logit, it.everyday_odds) for it in scores]
    return evidence.open_evidence(proposed, *np.array(rows).T)


def _with_proposer(scores: Sequence[Score], proposed: OpenEvidence) -> list[Score]:
    pieces = open_pieces(scores, proposed)
    logits = np.sum([evidence.OPEN_WEIGHTS[name] * it for name, it in pieces.items()], axis=0)
    return [it._replace(logit=logit) for it, logit in zip(scores, logits.tolist(), strict=True)]


def _taught(scores: dict[Observation, Score], lesson: Lesson | None) -> dict[Observation, Score]:
    if lesson is None:
        return scores
    logits = np.array([it.logit for it in scores.values()])
    sides_px = np.sqrt([it.proposal.box.area for it in scores])
    crops = Samples(np.array([it.embedding for it in scores]), sides_px)
    taught = lesson.applied(logits, crops).tolist()
    return {
        item: it._replace(
            logit=logit,
            is_taught=is_taught(it.logit, logit),
            rejection="corrected" if logit < it.logit else it.rejection,
        )
        for (item, it), logit in zip(scores.items(), taught, strict=True)
    }


def _fused(history: Sequence[Sequence[Score]]) -> Floats:
    """The two best crops count: a poor look loses no object, and a fluke does not stand alone."""
    logits = [[(score.logit, score.everyday_odds) for score in crop] for crop in history]
    return np.asarray(np.sort(logits, axis=0)[-2:].mean(axis=0), np.float32)


def _cosine(distance: float) -> float:
    return 1 - distance**2 / 2


def _seen(found: Proposal, decisions: tuple[Decision, ...]) -> SeenObject:
    localized = found.source.localized
    return SeenObject(
        found.box, decisions, found.detector_class, localized, found.id, outline=found.outline
    )


def fixed_threshold(settings: Settings, calibration: Calibration | None) -> float:
    if settings.fixed_threshold is not None:
        return settings.fixed_threshold
    if calibration is None:
        raise ZsocError(
            f"{settings.model} has no fixed threshold under the template '{settings.template}'; "
            "fit one with zsoc calibrate CLASS_FOLDERS, set fixed_threshold, or use anp or mnp"
        )
    return calibration.fixed_threshold
