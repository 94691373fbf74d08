"""The demo's two patrols, through a made-up room whose things are photos on blocks."""

import time
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial.transform import Rotation

from zsoc_ros.core.arrays import Doubles
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.geometry.rooms import write_rooms
from zsoc_ros.settings import Settings, without_targets
from zsoc_ros.sources.made_up import Block, cast
from zsoc_ros.sources.pictures import read_picture
from zsoc_ros.support.progress import progress

if TYPE_CHECKING:
    from zsoc_ros.perception.finder import Finder

_SIZE_PX, _CAMERA_HEIGHT_M = (640, 480), 0.6
_CAMERA = np.array([[480.0, 0, 320], [0, 480, 240], [0, 0, 1]])
_WALLS = Block((3.5, 2.5, 1.3), (7.0, 5.0, 2.6), (226, 222, 212))
_FURNITURE = (
    Block((2.0, 2.5, 0.0), (4.0, 5.0, 0.02), (196, 164, 124)),
    Block((5.5, 2.5, 0.0), (3.0, 5.0, 0.02), (160, 163, 166)),
    Block((4.0, 0.8, 1.3), (0.1, 1.6, 2.6), (206, 202, 192)),
    Block((4.0, 4.2, 1.3), (0.1, 1.6, 2.6), (206, 202, 192)),
    Block((2.0, 2.5, 0.01), (2.4, 1.6, 0.02), (120, 145, 175)),
    Block((2.0, 0.45, 0.12), (1.8, 0.8, 0.24), (96, 122, 104)),
    Block((5.6, 4.65, 0.12), (1.4, 0.6, 0.24), (172, 138, 92)),
    Block((2.0, 4.6, 0.15), (1.6, 0.7, 0.3), (130, 90, 60)),
)
_ROOMS = {
    "living room": [(0, 0), (4, 0), (4, 5), (0, 5)],
    "garage": [(4, 0), (7, 0), (7, 5), (4, 5)],
}
# x, y and the heading in degrees.
_ROUTE = (
    *((0.6, 2.4, 0), (1.4, 2.1, -70), (2.1, 1.9, -95), (2.3, 3.1, 100), (1.7, 3.3, 75)),
    *((4.4, 2.5, 0), (5.1, 2.2, 5), (5.2, 2.9, 70), (5.7, 3.2, 95), (5.4, 2.8, -85)),
)
_DAY_NS = 86_400 * NS_PER_S


def sample_path(package: str, name: str) -> Path | None:
    """Return where a dependency keeps one of its pictures, if it is installed."""
    spec = find_spec(package)
    return Path(spec.origin).parent / name if spec and spec.origin else None


def remember_a_patrol(settings: Settings, file: Path) -> "Finder":
    """Yesterday's and today's, in place of those of an earlier demo."""
    from zsoc_ros.perception.finder import Finder

    frames = [*_patrols(time.time_ns())]
    for suffix in ("", "-wal", "-shm"):
        Path(f"{file}{suffix}").unlink(missing_ok=True)
    settings = replace(settings, memory_file=str(file), target_frame="map", rooms_file="")
    finder = Finder(without_targets(settings))
    if (path := finder.rooms_file.path) and not path.exists():
        write_rooms(path, _ROOMS)
    pixels = np.dstack(np.meshgrid(*map(range, _SIZE_PX), 1))
    rays, stream = pixels @ np.linalg.inv(_CAMERA).T, finder.stream()
    for stamp_ns, things, pose in progress(frames, "Frames", len(frames)):
        rgb, depth_m = cast(_WALLS, (*_FURNITURE, *things), pose, rays)
        stream.update(rgb, stamp_ns, depth=depth_m, camera=_CAMERA, pose=pose)
    finder.memory().catch_up()
    return finder


def _patrols(now_ns: int) -> Iterator[tuple[int, list[Block], Doubles]]:
    """Overnight the cat goes to the garage, and someone puts a coffee on the table."""
    motorcycle = _photo("motorcycle_left.png", (6.9, 2.4, 0.55), (0.04, 1.48, 1.0))
    coffee = _photo("coffee.png", (2.0, 4.35, 0.45), (0.45, 0.04, 0.3))
    cat = _photo("chelsea.png", (2.0, 0.6, 0.5), (0.75, 0.04, 0.5))
    moved_cat = cat._replace(centre=(5.6, 4.5, 0.5))
    # No robot drives the very same way twice.
    days = (_DAY_NS, 0.0, [motorcycle, cat]), (0, 0.15, [motorcycle, moved_cat, coffee])
    for age_ns, drift_m, things in days:
        for number, (x, y, heading) in enumerate(_ROUTE, start=-len(_ROUTE)):
            stamp_ns = now_ns - age_ns + 2 * number * NS_PER_S
            yield stamp_ns, things, _camera_pose(x + drift_m, y, heading)


def _photo(
    name: str, centre: tuple[float, float, float], size: tuple[float, float, float]
) -> Block:
    if not (path := sample_path("skimage", f"data/{name}")):
        raise ZsocError("the demo's patrol needs scikit-image's photos; start it with ./run demo")
    return Block(centre, size, read_picture(path))


def _camera_pose(x: float, y: float, heading: float) -> Doubles:
    """Of the optical frame, which looks a little down."""
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("ZX", (heading - 90, -100), degrees=True).as_matrix()
    pose[:3, 3] = x, y, _CAMERA_HEIGHT_M
    return pose
