"""Which of several accepted objects a label such as 'nearest door' asks for."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

from zsoc_ros.core.boxes import Box
from zsoc_ros.core.results import NO_DEPTH, SeenObject

Choice = Literal[
    "nearest", "farthest", "largest", "smallest", "tallest",
    "leftmost", "rightmost", "highest", "lowest",
]  # fmt: skip

MERITS: dict[Choice, Callable[[Box], float]] = {
    # Without depth, of two things of one kind the nearer looks larger.
    "nearest": lambda box: box.area,
    "farthest": lambda box: -box.area,
    "largest": lambda box: box.area,
    "smallest": lambda box: -box.area,
    "tallest": lambda box: box.height,
    "leftmost": lambda box: -box.center[0],
    "rightmost": lambda box: box.center[0],
    "highest": lambda box: -box.center[1],
    "lowest": lambda box: box.center[1],
}
"""Of a box in the upright picture. The greatest is chosen."""

MERITS_IN_SPACE: dict[Choice, Callable[[float, float], float]] = {
    "nearest": lambda range_m, _size_m: -range_m,
    "farthest": lambda range_m, _size_m: range_m,
    "largest": lambda _range_m, size_m: size_m,
    "smallest": lambda _range_m, size_m: -size_m,
}
"""For a camera with depth, these alone count, so that a choice never depends on timing."""


def passed_over(choice: Choice) -> str:
    """Return the reason on an object that would be accepted but for the choice."""
    return f"not_{choice}"


def chosen_in_space(
    objects: list[SeenObject], column: int, choice: Choice, camera: Sequence[float]
) -> list[SeenObject]:
    """Make the choice of each object's decision number `column` again, in metres.

    None is chosen if one that has no position looks as if it would win.
    """
    reasons = "accepted", passed_over(choice)
    rows = [row for row, seen in enumerate(objects) if seen.decisions[column].reason in reasons]
    rows = [row for row in rows if objects[row].localized]
    merits = {
        row: MERITS_IN_SPACE[choice](math.dist(seen.position, camera), math.hypot(*seen.size))
        for row in rows
        if (seen := objects[row]).position and seen.size
    }
    looks = {row: MERITS[choice](objects[row].box) for row in rows}
    chosen, objects = max(merits, key=merits.__getitem__, default=None), list(objects)
    is_open = chosen is None or any(looks[it] >= looks[chosen] for it in rows if it not in merits)
    for row in rows:
        decisions = list(objects[row].decisions)
        reason = NO_DEPTH if is_open else reasons[row != chosen]
        decisions[column] = replace(decisions[column], reason=reason)
        objects[row] = replace(objects[row], decisions=tuple(decisions))
    return objects
