"""A made-up depth camera, and its messages as a bag holds them."""

import numpy as np
from scipy.spatial.transform import Rotation

from support.bags import image
from support.fakes import COLOURS
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.results import Decision, Result, SeenObject
from zsoc_ros.sources.bags.writer import header, new

WIDTH, HEIGHT, FOCAL = 320, 240, 300.0
WALL_M = 5.0
# From the optical frame (z ahead, y down) to the robot's (x ahead, z up), half a metre up.
MOUNT = Rotation.from_matrix([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])
MOUNT_AT = (0.1, 0.0, 0.5)


def camera_info(stamp_ns=0, *, frame_id="camera", size=(WIDTH, HEIGHT), focal=FOCAL, **given):
    x, y = given.get("center", ((size[0] - 1) / 2, (size[1] - 1) / 2))
    k = np.array([[focal, 0, x], [0, focal, y], [0, 0, 1.0]])
    left, top, width, height = given.get("roi", (0, 0, 0, 0))
    return new(
        "sensor_msgs/msg/CameraInfo",
        header(stamp_ns, frame_id),
        *size[::-1],
        given.get("model", "plumb_bob"),
        np.array(given.get("d", [0] * 5), dtype=float),
        k.ravel(),
        np.eye(3).ravel(),
        np.array(given.get("p", np.c_[k, np.zeros(3)]), dtype=float).ravel(),
        *given.get("binning", (0, 0)),
        new("sensor_msgs/msg/RegionOfInterest", left, top, height, width, False),
    )


def depth_image(depth_m, stamp_ns, encoding="16UC1", frame_id="camera", unit_m=0.001):
    if encoding == "32FC1":
        return image(depth_m.astype("<f4"), stamp_ns, frame_id, encoding)
    counts = np.round(np.nan_to_num(depth_m, posinf=0) / unit_m)
    return image(counts.astype("<u2"), stamp_ns, frame_id, encoding)


def cloud(points, stamp_ns, frame_id="camera", dtype="<f4", row_padding=0):
    """Rows x columns x 3 is an organised cloud. An intensity comes before each point."""
    points = points if points.ndim == 3 else points[None]
    (height, width), size = points.shape[:2], np.dtype(dtype).itemsize
    rows = np.dstack([np.ones((height, width)), points]).astype(dtype).reshape(height, -1)
    data = np.pad(rows.view(np.uint8), ((0, 0), (0, row_padding)))
    fields = [
        new("sensor_msgs/msg/PointField", name, size * at, 7 if size == 4 else 8, 1)
        for at, name in enumerate(("intensity", "x", "y", "z"))
    ]
    layout = dtype.startswith(">"), 4 * size, data.shape[1], data.ravel(), False
    about = header(stamp_ns, frame_id), height, width, fields
    return new("sensor_msgs/msg/PointCloud2", *about, *layout)


def transforms(stamp_ns, parent, child, translation, rotation):
    transform = new(
        "geometry_msgs/msg/Transform",
        new("geometry_msgs/msg/Vector3", *map(float, translation)),
        new("geometry_msgs/msg/Quaternion", *rotation.as_quat()),
    )
    stamped = new("geometry_msgs/msg/TransformStamped", header(stamp_ns, parent), child, transform)
    return new("tf2_msgs/msg/TFMessage", [stamped])


def mount():
    return transforms(0, "base_link", "camera", MOUNT_AT, MOUNT)


def rolled(degrees, axes=MOUNT):
    """A level camera, turned about its line of sight so that its picture must turn clockwise."""
    return Rotation.from_euler("x", degrees, degrees=True) * axes


def robot_at(stamp_ns, x, y, yaw):
    return transforms(stamp_ns, "map", "base_link", (x, y, 0), Rotation.from_euler("z", yaw))


def seen_from(position, x, y, yaw):
    """Return a point of the map in the optical frame of a robot at that pose."""
    in_robot = Rotation.from_euler("z", yaw).inv().apply(np.subtract(position, (x, y, 0)))
    return MOUNT.inv().apply(in_robot - MOUNT_AT)


def view(position, label="mug", radius_m=0.15, hole=0.0, focal=FOCAL):
    """Return the colour and the depth of a disc that faces the camera, before a far wall."""
    x, y, z = position
    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    off_m = np.hypot(
        (columns - (WIDTH - 1) / 2) / focal * z - x, (rows - (HEIGHT - 1) / 2) / focal * z - y
    )
    disc = (off_m <= radius_m) & (off_m >= hole * radius_m)
    return (disc[..., None] * COLOURS[label]).astype(np.uint8), np.where(disc, z, WALL_M)


def spoilt(depth_m, seed=0):
    """Add noise of 1%, holes in three pixels of ten, and wild values in one of thirty."""
    random = np.random.default_rng(seed)
    depth_m = depth_m * random.normal(1, 0.01, depth_m.shape)
    luck = random.random(depth_m.shape)
    depth_m[luck < 0.3] = 0
    return np.where(luck > 0.967, random.uniform(0.2, 8, depth_m.shape), depth_m)


def box_of(rgb):
    rows, columns = np.nonzero(rgb.any(axis=2))
    return Box(*map(float, (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)))


def result_with(*boxes, stamp_ns=0, size=(WIDTH, HEIGHT), reason="accepted", **fields):
    decision = Decision("mug", reason, 1, 0, 0, 0, "")
    objects = tuple(SeenObject(Box(*box), (decision,), **fields) for box in boxes)
    return Result(*size, stamp_ns, 0, objects)
