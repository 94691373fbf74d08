"""What was decided about a frame."""

from dataclasses import dataclass, field
from typing import Any

from zsoc_ros.core.boxes import Box, Outline


@dataclass(frozen=True)
class Decision:
    """The verdict on one box for one label, with the figures behind it."""

    label: str
    reason: str
    """'accepted'; 'pending' while the box waits for its embedding; or what rejected the box."""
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
