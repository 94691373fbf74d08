"""The memory on real walks: each is remembered with no target, and asked about afterwards."""

import itertools
import json
import math
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import yaml

from zsoc_ros import Finder, Settings
from zsoc_ros.core.frames import NS_PER_S, Frame
from zsoc_ros.core.targets import TargetRequest
from zsoc_ros.geometry.approach import Planner
from zsoc_ros.geometry.free_space import Footprint, FreeSpace
from zsoc_ros.memory.answers import Question, RememberedObject
from zsoc_ros.memory.views import View
from zsoc_ros.sources.bags.rgbd import DepthTopics, open_rgbd
from zsoc_ros.sources.discovery import decoded_frames, open_recording
from zsoc_ros.sources.recordings import Selection

IMAGE, DEPTH = "/camera/color/image_raw/compressed", "/camera/depth/compressedDepth"
NEAR_M, FURNITURE_M = 0.25, 0.8
VISIT_S = 0.8
CELL_M, FLOOR_M, HEAD_M, CLEARANCE_M = 0.05, 0.15, 1.5, 0.3

Open = Callable[[Path], Finder]


class Hit(NamedTuple):
    label: str
    point: list[float]
    found: RememberedObject


class Walk:
    def __init__(self, bag: Path, file: Path, open_finder: Open) -> None:
        self.name, self.file, self.finder = bag.name, file, open_finder(file)
        stream, self.frames, started_s = self.finder.stream(), [], time.process_time()
        for frame in read_frames(bag, self.finder.settings):
            stream.take(frame)
            self.frames.append(frame)
        self.finder.memory().catch_up()
        self.seconds = time.process_time() - started_s
        self.duration_s = (self.frames[-1].stamp_ns - self.frames[0].stamp_ns) / NS_PER_S
        self.view_count = self.finder.memory().file.view_count()
        self.size_mb = file.stat().st_size / 1e6
        # The last frame for a minute more, with a sensor's noise.
        last, random = self.frames[-1], np.random.default_rng(0)
        for second in range(1, 61):
            rgb = (last.rgb + random.normal(0, 3, last.rgb.shape)).clip(0, 255).astype(np.uint8)
            stream.take(replace(last, rgb=rgb, stamp_ns=last.stamp_ns + second * NS_PER_S))
        self.still_views = self.finder.memory().file.view_count() - self.view_count


def read_frames(bag: Path, settings: Settings) -> Iterator[Frame]:
    with (
        open_recording(bag, IMAGE) as recording,
        open_rgbd(recording, DepthTopics(DEPTH), settings) as rgbd,
    ):
        for shot, rgb in decoded_frames(recording, Selection()):
            geometry = rgbd.lookup(shot, rgb).geometry
            if geometry.pose is not None:
                yield replace(shot.frame(rgb, settings), geometry=geometry)


def is_at(found: RememberedObject, point: list[float]) -> bool:
    is_inside = (np.abs(np.subtract(point, found.position)) <= np.divide(found.size, 2)).all()
    return math.dist(found.position, point) <= NEAR_M or (
        max(found.size) > FURNITURE_M and is_inside
    )


def overlaps(a: RememberedObject, b: RememberedObject) -> bool:
    return (np.abs(np.subtract(a.position, b.position)) < np.add(a.size, b.size) / 2).all()


def ask(walk: Walk, present: dict, absent: list[str], counts: Counter) -> list[Hit]:
    hits = []
    for label, points in present.items():
        left = [it for it in walk.finder.recall(label) if it.present]
        own = []
        for point in points:
            found = next((it for it in left if is_at(it, point)), None)
            left = [it for it in left if it is not found]
            own += [Hit(label, point, found)] * bool(found)
            verdict = f"{math.dist(found.position, point):.2f} m off" if found else "MISSED"
            print(f"{walk.name}: {label} {verdict}")
        twice = [it for it in left if any(is_at(it, p) or overlaps(it, f) for _, p, f in own)]
        for found in left:
            kind = "TWICE" if found in twice else "not in the list"
            print(f"{walk.name}: {label} {kind}, at {np.round(found.position, 2)}")
        counts.update(objects=len(points), recalled=len(own), twice=len(twice))
        counts.update(unlisted=len(left) - len(twice))
        hits += own
    for label in absent:
        finds = walk.finder.recall(label)
        counts.update(absent=1, false=len(finds))
        for found in finds:
            print(f"{walk.name}: {label} FALSE, {found.score:.2f} at {np.round(found.position, 2)}")
    return hits


def mask_of(found: RememberedObject, view: View) -> np.ndarray:
    """Generous, since the depth is a little off the picture, and a rim would still be found."""
    is_inside = np.abs(view.points - found.position) <= np.divide(found.size, 2) + 0.04
    closed = cv2.morphologyEx(is_inside.all(2).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((7, 7)))
    return cv2.dilate(closed, np.ones((5, 5)))


def taken_away(found: RememberedObject, view: View) -> View:
    """Paint it over with its surroundings. Where furniture stood, the depth sees the floor."""
    mask, rgb = mask_of(found, view), view.rgb
    unknown = mask | np.isnan(view.depth_m)
    nearness = cv2.inpaint(np.nan_to_num(100 / view.depth_m), unknown, 3, cv2.INPAINT_NS)
    behind_m = 100 / nearness.clip(1)
    if max(found.size) > FURNITURE_M:
        drops = -(view.at.lens.rays @ view.at.pose[2, :3])
        behind_m = np.fmin(view.at.position[2] / drops.clip(1e-3), view.depth_m + 1)
    depth_m = np.where(mask, np.fmax(behind_m, view.depth_m), view.depth_m)
    small = cv2.inpaint(view.colours.astype(np.uint8), mask, 3, cv2.INPAINT_TELEA)
    painted, is_painted = (cv2.resize(it, rgb.shape[1::-1]) for it in (small, mask))
    rgb = np.where(is_painted[..., None], painted, rgb)
    return replace(view, rgb=rgb, depth_m=depth_m.astype(np.float32))


def hidden(found: RememberedObject, view: View) -> View:
    """Put a brown board 15 cm before it."""
    mask, rgb, depth_m = mask_of(found, view), view.rgb.copy(), view.depth_m.copy()
    if np.isfinite(depth_m[mask > 0]).any():
        x, y, width, height = cv2.boundingRect(mask)
        depth_m[y : y + height, x : x + width] = np.nanpercentile(depth_m[mask > 0], 5) - 0.15
        x, y, width, height = cv2.boundingRect(cv2.resize(mask, rgb.shape[1::-1]))
        rgb[y : y + height, x : x + width] = (150, 110, 70)
    return replace(view, rgb=rgb, depth_m=depth_m)


def visit_again(walk: Walk, hits: list[Hit], open_finder: Open, counts: Counter) -> None:
    """Play the moments round the largest view of each backwards, so that other frames are kept."""
    views = [View.of(frame) for frame in walk.frames]
    for label, point, found in hits:

        def area(view: View, found: RememberedObject = found) -> float:
            mask = mask_of(found, view)
            is_cut = mask.sum() > mask[1:-1, 1:-1].sum()
            return mask.sum() / (10 if is_cut else 1)

        # The list's one point for 'tv' lies between two screens, and only one is taken away.
        others = {it.id for it in walk.finder.recall(label)} - {found.id}
        best_ns = max(views[::3], key=area).at.stamp_ns
        near = [it for it in views if abs(it.at.stamp_ns - best_ns) <= VISIT_S * NS_PER_S]
        for edit in (taken_away, hidden):
            file = Path(shutil.copy(walk.file, walk.file.with_name("visit.db")))
            finder = open_finder(file)
            stream, end_ns = finder.stream(), 2 * views[-1].at.stamp_ns + 3600 * NS_PER_S
            for view in reversed(near):
                stream.take(replace(edit(found, view).frame, stamp_ns=end_ns - view.at.stamp_ns))
            objects = (it for it in finder.recall(label) if it.id not in others)
            states = [it.present for it in objects if is_at(it, point)]
            finder.memory().file.close()
            is_right = bool(states) and any(states) == (edit is hidden)
            counts.update({edit.__name__: is_right})
            print(f"{walk.name}: {label} {edit.__name__}: {'right' if is_right else 'WRONG'}")


def grid_of(walk: Walk) -> tuple[np.ndarray, np.ndarray]:
    """Return costs and their corner. Free is where the depth saw the floor, or the camera went."""
    points = np.concatenate([View.of(it).points[::2, ::2].reshape(-1, 3) for it in walk.frames])
    points = points[np.linalg.norm(points, axis=1) < 12]
    path = np.array([frame.geometry.pose[:2, 3] for frame in walk.frames])
    low = np.minimum(points[:, :2].min(axis=0), path.min(axis=0)) - 1
    edges = [np.arange(start, 13, CELL_M) for start in low[::-1]]

    def count(xy: np.ndarray) -> np.ndarray:
        return np.histogram2d(xy[:, 1], xy[:, 0], edges)[0].astype(np.float32)

    z = points[:, 2]
    floor = cv2.morphologyEx(count(points[z < FLOOR_M]), cv2.MORPH_CLOSE, np.ones((5, 5)))
    costs = np.where(floor + cv2.dilate(count(path), np.ones((13, 13))) > 0, 0, -1)
    costs[count(points[(z > FLOOR_M) & (z < HEAD_M)]) >= 10] = 100
    return costs.astype(np.int8), low


def approach(walk: Walk, hits: list[Hit], counts: Counter) -> None:
    (costs, corner), footprint = grid_of(walk), Footprint(walk.finder.settings.robot_radius_m)
    costmap = FreeSpace.of_costmap(costs, CELL_M, (*corner, 0.0), footprint)
    planners = Planner(footprint, costmap), Planner(footprint)
    obstacles = (np.argwhere(costs == 100)[:, ::-1] + 0.5) * CELL_M + corner
    for (label, _, found), planner in itertools.product(hits, planners):
        targets, notes = [walk.finder.make_target(TargetRequest(label))], []
        objects = walk.finder.memory().recall(targets, Question(), planner, note=notes.append)
        pose = next(it.approach for it in objects if it.id == found.id)
        kind = "with" if planner.costmap else "without"
        if pose is None:
            print(f"{walk.name}: {label}: {'; '.join(notes)}")
            continue
        clearance_m = np.linalg.norm(obstacles - pose[:2], axis=1).min()
        column, row = (np.subtract(pose[:2], corner) / CELL_M).astype(int)
        is_free = costs[row, column] == 0 and clearance_m >= CLEARANCE_M - CELL_M
        counts.update({f"poses {kind}": 1, f"free {kind}": int(is_free)})
        off_m = math.dist(pose[:2], found.position[:2])
        print(f"{walk.name}: {label}, {kind} the grid: {off_m:.2f} m off, {clearance_m:.2f} clear")


def rows(folder: Path, scratch: Path, open_finder: Open) -> Iterator[tuple[str, str]]:
    truth = json.loads((folder / "objects.json").read_text())
    labels = yaml.safe_load(Path(__file__).with_name("walk_labels.yaml").read_text())
    n = Counter()
    for name in sorted(truth.keys() - {"about"}):
        walk = Walk(folder / name, scratch / f"{name}.db", open_finder)
        hits = ask(walk, truth[name]["present"], labels.get(name, {}).get("absent", []), n)
        visit_again(walk, hits, open_finder, n)
        approach(walk, hits, n)
        walk.finder.memory().file.close()
        yield f"Remembering the {name}", f"{walk.duration_s:.0f} s in {walk.seconds:.0f} s of CPU"
        size = f"{walk.view_count} views in {walk.size_mb:.0f} MB"
        yield f"The {name}'s file", f"{size}; a still minute adds {walk.still_views}"
    yield "Objects recalled", f"{n['recalled']} of {n['objects']}"
    yield "Objects reported twice", str(n["twice"])
    yield f"Finds among {n['absent']} absent labels", str(n["false"])
    yield "Other finds of the present labels, which the list cannot judge", str(n["unlisted"])
    yield "Taken away, and marked gone", f"{n['taken_away']} of {n['recalled']}"
    yield "Hidden, and still present", f"{n['hidden']} of {n['recalled']}"
    for kind in ("with", "without"):
        free = f"{n[f'free {kind}']} of {n[f'poses {kind}']} given"
        yield f"Approach poses in free space, {kind} the grid", free
