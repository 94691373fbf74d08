"""Rigid transforms over time, looked up as tf2 does, but refused where they cannot be true."""

import bisect
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Doubles
from zsoc_ros.core.errors import ZsocError, did_you_mean
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.geometry.leaps import NOISE_M, find_leaps

LATEST = 0
"""As in tf2, this stamp asks for the latest time at which every link is known."""
# tf2's cache: it takes no transform that is later than this, and bridges no longer gap.
_REACH_NS = 10 * NS_PER_S
# Longer than that, since a slow machine asks long after the frame was taken.
_KEPT_NS = 60 * NS_PER_S
# So many stamps in a row that advance, all out of reach, are a new run and not late messages.
_NEW_RUN = 5
_MOST_BEHIND = 1000
# Over a longer gap, a robot's path is not the straight line between its ends.
_GAP_NS = 3 * NS_PER_S
# Where a recording was paused, an image may be stamped this far beyond the nearest transform.
_LATENCY_NS = NS_PER_S // 5
# A link is searched for leaps this long before and after an image.
_LEAPS_NS = 2 * NS_PER_S
# Where a camera's objects are, to measure a transform by how far it moves them.
_IN_VIEW = np.vstack([2.0 * np.eye(3), -2.0 * np.eye(3)])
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

    def __init__(self, message: str, awaited: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.awaited = awaited
        """The children whose later transforms would help."""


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
    static_rival: _Sample | None = None
    """What /tf_static says of a link that moves, or what a second publisher there says."""
    heard_ns: int = 0
    """When a static one came."""

    def add(self, sample: _Sample) -> None:
        samples, lateness_ns = self.samples, self.samples[-1].stamp_ns - sample.stamp_ns
        is_in_order = self.behind and self.behind[-1].stamp_ns < sample.stamp_ns
        earlier = self.behind[-_MOST_BEHIND:] if is_in_order else []
        self.behind = [*earlier, sample] if lateness_ns > 0 else []
        if lateness_ns <= _REACH_NS:
            first = bisect.bisect_left(samples, sample.stamp_ns, key=_stamp)
            last = bisect.bisect(samples, sample.stamp_ns, key=_stamp)
            # The last word on a stamp counts. The first stays too, to show a second publisher.
            if sample not in samples[first:last]:
                samples[min(first + 1, last) : last] = [sample]
            # The first transform after a pause must not wipe out what came before it.
            since_ns = samples[-2:][0].stamp_ns - _KEPT_NS
            del samples[: max(bisect.bisect_left(samples, since_ns, key=_stamp) - 1, 0)]
        elif len(self.behind) >= _NEW_RUN:
            self.samples, self.behind = self.behind, []

    def around(self, stamp_ns: int) -> tuple[_Sample, _Sample]:
        """Return the samples on either side, or the nearest one twice."""
        if stamp_ns == LATEST:
            return self.samples[-1], self.samples[-1]
        index = bisect.bisect(self.samples, stamp_ns, key=_stamp)
        before = self.samples[max(index - 1, 0)]
        if before.stamp_ns >= stamp_ns or index == len(self.samples):
            return before, before
        return before, self.near(self.samples[index].stamp_ns, 0)[-1]

    def near(self, stamp_ns: int, within_ns: int) -> list[_Sample]:
        first = bisect.bisect_left(self.samples, stamp_ns - within_ns, key=_stamp)
        return self.samples[first : bisect.bisect(self.samples, stamp_ns + within_ns, key=_stamp)]


class TransformTree:
    """Interpolates between stamps, and never goes beyond the last."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}
        self._not_rigid: set[str] = set()

    def add(
        self, parent: str, child: str, stamp_ns: int | None, transform: Transform, heard_ns: int = 0
    ) -> None:
        """A transform without a stamp holds for all time. What tf2 would ignore is ignored."""
        if not parent or not child or parent == child:
            return
        is_rigid = abs(sum(each * each for each in transform.quaternion) - 1) < 0.01
        if not (is_rigid and np.isfinite(sum(transform.translation))):
            self._not_rigid.add(child)
            return
        link, sample = self._links.get(child), _Sample(stamp_ns or 0, parent, transform)
        if link is None:
            self._links[child] = _Link(stamp_ns is None, [sample], heard_ns=heard_ns)
        elif link.is_static:
            if stamp_ns is None and sample == link.samples[0]:
                return
            # Latched messages come together. One that comes later is the same publisher's new word.
            is_rival = stamp_ns is not None or (
                parent == link.samples[0].parent
                and (heard_ns - link.heard_ns < _LEAPS_NS or sample == link.static_rival)
            )
            rival = link.samples[0] if is_rival else None
            self._links[child] = _Link(stamp_ns is None, [sample], [], rival, heard_ns)
        elif stamp_ns is None:
            link.static_rival = sample
        else:
            link.add(sample)

    def restart(self, stamp_ns: int) -> None:
        """Forget the last run of a bag or a simulator, whose clock has jumped back to here."""
        for child, link in list(self._links.items()):
            if not link.is_static and link.samples[-1].stamp_ns > stamp_ns + NS_PER_S:
                link.samples, link.behind = link.behind, []
                if not link.samples:
                    del self._links[child]

    def camera_pose(self, target: str, camera: str, stamp_ns: int, hold_ns: int = 0) -> Doubles:
        """As `lookup`, but raise ZsocError if a link on the way contradicts itself."""
        pose = self.lookup(target, camera, stamp_ns, hold_ns)
        leaping = [
            child
            for children in self._path(target, camera, stamp_ns)
            for child in children
            if (not self._links[child].is_static or self._links[child].static_rival)
            and self._leaps_at(child, stamp_ns, self.lookup(child, camera, stamp_ns, hold_ns))
        ]
        return self.lookup(target, camera, stamp_ns, hold_ns, leaping) if leaping else pose

    def lookup(
        self, target: str, source: str, stamp_ns: int, hold_ns: int = 0, held: Container[str] = ()
    ) -> Doubles:
        """Return the 4 x 4 matrix that takes points from `source` to `target`.

        A link's first and last transforms count for `hold_ns` beyond their stamps. The links of
        the children in `held` are not interpolated.
        """
        try:
            if stamp_ns == LATEST:
                up, down = self._path(target, source, LATEST)
                ends_ns = (self._links[child].samples[-1].stamp_ns for child in (*up, *down))
                stamp_ns = min(filter(None, ends_ns), default=LATEST)
            to_shared, from_shared = (
                self._chain(children, stamp_ns, hold_ns, held)
                for children in self._path(target, source, stamp_ns)
            )
        except UnknownTransformError as error:
            raise UnknownTransformError(
                f"no transform from '{source}' to '{target}': {error}", error.awaited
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
            roots = from_source[-1], from_target[-1]
            raise UnknownTransformError(self._why_apart(from_target, from_source), roots)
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

    def _chain(
        self, children: list[str], stamp_ns: int, hold_ns: int, held: Container[str]
    ) -> Doubles:
        matrix = np.eye(4)
        for child in children:
            matrix = self._at(child, stamp_ns, hold_ns, child in held) @ matrix
        return matrix

    def _at(self, child: str, stamp_ns: int, hold_ns: int, is_held: bool) -> Doubles:
        link = self._links[child]
        before, after = link.around(stamp_ns)
        gap_ns, span_ns = stamp_ns - before.stamp_ns, after.stamp_ns - before.stamp_ns
        if link.static_rival and not (span_ns or link.is_static) and gap_ns > _REACH_NS:
            return _matrix(*map(np.array, link.static_rival.transform))
        if not (span_ns or link.is_static) and abs(gap_ns) > hold_ns:
            when = "ends {:.2f} s before" if gap_ns > 0 else "starts {:.2f} s after"
            when = when.format(abs(gap_ns) / NS_PER_S) if before.stamp_ns else "has no stamp for"
            raise UnknownTransformError(
                f"'{before.parent}' to '{child}' {when} the image; "
                "check its publisher and the clocks",
                (child,) if gap_ns > 0 else (),
            )
        nearest = before if 2 * gap_ns <= span_ns else after
        if not span_ns or before.parent != after.parent or is_held:
            return _matrix(*map(np.array, (nearest if is_held else before).transform))
        if span_ns > _GAP_NS and _apart_m(before, after, _IN_VIEW) > NOISE_M / 2:
            if _is_correction(child) and abs(stamp_ns - nearest.stamp_ns) <= _REACH_NS:
                return _matrix(*map(np.array, nearest.transform))
            before, after = self._edge_of_gap(child, nearest, stamp_ns, span_ns)
        share = (stamp_ns - before.stamp_ns) / (after.stamp_ns - before.stamp_ns)
        return _between(before.transform, after.transform, share)

    def _edge_of_gap(
        self, child: str, edge: _Sample, stamp_ns: int, span_ns: int
    ) -> tuple[_Sample, _Sample]:
        """Return two samples whose motion can be carried on to a stamp just inside a gap."""
        into_ns = stamp_ns - edge.stamp_ns
        inner = self._links[child].around(edge.stamp_ns - into_ns)[into_ns < 0]
        has_motion = 0 < abs(inner.stamp_ns - edge.stamp_ns) <= _GAP_NS
        if abs(into_ns) > _LATENCY_NS or not has_motion or inner.parent != edge.parent:
            raise UnknownTransformError(
                f"'{edge.parent}' to '{child}' has a gap of {span_ns / NS_PER_S:.0f} s around the "
                "image, and moved in it; the recording was paused, or its publisher stopped"
            )
        return inner, edge

    def _leaps_at(self, child: str, stamp_ns: int, from_camera: Doubles) -> bool:
        """Tell whether the link leaps just then. Raise ZsocError if it is not to be trusted."""
        link, points = self._links[child], _IN_VIEW @ from_camera[:3, :3].T + from_camera[:3, 3]
        now, samples = link.around(stamp_ns)[0], link.near(stamp_ns, _LEAPS_NS)
        fix = "two nodes may publish it, so stop one of them"
        rival = link.static_rival
        if rival and (samples or link.is_static) and _apart_m(rival, now, points) > NOISE_M:
            who = "two messages on /tf_static" if link.is_static else "/tf and /tf_static"
            raise ZsocError(f"{who} disagree on '{now.parent}' to '{child}'; {fix}")
        parents = [parent for parent, _ in groupby(each.parent for each in samples)]
        if len(parents) > len(set(parents)):
            raise ZsocError(
                f"the parent of '{child}' changes to and fro between '{parents[0]}' and "
                f"'{parents[1]}'; {fix}"
            )
        if len(samples := [each for each in samples if each.parent == now.parent]) < 2:
            return False
        times_s = np.array([each.stamp_ns - stamp_ns for each in samples]) / NS_PER_S
        is_leap, to_and_fro_m = find_leaps(
            times_s, _moved(points, samples), has_mass=not _is_correction(child)
        )
        if to_and_fro_m:
            raise ZsocError(
                f"'{now.parent}' to '{child}' leaps to and fro by {to_and_fro_m:.1f} m; {fix}"
            )
        return bool(is_leap[(times_s[:-1] < 0) & (times_s[1:] > 0)].any())


def _is_correction(child: str) -> bool:
    """REP 105's link to odom only corrects the pose, and stands still between corrections."""
    return child.endswith("odom")


def _moved(points: Doubles, samples: list[_Sample]) -> Doubles:
    """Return samples x points x 3."""
    shifts, turns = (np.array([it.transform[at] for it in samples])[:, None] for at in (0, 1))
    turns = turns / np.linalg.norm(turns, axis=2, keepdims=True)
    across = 2 * np.cross(turns[..., :3], points)
    return np.asarray(points + turns[..., 3:] * across + np.cross(turns[..., :3], across) + shifts)


def _apart_m(first: _Sample, second: _Sample, points: Doubles) -> float:
    return float(np.linalg.norm(np.diff(_moved(points, [first, second]), axis=0), axis=2).max())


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
