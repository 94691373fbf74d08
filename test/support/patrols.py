"""Things and routes in the made-up room, for the memory's tests."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from support.room import thing

MUG, OTHER_MUG, APPLE = thing("mug", 3, 0.5), thing("mug", 3, -0.5), thing("apple", 3.2, 1.2)
THERE = [(0.5, 0, 0), (1, -0.3, 0.15), (1.5, 0.2, 0)]
AGAIN = [(0.8, 0.5, -0.1), (1.3, 0.7, -0.25)]
AWAY = [(1, 0, math.pi)] * 11
DAY_NS = 86_400 * 10**9


def only(objects):
    assert len(objects) == 1, objects
    return objects[0]


def jumped(x, y, degrees):
    jump = np.eye(4)
    jump[:3, :3], jump[:2, 3] = Rotation.from_euler("z", degrees, degrees=True).as_matrix(), (x, y)
    return jump


def on_disk(path):
    return b"".join(each.read_bytes() for each in path.parent.glob(f"{path.name}*"))


def views(finder):
    file = finder.memory().file
    return list(map(file.view, file.viewpoints()))
