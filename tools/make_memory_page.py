"""Writes the map page that the README shows, from a drive through the tests' made-up room.

./run python tools/make_memory_page.py PAGE.html
"""

import math
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

from support import weights
from support.pictures import CAT, COFFEE, MOTORCYCLES
from support.room import Block, Drive

from zsoc_ros import Finder, Settings
from zsoc_ros.evaluation.map_page import write_map_page
from zsoc_ros.memory.answers import Question
from zsoc_ros.sources.pictures import read_picture

LABELS = ("motorcycle", "cat", "coffee cup")
FURNITURE = [
    Block((2.0, 0.0, 0.0), (8.0, 7.0, 0.02), (205, 185, 150)),
    Block((2.0, 0.2, 0.01), (2.6, 1.6, 0.02), (120, 145, 175)),
    Block((2.0, 2.7, 0.12), (1.6, 0.7, 0.24), (130, 90, 60)),
    Block((5.2, -0.3, 0.6), (0.3, 1.48, 1.0), read_picture(MOTORCYCLES[0])),
    Block((2.0, 2.7, 0.44), (0.6, 0.3, 0.4), read_picture(COFFEE)),
]
A_CAT = Block((1.6, -2.4, 0.3), (0.75, 0.3, 0.5), read_picture(CAT))
OUT = [(-1, -0.3, 0), (0.3, -0.3, -0.6), (1.5, -0.8, -1.5), (2.4, -0.6, -0.7), (3.3, -0.3, 0)]
BACK = [(3.4, 0.6, 0.8), (2.1, 1.2, 1.6), (1.2, 0.9, 2.5), (0.8, 0.4, math.pi), (1.2, -0.4, -1.4)]

with tempfile.TemporaryDirectory() as folder:
    detector, file = str(weights.yolo("yolo26n.pt")), f"{folder}/memory.db"
    finder = Finder(Settings(detector=detector, memory_file=file))
    drive = Drive(finder.stream())
    drive([*FURNITURE, A_CAT], *OUT)
    drive(FURNITURE, *BACK)
    targets = [finder.set_target(label) for label in LABELS]
    objects = finder.memory().recall_all(targets, Question())
    write_map_page(Path(sys.argv[1]), finder.memory().file, LABELS, objects)
