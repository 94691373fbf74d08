"""What has become of the frame as a whole: nothing, something, or everything."""

from typing import NamedTuple

import cv2
import numpy as np

from zsoc_ros.core.arrays import Rgb

_CELLS = (80, 45)
_MIDDLE = np.s_[6:-6, 14:-14]
_SAMPLES = (320, 180)
# In grey levels. A cell averages 16 samples, which brings sensor noise well under this.
_STILL_CHANGE = 12
_CUT_CHANGE, _CUT_CORRELATION = 20, 0.7


class Scene(NamedTuple):
    shape: tuple[int, ...]
    cells: np.ndarray

    @classmethod
    def of(cls, rgb: Rgb) -> "Scene":
        samples = cv2.resize(rgb, _SAMPLES, interpolation=cv2.INTER_LINEAR)
        return cls(rgb.shape, cv2.resize(samples, _CELLS, interpolation=cv2.INTER_AREA))

    def is_still_since(self, other: "Scene") -> bool:
        return cv2.norm(self.cells, other.cells, cv2.NORM_INF) < _STILL_CHANGE

    def is_cut_from(self, other: "Scene") -> bool:
        if self.shape != other.shape:
            return True
        if cv2.norm(self.cells, other.cells, cv2.NORM_L1) < _CUT_CHANGE * self.cells.size:
            return False
        # A turn or a change of exposure alters every cell too, but the middle is found again.
        correlations = cv2.matchTemplate(other.cells, self.cells[_MIDDLE], cv2.TM_CCOEFF_NORMED)
        is_blank = np.ptp(self.cells[_MIDDLE], axis=(0, 1)).max() < _STILL_CHANGE
        return bool(is_blank or correlations.max() < _CUT_CORRELATION)
