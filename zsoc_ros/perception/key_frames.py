"""Which of a camera's frames the detectors get. The tracker carries their boxes to the others."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from functools import partial
from typing import NamedTuple

from zsoc_ros.core.frames import Frame, Proposal, Source
from zsoc_ros.core.targets import Target, open_queries
from zsoc_ros.perception.box_sources import BoxSource, Sought
from zsoc_ros.tracking.motion import Motion, Step
from zsoc_ros.tracking.tracker import KeyScan


class Pace(NamedTuple):
    """The time between two key frames, by what has happened since the last."""

    still_s: float
    """Nothing."""
    changed_s: float
    """Something moved before a camera that stands."""
    moving_s: float
    """The camera moved."""


# Each is a little under a round figure, so that jitter in the stamps does not cost a frame.
_QUICK = Pace(still_s=0.49, changed_s=0.03, moving_s=0.24)
_SLOW = Pace(still_s=1.99, changed_s=0.49, moving_s=0.49)
# A frame that is a whole interval old must be sharper by this factor, since it shows less.
_STALENESS = 2.0
# A scan that takes longer is waited for, so that the watchdog notices if it hangs.
_LONGEST_SCAN_S = 3.0
_POLL_S = 0.002


def proposed(frame: Frame, sources: Sequence[BoxSource], sought: Sought) -> list[Proposal]:
    proposals: list[Proposal] = []
    for source in sources:
        proposals = source.propose(frame, proposals, sought)
    return proposals


class _Turn:
    """When a detector is next due, and the sharpest frame since its last."""

    def __init__(self, pace: Pace) -> None:
        self._pace = pace
        self._question: object = None
        self._last: Step | None = None
        self._waited_s, self._has_moved = 0.0, False
        self._best: tuple[Step, float, list[Motion]] | None = None

    def key_frame(
        self, step: Step, question: object, share: float, *, is_free: bool = True
    ) -> tuple[Step, list[Motion]] | None:
        """Return it, with the motions since, if one is due and the detector `is_free`."""
        if step.motion is None or self._last is None or question != self._question:
            key, since, progress = step, list[Motion](), 1.0
        else:
            self._has_moved |= step.is_moving
            interval_s = self._interval_s(step)
            # A long gap earns no more than one key frame's share, or the gaps would stay long.
            self._waited_s += share * min(step.gap_s, interval_s)
            progress = self._waited_s / interval_s
            key, then, since = self._best or (step, progress, [])
            since = [*since, step.motion]
            handicap = _STALENESS ** min(progress - then, 2)
            if key is step or not step.is_moving or handicap * step.sharpness >= key.sharpness:
                key, then, since = step, progress, []
            self._best = key, then, since
        if progress < 1 or not is_free:
            return None
        self._last, self._question, self._best = step, question, None
        self._waited_s, self._has_moved = 0.0, False
        return key, since

    def _interval_s(self, step: Step) -> float:
        # Without a clock, a slow camera could not be told from a quick one.
        if self._has_moved and step.is_timed:
            return self._pace.moving_s
        is_still = self._last and step.thumbnail.is_still_since(self._last.thumbnail)
        return self._pace.still_s if is_still else self._pace.changed_s


class _Running(NamedTuple):
    proposals: Future[list[Proposal]]
    key: Step
    since: list[Motion]
    labels: tuple[str, ...]


class KeyFrames:
    """A quick scan leaves the open detector out, and a slow one runs every source of boxes."""

    def __init__(self) -> None:
        self.open_labels: tuple[str, ...] = ()
        """Those that the open detector has answered for."""
        self._quick, self._slow = _Turn(_QUICK), _Turn(_SLOW)
        self._running: _Running | None = None

    def scans(
        self,
        step: Step,
        sources: Sequence[BoxSource],
        sought: Sought,
        share: float,
        is_overtaken: Callable[[], bool] | None,
    ) -> list[KeyScan]:
        """The camera has this `share` of the key frames that it would have alone."""
        queries, scans = open_queries(sought), []
        if step.motion is None or not queries:
            self._running, self.open_labels = None, ()
        elif self._running:
            self._running.since.append(step.motion)
        asked = sources, [(label, vectors.tobytes()) for label, vectors in queries.items()]
        due = self._slow.key_frame(step, asked, share, is_free=not self._running)
        if due and queries:
            detect = partial(proposed, due[0].frame, sources, sought)
            future = _started(detect, in_a_thread=bool(is_overtaken and step.motion))
            self._running = _Running(future, *due, tuple(queries))
        if (running := self._running) and _is_done(running, step, is_overtaken):
            self._running, self.open_labels = None, running.labels
            scans.append(KeyScan(running.key, running.proposals.result(), running.since, True))

        # With no label of its own to find, the detector need not be any quicker than the other.
        is_idle = all(isinstance(it, Target) and it.label in queries for it in sought)
        due = self._quick.key_frame(step, (sources, [it.label for it in sought]), share)
        if step.frame.boxes is not None:
            due = step, []
        elif queries and is_idle:
            due = None
        if due and not any(scan.key is due[0] for scan in scans):
            quick = [each for each in sources if each.source is not Source.OPEN]
            scans.append(
                KeyScan(due[0], proposed(due[0].frame, quick, sought), due[1], not queries)
            )
        return scans


def _started(detect: Callable[[], list[Proposal]], *, in_a_thread: bool) -> Future[list[Proposal]]:
    future: Future[list[Proposal]] = Future()

    def run() -> None:
        try:
            future.set_result(detect())
        except Exception as error:  # The frame that collects it raises it.
            future.set_exception(error)

    if in_a_thread:
        threading.Thread(target=run, name="open detector", daemon=True).start()
    else:
        run()
    return future


def _is_done(running: _Running, step: Step, is_overtaken: Callable[[], bool] | None) -> bool:
    """Wait for it, until a newer frame is waiting too."""
    may_go_on = is_overtaken and step.now_s - running.key.now_s < _LONGEST_SCAN_S
    while not running.proposals.done():
        if may_go_on and is_overtaken and is_overtaken():
            return False
        wait([running.proposals], _POLL_S)
    return True
