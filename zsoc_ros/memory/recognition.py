"""Which remembered object a live box is: the answer to its label that lies at its place."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from zsoc_ros.core.results import Result, SeenObject
from zsoc_ros.memory.answers import RememberedObject
from zsoc_ros.memory.objects import SLACK_M
from zsoc_ros.tracking.matching import assign


def recognised(result: Result, answers: Sequence[RememberedObject]) -> Result:
    """An object may answer several labels, and is still only one box."""
    columns = {key: column for column, key in enumerate(dict.fromkeys(it.id for it in answers))}
    costs = np.full((len(result.objects), len(columns)), np.inf)
    for own, seen in zip(costs, result.objects, strict=True):
        for answer in answers:
            own[columns[answer.id]] = min(own[columns[answer.id]], _cost(seen, answer))
    matches = assign(costs)
    objects = (
        replace(seen, remembered_id=[*columns][matches[row]]) if row in matches else seen
        for row, seen in enumerate(result.objects)
    )
    return replace(result, objects=tuple(objects))


def _cost(seen: SeenObject, answer: RememberedObject) -> float:
    fits = any(it.accepted and it.label == answer.label for it in seen.decisions)
    if not (fits and seen.position and answer.position and answer.size):
        return np.inf
    apart = np.abs(np.subtract(seen.position, answer.position))
    return float(np.square(apart / (np.divide(answer.size, 2) + SLACK_M)).sum())
