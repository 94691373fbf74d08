"""An object of the map. It exists before any label, and its id is for life."""

from dataclasses import dataclass, field
from statistics import mode

import numpy as np

from zsoc_ros.core.arrays import Doubles, Floats, unit
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.geometry.depth import moved
from zsoc_ros.memory.sightings import SIGHTING, Crop, smallness
from zsoc_ros.memory.views import Viewpoint

SLACK_M = 0.2
"""What two visits' poses may differ by, on a robot that is well localised."""
_SIGHTINGS, _CROPS, _EVENTS = 12, 3, 64
# A new crop must be this much clearer than the one that it replaces, which fades with the days.
_CLEARER, _FADING_A_DAY = 0.5, 0.05
DAY_NS = 86_400 * NS_PER_S
# One sighting alone cannot stretch an object far.
_EXTENT_PERCENT = 20
# For an object without depth, in radians: how its rays must spread, and how near they must meet.
_LEAST_PARALLAX, _RAY_ERROR = 0.08, 0.03

EVENT = np.dtype([*((name, "<i8") for name in ("view", "time_ns", "stamp_ns")), ("present", "?")])
SUMMARY = np.dtype(
    [
        *((name, "<i8") for name in ("id", "epoch", "count")),
        # These four are NaN if it has no place. The last two are of its box: the root of the area,
        # and the longer side.
        ("position", "<f8", 3),
        ("size", "<f4", 3),
        ("span_m", "<f4"),
        ("length_m", "<f4"),
        ("first", EVENT),
        ("state", EVENT),
        ("last", SIGHTING),
        *((name, "<f4") for name in ("bias", "objectness", "confidence", "smallness")),
    ]
)
"""All that matching and asking need of an object, but its vectors."""


@dataclass(eq=False)
class MapObject:
    id: int | None = None
    epoch: int = 0
    """Of the map, as its sightings are placed in it."""
    count: int = 0
    """Of all its sightings, of which only the latest are kept."""
    sightings: np.ndarray = field(default_factory=lambda: np.zeros(0, SIGHTING))
    history: np.ndarray = field(default_factory=lambda: np.zeros(0, EVENT))
    """When it was first seen, and then each time that it went or came back."""
    crops: list[Crop] = field(default_factory=list)
    """The clearest first."""

    @property
    def is_present(self) -> bool:
        return bool(self.history[-1]["present"])

    def see(self, at: Viewpoint, sighting: np.ndarray, crop: Crop) -> None:
        """Views may come in any order."""
        both = np.concatenate([self.sightings, sighting])
        both = both[np.argsort(both["time_ns"], kind="stable")]
        # Glimpses from beyond the depth's range must not push out those that place it.
        is_placed = np.isfinite(both["position"][:, 0])
        kinds = (np.flatnonzero(it)[-_SIGHTINGS:] for it in (is_placed, ~is_placed))
        self.sightings = both[np.sort(np.concatenate(list(kinds)))]
        self.count += 1
        self._note(at, is_present=True)

        def merit(it: Crop) -> tuple[bool, float]:
            age = _FADING_A_DAY * (crop.time_ns - it.time_ns) / DAY_NS
            # Only what the detector in use has said can be compared with what it says next.
            is_usable = it.scanner == crop.scanner or not crop.scanner
            return is_usable and (bool(it.scanner) or not any(x.scanner for x in self.crops)), (
                it.clarity - age - _CLEARER * (it is crop and len(self.crops) == _CROPS)
            )

        self.crops = sorted([*self.crops, crop], key=merit, reverse=True)[:_CROPS]

    def miss(self, at: Viewpoint) -> None:
        """A clear look, which is no earlier than its last sighting, has found its place empty."""
        self._note(at, is_present=False)

    def move(self, correction: Doubles, epoch: int) -> None:
        """Follow a jump of the map, or the robot that carries it."""
        rows, self.epoch = self.sightings.copy(), epoch
        for name in ("camera", "position"):
            rows[name] = moved(rows[name], correction)
        rows["ray"] = unit(rows["ray"] @ correction[:3, :3].T)
        self.sightings = rows

    def take_back(self, views: list[int]) -> None:
        """Undo what these views have told. It may be left with no sighting."""
        is_wrong = np.isin(self.sightings["view"], views)
        self.sightings, self.count = self.sightings[~is_wrong], self.count - int(is_wrong.sum())
        self.crops = [it for it in self.crops if it.view not in views]
        seen = [(*it[["view", "time_ns", "stamp_ns"]].item(), True) for it in self.sightings]
        self._retell(self.history[~np.isin(self.history["view"], views)], np.array(seen, EVENT))

    def summary(self) -> np.ndarray:
        position, size, sides_m = _extent(self.sightings)
        said = [(it.bias, it.objectness) for it in self._scanned] or [(0, 0)]
        confidences = [it.confidence for it in self.crops if it.detector_class == self.named]
        return np.array(
            (
                *(self.id or 0, self.epoch, self.count),
                *(position, size, np.sqrt(sides_m.prod()), sides_m.max()),
                *(self.history[0], self.history[-1], self.sightings[-1]),
                *(*np.mean(said, axis=0), np.mean(confidences or 0)),
                np.mean([smallness(it.box) for it in self.crops] or 0),
            ),
            SUMMARY,
        )

    @property
    def named(self) -> str | None:
        """The class that the detector gave most of its crops."""
        return mode(it.detector_class for it in self.crops) if self.crops else None

    def look(self) -> tuple[str, Floats | None]:
        """Return the mean of its crops' looks, and the open detector that it is from."""
        if not (crops := self._scanned):
            return "", None
        return crops[0].scanner, np.array([it.look for it in crops]).mean(axis=0)

    def embedding(self, encoder: str) -> Floats | None:
        own = [it.embedding for it in self.crops if it.encoder == encoder]
        return unit(np.array(own).mean(axis=0)) if own else None

    @property
    def _scanned(self) -> list[Crop]:
        return [it for it in self.crops if it.scanner and it.scanner == self.crops[0].scanner]

    def _note(self, at: Viewpoint, *, is_present: bool) -> None:
        self._retell(self.history, np.array([(at.id, at.time_ns, at.stamp_ns, is_present)], EVENT))

    def _retell(self, *events: np.ndarray) -> None:
        """Keep those that changed something."""
        rows = np.concatenate(events)
        rows = rows[np.lexsort((rows["view"], rows["time_ns"]))]
        rows = rows[np.diff(rows["present"], prepend=False)]
        self.history = np.concatenate([rows[:1], rows[1:][-_EVENTS:]])


def _extent(sightings: np.ndarray) -> tuple[Doubles, Doubles, Doubles]:
    """Return the position, the size along the map's axes, and the two sides of its box."""
    rows = sightings[np.isfinite(sightings["position"][:, 0])]
    if not len(rows):
        position = _crossing(sightings)
        sides_m = _sides_m(sightings, position)
        return position, np.full(3, np.sqrt(sides_m.prod())), sides_m
    # A robot that turns on one spot repeats its mistakes, so each spot has one vote: its latest.
    is_same_spot = np.linalg.norm(rows["camera"][:, None] - rows["camera"], axis=2) < SLACK_M
    rows = rows[~np.triu(is_same_spot, 1).any(axis=1)]
    centres, halves = rows["position"], rows["size"] / 2
    # A person in front, or the wall behind a loose box, gives a sighting a place of its own.
    agrees = (np.abs(centres[:, None] - centres) <= halves[:, None] + halves + SLACK_M).all(axis=2)
    own = agrees[agrees.sum(axis=1).argmax()]
    low = np.percentile((centres - halves)[own], _EXTENT_PERCENT, axis=0)
    high = np.percentile((centres + halves)[own], 100 - _EXTENT_PERCENT, axis=0)
    return (low + high) / 2, high - low, _sides_m(rows[own], centres[own])


def _sides_m(rows: np.ndarray, positions: Doubles) -> Doubles:
    sides_m = rows["angles"] * np.linalg.norm(positions - rows["camera"], axis=1, keepdims=True)
    whole = sides_m[~rows["is_cut"]]
    return np.asarray(np.median(whole, axis=0) if len(whole) else sides_m.max(axis=0))


def _crossing(rows: np.ndarray) -> Doubles:
    """Return where the rays meet, or NaN. Any two at one height do, so it takes three spots."""
    rays, cameras = rows["ray"].astype(np.float64), rows["camera"]
    across = np.eye(3) - rays[:, :, None] * rays[:, None]
    spots = len(np.unique((cameras / SLACK_M).round(), axis=0))
    if spots >= 3 and np.linalg.eigvalsh(across.mean(axis=0))[0] >= _LEAST_PARALLAX**2:
        point = np.linalg.solve(across.sum(axis=0), np.einsum("nij,nj->i", across, cameras))
        if np.linalg.norm(unit(point - cameras) - rays, axis=1).max() <= _RAY_ERROR:
            return np.asarray(point)
    return np.full(3, np.nan)
