"""From class folders to a calibration: the paper's fixed threshold, then the guard."""

import logging
import shlex
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.evaluation.truth.box_files import read_annotated_pictures, read_box_truth
from zsoc_ros.models.calibration import Calibration
from zsoc_ros.models.encoders.caching_encoder import CachingEncoder
from zsoc_ros.models.encoders.encoder import Encoder
from zsoc_ros.models.runtimes import OPENVINO_RUNTIME
from zsoc_ros.papers.datasets.class_folders import FOLDERS, Dataset
from zsoc_ros.papers.datasets.embedding import Embedded, embed_dataset, embed_labels
from zsoc_ros.papers.fitting.guard import fit_guard
from zsoc_ros.papers.fitting.training_pairs import ObservedScene, observe_scenes
from zsoc_ros.papers.one_class.experiment import similarities
from zsoc_ros.papers.one_class.report import versions
from zsoc_ros.papers.one_class.tasks import Sampler, f1_by_threshold
from zsoc_ros.perception.engine import for_observing
from zsoc_ros.perception.finder import Finder
from zsoc_ros.settings import Settings

PLATEAU_DEPTH = 0.5
"""How far below its peak, in points of macro F1, the curve still counts as the plateau."""
_STEP = 0.0005


class ThresholdFit(NamedTuple):
    threshold: float
    macro_f1: float
    plateau: tuple[float, float]
    peak: float
    peak_macro_f1: float


def fit_fixed_threshold(similarities: Sequence[Floats], positive_count: int) -> ThresholdFit:
    """Return the middle of the plateau, whose edges are steep while its peak is noise.

    Each data set gives one array of tasks by queries, the positives first.
    """
    tasks = np.concatenate(similarities)
    steps = np.arange(np.floor(tasks.min() / _STEP), np.ceil(tasks.max() / _STEP) + 1)
    grid = (steps * _STEP).astype(np.float32)
    curve = f1_by_threshold(tasks, positive_count, grid).mean(axis=0)
    peak = int(curve.argmax())
    # Only the stretch around the peak: the middle between two humps could be a valley.
    below = np.flatnonzero(curve < curve[peak] - PLATEAU_DEPTH)
    first = int(below[below < peak].max(initial=-1)) + 1
    last = int(below[below > peak].min(initial=len(grid))) - 1
    middle = (first + last) // 2
    low, chosen, high, best = (round(float(grid[at]), 4) for at in (first, middle, last, peak))
    return ThresholdFit(
        chosen, round(float(curve[middle]), 2), (low, high), best, round(float(curve[peak]), 2)
    )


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
        scenes = islice(read_annotated_pictures(self.folder, truth), 0, None, self.every)
        return observe_scenes(scenes, Finder(for_observing(settings), encoder=encoder))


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
        "command": _command(datasets, settings, encoder.runtime, sampler, scenes),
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
    datasets: Sequence[Dataset],
    settings: Settings,
    runtime: str,
    sampler: Sampler,
    scenes: SceneSource | None,
) -> str:
    """Return the command that repeats the fit, from the folder that holds the data."""
    names = [each.name if each.layout == FOLDERS else f"{each.layout}:." for each in datasets]
    flags = ["--model", settings.model, "--template", settings.template]
    flags += ["--runtime", "openvino" if runtime == OPENVINO_RUNTIME else "torch"]
    flags += ["--tasks", str(sampler.count), "--seed", str(sampler.seed)]
    if scenes:
        flags += ["--scenes", scenes.folder.name, "--truth", scenes.truth.name]
        flags += ["--every", str(scenes.every), "--detector", Path(settings.detector).name]
    if not settings.guard:
        flags.append("--no-guard")
    return shlex.join(["zsoc", "calibrate", *names, *flags])
