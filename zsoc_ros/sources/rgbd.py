"""Gives results their positions, from the messages of a live robot or of a bag alike."""

from typing import Any, NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.results import Result
from zsoc_ros.geometry.cameras import Lens, same_shape
from zsoc_ros.geometry.positions import Point, as_point, with_positions
from zsoc_ros.geometry.transforms import Doubles, Transform, TransformTree, UnknownTransformError
from zsoc_ros.settings import Settings
from zsoc_ros.sources.depth_messages import decode_depth
from zsoc_ros.sources.image_messages import stamp_ns
from zsoc_ros.sources.pairing import Match, RecentImages

WAIT_S = 1.0
"""How long a result waits for its depth, camera info and transforms."""


class Located(NamedTuple):
    result: Result
    frame_id: str
    """Of the positions."""
    camera: Point | None = None
    """Where the camera was, if there is a `target_frame`."""
    fault: str = ""
    """Why no object of this frame can have a position."""


class Locator:
    """Not thread-safe."""

    def __init__(self, settings: Settings) -> None:
        self.depths: RecentImages[Any] = RecentImages(settings.sync_tolerance_s)
        self._settings = settings
        self._target_frame = _name(settings.target_frame)
        self._info: Any = None
        self._tree = TransformTree()

    def add_depth(self, message: Any) -> None:
        self.depths.add(message, message)

    def add_camera_info(self, message: Any) -> None:
        self._info = message

    def add_transforms(self, message: Any, *, is_static: bool) -> None:
        for each in message.transforms:
            shift, turn = each.transform.translation, each.transform.rotation
            self._tree.add(
                _name(each.header.frame_id),
                _name(each.child_frame_id),
                None if is_static else stamp_ns(each.header),
                Transform((shift.x, shift.y, shift.z), (turn.x, turn.y, turn.z, turn.w)),
            )

    def is_ready(self, result: Result, frame_id: str, depth: Match[Any]) -> bool:
        """Whether all has come that `locate` could use."""
        if not depth.is_settled or self._info is None:
            return False
        try:
            self._camera_pose(result, _name(frame_id))
        except UnknownTransformError:
            return False
        return True

    def locate(self, result: Result, frame_id: str, depth: Match[Any]) -> Located:
        """`frame_id` is the image's, and `depth` is from `depths.match` for its stamp."""
        try:
            return self._locate(result, _name(frame_id), depth)
        except ZsocError as error:
            return Located(result, self._target_frame or _name(frame_id), fault=str(error))

    def _locate(self, result: Result, frame_id: str, depth: Match[Any]) -> Located:
        _check_paired(depth)
        if self._info is None:
            raise ZsocError("no camera_info has come; give the one of the colour camera")
        frame_id = frame_id or _name(self._info.header.frame_id)
        _check_frame(depth.found, frame_id, "depth", "use depth that is aligned to the image")
        _check_frame(self._info, frame_id, "camera_info", "use this image's camera_info")
        lens = Lens(self._info, result.width, result.height, rectified=self._settings.rectified)
        pose = self._camera_pose(result, frame_id)
        result = with_positions(result, self._aligned(depth.found, result), lens.rays, pose)
        camera = as_point(pose[:3, 3]) if self._target_frame else None
        return Located(result, self._target_frame or frame_id, camera)

    def _camera_pose(self, result: Result, frame_id: str) -> Doubles:
        if not self._target_frame:
            return np.eye(4)
        source = frame_id or _name(self._info.header.frame_id)
        return self._tree.lookup(self._target_frame, source, result.stamp_ns or 0)

    def _aligned(self, message: Any, result: Result) -> Floats:
        depth_m = decode_depth(message, self._settings.depth_scale)
        height, width = depth_m.shape
        if not same_shape((width, height), (result.width, result.height)):
            raise ZsocError(
                f"the depth is {width}x{height} and the image {result.width}x{result.height}, "
                "which is another view; use depth that is aligned to the image"
            )
        return depth_m


def _check_paired(depth: Match[Any]) -> None:
    if depth.gap_s is None:
        raise ZsocError("no depth has come")
    if depth.found is None:
        raise ZsocError(
            f"the nearest depth is {depth.describe_gap()} than the image; "
            "mend the delay, or raise sync_tolerance_s"
        )


def _check_frame(message: Any, frame_id: str, what: str, fix: str) -> None:
    own = _name(message.header.frame_id)
    if own and frame_id and own != frame_id:
        raise ZsocError(f"the {what} is in the frame '{own}' and the image in '{frame_id}'; {fix}")


def _name(frame_id: str) -> str:
    # ROS 1 allowed a slash in front.
    return frame_id.removeprefix("/")
