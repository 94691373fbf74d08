"""A made-up room of blocks, as a robot's depth camera sees it from any pose."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from support import rgbd
from support.bags import EPOCH_NS, image
from support.fakes import COLOURS

INTRINSICS = rgbd.camera_info().k.reshape(3, 3)
_PIXELS = np.dstack(np.meshgrid(range(rgbd.WIDTH), range(rgbd.HEIGHT), 1))
RAYS = _PIXELS @ np.linalg.inv(INTRINSICS).T
RAY_LENGTHS = np.linalg.norm(RAYS, axis=2).astype(np.float32)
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
    return _cast(blocks, camera_pose(*robot), RAYS, walls)


def depth_from(blocks, pose, walls=WALLS):
    """For a camera with any pose."""
    return _cast(blocks, pose, RAYS, walls)[1]


def lidar_sweep(blocks, robot, at):
    """Return the points of a level lidar with 16 beams, which is `at` that place on the robot."""
    turns, tilts = np.meshgrid(*map(np.radians, (np.arange(0, 360, 0.2), np.arange(-15, 16, 2))))
    beams = np.dstack([np.cos(turns), np.sin(turns), np.tan(tilts)])
    pose, turn = np.eye(4), Rotation.from_euler("z", robot[2])
    pose[:3, :3], pose[:3, 3] = turn.as_matrix(), np.add(turn.apply(at), (*robot[:2], 0))
    return (beams * _cast(blocks, pose, beams, WALLS)[1][..., None]).reshape(-1, 3)


def _cast(blocks, pose, own_rays, walls):
    rays = np.moveaxis(own_rays @ pose[:3, :3].T, 2, 0).astype(np.float32) + 1e-9
    rgb = np.zeros(own_rays.shape, np.uint8)
    depth_m = np.full(own_rays.shape[:2], np.inf, np.float32)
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
        self.sense = lambda rgb, depth_m: (rgb, depth_m)
        """What the sensor makes of the exact pictures."""

    def __call__(self, blocks, *robots, light=1.0):
        for robot in robots:
            rgb, depth_m = self.sense(*render(blocks, robot))
            pose, self.stamp_ns = self.map_error @ camera_pose(*robot), self.stamp_ns + 10**9
            rgb = (rgb * light).astype(np.uint8)
            self.stream.update(rgb, self.stamp_ns, depth=depth_m, camera=INTRINSICS, pose=pose)


def recorded(blocks, robots, depth_factor=1, start_ns=EPOCH_NS):
    """Return the entries of a bag."""
    entries = [("/tf_static", start_ns, rgbd.mount())]
    entries.append(("/camera/camera_info", start_ns, rgbd.camera_info()))
    for second, robot in enumerate(robots, start=1):
        (rgb, depth_m), stamp_ns = render(blocks, robot), start_ns + second * 10**9
        entries.append(("/tf", stamp_ns, rgbd.robot_at(stamp_ns, *robot)))
        entries.append(("/camera/image", stamp_ns, image(rgb, stamp_ns)))
        depth = rgbd.depth_image(depth_m * depth_factor, stamp_ns)
        entries.append(("/camera/depth", stamp_ns, depth))
    return entries
