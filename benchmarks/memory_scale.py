"""The memory when it is large, and when it is old."""

import math
import re
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from memory_walks import Open

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

from support.fakes import COLOURS, BlobScanner, fake_finder
from support.patrols import DAY_NS, jumped
from support.room import Drive, thing

from zsoc_ros.core.targets import TargetRequest
from zsoc_ros.memory.answers import Question
from zsoc_ros.memory.file import MemoryFile
from zsoc_ros.memory.objects import SUMMARY
from zsoc_ros.memory.sightings import SIGHTING

HOUSES_APART_M = 50
THINGS, MOVED_A_DAY, STEPS = 23, 5, 40


def recall_rows(house: Path, labels: list[str], open_finder: Open) -> Iterator[tuple[str, str]]:
    """In copies of a house that lie side by side, so the answers grow with the objects."""
    for count in (2000, 20_000):
        finder = open_finder(Path(shutil.copy(house, house.with_name(f"{count}.db"))))
        memory, seconds = finder.memory(), []
        _multiply(memory.file, count)
        targets = [finder.make_target(TargetRequest(it)) for it in labels]
        for target in targets:
            memory.recall([target], Question(id="1"))
        Path("/proc/self/clear_refs").write_text("5")  # This resets the peak.
        before_mb = _peak_mb()
        for target in targets:
            started_s = time.process_time()
            memory.recall([target], Question())
            seconds.append(time.process_time() - started_s)
        times = f"median {np.median(seconds):.2f} s, most {max(seconds):.2f} s"
        yield (
            f"A recall's CPU time at {count} objects",
            f"{times}; {_peak_mb() - before_mb:.0f} MB more",
        )
        memory.file.close()
        memory.file.path.unlink()


def _multiply(file: MemoryFile, count: int) -> None:
    db = file.db
    rows = db.read("SELECT id, summary, sightings FROM objects")
    own, crops = (
        ", ".join(name for _, name, *_ in db.read(f"PRAGMA table_info({table})")[start:])
        for table, start in (("objects", 1), ("crops", 2))
    )
    with db.writing():
        for number in range(len(rows), count):
            key, *blobs = rows[number % len(rows)]
            copy = f"INSERT INTO objects ({own}) SELECT {own} FROM objects WHERE id = ?"
            new = db.write(copy, key).lastrowid
            copy = f"INSERT INTO crops (object, {crops}) SELECT ?, {crops} FROM crops"
            db.write(f"{copy} WHERE object = ? AND rank = 0", new, key)
            summary, seen = (it.copy() for it in map(np.frombuffer, blobs, (SUMMARY, SIGHTING)))
            summary["id"] = new
            for points in (summary["position"], seen["position"], seen["camera"]):
                points[:, 0] += HOUSES_APART_M * (number // len(rows))
            change = "UPDATE objects SET summary = ?, sightings = ? WHERE id = ?"
            db.write(change, summary.tobytes(), seen.tobytes(), new)


def _peak_mb() -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def month_rows(path: Path) -> Iterator[tuple[str, str]]:
    """With fake networks, in the tests' room. Things move daily, and no two routes are the same."""
    random, sizes = np.random.default_rng(0), []

    def somewhere():
        angle, label = random.uniform(0, math.tau), random.choice(list(COLOURS))
        return thing(label, 2 + 3.4 * math.cos(angle), 2.9 * math.sin(angle), 0.15)

    things = [somewhere() for _ in range(THINGS)]
    for day in range(30):
        for row in random.choice(THINGS, MOVED_A_DAY, replace=False):
            things[row] = somewhere()._replace(paint=things[row].paint)
        finder = fake_finder(scanner=BlobScanner(), memory_file=path)
        drive, angles = Drive(finder.stream()), (np.arange(STEPS) + random.random()) / STEPS
        drive.stamp_ns += day * DAY_NS
        drive.map_error = jumped(*random.uniform(-0.05, 0.05, 2), random.uniform(-0.5, 0.5))
        route = [(2 + math.cos(it), math.sin(it), it) for it in angles * math.tau]
        drive(things, *(route + random.normal(0, 0.08, (STEPS, 3))))
        finder.memory().catch_up()
        finder.memory().file.close()
        sizes.append(path.stat().st_size)
    yield "The file after 30 days, against after two", f"{sizes[-1] / sizes[1]:.2f}x"
