"""What `--workers` gains, and what a long list of recordings costs the driver.

    ./run python benchmarks/fleet.py speed DATA/walks/kitchen
    ./run python benchmarks/fleet.py memory find
    ./run python benchmarks/fleet.py memory evaluate

Each takes a few minutes. Run it with nothing else running, on two cores or more.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "test"))

import psutil
from skimage import data
from support import isolation, weights
from support.bags import filmed, png, write_bag

ZSOC = [sys.executable, str(Path(__file__).parents[1] / "scripts" / "zsoc")]
RECORDING_COUNT = 8
FLEET_HOURS, FLEET_CORES = 1000, 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detector", help="By default, the tests' copy of YOLO.")
    measures = parser.add_subparsers(required=True)
    speed = measures.add_parser("speed")
    speed.add_argument("bag", type=Path)
    speed.add_argument("--target", default="mug")
    speed.add_argument("--end", default="7", help="How much of the bag makes one recording.")
    speed.set_defaults(measure=measure_speed)
    memory = measures.add_parser("memory")
    memory.add_argument("verb", choices=("find", "evaluate"))
    memory.add_argument("--counts", type=int, nargs=2, default=(100, 1000))
    memory.set_defaults(measure=measure_memory)
    arguments = parser.parse_args()

    isolation.isolate()
    models = ["--detector", str(Path(arguments.detector or weights.yolo("yolo26n.pt")).resolve())]
    with tempfile.TemporaryDirectory() as folder:
        arguments.measure(arguments, Path(folder), [*models, "--device", "cpu"])


def measure_speed(arguments: argparse.Namespace, folder: Path, models: list[str]) -> None:
    """`find` caches nothing, so eight links to one bag are eight equal recordings."""
    bags = [folder / f"{number}{arguments.bag.suffix}" for number in range(RECORDING_COUNT)]
    for bag in bags:
        bag.symlink_to(arguments.bag.resolve())
    find = [*ZSOC, "find", "--json", "--target", arguments.target, *models]
    # The first run on a machine converts the networks.
    subprocess.run([*find, bags[0], "--end", "0.5"], check=True, stdout=subprocess.DEVNULL)

    cores, whole_s, rates, outputs = sorted(os.sched_getaffinity(0)), {}, {}, {}
    for count in (1, 2):
        os.sched_setaffinity(0, cores[:count])
        command = [*find, *bags, "--end", arguments.end, "--workers", str(count), "--threads", "1"]
        started_s, done_s, frames = time.monotonic(), {}, []
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            for line in process.stdout:
                frames.append(json.loads(line))
                done_s[frames[-1]["source"]] = time.monotonic()
        assert process.returncode == 0
        whole_s[count], outputs[count] = time.monotonic() - started_s, frames
        # From when each worker has finished one recording, so without starting and loading.
        times_s, sizes = list(done_s.values()), Counter(frame["source"] for frame in frames)
        rates[count] = sum(list(sizes.values())[count:]) / (times_s[-1] - times_s[count - 1])
        print(
            f"{count} worker(s): {len(frames)} frames in {whole_s[count]:.1f} s; "
            f"once running, {rates[count]:.1f} frames a second",
            flush=True,
        )
    assert outputs[1] == outputs[2], "two workers gave other results than one"
    print(f"Two against one, whole command: {whole_s[1] / whole_s[2]:.2f}x")
    print(f"Two against one, once running: {rates[2] / rates[1]:.2f}x")
    own = [frame["time_s"] for frame in frames if frame["source"] == frames[0]["source"]]
    camera_hz, core_hz = (len(own) - 1) / (own[-1] - own[0]), rates[2] / 2
    print(
        f"{FLEET_HOURS} hours at {camera_hz:.0f} Hz, on {FLEET_CORES} cores of {core_hz:.1f} "
        f"frames a second: {FLEET_HOURS * camera_hz / core_hz / FLEET_CORES:.1f} hours"
    )


def measure_memory(arguments: argparse.Namespace, folder: Path, models: list[str]) -> None:
    cup = data.coffee()[::4, ::4]
    few, many = arguments.counts
    bags = [write_bag(folder / f"{it:04}", filmed([cup] * 2, make=png)) for it in range(many)]
    flags = ["--target", "cup", "--workers", "2", "--max-boxes", "1", "--no-whole-frame", *models]
    verb, sizes = arguments.verb, []
    for count in (few, many):
        command = [*ZSOC, verb, *bags[:count], "--json", *flags]
        if verb == "evaluate":
            rows = [f"{bag.name},0,0.1,cup" for bag in bags[:count]]
            (folder / "truth.csv").write_text("\n".join(["bag,start,end,label", *rows]))
            command += ["--truth", folder / "truth.csv", "--cache-dir", fresh_cache(folder)]
        sizes.append(driver_mb(command))
        peak, last = sizes[-1]
        print(f"{verb}, {count}: {peak:.0f} MB at most, {last:.0f} MB at the end", flush=True)
    peak, last = (more / less for less, more in zip(*sizes, strict=True))
    print(f"{verb}, {many} against {few}: {peak:.2f}x at most, {last:.2f}x at the end")


def fresh_cache(folder: Path) -> Path:
    """It has no scores or embeddings, but keeps the converted networks."""
    from zsoc_ros import Settings
    from zsoc_ros.support import folders

    cache = Path(tempfile.mkdtemp(dir=folder))
    if (converted := folders.cache_dir(Settings()) / "openvino").is_dir():
        (cache / "openvino").symlink_to(converted)
    return cache


def driver_mb(command: list[object]) -> tuple[float, float]:
    """Return its peak, which loading the models may set, and its size when Ray is last seen."""
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    peak = last = 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            size = process.memory_info().rss
            peak, last = max(peak, size), size if process.children() else last
        time.sleep(0.05)
    assert process.returncode == 0
    return peak / 1e6, last / 1e6


if __name__ == "__main__":
    main()
