"""Where boxes come from.

To add a source, give it a `Source`, write its class, and list it in `make_box_sources`; or in
`detector_sources`, if the memory is to use it too. key_frames.py decides when each one runs.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Protocol
from weakref import WeakKeyDictionary

import numpy as np

from zsoc_ros.core.arrays import Floats, sigmoid
from zsoc_ros.core.boxes import Box, turned_box
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Frame, Proposal, Source, inside_frame
from zsoc_ros.core.targets import AnyTarget, open_queries
from zsoc_ros.decision import evidence
from zsoc_ros.decision.duplicates import (
    MOST_OF_IT,
    SAME_OBJECT_IOU,
    adds_nothing,
    are_twins,
    is_suppressed,
    same_object,
)
from zsoc_ros.models.detectors.detector import Detector
from zsoc_ros.models.detectors.label_free import best_rows, everyday_queries
from zsoc_ros.models.detectors.open_detector import LEAST_LOGIT, BoxesByQuery, Scanner
from zsoc_ros.settings import Settings, takes_boxes_from_topic
from zsoc_ros.tracking.matching import overlaps

_FAINT_SIDE_PX = 16
# For all labels, and for each. A box costs a crop.
_MOST_FREE_BOXES, _MOST_OPEN_BOXES = 12, 8
_LEAST_OBJECTNESS = -3.0

Detect = Callable[[Frame], list[Proposal]]
Sought = Sequence[AnyTarget]


class BoxSource(Protocol):
    source: Source

    def propose(self, frame: Frame, found: list[Proposal], sought: Sought) -> list[Proposal]:
        """Return what the sources before it have `found`, with its own boxes added."""


def make_box_sources(
    detector: Detector | None, open_detector: BoxesByQuery | None, settings: Settings
) -> list[BoxSource]:
    by_label: list[BoxSource] = [OpenBoxes(open_detector, settings)] if open_detector else []
    if takes_boxes_from_topic(settings):
        return [TopicBoxes(settings), *by_label]
    if detector is None:
        return [*by_label, WholeFrame(Source.ONLY_FRAME)]
    sources = detector_sources(detector, open_detector, settings)
    return sources if settings.whole_frame is False else [*sources, WholeFrame(Source.WHOLE_FRAME)]


def detector_sources(
    detector: Detector, open_detector: BoxesByQuery | None, settings: Settings
) -> list[BoxSource]:
    detect = _once_a_frame(detector)
    sources: list[BoxSource] = [ConfidentBoxes(detect, settings), FaintBoxes(detect, settings)]
    return [*sources, OpenBoxes(open_detector, settings)] if open_detector else sources


class ConfidentBoxes:
    source = Source.DETECTOR

    def __init__(self, detect: Detect, settings: Settings) -> None:
        self._detect, self._settings = detect, settings

    def propose(self, frame: Frame, found: list[Proposal], sought: Sought) -> list[Proposal]:
        chosen: list[Proposal] = []
        for proposal in self._detect(frame):
            is_confident = proposal.confidence >= self._settings.detector_confidence
            if is_confident and not any(are_twins(proposal, other) for other in chosen):
                chosen.append(proposal)
        detected = self._detect(frame)
        return found + [
            _with_other_classes(it, detected) for it in chosen[: self._settings.max_boxes]
        ]


class FaintBoxes:
    """A few under the detector's confidence: there it sees things that it never learned."""

    source = Source.FAINT

    def __init__(self, detect: Detect, settings: Settings) -> None:
        self._detect, self._settings = detect, settings

    def propose(self, frame: Frame, found: list[Proposal], sought: Sought) -> list[Proposal]:
        chosen: list[Proposal] = []
        for proposal in self._detect(frame):
            if len(chosen) == self._settings.faint_boxes:
                break
            is_faint = proposal.confidence < self._settings.detector_confidence
            is_legible = min(proposal.box.width, proposal.box.height) >= _FAINT_SIDE_PX
            others = (*found, *chosen)
            if is_faint and is_legible and not any(adds_nothing(proposal, it) for it in others):
                chosen.append(replace(proposal, source=self.source))
        return found + [_with_other_classes(it, self._detect(frame)) for it in chosen]


def _with_other_classes(proposal: Proposal, detected: list[Proposal]) -> Proposal:
    """A detector that wavers gives the box again, more faintly, under each other name."""
    others = (it for it in detected if it.detector_class != proposal.detector_class)
    names = (it.detector_class for it in others if is_suppressed(it.box, proposal.box))
    return replace(proposal, other_classes=tuple(dict.fromkeys(filter(None, names))))


class OpenBoxes:
    """For the labels that the detector does not know. One run serves them all.

    The boxes that need no label are candidates for each, so more labels add few crops. A label's
    own boxes are for it alone, or one target would change another's answer.
    """

    source = Source.OPEN

    def __init__(self, detector: BoxesByQuery, settings: Settings) -> None:
        self._detector, self._settings = detector, settings

    @cached_property
    def _everyday(self) -> Floats | None:
        """A detector that reads the picture anew for each list of names is asked for none."""
        if isinstance(self._detector, Scanner):
            return everyday_queries(self._detector, self._settings)
        return None

    def propose(self, frame: Frame, found: list[Proposal], sought: Sought) -> list[Proposal]:
        if not (queries := open_queries(sought)):
            return found
        asked = [it for it in (*queries.values(), self._everyday) if it is not None]
        upright, table = self._detector.detect(frame.upright, np.concatenate(asked))
        *by_label, everyday = np.split(table, np.cumsum([len(it) for it in queries.values()]))
        back = -frame.quarter_turns, *frame.upright.shape[1::-1]
        scanned = np.reshape([turned_box(Box(*it), *back) for it in upright.tolist()], (-1, 4))
        boxes = [it for it in found if it.source.localized]

        def add_best(logits: Floats, most: int, least_logit: float) -> set[int]:
            rows = best_rows(scanned, logits, most, least_logit)
            return {_add(Box(*box), boxes) for box in scanned[rows].tolist()}

        add_best(everyday.max(axis=0, initial=-np.inf), _MOST_FREE_BOXES, _LEAST_OBJECTNESS)
        shared = set(range(len(boxes)))
        for label, by_query in zip(queries, by_label, strict=True):
            logits = evidence.label_logits(by_query)
            for at in shared | add_best(logits, _MOST_OPEN_BOXES, LEAST_LOGIT):
                boxes[at] = _with_word(boxes[at], label, scanned, logits)
        wanted = [it for it in boxes if it.open_logits or it.source is not Source.OPEN]
        return wanted + [it for it in found if not it.source.localized]


def _add(box: Box, boxes: list[Proposal]) -> int:
    """Return its row. Where two sources or two labels box one thing, it is one object."""
    new = Proposal(box, None, 0.0, Source.OPEN)
    if (row := same_object(new, boxes)) is not None:
        return row
    boxes.append(new)
    return len(boxes) - 1


def _with_word(found: Proposal, label: str, scanned: Floats, logits: Floats) -> Proposal:
    """Add what the open detector's boxes at that place say of a label, unless they rule it out."""
    (ious,) = overlaps([found.box], scanned)
    logit = float(logits[ious > SAME_OBJECT_IOU].max(initial=-np.inf))
    if logit < evidence.HOPELESS_LOGIT:
        return found
    if found.source is Source.OPEN:
        found = replace(found, confidence=max(found.confidence, float(sigmoid(logit))))
    return replace(
        found,
        open_logits={**found.open_logits, label: logit},
        crowding={**found.crowding, label: evidence.crowding(logits, ious > MOST_OF_IT)},
    )


class WholeFrame:
    def __init__(self, source: Source) -> None:
        self.source = source

    def propose(self, frame: Frame, found: list[Proposal], sought: Sought) -> list[Proposal]:
        return [*found, Proposal(Box(0.0, 0.0, *map(float, frame.size)), None, 0.0, self.source)]


class TopicBoxes:
    """Another node's, which come with the frame."""

    source = Source.TOPIC

    def __init__(self, settings: Settings) -> None:
        self._most = settings.max_boxes

    def propose(self, frame: Frame, found: list[Proposal], sought: Sought) -> list[Proposal]:
        if frame.boxes is None:
            raise ZsocError("the detector 'topic' works in the node only; choose another detector")
        return found + inside_frame(frame.boxes, *frame.size)[: self._most]


def _once_a_frame(detector: Detector) -> Detect:
    """Two sources share one run of the network."""
    known: WeakKeyDictionary[Frame, list[Proposal]] = WeakKeyDictionary()

    def detect(frame: Frame) -> list[Proposal]:
        if frame not in known:
            found = map(frame.from_upright, detector.detect(frame.upright))
            known[frame] = inside_frame(found, *frame.size)
        return known[frame]

    return detect
