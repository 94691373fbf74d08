"""What a fixed camera takes in, as seen from the robot that carries it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from zsoc_ros.core.arrays import Doubles, unit
from zsoc_ros.core.frames import Base
from zsoc_ros.geometry.cameras import Camera


class FieldOfView(NamedTuple):
    z: float
    """The camera's height in the map."""
    ahead_m: float
    """How far it sits from the robot's middle, in the direction that it looks."""
    yaw: float
    """From the robot's front to that direction."""
    half_width: float
    lowest: float
    highest: float
    """The picture's edges, in radians above the horizon."""
    focal_px: float

    @classmethod
    def of(
        cls, pose: Doubles, base: Base | None, camera: Camera, size: tuple[int, int]
    ) -> "FieldOfView":
        """The camera may be tilted, and on its side or upside down."""
        turn, heading = pose[:3, :3], heading_of(pose)
        middles = np.multiply([(0, 0.5), (1, 0.5), (0.5, 0), (0.5, 1)], size)
        edges = unit(np.c_[camera.rays(middles), np.ones(4)]) @ turn.T
        along = _flat(edges) / heading
        angles = np.arctan2(edges[:, 2], along.real)
        ahead_m = -(_flat(turn @ base.offset) / heading).real if base else 0.0
        yaw = np.angle(heading / _flat(turn @ base.front)) if base and base.front else 0.0
        half_width = math.asin(np.abs(along.imag).max())
        about = pose[2, 3], ahead_m, yaw, half_width, angles.min(), angles.max(), camera.focal_px
        return cls(*map(float, about))

    def shows(self, distance_m: ArrayLike, z: ArrayLike) -> NDArray[np.bool_]:
        """Tell whether a height is in the picture, that far from the robot's middle."""
        angles = np.arctan2(np.subtract(z, self.z), np.subtract(distance_m, self.ahead_m))
        return np.asarray((self.lowest < angles) & (angles < self.highest))

    def robot_yaw(self, bearing: float) -> float:
        """The robot itself faces that way, unless its camera would then look elsewhere."""
        is_aside = abs(self.yaw) > self.half_width / 2
        return math.remainder(bearing - self.yaw * is_aside, math.tau)


def heading_of(pose: Doubles) -> complex:
    """A camera that looks straight down has none, and faces the top of its picture."""
    ahead, up = complex(*pose[:2, 2]), -complex(*pose[:2, 1])
    heading = ahead if abs(ahead) > 0.1 else up
    return heading / abs(heading)


def _flat(vectors: Doubles) -> NDArray[np.complex128]:
    return np.asarray(vectors[..., :2] @ (1, 1j))
