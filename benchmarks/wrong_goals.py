"""Prints the table of "Wrong goals" in docs/results.md.

    ./run python benchmarks/wrong_goals.py DATA

DATA holds walks/kitchen and walks/lounge, which are bags with depth and tf; walks/objects.json,
with a point on some of their objects; and robot_views/tools and robot_views/cones, as for
robot_views.py. The labels are in walk_labels.yaml. Only the first run is slow.
"""

import argparse
import json
import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from unittest.mock import patch

import clutter
import numpy as np
import yaml
from rich.console import Console
from rich.table import Table

from zsoc_ros import Finder, Result, Settings
from zsoc_ros.core.boxes import Box, iou
from zsoc_ros.core.frames import Frame, Geometry
from zsoc_ros.core.targets import TargetRequest, Targets
from zsoc_ros.models.detectors.caching_detectors import CachingDetector, CachingScanner
from zsoc_ros.models.detectors.open_detector import find_open_detector
from zsoc_ros.models.encoders.caching_encoder import CachingEncoder
from zsoc_ros.sources.bags.rgbd import DepthTopics, open_rgbd
from zsoc_ros.sources.discovery import decoded_frames, open_recording
from zsoc_ros.sources.recordings import Selection
from zsoc_ros.support.progress import progress
from zsoc_ros.tracking.confirmation import Confirmation

DEPTH_TOPIC = "/camera/depth/compressedDepth"
# The poses drift, and a point is picked on one side of its object.
POINT_ERROR_M = 0.1
WIDEST_MUG_M = 0.3
LEAST_ACCEPTS = 5


@dataclass
class Counts:
    absent: list[str] = field(default_factory=list)
    confirmed: list[str] = field(default_factory=list)
    mugs: Counter[str] = field(default_factory=Counter)
    bare: Counter[str] = field(default_factory=Counter)
    kept: Counter[str] = field(default_factory=Counter)
    """Of the boxes that the bare noun accepted, those that its true attribute did too."""


def frames(walk: Path, settings: Settings) -> Iterator[Frame]:
    with (
        open_recording(walk, None) as recording,
        open_rgbd(recording, DepthTopics(DEPTH_TOPIC), settings) as rgbd,
    ):
        for shot, rgb in progress(decoded_frames(recording, Selection()), walk.name):
            geometry = rgbd.lookup(shot, rgb).geometry
            yield replace(shot.frame(rgb, settings), geometry=geometry)


def shows(box: Box, points: list[list[float]], geometry: Geometry, widest_m: float) -> bool:
    low, high = geometry.camera.rays(np.reshape(box, (2, 2)))
    for point in points:
        *across_m, depth_m, _ = np.linalg.solve(geometry.pose, [*point, 1])
        outside_m = np.maximum(low * depth_m - across_m, across_m - high * depth_m).max()
        if depth_m > 0 and outside_m < POINT_ERROR_M and (high - low).max() * depth_m < widest_m:
            return True
    return False


def accepted(result: Result) -> list[Box]:
    return [seen.box for seen in result.accepted if seen.localized]


# The decider remembers enough crops for a robot's targets, and not for thirty asked one by one.
@patch("zsoc_ros.decision.decider._CACHED_CROPS", 20_000)
def walk(finder: Finder, path: Path, labels: dict, points: dict, counts: Counts) -> None:
    """One stream seeks every label, and each is decided by itself, as a goal is."""
    absent, pairs = labels["absent"] + labels["wrong_attribute"], labels["true_attribute"]
    names = dict.fromkeys([*absent, *pairs, *pairs.values(), *({"mug"} & points.keys())])
    targets = {name: finder.make_target(TargetRequest(name)) for name in names}
    goals = {name: Confirmation() for name in absent}
    counts.absent += absent
    stream, mug_goal, frame_count = finder.stream(), Confirmation(), finder.settings.confirm_frames
    for frame in frames(path, finder.settings):
        confirming = [targets[name] for name in goals]
        later = [target for target in targets.values() if target not in confirming]
        seen = stream.process(frame, Targets(), later=later, confirming=confirming).observations
        results = {name: finder.decide(seen, Targets((it,))) for name, it in targets.items()}
        reused = {item.proposal.box for item in seen.items if not item.is_fresh}
        for name, goal in list(goals.items()):
            if goal.update(results[name], frame_count, None, reused):
                counts.confirmed.append(f"{name} ({path.name})")
                del goals[name]
        if frame.geometry.pose is None:
            continue
        if "mug" in results:
            boxes = accepted(results["mug"])
            wrong = [
                it for it in boxes if not shows(it, points["mug"], frame.geometry, WIDEST_MUG_M)
            ]
            # Without `reused`, so more is confirmed than a goal would confirm.
            streaks = mug_goal.update(results["mug"], frame_count, None)
            confirmed_count = sum(streak.box in wrong for streak in streaks)
            counts.mugs.update(all=len(boxes), wrong=len(wrong), confirmed=confirmed_count)
        for label, noun in pairs.items():
            # A 'container' may be a mug too, so the truth says which are the same objects.
            known, name = points.get(label), f"{label} ({path.name})"
            for box in accepted(results[noun]):
                if not known or shows(box, known, frame.geometry, np.inf):
                    counts.bare[name] += 1
                    counts.kept[name] += any(iou(box, it) > 0.5 for it in accepted(results[label]))


def walk_rows(finder: Finder, folder: Path) -> Iterator[tuple[str, str]]:
    labels = yaml.safe_load(Path(__file__).with_name("walk_labels.yaml").read_text())
    objects, counts = json.loads((folder / "objects.json").read_text()), Counts()
    for name, own in labels.items():
        walk(finder, folder / name, own, objects[name]["present"], counts)
    mugs = "{wrong} of {all}, and {confirmed} confirmed".format_map(counts.mugs)
    yield "Accepted 'mug' boxes in the kitchen that are not on a mug", mugs
    found = ", ".join([str(len(counts.confirmed)), *counts.confirmed])
    yield f"Confirmed finds of {len(counts.absent)} absent labels", found
    shares = [
        counts.kept[it] / count for it, count in counts.bare.items() if count >= LEAST_ACCEPTS
    ]
    pooled = counts.kept.total() / counts.bare.total()
    recall = f"{pooled:.0%} of the boxes; {np.mean(shares):.0%} as a mean over {len(shares)} labels"
    yield "Recall with the true attribute, against the bare noun", recall
    yield from ((f"  {it}", f"{counts.kept[it]} of {count}") for it, count in counts.bare.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--detector", default=Settings().detector)
    parser.add_argument("--threads", type=int, default=Settings().threads)
    parser.add_argument("--only", choices=["walks", "examples"])
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s", level=logging.ERROR)

    chosen = {"detector": arguments.detector, "threads": arguments.threads}
    settings = Settings(negative_source="lexicon", target_frame="map", **chosen)
    owl = CachingScanner(find_open_detector(settings), settings)
    encoder, detector = CachingEncoder(settings), CachingDetector(settings)
    finder = Finder(settings, encoder=encoder, detector=detector, open_detector=owl)
    table = Table("Measure", "Result")
    if arguments.only != "examples":
        for row in walk_rows(finder, arguments.data / "walks"):
            table.add_row(*row)
    if arguments.only != "walks":
        for name in ("tools", "cones"):
            table.add_row(*clutter.row(finder, arguments.data / "robot_views" / name))
    Console(width=150).print(table)


if __name__ == "__main__":
    main()
