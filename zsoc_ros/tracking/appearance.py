"""How a box or a frame looks, in brief: enough to notice a change, far cheaper than a crop."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.boxes import Box

SMALL_PX = 320
"""The size at which pictures are compared, whatever the camera's resolution."""
_CELLS = 8
# In grey levels, and as a share of the brightness. Noise on a plain surface is no change.
_NOISE_LEVELS, _NOISE_SHARE = 2.0, 0.05
# In grey levels. A thumbnail's cell averages 16 samples, which brings noise well under this.
_STILL_CHANGE = 12
_CUT_CHANGE, _CUT_CORRELATION = 20, 0.7


def sharpness(rgb: Rgb) -> float:
    """Return the variance of the Laplacian, which motion blur lowers.

    It also depends on what is shown, so compare only views of much the same thing.
    """
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    # Shrinking averages out sensor noise, and makes cameras of any resolution alike.
    size = (SMALL_PX, max(round(SMALL_PX * grey.shape[0] / grey.shape[1]), 1))
    small = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
    return float(cv2.meanStdDev(cv2.Laplacian(small, cv2.CV_16S))[1].item() ** 2)


class Appearance:
    """The colours of a coarse grid over a box's middle, since its rim is mostly background."""

    def __init__(self, rgb: Rgb, box: Box) -> None:
        x0, y0 = max(int(box.x0), 0), max(int(box.y0), 0)
        crop = rgb[y0 : max(round(box.y1), y0 + 1), x0 : max(round(box.x1), x0 + 1)]
        self._samples = np.asarray(cv2.resize(crop, (6 * (_CELLS + 2),) * 2), np.uint8)
        cells = cv2.resize(self._samples, (_CELLS + 2,) * 2, interpolation=cv2.INTER_AREA)
        self._cells = cells[1:-1, 1:-1].astype(np.float32)
        self._colour, spread = (it.ravel().tolist() for it in cv2.meanStdDev(self._cells))
        # How far the cells of an unrelated picture would be from these.
        contrast = (math.sqrt(2) * sum(spread) + _NOISE_SHARE * sum(self._colour)) / 3
        self._contrast: float = contrast + _NOISE_LEVELS

    def part(self, inside: Box, whole: Box) -> "Appearance":
        """Return what is left in view of a box that is partly out of it."""
        if inside == whole:
            return self
        shares = (np.array(inside) - whole[:2] * 2) / ([whole.width, whole.height] * 2)
        last = len(self._samples) - 1
        return Appearance(self._samples, Box(*(last * shares).tolist()))

    def found_near(self, rgb: Rgb, box: Box) -> Box:
        """Return the box, moved by up to half its size to where it looks most like this."""
        side = len(self._samples)
        across, down = box.width / side, box.height / side
        to_frame = [[across, 0, box.x0 - box.width / 2], [0, down, box.y0 - box.height / 2]]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        around = cv2.warpAffine(rgb, np.array(to_frame), (2 * side, 2 * side), flags=flags)
        errors = cv2.matchTemplate(cv2.pyrDown(around), cv2.pyrDown(self._samples), cv2.TM_SQDIFF)
        column, row = cv2.minMaxLoc(errors)[2]
        x, y = (2 * column - side / 2) * across, (2 * row - side / 2) * down
        return Box(box.x0 + x, box.y0 + y, box.x1 + x, box.y1 + y)

    def change(self, other: "Appearance") -> float:
        """Return 0 for the same picture, and about 1 for an unrelated one."""
        difference = cv2.norm(self._cells, other._cells) / math.sqrt(self._cells.size)
        return 2 * difference / (self._contrast + other._contrast)

    def colour_change(self, other: "Appearance") -> float:
        """Return the part of `change` that no change of pose explains."""
        difference = math.dist(self._colour, other._colour) / math.sqrt(3)
        return 2 * difference / (self._contrast + other._contrast)


class Thumbnail(NamedTuple):
    """Tells what has become of the frame as a whole: nothing, something, or everything."""

    cells: np.ndarray

    @classmethod
    def of(cls, rgb: Rgb) -> "Thumbnail":
        samples = cv2.resize(rgb, (SMALL_PX, SMALL_PX * 9 // 16))
        return cls(cv2.resize(samples, None, fx=1 / 4, fy=1 / 4, interpolation=cv2.INTER_AREA))

    def is_still_since(self, other: "Thumbnail") -> bool:
        return cv2.norm(self.cells, other.cells, cv2.NORM_INF) < _STILL_CHANGE

    def is_cut_from(self, other: "Thumbnail") -> bool:
        if cv2.norm(self.cells, other.cells, cv2.NORM_L1) < _CUT_CHANGE * self.cells.size:
            return False
        # A turn or a change of exposure alters every cell too, but the middle is found again.
        rows, columns = (side // 6 for side in self.cells.shape[:2])
        middle = self.cells[rows:-rows, columns:-columns]
        correlations = cv2.matchTemplate(other.cells, middle, cv2.TM_CCOEFF_NORMED)
        is_blank = np.ptp(middle, axis=(0, 1)).max() < _STILL_CHANGE
        return bool(is_blank or correlations.max() < _CUT_CORRELATION)
