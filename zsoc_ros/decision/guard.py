"""Scores pictures against labels, and has the last word."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Floats, sigmoid
from zsoc_ros.core.labels import plain
from zsoc_ros.core.targets import Target
from zsoc_ros.decision.evidence import LOGIT_SCALE, Reading, picture_evidence, read
from zsoc_ros.decision.vocabulary import Kin, Panel, find_kin
from zsoc_ros.models.calibration import GuardWeights
from zsoc_ros.targets.lexicon import Lexicon

# Another attribute must fit clearly better, since a yellow onion is rather brown.
_ATTRIBUTE_SLACK = 0.02
_SPARE_KIN = 32


class Objection(NamedTuple):
    """What speaks against one label in one picture."""

    rival: str
    veto: tuple[str, str] | None = None
    """A reason to reject whatever the score, and the name behind it."""

    def verdict(self, score: float, min_score: float) -> tuple[str, str]:
        """Return the reason and the rival of a decision."""
        if self.veto and score >= min(min_score, 0.5):
            return self.veto
        return "accepted" if score >= min_score else "guard", self.rival


class Verdicts(NamedTuple):
    """For each picture."""

    scores: Floats
    reasons: list[str]


class Guard:
    def __init__(self, fitted: GuardWeights, lexicon: Lexicon) -> None:
        self._fitted = fitted
        self._lexicon = lexicon
        self._kin: dict[str, Kin] = {}

    def read(self, images: Floats) -> Reading:
        return read(images, self._lexicon)

    def panel(self, targets: Sequence[Target]) -> Panel:
        known = self._kin
        kin: dict[str, Kin] = {}
        for target in targets:
            key, vector = plain(target.label), target.lexicon_vector
            found = kin.get(key) or known.get(key)
            kin[key] = found or find_kin(target.label, vector, self._lexicon, self._fitted.space)
        # At 100 kB each, only a few are kept beside those in use.
        spare = [pair for pair in known.items() if pair[0] not in kin][:_SPARE_KIN]
        self._kin = kin | dict(spare)
        return Panel(targets, [kin[plain(target.label)] for target in targets])

    def evidence(self, reading: Reading, panel: Panel, margins: Floats) -> dict[str, Floats]:
        return picture_evidence(reading, panel, self._fitted.space, margins)

    def weigh(self, evidence: Mapping[str, Floats]) -> Floats:
        """Return log-odds. Those of a picture and of its box add up."""
        weights = self._fitted.weights
        return np.asarray(sum(weights[name] * values for name, values in evidence.items()))

    def on_photos(
        self, reading: Reading, target: Target, margin: Floats, min_score: float
    ) -> Verdicts:
        """Judge pictures that have nothing to do with one another."""
        panel = self.panel([target])
        (scores,) = sigmoid(self.weigh(self.evidence(reading, panel, margin[None])))
        pairs = zip(self.objections(reading, panel)[0], scores.tolist(), strict=True)
        return Verdicts(scores, [it.verdict(score, min_score)[0] for it, score in pairs])

    def objections(self, reading: Reading, panel: Panel) -> list[list[Objection]]:
        """Return them as targets x images."""
        table = [list(map(Objection, row)) for row in self._strongest_rivals(reading, panel)]
        for target, row in zip(panel.targets, table, strict=True):
            vetoes = []
            if target.contrasts:
                vetoes += [
                    ("attribute", target.contrasts, target.contrast_vectors, _ATTRIBUTE_SLACK)
                ]
            if target.source == "given":
                vetoes += [("negative", target.negatives, target.negative_vectors, 0.0)]
            for reason, names, vectors, slack in vetoes:
                lead = reading.images @ (vectors - target.vector).T
                for at in np.flatnonzero(lead.max(axis=1) > slack):
                    row[at] = row[at]._replace(veto=(reason, names[lead[at].argmax()]))
        return table

    def _strongest_rivals(self, reading: Reading, panel: Panel) -> list[list[str]]:
        is_rival = panel.kin.rivals.take(reading.words, 1)
        best = np.arange(len(reading.images)), is_rival.argmax(axis=2)
        to_negatives = panel.to_negatives(reading.images)
        to_nearest = LOGIT_SCALE * to_negatives.max(axis=2)
        word_wins = is_rival.any(axis=2) & (reading.logits[best] > to_nearest)
        tables = (
            reading.words[best].tolist(),
            to_negatives.argmax(axis=2).tolist(),
            word_wins.tolist(),
        )
        return [
            [
                self._lexicon.words[word] if wins else target.negatives[negative]
                for word, negative, wins in zip(*rows, strict=True)
            ]
            for target, *rows in zip(panel.targets, *tables, strict=True)
        ]
