"""A frame's geometry, from the depth or cloud, camera info and tf messages of a robot or a bag.

The node, `zsoc find` and `zsoc doctor` all come here, so they make the same checks.
"""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Doubles, Floats, Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import NS_PER_S, Base, Geometry
from zsoc_ros.geometry.agreement import DISAGREEMENT, Agreement
from zsoc_ros.geometry.cameras import Camera
from zsoc_ros.geometry.depth import (
    DepthUnits,
    Registration,
    Sensor,
    check_same_view,
    is_one_lens,
    is_one_place,
)
from zsoc_ros.geometry.mounting import ON_FLOOR, Mounting
from zsoc_ros.geometry.transforms import Transform, TransformTree, UnknownTransformError
from zsoc_ros.settings import Settings
from zsoc_ros.sources import topics
from zsoc_ros.sources.cloud_messages import cloud_points, is_cloud
from zsoc_ros.sources.depth_messages import depth_pixels
from zsoc_ros.sources.image_messages import stamp_ns
from zsoc_ros.sources.pairing import Match, Moment, RecentImages

WAIT_S = 1.0
"""How long a result waits for its depth, camera info and transforms."""
_MOST_INFOS = 300
# An image's own camera_info may be stamped a little after it.
_INFO_LAG_NS = NS_PER_S // 200
# No delay is this long.
_OTHER_CLOCK_S = 60
# A lidar is not triggered with the camera, and turns five times a second or more.
_SWEEP_S = 0.12
_ALIGN = "use depth that is aligned to the image"
_BY_ARRIVAL = (
    "the stamps of the image or the depth are zero or stand still, so the two are paired by "
    "arrival; mend the driver"
)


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
    cautions: tuple[str, ...] = ()
    """What had to be assumed. Their words stay the same from frame to frame."""


def frame_name(frame_id: str) -> str:
    # ROS 1 allowed a slash in front.
    return frame_id.removeprefix("/")


def links_of(message: Any) -> Iterator[tuple[str, str, int, Transform]]:
    """Yield the parent, child, stamp and transform of each entry of a TFMessage."""
    for each in message.transforms:
        parent, child = frame_name(each.header.frame_id), frame_name(each.child_frame_id)
        yield parent, child, stamp_ns(each.header), Transform.of(each.transform)


class _Infos:
    """One topic's camera infos. A zoom changes them, and two cameras may share the topic."""

    def __init__(self) -> None:
        self.kept: deque[Any] = deque(maxlen=_MOST_INFOS)

    def of(self, frame: str, when: Moment) -> Any:
        """Return the last one up to that time, of that frame if there is one."""
        own = [each for each in self.kept if _frame(each) == frame] or list(self.kept)
        until_ns = when.stamp_ns + _INFO_LAG_NS
        earlier = (each for each in reversed(own) if stamp_ns(each.header) <= until_ns)
        return next(earlier, own[-1] if own else None)

    @property
    def frame(self) -> str:
        return _frame(self.kept[-1]) if self.kept else ""


@dataclass
class _Pair:
    """An image and its depth, while they are checked."""

    when: Moment
    frame: str
    depth_frame: str
    cautions: list[str] = field(default_factory=list)


class RgbdBuffer:
    """Not thread-safe. An arrival that is not given is now."""

    def __init__(
        self, settings: Settings, image_topic: str = "", depth_topic: str = "", share: float = 1
    ) -> None:
        self.depths: RecentImages[Any] = RecentImages(
            settings.sync_tolerance_s, are_twins=True, share=share
        )
        self.expects_depth_info = False
        """The depth has a camera_info topic of its own."""
        self._settings, self._image_topic, self._depth_topic = settings, image_topic, depth_topic
        self._is_rectified = settings.rectified or topics.is_rectified(image_topic)
        self._target_frame = frame_name(settings.target_frame)
        self._infos, self._depth_infos = _Infos(), _Infos()
        # The second goes by arrival, for images whose stamps say nothing.
        self._tree, self._arrived = TransformTree(), TransformTree()
        self.mounting = Mounting(self._tree)
        self.agreement = Agreement()
        self._units = DepthUnits(settings.depth_scale)
        self._registration: Registration | None = None

    def add_depth(self, message: Any, arrival_ns: int | None = None) -> None:
        # tf2 forgets when its clock jumps back. Here the camera is the clock.
        if self.depths.is_restart(message):
            self._tree.restart(stamp_ns(message.header))
        # With a target_frame, tf makes up for what the robot has moved in between.
        lasts_s = _SWEEP_S if self._target_frame and is_cloud(message) else 0.0
        self.depths.add(message, message, arrival_ns, lasts_s)

    def add_camera_info(self, message: Any) -> None:
        self._infos.kept.append(message)

    def add_depth_info(self, message: Any) -> None:
        self._depth_infos.kept.append(message)

    def add_transforms(self, message: Any, *, is_static: bool) -> None:
        arrival_ns = time.monotonic_ns()
        for parent, child, own_ns, transform in links_of(message):
            self.add_link(parent, child, None if is_static else own_ns, transform, arrival_ns)

    def add_link(
        self, parent: str, child: str, own_ns: int | None, transform: Transform, arrival_ns: int
    ) -> None:
        """A link without a stamp is static."""
        for tree, at_ns in ((self._tree, own_ns), (self._arrived, arrival_ns)):
            tree.add(parent, child, None if own_ns is None else at_ns, transform, arrival_ns)

    def is_ready(self, image: ImageHeader, depth: Match[Any]) -> bool:
        """Whether all has come that `lookup` could use."""
        wants_info = self.expects_depth_info and not is_cloud(depth.found)
        if (
            not depth.is_settled
            or not self._infos.kept
            or (wants_info and not self._depth_infos.kept)
        ):
            return False
        return self.awaited_links(image, depth) is None

    def awaited_links(self, image: ImageHeader, depth: Match[Any]) -> tuple[str, ...] | None:
        """None if tf has all that is needed. Else the children whose next transforms may help."""
        pair = self._pair(image, depth)
        try:
            if self._target_frame:
                self._transform(self._target_frame, pair.frame, pair.when, hold_s=0)
            if is_cloud(depth.found):
                self._from_cloud(pair, depth.found, hold_s=0)
            elif pair.frame:
                self._transform(pair.depth_frame, pair.frame, pair.when, hold_s=0)
        except UnknownTransformError as error:
            return error.awaited
        return None

    def lookup(
        self, image: ImageHeader, depth: Match[Any], rgb: Rgb | None = None
    ) -> GeometryLookup:
        """`depth` is from `depths.match` for the image's stamp.

        Give `rgb` in the order of the frames, to have the views checked against each other.
        """
        pair = self._pair(image, depth)
        frame_id = self._target_frame or pair.frame
        try:
            _check_paired(depth)
            geometry = self._geometry(pair, (image.width, image.height), depth.found)
            if rgb is not None and geometry.pose is not None and self._target_frame:
                with suppress(UnknownTransformError):
                    world = self.mounting.world_of(self._target_frame)
                    to_world = self._transform(world, self._target_frame, pair.when)
                    in_world = replace(geometry, pose=to_world @ geometry.pose)
                    self.agreement.add(rgb, in_world, image.stamp_ns)
            if self.agreement.is_broken:
                return GeometryLookup(self.agreement.withheld, frame_id, DISAGREEMENT)
        except ZsocError as error:
            return GeometryLookup(Geometry(is_withheld=True), frame_id, str(error))
        cautions = (_BY_ARRIVAL if depth.is_by_arrival else "", *pair.cautions)
        return GeometryLookup(geometry, frame_id, "", tuple(filter(None, cautions)))

    def _pair(self, image: ImageHeader, depth: Match[Any]) -> _Pair:
        """A message that names no frame takes that of its companions."""
        depth_frame = "" if depth.found is None else _frame(depth.found)
        frame = frame_name(image.frame_id) or self._infos.frame
        frame = frame or ("" if is_cloud(depth.found) else depth_frame)
        return _Pair(depth.wanted, frame, depth_frame or self._depth_infos.frame or frame)

    def _geometry(self, pair: _Pair, size: tuple[int, int], depth: Any) -> Geometry:
        if (info := self._infos.of(pair.frame, pair.when)) is None:
            raise ZsocError("no camera_info has come; give the one of the colour camera")
        if not self._is_one_view(pair.frame, _frame(info), pair.when):
            raise ZsocError(
                f"the camera_info is in the frame '{_frame(info)}' and the image in "
                f"'{pair.frame}'; use this image's camera_info"
            )
        camera = Camera.from_info(info, *size, rectified=self._is_rectified)
        axes = self.mounting.axes(pair.frame, pair.when.stamp_ns)
        pose = lens = axes.from_optical @ self._stereo_shift(info, pair.frame)
        if self._target_frame:
            if not pair.frame:
                raise ZsocError("the camera names no frame; set its driver's frame_id")
            tree, at_ns, hold_ns = self._tf_at(pair.when, WAIT_S)
            pose = tree.camera_pose(self._target_frame, pair.frame, at_ns, hold_ns) @ lens
        pair.cautions.append(axes.caution)
        if is_cloud(depth):
            to_image = np.linalg.inv(lens) @ self._from_cloud(pair, depth)
            depth_m = self._registered(None, Sensor(camera, size)).of_points(
                cloud_points(depth), to_image
            )
        else:
            depth_m, about_unit = self._units.in_metres(depth_pixels(depth))
            pair.cautions.append(about_unit)
            depth_m = self._aligned(pair, depth_m, Sensor(camera, size), info)
        is_plain = not self._target_frame and is_one_place(pose)
        base, is_local = self._base(pair, lens), not self._target_frame
        return Geometry(depth_m, camera, None if is_plain else pose, base, is_local)

    def _base(self, pair: _Pair, lens: Doubles) -> Base | None:
        if self._target_frame and (name := self.mounting.base_of(pair.frame)):
            with suppress(UnknownTransformError):
                base = np.linalg.solve(lens, self._transform(pair.frame, name, pair.when))
                front, *_, offset = base[:3].T.round(3).tolist()
                return Base(offset, name.endswith(ON_FLOOR), front)
        return None

    def _from_cloud(self, pair: _Pair, cloud: Any, hold_s: float = WAIT_S) -> Doubles:
        """Return the matrix from the cloud's frame, when it was taken, to the image's."""
        own_ns, when = stamp_ns(cloud.header), pair.when
        if not (self._target_frame and when.keeps_time and own_ns):
            return self._transform(pair.frame, pair.depth_frame, when, hold_s)
        # Through odom if there is one, since the map may jump between the two stamps.
        world = self.mounting.world_of(pair.frame)
        to_world = self._transform(world, pair.depth_frame, when._replace(stamp_ns=own_ns), hold_s)
        return self._transform(pair.frame, world, when, hold_s) @ to_world

    def _registered(self, depth: Sensor | None, image: Sensor) -> Registration:
        if not (self._registration and self._registration.fits(depth, image)):
            self._registration = Registration(depth, image)
        return self._registration

    def _aligned(self, pair: _Pair, depth_m: Floats, image: Sensor, info: Any) -> Floats:
        """Register the depth, if its own camera_info or its frame shows another view."""
        frames = pair.frame, pair.depth_frame
        if (own := self._depth_sensor(pair, depth_m, info)) is None:
            if not self._is_one_view(*frames, pair.when):
                raise ZsocError(
                    f"the depth is in the frame '{pair.depth_frame}' and the image in "
                    f"'{pair.frame}'; {_ALIGN}, or publish the depth's camera_info beside it"
                )
            check_same_view(depth_m, *image.size)
            return depth_m
        try:
            to_image = self._between_lenses(*frames, pair.when)
        except UnknownTransformError as error:
            raise ZsocError(
                f"the depth is not aligned to the image, and tf has no transform from its frame "
                f"'{pair.depth_frame}' to '{pair.frame}'; publish that, or {_ALIGN}"
            ) from error
        if is_one_place(to_image) and is_one_lens(own, image):
            return depth_m
        to_image[:3, 3] -= self._stereo_shift(info, pair.frame)[:3, 3]
        return self._registered(own, image).of_depth(depth_m, to_image)

    def _depth_sensor(self, pair: _Pair, depth_m: Floats, image_info: Any) -> Sensor | None:
        """Return the lens through which the depth was seen, if a camera_info of its own tells."""
        size = depth_m.shape[1], depth_m.shape[0]
        info = self._depth_infos.of(pair.depth_frame, pair.when)
        if info is None and not self.expects_depth_info:
            return None
        try:
            if info is None:
                raise ZsocError("none has come")
            if not self._is_one_view(pair.depth_frame, _frame(info), pair.when):
                raise ZsocError(f"it is in the frame '{_frame(info)}'")
            is_twin = self._is_rectified and np.array_equal(info.k, image_info.k)
            is_rectified = is_twin or topics.is_rectified(self._depth_topic)
            return Sensor(Camera.from_info(info, *size, rectified=is_rectified), size)
        except ZsocError as error:
            cause = f"the depth's own camera_info cannot be used ({str(error).partition(';')[0]})"
        # A driver that aligns its depth may still publish the sensor's camera_info beside it.
        if topics.is_aligned(self._depth_topic):
            return None
        if pair.frame != pair.depth_frame:
            raise ZsocError(
                f"the depth is in the frame '{pair.depth_frame}', and {cause}; {_ALIGN}"
            )
        pair.cautions.append(f"{cause}, so the depth is taken to be aligned to the image")
        return None

    def _is_one_view(self, frame: str, other: str, when: Moment) -> bool:
        """Whether tf has both frames look the same way from the same place."""
        try:
            return other in ("", frame) or is_one_place(self._between_lenses(frame, other, when))
        except UnknownTransformError:
            return False

    def _between_lenses(self, frame: str, other: str, when: Moment) -> Doubles:
        """Return the matrix from the optical axes of `other` to those of `frame`."""
        to_frame = self._transform(frame, other, when)
        own, others = (self.mounting.axes(each, when.stamp_ns) for each in (frame, other))
        return own.from_optical.T @ to_frame @ others.from_optical

    def _transform(self, target: str, source: str, when: Moment, hold_s: float = WAIT_S) -> Doubles:
        tree, at_ns, hold_ns = self._tf_at(when, hold_s)
        return tree.lookup(target, source, at_ns, hold_ns)

    def _tf_at(self, when: Moment, hold_s: float) -> tuple[TransformTree, int, int]:
        """Return the tree to ask, the time to ask for, and how long a transform holds there."""
        if when.stamp_ns and when.keeps_time:
            return self._tree, when.stamp_ns, 0
        return self._arrived, when.arrival_ns, round(hold_s * NS_PER_S)

    def _stereo_shift(self, info: Any, frame: str) -> Doubles:
        """A stereo pair's right image may name the left camera's frame, with the baseline in P.

        Simulators put a baseline there for single cameras too, so the names must agree.
        """
        shift = np.eye(4)
        is_right = topics.is_second_of_pair(self._image_topic)
        if is_right and not topics.is_second_of_pair(frame) and info.p[0] > 0:
            shift[0, 3] = -info.p[3] / info.p[0]
        return shift


def _frame(message: Any) -> str:
    return frame_name(message.header.frame_id)


def _check_paired(depth: Match[Any]) -> None:
    if depth.gap_s is None:
        raise ZsocError("no depth has come")
    if depth.found is not None:
        return
    fix = "mend the delay, or raise sync_tolerance_s"
    if depth.is_by_arrival:
        fix = "it goes by arrival, since the stamps are zero or stand still; mend the driver"
    elif abs(depth.gap_s) > _OTHER_CLOCK_S:
        fix = "stamp both by one clock"
    raise ZsocError(f"the nearest depth is {depth.describe_gap()} than the image; {fix}")
