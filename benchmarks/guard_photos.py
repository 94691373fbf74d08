"""The rows of guard.py on photos of classes."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, islice
from pathlib import Path

import numpy as np
from guard_scenes import targets_for

from zsoc_ros import Finder, Settings
from zsoc_ros.core.frames import Frame
from zsoc_ros.models.encoders.caching_encoder import CachingEncoder
from zsoc_ros.papers.datasets.class_folders import read_class_folders
from zsoc_ros.papers.datasets.embedding import embed_dataset
from zsoc_ros.papers.one_class.job import run_benchmark
from zsoc_ros.papers.one_class.options import Options
from zsoc_ros.sources.pictures import read_picture
from zsoc_ros.support.progress import progress

SETS = ("pets", "food", "dtd", "eurosat", "grocery")


def class_rows(classes: Path, settings: Settings) -> Iterator[tuple[str, str]]:
    def macro_f1(min_score: float, **options: object) -> str:
        folders = tuple(str(classes / name) for name in SETS)
        chosen = Options(**{"datasets": folders, "methods": ("guarded",), **options})
        results = run_benchmark(chosen, replace(settings, min_score=min_score)).document["results"]
        figures = [result["macro_f1"] for result in results]
        return f"{np.mean(figures):.1f} ({', '.join(f'{each:.1f}' for each in figures)})"

    yield f"Macro F1 at min_score 0.5: mean ({', '.join(SETS)})", macro_f1(0.5)
    yield (
        "The same at 2% positives, default min_score",
        macro_f1(settings.min_score, positive_rate=0.02),
    )
    yield from _negatives_rows(classes, settings)


def _negatives_rows(classes: Path, settings: Settings) -> Iterator[tuple[str, str]]:
    """Both lists come as an LLM's would, without the veto that a user's own negatives have."""
    encoder = CachingEncoder(settings)
    finder = Finder(replace(settings, detector="none", min_score=0.5), encoder=encoder)
    rng = np.random.default_rng(0)
    figures: dict[str, list[float]] = {"the nearest other classes": [], "random nouns": []}
    for name in SETS:
        data = embed_dataset(read_class_folders(classes / name), encoder)
        truth = np.array([data.dataset.labels[sample.leaf] for sample in data.dataset.samples])
        targets = targets_for(finder, sorted(set(truth.tolist()))).items
        lexicon = finder.lexicon
        f1s: dict[str, list[float]] = {kind: [] for kind in figures}
        for target in targets:
            others = sorted(set(targets) - {target}, key=lambda each: -each.vector @ target.vector)
            choices = (
                np.stack([each.vector for each in others[:10]]),
                lexicon.vectors[rng.choice(len(lexicon.words), 10)],
            )
            for kind, vectors in zip(figures, choices, strict=True):
                changed = replace(target, negative_vectors=vectors, source="llm")
                _, accepts = finder.decide_on_photos(data.images, changed)
                f1s[kind].append(_macro_f1(accepts, truth == target.label))
        for kind in figures:
            figures[kind].append(float(np.mean(f1s[kind])))
    for kind, means in figures.items():
        yield f"Macro F1 at 0.5 over all pairs, negatives: {kind}", f"{np.mean(means):.1f}"


def _macro_f1(accepts: np.ndarray, is_right: np.ndarray) -> float:
    """From the two rates, as if half the pictures were right."""
    tpr, fpr = accepts[is_right].mean(), accepts[~is_right].mean()
    return float(100 * (tpr / (1 + tpr + fpr) + (1 - fpr) / (3 - tpr - fpr)))


def grocery_rows(finder: Finder, folder: Path, per_class: int) -> Iterator[tuple[str, str]]:
    dataset = read_class_folders(folder)
    by_class = groupby(dataset.samples, key=lambda sample: sample.leaf)
    samples = [sample for _, group in by_class for sample in islice(group, per_class)]
    targets = targets_for(finder, [dataset.labels[leaf] for leaf in dataset.taxonomy.leaves])
    observed = [
        finder.stills().process(Frame(read_picture(sample.path)), targets).observations
        for sample in progress(samples, "Grocery through the detector")
    ]
    defaults, count = finder.settings, len(samples)
    for min_score in (defaults.min_score, 0.95, 0.97):
        finder.retune(replace(defaults, min_score=min_score))
        found = boxed = false = 0
        for sample, observations in zip(samples, observed, strict=True):
            label = dataset.labels[sample.leaf]
            said = {
                (each.label, seen.localized)
                for seen in finder.decide(observations, targets).objects
                for each in seen.decisions
                if each.accepted
            }
            boxed += (label, True) in said
            found += label in dict(said)
            false += len(set(dict(said)) - {label})
        yield (
            f"Grocery through the detector, {count} photos, min_score {min_score}",
            f"found {found / count:.1%} (with a box {boxed / count:.1%}), "
            f"others {false / count / (len(targets) - 1):.1%}",
        )
    finder.retune(defaults)
