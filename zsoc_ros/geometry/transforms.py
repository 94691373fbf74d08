"""Rigid transforms over time, kept and looked up as tf2 does."""

import bisect
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Doubles
from zsoc_ros.core.errors import ZsocError, did_you_mean
from zsoc_ros.core.frames import NS_PER_S

LATEST = 0
"""As in tf2, this stamp asks for the latest time at which every link is known."""
# tf2's cache: it takes no transform that is later than this, and bridges no longer gap.
_REACH_NS = 10 * NS_PER_S
# Longer than that, since a slow machine asks long after the frame was taken.
_KEPT_NS = 60 * NS_PER_S
# So many stamps in a row that advance, all out of reach, are a new run and not late messages.
_NEW_RUN = 5
_MOST_BEHIND = 1000
_stamp = attrgetter("stamp_ns")


class Transform(NamedTuple):
    """Takes points from a child frame to its parent."""

    translation: tuple[float, float, float]
    quaternion: tuple[float, float, float, float]
    """x, y, z and w."""

    @classmethod
    def of(cls, message: Any) -> "Transform":
        """`message` is a geometry_msgs/Transform."""
        shift, turn = message.translation, message.rotation
        return cls((shift.x, shift.y, shift.z), (turn.x, turn.y, turn.z, turn.w))

    def inverse(self) -> "Transform":
        x, y, z, w = self.quaternion
        shift = -np.array(self.translation) @ _matrix(*map(np.array, self))[:3, :3]
        return Transform((shift[0], shift[1], shift[2]), (-x, -y, -z, w))


class UnknownTransformError(ZsocError):
    """More messages may mend it."""


class _Sample(NamedTuple):
    stamp_ns: int
    parent: str
    transform: Transform


@dataclass
class _Link:
    """One child's history. Its parent may change, as when a gripper picks something up."""

    is_static: bool
    samples: list[_Sample]
    behind: list[_Sample] = field(default_factory=list)
    """What has come since the newest sample, which may turn out to be a new run."""

    def add(self, sample: _Sample) -> None:
        samples, lateness_ns = self.samples, self.samples[-1].stamp_ns - sample.stamp_ns
        is_in_order = self.behind and self.behind[-1].stamp_ns < sample.stamp_ns
        earlier = self.behind[-_MOST_BEHIND:] if is_in_order else []
        self.behind = [*earlier, sample] if lateness_ns > 0 else []
        if lateness_ns <= _REACH_NS:
            first = bisect.bisect_left(samples, sample.stamp_ns, key=_stamp)
            samples[first : bisect.bisect(samples, sample.stamp_ns, key=_stamp)] = [sample]
            del samples[: bisect.bisect_left(samples, samples[-1].stamp_ns - _KEPT_NS, key=_stamp)]
        elif len(self.behind) >= _NEW_RUN:
            self.samples, self.behind = self.behind, []

    def around(self, stamp_ns: int) -> tuple[_Sample, _Sample]:
        """Return the samples on either side, or the nearest one twice."""
        if stamp_ns == LATEST:
            return self.samples[-1], self.samples[-1]
        index = bisect.bisect(self.samples, stamp_ns, key=_stamp)
        before = self.samples[max(index - 1, 0)]
        is_between = before.stamp_ns < stamp_ns and index < len(self.samples)
        return before, self.samples[index] if is_between else before


class TransformTree:
    """Interpolates between stamps, and never beyond them."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}
        self._not_rigid: set[str] = set()

    def add(self, parent: str, child: str, stamp_ns: int | None, transform: Transform) -> None:
        """A transform without a stamp holds for all time. What tf2 would ignore is ignored."""
        if not parent or not child or parent == child:
            return
        is_rigid = abs(sum(each * each for each in transform.quaternion) - 1) < 0.01
        if not (is_rigid and np.isfinite(sum(transform.translation))):
            self._not_rigid.add(child)
            return
        link, sample = self._links.get(child), _Sample(stamp_ns or 0, parent, transform)
        if link is None or stamp_ns is None or link.is_static:
            self._links[child] = _Link(stamp_ns is None, [sample])
        else:
            link.add(sample)

    def restart(self, stamp_ns: int) -> None:
        """Forget the last run of a bag or a simulator, whose clock has jumped back to here."""
        for child, link in list(self._links.items()):
            if not link.is_static and link.samples[-1].stamp_ns > stamp_ns + NS_PER_S:
                link.samples, link.behind = link.behind, []
                if not link.samples:
                    del self._links[child]

    def lookup(self, target: str, source: str, stamp_ns: int, hold_ns: int = 0) -> Doubles:
        """Return the 4 x 4 matrix that takes points from `source` to `target`.

        A link's first and last transforms count for `hold_ns` beyond their stamps.
        """
        try:
            if stamp_ns == LATEST:
                up, down = self._path(target, source, LATEST)
                ends_ns = (self._links[child].samples[-1].stamp_ns for child in (*up, *down))
                stamp_ns = min(filter(None, ends_ns), default=LATEST)
            to_shared, from_shared = (
                self._chain(children, stamp_ns, hold_ns)
                for children in self._path(target, source, stamp_ns)
            )
        except UnknownTransformError as error:
            raise UnknownTransformError(
                f"no transform from '{source}' to '{target}': {error}"
            ) from None
        return np.asarray(np.linalg.solve(from_shared, to_shared), dtype=np.float64)

    def ancestry(self, frame: str, stamp_ns: int = LATEST) -> list[str]:
        """Return the frame, its parent, and so on up to the root."""
        frames = [frame]
        while link := self._links.get(frames[-1]):
            if (parent := link.around(stamp_ns)[0].parent) in frames:
                break
            frames.append(parent)
        return frames

    def fixed_ancestry(self, frame: str) -> list[str]:
        """Return as much of `ancestry` as static transforms join."""
        frames = self.ancestry(frame)
        moving = (at for at, child in enumerate(frames[:-1]) if not self._links[child].is_static)
        return frames[: next(moving, len(frames)) + 1]

    def fixed_descendants(self, frame: str) -> Iterator[str]:
        return (child for child in self._links if frame in self.fixed_ancestry(child)[1:])

    def _path(self, target: str, source: str, stamp_ns: int) -> tuple[list[str], list[str]]:
        """Return the children whose links lead from each end to the nearest shared frame."""
        from_source, from_target = self.ancestry(source, stamp_ns), self.ancestry(target, stamp_ns)
        shared = next((frame for frame in from_source if frame in from_target), None)
        if shared is None:
            raise UnknownTransformError(self._why_apart(from_target, from_source))
        return from_source[: from_source.index(shared)], from_target[: from_target.index(shared)]

    def _why_apart(self, *ancestries: list[str]) -> str:
        for *_, root in ancestries:
            if root in self._not_rigid:
                return f"the transform of '{root}' has a NaN or no unit quaternion; mend its source"
        known = {*self._links, *(link.samples[-1].parent for link in self._links.values())}
        if not known:
            return "nothing has come on /tf or /tf_static; publish them, or clear target_frame"
        for frame, *_ in ancestries:
            if frame not in known:
                hint = did_you_mean(frame, known) or "; publish it, or change target_frame"
                return f"'{frame}' is not in tf{hint}"
        return "they are in separate trees of tf; publish the link between them"

    def _chain(self, children: list[str], stamp_ns: int, hold_ns: int) -> Doubles:
        matrix = np.eye(4)
        for child in children:
            matrix = self._at(child, stamp_ns, hold_ns) @ matrix
        return matrix

    def _at(self, child: str, stamp_ns: int, hold_ns: int) -> Doubles:
        link = self._links[child]
        before, after = link.around(stamp_ns)
        gap_ns, span_ns = stamp_ns - before.stamp_ns, after.stamp_ns - before.stamp_ns
        when = ""
        if not (span_ns or link.is_static) and abs(gap_ns) > hold_ns:
            when = "ends {:.2f} s before" if gap_ns > 0 else "starts {:.2f} s after"
            when = when.format(abs(gap_ns) / NS_PER_S) if before.stamp_ns else "has no stamp for"
        elif span_ns > _REACH_NS and before.transform != after.transform:
            when = f"has a gap of {span_ns / NS_PER_S:.0f} s around"
        if when:
            raise UnknownTransformError(
                f"'{before.parent}' to '{child}' {when} the image; "
                "check its publisher and the clocks"
            )
        if not span_ns or before.parent != after.parent:
            return _matrix(*map(np.array, before.transform))
        return _between(before.transform, after.transform, gap_ns / span_ns)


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
