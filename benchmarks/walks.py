"""Prints the table for a moving camera in docs/results.md. Run it with nothing else running.

    ./run python benchmarks/walks.py WALKS

WALKS holds a bag for each walk, with depth and tf, and objects.json with a point on each object.
Every label is sought in a pass of its own, with depth and poses and then without.
"""

import argparse
import json
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from statistics import fmean, geometric_mean, median
from typing import NamedTuple

import numpy as np
from rich.console import Console
from rich.table import Table

from zsoc_ros import Finder, Settings
from zsoc_ros.core.frames import NS_PER_S, Frame, Geometry
from zsoc_ros.core.results import Result, SeenObject
from zsoc_ros.evaluation.speed import timing
from zsoc_ros.perception.stream import STAGES
from zsoc_ros.sources.bags.rgbd import DepthTopics

LABELS = {
    "kitchen": ("mug", "tv", "chair", "game controller", "plastic container", "cabinet"),
    "lounge": ("sofa", "backpack", "sink", "foosball table", "coffee machine", "fruit basket"),
}
POSES = ("with", "without")
DEPTH = DepthTopics("/camera/depth/compressedDepth")
# A point is hidden if the depth before it is this much nearer.
HIDDEN_M = 0.3
# An object that is out of view for less than this is still on the same pass.
GAP_S = 0.5

Pixel = tuple[float, float]


class Pass(NamedTuple):
    """Of one object through the view, if running everything finds it there."""

    reference_count: int
    boxed_count: int
    """These two count the frames on which the reference was run."""
    id_count: int
    delay_s: float | None


class Run(NamedTuple):
    is_open: bool
    has_geometry: bool
    speedup: float
    timings: timing.Timings
    passes: list[Pass]


def pixel_of(point: Sequence[float], frame: Frame) -> Pixel | None:
    """Return None if the point is out of view or hidden."""
    depth_m, camera, pose = vars(frame.geometry).values()
    if pose is None or (seen := np.linalg.solve(pose, [*point, 1.0])[:3])[2] <= 0:
        return None
    pixel = ((camera.matrix @ seen)[:2] / seen[2] - camera.offset) / camera.scale
    if (pixel < 0).any() or (pixel >= frame.size).any():
        return None
    column, row = (pixel * depth_m.shape[::-1] / frame.size).astype(int)
    return None if depth_m[row, column] < seen[2] - HIDDEN_M else tuple(pixel)


def accept_on(pixel: Pixel | None, result: Result) -> SeenObject | None:
    x, y = pixel or (-1, -1)
    boxes = (seen for seen in result.accepted if seen.localized)
    return next(
        (it for it in boxes if it.box.x0 <= x <= it.box.x1 and it.box.y0 <= y <= it.box.y1), None
    )


def passes_of(
    point: Sequence[float], frames: list[Frame], ours: list[Result], reference: dict[int, Result]
) -> Iterator[Pass]:
    pixels = [pixel_of(point, frame) for frame in frames]
    times_s = np.array([frame.stamp_ns for frame in frames]) / NS_PER_S
    shown = [number for number, pixel in enumerate(pixels) if pixel]
    starts = np.cumsum(np.diff(times_s[shown], prepend=0) > GAP_S)
    for _, group in groupby(zip(starts, shown, strict=True), key=lambda it: it[0]):
        numbers = [number for _, number in group]
        expected = [
            it for it in numbers if it in reference and accept_on(pixels[it], reference[it])
        ]
        found = {it: seen for it in numbers if (seen := accept_on(pixels[it], ours[it]))}
        if expected:
            delay_s = times_s[min(found)] - times_s[numbers[0]] if found else None
            id_count = len({seen.id for seen in found.values()})
            yield Pass(len(expected), len(found.keys() & reference), id_count, delay_s)


def run_walk(walk: Path, finder: Finder, points: dict, chosen: argparse.Namespace) -> Iterator[Run]:
    footage = timing.Footage([], walk, depth_topics=DEPTH)
    frames = list(footage.frames(finder.settings))
    alone_s = {}
    for is_open, run, size in (
        (False, timing.run_detector, 40),
        (True, timing.run_open_detector, 8),
    ):
        (timings,) = run(finder.settings, [footage], [timing.spread(len(frames), size)]).timings
        alone_s[is_open] = median(each["frame"] for each in timings.frames)
    print(
        f"{walk.name}: alone, YOLO takes {alone_s[False]:.3f} s and OWL-ViT {alone_s[True]:.2f} s"
    )
    for label in (it for it in LABELS[walk.name] if it in (chosen.only or [it])):
        is_open, own = finder.set_target(label).open_queries is not None, points.get(label, [])
        reference = {
            number: finder.stills().process(frames[number], fallbacks=True).result
            for number in range(0, len(frames), chosen.every)
            if any(pixel_of(point, frames[number]) for point in own)
        }
        for has_geometry in (it == "with" for it in chosen.poses):
            stream, timings = finder.stream(), timing.Timings()
            # Always a copy, since the detector's boxes are kept for as long as a frame lives.
            given = (
                replace(it, geometry=it.geometry if has_geometry else Geometry()) for it in frames
            )
            ours = [timings.process(stream, frame, STAGES) for frame in given]
            passes = [it for point in own for it in passes_of(point, frames, ours, reference)]
            speedup = alone_s[is_open] / fmean(each["frame"] for each in timings.frames)
            run = Run(is_open, has_geometry, speedup, timings, passes)
            print(
                f"  {label}, {'with' if has_geometry else 'no'} poses:",
                *figures([run]),
                sep="  ",
                flush=True,
            )
            yield run


def figures(runs: list[Run]) -> list[str]:
    frames = [frame for run in runs for frame in run.timings.frames]
    passes = [each for run in runs for each in run.passes]
    speed = [
        f"{geometric_mean(run.speedup for run in runs):.2f}x",
        f"{1 / fmean(frame['frame'] for frame in frames):.1f}",
        f"{sum(run.timings.crop_count for run in runs) / len(frames):.2f}",
        " + ".join(f"{1000 * fmean(frame[stage] for frame in frames):.0f}" for stage in STAGES),
    ]
    if not (delays_s := [it.delay_s for it in passes if it.delay_s is not None]):
        return speed
    boxed = sum(it.boxed_count for it in passes) / sum(it.reference_count for it in passes)
    ids = [it.id_count for it in passes if it.id_count]
    return [*speed, f"{boxed:.0%}", f"{fmean(ids):.1f}, {max(ids)}", f"{median(delays_s):.2f} s"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("walks", type=Path)
    parser.add_argument("--detector", default=Settings().detector)
    parser.add_argument(
        "--every", type=int, default=10, help="The reference sees every n-th frame."
    )
    parser.add_argument("--only", nargs="+", metavar="LABEL", choices=sum(LABELS.values(), ()))
    parser.add_argument("--poses", nargs="+", choices=POSES, default=POSES)
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")

    finder = Finder(
        Settings(negative_source="lexicon", detector=arguments.detector, target_frame="map")
    )
    finder.warm_up()
    objects, groups = json.loads((arguments.walks / "objects.json").read_text()), defaultdict(list)
    for name in LABELS:
        for run in run_walk(arguments.walks / name, finder, objects[name]["present"], arguments):
            groups[run.is_open, run.has_geometry].append(run)
    speed = "Against the detector alone", "Frames/s", "Crops a frame", f"{' + '.join(STAGES)}, ms"
    table = Table("Labels", "Poses", *speed, "Boxed", "Ids: mean, most", "First accept")
    for (is_open, has_geometry), runs in groups.items():
        table.add_row(
            "Others" if is_open else "YOLO's", "Yes" if has_geometry else "No", *figures(runs)
        )
    Console(width=170).print(table)


if __name__ == "__main__":
    main()
