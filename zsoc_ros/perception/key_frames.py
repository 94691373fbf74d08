"""Runs each detector on key frames only, and carries its boxes through the frames between."""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.boxes import Box, clip_box, iou
from zsoc_ros.core.frames import Frame, Proposal, Source
from zsoc_ros.core.targets import Target, open_queries
from zsoc_ros.decision.duplicates import same_object
from zsoc_ros.perception.box_sources import BoxSource, Sought, merged
from zsoc_ros.tracking.appearance import BoxAppearance, Thumbnail
from zsoc_ros.tracking.identity import is_part_or_whole, is_still_there
from zsoc_ros.tracking.tracker import Step


class Schedule(NamedTuple):
    """The most seconds between two key frames, by what has happened since the last."""

    still_s: float
    """Nothing."""
    changed_s: float
    """Something moved before a still camera, or a promising box was lost."""
    moving_s: float
    """The camera moved."""
    shift: float
    """Or it has moved the picture by this share of its size, however quickly."""


# Each is a little under a round figure, so that jitter in the stamps does not cost a frame.
_DETECTOR = Schedule(still_s=0.49, changed_s=0.0, moving_s=0.19, shift=0.15)
_OPEN_DETECTOR = Schedule(still_s=1.99, changed_s=0.39, moving_s=0.49, shift=0.4)
# A detector misses a thing now and then. On a moving camera its box is carried this much longer.
_MISSED_S = 0.7
_LEAST_IN_VIEW = 0.3
# A scan that takes longer is waited for, so that the watchdog notices if it hangs.
_LONGEST_SCAN_S = 3.0
_POLL_S = 0.002


class KeyFrames:
    """One stream's boxes."""

    def __init__(self) -> None:
        self._detector, self._open = _Detections(), _Detections()

    @property
    def open_labels(self) -> tuple[str, ...]:
        """Those that the open detector has answered for."""
        return self._open.labels

    def propose(
        self,
        frame: Frame,
        step: Step | None,
        sources: Sequence[BoxSource],
        sought: Sought,
        is_overtaken: Callable[[], bool] | None,
    ) -> list[Proposal]:
        """Without a `step` from the last frame, every source runs.

        The open detector is not waited for once the frame `is_overtaken` by a newer one. Its boxes
        are then carried to the frame in which they arrive.
        """
        queries = open_queries(sought)
        labels = tuple(queries)
        if step is None:
            self._open.labels = labels
            return _proposed(frame, sources, sought)
        slow = [each for each in sources if each.source is Source.OPEN]
        quick = [each for each in sources if each not in slow]

        # With no label of its own to find, the detector need not be any quicker than the other.
        is_idle = bool(sought) and all(
            isinstance(it, Target) and it.label in queries for it in sought
        )
        schedule = _OPEN_DETECTOR if is_idle else _DETECTOR
        question = quick, [target.label for target in sought]
        self._detector.carry(frame, step)
        if frame.boxes is not None or self._detector.is_due(step, schedule, question):
            self._detector.start(
                frame, step, question, (), None, partial(_proposed, frame, quick, sought)
            )
        self._detector.collect(frame, step, None)

        scan = partial(_proposed, frame, slow, sought)
        asked = [(label, vectors.tobytes()) for label, vectors in queries.items()]
        self._open.carry(frame, step)
        if self._open.is_due(step, _OPEN_DETECTOR, asked):
            self._open.start(frame, step, asked, labels, is_overtaken if labels else None, scan)
        self._open.collect(frame, step, is_overtaken)
        return merged(self._detector.proposals, self._open.proposals)


def _proposed(frame: Frame, sources: Sequence[BoxSource], sought: Sought) -> list[Proposal]:
    proposals: list[Proposal] = []
    for source in sources:
        proposals = source.propose(frame, proposals, sought)
    return proposals


class _Carried(NamedTuple):
    found: Proposal
    """As on its key frame."""
    rgb: Rgb
    found_s: float
    box: Box
    """Where it is now, which may be partly out of view."""

    def in_view(self, frame: Frame) -> Proposal | None:
        """Return None unless the box still shows what it did."""
        box, then = self.box, self.found.box
        if self.rgb is frame.rgb or not self.found.source.localized:
            return self.found
        inside = clip_box(box, *frame.size)
        if inside is None or inside.area < _LEAST_IN_VIEW * box.area:
            return None

        def mapped(x: float, y: float, a: Box, b: Box) -> tuple[float, float]:
            return b.x0 + (x - a.x0) * b.width / a.width, b.y0 + (y - a.y0) * b.height / a.height

        part = Box(*mapped(*inside[:2], box, then), *mapped(*inside[2:], box, then))
        if not is_still_there(_middle(frame.rgb, inside), _middle(self.rgb, part)):
            return None
        if box == then:
            return self.found
        outline = self.found.outline and tuple(mapped(*it, then, box) for it in self.found.outline)
        return replace(self.found, box=inside, outline=outline)


def _middle(rgb: Rgb, box: Box) -> BoxAppearance:
    """A box's rim is mostly background, which moves differently."""
    return BoxAppearance(rgb, box.grown(-0.1 * box.width, -0.1 * box.height))


class _Run(NamedTuple):
    proposals: Future[list[Proposal]]
    rgb: Rgb
    labels: tuple[str, ...]
    steps: list[Step]
    """Since its frame."""


class _Detections:
    """One detector's last key frame, and its boxes as they are now."""

    def __init__(self) -> None:
        self.labels: tuple[str, ...] = ()
        self._shown: list[tuple[_Carried, Proposal]] = []
        self._promising: list[_Carried] = []
        self._run: _Run | None = None
        self._key: tuple[Thumbnail, object] | None = None
        self._key_s, self._shift, self._is_unsure = -math.inf, 0.0, False
        self._frames_since_key = 0

    @property
    def proposals(self) -> list[Proposal]:
        return [proposal for _, proposal in self._shown]

    def carry(self, frame: Frame, step: Step) -> None:
        if (motion := step.motion) is None:
            self._shown, self._promising, self._run, self._key = [], [], None, None
            return
        if self._run:
            self._run.steps.append(step)
        self._shift += motion.shift
        self._frames_since_key += 1
        self._is_unsure |= not motion.is_known
        before, self._shown, self._promising = self._shown, [], []
        for (old, shown), box in zip(
            before, motion.carry([it.box for it, _ in before]), strict=True
        ):
            carried = old._replace(box=box)
            is_promising = any(iou(shown.box, it) > 0.5 for it in step.promising)
            if proposal := carried.in_view(frame):
                self._shown.append((carried, proposal))
                self._promising += [carried] * is_promising
            else:
                self._is_unsure |= is_promising or not motion.shift
                if is_promising:  # Or the find would flicker until the camera's next turn.
                    self._frames_since_key = step.sharers

    def is_due(self, step: Step, schedule: Schedule, question: object) -> bool:
        if self._run:
            return False
        if self._key is None or self._key[1] != question:
            return True
        if self._frames_since_key < step.sharers:
            return False
        if self._shift > schedule.shift:
            return True
        if self._is_unsure:
            longest_s = schedule.changed_s
        elif step.thumbnail.is_still_since(self._key[0]):
            longest_s = schedule.still_s
        else:
            longest_s = schedule.moving_s if self._shift else schedule.changed_s
        return step.now_s - self._key_s >= longest_s

    def start(
        self,
        frame: Frame,
        step: Step,
        question: object,
        labels: tuple[str, ...],
        is_overtaken: Callable[[], bool] | None,
        detect: Callable[[], list[Proposal]],
    ) -> None:
        future: Future[list[Proposal]] = Future()

        def run() -> None:
            try:
                future.set_result(detect())
            except Exception as error:  # The frame that collects it raises it.
                future.set_exception(error)

        if self._key and self._key[1] != question:
            self._promising = []
        self._run, self._key = _Run(future, frame.rgb, labels, []), (step.thumbnail, question)
        self._key_s, self._shift, self._is_unsure = step.now_s, 0.0, False
        self._frames_since_key = 0
        if is_overtaken and step.motion:
            threading.Thread(target=run, name="open detector", daemon=True).start()
        else:
            run()

    def collect(self, frame: Frame, step: Step, is_overtaken: Callable[[], bool] | None) -> None:
        if (run := self._run) is None:
            return
        if is_overtaken and step.now_s - self._key_s < _LONGEST_SCAN_S:
            while not run.proposals.done():
                if is_overtaken():
                    return
                wait([run.proposals], _POLL_S)
        self._run, self.labels = None, run.labels
        found = run.proposals.result()
        boxes = [each.box for each in found]
        for since in run.steps:
            boxes = since.motion.carry(boxes) if since.motion else boxes
        new = [
            _Carried(it, run.rgb, self._key_s, box) for it, box in zip(found, boxes, strict=True)
        ]
        shown = [(each, proposal) for each in new if (proposal := each.in_view(frame))]
        if step.motion and step.motion.shift and frame.boxes is None:
            shown += [
                (old, proposal)
                for old, proposal in self._shown
                if any(old is each for each in self._promising)
                and proposal.source.localized
                and self._key_s - old.found_s <= _MISSED_S
                and not any(_replaces(other, proposal) for _, other in shown)
            ]
        self._shown = shown


def _replaces(new: Proposal, old: Proposal) -> bool:
    is_alike = new.detector_class == old.detector_class and new.source.localized
    return (is_alike and is_part_or_whole(old.box, new.box)) or same_object(old, [new]) is not None
