"""From class folders to a calibration."""

import logging
import shlex
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from zsoc_ros.calibration.fixed_threshold import ThresholdFit, fit_fixed_threshold
from zsoc_ros.calibration.guard_fit import fit_guard
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.evaluation.benchmark.datasets import FOLDERS, Dataset
from zsoc_ros.evaluation.benchmark.embedding import Embedded, embed_dataset, embed_labels
from zsoc_ros.evaluation.benchmark.experiment import similarities
from zsoc_ros.evaluation.benchmark.report import versions
from zsoc_ros.evaluation.benchmark.tasks import Sampler
from zsoc_ros.evaluation.observed_scenes import ObservedScene, observe_scenes
from zsoc_ros.evaluation.truth.scenes import read_box_truth, read_scenes
from zsoc_ros.models.caching_encoder import CachingEncoder
from zsoc_ros.models.calibration import Calibration
from zsoc_ros.models.detector import load_detector
from zsoc_ros.models.encoder import Encoder
from zsoc_ros.models.runtimes import uses_openvino
from zsoc_ros.pipeline.observer import Observer
from zsoc_ros.settings import Settings

# Guessing scores 50, and the best of many thresholds a little more.
_LEAST_MACRO_F1 = 55.0
_FEW_CLASSES = 50
_LEAST_GUARD_CLASSES = 20

log = logging.getLogger(__name__)


class SceneSource(NamedTuple):
    """Pictures with true boxes, which teach the guard about crops and the detector's class."""

    folder: Path
    truth: Path
    every: int = 1

    def observe(self, encoder: Encoder, settings: Settings) -> list[ObservedScene]:
        truth = read_box_truth(self.truth)
        scenes = islice(read_scenes(self.folder, truth), 0, None, self.every)
        return observe_scenes(scenes, Observer(load_detector(settings), encoder, settings))


def calibrate(
    datasets: Sequence[Dataset],
    encoder: CachingEncoder,
    settings: Settings,
    sampler: Sampler,
    scenes: SceneSource | None = None,
) -> Calibration:
    """Each data set gives `sampler.count` tasks, and so has the same weight in the threshold."""
    observed = scenes.observe(encoder, settings) if scenes else []
    embedded = [embed_dataset(dataset, encoder) for dataset in datasets]
    fit = _fit_threshold(embedded, encoder, settings, sampler)
    class_count = sum(len(data.dataset.taxonomy.leaves) for data in embedded)
    if class_count < _FEW_CLASSES:
        log.warning("A threshold fitted on %d classes may not suit other labels", class_count)
    guard = None
    if settings.guard and class_count < _LEAST_GUARD_CLASSES:
        log.warning("No guard is fitted: that takes %d classes or more", _LEAST_GUARD_CLASSES)
    elif settings.guard:
        tuned = replace(settings, fixed_threshold=fit.threshold)
        guard = fit_guard(embedded, observed, encoder, tuned, seed=sampler.seed)
    provenance = {
        "command": _command(datasets, settings, sampler, scenes),
        "datasets": [data.summary() for data in embedded],
        "scenes": len(observed),
        "runtime": encoder.runtime,
        "tasks": sampler.count,
        "seed": sampler.seed,
        "macro_f1": fit.macro_f1,
        "plateau": fit.plateau,
        "peak": fit.peak,
        "peak_macro_f1": fit.peak_macro_f1,
        "versions": versions(),
    }
    return Calibration(
        settings.model, encoder.fingerprint, settings.template, fit.threshold, provenance, guard
    )


def _fit_threshold(
    embedded: Sequence[Embedded], encoder: Encoder, settings: Settings, sampler: Sampler
) -> ThresholdFit:
    cosines = []
    for data in embedded:
        tasks = sampler.deal(data.dataset.taxonomy)
        nodes = sorted(set(tasks.targets))
        labels = [data.dataset.labels[node] for node in nodes]
        vectors = embed_labels(labels, settings.template, encoder)
        cosines.append(similarities(tasks, data.images, dict(zip(nodes, vectors, strict=True))))
    fit = fit_fixed_threshold(cosines, tasks.positive_count)
    if fit.peak_macro_f1 < _LEAST_MACRO_F1:
        raise ZsocError(
            f"no threshold tells these classes apart (macro F1 {fit.peak_macro_f1:.0f} at best); "
            "name each folder after what it shows, or add a labels.tsv"
        )
    return fit


def _command(
    datasets: Sequence[Dataset], settings: Settings, sampler: Sampler, scenes: SceneSource | None
) -> str:
    """Return the command that repeats the fit, from the folder that holds the data."""
    names = [each.name if each.layout == FOLDERS else f"{each.layout}:." for each in datasets]
    flags = ["--model", settings.model, "--template", settings.template]
    flags += ["--runtime", "openvino" if uses_openvino(settings) else "torch"]
    flags += ["--tasks", str(sampler.count), "--seed", str(sampler.seed)]
    if scenes:
        flags += ["--scenes", scenes.folder.name, "--truth", scenes.truth.name]
        flags += ["--every", str(scenes.every), "--detector", Path(settings.detector).name]
    if not settings.guard:
        flags.append("--no-guard")
    return shlex.join(["zsoc", "calibrate", *names, *flags])
