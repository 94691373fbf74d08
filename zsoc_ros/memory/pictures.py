"""An object's pictures, as people are shown them."""

import cv2
import numpy as np

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.boxes import Box, crop_region, turned_box
from zsoc_ros.memory.file import MemoryFile
from zsoc_ros.memory.object_table import Picture
from zsoc_ros.memory.views import View
from zsoc_ros.support.shrinking import shrunk

_CLOSE_UP_SIDE_PX, _SCENE_SIDE_PX = 320, 480
# Of the view's shorter side: a scene shows at least so much.
_LEAST_SCENE = 0.5
_OUTLINE = (255, 200, 0)


def close_up(picture: Picture) -> Rgb:
    box = picture.box
    return _cut(picture.part, box.grown(box.width / 8, box.height / 8), _CLOSE_UP_SIDE_PX)


def scene(file: MemoryFile, pictures: list[Picture]) -> Rgb | None:
    """Outline it in its surroundings. Once its views are dropped, only a margin of them is left."""
    for picture in pictures:
        if (at := file.viewpoint(picture.part.at.id)) and (view := file.view(at)):
            part, whole = picture.part.at.lens.camera, at.lens.camera
            corners = np.reshape(picture.box, (2, 2)) * part.scale + part.offset
            return _outlined(view, Box(*((corners - whole.offset) / whole.scale).ravel().tolist()))
    return _outlined(pictures[0].part, pictures[0].box) if pictures else None


def _outlined(view: View, box: Box) -> Rgb:
    side_px = max(2 * box.width, 2 * box.height, _LEAST_SCENE * min(view.at.lens.size))
    line_px = max(round(side_px / 150), 1)
    x0, y0, x1, y1 = map(round, box.grown(line_px, line_px))
    rgb = np.asarray(
        cv2.rectangle(view.rgb.copy(), (x0, y0), (x1, y1), _OUTLINE, line_px), np.uint8
    )
    around = box.grown((side_px - box.width) / 2, (side_px - box.height) / 2)
    return _cut(View(view.at, rgb, view.depth_m), around, _SCENE_SIDE_PX)


def _cut(view: View, box: Box, side_px: int) -> Rgb:
    frame = view.frame
    upright = turned_box(box, frame.quarter_turns, *frame.size)
    crop = frame.upright[crop_region(upright, *frame.upright.shape[1::-1]).slices]
    return shrunk(crop, side_px)
