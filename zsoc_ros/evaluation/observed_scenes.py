"""Labelled scenes as the pipeline sees them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from zsoc_ros.core.boxes import Box, iou
from zsoc_ros.core.frames import Observations
from zsoc_ros.evaluation.recordings.matching import MIN_IOU
from zsoc_ros.evaluation.truth.boxes import TrueBox
from zsoc_ros.evaluation.truth.scenes import Scene
from zsoc_ros.pipeline.observer import Observer
from zsoc_ros.progress import progress


@dataclass(frozen=True, eq=False)
class ObservedScene:
    observations: Observations
    truth: tuple[TrueBox, ...]
    class_names: tuple[str, ...]
    """The detector's."""

    @cached_property
    def matches(self) -> list[str | None]:
        """For each observation, the label of the true box that it shows."""
        proposals = [item.proposal for item in self.observations.items]
        return [true_label(each.box, self.truth) if each.localized else None for each in proposals]


def observe_scenes(scenes: Iterable[Scene], observer: Observer) -> list[ObservedScene]:
    class_names = tuple(observer.detector.class_names)
    return [
        ObservedScene(observer.observe(scene.rgb), scene.boxes, class_names)
        for scene in progress(scenes, "Observing scenes")
    ]


def true_label(box: Box, truth: Sequence[TrueBox]) -> str | None:
    overlaps = [(iou(box, true.box), true.label) for true in truth if not true.crowd]
    overlap, label = max(overlaps, default=(0.0, ""))
    return label if overlap >= MIN_IOU else None
