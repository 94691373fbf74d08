"""Boxes that need no label: those of a scan that look most like some everyday thing."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib import resources
from typing import NamedTuple

import numpy as np
import yaml

from zsoc_ros.core.arrays import Floats, Indices
from zsoc_ros.core.boxes import Box, iou
from zsoc_ros.core.labels import prompt
from zsoc_ros.models.detectors.open_detector import Scan, Scanner
from zsoc_ros.settings import Settings
from zsoc_ros.support.cache import Cache, content_key

_SAME_BOX_IOU = 0.5


class Everyday(NamedTuple):
    sizes_m: Mapping[str, float]
    """Each thing's name, with the usual length of its longest side."""
    goods_m: Mapping[str, float]
    """The same for packaged goods, which an inventory tells apart."""
    common: frozenset[str]
    surroundings: tuple[str, ...]
    """Walls, floors and parts of other things."""


@cache
def everyday() -> Everyday:
    names = yaml.safe_load((resources.files("zsoc_ros") / "data/everyday.yaml").read_bytes())
    sizes_m, goods_m = (
        {name: size for size, things in names[part].items() for name in things}
        for part in ("things", "goods")
    )
    return Everyday(sizes_m, goods_m, frozenset(names["common"]), tuple(names["surroundings"]))


def everyday_queries(detector: Scanner, settings: Settings, names: Sequence[str] = ()) -> Floats:
    """Return one for each name, or everyday thing. They take seconds, so they are cached."""
    texts = [prompt(detector.template, name) for name in names or everyday().sizes_m]
    store, key = Cache(settings), content_key("everyday", detector.fingerprint, *texts)
    if (stored := store.get([key]).get(key)) is None:
        stored = detector.embed_queries(texts).astype(np.float32).tobytes()
        store.put({key: stored})
    return np.frombuffer(stored, np.float32).reshape(len(texts), -1)


def objectness(scan: Scan, queries: Floats) -> Floats:
    """Return each box's log-odds for the everyday thing that fits it best."""
    return np.asarray(scan.logits(queries).max(axis=0))


def best_rows(boxes: Floats, logits: Floats, most: int, least_logit: float) -> Indices:
    """Non-maximum suppression. The best box comes first."""
    rows, chosen = np.flatnonzero(logits >= least_logit), dict[int, Box]()
    for row in rows[np.argsort(-logits[rows], kind="stable")].tolist():
        box = Box(*boxes[row].tolist())
        if box.area >= 1 and all(iou(box, it) <= _SAME_BOX_IOU for it in chosen.values()):
            chosen[row] = box
        if len(chosen) == most:
            break
    return np.array([*chosen], dtype=np.intp)
