"""Prints the guard's tables in docs/results.md.

    ./run python benchmarks/guard.py DATA

DATA holds classes/{pets,food,dtd,eurosat,grocery} and scenes/{coco128,coco_val50}. Embeddings
are cached, so only the first run is slow. robot_views.py measures the open detector, which is off
here.
"""

import argparse
import logging
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import guard_photos
import guard_scenes
import numpy as np
from rich.console import Console
from rich.table import Table

from zsoc_ros import Finder, Settings
from zsoc_ros.core.frames import Frame
from zsoc_ros.evaluation.truth.box_files import (
    AnnotatedPicture,
    read_annotated_pictures,
    read_box_truth,
)
from zsoc_ros.models.encoders.caching_encoder import CachingEncoder

PARTS = ("classes", "scenes", "grocery", "blank")


def held_out_scenes(data: Path) -> tuple[list[AnnotatedPicture], list[str]]:
    """The guard is fitted on coco128's first, third, ... picture, so those are left out."""
    train, val = data / "scenes/coco128", data / "scenes/coco_val50"
    truths = read_box_truth(train), read_box_truth(val / "instances.json")
    scenes = [
        *islice(read_annotated_pictures(train, truths[0]), 1, None, 2),
        *read_annotated_pictures(val, truths[1]),
    ]
    return scenes, sorted({*truths[0].labels, *truths[1].labels})


def blank_rows(finder: Finder, labels: list[str]) -> Iterator[tuple[str, str]]:
    noise = np.random.default_rng(0).integers(0, 256, (480, 640, 3), dtype=np.uint8)
    targets = guard_scenes.targets_for(finder, labels)
    frames = [np.zeros_like(noise), np.full_like(noise, 255), noise]
    results = [finder.stills().process(Frame(rgb), targets).result for rgb in frames]
    count = sum(len(result.accepted) for result in results)
    yield f"Accepts on a black, a white and a noise frame, {len(labels)} labels", str(count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--detector", default=Settings().detector)
    parser.add_argument("--runtime", default=Settings().runtime)
    parser.add_argument("--threads", type=int, default=Settings().threads)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument(
        "--per-class", type=int, default=2, help="Grocery photos to take through the detector."
    )
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("zsoc_ros").setLevel(logging.INFO)

    settings = Settings(
        negative_source="lexicon",
        detector=arguments.detector,
        open_detector="none",
        runtime=arguments.runtime,
        threads=arguments.threads,
    )
    finder = Finder(settings, encoder=CachingEncoder(settings))
    classes = arguments.data / "classes"
    scenes, labels = held_out_scenes(arguments.data)
    rows = {
        "classes": guard_photos.class_rows(classes, settings),
        "scenes": guard_scenes.rows(finder, scenes, labels),
        "grocery": guard_photos.grocery_rows(finder, classes / "grocery", arguments.per_class),
        "blank": blank_rows(finder, labels),
    }
    table = Table("Measure", "Result")
    for part in arguments.only:
        for row in rows[part]:
            table.add_row(*row)
    Console(width=150).print(table)


if __name__ == "__main__":
    main()
