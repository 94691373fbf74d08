"""Rigid transforms over time, as tf keeps them."""

import bisect
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Doubles
from zsoc_ros.core.errors import ZsocError, did_you_mean
from zsoc_ros.core.frames import NS_PER_S

# Longer than tf2's ten seconds, since a slow machine asks long after the frame was taken.
_KEPT_NS = 60 * NS_PER_S
# A stamp this far back is a new run of a bag or a simulator, not a late message.
_RESTART_NS = 5 * NS_PER_S


class Transform(NamedTuple):
    """Takes points from a child frame to its parent."""

    translation: tuple[float, float, float]
    quaternion: tuple[float, float, float, float]
    """x, y, z and w."""


class UnknownTransformError(ZsocError):
    """More messages may mend it."""


@dataclass
class _Link:
    parent: str
    is_static: bool
    stamps_ns: list[int] = field(default_factory=list)
    transforms: list[Transform] = field(default_factory=list)


class TransformTree:
    """Interpolates between stamps, and like tf2 never beyond them."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}

    def add(self, parent: str, child: str, stamp_ns: int | None, transform: Transform) -> None:
        """A transform without a stamp holds for all time. One that is not rigid is ignored."""
        is_rigid = abs(sum(each * each for each in transform.quaternion) - 1) < 0.01
        if not (is_rigid and np.isfinite(sum(transform.translation))):
            return
        link = self._links.get(child)
        if (
            link is None
            or stamp_ns is None
            or link.is_static
            or link.parent != parent
            or stamp_ns < link.stamps_ns[-1] - _RESTART_NS
        ):
            link = self._links[child] = _Link(parent, is_static=stamp_ns is None)
        stamps_ns, stamp_ns = link.stamps_ns, stamp_ns or 0
        same = slice(bisect.bisect_left(stamps_ns, stamp_ns), bisect.bisect(stamps_ns, stamp_ns))
        stamps_ns[same], link.transforms[same] = [stamp_ns], [transform]
        old = slice(bisect.bisect_left(stamps_ns, stamps_ns[-1] - _KEPT_NS))
        del stamps_ns[old], link.transforms[old]

    def lookup(self, target: str, source: str, stamp_ns: int) -> Doubles:
        """Return the 4 x 4 matrix that takes points from `source` to `target`."""
        from_source, from_target = self._ancestry(source), self._ancestry(target)
        shared = next((frame for frame in from_source if frame in from_target), None)
        try:
            if shared is None:
                raise UnknownTransformError(self._why_apart(target, source))
            up = self._chain(from_source[: from_source.index(shared)], stamp_ns)
            down = self._chain(from_target[: from_target.index(shared)], stamp_ns)
        except UnknownTransformError as error:
            raise UnknownTransformError(
                f"no transform from '{source}' to '{target}': {error}"
            ) from None
        return np.asarray(np.linalg.solve(down, up), dtype=np.float64)

    def _ancestry(self, frame: str) -> list[str]:
        frames = [frame]
        while (link := self._links.get(frames[-1])) and link.parent not in frames:
            frames.append(link.parent)
        return frames

    def _why_apart(self, target: str, source: str) -> str:
        known = {*self._links, *(link.parent for link in self._links.values())}
        if not known:
            return "nothing has come on /tf or /tf_static; publish them, or clear target_frame"
        for frame in (target, source):
            if frame not in known:
                hint = did_you_mean(frame, known) or "; publish it, or change target_frame"
                return f"'{frame}' is not in tf{hint}"
        return "they are in separate trees of tf; publish the link between them"

    def _chain(self, children: list[str], stamp_ns: int) -> Doubles:
        matrix = np.eye(4)
        for child in children:
            matrix = self._at(child, stamp_ns) @ matrix
        return matrix

    def _at(self, child: str, stamp_ns: int) -> Doubles:
        link = self._links[child]
        stamps_ns = link.stamps_ns
        if link.is_static:
            return _matrix(*map(np.array, link.transforms[0]))
        if not stamps_ns[0] <= stamp_ns <= stamps_ns[-1]:
            is_late = stamp_ns > stamps_ns[-1]
            gap_s = abs(stamp_ns - stamps_ns[-1 if is_late else 0]) / NS_PER_S
            when = f"ends {gap_s:.2f} s before" if is_late else f"starts {gap_s:.2f} s after"
            raise UnknownTransformError(
                f"'{link.parent}' to '{child}' {when} the image; check its publisher and the clocks"
            )
        after = bisect.bisect_left(stamps_ns, stamp_ns)
        before = max(after - 1, 0)
        share = (stamp_ns - stamps_ns[before]) / max(stamps_ns[after] - stamps_ns[before], 1)
        return _between(link.transforms[before], link.transforms[after], share)


def _between(first: Transform, second: Transform, share: float) -> Doubles:
    start, end = np.array(first.quaternion), np.array(second.quaternion)
    cosine = float(start @ end)
    # Slerp the short way round. Written with sinc, it holds at an angle of zero too.
    turn = np.arccos(min(abs(cosine), 1.0)) / np.pi
    weights = np.array([1 - share, share])
    spherical = weights * np.sinc(weights * turn) * [1, np.copysign(1, cosine)]
    translation = weights @ np.array([first.translation, second.translation])
    return _matrix(translation, spherical @ np.array([start, end]))


def _matrix(translation: Doubles, quaternion: Doubles) -> Doubles:
    x, y, z, w = quaternion / np.linalg.norm(quaternion)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4)
    matrix[:3, :3] += 2 * w * cross + 2 * cross @ cross
    matrix[:3, 3] = translation
    return matrix
