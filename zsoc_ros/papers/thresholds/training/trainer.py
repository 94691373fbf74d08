"""Trains the learned estimators, for `zsoc calibrate --thresholds` and for the benchmark."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Floats
from zsoc_ros.papers.one_class.report import versions
from zsoc_ros.papers.thresholds.labelled import (
    LabelledVectors,
    VectorDataset,
    find_axes,
    split_for_training,
)
from zsoc_ros.papers.thresholds.training.batches import Batches, draw_batches
from zsoc_ros.papers.thresholds.training.networks import (
    Objective,
    fine_tune,
    pretrain,
    seeded,
    tensors_of,
    train_neighbours,
)
from zsoc_ros.settings import Settings
from zsoc_ros.thresholds import NEIGHBOURS, OPENGCN
from zsoc_ros.thresholds.opengcn import OpenGcn
from zsoc_ros.thresholds.weights_file import Tensors, ThresholdWeights

# Weights that are kept get more training than the benchmark's dozens of networks.
_EFFORT = 3
FULL_OBJECTIVE = Objective()


class Schedule(NamedTuple):
    mixtures_a_set: int = 60
    neighbours_steps: int = 300
    pretraining_steps: int = 200
    tuning_steps: int = 80


SCHEDULE = Schedule()


@dataclass
class Trainer:
    """`training` and `calibration` share no class. Each holds a part of every data set."""

    training: Sequence[LabelledVectors]
    calibration: Sequence[LabelledVectors]
    axes: Floats | None
    seed: int
    effort: int = 1
    """Multiplies the mixtures and the steps."""
    _pretrained: dict[Objective, OpenGcn] = field(default_factory=dict)

    def neighbours(self) -> Tensors:
        """Train in one stage, on the training and calibration classes alike."""
        batches = self._training_batches.pairs + self._calibration_batches.pairs
        with seeded(self.seed):
            return train_neighbours(batches, self._steps(SCHEDULE.neighbours_steps))

    def opengcn(
        self, objective: Objective = FULL_OBJECTIVE, calibration: Sequence[LabelledVectors] = ()
    ) -> Tensors:
        """`calibration` replaces the trainer's own classes for fine-tuning."""
        batches = self._tuning(calibration) if calibration else self._calibration_batches
        # Pretraining has no curve loss, so that ablation needs none of its own.
        network = self._pretrain(objective._replace(curves=True))
        steps = self._steps(SCHEDULE.tuning_steps)
        with seeded(self.seed):
            return tensors_of(fine_tune(network, batches.random_graphs, steps, objective))

    def opengcn_without_fine_tuning(self) -> Tensors:
        return tensors_of(self._pretrain(FULL_OBJECTIVE))

    def opengcn_trained_jointly(self) -> Tensors:
        graphs = self._training_batches.balanced_graphs + self._calibration_batches.balanced_graphs
        with seeded(self.seed):
            steps = self._steps(SCHEDULE.pretraining_steps)
            return tensors_of(pretrain(graphs, steps, FULL_OBJECTIVE))

    def _pretrain(self, objective: Objective) -> OpenGcn:
        if objective not in self._pretrained:
            graphs = self._training_batches.balanced_graphs
            with seeded(self.seed):
                steps = self._steps(SCHEDULE.pretraining_steps)
                self._pretrained[objective] = pretrain(graphs, steps, objective)
        return self._pretrained[objective]

    @cached_property
    def _training_batches(self) -> Batches:
        count = self.effort * SCHEDULE.mixtures_a_set * len(self.training)
        return draw_batches(self.training, self.axes, count, np.random.default_rng([self.seed, 1]))

    @cached_property
    def _calibration_batches(self) -> Batches:
        return self._tuning(self.calibration)

    def _tuning(self, pools: Sequence[LabelledVectors]) -> Batches:
        count = self.effort * SCHEDULE.mixtures_a_set * len(pools) // 2
        rng = np.random.default_rng([self.seed, 2])
        return draw_batches(pools, self.axes, count, rng, random_graphs=True)

    def _steps(self, for_one_set: int) -> int:
        return round(self.effort * for_one_set * math.sqrt(len(self.training)))


def fit_threshold_weights(
    datasets: Sequence[VectorDataset], settings: Settings, seed: int
) -> ThresholdWeights:
    for dataset in datasets:
        dataset.check_splittable()
    axes, fingerprint = find_axes(datasets[0], settings), datasets[0].fingerprint
    model = settings.model if datasets[0].paths else fingerprint
    training, calibration = split_for_training([each.labelled for each in datasets], seed)
    trainer = Trainer(training, calibration, axes, seed, _EFFORT)
    names = [each.name for each in datasets]
    flags = ["--thresholds", "--model", model, "--seed", str(seed)]
    provenance = {
        "command": shlex.join(["zsoc", "calibrate", *names, *flags]),
        "datasets": [each.summary() for each in datasets],
        "seed": seed,
        "versions": versions(),
    }
    networks = {NEIGHBOURS: trainer.neighbours(), OPENGCN: trainer.opengcn()}
    return ThresholdWeights(model, fingerprint, networks, axes, provenance)
