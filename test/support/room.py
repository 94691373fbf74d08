"""A made-up room of blocks, as a robot's depth camera sees it from any pose."""

import numpy as np
from scipy.spatial.transform import Rotation

from support import rgbd
from support.bags import EPOCH_NS, image
from support.fakes import COLOURS
from zsoc_ros.sources.made_up import Block, cast

INTRINSICS = rgbd.camera_info().k.reshape(3, 3)
_PIXELS = np.dstack(np.meshgrid(range(rgbd.WIDTH), range(rgbd.HEIGHT), 1))
RAYS = _PIXELS @ np.linalg.inv(INTRINSICS).T
RAY_LENGTHS = np.linalg.norm(RAYS, axis=2).astype(np.float32)
# Their tiles are dark, since the fake detector boxes whatever is bright.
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
    """A block's paint may also be a label of COLOURS."""
    painted = (
        it._replace(paint=COLOURS[it.paint]) if isinstance(it.paint, str) else it for it in blocks
    )
    return cast(walls, painted, pose, own_rays)


class Drive:
    """Feeds a stream, a frame a second."""

    def __init__(self, stream):
        self.stream, self.stamp_ns = stream, EPOCH_NS
        self.map_error = np.eye(4)
        """From the room to where the robot's localisation puts it."""
        self.sense = lambda rgb, depth_m: (rgb, depth_m)
        """What the sensor makes of the exact pictures."""

    def __call__(self, blocks, *robots, light=1.0):
        """Return the last frame's result."""
        result = None
        for robot in robots:
            rgb, depth_m = self.sense(*render(blocks, robot))
            pose, self.stamp_ns = self.map_error @ camera_pose(*robot), self.stamp_ns + 10**9
            rgb = (rgb * light).astype(np.uint8)
            geometry = {"depth": depth_m, "camera": INTRINSICS, "pose": pose}
            result = self.stream.update(rgb, self.stamp_ns, **geometry)
        return result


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
