"""Kept views go through the stream as live frames do, with what the detectors said of them."""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.core.boxes import Box, Region, iou
from zsoc_ros.core.frames import Need, Observation, Observations, Proposal
from zsoc_ros.core.results import Decision, SeenObject
from zsoc_ros.core.targets import AnyTarget, Target, Targets, open_queries
from zsoc_ros.geometry.positions import locate
from zsoc_ros.memory import shortlist
from zsoc_ros.memory.detections import ReplayedDetector, ReplayedOpenDetector, in_source
from zsoc_ros.memory.file import MemoryFile
from zsoc_ros.memory.objects import SIGHTING_SCORE, Sighting
from zsoc_ros.memory.views import View, Viewpoint
from zsoc_ros.models.encoders.encoder import Encoder
from zsoc_ros.models.runtimes import numpy_on_one_thread
from zsoc_ros.perception.box_sources import detector_sources
from zsoc_ros.perception.key_frames import proposed
from zsoc_ros.perception.stream import Search
from zsoc_ros.tracking.colours import borrowed_colours
from zsoc_ros.tracking.identity import Placed, is_part_or_whole

_REMEMBERED_CROPS = 5000


class Judge(Search, Protocol):
    """`Finder` is one."""

    def heeds_min_score(self, target: AnyTarget) -> bool: ...


class CropCache:
    def __init__(self, encoder: Encoder) -> None:
        self.fingerprint = encoder.fingerprint
        self.count = 0
        """Of the crops that have been embedded."""
        self._encoder, self._lock = encoder, threading.Lock()
        self._crops: OrderedDict[tuple[int, Region], Floats] = OrderedDict()

    def embed(self, view: int, rgb: Rgb, region: Region) -> Floats:
        """One at a time, so that a live frame's crop never waits for long."""
        with self._lock:
            if (view, region) not in self._crops:
                self._crops[view, region] = self._encoder.embed_crops(rgb, [region])[0]
                self.count += 1
            self._crops.move_to_end((view, region))
            if len(self._crops) > _REMEMBERED_CROPS:
                self._crops.popitem(last=False)
            return self._crops[view, region]

    def clear(self) -> None:
        with self._lock:
            self._crops.clear()


class Replay:
    """The verdicts of one recall. Each box that it is asked about adds to them."""

    def __init__(
        self, file: MemoryFile, model: str, judge: Judge, crops: CropCache, targets: Targets
    ) -> None:
        self.file, self.crops, self.targets = file, crops, targets
        self.viewpoints = {at.id: at for at in file.viewpoints()}
        self._model, self._judge = model, judge
        # One view need not be sure, since several may be together.
        lenient = (replace(it, min_score=min(self.min_score(it), SIGHTING_SCORE)) for it in targets)
        # A choice is made among all the objects, and not within each view.
        self._lenient = Targets(
            tuple(replace(it, choice=None) if isinstance(it, Target) else it for it in lenient)
        )
        self._views: dict[int, View | None] = {}
        self._asked: dict[View, list[Box]] = defaultdict(list)
        self._judged: dict[View, list[tuple[SeenObject, Floats]]] = {}

    def min_score(self, target: AnyTarget) -> float:
        if not self._judge.heeds_min_score(target):
            return SIGHTING_SCORE
        return target.min_score or self._judge.settings.min_score

    def view(self, at: Viewpoint) -> View | None:
        if at.id not in self._views:
            self._views[at.id] = self.file.view(at)
        return self._views[at.id]

    def candidates(self) -> list[np.ndarray]:
        """Return an array of `shortlist.CANDIDATE` for each target."""
        wanted = [
            shortlist.Wanted(open_queries([it]).get(it.label), self._judge.needs([it]))
            for it in self.targets
        ]
        with numpy_on_one_thread():
            return shortlist.candidates(self.file.detections(self._model), wanted)

    def judge(self, candidate: np.void) -> None:
        at = self.viewpoints[int(candidate["view"])]
        view, own = self.view(at), self.file.detections_of(at).get(self._model)
        if view is None or own is None:
            return
        self._asked[view].append(in_source(candidate["box"].tolist(), at.lens))
        detectors = ReplayedDetector(own), ReplayedOpenDetector(own)
        sources = detector_sources(*detectors, self._judge.settings)
        # 'cup on a red table' needs the table's crop too.
        needs_all = any(each.contrasts for it in self.targets for each in it.relations)
        frame, needs = view.frame, self._judge.needs(self._lenient.items)
        found = proposed(frame, sources, self._lenient.items)
        wanted = [it for it in found if it.source.localized and needs(it) > Need.NONE]
        chosen = [_best_fit(box, wanted) for box in self._asked[view]]
        chosen += [it for it in wanted if needs_all and needs(it) is Need.URGENT]
        items = tuple(
            Observation(
                it,
                self.crops.embed(at.id, frame.upright, frame.upright_crop(it.box)),
                borrowed_colours=borrowed_colours(frame.rgb, it, found),
            )
            if it in chosen
            else Observation(it, None, is_skipped=True)
            for it in found
        )
        labels = tuple(open_queries(self._lenient))
        observations = Observations(*frame.size, frame.stamp_ns, items, labels, frame.quarter_turns)
        result = locate(self._judge.decide(observations, self._lenient), frame.geometry)
        crops = {it.proposal.box: it.embedding for it in observations.items}
        pairs = ((seen, crops.get(seen.box)) for seen in result.objects)
        self._judged[view] = [(seen, crop) for seen, crop in pairs if crop is not None]

    def score(self, candidate: np.void, target: AnyTarget) -> float:
        """Return what its view says for the target at its box."""
        view = self._views.get(int(candidate["view"]))
        if view is None:
            return 0.0
        box = in_source(candidate["box"].tolist(), view.at.lens)
        there = (it for it, _ in self._judged.get(view, ()) if is_part_or_whole(it.box, box))
        decisions = (_decision(seen, target) for seen in there)
        # A box may score well and be refused all the same, as for the wrong colour.
        return max(
            (it.score for it in decisions if it.accepted or it.score < it.min_score), default=0
        )

    def sightings(self, target: AnyTarget) -> Iterator[Sighting]:
        for view, judged in self._judged.items():
            for seen, crop in judged:
                decision = _decision(seen, target)
                if decision.accepted and (placed := Placed.of(seen, crop)):
                    yield Sighting(
                        view, seen.box, decision.score, placed._replace(label=target.label)
                    )


def _best_fit(box: Box, proposals: Sequence[Proposal]) -> Proposal | None:
    """A source may have dropped the box for a better one of the same thing."""
    near = (it for it in proposals if is_part_or_whole(it.box, box))
    return max(near, key=lambda it: iou(it.box, box), default=None)


def _decision(seen: SeenObject, target: AnyTarget) -> Decision:
    return next(it for it in seen.decisions if it.label == target.label)
