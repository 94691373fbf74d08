"""A depth image in metres, and as the colour camera would have seen it."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from zsoc_ros.core.arrays import Doubles, Floats
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.geometry.cameras import Camera, same_shape

_MILLIMETRE = 0.001
_SATURATED = 2**16 - 1
# No depth camera measures a whole view nearer than this, or with nothing nearer than that.
_LEAST_M, _MOST_M = 0.05, 200.0
# A view with nothing nearer is in another unit, unless the camera has also seen nearer things.
_ODD_M = 30.0

_MOST_POINTS = 320_000
# Cells this much wider than the depth's pixels leave no cracks for the background to show through.
_CELL_PX = 1.3
_WIDEST_RAY = 4.0
_MOST_CELLS = 1500
# A cloud has no pixels. This many across the image are finer than a lidar's beams.
_CLOUD_PX = 400


class DepthUnits:
    """One camera's unit. REP 118 has floats in metres, but some drivers send their raw counts."""

    def __init__(self, depth_scale: float) -> None:
        self._scale = depth_scale
        self._has_seen_metres = self._has_seen_near = False

    def in_metres(self, pixels: np.ndarray) -> tuple[Floats, str]:
        """Return the depth, NaN where unknown, and a caution. Refuse what cannot be a view."""
        with np.errstate(over="ignore", invalid="ignore"):
            depth = pixels.astype(np.float32)
        depth[~(np.isfinite(depth) & (depth > 0)) | (depth == _SATURATED)] = np.nan
        known = depth[np.isfinite(depth)]
        if not len(known):
            raise ZsocError(
                "the depth is empty: every pixel is zero or invalid; check the sensor and its range"
            )
        near, far = np.percentile(known[:: len(known) // 5000 + 1], [2, 98])
        scale, caution = self._float_unit(near) if pixels.dtype.kind == "f" else (self._scale, "")
        fix = "set depth_scale to the metres in one of its units"
        if far * scale < _LEAST_M:
            raise ZsocError(f"all of the depth is under {_LEAST_M:g} m; {fix}")
        self._has_seen_near |= bool(near * scale <= _ODD_M)
        is_known = self._has_seen_near or self._scale != _MILLIMETRE
        for most_m in (_MOST_M,) if is_known else (_MOST_M, _ODD_M):
            if near * scale > most_m:
                raise ZsocError(f"all of the depth is over {most_m:g} m; {fix}")
        depth *= scale
        return depth, caution

    def _float_unit(self, near: float) -> tuple[float, str]:
        # Once it has been in metres, a far view is a simulator's sky and not another unit.
        self._has_seen_metres |= bool(near <= _ODD_M)
        is_chosen = self._scale != _MILLIMETRE
        if self._has_seen_metres or not (is_chosen or near > _MOST_M):
            return 1.0, ""
        caution = "the float depth is too large for metres, and is taken as millimetres"
        return self._scale, "" if is_chosen else f"{caution}; publish metres, or set depth_scale"


def check_same_view(depth: np.ndarray, width: int, height: int) -> None:
    if not same_shape((depth.shape[1], depth.shape[0]), (width, height)):
        raise ZsocError(
            f"the depth is {depth.shape[1]}x{depth.shape[0]} and the image {width}x{height}, "
            "which is another view; use depth that is aligned to the image"
        )


class Sensor(NamedTuple):
    """A camera, with the size of its pictures."""

    camera: Camera
    size: tuple[int, int]

    def rays(self, columns: int, rows: int) -> Doubles:
        """Return the rays through the middles of an even grid's cells, as rows x columns x 2."""
        xs, ys = ((np.arange(count) + 0.5) / count for count in (columns, rows))
        points = np.stack(np.meshgrid(xs, ys), axis=2).reshape(-1, 2) * self.size
        return self.camera.rays(points).reshape(rows, columns, 2)

    def outline(self) -> Doubles:
        """A few rays, which tell one lens from another."""
        return self.rays(5, 5)


def moved(points: np.ndarray, pose: np.ndarray) -> Doubles:
    # @ would wake BLAS's threads, which then spin on the networks' cores.
    rows = np.asarray(points, np.float64).reshape(-1, 1, 3)
    rows = np.asarray(cv2.transform(rows, pose[:3]), np.float64) if len(rows) else rows
    return rows.reshape(points.shape)


def is_one_place(pose: Doubles) -> bool:
    """Whether a transform is too small to move a pixel."""
    return bool(np.allclose(pose, np.eye(4), atol=0.002))


def is_one_lens(first: Sensor, second: Sensor) -> bool:
    return bool(np.allclose(first.outline(), second.outline(), atol=0.003))


class Registration:
    """Moves depth from its own sensor to the image's, as depth_image_proc's register does.

    The points fall on a plain pinhole grid, in which the image's rays are then looked up. So only
    `Camera.rays` is needed, whatever the distortion of either lens.
    """

    def __init__(self, depth: Sensor | None, image: Sensor) -> None:
        """Without a sensor of the depth's own, it takes clouds."""
        self._depth, self._image = depth, image
        focal_px = image.camera.focal_px * min(_CLOUD_PX / max(image.size), 1)
        if depth:
            self._step = step = math.ceil(math.sqrt(math.prod(depth.size) / _MOST_POINTS))
            rows, columns = np.mgrid[: depth.size[1] : step, : depth.size[0] : step]
            rays = depth.camera.rays(np.stack([columns.ravel(), rows.ravel()], axis=1) + 0.5)
            self._depth_rays = np.c_[rays, np.ones(len(rays))].astype(np.float32)
            focal_px = depth.camera.focal_px / step

        share = min(focal_px / image.camera.focal_px, 1)
        rays = image.rays(*(max(round(side * share), 1) for side in image.size))
        is_ahead = (np.abs(rays) < _WIDEST_RAY).all(axis=2)
        self._corner = rays[is_ahead].min(axis=0, initial=0)
        span = rays[is_ahead].max(axis=0, initial=0) - self._corner
        self._cell = max(_CELL_PX / focal_px, span.max() / _MOST_CELLS)
        self._columns, self._rows = (span // self._cell).astype(int) + 2
        self._image_cells = self._cells(rays[..., 0], rays[..., 1])

    def fits(self, depth: Sensor | None, image: Sensor) -> bool:
        """Making one takes longer than using it, so it is kept while the lenses stay."""
        return all(
            own.size == new.size and is_one_lens(own, new) if own and new else own is new
            for own, new in ((self._depth, depth), (self._image, image))
        )

    def of_depth(self, depth_m: Floats, depth_to_image: Doubles) -> Floats:
        points = self._depth_rays * depth_m[:: self._step, :: self._step].reshape(-1, 1)
        return self.of_points(points, depth_to_image)

    def of_points(self, points: Floats, points_to_image: Doubles) -> Floats:
        """Where two points meet, the nearer one hides the other."""
        pose = points_to_image.astype(np.float32)
        x, y, z = pose[:3, :3] @ points.T + pose[:3, 3:]
        seen = z > 0
        nearest_m = np.full(self._rows * self._columns + 1, np.inf, np.float32)
        np.minimum.at(nearest_m, self._cells(x[seen] / z[seen], y[seen] / z[seen]), z[seen])
        nearest_m[-1] = np.inf
        if np.isinf(nearest_m).all():
            raise ZsocError("no depth lies in the image's view; check tf between the two sensors")
        nearest_m[np.isinf(nearest_m)] = np.nan
        return np.asarray(nearest_m[self._image_cells])

    def _cells(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Rays outside the grid get -1, which is a cell to spare."""
        column = np.floor((x - self._corner[0]) / self._cell)
        row = np.floor((y - self._corner[1]) / self._cell)
        is_inside = (column >= 0) & (column < self._columns) & (row >= 0) & (row < self._rows)
        return np.where(is_inside, row * self._columns + column, -1).astype(np.intp)
