"""sensor_msgs/PointCloud2 to points, for rclpy's messages and for those of bags."""

import math
from typing import Any

import numpy as np

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.errors import ZsocError

_FLOAT_TYPES = {7: "f4", 8: "f8"}
_MOST_POINTS = 1_000_000


def is_cloud(message: Any) -> bool:
    return hasattr(message, "point_step")


def cloud_points(message: Any) -> Floats:
    """Return the valid points of an organised cloud or of a lidar's, one to a row, in metres."""
    fields = {each.name: each for each in message.fields}
    if not all(name in fields and fields[name].datatype in _FLOAT_TYPES for name in "xyz"):
        names = ", ".join(fields)[:80] or "none"
        raise ZsocError(f"the cloud needs the float fields x, y and z, and has {names}")
    empty = ZsocError("the cloud is empty: it has no valid point; check the sensor and its range")
    if not message.height * message.width:
        raise empty
    # Some drivers leave the row's length out.
    strides = message.row_step or message.width * message.point_step, message.point_step
    shape, order = (message.height, message.width), ">" if message.is_bigendian else "<"
    # An even step in both directions leaves an organised cloud without stripes.
    excess = message.height * message.width / _MOST_POINTS
    step = math.ceil(math.sqrt(excess) if message.height > 1 else excess)
    try:
        axes = [
            np.ndarray(shape, order + _FLOAT_TYPES[it.datatype], message.data, it.offset, strides)
            for it in map(fields.__getitem__, "xyz")
        ]
    except (TypeError, ValueError) as error:
        raise ZsocError(
            "the cloud's data is shorter than its size says; mend its driver"
        ) from error
    with np.errstate(over="ignore", invalid="ignore"):
        points = np.stack([axis[::step, ::step].ravel() for axis in axes], 1).astype(np.float32)
    # Drivers mark a beam that did not return with NaN or with zeros.
    points = points[np.isfinite(points).all(axis=1) & points.any(axis=1)]
    if not len(points):
        raise empty
    return points
