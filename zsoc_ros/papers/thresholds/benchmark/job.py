"""Runs the threshold benchmark's scenarios, for the command line and the evaluation node."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.models.encoders.caching_encoder import CachingEncoder
from zsoc_ros.papers.thresholds.benchmark.methods import Method, Split, unlabelled
from zsoc_ros.papers.thresholds.benchmark.options import SHIPPED, Options
from zsoc_ros.papers.thresholds.benchmark.report import Report, Run, write_report
from zsoc_ros.papers.thresholds.labelled import (
    LabelledVectors,
    VectorDataset,
    find_axes,
    joined,
    read_vector_datasets,
    split_for_training,
    true_curves,
)
from zsoc_ros.settings import Settings
from zsoc_ros.sources.embedding import BATCH_SIZE, PictureEncoder, in_batches
from zsoc_ros.sources.pictures import read_picture
from zsoc_ros.support.files import check_writable
from zsoc_ros.support.progress import progress
from zsoc_ros.thresholds import DEFAULT
from zsoc_ros.thresholds.estimate import LEARNED, LEAST_OBJECTS, Estimator
from zsoc_ros.thresholds.weights_file import find_threshold_weights

_SHARES = (0.5, 0.25, 0.25)
# Embedding is most of the cost of ShiftDist, and each seed has other test classes.
_MOST_CORRUPTED = 200


class _TestSet(NamedTuple):
    scenario: str
    name: str
    data: LabelledVectors
    origin: VectorDataset


class _Parts(NamedTuple):
    training: list[LabelledVectors]
    calibration: list[LabelledVectors]
    tests: list[_TestSet]


def run_benchmark(options: Options, settings: Settings) -> Report:
    if options.out:
        check_writable(Path(options.out).expanduser())
    names = [*options.datasets, *options.unseen]
    datasets = read_vector_datasets(names, settings, partial(_encoder, options))
    seen, unseen = datasets[: len(options.datasets)], datasets[len(options.datasets) :]
    if "shift" in options.scenarios and not seen[0].paths:
        raise ZsocError(
            f"the scenario shift corrupts pictures, and {seen[0].name} has only vectors"
        )
    for dataset in seen:
        dataset.check_splittable()
    others = list(_unseen_tests(unseen))
    is_learning = options.ablations or LEARNED.keys() & options.methods
    axes = find_axes(seen[0], settings) if is_learning and not options.trunk else None
    runs: list[Run] = []
    for seed in progress(range(options.seed, options.seed + options.seeds), "Seeds"):
        if set(options.scenarios) - {"diff"}:
            parts = _split_one(seen[0], seed, options, settings)
            runs += _evaluate(parts, axes, seed, options, settings)
        if others:
            training, calibration = split_for_training([each.labelled for each in seen], seed)
            runs += _evaluate(_Parts(training, calibration, others), axes, seed, options, settings)
    report = Report(runs, options, datasets)
    if options.out:
        write_report(report, Path(options.out).expanduser())
    return report


def _encoder(options: Options, settings: Settings) -> PictureEncoder:
    if not options.trunk:
        return CachingEncoder(settings)
    from zsoc_ros.papers.thresholds.benchmark.trunk import Trunk

    return Trunk(options.trunk, settings)


def _split_one(dataset: VectorDataset, seed: int, options: Options, settings: Settings) -> _Parts:
    """Return training, calibration and test classes for the scenarios same and shift."""
    whole, tests = dataset.labelled, []
    training, calibration, test = whole.split_rows(_SHARES, np.random.default_rng(seed))
    if "same" in options.scenarios:
        tests.append(_checked(_TestSet("same", dataset.name, whole.take(test), dataset)))
    if "shift" in options.scenarios and dataset.paths:
        share = min(_MOST_CORRUPTED / len(test), 1)
        classes = whole.take(test).members
        rows = np.concatenate([test[own[: max(round(share * len(own)), 2)]] for own in classes])
        paths, encoder = [dataset.paths[row] for row in rows], _encoder(options, settings)
        for name in CORRUPTIONS:
            data = LabelledVectors(embed_corrupted(paths, name, encoder), whole.labels[rows])
            tests.append(_checked(_TestSet("shift", name, data, dataset)))
    return _Parts([whole.take(training)], [whole.take(calibration)], tests)


def _unseen_tests(unseen: Sequence[VectorDataset]) -> Iterator[_TestSet]:
    """The test sets of the scenario diff. Those of one name are numbered."""
    names = [each.name for each in unseen]
    for number, each in enumerate(unseen, start=1):
        name = f"{each.name} {number}" if names.count(each.name) > 1 else each.name
        yield _checked(_TestSet("diff", name, each.labelled, each))


def _checked(test: _TestSet) -> _TestSet:
    size = len(test.data.labels)
    if size < LEAST_OBJECTS or size == len(test.data.members):
        raise ZsocError(
            f"the test classes of {test.origin.name} have {size} pictures, and it takes "
            f"{LEAST_OBJECTS}, with several in a class; give a larger data set"
        )
    return test


def _projected(parts: _Parts, seed: int) -> _Parts:
    """The layer learns from the training classes alone, so it fits them better than the rest."""
    from zsoc_ros.papers.thresholds.benchmark.projection import train_projection

    project = train_projection(joined(parts.training), seed)
    return _Parts(
        [project(each) for each in parts.training],
        [project(each) for each in parts.calibration],
        [each._replace(data=project(each.data)) for each in parts.tests],
    )


def _evaluate(
    parts: _Parts, axes: Floats | None, seed: int, options: Options, settings: Settings
) -> Iterator[Run]:
    training, calibration, tests = _projected(parts, seed) if options.trunk else parts
    split = Split(training, calibration, axes, seed)
    names = progress([name for name in options.methods if name != SHIPPED], "Fitting the methods")
    fitted = {name: split.fit(name) for name in names}
    for test in tests:
        methods = fitted | (_shipped(test.origin, settings) if SHIPPED in options.methods else {})
        ablations = split.ablations() if options.ablations and test.scenario == "same" else ()
        yield Run(
            scenario=test.scenario,
            test=test.name,
            true=true_curves(test.data),
            calibration=split.calibration_curves,
            estimates={name: method(test.data) for name, method in methods.items()},
            ablations={name: method(test.data) for name, method in ablations},
        )


def _shipped(origin: VectorDataset, settings: Settings) -> dict[str, Method]:
    """What `zsoc threshold` would use, unless it was trained on the test's data set."""
    weights = find_threshold_weights(origin.fingerprint, settings)
    if not weights or any(
        origin.digest == each["digest"] or origin.name == each["name"]
        for each in weights.provenance["datasets"]
    ):
        return {}
    return {SHIPPED: unlabelled(Estimator(DEFAULT, weights))}


# The corruptions of the scenario ShiftDist. The paper names them; their strengths are ours.


def embed_corrupted(paths: Sequence[Path], name: str, encoder: PictureEncoder) -> Floats:
    batches = in_batches(paths, f"Embedding with {name}, {BATCH_SIZE} pictures a step")
    corrupted = ([corrupt(read_picture(path), name) for path in batch] for batch in batches)
    return np.concatenate([encoder.embed_photos(batch) for batch in corrupted])


def corrupt(rgb: Rgb, name: str) -> Rgb:
    """Seeded by the picture, so that its embedding can be cached."""
    rng = np.random.default_rng(zlib.crc32(rgb.tobytes()))
    pixels = CORRUPTIONS[name](np.divide(rgb, 255, dtype=np.float32), rng)
    return np.asarray(np.round(255 * pixels.clip(0, 1)), dtype=np.uint8)


def _noise(pixels: Floats, rng: Generator) -> Floats:
    return pixels + 0.08 * rng.standard_normal(pixels.shape, np.float32)


def _motion_blur(pixels: Floats, rng: Generator) -> Floats:
    return _smeared(pixels, 0.05, rng.uniform(0, np.pi))


def _snow(pixels: Floats, rng: Generator) -> Floats:
    flakes = (rng.random(pixels.shape[:2]) < 0.02).astype(np.float32)
    streaks = _smeared(
        cv2.dilate(flakes, np.ones((2, 2))).astype(np.float32), 0.04, rng.uniform(1, 2)
    )
    return np.asarray(0.8 * pixels + 0.15 + 1.2 * streaks[..., None], dtype=np.float32)


def _smeared(pixels: Floats, length_share: float, angle: float) -> Floats:
    reach = max(round(length_share * max(pixels.shape[:2]) / 2), 1)
    x, y = round(reach * np.cos(angle)), round(reach * np.sin(angle))
    kernel = np.zeros((2 * reach + 1,) * 2, dtype=np.float32)
    cv2.line(kernel, (reach - x, reach - y), (reach + x, reach + y), (1,))
    return np.asarray(cv2.filter2D(pixels, -1, kernel / kernel.sum()), dtype=np.float32)


CORRUPTIONS: dict[str, Callable[[Floats, Generator], Floats]] = {
    "noise": _noise,
    "motion blur": _motion_blur,
    "snow": _snow,
}
