"""Which remembered object a live box is: the answer to its label that lies at its place."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from zsoc_ros.core.results import Result, SeenObject
from zsoc_ros.memory.answers import RememberedObject
from zsoc_ros.memory.objects import SLACK_M
from zsoc_ros.tracking.matching import assign


def recognised(result: Result, answers: Sequence[RememberedObject]) -> Result:
    costs = [[_cost(seen, it) for it in answers] for seen in result.objects]
    matches = assign(np.reshape(costs, (len(result.objects), len(answers))))
    objects = (
        replace(seen, remembered_id=answers[matches[row]].id) if row in matches else seen
        for row, seen in enumerate(result.objects)
    )
    return replace(result, objects=tuple(objects))


def _cost(seen: SeenObject, answer: RememberedObject) -> float:
    fits = any(it.accepted and it.label == answer.label for it in seen.decisions)
    if not (fits and seen.position and answer.position and answer.size):
        return np.inf
    apart = np.abs(np.subtract(seen.position, answer.position))
    return float(np.square(apart / (np.divide(answer.size, 2) + SLACK_M)).sum())
