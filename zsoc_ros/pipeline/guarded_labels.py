"""Decides on one set of labels with the guard. A tracked crop is weighed once, not every frame."""

import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Floats, sigmoid
from zsoc_ros.core.frames import Observation
from zsoc_ros.core.results import Decision
from zsoc_ros.core.targets import Target
from zsoc_ros.guard.box_evidence import box_evidence
from zsoc_ros.guard.duplicates import Contender, duplicate_rows
from zsoc_ros.guard.guard import Guard, Objection
from zsoc_ros.models.threads import numpy_on_one_thread

Rule = Callable[[Floats, Target], tuple[Floats, Floats]]
"""Gives the images' similarities to a target, and their thresholds."""

_REMEMBERED_CROPS = 256


class _Appraisal(NamedTuple):
    """Of one crop. Each field has an entry for each label."""

    logits: Floats
    similarities: list[float]
    thresholds: list[float]
    objections: tuple[Objection, ...]


class GuardedLabels:
    def __init__(
        self,
        guard: Guard,
        targets: Sequence[Target],
        rule: Rule,
        class_names: tuple[str, ...],
    ) -> None:
        self._guard, self._panel = guard, guard.panel(targets)
        self._rule, self._class_names = rule, class_names
        self._places = {target: at for at, target in enumerate(targets)}
        self._appraisals: dict[bytes, _Appraisal] = {}
        self._lock = threading.Lock()

    def decide(
        self, items: Sequence[Observation], questions: Sequence[tuple[Target, float]]
    ) -> list[list[Decision]]:
        """Return questions x boxes, for the boxes of one frame that have an embedding."""
        histories = self._histories(items)
        proposals = [item.steady or item.proposal for item in items]
        about_boxes = box_evidence(proposals, self._panel.labels, self._class_names)
        logits = np.array([_fused(each) for each in histories]).T + self._guard.weigh(about_boxes)
        newest, table = [history[0] for history in histories], []
        all_scores = sigmoid(logits).tolist()
        for target, min_score in questions:
            at, label = self._places[target], target.label
            scores = all_scores[at]
            pairs = list(zip(newest, scores, strict=True))
            verdicts = [it.objections[at].verdict(score, min_score) for it, score in pairs]
            if max(scores) >= min(min_score, 0.5):
                is_vouched_for = about_boxes["class_for"][at].astype(bool).tolist()
                boxes = list(map(Contender, proposals, logits[at].tolist(), is_vouched_for))
                reasons = [reason for reason, _ in verdicts]
                for row in duplicate_rows(boxes, reasons, by_class=bool(self._class_names)):
                    verdicts[row] = "duplicate", verdicts[row][1]
            table.append(
                [
                    Decision(
                        label, why, score, min_score, it.similarities[at], it.thresholds[at], rival
                    )
                    for (it, score), (why, rival) in zip(pairs, verdicts, strict=True)
                ]
            )
        return table

    def _histories(self, items: Sequence[Observation]) -> list[list[_Appraisal]]:
        keys = [
            [it.tobytes() for it in (item.embedding, *item.earlier) if it is not None]
            for item in items
        ]
        needed = dict.fromkeys(key for history in keys for key in history)
        with self._lock:
            known = self._appraisals
            if new := [key for key in needed if key not in known]:
                if len(known) > _REMEMBERED_CROPS:
                    known = self._appraisals = {key: known[key] for key in needed if key in known}
                images = np.frombuffer(b"".join(new), dtype=np.float32).reshape(len(new), -1)
                with numpy_on_one_thread():
                    known.update(zip(new, self._appraise(images), strict=True))
            return [[known[key] for key in history] for history in keys]

    def _appraise(self, images: Floats) -> list[_Appraisal]:
        guard, panel = self._guard, self._panel
        under_the_rule = np.array([self._rule(images, target) for target in panel.targets])
        similarities, thresholds = under_the_rule[:, 0], under_the_rule[:, 1]
        reading = guard.read(images)
        logits = guard.weigh(guard.evidence(reading, panel, similarities - thresholds))
        objections = zip(*guard.objections(reading, panel), strict=True)
        columns = logits.T, similarities.T.tolist(), thresholds.T.tolist(), objections
        return list(map(_Appraisal, *columns))


def _fused(history: Sequence[_Appraisal]) -> Floats:
    """The newest crop counts half, and what came before it the other half."""
    newest, *earlier = history
    return (newest.logits + _fused(earlier)) / 2 if earlier else newest.logits
