"""The rows of guard.py on COCO scenes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from zsoc_ros import Finder, Result
from zsoc_ros.core.boxes import Box, iou, shared_area
from zsoc_ros.core.frames import Proposal, inside_frame
from zsoc_ros.core.targets import TargetRequest, Targets
from zsoc_ros.evaluation.truth.box_files import AnnotatedPicture
from zsoc_ros.models.detectors.detector import Detector, load_detector
from zsoc_ros.papers.fitting.training_pairs import observe_scenes
from zsoc_ros.support.progress import progress

PLAIN_CONFIDENCE = 0.25
LEAST_BOXES = 3
Claims = list[tuple[Box, str]]
"""The boxes of one scene that are said to show a label, the surest first."""


class Figures(NamedTuple):
    precision: float
    recall: float
    person_recall: float

    def __str__(self) -> str:
        f1 = 2 * self.precision * self.recall / (self.precision + self.recall)
        return (
            f"precision {self.precision:.3f}, recall {self.recall:.3f}, F1 {100 * f1:.1f}; "
            f"person {self.person_recall:.3f}"
        )


def targets_for(finder: Finder, labels: Sequence[str]) -> Targets:
    return Targets(tuple(finder.make_target(TargetRequest(label)) for label in labels))


def rows(
    finder: Finder, scenes: list[AnnotatedPicture], labels: list[str]
) -> Iterator[tuple[str, str]]:
    defaults, targets = finder.settings, targets_for(finder, labels)
    observed = observe_scenes(scenes, finder)
    detector = load_detector(defaults)
    plain = [_plain_boxes(detector, scene) for scene in progress(scenes, "Detecting")]
    matched = list(map(_matched, plain, scenes))
    counts = Counter(label for boxes in matched for _, label in boxes)
    scored = sorted(label for label, count in counts.items() if count >= LEAST_BOXES)
    yield "Scenes; matched boxes; labels scored", f"{len(scenes)}; {counts.total()}; {len(scored)}"

    def decide(**changes: object) -> list[Result]:
        finder.retune(replace(defaults, **changes))
        results = [finder.decide(scene.observations, targets) for scene in observed]
        finder.retune(defaults)
        return results

    yolo = [[(each.box, str(each.detector_class)) for each in boxes] for boxes in plain]
    yield "Boxes: YOLO's own classes", str(_on_boxes(yolo, matched, scored))
    results = decide()
    ours = list(map(_claims, results))
    yield "Boxes: defaults", str(_on_boxes(ours, matched, scored))
    variants: dict[str, dict[str, object]] = {
        "without the detector's class": {"use_detector_class": False},
        **{
            f"the same at min_score {score}": {"use_detector_class": False, "min_score": score}
            for score in (0.5, 0.87, 0.97)
        },
        "the rule alone": {"guard": False},
    }
    for name, changes in variants.items():
        claims = list(map(_claims, decide(**changes)))
        yield f"Boxes: {name}", str(_on_boxes(claims, matched, scored))

    for name, claims in (("defaults", ours), ("YOLO's own classes", yolo)):
        yield f"Precision over all accepted boxes: {name}", f"{_precision(claims, scenes):.3f}"
    for name, shown in (("", results), (", without the class", decide(use_detector_class=False))):
        yield f"Absent labels with an accept{name}", f"{_absent_share(shown, scenes, labels):.2%}"


def _plain_boxes(detector: Detector, scene: AnnotatedPicture) -> list[Proposal]:
    height, width = scene.rgb.shape[:2]
    found = inside_frame(detector.detect(scene.rgb), width, height)
    return [each for each in found if each.confidence >= PLAIN_CONFIDENCE]


def _matched(boxes: list[Proposal], scene: AnnotatedPicture) -> Claims:
    """As in COCO, a true box goes to the most confident box that fits it, and to no other."""
    left, matched = [true for true in scene.boxes if not true.crowd], []
    for each in boxes:
        best = max(left, key=lambda true: iou(each.box, true.box), default=None)
        if best and iou(each.box, best.box) >= 0.5:
            left.remove(best)
            matched.append((each.box, best.label))
    return matched


def _claims(result: Result) -> Claims:
    return [
        (seen.box, decision.label)
        for seen in result.accepted
        for decision in seen.decisions
        if decision.accepted and seen.localized
    ]


def _on_boxes(claims: list[Claims], matched: list[Claims], labels: list[str]) -> Figures:
    hits, misses, wrong = Counter[str](), Counter[str](), 0
    for claimed, boxes in zip(claims, matched, strict=True):
        left = list(claimed)
        for box, label in boxes:
            if (box, label) in left:
                left.remove((box, label))
                hits[label] += 1
            else:
                misses[label] += 1
        wrong += sum(label in labels and box in dict(boxes) for box, label in left)
    right = sum(hits[label] for label in labels)
    recall = {label: hits[label] / (hits[label] + misses[label]) for label in labels}
    return Figures(right / (right + wrong), float(np.mean([*recall.values()])), recall["person"])


def _precision(claims: list[Claims], scenes: list[AnnotatedPicture]) -> float:
    """As COCO counts: a true box is found once, and a find inside a crowd is left out."""
    right = wrong = 0
    for claimed, scene in zip(claims, scenes, strict=True):
        left = [true for true in scene.boxes if not true.crowd]
        for box, label in claimed:
            fitting = [true for true in left if true.label == label and iou(box, true.box) >= 0.5]
            crowds = [true.box for true in scene.boxes if true.crowd and true.label == label]
            if fitting:
                left.remove(max(fitting, key=lambda true: iou(box, true.box)))
                right += 1
            elif not any(shared_area(box, crowd) >= 0.5 * box.area for crowd in crowds):
                wrong += 1
    return right / (right + wrong)


def _absent_share(
    results: list[Result], scenes: list[AnnotatedPicture], labels: list[str]
) -> float:
    pairs = false = 0
    for result, scene in zip(results, scenes, strict=True):
        absent = set(labels) - {true.label for true in scene.boxes}
        said = {each.label for seen in result.objects for each in seen.decisions if each.accepted}
        pairs, false = pairs + len(absent), false + len(absent & said)
    return false / pairs
