"""Sends a simulated robot to objects in the rendered house, and prints how often it gets there.

    ./run python benchmarks/search.py HOUSE_FOLDER [--assets DIR] [--seed S] [--json]

HOUSE_FOLDER holds house.py and measure.py, whose renderer needs moderngl. `reached` and `spl` are
those after one patrol, and `wrong_arrivals` is over all episodes.
"""

import argparse
import importlib
import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, cycle, islice
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "test"))

import search_house
import search_robots
from memory_walks import read_frames
from search_house import KINDS, World
from support import isolation

from zsoc_ros import Finder, Settings
from zsoc_ros.models.detectors.detector import load_detector
from zsoc_ros.models.detectors.open_detector import load_open_detector
from zsoc_ros.models.encoders.encoder import load_encoder
from zsoc_ros.perception.default_model import with_model

HELD_OUT_SEEDS = 41, 42
ROBOTS = {
    "search": search_robots.search,
    "released": search_robots.released_example,
    "ros": search_robots.through_ros,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("house", type=Path, metavar="HOUSE_FOLDER")
    parser.add_argument("--assets", type=Path, help="By default those in HOUSE_FOLDER.")
    parser.add_argument("--seed", type=int, action="append", help="By default 41 and 42.")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--robot", choices=ROBOTS, default="search")
    parser.add_argument("--episodes", type=int, default=64, help="Over all seeds and kinds.")
    parser.add_argument("--only", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--max-distance-m", type=float, default=80.0)
    parser.add_argument("--detector", default=Settings().detector)
    parser.add_argument("--threads", type=int, default=Settings().threads)
    parser.add_argument(
        "--keep", type=Path, help="A folder for the patrols' memories, to use again."
    )
    arguments = parser.parse_args()
    if not (arguments.house / "house.py").is_file():
        parser.error(f"{arguments.house} has no house.py")
    isolation.isolate()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for row in run(arguments, Path(scratch)):
            print(json.dumps(row), file=sys.stderr, flush=True)
            rows.append(row)
    figures = summary(rows)
    lines = (f"{name}: {value}" for name, value in figures.items())
    print(json.dumps(figures) if arguments.json else "\n".join(lines))


def run(arguments: argparse.Namespace, scratch: Path) -> Iterator[dict]:
    sys.path.insert(0, str(arguments.house))
    modules = [importlib.import_module(it) for it in ("house", "measure")]
    given = {"detector": arguments.detector, "threads": arguments.threads}
    settings = Settings(**given, target_frame="map", robot_radius_m=search_house.ROBOT_RADIUS_M)
    settings = with_model(settings)
    models = {"encoder": load_encoder(settings), "detector": load_detector(settings)}
    models["open_detector"] = load_open_detector(settings)

    def open_finder(file: Path) -> Finder:
        return Finder(replace(settings, memory_file=file), **models)

    seeds, assets = arguments.seed or HELD_OUT_SEEDS, arguments.assets or arguments.house / "assets"
    (kept := arguments.keep or scratch).mkdir(parents=True, exist_ok=True)
    lots = []
    for seed in seeds:
        first, later = (World(*modules, assets, seed, day) for day in (0, search_house.LATER_DAY))
        patrolled = kept / f"s{seed}-day0.db"
        if not patrolled.exists() and {*arguments.only} != {"empty"}:
            shutil.move(patrol(first, scratch / f"patrol{seed}", open_finder), patrolled)
        lots.append(search_house.episodes(first, later))
    in_turn = chain.from_iterable(map(next, cycle(lots)))
    for number, (world, episode) in enumerate(islice(in_turn, arguments.episodes)):
        if episode.kind not in arguments.only:
            continue
        file, seed, is_here = scratch / f"{number}.db", world.house.seed, arguments.robot != "ros"
        if episode.kind != "empty":
            shutil.copy(kept / f"s{seed}-day0.db", file)
        own = open_finder(file) if is_here else replace(settings, memory_file=file)
        outcome = ROBOTS[arguments.robot](world, own, episode, arguments.max_distance_m)
        if is_here:
            own.memory().file.close()
        file.unlink()
        yield {"seed": seed, **world.score(episode, outcome)}


def patrol(world: World, bag: Path, open_finder: Callable[[Path], Finder]) -> Path:
    """Return the memory that the house's own patrol leaves."""
    world.module.record(world.house, bag, 2, None)
    stream = (finder := open_finder(file := bag.with_suffix(".db"))).stream()
    for frame in read_frames(bag, finder.settings):
        stream.take(frame)
    finder.memory().catch_up()
    finder.memory().file.close()
    return file


def summary(rows: list[dict]) -> dict:
    def mean(name: str, *kinds: str) -> float | None:
        values = [it[name] for it in rows if it["kind"] in kinds]
        return round(sum(values) / len(values), 3) if values else None

    return {
        "reached": mean("reached", "patrol"),
        "wrong_arrivals": mean("wrong", *KINDS),
        "spl": mean("spl", "patrol"),
        "collisions": sum(it["collisions"] for it in rows),
        "reached_moved": mean("reached", "moved"),
        "reached_empty": mean("reached", "empty"),
        "episodes": {kind: sum(it["kind"] == kind for it in rows) for kind in KINDS},
    }


if __name__ == "__main__":
    main()
