"""The fast half of the pipeline: observations and targets in, a result out."""

import numpy as np

from zsoc_ros.core import rules
from zsoc_ros.core.arrays import Floats, sigmoid
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Observations
from zsoc_ros.core.results import Decision, Result, SeenObject
from zsoc_ros.core.targets import Target, Targets
from zsoc_ros.models.calibration import Calibration
from zsoc_ros.settings import Settings

# CLIP models are trained to read cosines at about this scale.
MARGIN_SCALE = 100.0


class Judge:
    """Immutable: a change of settings makes a new one."""

    def __init__(self, settings: Settings, calibration: Calibration | None) -> None:
        self.settings = settings
        self._fixed = settings.fixed_threshold
        if self._fixed is None and calibration:
            self._fixed = calibration.fixed_threshold
        if self._fixed is None and rules.needs_fixed_threshold(settings.rule):
            raise ZsocError(
                f"{settings.model} has no fixed threshold under the template "
                f"'{settings.template}'; fit one with 'zsoc calibrate CLASS_FOLDERS --model "
                f"{settings.model}', set fixed_threshold, or use the rule anp or mnp"
            )

    def decide(self, observations: Observations, targets: Targets) -> Result:
        objects: list[SeenObject] = []
        if observations.items and targets:
            images = np.stack([item.embedding for item in observations.items])
            by_target = [self._decisions(images, target) for target in targets]
            for item, *decisions in zip(observations.items, *by_target, strict=True):
                found = item.proposal
                objects.append(
                    SeenObject(found.box, tuple(decisions), found.detector_class, found.localized)
                )
        size = observations.width, observations.height
        return Result(*size, observations.stamp_ns, targets.revision, tuple(objects))

    def _decisions(self, images: Floats, target: Target) -> list[Decision]:
        rule, alpha = self.settings.rule, self.settings.alpha
        similarity = images @ target.vector
        threshold = rules.thresholds(rule, images, target.negative_vectors, self._fixed, alpha)
        accepted = rules.accepts(similarity, threshold)
        score = sigmoid(MARGIN_SCALE * (similarity - threshold))
        rival = (images @ target.negative_vectors.T).argmax(axis=1)
        return [
            Decision(
                label=target.label,
                reason="accepted" if accepted[row] else "rule",
                score=float(score[row]),
                min_score=0.5,
                similarity=float(similarity[row]),
                similarity_threshold=float(threshold[row]),
                rival=target.negatives[rival[row]],
            )
            for row in range(len(images))
        ]
