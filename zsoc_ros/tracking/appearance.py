"""How a box or a frame looks, in brief: enough to notice a change, far cheaper than a crop."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.boxes import Box

_SAMPLES_A_CELL = 6
_OTHER_THING_LEVELS = 100.0
_LEVELS = 6
# Sensor noise on a plain surface must not count as a change of its pattern.
_NOISE_LEVELS, _NOISE_SHARE = 3.0, 0.05
# Each colour spills into its neighbours, or a shade at a level's edge would count as another.
_SPILL = np.eye(_LEVELS) + 0.25 * (np.eye(_LEVELS, k=1) + np.eye(_LEVELS, k=-1))
_SPILL_3D = np.kron(np.kron(_SPILL, _SPILL), _SPILL).astype(np.float32)

_CELLS = (80, 45)
_MIDDLE = np.s_[6:-6, 14:-14]
_SAMPLES = (320, 180)
# In grey levels. A cell averages 16 samples, which brings sensor noise well under this.
_STILL_CHANGE = 12
_CUT_CHANGE, _CUT_CORRELATION = 20, 0.7

_SHARPNESS_WIDTH = 320


def sharpness(rgb: Rgb) -> float:
    """Return the variance of the Laplacian, which motion blur lowers.

    It also depends on what is shown, so compare only views of much the same thing.
    """
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    # Shrinking averages out sensor noise, and makes cameras of any resolution alike.
    size = (_SHARPNESS_WIDTH, max(round(_SHARPNESS_WIDTH * grey.shape[0] / grey.shape[1]), 1))
    small = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
    return float(cv2.meanStdDev(cv2.Laplacian(small, cv2.CV_16S))[1].item() ** 2)


class Appearance(ABC):
    _cells: int

    def __init__(self, rgb: Rgb, box: Box) -> None:
        # Most boxes are never compared, so the rest is worked out on demand.
        x0, y0 = max(int(box.x0), 0), max(int(box.y0), 0)
        crop = rgb[y0 : max(round(box.y1), y0 + 1), x0 : max(round(box.x1), x0 + 1)]
        self._samples = cv2.resize(crop, (self._cells * _SAMPLES_A_CELL,) * 2)
        self.area = box.area

    @cached_property
    def layout(self) -> np.ndarray:
        """The colour of each cell of a coarse grid."""
        cells = cv2.resize(self._samples, (self._cells,) * 2, interpolation=cv2.INTER_AREA)
        return cells.astype(np.float32)

    @cached_property
    def contrast(self) -> float:
        """How far the cells of an unrelated picture would be from these."""
        brightness, spread = (sum(it.ravel().tolist()) / 3 for it in cv2.meanStdDev(self.layout))
        return float(math.sqrt(2) * spread + _NOISE_LEVELS + _NOISE_SHARE * brightness)

    @cached_property
    def palette(self) -> np.ndarray:
        """The square root of each colour's share, which a change of pose leaves as it is."""
        counts = cv2.calcHist([self._samples], [0, 1, 2], None, [_LEVELS] * 3, [0, 256] * 3)
        shares = np.einsum("ij,j->i", _SPILL_3D, counts.ravel())  # @ would wake BLAS's threads.
        return np.asarray(np.sqrt(shares / shares.sum()))

    @abstractmethod
    def layout_change(self, other: "Appearance") -> float:
        """Return 0 for the same picture, and about 1 for an unrelated one."""

    def palette_change(self, other: "Appearance") -> float:
        """Return 0 for the same colours, and 1 if none is shared."""
        return 1 - float(self.palette @ other.palette)


class BoxAppearance(Appearance):
    _cells = 8

    def layout_change(self, other: Appearance) -> float:
        difference = cv2.norm(self.layout, other.layout) / math.sqrt(self.layout.size)
        return difference / ((self.contrast + other.contrast) / 2)


class FrameAppearance(Appearance):
    _cells = 16

    def layout_change(self, other: Appearance) -> float:
        # What matters in a whole frame may be a small part of it.
        return cv2.norm(self.layout, other.layout, cv2.NORM_INF) / _OTHER_THING_LEVELS


class Thumbnail(NamedTuple):
    """Tells what has become of the frame as a whole: nothing, something, or everything."""

    cells: np.ndarray

    @classmethod
    def of(cls, rgb: Rgb) -> "Thumbnail":
        samples = cv2.resize(rgb, _SAMPLES, interpolation=cv2.INTER_LINEAR)
        return cls(cv2.resize(samples, _CELLS, interpolation=cv2.INTER_AREA))

    def is_still_since(self, other: "Thumbnail") -> bool:
        return cv2.norm(self.cells, other.cells, cv2.NORM_INF) < _STILL_CHANGE

    def is_cut_from(self, other: "Thumbnail") -> bool:
        if cv2.norm(self.cells, other.cells, cv2.NORM_L1) < _CUT_CHANGE * self.cells.size:
            return False
        # A turn or a change of exposure alters every cell too, but the middle is found again.
        correlations = cv2.matchTemplate(other.cells, self.cells[_MIDDLE], cv2.TM_CCOEFF_NORMED)
        is_blank = np.ptp(self.cells[_MIDDLE], axis=(0, 1)).max() < _STILL_CHANGE
        return bool(is_blank or correlations.max() < _CUT_CORRELATION)
