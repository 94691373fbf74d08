"""A made-up room of blocks, as a robot's depth camera sees it from any pose."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from support import rgbd
from support.bags import EPOCH_NS, image
from support.fakes import COLOURS

INTRINSICS = rgbd.camera_info().k.reshape(3, 3)
# Dark, since the fake detector boxes whatever is bright. The pattern gives features to match.
_TILES = np.random.default_rng(0).integers(10, 90, (61, 61, 61, 1)).repeat(3, axis=3)
_TILE_M = 0.17


class Block(NamedTuple):
    centre: tuple
    size: tuple
    paint: object = None
    """A label of COLOURS, a colour, or a picture for each upright side. None: the walls' tiles."""


WALLS = Block((2.0, 0.0, 1.3), (8.02, 7.02, 2.6))


def thing(label, x, y, side_m=0.24):
    return Block((x, y, 0.45), (side_m,) * 3, label)


def camera_pose(x, y, yaw):
    pose, turn = np.eye(4), Rotation.from_euler("z", yaw)
    pose[:3, :3] = (turn * rgbd.MOUNT).as_matrix()
    pose[:3, 3] = np.add(turn.apply(rgbd.MOUNT_AT), (x, y, 0))
    return pose


def render(blocks, robot, walls=WALLS):
    """Return the colour and the depth that a robot at (x, y, yaw) gets."""
    pose, (rows, columns) = camera_pose(*robot), np.mgrid[: rgbd.HEIGHT, : rgbd.WIDTH]
    to_room = (pose[:3, :3] @ np.linalg.inv(INTRINSICS)).astype(np.float32)
    rays = np.tensordot(to_room, np.array([columns, rows, rows * 0 + 1], np.float32), 1) + 1e-9
    rgb, depth_m = np.zeros((*rows.shape, 3), np.uint8), np.full(rows.shape, np.inf, np.float32)
    for block in (walls, *blocks):
        start, half = pose[:3, 3] - block.centre, np.divide(block.size, 2)
        a, b = ((side - start).astype(np.float32)[:, None, None] / rays for side in (-half, half))
        near_m, far_m = np.minimum(a, b).max(axis=0), np.maximum(a, b).min(axis=0)
        hit_m = far_m if block is walls else np.where(near_m < far_m, near_m, -1)
        is_hit = (hit_m > 0) & (hit_m < depth_m)
        depth_m[is_hit] = hit_m[is_hit]
        rgb[is_hit] = _painted(block, start + (rays[:, is_hit] * hit_m[is_hit]).T)
    return rgb, depth_m


def _painted(block, points):
    if block.paint is None:
        return _TILES[tuple((np.floor(points / _TILE_M).astype(int) % len(_TILES)).T)]
    if not isinstance(block.paint, np.ndarray):
        return COLOURS.get(block.paint, block.paint)
    x, y, z = (points / block.size).T
    across, (height, width, _) = np.where(abs(x) > abs(y), -y, x), block.paint.shape
    rows, columns = (0.5 - z) * (height - 1), (0.5 + across) * (width - 1)
    return block.paint[rows.astype(int), columns.astype(int)]


class Drive:
    """Feeds a stream, a frame a second."""

    def __init__(self, stream):
        self.stream, self.stamp_ns = stream, EPOCH_NS
        self.map_error = np.eye(4)
        """From the room to where the robot's localisation puts it."""

    def __call__(self, blocks, *robots, light=1.0):
        for robot in robots:
            rgb, depth_m = render(blocks, robot)
            pose, self.stamp_ns = self.map_error @ camera_pose(*robot), self.stamp_ns + 10**9
            rgb = (rgb * light).astype(np.uint8)
            self.stream.update(rgb, self.stamp_ns, depth=depth_m, camera=INTRINSICS, pose=pose)


def recorded(blocks, robots):
    """Return the entries of a bag."""
    entries = [("/tf_static", EPOCH_NS, rgbd.mount())]
    entries.append(("/camera/camera_info", EPOCH_NS, rgbd.camera_info()))
    for second, robot in enumerate(robots, start=1):
        (rgb, depth_m), stamp_ns = render(blocks, robot), EPOCH_NS + second * 10**9
        entries.append(("/tf", stamp_ns, rgbd.robot_at(stamp_ns, *robot)))
        entries.append(("/camera/image", stamp_ns, image(rgb, stamp_ns)))
        entries.append(("/camera/depth", stamp_ns, rgbd.depth_image(depth_m, stamp_ns)))
    return entries
