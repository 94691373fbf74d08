"""What tf says of how a camera is mounted: which way it points, which way is up, and on what base.

An image should name an optical frame, with z ahead and y down. Simulators often name the camera's
link, with x ahead and z up, and nothing in the image says so.
"""

import logging
import math
import re
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Doubles
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.geometry.transforms import LATEST, TransformTree, UnknownTransformError

OPTICAL_TO_LINK = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
# REP 105's frames and their like, behind any robot's prefix.
_Z_UP = re.compile(r"(.*[/_])?(base_link|base_footprint|odom|map|world)|(.*/)?(base|body)")
_STANDS_STILL = re.compile(r"(.*[/_])?(odom|map|world)")
ON_FLOOR = "base_footprint"
_BASE = re.compile(rf"(.*[/_])?(base_link|{ON_FLOOR})|(.*/)?(base|body)")
_SENSOR = re.compile(r"cam|optical|imu|lidar|laser|sensor", re.IGNORECASE)
_OPTICAL = re.compile(r"optical|z_forward", re.IGNORECASE)
# A root may have z down, or be the sensor to which a rig's others were calibrated.
_NOT_Z_UP = re.compile(
    r"optical|(\b|_)(ned|frd|earth|ecef|imu)(\b|_)|(cam|ref_|colou?r|depth|rgb)(?!.*(link|base))"
)
# A camera that is rolled by about 45 degrees must not flip to and fro.
_KEPT_UNTIL_DEGREES = 55
_FIX = "give the images an optical frame, with 'optical' in its name"

log = logging.getLogger(__name__)


class Axes(NamedTuple):
    is_link: bool = False
    caution: str = ""
    """What was assumed, where the frame breaks the convention."""

    @property
    def from_optical(self) -> Doubles:
        """The 4 x 4 matrix from the camera's optical axes to those of its frame."""
        return OPTICAL_TO_LINK if self.is_link else np.eye(4)


class Mounting:
    def __init__(self, tree: TransformTree) -> None:
        self._tree = tree
        self._seen_as_link: dict[tuple[str, str], bool] = {}
        self._quarter_turns = 0

    def is_in_tf(self, frame: str) -> bool:
        return len(self._tree.ancestry(frame)) > 1

    def is_fixed(self, frame: str) -> bool:
        """Whether static transforms alone tell which way is up."""
        return any(_Z_UP.fullmatch(each) for each in self._tree.fixed_ancestry(frame)[1:])

    def world_of(self, frame: str) -> str:
        """Return the frame itself if it stands still in the world, or else the next one above."""
        frames = self._tree.ancestry(frame)
        return next(filter(_STANDS_STILL.fullmatch, frames), frames[-1])

    def base_of(self, frame: str) -> str:
        """The highest, since an arm has a base too, or the footprint under it. Empty if unknown."""
        frames = self._tree.ancestry(frame)[::-1]
        # By REP 105 odom carries the base, but a visual odometry may give it its own sensor.
        moved = [b for a, b in pairwise(frames) if a.endswith("odom") and not _SENSOR.search(b)]
        name = next(filter(_BASE.fullmatch, frames), "".join(moved[-1:]))
        feet = (it for it in self._tree.fixed_descendants(name) if it.endswith(ON_FLOOR))
        return name if name.endswith(ON_FLOOR) or not name else next(feet, name)

    def quarter_turns(self, frame: str, stamp_ns: int) -> int:
        """Return the anticlockwise turns that stand a picture upright. Call it frame by frame.

        Where tf cannot say, or the camera looks steeply up or down, the last answer holds.
        """
        with suppress(ZsocError):
            if (attitude := self._attitude(frame, stamp_ns)) is not None:
                right, down, _ = attitude[2] @ self.axes(frame, stamp_ns).from_optical[:3, :3]
                degrees = math.degrees(math.atan2(right, -down))
                off_degrees = abs((degrees - 90 * self._quarter_turns + 180) % 360 - 180)
                if math.hypot(right, down) > 0.5 and off_degrees > _KEPT_UNTIL_DEGREES:
                    self._quarter_turns = round(degrees / 90) % 4
                    log.info(
                        "Turning the pictures %d degrees clockwise, as tf has '%s' mounted; "
                        "image_rotation overrides that",
                        -90 * self._quarter_turns % 360,
                        frame,
                    )
        return self._quarter_turns

    def axes(self, frame: str, stamp_ns: int) -> Axes:
        """Raise ZsocError if the frame could as well be optical as a link."""
        tree, attitude = self._tree, self._attitude(frame, stamp_ns)
        if any(self._is_lens_of(each, frame) for each in tree.fixed_ancestry(frame)[1:]):
            return Axes()
        if _OPTICAL.search(frame):
            return self._named_optical(frame, attitude)
        as_link = Axes(True, f"'{frame}' is no optical frame, so x is taken as ahead; {_FIX}")
        if any(self._is_lens_of(frame, each) for each in tree.fixed_descendants(frame)):
            return as_link
        is_link = None if attitude is None else self._stands_as_link(frame, attitude)
        if is_link is None and (attitude is not None or _is_named_link(frame)):
            return Axes(caution=f"'{frame}' is taken as optical, which tf does not confirm; {_FIX}")
        return as_link if is_link else Axes()

    def _named_optical(self, frame: str, attitude: Doubles | None) -> Axes:
        """A robot's description may give the frame that name, and forget to turn it."""
        if attitude is None or attitude[2, 2] < 0.7 or abs(attitude[2, 1]) > 0.2:
            return Axes()
        link = self._tree.ancestry(frame)[1]
        fix = "turn it by roll -90 and yaw -90 degrees from the camera's link"
        is_unturned = np.allclose(self._tree.lookup(link, frame, LATEST)[:3, :3], np.eye(3))
        if is_unturned and "cam" in link.lower() and not _OPTICAL.search(link):
            return Axes(True, f"tf does not turn the optical frame '{frame}', so x is ahead; {fix}")
        return Axes(caution=f"tf has the optical frame '{frame}' looking up; if it does not, {fix}")

    def _stands_as_link(self, frame: str, attitude: Doubles) -> bool | None:
        """Take the reading in which the camera is upright, or else go by the frame's name."""
        (ahead_x, _, _), _, (up_x, up_y, up_z) = attitude
        key = frame, self._upright_frame(frame)
        is_fixed, is_named = key[1] in self._tree.fixed_ancestry(frame), _is_named_link(frame)
        # A camera that moves may later point anywhere, so the first clear sight of it counts.
        if not is_fixed and key in self._seen_as_link:
            return self._seen_as_link[key]
        is_unrolled_link = abs(up_y) < 0.35 * up_z
        if is_unrolled_link and up_z > 0.7:
            self._seen_as_link[key] = True
            return True
        if -up_y > max(abs(up_x), 0.3):
            # So stands a link that is on its side, too.
            self._seen_as_link[key] = bool(is_named and is_fixed and ahead_x > 0.9)
            return self._seen_as_link[key]
        if (up_z < -0.7) if is_named else (is_unrolled_link and up_z > 0.3):
            raise ZsocError(f"tf does not show whether '{frame}' has x or z ahead; {_FIX}")
        # A link that looks straight down stands as an optical frame on its side does.
        return None if not is_named and up_x < -0.99 else is_named

    def _is_lens_of(self, link: str, frame: str) -> bool:
        """Whether `frame` is turned from `link` as REP 103 has it, give or take a sensor's tilt."""
        turn = self._tree.lookup(link, frame, LATEST)[:3, :3]
        return bool(np.allclose(turn, OPTICAL_TO_LINK[:3, :3], atol=0.2))

    def _upright_frame(self, frame: str) -> str:
        """Return the nearest frame whose z axis is up: a well-known one, or else the root."""
        above = self._tree.ancestry(frame)[1:]
        known = next((each for each in above if _Z_UP.fullmatch(each)), "")
        roots = [each for each in above[-1:] if not _NOT_Z_UP.search(each.lower())]
        return known or "".join(roots)

    def _attitude(self, frame: str, stamp_ns: int) -> Doubles | None:
        """Return the rotation from the frame to an upright one. Its last row is up."""
        if upright := self._upright_frame(frame):
            for at_ns in (stamp_ns, LATEST):
                with suppress(UnknownTransformError):
                    return self._tree.lookup(upright, frame, at_ns)[:3, :3]
        return None


def _is_named_link(frame: str) -> bool:
    return "link" in frame.lower()
