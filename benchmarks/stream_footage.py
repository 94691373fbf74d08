"""The footage of stream.py: two real walks, and stretches of a rendered house with motion blur."""

import importlib
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from zsoc_ros import Settings
from zsoc_ros.core.boxes import Box, iou, shared_area
from zsoc_ros.core.frames import NS_PER_S, Frame
from zsoc_ros.evaluation.speed import timing
from zsoc_ros.geometry.given import GivenGeometry
from zsoc_ros.sources.bags.rgbd import DepthTopics

WALK_LABELS = {
    "kitchen": ("mug", "tv", "chair", "game controller", "plastic container", "cabinet"),
    "lounge": ("sofa", "backpack", "sink", "foosball table", "coffee machine", "fruit basket"),
}
DEPTH = DepthTopics("/camera/depth/compressedDepth")
# A point is hidden if the depth before it is this much nearer.
HIDDEN_M = 0.3

RATE_HZ, FRAME_COUNT, EXPOSURE_S = 15, 120, 1 / 30
# A mast sways, so that the blur comes and goes: degrees, and times a second.
SWAYS = ((0.8, 1.7), (0.5, 3.1))
LEAST_PX, LABEL_COUNT, ABSENT_COUNT = 20, 6, 2


class Truth(NamedTuple):
    """One object in one frame. A walk gives only a point of it, as a box of no size."""

    key: tuple[str, int]
    box: Box
    counts: bool = True
    """False if it is too small or hidden. A box on it is then neither right nor wrong."""

    def is_boxed_by(self, box: Box) -> bool:
        return iou(box, self.box) >= 0.5 if self.box.area else self.excuses(box)

    def may_be_in(self, crop: Box) -> bool:
        """A crop has a margin around its box."""
        return iou(crop, self.box) > 0.25 if self.box.area else self.excuses(crop)

    def excuses(self, box: Box) -> bool:
        """A loose box, or one on a part, is not wrong."""
        if self.box.area:
            return iou(box, self.box) > 0.2 or shared_area(box, self.box) > box.area / 2
        return box.x0 <= self.box.x0 <= box.x1 and box.y0 <= self.box.y0 <= box.y1


class Clip(NamedTuple):
    name: str
    frames: list[Frame]
    truths: list[list[Truth]]
    labels: list[str]


def walk_footage(folder: Path, name: str) -> timing.Footage:
    return timing.Footage([], folder / name, depth_topics=DEPTH)


def walk(folder: Path, name: str, settings: Settings) -> Clip:
    frames = list(walk_footage(folder, name).frames(settings))
    points = json.loads((folder / "objects.json").read_text())[name]["present"]
    labels = [it for it in WALK_LABELS[name] if it in points]
    truths = [
        [
            truth
            for label in labels
            for number, point in enumerate(points[label])
            if (truth := _projected((label, number), point, frame))
        ]
        for frame in frames
    ]
    return Clip(name, frames, truths, labels)


def _projected(key: tuple[str, int], point: Sequence[float], frame: Frame) -> Truth | None:
    geometry = frame.geometry
    if geometry.pose is None or geometry.depth_m is None:
        return None
    seen = np.linalg.solve(geometry.pose, [*point, 1.0])[:3]
    (pixel,) = geometry.camera.pixels(seen[None])
    if np.isnan(pixel).any():
        return None
    inside = np.clip(pixel, 0, np.subtract(frame.size, 1))
    column, row = (inside * geometry.depth_m.shape[::-1] / frame.size).astype(int)
    is_shown = (inside == pixel).all() and not geometry.depth_m[row, column] < seen[2] - HIDDEN_M
    # Part of an object may be in view though its point is not, so the point stays at the edge.
    inside = np.clip(pixel, 8, np.subtract(frame.size, 8))
    return Truth(key, Box(*inside, *inside), bool(is_shown))


def stretch(house: Path, seed: int, kept: Path, settings: Settings) -> Clip:
    """`house` holds the simulator, and `kept` the frames that it has rendered before."""
    folder = kept / f"house{seed}"
    if not (folder / "truth.json").exists():
        _render(house, seed, folder)
    facts = json.loads((folder / "truth.json").read_text())
    frames, truths = [], []
    for number, (pose, boxes) in enumerate(facts["frames"]):
        rgb = cv2.cvtColor(cv2.imread(f"{folder}/{number}.jpg"), cv2.COLOR_BGR2RGB)
        depth_mm = cv2.imread(f"{folder}/{number}.png", cv2.IMREAD_UNCHANGED)
        given = depth_mm.astype(np.float32) / 1000, facts["camera"], pose
        geometry = GivenGeometry().checked(rgb, None, *given, settings)
        frames.append(Frame(rgb, number * NS_PER_S // RATE_HZ, geometry))
        truths.append(
            [
                Truth((label, key), Box(*box), px >= LEAST_PX)
                for key, names, box, px in boxes
                for label in facts["labels"]
                if label in names
            ]
        )
    return Clip(folder.name, frames, truths, facts["labels"])


def _render(folder: Path, seed: int, out: Path) -> None:
    sys.path.append(str(folder))
    simulator = importlib.import_module("house")
    house, rng = simulator.House(folder / "assets", seed, 0), np.random.default_rng(seed)
    objects = {it["id"]: it for it in house.objects if it["label"]}
    true, believed = house.patrol(RATE_HZ)
    start = _busiest_start(true, [it["centre"] for it in objects.values() if it["small"]])
    times_s = np.arange(len(true)) / RATE_HZ
    angles = [(np.radians(size), 2 * np.pi * hz) for size, hz in SWAYS]
    turn_rates = np.gradient(true[:, 2], times_s)
    turn_rates += sum(size * rate * np.cos(rate * times_s) for size, rate in angles)
    for poses in (true, believed):
        poses[:, 2] += sum(size * np.sin(rate * times_s) for size, rate in angles)

    out.mkdir(parents=True, exist_ok=True)
    frames, shown = [], dict.fromkeys(objects, 0)
    for number, at in enumerate(range(start, start + FRAME_COUNT)):
        (x, y, yaw), boxes = true[at], []
        rgb, depth_m, ids = house.render(x, y, yaw)
        exposure = np.linspace(-0.5, 0.5, 15) * EXPOSURE_S * turn_rates[at]
        poses = [simulator.camera_pose(x, y, yaw + it) for it in exposure]
        rgb, depth_mm = simulator.add_noise(rng, _blurred(rgb, house.k, poses), depth_m)
        cv2.imwrite(f"{out}/{number}.jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])
        cv2.imwrite(f"{out}/{number}.png", depth_mm[::2, ::2])
        for key in objects.keys() & np.unique(ids).tolist():
            left, top, width, height = cv2.boundingRect(mask := (ids == key).astype(np.uint8))
            names, px = [objects[key]["label"], *objects[key]["synonyms"]], mask.sum() ** 0.5
            boxes.append([key, names, [left, top, left + width, top + height], px])
            shown[key] += bool(px >= LEAST_PX)
        frames.append([simulator.camera_pose(*believed[at]).tolist(), boxes])
    seen = [key for key in objects if shown[key] >= RATE_HZ]
    seen.sort(key=lambda key: (not objects[key]["small"], -shown[key]))
    labels = list(dict.fromkeys(objects[key]["label"] for key in seen))[:LABEL_COUNT]
    labels += house.absent()[0][-ABSENT_COUNT:]
    facts = {"camera": house.k.tolist(), "labels": labels, "frames": frames}
    (out / "truth.json").write_text(json.dumps(facts))


def _busiest_start(poses: np.ndarray, centres: list[list[float]]) -> int:
    """Return where the stretch begins in which most small things pass close before the camera."""
    offsets = (np.array(centres)[:, :2] - poses[:, None, :2]) @ [1, 1j]
    ahead = offsets * np.exp(-1j * poses[:, 2:])
    is_near = (abs(np.angle(ahead)) < 0.55) & (abs(ahead) > 0.7) & (abs(ahead) < 2.2)
    starts = range(0, len(poses) - FRAME_COUNT, RATE_HZ)
    return max(starts, key=lambda it: np.sqrt(is_near[it : it + FRAME_COUNT].sum(axis=0)).sum())


def _blurred(rgb: np.ndarray, camera: np.ndarray, poses: list[np.ndarray]) -> np.ndarray:
    """A turn moves the picture by a homography, so one render serves for the whole exposure."""
    middle, total = poses[len(poses) // 2][:3, :3], np.zeros(rgb.shape, np.float32)
    for pose in poses:
        warp = camera @ pose[:3, :3].T @ middle @ np.linalg.inv(camera)
        total += cv2.warpPerspective(rgb, warp, rgb.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    return (total / len(poses)).round().astype(np.uint8)
