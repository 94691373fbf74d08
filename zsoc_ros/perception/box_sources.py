"""Where boxes come from.

To add a source, give it a `Source`, write its class, and list it in `make_box_sources`; or in
`detector_sources`, if the memory is to use it too. key_frames.py decides when each one runs.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol
from weakref import WeakKeyDictionary

import numpy as np

from zsoc_ros.core.arrays import Floats, sigmoid
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Frame, Proposal, Source, inside_frame
from zsoc_ros.core.targets import AnyTarget, open_queries
from zsoc_ros.decision import evidence
from zsoc_ros.decision.duplicates import adds_nothing, are_twins, is_suppressed, same_object
from zsoc_ros.models.detectors.detector import Detector
from zsoc_ros.models.detectors.open_detector import LEAST_LOGIT, BoxesByQuery
from zsoc_ros.settings import Settings, takes_boxes_from_topic

_FAINT_SIDE_PX = 16
# For each label. Each box costs a crop.
_MOST_OPEN_BOXES = 8

Detect = Callable[[Frame], list[Proposal]]
Sought = Sequence[AnyTarget]


class BoxSource(Protocol):
    source: Source

    def propose(self, frame: Frame, found: list[Proposal], sought: Sought) -> list[Proposal]:
        """Return what the sources before it have `found`, with its own boxes added."""


def make_box_sources(
    detector: Detector | None, open_detector: BoxesByQuery | None, settings: Settings
) -> list[BoxSource]:
    by_label: list[BoxSource] = [OpenBoxes(open_detector)] if open_detector else []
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
    return [*sources, OpenBoxes(open_detector)] if open_detector else sources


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
    """For the labels that the detector does not know. One run serves them all."""

    source = Source.OPEN

    def __init__(self, detector: BoxesByQuery) -> None:
        self._detector = detector

    def propose(self, frame: Frame, found: list[Proposal], sought: Sought) -> list[Proposal]:
        if not (queries := open_queries(sought)):
            return found
        boxes, table = self._detector.detect(frame.upright, np.concatenate([*queries.values()]))
        ends = np.cumsum([len(it) for it in queries.values()])
        tables = zip(queries, np.split(table, ends[:-1]), strict=True)
        own = [each for label, rows in tables for each in _best_boxes(label, boxes, rows)]
        return merged(found, list(map(frame.from_upright, own)))


def merged(found: list[Proposal], by_label: list[Proposal]) -> list[Proposal]:
    """Where two sources or two labels box one thing, it is one object."""
    boxes = [each for each in found if each.source.localized]
    for own in by_label:
        if (row := same_object(own, boxes)) is None:
            boxes.append(own)
        else:
            logits = {**own.open_logits, **boxes[row].open_logits}
            crowding = {**own.crowding, **boxes[row].crowding}
            boxes[row] = replace(boxes[row], open_logits=logits, crowding=crowding)
    return boxes + [each for each in found if not each.source.localized]


def _best_boxes(label: str, boxes: Floats, by_query: Floats) -> list[Proposal]:
    logits = evidence.label_logits(by_query)
    rows = np.flatnonzero(logits >= LEAST_LOGIT)
    chosen: list[tuple[Box, float]] = []
    for row in rows[np.argsort(-logits[rows], kind="stable")]:
        box = Box(*boxes[row].tolist())
        if box.area >= 1 and not any(is_suppressed(box, better) for better, _ in chosen):
            chosen.append((box, float(logits[row])))
        if len(chosen) == _MOST_OPEN_BOXES:
            break
    crowding = {label: evidence.crowding(logits)}
    return [
        Proposal(
            box,
            None,
            float(sigmoid(logit)),
            Source.OPEN,
            open_logits={label: logit},
            crowding=crowding,
        )
        for box, logit in chosen
    ]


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
