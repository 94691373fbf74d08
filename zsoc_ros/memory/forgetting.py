"""Erasing an object: its row, and its part of every picture and depth that shows it."""

from dataclasses import replace

import numpy as np

from zsoc_ros.core.arrays import Doubles
from zsoc_ros.core.boxes import Box, Region, crop_region, turned_box
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.geometry.depth import moved
from zsoc_ros.memory.file import KnownObject, MemoryFile
from zsoc_ros.memory.views import View, Viewpoint

# Its size is of the side that was seen, and the poses are a little off.
_MARGIN_M = 0.08
_GRID = np.mgrid[-4:5, -4:5, -4:5].reshape(3, -1).T / 8
_GREY = 128


def forget_objects(file: MemoryFile, ids: list[str]) -> int:
    """Return how many views were changed. After an error, none was."""
    known = {str(key): it for key, it in file.objects().items()}
    if unknown := [key for key in ids if key not in known]:
        raise ZsocError(f"no object has the id {unknown[0][:40]!r}; take the ids from a recall")
    changed = set()
    with file.erasing():
        for key in dict.fromkeys(ids):
            changed |= {at.id for at in file.viewpoints() if _erase(file, known[key], at)}
            file.erase_object(int(key))
    return len(changed)


def _erase(file: MemoryFile, known: KnownObject, at: Viewpoint) -> bool:
    own = known.placed.position + _GRID * np.add(known.placed.size, 2 * _MARGIN_M)
    points = np.concatenate(
        [moved(own, it) for it in file.jumps().corrections(known.epoch, at.epoch)]
    )
    is_in_view = np.isfinite(at.lens.pixels(moved(points, np.linalg.inv(at.pose)))).any()
    if not is_in_view or (view := file.view(at)) is None or not (region := _region(view, points)):
        return False
    rgb, depth_m = view.rgb.copy(), view.depth_m.copy()
    rgb[region.slices] = _GREY
    (top, bottom), (left, right) = view.cells(np.reshape(region, (2, 2)))
    depth_m[top : bottom + 1, left : right + 1] = np.nan
    upright = turned_box(Box(*region), at.lens.quarter_turns, *at.lens.size)
    detections = {model: it.outside(upright) for model, it in file.detections_of(at).items()}
    file.replace_view(replace(view, rgb=rgb, depth_m=depth_m), detections)
    return True


def _region(view: View, points: Doubles) -> Region | None:
    """Return None if a wall, say, hides all of it."""
    found = view.compare(points)
    is_in_view = np.isfinite(found.pixels[:, 0])
    if found.is_hidden[is_in_view].all():
        return None
    box = Box(*found.pixels[is_in_view].min(axis=0), *found.pixels[is_in_view].max(axis=0))
    # What is partly out of view reaches the picture's edge, between two points of the grid.
    spare = 0 if is_in_view.all() else max(box.width, box.height, 40) / 4
    return crop_region(box.grown(spare, spare), *view.at.lens.size)
