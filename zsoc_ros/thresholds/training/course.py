"""Trains the estimators on one split of the classes: the shipped ones and the benchmark's."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from zsoc_ros.core.arrays import Floats
from zsoc_ros.thresholds.opengcn import OpenGcn
from zsoc_ros.thresholds.training.descent import tensors_of
from zsoc_ros.thresholds.training.labelled import Labelled
from zsoc_ros.thresholds.training.lessons import Lessons, draw_lessons
from zsoc_ros.thresholds.training.neighbours import train_neighbours
from zsoc_ros.thresholds.training.opengcn import Objective, fine_tune, pretrain
from zsoc_ros.thresholds.weights_file import Tensors


class Schedule(NamedTuple):
    mixtures_a_set: int = 60
    neighbours_steps: int = 300
    pretraining_steps: int = 200
    tuning_steps: int = 80


SCHEDULE = Schedule()
FULL_OBJECTIVE = Objective()


@dataclass
class Course:
    """`training` and `calibration` share no class. Each has a part of every data set."""

    training: Sequence[Labelled]
    calibration: Sequence[Labelled]
    axes: Floats | None
    seed: int
    effort: int = 1
    """Multiplies the mixtures and the steps."""
    _pretrained: dict[Objective, OpenGcn] = field(default_factory=dict)

    def neighbours(self) -> Tensors:
        """It has one stage, in which both parts count alike."""
        lessons = self._training_lessons.pairs + self._calibration_lessons.pairs
        with self._seeded():
            return train_neighbours(lessons, self._steps(SCHEDULE.neighbours_steps))

    def opengcn(
        self, objective: Objective = FULL_OBJECTIVE, calibration: Sequence[Labelled] = ()
    ) -> Tensors:
        """`calibration` replaces the course's own, for fine-tuning."""
        lessons = self._tuning(calibration) if calibration else self._calibration_lessons
        # Pretraining has no curve loss, so that ablation needs none of its own.
        network = self._pretrain(objective._replace(curves=True))
        steps = self._steps(SCHEDULE.tuning_steps)
        with self._seeded():
            return tensors_of(fine_tune(network, lessons.random_graphs, steps, objective))

    def opengcn_without_fine_tuning(self) -> Tensors:
        return tensors_of(self._pretrain(FULL_OBJECTIVE))

    def opengcn_trained_jointly(self) -> Tensors:
        graphs = self._training_lessons.balanced_graphs + self._calibration_lessons.balanced_graphs
        with self._seeded():
            steps = self._steps(SCHEDULE.pretraining_steps)
            return tensors_of(pretrain(graphs, steps, FULL_OBJECTIVE))

    def _pretrain(self, objective: Objective) -> OpenGcn:
        if objective not in self._pretrained:
            graphs = self._training_lessons.balanced_graphs
            with self._seeded():
                steps = self._steps(SCHEDULE.pretraining_steps)
                self._pretrained[objective] = pretrain(graphs, steps, objective)
        return self._pretrained[objective]

    @cached_property
    def _training_lessons(self) -> Lessons:
        count = self.effort * SCHEDULE.mixtures_a_set * len(self.training)
        return draw_lessons(self.training, self.axes, count, np.random.default_rng([self.seed, 1]))

    @cached_property
    def _calibration_lessons(self) -> Lessons:
        return self._tuning(self.calibration)

    def _tuning(self, pools: Sequence[Labelled]) -> Lessons:
        count = self.effort * SCHEDULE.mixtures_a_set * len(pools) // 2
        rng = np.random.default_rng([self.seed, 2])
        return draw_lessons(pools, self.axes, count, rng, random_graphs=True)

    def _steps(self, for_one_set: int) -> int:
        return round(self.effort * for_one_set * math.sqrt(len(self.training)))

    @contextmanager
    def _seeded(self) -> Iterator[None]:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.seed)
            yield
