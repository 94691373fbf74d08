"""Times a fixed camera, pictures and new labels. Run it with nothing else running.

    ./run python benchmarks/speed.py DATA

DATA holds the six clips in video/, and scenes/coco_val50.
"""

import argparse
import logging
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from zsoc_ros import Finder, Settings
from zsoc_ros.core.targets import TargetRequest
from zsoc_ros.evaluation.speed.job import as_text, measure_speed
from zsoc_ros.evaluation.speed.timing import Footage
from zsoc_ros.models.detectors.detector import load_detector
from zsoc_ros.models.encoders.encoder import load_encoder

CLIPS = {
    "bottle-detection.mp4": "bottle",
    "coffee.mp4": "cup",
    "dog.mp4": "dog",
    "fruit-and-vegetable-detection.gif": "broccoli",
    "one-by-one-person-detection.mp4": "person",
    "store-aisle-detection.gif": "person",
}
OTHER_LABELS = (
    *("fire extinguisher", "door", "chair", "red mug", "backpack", "pallet", "ladder", "laptop"),
    *("traffic cone", "screwdriver", "fruit", "vehicle", "wooden table", "cat", "trash can"),
    *("box", "plant", "shoe", "bicycle"),
)
PARTS = ("video", "stills", "label", "targets")


def stills(data: Path, settings: Settings, sample_size: int) -> None:
    pictures = sorted((data / "scenes/coco_val50").rglob("*.jpg"))
    footage = [Footage([TargetRequest("person")], pictures=pictures)]
    for title, extras in {
        "The plain approach's boxes": {"faint_boxes": 0, "whole_frame": False},
        "Default settings": {},
    }.items():
        print(title)
        print(as_text(measure_speed(replace(settings, **extras), footage, sample_size)))


def label_changes(clip: Footage, settings: Settings) -> None:
    finder, frames = Finder(settings), list(islice(clip.frames(settings), 150))
    finder.warm_up()
    finder.apply(clip.requests[0], add=False)
    stream, step_ns = finder.stream(), frames[1].stamp_ns - frames[0].stamp_ns
    # To and fro, so that there is no cut.
    film = enumerate(cycle(frames + frames[::-1]))

    def next_result():
        number, frame = next(film)
        return stream.update(frame.rgb, number * step_ns)

    delays_s, frames_s = {}, []
    with ThreadPoolExecutor(1) as requests:
        for label in OTHER_LABELS:
            started_s = time.perf_counter()
            revision = [next_result() for _ in range(15)][-1].revision
            asked_s = time.perf_counter()
            request = requests.submit(finder.set_target, label)
            while next_result().revision == revision:
                assert not (request.done() and request.exception())
            delays_s[label] = time.perf_counter() - asked_s
            frames_s.append((asked_s - started_s) / 15)
    print(f"A new label, with frames of {1000 * statistics.mean(frames_s):.0f} ms:", end=" ")
    print(f"median {statistics.median(delays_s.values()):.2f} s;", end=" ")
    print(", ".join(f"{it} {delays_s[it]:.2f} s" for it in sorted(delays_s, key=delays_s.get)[-3:]))


def twenty_targets(clips: list[Footage], settings: Settings) -> None:
    models = {"encoder": load_encoder(settings), "detector": load_detector(settings)}
    finders, ratios = [Finder(settings, **models) for _ in range(2)], []
    for clip in clips:
        for finder in finders:
            finder.apply(clip.requests[0], add=False)
        for label in OTHER_LABELS:
            finders[1].set_target(label, add=True)
        streams, totals_s = [finder.stream() for finder in finders], [0.0, 0.0]
        for number, frame in enumerate(islice(clip.frames(settings), 300)):
            # In turn, since whichever goes second finds the frame in the processor's cache.
            for side in (number % 2, 1 - number % 2):
                started_s = time.perf_counter()
                streams[side].update(frame.rgb, frame.stamp_ns)
                totals_s[side] += time.perf_counter() - started_s
        ratios.append(totals_s[1] / totals_s[0])
    each = ", ".join(f"{ratio:.3f}" for ratio in ratios)
    print(f"Twenty targets against one: {statistics.geometric_mean(ratios):.3f} ({each})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--detector", default=Settings().detector)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--sample", type=int, default=20, help="As for zsoc speed.")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")

    settings = Settings(negative_source="lexicon", detector=arguments.detector)
    clips = [
        Footage([TargetRequest(label)], arguments.data / "video" / name)
        for name, label in CLIPS.items()
    ]
    if "video" in arguments.only:
        print(as_text(measure_speed(settings, clips, arguments.sample)))
    if "stills" in arguments.only:
        stills(arguments.data, settings, arguments.sample)
    if "label" in arguments.only:
        label_changes(clips[2], settings)
    if "targets" in arguments.only:
        twenty_targets(clips, settings)


if __name__ == "__main__":
    main()
