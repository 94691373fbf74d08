"""How often the check of views against their poses withholds positions, rightly and wrongly.

    ./run python benchmarks/agreement.py BAG...

Each bag needs the topics of the walks, and sound geometry. Each row spoils it in one way, or adds
something that must not count as a fault. A cell is the share of the frames that were withheld.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import skimage.data
from scipy.spatial.transform import Rotation

from zsoc_ros import Settings
from zsoc_ros.core.frames import Geometry
from zsoc_ros.geometry.agreement import Agreement
from zsoc_ros.geometry.depth import Sensor
from zsoc_ros.sources.bags.rgbd import DepthTopics, open_rgbd
from zsoc_ros.sources.discovery import decoded_frames, open_recording
from zsoc_ros.sources.recordings import Selection

DEPTH = DepthTopics("/camera/depth/compressedDepth")
PERSON = skimage.data.astronaut()


def turned(axis, degrees, shift=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler(axis, degrees, degrees=True).as_matrix()
    matrix[:3, 3] = shift
    return matrix


def person(width, speed, distance_m):
    """`width` and `speed` are shares of the picture's width, and `speed` is for each frame."""

    def change(number, rgb, depth_m, pose, _lengths):
        middle = (number * speed + 0.4) % 1.2 - 0.1
        across = (np.linspace(0, 1, depth_m.shape[1], dtype=np.float32) - middle) / (width / 2)
        own_m = np.where(abs(across) < 1, distance_m + 0.15 * across**2, np.float32(np.inf))
        is_seen = np.isfinite(own_m) & ~(depth_m < own_m)
        height, full = rgb.shape[:2]
        photo = cv2.resize(PERSON, (round(width * full), height))
        photo = photo[:, (np.arange(full) - round((middle - width / 2) * full)) % photo.shape[1]]
        mask = cv2.resize(is_seen.astype(np.uint8), (full, height))[..., None]
        return np.where(mask, photo, rgb), np.where(is_seen, own_m, depth_m), pose

    return change


def mounted(axis, degrees):
    return lambda _number, rgb, depth_m, pose, _: (rgb, depth_m, pose @ turned(axis, degrees))


def jumping(number, rgb, depth_m, pose, _lengths):
    count = (number + 50) // 100
    return rgb, depth_m, turned("z", 7 * count, (0.6 * count, 0, 0)) @ pose


CHANGES = {
    "Nothing": lambda _, rgb, depth_m, pose, __: (rgb, depth_m, pose),
    "The map jumps every 100 frames": jumping,
    "People keep crossing, 0.9 m away": person(0.35, 0.07, 0.9),
    "People keep crossing, 2 m away": person(0.2, 0.03, 2.0),
    "The robot follows a person": person(0.35, 0.0, 0.9),
    "Depth along each ray": lambda _, rgb, depth_m, pose, lengths: (rgb, depth_m * lengths, pose),
    "Depth twice too large": lambda _, rgb, depth_m, pose, __: (rgb, 2 * depth_m, pose),
    "Pictures and depth flipped": mounted("z", 180),
    "Pictures alone mirrored": lambda _, rgb, depth_m, pose, __: (rgb[:, ::-1], depth_m, pose),
    "The mount faces backwards": mounted("y", 180),
    "The mount is 20° off sideways": mounted("y", 20),
    "The mount is 15° off in pitch": mounted("x", 15),
    "The mount is 5° off in pitch": mounted("x", 5),
}


def withheld_shares(path):
    checks, withheld, lengths = {name: Agreement() for name in CHANGES}, [], None
    with (
        open_recording(path, None) as recording,
        open_rgbd(recording, DEPTH, Settings(target_frame="map")) as rgbd,
    ):
        for number, (shot, rgb) in enumerate(decoded_frames(recording, Selection())):
            sound = rgbd.lookup(shot, rgb).geometry
            if sound.depth_m is None:
                raise SystemExit(f"{path} has frames without positions as it is")
            if lengths is None:
                rays = Sensor(sound.camera, rgb.shape[1::-1]).rays(*sound.depth_m.shape[::-1])
                lengths = np.sqrt(1 + (rays**2).sum(axis=2)).astype(np.float32)
            for name, change in CHANGES.items():
                picture, depth_m, pose = change(number, rgb, sound.depth_m, sound.pose, lengths)
                checks[name].add(picture, Geometry(depth_m, sound.camera, pose))
            withheld.append([check.is_broken for check in checks.values()])
    return np.mean(withheld, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bags", nargs="+", type=Path)
    bags = parser.parse_args().bags
    print("| Change |", " | ".join(bag.name for bag in bags), "|")
    print("|---" * (len(bags) + 1) + "|")
    for name, *shares in zip(CHANGES, *map(withheld_shares, bags), strict=True):
        print(f"| {name} |", " | ".join(f"{share:.0%}" for share in shares), "|")


if __name__ == "__main__":
    main()
