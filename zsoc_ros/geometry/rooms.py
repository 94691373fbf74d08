"""Rooms, which are named polygons on the map's floor, and the file that holds them."""

import logging
import math
import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml
from numpy.typing import ArrayLike, NDArray

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import clean_label, plain
from zsoc_ros.support.files import TextLoader, load_yaml, pop_typed_version, write_text

FORMAT_VERSION = 1
MAX_ROOMS, MAX_CORNERS = 1000, 1000
_LEAST_AREA_M2, _FARTHEST_M = 1e-4, 1e8
_EXAMPLE = "kitchen: [[0, 0], [4, 0], [4, 3], [0, 3]]"

Polygon = NDArray[np.float64]
"""Corners x 2, in metres."""

log = logging.getLogger(__name__)


class Rooms:
    """Immutable. Names are compared as labels are, so 'Living_Room' is the 'living room'."""

    def __init__(self, polygons: Mapping[str, ArrayLike] | None = None, source: str = "") -> None:
        """`source` is the file, for messages."""
        self.polygons, self._source = _checked_polygons((polygons or {}).items()), source
        self._smallest_first = sorted(self.polygons.items(), key=lambda it: _area_m2(it[1]))

    def at(self, position: Sequence[float] | NDArray[Any] | None) -> str:
        """Return the room, or "" outside all. Where rooms overlap, it is the smallest."""
        if position is None or not all(map(math.isfinite, position[:2])):
            return ""
        for name, corners in self._smallest_first:
            if cv2.pointPolygonTest(_seen_from(corners, position[:2]), (0, 0), False) >= 0:
                return name
        return ""

    def named(self, name: str) -> str:
        """Return the room's name as the file spells it, or "" if there is no such room."""
        return next((it for it in self.polygons if plain(it) == plain(name)), "")

    def checked(self, name: str) -> str:
        """As `named`, but a room that does not exist is refused. No name gives no name."""
        if name == "":
            return ""
        name = clean_label(name, "room")
        if not (found := self.named(name)):
            raise ZsocError(f"there is no room '{name}'; {self.listing}")
        return found

    @property
    def listing(self) -> str:
        """Ends a refusal."""
        if self.polygons:
            return f"the rooms are: {', '.join(self.polygons)}"
        return (
            f"{self._source} has no rooms yet" if self._source else "set rooms_file to name rooms"
        )


class RoomsFile:
    """Follows the file as it changes. It need not exist yet, since the console may make it."""

    def __init__(self, name: str, memory_file: str = "") -> None:
        """Without a name, it lies beside the memory. Without either, there are never any rooms."""
        self.path = Path(name or memory_file).expanduser() if name or memory_file else None
        if self.path and not name:
            self.path = self.path.parent / f"{self.path.stem}.rooms.yaml"
        self._lock, self._state = threading.Lock(), self._file_state()
        if name and self._state is None:
            log.warning("%s does not exist, so there are no rooms until it does", name)
        self._rooms = read_rooms(self.path) if self.path and self._state else Rooms(source=name)
        self.fault = ""
        """Why the file cannot be read now. The rooms are then as they last were."""

    def rooms(self) -> Rooms:
        with self._lock:
            if self.path and (state := self._file_state()) != self._state:
                self._state = state
                try:
                    self._rooms, self.fault = read_rooms(self.path), ""
                except ZsocError as error:
                    self.fault = f"the rooms stay as they were, since {error}"
                    log.error("%s", self.fault)
            return self._rooms

    def _file_state(self) -> tuple[int, ...] | None:
        try:
            status = self.path.stat() if self.path else None
        except OSError:
            return None
        return status and (status.st_ino, status.st_size, status.st_ctime_ns)


def read_rooms(path: Path) -> Rooms:
    """The rooms stand under `rooms:`, or by themselves."""
    document = load_yaml(path, TextLoader) or {}
    if isinstance(document, dict):
        pop_typed_version(document, path, newest=FORMAT_VERSION)
        if [it.lower() for it in document] == ["rooms"]:
            document = document.popitem()[1] or {}
    if not isinstance(document, dict):
        raise ZsocError(f"{path} should hold a line for each room, such as '{_EXAMPLE}'")
    try:
        return Rooms(document, str(path))
    except ZsocError as error:
        raise ZsocError(f"{path}: {error}") from error


def write_rooms(path: Path, polygons: Mapping[str, ArrayLike]) -> None:
    """What could not be read back is refused, and the file then stays as it was."""
    rooms = {name: it.round(4).tolist() for name, it in Rooms(polygons).polygons.items()}
    document = {"format_version": FORMAT_VERSION, "rooms": rooms}
    text = yaml.safe_dump(document, default_flow_style=None, sort_keys=False, allow_unicode=True)
    write_text(path.resolve(), text)


def _checked_polygons(given: Iterable[tuple[str, ArrayLike]]) -> dict[str, Polygon]:
    by_plain_name: dict[str, tuple[str, Polygon]] = {}
    for text, corners in given:
        name = clean_label(text, "room's name")
        if plain(name) in by_plain_name:
            raise ZsocError(f"room '{name}' is there twice; give each room a name of its own")
        if len(by_plain_name) == MAX_ROOMS:
            raise ZsocError(f"there are over {MAX_ROOMS} rooms; keep fewer")
        by_plain_name[plain(name)] = name, _checked_polygon(name, corners)
    return dict(by_plain_name.values())


def _checked_polygon(name: str, given: ArrayLike) -> Polygon:
    try:
        corners = np.array(given, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        corners = np.empty(0)
    if corners.shape[1:] != (2,) or not (np.abs(corners) < _FARTHEST_M).all():
        raise ZsocError(
            f"room '{name}' must be a list of corners, each with x and y in metres, as in "
            f"'{_EXAMPLE}'; write decimals with a point"
        )
    if not 3 <= len(corners) <= MAX_CORNERS:
        raise ZsocError(f"room '{name}' needs from 3 to {MAX_CORNERS} corners, not {len(corners)}")
    if _crosses_itself(corners) or _area_m2(corners) < _LEAST_AREA_M2:
        raise ZsocError(
            f"the outline of room '{name}' crosses itself or has no area; give its corners in "
            "their order along the walls"
        )
    corners.flags.writeable = False
    return corners


def _crosses_itself(corners: Polygon) -> bool:
    """Two walls cross if each has the other's ends on its two sides."""
    walls, offsets = np.roll(corners, -1, axis=0) - corners, corners - corners[:, None]
    sides = walls[:, None, 0] * offsets[..., 1] - walls[:, None, 1] * offsets[..., 0]
    parts = sides * np.roll(sides, -1, axis=1) < -1e-12
    return bool((parts & parts.T).any())


def _area_m2(corners: Polygon) -> float:
    return cv2.contourArea(_seen_from(corners, corners[0]))


def _seen_from(corners: Polygon, origin: ArrayLike) -> NDArray[np.float32]:
    """OpenCV takes float32, which is too coarse for a map in UTM coordinates."""
    return np.asarray(np.subtract(corners, origin), np.float32)
