"""From labelled data sets to the weights of both threshold estimators."""

import shlex
from collections.abc import Sequence

from zsoc_ros.evaluation.benchmark.report import versions
from zsoc_ros.settings import Settings
from zsoc_ros.thresholds.benchmark.data import Source, find_axes
from zsoc_ros.thresholds.methods import NEIGHBOURS, OPENGCN
from zsoc_ros.thresholds.training.course import Course
from zsoc_ros.thresholds.training.labelled import split_for_training
from zsoc_ros.thresholds.weights_file import ThresholdWeights

# Against the benchmark's, which trains dozens of networks.
_EFFORT = 3


def fit_threshold_weights(
    sources: Sequence[Source], settings: Settings, seed: int
) -> ThresholdWeights:
    for source in sources:
        source.check_splittable()
    axes, fingerprint = find_axes(sources[0], settings), sources[0].fingerprint
    model = settings.model if sources[0].paths else fingerprint
    training, calibration = split_for_training([each.labelled for each in sources], seed)
    course = Course(training, calibration, axes, seed, _EFFORT)
    names = [each.name for each in sources]
    flags = ["--thresholds", "--model", model, "--seed", str(seed)]
    provenance = {
        "command": shlex.join(["zsoc", "calibrate", *names, *flags]),
        "datasets": [each.summary() for each in sources],
        "seed": seed,
        "versions": versions(),
    }
    networks = {NEIGHBOURS: course.neighbours(), OPENGCN: course.opengcn()}
    return ThresholdWeights(model, fingerprint, networks, axes, provenance)
