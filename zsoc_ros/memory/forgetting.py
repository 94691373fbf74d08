"""Erasing an object: its row, and its own pixels in every picture and depth that shows it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import unit
from zsoc_ros.geometry.depth import moved
from zsoc_ros.memory.corrections import corrected, forget_names
from zsoc_ros.memory.file import MemoryFile
from zsoc_ros.memory.object_table import Picture
from zsoc_ros.memory.objects import SLACK_M, MapObject
from zsoc_ros.memory.views import View

_MARGIN_M = 0.05
_GREY = 128
# Another object's crop is dropped once this much of its box is grey: it showed a part or a double.
_MOSTLY = 0.5


def forget(file: MemoryFile, ids: Sequence[str] = (), *, everything: bool = False) -> str:
    """Return what was done, in words. After an error, nothing was."""
    if everything:
        file.erase_everything()
        return "erased everything"
    table, changed, parts = file.objects, set(), set()
    keys = dict.fromkeys(map(table.checked_id, ids))
    with file.erasing():
        keys |= dict.fromkeys(sorted(forget_names(file.db, keys)))
        wholes = sorted({*keys, *(part for key in keys for part in table.parts(key))})
        doomed = [(table.get(it), list(table.pictures(it))) for it in wholes]
        for key in wholes:
            table.delete(key)
        for eraser in [_Eraser(file, found, pictures) for found, pictures in doomed if found]:
            changed |= eraser.erase_from_views()
            parts |= eraser.erase_from_crops()
    done = f"erased {', '.join(map(str, keys))} from {len(changed)} views"
    others = ", ".join(map(str, sorted(parts.union(wholes).difference(keys))))
    return f"{done}, with what seemed parts of it: {others}" if others else done


class _Volume(NamedTuple):
    middle: np.ndarray
    size: np.ndarray
    epoch: int


class _Eraser:
    def __init__(self, file: MemoryFile, found: MapObject, pictures: list[Picture]) -> None:
        self._file, self._found, self._jumps = file, found, file.jumps()
        self._own, others = found.summary(), file.objects.summaries()
        self._volumes = [
            _Volume(self._own["position"], self._own["size"], found.epoch),
            *filter(None, map(_shown_in, pictures)),
        ]
        last = self._own["last"]
        self._last_pose = at.pose if (at := file.viewpoint(int(last["view"]))) else None
        self._is_carried = file.has_ridden(found)
        # What stood in its place before it came, or after it went, is no part of it.
        went_ns = np.inf if found.is_present else last["time_ns"]
        is_over = ~others["state"]["present"]
        is_earlier = is_over & (others["last"]["time_ns"] < self._own["first"]["time_ns"])
        self._successors = set(others["id"][is_earlier | (others["first"]["time_ns"] > went_ns)])
        offsets = np.abs(others["position"] - self._own["position"])
        is_near = (offsets < (others["size"] + self._own["size"]) / 2 + SLACK_M).all(axis=1)
        # Only people can tell a mug in a shelf from a person's face, by having asked for it.
        is_known = np.isin(others["id"], [*file.objects.answered(), *corrected(file.db)])
        is_known &= ~np.isin(others["id"], [*self._successors])
        self._contents = others[is_near & is_known & (others["span_m"] < self._own["span_m"] / 2)]
        # What stands on it or beside it stays, if it is not far larger and sticks out.
        self._neighbours = others[
            is_near
            & (offsets > self._own["size"] / 2).any(axis=1)
            & (others["span_m"] < 1.5 * self._own["span_m"])
        ]

    def erase_from_views(self) -> set[int]:
        changed = set()
        for at in self._file.viewpoints():
            if not (self._may_show(at.epoch, at.pose) and self._may_be_there(at.time_ns)):
                continue
            if (view := self._file.view(at)) is None:
                self._file.drop_view(at.id)  # What is whole of a damaged one may show it.
            elif (cells := self._cells(view)).any():
                self._file.replace_view(_painted(view, cells))
                changed.add(at.id)
        return changed

    def erase_from_crops(self) -> set[int]:
        """Return the objects that are left with none, and go too."""
        table, touched = self._file.objects, set()
        for crop, epoch, pose in table.crop_poses():
            if self._may_show(epoch, pose) and (picture := table.picture(crop)):
                at, cells = picture.part.at, self._cells(picture.part)
                if picture.object in self._contents["id"]:
                    cells &= ~at.lens.cells_in(picture.box)
                if not (cells.any() and self._may_be_there(at.time_ns)):
                    continue
                touched.add(picture.object)
                inside = cells[at.lens.cells_in(picture.box)]
                if inside.sum() >= _MOSTLY * len(inside):
                    if picture.object not in self._successors:
                        table.delete_crop(crop)
                else:
                    table.replace_picture(picture._replace(part=_painted(picture.part, cells)))
        others = list(filter(None, map(table.get, touched)))
        for other in others:
            if other.crops:
                table.put(other)
            else:
                table.delete(other.id or 0)
        return {it.id or 0 for it in others if not it.crops}

    def _may_be_there(self, time_ns: int) -> bool:
        told = self._found.history[self._found.history["time_ns"] <= time_ns]
        return not len(told) or bool(told[-1]["present"])

    def _may_show(self, epoch: int, pose: np.ndarray) -> bool:
        if self._is_carried:
            return True
        places = self._jumps.places(self._own["position"], self._found.epoch, epoch)
        return not (moved(places, np.linalg.inv(pose))[:, 2] < -self._own["length_m"]).all()

    def _cells(self, view: View) -> NDArray[np.bool_]:
        """Those whose depth lies in the object, and those without depth that look towards it."""
        sightings, lens = self._found.sightings, view.at.lens
        here = sightings[sightings["view"] == view.at.id]
        rays = unit(lens.rays @ view.at.pose[:3, :3].T)
        cells, is_blank = np.zeros(view.depth_m.shape, bool), np.isnan(view.depth_m)
        for row in here:
            is_boxed = np.linalg.norm(rays - row["ray"], axis=2) < np.hypot(*row["angles"]) / 2
            cells |= is_boxed & (is_blank | np.isnan(row["position"][0]))
        boxed = (_Volume(it["position"], it["size"], self._found.epoch) for it in here)
        # Where it was seen since a jump, there is no need to allow for all that the jump could do.
        volumes = [it for it in self._volumes if it.epoch == view.at.epoch] or self._volumes
        for middle, size, epoch in (*volumes, *boxed):
            corrections = [*self._jumps.corrections(view.at.epoch, epoch)]
            if self._is_carried and self._last_pose is not None:
                corrections.append(self._last_pose @ np.linalg.inv(view.at.pose))
            for correction in corrections:
                range_m = np.linalg.norm(middle - moved(view.at.position, correction))
                guessed = view.at.position + range_m * rays
                points = moved(np.where(is_blank[..., None], guessed, view.points), correction)
                is_in = _inside(points, middle, size + 2 * _MARGIN_M)
                if is_in.any():
                    is_own = _inside(points, self._own["position"], self._own["size"])
                    for other in self._neighbours:
                        is_in &= is_own | ~_inside(points, other["position"], other["size"])
                    for other in self._contents:
                        is_in &= ~_inside(points, other["position"], other["size"] + _MARGIN_M)
                    cells |= is_in
        return cv2.dilate(cells.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0


def _shown_in(picture: Picture) -> _Volume | None:
    """Its stored size is that of its front. This takes in its sides, if it is as deep as wide."""
    part, box = picture.part, picture.box
    cells = part.at.lens.cells_in(box) & np.isfinite(part.depth_m)
    if not cells.any():
        return None
    behind_m = part.depth_m - (front_m := np.median(part.depth_m[cells]))
    side_m = min(box.width, box.height) * front_m / part.at.lens.camera.focal_px
    if not len(points := part.points[cells & (np.abs(behind_m) <= side_m)]):
        return None
    return _Volume((points.min(0) + points.max(0)) / 2, np.ptp(points, axis=0), part.at.epoch)


def _inside(points: np.ndarray, middle: np.ndarray, size: np.ndarray) -> NDArray[np.bool_]:
    return np.asarray((np.abs(points - middle) <= size / 2).all(axis=2))


def _painted(view: View, cells: NDArray[np.bool_]) -> View:
    pixels = cv2.resize(cells.astype(np.float32), view.at.lens.size) > 0
    rgb = np.where(pixels[..., None], np.uint8(_GREY), view.rgb)
    return replace(view, rgb=rgb, depth_m=np.where(cells, np.float32(np.nan), view.depth_m))
