"""The rendered house as a place to search: its episodes, a robot's senses there, and the score."""

import math
import zlib
from collections.abc import Iterator
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from support.driving import Map

# The robot's own circle. The node is given this and its localisation's error.
RADIUS_M, ROBOT_RADIUS_M = 0.25, 0.3
NEAR_M, IN_VIEW_PX = 1.8, 10
LATER_DAY = 2
KINDS = {"patrol": 4, "moved": 1, "empty": 1, "absent": 2}
"""How many episodes of each kind there are in eight."""

Pose = tuple[float, float, float]


class Episode(NamedTuple):
    kind: str
    label: str
    start: Pose


class Outcome(NamedTuple):
    position: Any
    """Of what it says it has found, or None."""
    trail: list[Pose]
    goals: list[Pose]
    checked: list[str]
    timings: tuple[tuple[str, float], ...] = ()


class World:
    """One seed on one day. Poses are where the robot takes itself to be."""

    def __init__(self, house_module: Any, measure: Any, assets: Any, seed: int, day: int) -> None:
        self.module, self._measure = house_module, measure
        self.house = house = house_module.House(assets, seed, day)
        self.map = Map(house.grid > 0, house.cell_m, house.origin, ROBOT_RADIUS_M)
        self._body = Map(house.grid > 0, house.cell_m, house.origin, RADIUS_M)
        self.mount = house_module.camera_pose(0, 0, 0)
        self.things = [it for it in house.objects if it["change"] != "removed"]
        self._phases = np.random.default_rng([seed, day]).uniform(0, math.tau, 3)

    def true_pose(self, pose: Pose) -> Pose:
        """Up to 5 cm and 1.5 degrees off, as on a patrol."""
        waves = np.sin(self._phases + np.multiply(pose[0], (0.5, 0.3, -0.4)) + pose[1] * 0.4)
        return tuple(np.add(pose, waves * (0.035, 0.035, math.radians(1.5))).tolist())

    def sense(self, pose: Pose) -> tuple[np.ndarray, np.ndarray]:
        """Return the colour, and the depth in metres. The same pose gives the same noise."""
        rgb, depth_m, _ = self.house.render(*self.true_pose(pose))
        rng = np.random.default_rng(zlib.crc32(np.array(pose).tobytes()))
        rgb, depth_mm = self.module.add_noise(rng, rgb, depth_m)
        return rgb, np.where(depth_mm > 0, depth_mm / np.float32(1000), np.float32("nan"))

    def named(self, label: str) -> list[dict]:
        return [it for it in self.things if label in (it["label"], *it["synonyms"])]

    def labels(self) -> list[str]:
        return self._measure.asked({"objects": self.things})

    def moved_since(self, before: "World") -> list[str]:
        """Labels that were there then, and whose every object is now at another place."""

        def places(world: World, label: str) -> set[tuple]:
            return {tuple(it["centre"]) for it in world.named(label)}

        both = (it for it in self.labels() if before.named(it))
        return [it for it in both if not places(self, it) & places(before, it)]

    def start_for(self, label: str, rng: np.random.Generator) -> Pose:
        """Anywhere that the patrol can be reached from, but not yet beside the object."""
        is_open = np.isfinite(self.map.distances_m(self.dock)) & ~self._is_near(
            label, self.map.places
        )
        return (*rng.choice(self.map.places[is_open]).tolist(), rng.uniform(-math.pi, math.pi))

    @property
    def dock(self) -> Pose:
        """Where the patrol starts."""
        return (*self.house.plan["route"][0][:2], 0.0)

    def score(self, episode: Episode, outcome: Outcome) -> dict[str, Any]:
        true, end = self.named(episode.label), self.true_pose(outcome.trail[-1])
        says_found, ids = outcome.position is not None, self.house.render(*end)[2]
        said = {"position": outcome.position}
        is_right = says_found and any(self._measure.is_at(said, it) for it in true)
        is_reached = is_right and any(
            _gaps_m(it, np.array(end[:2])) <= NEAR_M and (ids == it["id"]).sum() >= IN_VIEW_PX**2
            for it in true
        )
        driven_m = float(np.hypot(*np.diff(outcome.trail, axis=0)[:, :2].T).sum())
        ways_m = self.map.distances_m(episode.start)[self._is_near(episode.label, self.map.places)]
        shortest_m = float(ways_m.min(initial=np.inf))
        return {
            "kind": episode.kind,
            "label": episode.label,
            "reached": bool(is_reached),
            "wrong": bool(says_found and not is_right),
            "spl": shortest_m / max(driven_m, shortest_m, 1e-9) if is_reached else 0.0,
            "driven_m": round(driven_m, 1),
            "collisions": self._collisions(outcome),
            **dict(outcome.timings),
            "checked": outcome.checked,
        }

    def _is_near(self, label: str, places: np.ndarray) -> np.ndarray:
        near = [_gaps_m(it, places) <= NEAR_M for it in self.named(label)]
        return np.any([np.zeros(len(places), bool), *near], axis=0)

    def _collisions(self, outcome: Outcome) -> int:
        """The map lacks the small things on the floor, so those count only at the goals."""
        goals = [np.array(self.true_pose(it)[:2]) for it in outcome.goals]
        on_floor = [it for it in self.things if it["on"] == "floor"]
        count = sum(any(_gaps_m(it, goal) < RADIUS_M for it in on_floor) for goal in goals)
        poses = [*goals, *map(self.true_pose, outcome.trail)]
        return int(count + sum(self._body.collides(it) for it in poses))


def episodes(first: World, later: World) -> Iterator[list[tuple[World, Episode]]]:
    """Yield eight at a time. The long searches start at the dock, and the others anywhere."""
    rng = np.random.default_rng(first.house.seed)
    own = {"moved": later.moved_since(first), "absent": first.house.absent()[0]}
    labels = {it: cycle(rng.permutation(own.get(it, first.labels())).tolist()) for it in KINDS}

    def episode(kind: str) -> tuple[World, Episode]:
        world, label = later if kind == "moved" else first, next(labels[kind])
        start = world.start_for(label, rng) if kind == "patrol" else world.dock
        return world, Episode(kind, label, start)

    while True:
        yield [episode(kind) for kind, share in KINDS.items() for _ in range(share)]


def _gaps_m(thing: dict, places: np.ndarray) -> np.ndarray:
    """Along the floor, to the nearest point of its box."""
    outside = np.abs(places - thing["centre"][:2]) - np.divide(thing["size"][:2], 2)
    return np.linalg.norm(outside.clip(0), axis=-1)
