"""A month's shift in minutes: a million frames with ever new tracks and labels.

    ./run python benchmarks/month.py [--frames 1000000]

The networks are fakes. The tracker, the shipped guard, the lexicon and all that remembers are real.
It exits with 1 if memory ever grows by 20 MB over what it was after the first 1,000 frames.
"""

import argparse
import json
import sys
import tempfile
import time
import zlib
from collections import Counter

import numpy as np
import psutil

from zsoc_ros import Finder, Settings
from zsoc_ros.core.arrays import unit
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import NS_PER_S, Proposal
from zsoc_ros.models.calibration import DEFAULT_CALIBRATION
from zsoc_ros.support.progress import progress
from zsoc_ros.targets.wordnet import wordnet

MOST_GROWTH_MB = 20
WARM_UP_FRAMES = 1000
FRAMES_AN_OBJECT = 100
FRAMES_A_LABEL = 250
WIDTH, HEIGHT, SIDE = 96, 64, 20


class World:
    """Stands in for both networks. Two squares are in view, and each is soon replaced."""

    runtime = "torch"
    class_names = ("cup", "dog", "person")

    def __init__(self) -> None:
        # The shipped calibration and lexicon are found by this.
        self.fingerprint = json.loads(DEFAULT_CALIBRATION.read_text())["fingerprint"]
        self.wanted = self._direction("")
        self._random = np.random.default_rng(0)
        self._squares: list[Proposal] = []

    def frame(self, number: int) -> np.ndarray:
        rgb, self._squares = np.zeros((HEIGHT, WIDTH, 3), np.uint8), []
        for row in range(2):
            identity, age = divmod(number + row * FRAMES_AN_OBJECT // 2, FRAMES_AN_OBJECT)
            x, y = identity % 2 * 48 + age // 10, 4 + 32 * row
            rgb[y : y + SIDE, x : x + SIDE] = [
                (identity * step) % 200 + 55 for step in (37, 59, 83)
            ]
            name = self.class_names[identity % 3]
            self._squares.append(Proposal(Box(x, y, x + SIDE, y + SIDE), name, 0.9))
        return rgb

    def detect(self, _rgb):
        return list(self._squares)

    def embed_texts(self, texts):
        return np.stack([self._direction(text) for text in texts])

    def embed_crops(self, cutouts):
        """About half of them show the newest label."""
        noise = unit(self._random.standard_normal((len(cutouts), len(self.wanted)), np.float32))
        return unit(noise + self._random.integers(2, size=(len(cutouts), 1)) * self.wanted)

    @staticmethod
    def _direction(text: str) -> np.ndarray:
        return unit(np.random.default_rng(zlib.crc32(text.encode())).standard_normal(768))


def resident_mb() -> float:
    return psutil.Process().memory_info().rss / 1e6


def run(frame_count: int, cache_dir: str) -> bool:
    world, nouns = World(), [word.text for word in wordnet().words]
    settings = Settings(cache_dir=cache_dir, negative_source="lexicon")
    finder = Finder(settings, encoder=world, detector=world)
    stream, counts, last_ids = finder.stream(), Counter(), set()
    samples_mb, started_s = [], time.monotonic()
    for number in progress(range(frame_count), "Frames"):
        if number % FRAMES_A_LABEL == 0:
            label = f"model {counts['labels']} {nouns[counts['labels'] * 7 % len(nouns)]}"
            world.wanted = finder.set_target(label, add=counts["labels"] % 2 == 1).vector
            counts["labels"] += 1
        result = stream.update(world.frame(number), number * NS_PER_S // 30)
        ids = {seen.id for seen in result.objects if seen.id and seen.localized}
        counts.update(frames=1, tracks=len(ids - last_ids), accepted=len(result.accepted))
        last_ids = ids
        if (number + 1) % WARM_UP_FRAMES == 0:
            samples_mb.append(resident_mb())
        if (number + 1) % max(frame_count // 10, 1) == 0:
            print(f"after {number + 1:>9,} frames: {resident_mb():.1f} MB", flush=True)
    warm_mb, growth_mb = samples_mb[0], max(samples_mb) - samples_mb[0]
    print(", ".join(f"{count:,} {name}" for name, count in counts.items()))
    print(f"growth {growth_mb:.1f} MB from {warm_mb:.1f}, in {time.monotonic() - started_s:.0f} s")
    checks = {
        f"it grew by {MOST_GROWTH_MB} MB or more": growth_mb < MOST_GROWTH_MB,
        "the guard was off": finder.is_guarded,
        "too few tracks were made": counts["tracks"] > frame_count / FRAMES_AN_OBJECT,
        "nothing was accepted": counts["accepted"] > 0,
    }
    print("\n".join(f"FAILED: {fault}" for fault, holds in checks.items() if not holds) or "Passed")
    return all(checks.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--frames", type=int, default=1_000_000)
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(0 if run(parser.parse_args().frames, folder) else 1)
