"""A frame's geometry, from the depth, camera info and tf messages of a robot or a bag."""

from typing import Any, NamedTuple

from zsoc_ros.core.arrays import Doubles
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Geometry
from zsoc_ros.geometry.cameras import Camera, check_aligned
from zsoc_ros.geometry.transforms import Transform, TransformTree, UnknownTransformError
from zsoc_ros.settings import Settings
from zsoc_ros.sources.depth_messages import decode_depth
from zsoc_ros.sources.image_messages import stamp_ns
from zsoc_ros.sources.pairing import Match, RecentImages

WAIT_S = 1.0
"""How long a result waits for its depth, camera info and transforms."""


class ImageHeader(NamedTuple):
    stamp_ns: int
    frame_id: str
    width: int
    height: int


class GeometryLookup(NamedTuple):
    geometry: Geometry
    frame_id: str
    """Of the positions."""
    fault: str = ""
    """Why no object of this frame can have a position."""


class RgbdBuffer:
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

    def is_ready(self, image: ImageHeader, depth: Match[Any]) -> bool:
        """Whether all has come that `lookup` could use."""
        if not depth.is_settled or self._info is None:
            return False
        try:
            self._camera_pose(image)
        except UnknownTransformError:
            return False
        return True

    def lookup(self, image: ImageHeader, depth: Match[Any]) -> GeometryLookup:
        """`depth` is from `depths.match` for the image's stamp."""
        try:
            geometry = self._geometry(image, depth)
        except ZsocError as error:
            frame_id = self._target_frame or _name(image.frame_id)
            return GeometryLookup(Geometry(), frame_id, str(error))
        return GeometryLookup(geometry, self._target_frame or self._camera_frame(image))

    def _geometry(self, image: ImageHeader, depth: Match[Any]) -> Geometry:
        _check_paired(depth)
        if self._info is None:
            raise ZsocError("no camera_info has come; give the one of the colour camera")
        frame_id, size = self._camera_frame(image), (image.width, image.height)
        _check_frame(depth.found, frame_id, "depth", "use depth that is aligned to the image")
        _check_frame(self._info, frame_id, "camera_info", "use this image's camera_info")
        camera = Camera.from_info(self._info, *size, rectified=self._settings.rectified)
        pose = self._camera_pose(image)
        depth_m = decode_depth(depth.found, self._settings.depth_scale)
        check_aligned(depth_m, *size)
        return Geometry(depth_m, camera, pose)

    def _camera_frame(self, image: ImageHeader) -> str:
        return _name(image.frame_id) or _name(self._info.header.frame_id)

    def _camera_pose(self, image: ImageHeader) -> Doubles | None:
        if not self._target_frame:
            return None
        return self._tree.lookup(self._target_frame, self._camera_frame(image), image.stamp_ns)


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
