"""Where boxes come from.

To add a source, give it a `Source`, write its class, and list it in `make_box_sources`.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol
from weakref import WeakKeyDictionary

from zsoc_ros.core.boxes import Box
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Frame, Proposal, Source, inside_frame
from zsoc_ros.models.detectors.detector import Detector
from zsoc_ros.settings import Settings, takes_boxes_from_topic
from zsoc_ros.tracking.identity import adds_nothing, are_twins

_FAINT_SIDE_PX = 16

Detect = Callable[[Frame], list[Proposal]]


class BoxSource(Protocol):
    source: Source

    def propose(self, frame: Frame, earlier: Sequence[Proposal]) -> list[Proposal]:
        """Return boxes inside the frame, beside those of the sources that came before."""


def make_box_sources(detector: Detector | None, settings: Settings) -> list[BoxSource]:
    if takes_boxes_from_topic(settings):
        return [TopicBoxes(settings)]
    if detector is None:
        return [WholeFrame(Source.ONLY_FRAME)]
    detect = _once_a_frame(detector)
    sources: list[BoxSource] = [ConfidentBoxes(detect, settings), FaintBoxes(detect, settings)]
    return [*sources, WholeFrame(Source.WHOLE_FRAME)] if settings.whole_frame else sources


class ConfidentBoxes:
    source = Source.DETECTOR

    def __init__(self, detect: Detect, settings: Settings) -> None:
        self._detect, self._settings = detect, settings

    def propose(self, frame: Frame, earlier: Sequence[Proposal]) -> list[Proposal]:
        chosen: list[Proposal] = []
        for proposal in self._detect(frame):
            is_confident = proposal.confidence >= self._settings.detector_confidence
            if is_confident and not any(are_twins(proposal, other) for other in chosen):
                chosen.append(proposal)
        return chosen[: self._settings.max_boxes]


class FaintBoxes:
    """A few under the detector's confidence: there it sees things that it never learned."""

    source = Source.FAINT

    def __init__(self, detect: Detect, settings: Settings) -> None:
        self._detect, self._settings = detect, settings

    def propose(self, frame: Frame, earlier: Sequence[Proposal]) -> list[Proposal]:
        chosen: list[Proposal] = []
        for proposal in self._detect(frame):
            if len(chosen) == self._settings.faint_boxes:
                break
            is_faint = proposal.confidence < self._settings.detector_confidence
            is_legible = min(proposal.box.width, proposal.box.height) >= _FAINT_SIDE_PX
            others = (*earlier, *chosen)
            if is_faint and is_legible and not any(adds_nothing(proposal, it) for it in others):
                chosen.append(replace(proposal, source=self.source))
        return chosen


class WholeFrame:
    def __init__(self, source: Source) -> None:
        self.source = source

    def propose(self, frame: Frame, earlier: Sequence[Proposal]) -> list[Proposal]:
        return [Proposal(Box(0.0, 0.0, *map(float, frame.size)), None, 0.0, self.source)]


class TopicBoxes:
    """Another node's, which come with the frame."""

    source = Source.TOPIC

    def __init__(self, settings: Settings) -> None:
        self._most = settings.max_boxes

    def propose(self, frame: Frame, earlier: Sequence[Proposal]) -> list[Proposal]:
        if frame.boxes is None:
            raise ZsocError("the detector 'topic' works in the node only; choose another detector")
        return inside_frame(frame.boxes, *frame.size)[: self._most]


def _once_a_frame(detector: Detector) -> Detect:
    """Two sources share one run of the network."""
    known: WeakKeyDictionary[Frame, list[Proposal]] = WeakKeyDictionary()

    def detect(frame: Frame) -> list[Proposal]:
        if frame not in known:
            found = map(frame.from_upright, detector.detect(frame.upright))
            known[frame] = inside_frame(found, *frame.size)
        return known[frame]

    return detect
