"""The page of `zsoc recall`: the memory from above, and each object's best picture."""

import math
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from scipy.ndimage import distance_transform_edt

from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.evaluation.page import figure_uri, plotting, thumbnail_uri, write_page
from zsoc_ros.memory.answers import Answer, RememberedObject
from zsoc_ros.memory.file import MemoryFile
from zsoc_ros.memory.views import Viewpoint

_MOST_VIEWS, _MOST_POINTS = 400, 1_500_000
_SIDE_PX, _LEAST_CELL_M, _GAP_M = 900, 0.025, 0.3
# Far depth is noisy, and a ceiling would cover the room.
_FARTHEST_M, _ABOVE_THE_CAMERA_M = 5.0, 0.8
_PRESENT, _GONE, _PATH = "#0a8f3c", "#c62828", "#1565c0"
# A stamp before this is of a simulator's clock, or counts from the robot's start.
_YEAR_2000_S = 946_684_800


def write_map_page(path: Path, file: MemoryFile, labels: Sequence[str], answer: Answer) -> None:
    viewpoints = file.viewpoints()
    with plotting(8, 6) as figure:
        axes = figure.subplots()
        if viewpoints:
            _draw_scene(axes, file, viewpoints)
            _draw_path(axes, viewpoints)
        for found in answer:
            _draw_object(axes, found)
        axes.set(aspect="equal", xlabel=f"x in {file.frame}, m", ylabel="y, m")
        plan = figure_uri(figure)
    write_page(
        path,
        "memory.html",
        name=file.path.name,
        view_count=len(viewpoints),
        plan=plan,
        objects=[
            (it, it.picture is not None and thumbnail_uri(it.picture, 240), _when(it.last_seen_ns))
            for it in (*answer, *answer.maybe)
        ],
        maybe=answer.maybe,
        unseen=[it for it in labels if all(found.label != it for found in answer + answer.maybe)],
    )
    # It shows the rooms, as the memory does.
    path.chmod(0o600)


def _draw_scene(axes: Axes, file: MemoryFile, viewpoints: Sequence[Viewpoint]) -> None:
    """Each cell takes the colour of the highest point over it."""
    some = viewpoints[:: math.ceil(len(viewpoints) / _MOST_VIEWS)]
    parts = [np.zeros((0, 6))]
    for view in filter(None, map(file.view, some)):
        is_low = view.points[..., 2] < view.at.position[2] + _ABOVE_THE_CAMERA_M
        rows = np.dstack([view.points, view.colours])[is_low & (view.depth_m < _FARTHEST_M)]
        parts.append(rows[:: len(rows) * len(some) // _MOST_POINTS + 1])
    if not len(rows := np.concatenate(parts)):
        return
    rows = rows[np.argsort(rows[:, 2])]
    low, high = rows[:, :2].min(axis=0), rows[:, :2].max(axis=0)
    cell_m = max((high - low).max() / _SIDE_PX, _LEAST_CELL_M)
    xs, ys = ((rows[:, :2] - low) / cell_m).astype(int).T
    picture = np.full((ys.max() + 1, xs.max() + 1, 3), 255, np.uint8)
    picture[ys, xs] = rows[:, 3:]
    # A floor that is seen at a low angle comes out in stripes.
    is_seen = np.zeros(picture.shape[:2], np.uint8)
    is_seen[ys, xs] = 1
    gap = np.ones((2 * round(_GAP_M / cell_m / 2) + 1,) * 2, np.uint8)
    nearest = tuple(distance_transform_edt(is_seen == 0, return_indices=True)[1])
    is_filled = cv2.morphologyEx(is_seen, cv2.MORPH_CLOSE, gap) > 0
    picture[is_filled] = picture[nearest][is_filled]
    axes.imshow(picture, origin="lower", extent=(low[0], high[0], low[1], high[1]), alpha=0.8)


def _draw_path(axes: Axes, viewpoints: Sequence[Viewpoint]) -> None:
    xs, ys, _ = np.transpose([at.position for at in viewpoints])
    axes.plot(xs, ys, ".-", color=_PATH, linewidth=1, markersize=4)


def _draw_object(axes: Axes, found: RememberedObject) -> None:
    assert found.position, "only a maybe has no place"
    assert found.size
    (x, y, _), (width, depth, _) = found.position, found.size
    colour = _PRESENT if found.present else _GONE
    corner = x - width / 2, y - depth / 2
    axes.add_patch(Rectangle(corner, width, depth, fill=False, edgecolor=colour, linewidth=2))
    axes.annotate(
        f"{found.id} {found.label}",
        (x, y + depth / 2),
        (0, 5),
        textcoords="offset points",
        ha="center",
        color="white",
        bbox={"facecolor": colour, "edgecolor": "none", "pad": 1.5},
    )
    if found.approach and found.present:
        start, yaw = found.approach[:2], found.approach.yaw
        step = 0.2 * math.cos(yaw), 0.2 * math.sin(yaw)
        axes.arrow(*start, *step, width=0.025, color=colour)


def _when(stamp_ns: int) -> str:
    seconds = stamp_ns / NS_PER_S
    if seconds < _YEAR_2000_S:
        return f"{seconds:.1f} s"
    return f"{datetime.fromtimestamp(seconds, timezone.utc):%Y-%m-%d %H:%M:%S} UTC"
