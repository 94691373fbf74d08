"""Which boxes of all the views are worth a crop for a target, by the detectors' word alone."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import Need, Proposal
from zsoc_ros.memory.detections import Detections
from zsoc_ros.memory.views import Viewpoint
from zsoc_ros.models.detectors.open_detector import LEAST_LOGIT

CANDIDATE = np.dtype(
    [
        ("view", np.int64),
        ("box", np.float32, 4),
        ("place", np.float32, 3),
        ("width_m", np.float32),
        ("logit", np.float32),
    ]
)
LIKELY_LOGIT = -2.4
_MOST_OF_A_VIEW = 40
_SAME_PLACE_M, _SAME_PLACE_SHARE, _SAME_SIZE_RATIO = 0.1, 0.5, 2.5


class Wanted(NamedTuple):
    """What a target asks of the detectors."""

    open_queries: Floats | None
    needs: Callable[[Proposal], Need]


def candidates(
    detections: Iterable[tuple[int, Detections]], wanted: Sequence[Wanted]
) -> list[np.ndarray]:
    """Return an array of `CANDIDATE` for each target, from one pass over the views."""

    @cache
    def wants(row: int, name: str | None) -> bool:
        return wanted[row].needs(Proposal(Box(0, 0, 1, 1), name, 1.0)) is Need.URGENT

    found = [[np.zeros(0, CANDIDATE)] for _ in wanted]
    for view, seen in detections:
        for row, (queries, _) in enumerate(wanted):
            is_wanted = np.array([wants(row, name) for name in seen.class_names], bool)
            if is_wanted.any():
                boxes = seen.boxes[is_wanted[seen.boxes["class"]]]
                confidences = boxes["confidence"].clip(0.001, 0.999)
                found[row].append(_best(view, boxes, np.log(confidences / (1 - confidences))))
            if queries is not None:
                logits = seen.open_logits(queries)
                found[row].append(_best(view, seen.open_boxes, (logits[0] + logits.max(0)) / 2))
    return [np.concatenate(each) for each in found]


def _best(view: int, boxes: np.ndarray, logits: Floats) -> np.ndarray:
    rows = np.flatnonzero((logits >= LEAST_LOGIT) & np.isfinite(boxes["width_m"]))
    rows = rows[np.argsort(-logits[rows], kind="stable")[:_MOST_OF_A_VIEW]]
    best = np.zeros(len(rows), CANDIDATE)
    best["view"], best["logit"] = view, logits[rows]
    for name in ("box", "place", "width_m"):
        best[name] = boxes[name][rows]
    return best


def places(found: np.ndarray, viewpoints: Mapping[int, Viewpoint], most: int) -> list[np.ndarray]:
    """Group candidates that are likely of one thing, with one for each view. The best come first.

    This only spreads the crops. What is one object is settled after they have been judged.
    """
    left = found[np.isin(found["view"], list(viewpoints))]
    left = left[np.argsort(-left["logit"], kind="stable")]
    epochs = np.array([viewpoints[view].epoch for view in left["view"].tolist()])
    groups: list[np.ndarray] = []
    while len(left) and len(groups) < most:
        best = left[0]
        apart_m = np.linalg.norm(left["place"] - best["place"], axis=1)
        reach_m = _SAME_PLACE_M + _SAME_PLACE_SHARE * np.minimum(left["width_m"], best["width_m"])
        ratios = np.abs(np.log(left["width_m"].clip(1e-3) / max(best["width_m"], 1e-3)))
        is_there = (apart_m <= reach_m) & (ratios < math.log(_SAME_SIZE_RATIO))
        is_there &= epochs == epochs[0]
        is_there[is_there] = _with_the_nearest(left[is_there], apart_m[is_there])
        is_there[0] = True
        _, firsts = np.unique(left["view"][is_there], return_index=True)
        groups.append(left[is_there][np.sort(firsts)])
        left, epochs = left[~is_there], epochs[~is_there]
    return groups


def _with_the_nearest(near: np.ndarray, apart_m: Floats) -> NDArray[np.bool_]:
    """Of two things that a view shows side by side, only the nearer belongs to the place."""
    order = np.argsort(apart_m, kind="stable")
    views, firsts = np.unique(near["view"][order], return_index=True)
    own, nearest = near["box"], near["box"][order[firsts][np.searchsorted(views, near["view"])]]
    starts, ends = np.maximum(own[:, :2], nearest[:, :2]), np.minimum(own[:, 2:], nearest[:, 2:])
    areas = [(it[:, 2:] - it[:, :2]).prod(axis=1) for it in (own, nearest)]
    return np.asarray((ends - starts).clip(0).prod(axis=1) >= np.minimum(*areas) / 2)
