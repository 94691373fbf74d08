"""One seed's training and calibration classes, and every method as fitted on them."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from zsoc_ros.core.arrays import Floats
from zsoc_ros.thresholds.benchmark.curve_calibrations import calibrated
from zsoc_ros.thresholds.benchmark.metrics import true_curves
from zsoc_ros.thresholds.benchmark.options import CLUSTERINGS, JOINT, TRAINING_CURVE
from zsoc_ros.thresholds.benchmark.pseudo_labels import PseudoLabeller
from zsoc_ros.thresholds.curves import Curves
from zsoc_ros.thresholds.estimate import Estimator
from zsoc_ros.thresholds.methods import CLUSTERS, NEIGHBOURS, OPENGCN
from zsoc_ros.thresholds.training.labelled import Labelled, joined
from zsoc_ros.thresholds.weights_file import Tensors, ThresholdWeights

if TYPE_CHECKING:
    from zsoc_ros.thresholds.training.course import Course

Method = Callable[[Labelled], Curves]
CALIBRATION_PERCENTS = (5, 10, 20, 50)


class Split:
    def __init__(
        self,
        training: Sequence[Labelled],
        calibration: Sequence[Labelled],
        axes: Floats | None,
        seed: int,
    ) -> None:
        self._training, self._calibration, self.seed = training, calibration, seed
        self._axes = axes
        self.training_curves = true_curves(joined(training))
        self.calibration_curves = true_curves(joined(calibration))

    def fit(self, name: str) -> Method:
        if name == CLUSTERS:
            return unlabelled(Estimator(CLUSTERS, None))
        if name in (NEIGHBOURS, OPENGCN):
            course = self._course
            return self._learned(name, course.opengcn() if name == OPENGCN else course.neighbours())
        if name in CLUSTERINGS:
            return PseudoLabeller(name, joined(self._calibration), self.seed).curves
        if name == TRAINING_CURVE:
            return _fixed(self.training_curves)
        target = self._joint_curves if name.endswith(JOINT) else self.calibration_curves
        return _fixed(calibrated(name.removesuffix(JOINT), self.training_curves, target))

    def ablations(self) -> Iterator[tuple[str, Method]]:
        from zsoc_ros.thresholds.training.opengcn import Objective

        course = self._course
        yield "no_fine_tuning", self._learned(OPENGCN, course.opengcn_without_fine_tuning())
        yield "joint_training", self._learned(OPENGCN, course.opengcn_trained_jointly())
        for name, objective in {
            "plain_cross_entropy": Objective(balanced=False),
            "average_density_only": Objective(neighbourhood_density=False),
            "neighbourhood_density_only": Objective(average_density=False),
            "no_density": Objective(average_density=False, neighbourhood_density=False),
            "no_curve_loss": Objective(curves=False),
        }.items():
            yield name, self._learned(OPENGCN, course.opengcn(objective))
        whole = joined(self._calibration)
        order = np.random.default_rng(self.seed).permutation(len(whole.members))
        for percent in CALIBRATION_PERCENTS:
            kept = order[: max(round(len(order) * percent / 100), 2)]
            part = whole.take(np.concatenate([whole.members[each] for each in kept]))
            tuned = course.opengcn(calibration=[part])
            isotonic = calibrated("isotonic", self.training_curves, true_curves(part))
            yield f"opengcn_calibration_{percent}", self._learned(OPENGCN, tuned)
            yield f"isotonic_calibration_{percent}", _fixed(isotonic)

    def _learned(self, name: str, tensors: Tensors) -> Method:
        weights = ThresholdWeights("the benchmark", "", {name: tensors}, self._axes, {})
        return unlabelled(Estimator(name, weights))

    @cached_property
    def _joint_curves(self) -> Curves:
        return true_curves(joined([*self._training, *self._calibration]))

    @cached_property
    def _course(self) -> "Course":
        from zsoc_ros.thresholds.training.course import Course

        return Course(self._training, self._calibration, self._axes, self.seed)


def unlabelled(estimator: Estimator) -> Method:
    return lambda test: estimator.curves(test.vectors)


def _fixed(curves: Curves) -> Method:
    return lambda _: curves
