"""What was decided about a frame."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from zsoc_ros.core.boxes import Box, Outline

PENDING, SKIPPED = "pending", "skipped"
NOT_PROPOSED = "not_proposed"
"""The reason on a box that is no candidate for the label, since nothing proposed it for that."""
UNJUDGED = PENDING, SKIPPED, NOT_PROPOSED
OTHER_TARGET = "other_target"
NO_DEPTH = "no_depth"
"""The reason on the boxes among which a label must choose in metres, while it cannot."""
UNCHECKED = "unchecked"
"""The reason on the boxes of a label that is kept, but cannot be checked. `rival` says why."""
OTHER_ROOM, NO_POSITION = "other_room", "no_position"
"""The reasons on a box that would be accepted in the label's room. `rival` has its own room."""


@dataclass(frozen=True)
class Decision:
    """The verdict on one box for one label, with the figures behind it."""

    label: str
    reason: str
    """'accepted'; 'pending' or 'skipped' while it has no embedding; or what rejected the box."""
    score: float
    """From 0 to 1."""
    min_score: float
    """What `score` had to reach."""
    similarity: float
    """The cosine between the crop and the label, or the examples."""
    similarity_threshold: float
    """What the paper's rule, or the examples' distance, asks of `similarity`."""
    rival: str
    """The name, other than the label, that fits the crop best. Empty for examples."""

    @property
    def accepted(self) -> bool:
        return self.reason == "accepted"

    def to_json(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "accepted": self.accepted,
            "reason": self.reason,
            "score": round(self.score, 5),
            "min_score": round(self.min_score, 5),
            "similarity": round(self.similarity, 5),
            "similarity_threshold": round(self.similarity_threshold, 5),
            "rival": self.rival,
        }


@dataclass(frozen=True)
class SeenObject:
    """One box, with a decision for each target."""

    box: Box
    decisions: tuple[Decision, ...]
    detector_class: str | None = None
    localized: bool = True
    """False if the box is the whole frame."""
    id: str | None = None
    """The track, in a stream, or the id that another node gave the box."""
    position: tuple[float, float, float] | None = None
    """In metres, on the side of the object that the camera sees."""
    size: tuple[float, float, float] | None = None
    """In metres, along the axes of the position's frame."""
    outline: Outline | None = field(default=None, repr=False)
    remembered_id: str | None = None
    """In a stream with a memory: the id under which a recall of its label gives it."""

    @property
    def best(self) -> Decision:
        """The accepted decision with the highest score; failing that, the nearest miss."""
        return max(self.decisions, key=lambda decision: (decision.accepted, decision.score))

    @property
    def label(self) -> str:
        return self.best.label

    @property
    def score(self) -> float:
        return self.best.score

    def to_json(self) -> dict[str, Any]:
        return {
            "box": [round(edge, 2) for edge in self.box],
            "id": self.id,
            "remembered_id": self.remembered_id,
            "detector_class": self.detector_class,
            "localized": self.localized,
            "position": self.position and [round(axis, 4) for axis in self.position],
            "size": self.size and [round(axis, 4) for axis in self.size],
            "decisions": [decision.to_json() for decision in self.decisions],
        }


@dataclass(frozen=True)
class Result:
    width: int
    height: int
    stamp_ns: int | None
    revision: int
    """Of the targets that every decision here was made under."""
    objects: tuple[SeenObject, ...]

    @property
    def accepted(self) -> list[SeenObject]:
        """The objects that a target accepted, the surest first."""
        found = [seen for seen in self.objects if seen.best.accepted]
        return sorted(found, key=lambda seen: -seen.score)

    def to_json(self) -> dict[str, Any]:
        return {
            "stamp_ns": self.stamp_ns,
            "width": self.width,
            "height": self.height,
            "objects": [seen.to_json() for seen in self.objects],
        }


def nearest_miss(decisions: Iterable[Decision | None]) -> Decision | None:
    """Return the one that scored best, of those that were judged at all."""
    judged = [it for it in decisions if it and it.reason not in UNJUDGED]
    return max(judged, key=lambda it: it.score, default=None)


def on_boxes(result: Result, label: str) -> list[Decision]:
    boxes = (seen for seen in result.objects if seen.localized)
    return [it for seen in boxes for it in seen.decisions if it.label == label]


def why_missed(nearest: Decision | None) -> str:
    """Say which stage lost an object."""
    if nearest is None:
        return "nothing was boxed for it"
    if nearest.accepted:
        return "it was accepted, but not on enough frames in a row"
    if nearest.reason in ("attribute", "negative", OTHER_TARGET):
        return f"its best box was refused as more like '{nearest.rival}'"
    if nearest.reason == "corrected":
        return "its best box looks like an object of which a person said that it is not"
    if nearest.reason == UNCHECKED:
        return nearest.rival
    if nearest.reason == NO_DEPTH:
        return "several were accepted, but the depth to choose among them was missing"
    if nearest.reason == OTHER_ROOM:
        room = f"in the room '{nearest.rival}'" if nearest.rival else "outside all rooms"
        return f"its best box was {room}"
    if nearest.reason == NO_POSITION:
        return "its best box had no position in target_frame, so its room is unknown"
    if nearest.reason == "relation":
        return f"its best box was refused as {nearest.rival}"
    rival = f", and its strongest rival was '{nearest.rival}'" if nearest.rival else ""
    return f"its best box scored {nearest.score:.2f} of the {nearest.min_score:g} needed{rival}"
