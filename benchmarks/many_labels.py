"""Prints what a picture costs with twelve labels that the detector does not know, against one.

    ./run python benchmarks/many_labels.py PICTURE...

The labels take turns at being the one. Times are the processor's, so other load matters little.
"""

import argparse
import time
from itertools import cycle
from pathlib import Path

import numpy as np

from zsoc_ros import Finder, Settings
from zsoc_ros.core.frames import Frame
from zsoc_ros.core.targets import TargetRequest, Targets
from zsoc_ros.sources.pictures import read_picture

LABELS = (
    *("door", "door handle", "window", "lamp", "photo frame", "trash can"),
    *("fire extinguisher", "exit sign", "hammer", "screwdriver", "wrench", "traffic cone"),
)


def cost(finder: Finder, frame: Frame, targets: Targets) -> tuple[float, int]:
    """Return the seconds and the crops."""
    started_s = time.process_time()
    seen = finder.stills().process(frame, targets).observations
    return time.process_time() - started_s, len(seen.items)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path, nargs="+")
    parser.add_argument("--detector", default=Settings().detector)
    arguments = parser.parse_args()

    finder = Finder(Settings(negative_source="lexicon", detector=arguments.detector, threads=1))
    twelve = Targets(tuple(finder.make_target(TargetRequest(label)) for label in LABELS))
    cost(finder, Frame(np.zeros((64, 64, 3), np.uint8)), twelve)  # The first call loads more.
    costs = [
        [cost(finder, Frame(rgb), targets) for targets in (Targets((one,)), twelve)]
        for rgb, one in zip(map(read_picture, arguments.pictures), cycle(twelve))
    ]
    (one_s, one_crops), (twelve_s, twelve_crops) = np.mean(costs, axis=0)
    print(f"One label: {one_s:.2f} s and {one_crops:.1f} crops")
    print(f"Twelve: {twelve_s:.2f} s and {twelve_crops:.1f} crops, {twelve_s / one_s:.2f} times")


if __name__ == "__main__":
    main()
