"""Scores pictures against a target, and has the last word."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Floats, sigmoid
from zsoc_ros.core.frames import Proposal
from zsoc_ros.core.labels import plain
from zsoc_ros.core.targets import MAX_TARGETS, Target
from zsoc_ros.guard.box_evidence import box_evidence
from zsoc_ros.guard.duplicates import Contender, duplicates
from zsoc_ros.guard.evidence import Reading, picture_evidence, read
from zsoc_ros.guard.kin import Kin, find_kin
from zsoc_ros.models.guard_weights import GuardWeights
from zsoc_ros.negatives.lexicon import Lexicon

# Another attribute must fit clearly better, since a yellow onion is rather brown.
_ATTRIBUTE_SLACK = 0.02


class Verdicts(NamedTuple):
    """For each picture."""

    scores: Floats
    reasons: list[str]
    rivals: list[str]


class Guard:
    def __init__(self, fitted: GuardWeights, lexicon: Lexicon) -> None:
        self._fitted = fitted
        self._lexicon = lexicon
        self._kin: dict[str, Kin] = {}

    def read(self, images: Floats) -> Reading:
        return read(images, self._lexicon)

    def evidence(self, reading: Reading, target: Target, margin: Floats) -> dict[str, Floats]:
        kin, space = self._kin_of(target), self._fitted.space
        return picture_evidence(reading, kin, space, target.vector, target.negative_vectors, margin)

    def on_photos(
        self, reading: Reading, target: Target, margin: Floats, min_score: float
    ) -> Verdicts:
        """Judge pictures that have nothing to do with one another."""
        logits = self._weigh(self.evidence(reading, target, margin))
        return self._verdicts(reading, target, logits, min_score)

    def on_boxes(
        self,
        reading: Reading,
        target: Target,
        margin: Floats,
        min_score: float,
        proposals: Sequence[Proposal],
        class_names: tuple[str, ...],
    ) -> Verdicts:
        """Judge the boxes of one frame."""
        about_boxes = box_evidence(proposals, target.label, class_names)
        logits = self._weigh(self.evidence(reading, target, margin) | about_boxes)
        verdicts = self._verdicts(reading, target, logits, min_score)
        boxes = list(map(Contender, proposals, logits.tolist(), about_boxes["class_for"] > 0))
        for row in _duplicate_rows(boxes, verdicts.reasons, by_class=bool(class_names)):
            verdicts.reasons[row] = "duplicate"
        return verdicts

    def _weigh(self, evidence: Mapping[str, Floats]) -> Floats:
        weights = self._fitted.weights
        return np.asarray(sum(weights[name] * values for name, values in evidence.items()))

    def _verdicts(
        self, reading: Reading, target: Target, logits: Floats, min_score: float
    ) -> Verdicts:
        scores = sigmoid(logits)
        reasons = ["accepted" if score >= min_score else "guard" for score in scores.tolist()]
        rivals = self._strongest_rivals(reading, target)

        def veto(reason: str, names: Sequence[str], vectors: Floats, slack: float) -> None:
            lead = reading.images @ (vectors - target.vector).T
            for row in np.flatnonzero(lead.max(axis=1) > slack):
                if reasons[row] == "accepted" or scores[row] >= 0.5:
                    reasons[row], rivals[row] = reason, names[lead[row].argmax()]

        if target.contrasts:
            veto("attribute", target.contrasts, target.contrast_vectors, _ATTRIBUTE_SLACK)
        if target.source == "given":
            veto("negative", target.negatives, target.negative_vectors, 0.0)
        return Verdicts(scores, reasons, rivals)

    def _strongest_rivals(self, reading: Reading, target: Target) -> list[str]:
        is_rival = self._kin_of(target).rivals[reading.words]
        words = np.take_along_axis(reading.words, is_rival.argmax(axis=1)[:, None], 1)[:, 0]
        to_word = (reading.images * self._lexicon.vectors[words]).sum(axis=1)
        to_negatives = reading.images @ target.negative_vectors.T
        word_wins = is_rival.any(axis=1) & (to_word > to_negatives.max(axis=1))
        return [
            self._lexicon.words[word] if wins else target.negatives[negative]
            for word, negative, wins in zip(words, to_negatives.argmax(1), word_wins, strict=True)
        ]

    def _kin_of(self, target: Target) -> Kin:
        key = plain(target.label)
        if (kin := self._kin.get(key)) is None:
            if len(self._kin) > 2 * MAX_TARGETS:
                self._kin.clear()
            kin = find_kin(target.label, target.lexicon_vector, self._lexicon, self._fitted.space)
            self._kin[key] = kin
        return kin


def _duplicate_rows(boxes: list[Contender], reasons: list[str], *, by_class: bool) -> list[int]:
    accepted = [reason == "accepted" for reason in reasons]
    # Near misses are sifted too, so that a lower min_score can be tried afterwards.
    rows = [
        row
        for row, box in enumerate(boxes)
        if box.proposal.localized
        and (accepted[row] or (reasons[row] == "guard" and box.logit >= 0))
    ]
    rows.sort(key=lambda row: (not accepted[row], boxes[row].proposal.is_extra, -boxes[row].logit))
    marked = list(compress(rows, duplicates([boxes[row] for row in rows], by_class=by_class)))
    if any(accepted[row] for row in rows):
        frames = [row for row, box in enumerate(boxes) if not box.proposal.localized]
        marked += [row for row in frames if accepted[row]]
    return marked
