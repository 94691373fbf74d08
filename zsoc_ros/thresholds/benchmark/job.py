"""The whole benchmark of thresholds, as the command line and the evaluation node run it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.files import check_writable
from zsoc_ros.models.encoders.caching_encoder import CachingEncoder
from zsoc_ros.progress import progress
from zsoc_ros.settings import Settings
from zsoc_ros.thresholds.benchmark.corruptions import CORRUPTIONS, embed_corrupted
from zsoc_ros.thresholds.benchmark.data import Source, find_axes, read_sources
from zsoc_ros.thresholds.benchmark.metrics import true_curves
from zsoc_ros.thresholds.benchmark.options import SHIPPED, Options
from zsoc_ros.thresholds.benchmark.report import Report, Trial
from zsoc_ros.thresholds.benchmark.split import Method, Split, unlabelled
from zsoc_ros.thresholds.estimate import LEAST_OBJECTS, Estimator
from zsoc_ros.thresholds.estimators import LEARNED
from zsoc_ros.thresholds.methods import DEFAULT
from zsoc_ros.thresholds.training.labelled import Labelled, split_for_training
from zsoc_ros.thresholds.weights_file import find_threshold_weights

_SHARES = (0.5, 0.25, 0.25)
# Embedding is most of the cost of ShiftDist, and each seed has other test classes.
_MOST_CORRUPTED = 200


class _Test(NamedTuple):
    scenario: str
    name: str
    data: Labelled
    origin: Source


def run_benchmark(options: Options, settings: Settings) -> Report:
    if options.out:
        check_writable(Path(options.out).expanduser())
    sources = read_sources([*options.datasets, *options.unseen], settings)
    seen, unseen = sources[: len(options.datasets)], sources[len(options.datasets) :]
    if "shift" in options.scenarios and not seen[0].paths:
        raise ZsocError(
            f"the scenario shift corrupts pictures, and {seen[0].name} has only vectors"
        )
    for source in seen:
        source.check_splittable()
    names = [each.name for each in unseen]
    others = [
        _checked(
            _Test(
                "diff",
                f"{each.name} {at + 1}" if names.count(each.name) > 1 else each.name,
                each.labelled,
                each,
            )
        )
        for at, each in enumerate(unseen)
    ]
    is_learning = options.ablations or LEARNED.keys() & options.methods
    axes = find_axes(seen[0], settings) if is_learning else None
    trials: list[Trial] = []
    for seed in progress(range(options.seed, options.seed + options.seeds), "Seeds"):
        if set(options.scenarios) - {"diff"}:
            training, calibration, tests = _within(seen[0], seed, options, settings)
            trials += _run(Split(training, calibration, axes, seed), tests, options, settings)
        if others:
            training, calibration = split_for_training([each.labelled for each in seen], seed)
            trials += _run(Split(training, calibration, axes, seed), others, options, settings)
    report = Report(trials, options, sources)
    if options.out:
        from zsoc_ros.thresholds.benchmark.report_files import write_report

        write_report(report, Path(options.out).expanduser())
    return report


def _within(
    source: Source, seed: int, options: Options, settings: Settings
) -> tuple[list[Labelled], list[Labelled], list[_Test]]:
    whole, tests = source.labelled, []
    training, calibration, test = whole.split_rows(_SHARES, np.random.default_rng(seed))
    if "same" in options.scenarios:
        tests.append(_checked(_Test("same", source.name, whole.take(test), source)))
    if "shift" in options.scenarios and source.paths:
        share = min(_MOST_CORRUPTED / len(test), 1)
        classes = whole.take(test).members
        rows = np.concatenate([test[own[: max(round(share * len(own)), 2)]] for own in classes])
        paths, encoder = [source.paths[row] for row in rows], CachingEncoder(settings)
        for name in CORRUPTIONS:
            data = Labelled(embed_corrupted(paths, name, encoder), whole.labels[rows])
            tests.append(_checked(_Test("shift", name, data, source)))
    return [whole.take(training)], [whole.take(calibration)], tests


def _checked(test: _Test) -> _Test:
    size = len(test.data.labels)
    if size < LEAST_OBJECTS or size == len(test.data.members):
        raise ZsocError(
            f"the test classes of {test.origin.name} have {size} pictures, and it takes "
            f"{LEAST_OBJECTS}, with several in a class; give a larger data set"
        )
    return test


def _run(
    split: Split, tests: Sequence[_Test], options: Options, settings: Settings
) -> Iterator[Trial]:
    names = progress([name for name in options.methods if name != SHIPPED], "Fitting the methods")
    fitted = {name: split.fit(name) for name in names}
    for test in tests:
        methods = fitted | (_shipped(test.origin, settings) if SHIPPED in options.methods else {})
        ablations = split.ablations() if options.ablations and test.scenario == "same" else ()
        yield Trial(
            scenario=test.scenario,
            test=test.name,
            true=true_curves(test.data),
            calibration=split.calibration_curves,
            estimates={name: method(test.data) for name, method in methods.items()},
            ablations={name: method(test.data) for name, method in ablations},
        )


def _shipped(origin: Source, settings: Settings) -> dict[str, Method]:
    """What `zsoc threshold` would use, unless it was trained on the test's data set."""
    weights = find_threshold_weights(origin.fingerprint, settings)
    if not weights or any(
        origin.digest == each["digest"] or origin.name == each["name"]
        for each in weights.provenance["datasets"]
    ):
        return {}
    return {SHIPPED: unlabelled(Estimator(DEFAULT, weights))}
