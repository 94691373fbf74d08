"""A view: a frame as the memory keeps it, and how it lies in another."""

import json
import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Doubles, Floats, Rgb
from zsoc_ros.core.boxes import Box, clip_box
from zsoc_ros.core.frames import NS_PER_S, Base, Frame, Geometry
from zsoc_ros.geometry.cameras import Camera
from zsoc_ros.geometry.depth import Sensor, moved
from zsoc_ros.support.shrinking import as_jpeg, fitted, shrunk

_PICTURE_SIDE_PX, _DEPTH_SIDE_PX = 960, 200
# Of a part: it shows this share of its box's size around the box, and is no larger than this.
_PART_MARGIN, _PART_SIDE_PX, _PART_DEPTH_SIDE_PX = 0.4, 400, 48
_GIST_SIZE = 12, 9
_DEPTH_STEP_M = 0.004
# What the poses and the sensor may be off by, between two views.
_SLACK_M, _SLACK_SHARE, _SLACK_CELLS = 0.03, 0.02, 5
# In levels of 255.
_OTHER_SHADE, _OTHER_COLOUR = 10, 30
_LEAST_OVERLAP = 0.1
_YEAR_2000_NS = 946_684_800 * NS_PER_S


class Lens:
    """A camera's model and the size of its kept picture. Views share it by its text."""

    def __init__(self, text: str) -> None:
        self.text, fields = text, json.loads(text)
        self.size: tuple[int, int] = fields["size"][0], fields["size"][1]
        self.quarter_turns: int = fields["quarter_turns"]
        matrix, distortion, scale, offset = (
            np.array(fields[name], dtype=np.float64)
            for name in ("matrix", "distortion", "scale", "offset")
        )
        self.camera = Camera(matrix, distortion, fields["is_fisheye"], scale, offset)
        self.depth_size = fitted(self.size, fields.get("depth_side", _DEPTH_SIDE_PX))

    @cached_property
    def rays(self) -> Floats:
        """Through each cell of the depth, as rows x columns x 3."""
        rays = Sensor(self.camera, self.size).rays(*self.depth_size)
        return np.dstack([rays, np.ones(rays.shape[:2])]).astype(np.float32)

    @property
    def cells_at_1_m(self) -> float:
        return self.camera.focal_px * self.depth_size[0] / self.size[0]

    @cached_property
    def cell_pixels(self) -> Doubles:
        """The middle of each cell of the depth, as rows x columns x 2."""
        cells = np.dstack(np.meshgrid(*map(np.arange, self.depth_size)))
        return np.asarray((cells + 0.5) * self.size / self.depth_size)

    def cells_in(self, box: Box) -> NDArray[np.bool_]:
        return np.asarray(((self.cell_pixels >= box[:2]) & (self.cell_pixels <= box[2:])).all(2))

    @cached_property
    def widest_ray(self) -> float:
        return float(np.linalg.norm(self.rays, axis=2).max())

    def pixels(self, points: Doubles) -> Doubles:
        """From the optical frame to the picture. NaN for what is out of view."""
        pixels = self.camera.pixels(points)
        is_inside = ((pixels >= 0) & (pixels < self.size)).all(axis=1)
        is_inside &= np.linalg.norm(points, axis=1) <= 1.01 * self.widest_ray * points[:, 2]
        return np.where(is_inside[:, None], pixels, np.nan)


lens_of = lru_cache(maxsize=32)(Lens)


@lru_cache(maxsize=256)
def mount_of(text: str) -> tuple[Lens, Base | None]:
    """Read a `mount_text`. The views of a camera that turns still share one lens."""
    fields = json.loads(text)
    base = fields.pop("base", None)
    return lens_of(json.dumps(fields)), Base(*base) if base else None


class Viewpoint(NamedTuple):
    """All of a view but its pictures."""

    id: int
    """Views that were added later have higher ones."""
    stamp_ns: int
    time_ns: int
    """What views are ordered by: the stamp, moved on past any restart of the clock."""
    epoch: int
    """How often the map had jumped before."""
    pose: Doubles
    lens: Lens
    base: Base | None = None

    @property
    def mount_text(self) -> str:
        """The lens as JSON, with the base if it is known."""
        fields = json.loads(self.lens.text)
        return json.dumps(fields | {"base": self.base}) if self.base else self.lens.text

    @property
    def position(self) -> Doubles:
        return self.pose[:3, 3]

    def turn_to(self, other: "Viewpoint") -> float:
        """The angle between the two lines of sight, in degrees."""
        return math.degrees(math.acos(np.clip(self.pose[:3, 2] @ other.pose[:3, 2], -1, 1)))


class Comparison(NamedTuple):
    """What a view shows where some points should be. Each array has a row for each point."""

    pixels: Doubles
    """NaN for a point that is out of view."""
    is_known: NDArray[np.bool_]
    """In view, with a depth there."""
    is_hidden: NDArray[np.bool_]
    """Something stands before it."""
    is_missing: NDArray[np.bool_]
    """The camera sees through it."""


@dataclass(frozen=True, eq=False)
class View:
    at: Viewpoint
    rgb: Rgb
    depth_m: Floats

    @classmethod
    def of(cls, frame: Frame) -> "View | None":
        """Shrink a frame, if it has depth, a camera model and a pose."""
        depth_m, camera, pose = frame.geometry.depth_m, frame.geometry.camera, frame.geometry.pose
        if depth_m is None or pose is None or not isinstance(camera, Camera):
            return None
        size = fitted(frame.size, _PICTURE_SIDE_PX)
        fields = {
            "size": size,
            "quarter_turns": frame.quarter_turns,
            "matrix": camera.matrix.tolist(),
            "distortion": camera.distortion.tolist(),
            "is_fisheye": camera.is_fisheye,
            "scale": (np.divide(frame.size, size) * camera.scale).tolist(),
            "offset": np.asarray(camera.offset).tolist(),
        }
        lens = lens_of(json.dumps(fields))
        small_m = cv2.resize(depth_m, lens.depth_size, interpolation=cv2.INTER_NEAREST_EXACT)
        stamp_ns = frame.stamp_ns or 0
        at = Viewpoint(0, stamp_ns, stamp_ns, 0, pose, lens, frame.geometry.base)
        return cls(at, shrunk(frame.rgb, _PICTURE_SIDE_PX), np.asarray(small_m, np.float32))

    @classmethod
    def decoded(cls, at: Viewpoint, jpeg: bytes, png: bytes) -> "View":
        """Raises ValueError if they are damaged."""
        bgr = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
        steps = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)
        if bgr is None or steps is None or steps.shape[::-1] != at.lens.depth_size:
            raise ValueError("its pictures cannot be decoded")
        depth_m = np.where(steps > 0, steps * _DEPTH_STEP_M, np.nan).astype(np.float32)
        return cls(at, np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), np.uint8), depth_m)

    def encoded(self) -> tuple[bytes, bytes]:
        """Return the picture as JPEG and the depth as PNG."""
        steps = np.nan_to_num(self.depth_m / _DEPTH_STEP_M).round()
        steps[steps >= 2**16] = 0
        return as_jpeg(self.rgb), cv2.imencode(".png", steps.astype(np.uint16))[1].tobytes()

    def part(self, box: Box) -> tuple["View", Box]:
        """Return a box and its surroundings as a view of their own, and the box in that."""
        lens, margin = self.at.lens, _PART_MARGIN * math.sqrt(box.area)
        around = clip_box(box.grown(margin, margin), *lens.size) or Box(0, 0, *lens.size)
        start, end = np.floor(around[:2]).astype(int), np.ceil(around[2:]).astype(int)
        rgb = self.rgb[start[1] : end[1], start[0] : end[0]]
        size = fitted((rgb.shape[1], rgb.shape[0]), _PART_SIDE_PX)
        scale, camera = (end - start) / size, lens.camera
        own = {
            "size": size,
            "scale": (scale * np.asarray(camera.scale)).tolist(),
            "offset": (start * np.asarray(camera.scale) + np.asarray(camera.offset)).tolist(),
            "depth_side": min(max(size) // 2 + 1, _PART_DEPTH_SIDE_PX),
        }
        small = Lens(json.dumps(json.loads(lens.text) | own))
        depth_m = self.depth_m[self.cells(start + small.cell_pixels.reshape(-1, 2) * scale)]
        part = View(
            self.at._replace(lens=small, base=None),
            shrunk(rgb, _PART_SIDE_PX),
            depth_m.reshape(small.depth_size[::-1]),
        )
        return part, Box(*((np.reshape(box, (2, 2)) - start) / scale).ravel().tolist())

    @cached_property
    def frame(self) -> Frame:
        lens = self.at.lens
        geometry = Geometry(self.depth_m, lens.camera, self.at.pose, self.at.base)
        return Frame(self.rgb, self.at.stamp_ns, geometry, quarter_turns=lens.quarter_turns)

    @cached_property
    def points(self) -> Doubles:
        """Of each cell of the depth, in the map, as rows x columns x 3."""
        return moved(self.at.lens.rays * self.depth_m[..., None], self.at.pose)

    @cached_property
    def colours(self) -> Floats:
        """Of each cell of the depth."""
        cells = cv2.resize(self.rgb, self.at.lens.depth_size, interpolation=cv2.INTER_AREA)
        return cells.astype(np.float32)

    @property
    def gist(self) -> bytes:
        """A tiny grey picture, by which a place is recognised whatever its pose."""
        grey = cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY)
        return cv2.resize(grey, _GIST_SIZE, interpolation=cv2.INTER_AREA).tobytes()

    def cells(self, pixels: Doubles) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return the rows and columns of the depth. NaN gives the first cell."""
        lens = self.at.lens
        cells = np.nan_to_num(pixels * lens.depth_size / lens.size).astype(np.intp)
        columns, rows = cells.clip(0, np.subtract(lens.depth_size, 1)).T
        return rows, columns

    def compare(self, points: Doubles) -> Comparison:
        """Hold points of the map, one to a row, against the depth."""
        ahead = moved(points, np.linalg.inv(self.at.pose))
        pixels, z = self.at.lens.pixels(ahead), ahead[:, 2]
        cells, (nearest_m, farthest_m) = self.cells(pixels), self._depth_range
        is_known = np.isfinite(pixels[:, 0]) & np.isfinite(self.depth_m[cells])
        slack_m = _SLACK_M + _SLACK_SHARE * z
        is_hidden, is_missing = farthest_m[cells] < z - slack_m, nearest_m[cells] > z + slack_m
        return Comparison(pixels, is_known, is_known & is_hidden, is_known & is_missing)

    def agreement(self, other: "View", correction: Doubles) -> float:
        """Return the share of the other's scene, of what lies in view, that is as it was."""
        some = np.s_[::3, ::3]
        found = self.compare(moved(other.points[some].reshape(-1, 3), correction))
        if found.is_known.mean() < _LEAST_OVERLAP:
            return 0.0
        differs = found.is_hidden | found.is_missing
        differs |= self._differs(found, other.colours[some].reshape(-1, 3), _OTHER_SHADE)
        return float(1 - differs[found.is_known].mean())

    def lacks(self, other: "View") -> NDArray[np.bool_]:
        """Return the other's cells at which this view sees through to something else."""
        found = self.compare(other.points.reshape(-1, 3))
        differs = self._differs(found, other.colours.reshape(-1, 3), _OTHER_COLOUR)
        return np.asarray((found.is_missing & differs).reshape(other.depth_m.shape))

    def recoloured(self, other: "View") -> NDArray[np.bool_]:
        """Return the cells that differ from those of a view from about the same spot.

        They must differ both as they lie and as the poses have them, since either may be off.
        """
        colours = cv2.resize(other.colours, self.at.lens.depth_size)
        as_they_lie = self._off(np.s_[:], colours * _gain(self.colours, colours)) > _OTHER_COLOUR
        if not as_they_lie.any():
            return as_they_lie
        found = other.compare(self.points.reshape(-1, 3))
        as_posed = found.is_known & other._differs(
            found, self.colours.reshape(-1, 3), _OTHER_COLOUR
        )
        return np.asarray(as_they_lie & as_posed.reshape(as_they_lie.shape))

    def _differs(self, found: Comparison, colours: Floats, levels: float) -> NDArray[np.bool_]:
        known = found.is_known
        cells = self.cells(found.pixels)
        gain = _gain(self.colours[cells][known], colours[known]) if known.any() else 1.0
        return self._off(cells, gain * colours) > levels

    def _off(self, cells: Any, colours: np.ndarray) -> Floats:
        """How far each colour is from all of those around its cell."""
        darkest, brightest = (each[cells] for each in self._colour_range)
        return np.asarray(np.maximum(darkest - colours, colours.clip(0, 255) - brightest).max(-1))

    @cached_property
    def _colour_range(self) -> tuple[np.ndarray, np.ndarray]:
        around = np.ones((3, 3), np.uint8)
        return cv2.erode(self.colours, around), cv2.dilate(self.colours, around)

    @cached_property
    def _depth_range(self) -> tuple[np.ndarray, np.ndarray]:
        """Around each cell, so that an edge that is a little off counts for nothing."""
        around = np.ones((_SLACK_CELLS,) * 2, np.uint8)
        nearest_m = cv2.erode(np.nan_to_num(self.depth_m, nan=np.inf), around)
        return nearest_m, cv2.dilate(np.nan_to_num(self.depth_m), around)


def _gain(now: np.ndarray, then: np.ndarray) -> float:
    """What a change of exposure has done. The floor keeps black from making it wild."""
    return float(np.median((now[..., 1].ravel()[::7] + 10) / (then[..., 1].ravel()[::7] + 10)))


def is_a_date(stamp_ns: int) -> bool:
    """Else it is of a simulator's clock, or counts from the robot's start."""
    return stamp_ns >= _YEAR_2000_NS


def as_blob(matrix: Doubles) -> bytes:
    return matrix.astype("<f8").tobytes()


def as_matrix(blob: bytes) -> Doubles:
    """Raises ValueError if it is damaged."""
    matrix = np.frombuffer(blob, "<f8").reshape(4, 4)
    if not (np.isfinite(matrix).all() and abs(np.linalg.det(matrix)) > 0.5):
        raise ValueError("it is no pose")
    return matrix
