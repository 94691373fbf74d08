"""What appeared, went or moved between two times. It needs no label.

Each change rests on two looks at one place: one that shows the object, and one that shows the place
clear without it. So a thing that is merely boxed for the first time has not appeared.
"""

from typing import NamedTuple

import numpy as np

from zsoc_ros.memory.association import OTHER_THING
from zsoc_ros.memory.corrections import Said
from zsoc_ros.memory.identity import moves
from zsoc_ros.memory.inventory import Inventory
from zsoc_ros.memory.object_table import Models, ObjectTable
from zsoc_ros.memory.objects import SLACK_M
from zsoc_ros.memory.scoring import Candidate


class ChangeEvent(NamedTuple):
    kind: str
    told: np.void
    """Of `EVENT`: the look that showed the change."""
    found: Candidate
    origin: Candidate | None = None
    """Where a moved one was."""


def events(
    table: ObjectTable,
    models: Models,
    inventory: Inventory,
    said: Said,
    since_ns: int,
    until_ns: int,
) -> list[ChangeEvent]:
    known, arrivals, told = table.summaries(), table.arrivals(), {}
    came, went, first_seen = list[int](), list[int](), list[int]()
    for key in known["id"][known["state"]["time_ns"] > since_ns].tolist():
        if (found := table.get(key)) is None:
            continue
        then, now = (found.history[found.history["time_ns"] <= it] for it in (since_ns, until_ns))
        was_there, is_there = (bool(len(it) and it[-1]["present"]) for it in (then, now))
        if was_there != is_there:
            told[key], is_proven = now[-1], len(then) or key in arrivals
            (went if was_there else came if is_proven else first_seen).append(key)
    stayed = known[known["state"]["present"] & (known["state"]["time_ns"] <= since_ns)]
    stayed = stayed[stayed["last"]["time_ns"] > since_ns]

    def listed(ids: list[int]) -> list[Candidate]:
        return [it for it in inventory.listed(ids) if not _is_part_of(it, stayed, table, models)]

    gone, appeared = listed(went), listed(came)
    origins = moves(gone, appeared, said.same, OTHER_THING, in_order=False)
    # A thing may also be carried to a place that no earlier view shows.
    unexplained = _without(gone, origins)
    unproven = listed(first_seen) if unexplained else []
    origins |= moves(unexplained, unproven, said.same, OTHER_THING, in_order=False)
    changes = [
        ChangeEvent(
            "moved" if it.id in origins else "appeared", told[it.id], it, origins.get(it.id)
        )
        for it in (*appeared, *(it for it in unproven if it.id in origins))
    ]
    changes += [ChangeEvent("gone", told[it.id], it) for it in _without(gone, origins)]
    return sorted(changes, key=lambda it: it.told["time_ns"])


def not_seen_again(
    table: ObjectTable, inventory: Inventory, since_ns: int, until_ns: int
) -> list[Candidate]:
    """Return what was there before the first time, and has no sighting up to the second."""
    known = table.summaries()
    older, seen = {*known["id"][known["first"]["time_ns"] <= since_ns].tolist()}, set()
    for own in known[known["last"]["time_ns"] > since_ns]:
        times_ns = table.sightings(int(own["id"]))["time_ns"]
        is_in_period = (times_ns > since_ns) & (times_ns <= until_ns)
        # Only the latest sightings are kept.
        if is_in_period.any() or (own["count"] > len(times_ns) and (times_ns > since_ns).all()):
            seen.add(int(own["id"]))
    there = inventory.present()
    return [it for it in there if seen.isdisjoint(it.parts) and not older.isdisjoint(it.parts)]


def _is_part_of(found: Candidate, stayed: np.ndarray, table: ObjectTable, models: Models) -> bool:
    """One side of a thing may come and go in the memory while the thing stays."""
    reach_m = np.maximum(stayed["length_m"], found.known["length_m"]) / 2 + SLACK_M / 2
    is_near = np.linalg.norm(stayed["position"] - found.known["position"], axis=1) < reach_m
    batches = table.batches(models, stayed["id"][is_near]) if is_near.any() else ()
    return any(
        (it.embeddings @ found.embedding).max() > 1 - OTHER_THING
        for it in batches
        if it.embeddings.size
    )


def _without(gone: list[Candidate], origins: dict[int, Candidate]) -> list[Candidate]:
    moved = {it.id for it in origins.values()}
    return [it for it in gone if it.id not in moved]
