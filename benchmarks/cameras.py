"""Prints the table of docs/results.md on several cameras. Run it with nothing else running.

    ./run python benchmarks/cameras.py DATA/walks/kitchen --target mug

The real node gets the walk, with depth and poses, from one camera and then from four. Each plays it
forwards and backwards from a start of its own, and each case is timed over whole rounds, so all
cases show the same pictures. With --goal, a goal for something that is not there stays open.
"""

import argparse
import array
import itertools
import statistics
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

sys.path.append(str(Path(__file__).parents[1] / "test"))

import cv2
import numpy as np
import psutil
from sensor_msgs.msg import CameraInfo, Image
from soak_camera import MAP, Film, read_film
from support import isolation
from support.nodes import image_message, running_node, wait_until
from support.robot import LATCHED, OWN_TF, Goal, finder_client
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray

from zsoc_ros import Settings
from zsoc_ros.ros.transport import publishing_large_images
from zsoc_ros.sources.bags.rgbd import DepthTopics
from zsoc_ros.support.heap import reuse_frame_memory

NAMES = ("front", "left", "rear", "right")
TOPICS = DepthTopics("/camera/depth/compressedDepth", "/camera/color/camera_info")
# Long enough for the kept depth to reach its limit.
WARM_UP_S = 8.0
FLOOD_HZ = 1000
# Which frames are dropped decides which tracks break, so one round can be far off another.
ROUNDS = 4


class Measured(NamedTuple):
    rates_hz: list[float]
    finds_hz: float
    """The results that show the target. Speed that cost these would be worth nothing."""
    memory_mb: float


def with_full_depth(film: Film) -> Film:
    """The walks have it at half the size, which would flatter the node's memory."""
    takes = [take for take in film.takes if take.depth]
    for image, depth, _ in takes:
        small = np.frombuffer(depth.data, "<u2").reshape(depth.height, depth.width)
        full = cv2.resize(small, (image.width, image.height), interpolation=cv2.INTER_NEAREST)
        depth.width, depth.height, depth.step = image.width, image.height, 2 * image.width
        depth.data = array.array("B", full.tobytes())
    return Film(takes + takes[-2:0:-1], film.info)


def playing(client, film: Film, names: tuple[str, ...]) -> Iterator[None]:
    """Each step sends one frame of every camera."""
    create, topics = client.create_publisher, []
    tf = create(TFMessage, "tf", 50)
    for name in names:
        film.info.header.frame_id = f"{name}_optical"
        create(CameraInfo, f"{name}/camera_info", LATCHED).publish(film.info)
        topics.append((create(Image, f"{name}/image", 1), create(Image, f"{name}/depth", 1)))
    for number in itertools.count():
        stamp, poses = client.get_clock().now().to_msg(), []
        for at, (name, (images, depths)) in enumerate(zip(names, topics, strict=True)):
            start = at * len(film.takes) // len(names)
            image, depth, pose = film.takes[(start + number) % len(film.takes)]
            image.header.stamp = depth.header.stamp = pose.header.stamp = stamp
            image.header.frame_id = depth.header.frame_id = pose.child_frame_id = f"{name}_optical"
            poses.append(pose)
            depths.publish(depth)
            images.publish(image)
        tf.publish(TFMessage(transforms=poses))
        yield


def flooding(client, name: str) -> Iterator[None]:
    """Small pictures, so that the sender leaves the cores to the node."""
    images = client.create_publisher(Image, f"{name}/image", 1)
    image = image_message(np.zeros((48, 64, 3), np.uint8))
    while True:
        image.header.stamp = client.get_clock().now().to_msg()
        images.publish(image)
        yield


@contextmanager
def stepping(steps: Iterator[None], rate_hz: float) -> Iterator[None]:
    stop = threading.Event()

    def step() -> None:
        due_s = time.monotonic()
        for _ in steps:
            due_s += 1 / rate_hz
            if stop.wait(max(due_s - time.monotonic(), 0)):
                return

    (thread := threading.Thread(target=step)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def measure(
    film: Film, names: tuple[str, ...], flood: str, goal: str, chosen: argparse.Namespace
) -> Measured:
    counts: Counter[str] = Counter()
    finds: Counter[str] = Counter()

    def count(name: str, result: Detection2DArray) -> None:
        counts[name] += 1
        finds[name] += bool(result.detections)

    settings = {name: getattr(chosen, name) for name in ("target", "detector", "threads")}
    settings |= {"cameras": list(names), "target_frame": MAP, "negative_source": "lexicon"}
    with publishing_large_images(), running_node(real=True, ros_args=OWN_TF, **settings) as node:
        for name in names:
            topic = f"zsoc/{name}/accepted"
            node.client.create_subscription(Detection2DArray, topic, partial(count, name), 50)
        node.wait_until_active()
        steady = tuple(name for name in names if name != flood)
        with (
            stepping(playing(node.client, film, steady), chosen.rate_hz),
            stepping(flooding(node.client, flood) if flood else iter(()), FLOOD_HZ),
        ):
            wait_until(lambda: len(counts) == len(names))
            sent = goal and Goal(finder_client(node, f"zsoc/{names[0]}/accepted"), goal, ())
            time.sleep(WARM_UP_S)
            before, found_before = counts.copy(), finds.total()
            started_s, sizes_mb = time.monotonic(), []
            length_s = chosen.rounds * len(film.takes) / chosen.rate_hz
            while (seconds := time.monotonic() - started_s) < length_s:
                sizes_mb.append(psutil.Process(node.process.pid).memory_info().rss / 1e6)
                time.sleep(0.25)
            rates_hz = [(counts[name] - before[name]) / seconds for name in names]
            finds_hz = (finds.total() - found_before) / seconds
            if sent and sent.reply.done():
                sys.exit(f"the goal for '{goal}' ended early; choose something that is not there")
    return Measured(rates_hz, finds_hz, statistics.median(sizes_mb))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("walk", type=Path)
    parser.add_argument("--target", required=True)
    parser.add_argument("--goal", default="")
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    parser.add_argument("--threads", type=int, default=0)
    parser.add_argument("--detector", default=Settings().detector)
    parser.add_argument("--rate-hz", type=float, default=30.0, help="Of each camera.")
    arguments = parser.parse_args()

    isolation.isolate()
    reuse_frame_memory()
    film = with_full_depth(read_film(arguments.walk, TOPICS))
    cases = {"One": (NAMES[:1], "", ""), "Four": (NAMES, "", "")}
    if goal := arguments.goal:
        cases |= {"One, with a goal": (NAMES[:1], "", goal), "Four, with a goal": (NAMES, "", goal)}
    else:
        cases["Four, one flooding"] = NAMES, "rear", ""
    rows = {title: measure(film, *case, arguments) for title, case in cases.items()}
    print("| Cameras | Results a second | With the target | The slowest camera's share | Memory |")
    one = rows["One"]
    for title, (rates_hz, finds_hz, memory_mb) in rows.items():
        total_hz = sum(rates_hz)
        print(
            f"| {title} | {total_hz:.1f} ({total_hz / one.rates_hz[0]:.2f}x) | {finds_hz:.1f} "
            f"| {min(rates_hz) / total_hz:.1%} "
            f"| {memory_mb:.0f} MB ({memory_mb / one.memory_mb:.2f}x) |"
        )


if __name__ == "__main__":
    main()
