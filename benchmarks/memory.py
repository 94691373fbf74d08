"""Prints the memory's tables: on patrols of a rendered house, on real walks, and at scale.

    ./run python benchmarks/memory.py HOUSE WALKS PATROLS... [--only PART...]

HOUSE is the house's folder, with measure.py, and each of PATROLS is a folder of days that its
house.py wrote for one seed. WALKS holds a bag for each walk, and objects.json with a point on
some of their objects. Times are CPU times, so give --threads 1 to compare them with durations.
"""

import argparse
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import memory_house
import memory_scale
import memory_walks
from rich.console import Console
from rich.table import Table

from zsoc_ros import Finder, Settings
from zsoc_ros.models.detectors.detector import load_detector
from zsoc_ros.models.detectors.open_detector import load_open_detector
from zsoc_ros.models.encoders.encoder import load_encoder
from zsoc_ros.perception.default_model import with_model

PARTS = ("house", "walks", "scale", "month")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("house", type=Path)
    parser.add_argument("walks", type=Path)
    parser.add_argument("patrols", type=Path, nargs="+")
    parser.add_argument("--detector", default=Settings().detector)
    parser.add_argument("--threads", type=int, default=Settings().threads)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument(
        "--keep", type=Path, help="A folder for the memories. The house's are used again."
    )
    parser.add_argument("--fit", action="store_true", help="Print the score's weights instead.")
    arguments = parser.parse_args()
    settings = Settings(detector=arguments.detector, threads=arguments.threads, target_frame="map")
    settings = with_model(settings)

    @cache
    def models() -> dict:
        loaders = {"encoder": load_encoder, "detector": load_detector}
        loaders["open_detector"] = load_open_detector
        return {name: load(settings) for name, load in loaders.items()}

    def open_finder(file: Path) -> Finder:
        return Finder(replace(settings, memory_file=file), **models())

    with tempfile.TemporaryDirectory() as temporary:
        (scratch := arguments.keep or Path(temporary)).mkdir(exist_ok=True)
        house = memory_house.House(arguments.house, arguments.patrols, scratch, open_finder)
        if arguments.fit:
            print(f"WEIGHTS = {house.fitted_weights()}")
            return
        parts = {
            "house": house.rows,
            "walks": lambda: memory_walks.rows(arguments.walks, scratch, open_finder),
            "scale": lambda: memory_scale.recall_rows(*house.first_day(), open_finder),
            "month": lambda: memory_scale.month_rows(scratch / "month.db"),
        }
        for name in arguments.only:
            table = Table(title=name.capitalize(), show_header=False)
            for row in parts[name]():
                table.add_row(*row)
            Console(width=120).print(table)


if __name__ == "__main__":
    main()
