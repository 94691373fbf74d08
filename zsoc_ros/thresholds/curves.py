"""TPR and TNR as functions of the distance between two unit vectors, and solving them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Doubles, Floats, Indices

STEP = 0.01
GRID: Doubles = np.linspace(0, 2, 201)


def distances(cosines: Floats) -> Floats:
    return np.asarray(np.sqrt(np.maximum(2 - 2 * cosines, 0)), dtype=np.float32)


def distance_bins(cosines: Floats) -> Indices:
    """Number the step of the grid in which each distance lies."""
    return np.minimum((distances(cosines) / STEP).astype(np.intp), len(GRID) - 2)


class Curves(NamedTuple):
    """Both are sampled on `GRID`."""

    tpr: Doubles
    """The share of same-class pairs that are closer than the distance."""
    tnr: Doubles
    """The share of the other pairs that are not."""

    def at(self, distance: float) -> tuple[float, float]:
        tpr, tnr = (float(np.interp(distance, GRID, curve)) for curve in self)
        return tpr, tnr

    def distance_for_tpr(self, tpr: float) -> float:
        """The least distance that reaches `tpr`, which has the best TNR of those that do."""
        return _crossing(self.tpr, tpr)

    def distance_for_tnr(self, tnr: float) -> float:
        """The greatest distance that keeps `tnr`, which has the best TPR of those that do."""
        return 2 - _crossing(self.tnr[::-1], tnr)


class PairCounts:
    """Histograms of pair distances, so that no list of pairs has to be kept."""

    def __init__(self) -> None:
        self.same: Doubles = np.zeros(len(GRID) - 1)
        self.other: Doubles = np.zeros(len(GRID) - 1)

    def add(self, cosines: Floats, same: NDArray[np.floating] | NDArray[np.bool_]) -> None:
        """A pair counts as same-class by the share `same`, and as other by the rest."""
        bins, size = distance_bins(cosines), len(self.same)
        weighted = np.bincount(bins, same, size)
        self.same += weighted
        self.other += np.bincount(bins, minlength=size) - weighted

    def curves(self) -> Curves:
        return Curves(_share_below(self.same), 1 - _share_below(self.other))


def _share_below(counts: Doubles) -> Doubles:
    below = np.concatenate([[0.0], np.cumsum(counts)])
    return np.asarray(below / below[-1] if below[-1] > 0 else below)


def _crossing(curve: Doubles, level: float) -> float:
    # Between grid points: one step of the grid can be worth four points of TPR.
    if not (curve >= level).any():
        return 2.0
    first = int(np.argmax(curve >= level))
    if not first:
        return 0.0
    below, above = curve[first - 1 : first + 1]
    return float(STEP * (first - (above - level) / (above - below)))
