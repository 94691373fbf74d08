"""The real node, live, with a camera that pans and shakes before a crowded picture at 30 Hz.

    ./run python benchmarks/shaking.py PICTURE... --target LABEL

Several pictures are laid side by side, two to a row. Run it with nothing else running.
"""

import argparse
import math
import statistics
import sys
import time
from collections import Counter
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "test"))

import cv2
import numpy as np
from support import isolation
from support.nodes import filming, running_node, wait_until
from support.robot import Goal, finder_client

from zsoc_ros import Settings
from zsoc_ros.ros.transport import publishing_large_images
from zsoc_ros.sources.pictures import read_picture

WIDTH, HEIGHT = 640, 480
PAN_PX, SHAKE_PX = 60, 10
SECONDS = 30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path, nargs="+")
    parser.add_argument("--target", required=True)
    parser.add_argument("--detector", default=Settings().detector)
    arguments = parser.parse_args()

    tiles = [cv2.resize(read_picture(path), (WIDTH, HEIGHT)) for path in arguments.pictures]
    tiles += tiles[:1] * (len(tiles) % 2 if len(tiles) > 1 else 0)
    mosaic = np.vstack([np.hstack(tiles[at : at + 2]) for at in range(0, len(tiles), 2)])
    scene = cv2.resize(mosaic, (WIDTH + 2 * (PAN_PX + SHAKE_PX), HEIGHT + 2 * SHAKE_PX))

    def picture_at(number: int) -> np.ndarray:
        left, top = np.random.default_rng(number).integers(0, 2 * SHAKE_PX + 1, 2)
        left += round(PAN_PX * (1 + math.sin(number / 20)))
        return scene[top : top + HEIGHT, left : left + WIDTH]

    isolation.isolate()
    parameters = {"detector": arguments.detector, "target": arguments.target}
    with (
        publishing_large_images(),
        running_node(real=True, **parameters) as node,
        filming(node, picture_at),
    ):
        wait_until(lambda: node.accepted)
        started_s = time.monotonic()
        _, result = Goal(finder_client(node), arguments.target, (), timeout_s=20.0).outcome()
        goal_s = time.monotonic() - started_s
        time.sleep(max(SECONDS - goal_s, 0))
        results, boxes = list(node.accepted), [len(it.decisions) for it in node.decisions]
    ids = Counter(each.id for message in results for each in message.detections)
    print(f"{len(results) / SECONDS:.1f} results a second, of {statistics.median(boxes):g} boxes")
    print(f"The goal ended after {goal_s:.1f} s with code {result.error_code} {result.error_msg}")
    print(
        f"Its id is in {ids[result.detection.id]} of {len(results)} results; {len(ids)} ids in all"
    )


if __name__ == "__main__":
    main()
