"""The fast half of the pipeline: observations and targets in, a result out."""

import logging
from collections.abc import Sequence

import numpy as np

from zsoc_ros.core import rules
from zsoc_ros.core.arrays import Floats, sigmoid
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.examples import ExampleTarget
from zsoc_ros.core.frames import Observations, Proposal
from zsoc_ros.core.results import Decision, Result, SeenObject
from zsoc_ros.core.targets import AnyTarget, Target, Targets
from zsoc_ros.guard.evidence import LOGIT_SCALE, Reading
from zsoc_ros.guard.guard import Guard, Verdicts
from zsoc_ros.models.calibration import Calibration
from zsoc_ros.negatives.lexicon import Lexicon
from zsoc_ros.pipeline.examples import decide_by_examples
from zsoc_ros.settings import Settings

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
        items = [item for item in observations.items if self.guard or not item.proposal.is_extra]
        objects: tuple[SeenObject, ...] = ()
        if items and targets:
            images = np.stack([item.embedding for item in items])
            proposals = [item.proposal for item in items]
            reading = self.guard.read(images) if self.guard else None
            by_target = [self._decisions(images, reading, proposals, target) for target in targets]
            objects = tuple(map(_seen, proposals, zip(*by_target, strict=True)))
        size = observations.width, observations.height
        return Result(*size, observations.stamp_ns, targets.revision, objects)

    def under_the_rule(self, images: Floats, target: Target) -> tuple[Floats, Floats]:
        """Return each image's similarity to the target, and the threshold that it must reach."""
        rule, alpha = self.settings.rule, self.settings.alpha
        threshold = rules.thresholds(rule, images, target.negative_vectors, self._fixed, alpha)
        return images @ target.vector, threshold

    def _decisions(
        self, images: Floats, reading: Reading | None, proposals: list[Proposal], target: AnyTarget
    ) -> list[Decision]:
        min_score = target.min_score or self.settings.min_score
        if isinstance(target, ExampleTarget):
            by_class = bool(self._class_names)
            return decide_by_examples(target, images, proposals, min_score, by_class=by_class)
        similarity, threshold = self.under_the_rule(images, target)
        margin = similarity - threshold
        if self.guard and reading:
            verdicts = self.guard.on_boxes(
                reading, target, margin, min_score, proposals, self._class_names
            )
        else:
            min_score = 0.5
            verdicts = Verdicts(
                sigmoid(LOGIT_SCALE * margin),
                ["accepted" if each else "rule" for each in rules.accepts(similarity, threshold)],
                [
                    target.negatives[at]
                    for at in (images @ target.negative_vectors.T).argmax(axis=1)
                ],
            )
        return [
            Decision(
                target.label, reason, float(score), min_score, float(cosine), float(bar), rival
            )
            for score, reason, rival, cosine, bar in zip(
                *verdicts, similarity, threshold, strict=True
            )
        ]


def fixed_threshold(settings: Settings, calibration: Calibration | None) -> float:
    if settings.fixed_threshold is not None:
        return settings.fixed_threshold
    if calibration is None:
        raise ZsocError(
            f"{settings.model} has no fixed threshold under the template '{settings.template}'; "
            "fit one with zsoc calibrate CLASS_FOLDERS, set fixed_threshold, or use anp or mnp"
        )
    return calibration.fixed_threshold


def _seen(found: Proposal, decisions: tuple[Decision, ...]) -> SeenObject:
    return SeenObject(
        found.box, decisions, found.detector_class, found.localized, found.id, outline=found.outline
    )
