"""Prints the table of "Targets by example" in docs/results.md.

    ./run python benchmarks/examples.py DATA/classes/grocery

Embeddings are cached, so only the first run is slow.
"""

import argparse
import logging
from collections.abc import Callable
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Table

from zsoc_ros import Finder, Settings
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import Frame, Observation, Observations, Proposal, Source
from zsoc_ros.core.targets import AnyTarget, Targets
from zsoc_ros.models.encoders.caching_encoder import CachingEncoder
from zsoc_ros.papers.datasets.class_folders import Node, read_class_folders
from zsoc_ros.papers.datasets.embedding import embed_dataset
from zsoc_ros.sources.pictures import read_picture
from zsoc_ros.support.progress import progress
from zsoc_ros.thresholds.estimate import choose_estimator

CLASS_COUNT, EXAMPLE_COUNT = 10, 3


def siblings(leaf: Node, leaves: list[Node]) -> list[Node]:
    return [other for other in leaves if other != leaf and other[:-1] == leaf[:-1]]


def chosen_classes(leaves: list[Node]) -> list[Node]:
    """Evenly spaced, by name, among the varieties of one product: apples, say, or milks."""
    varieties = [leaf for leaf in leaves if len(leaf) == 3 and siblings(leaf, leaves)]
    return [varieties[at * len(varieties) // CLASS_COUNT] for at in range(CLASS_COUNT)]


def rates(
    finder: Finder, targets: list[AnyTarget], leaf: Node, seen: dict[Node, list[Observations]]
) -> list[float]:
    """Return the TPR and FPR, in percent, of the boxes that go to the first of `targets`."""

    def share(leaves: list[Node]) -> float:
        pictures = [each for leaf in leaves for each in seen[leaf]]
        results = [finder.decide(each, Targets(tuple(targets))) for each in pictures]
        finds = [targets[0].label in [it.label for it in result.accepted] for result in results]
        return 100 * float(np.mean(finds))

    return [share([leaf]), share(siblings(leaf, list(seen)))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("grocery", type=Path)
    parser.add_argument("--detector", default=Settings().detector, help="none: whole pictures.")
    parser.add_argument("--threads", type=int, default=Settings().threads)
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s", level=logging.ERROR)

    settings = Settings(
        negative_source="lexicon",
        open_detector="none",
        detector=arguments.detector,
        threads=arguments.threads,
    )
    encoder = CachingEncoder(settings)
    finder = Finder(settings, encoder=encoder)
    data = embed_dataset(read_class_folders(arguments.grocery), encoder)
    samples = data.dataset.samples
    vector_of = {sample.path: vector for sample, vector in zip(samples, data.images, strict=True)}
    paths = {leaf: [it.path for it in own] for leaf, own in groupby(samples, lambda it: it.leaf)}

    # The first pictures of every class are the robot's own unlabelled ones; the rest are scored.
    unlabelled = np.stack([vector_of[it] for own in paths.values() for it in own[:EXAMPLE_COUNT]])
    estimator = choose_estimator(encoder.fingerprint, settings)
    distances = {
        "--tpr 0.8": estimator.threshold(unlabelled, tpr=0.8).distance,
        "--tnr 0.99": estimator.threshold(unlabelled, tnr=0.99).distance,
    }

    def as_cached(path: Path) -> Observations:
        whole = Proposal(Box(0, 0, 1, 1), None, 0.0, Source.ONLY_FRAME)
        return Observations(1, 1, None, (Observation(whole, vector_of[path]),))

    def detected(path: Path) -> Observations:
        return finder.stills().process(Frame(read_picture(path))).observations

    observe: Callable[[Path], Observations] = as_cached if settings.detector == "none" else detected
    chosen = chosen_classes(list(paths))
    scored = [leaf for leaf in paths if any(leaf[:-1] == each[:-1] for each in chosen)]
    seen = {it: list(map(observe, paths[it][EXAMPLE_COUNT:])) for it in progress(scored, "Classes")}

    headings = [f"Examples, {name} ({distance:.2f})" for name, distance in distances.items()]
    headings += ["The default distance", "The first, with the siblings taught too", "Label alone"]
    table, rows = Table("Class: TPR / FPR, %", *headings), {}
    taught = {
        leaf: finder.teach_target(
            data.dataset.labels[leaf],
            [read_picture(path) for path in paths[leaf][:EXAMPLE_COUNT]],
        )
        for leaf in progress(scored, "Teaching")
    }
    for leaf in chosen:
        label = data.dataset.labels[leaf]
        trials: list[list[AnyTarget]] = [
            *([replace(taught[leaf], distance=distance)] for distance in distances.values()),
            [taught[leaf]],
            [
                replace(taught[each], distance=distances["--tpr 0.8"])
                for each in (leaf, *siblings(leaf, scored))
            ],
            [finder.set_target(label)],
        ]
        rows[label] = [rates(finder, targets, leaf, seen) for targets in trials]
    rows["Mean"] = np.mean(list(rows.values()), axis=0).tolist()
    for label, row in rows.items():
        table.add_row(label, *(f"{tpr:.0f} / {fpr:.0f}" for tpr, fpr in row))
    Console(width=200).print(table)


if __name__ == "__main__":
    main()
