"""A label's relations, such as 'on the table', judged as in a frame from where it was last seen."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from zsoc_ros.core.arrays import Doubles, unit
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import Observation
from zsoc_ros.core.targets import AnyTarget
from zsoc_ros.decision.conditions import holds
from zsoc_ros.memory.object_table import Batch, Models, ObjectTable
from zsoc_ros.memory.scoring import Candidate, as_observations

# What merely lines up with an object in a picture is farther from it than this.
_NEAR_M = 1.0
_FOCAL_PX = 500
_CORNERS = np.mgrid[-1:2:2, -1:2:2, -1:2:2].reshape(3, -1).T / 2


def has_relations(
    target: AnyTarget, found: list[Candidate], table: ObjectTable, models: Models
) -> list[Candidate]:
    """Return those of `found` that have."""
    if not (target.relations and found):
        return found
    everything, kept = table.summaries(), []
    for candidate in (it for it in found if it.is_placed):
        own = candidate.known
        gaps_m = np.abs(everything["position"] - own["position"])
        gaps_m -= (everything["size"] + own["size"]) / 2
        is_near = (gaps_m < _NEAR_M).all(axis=1) & everything["state"]["present"]
        batches = table.batches(models, [candidate.id, *everything["id"][is_near]])
        seen = dict(it for batch in batches for it in _observations(batch, own, target))
        boxes = {it: it.proposal.box for it in seen.values()}
        if candidate.id in seen and all(
            holds(it, seen[candidate.id], boxes) for it in target.relations
        ):
            kept.append(candidate)
    return kept


def _observations(
    batch: Batch, own: np.void, target: AnyTarget
) -> Iterator[tuple[int, Observation]]:
    for known, item in zip(batch.known, as_observations(batch, target), strict=True):
        box = _box(known["position"] + _CORNERS * known["size"], own)
        yield int(known["id"]), replace(item, proposal=replace(item.proposal, box=box))


def _box(points: Doubles, own: np.void) -> Box:
    """As an upright camera sees them that looks straight at `own`."""
    camera = own["last"]["camera"]
    ahead = unit(own["position"] - camera)
    right = unit(np.cross(ahead, (1e-6, 0, 1)))
    points = (points - camera) @ np.array([right, np.cross(ahead, right), ahead]).T
    pixels = _FOCAL_PX * points[:, :2] / points[:, 2:].clip(0.1)
    return Box(*pixels.min(axis=0).tolist(), *pixels.max(axis=0).tolist())
