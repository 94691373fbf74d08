"""What a crop and its box say for and against a label. The guard weighs each named piece."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.frames import Proposal, Source
from zsoc_ros.decision.relatives import LOGIT_SCALE, LabelBatch, TopWords
from zsoc_ros.targets.wordnet import wordnet

_SHARPENING = 2.5
# A label's close siblings lie this far out too, so more says nothing.
_TYPICAL_ENOUGH = 5.0
_SHARP_SIDE_PX = 128
_FOR, _SILENT, _AGAINST = 1, 0, -1

OPEN_WEIGHTS = {
    "bias": 2.5,
    "proposer": 0.53,
    "crowding": -0.52,
    "rule_margin": 0.05,
    "guard": 0.32,
    "everyday_odds": 0.24,
}
"""For `open_evidence`, and the same for every label. benchmarks/robot_views.py fits them."""
HOPELESS_LOGIT = -4.0
"""Under this the open detector has ruled a box out. It stands in where there is no word at all."""
_USUAL_PICTURE_LOGIT = 1.0
# What a true match of some examples usually has, and the log-odds for each unit that a box lacks.
_USUAL_AGREEMENT, _AGREEMENT_WEIGHT = 0.75, 20.0
_USUAL_CROWDING, _CROWDING_WEIGHT = 2.5, 2.0


def picture_evidence(top: TopWords, batch: LabelBatch, margins: Floats) -> dict[str, Floats]:
    """Each piece is targets x images, as are the `margins` of the paper's rule."""
    images, words, logits = top
    relatives, space = batch.relatives, batch.vocabulary.space
    own = LOGIT_SCALE * (batch.vectors @ images.T)
    negative = LOGIT_SCALE * batch.to_negatives(images).max(axis=2)
    # The last word that was kept stands in for all the rest.
    least_rival = np.maximum(negative, logits[:, -1])
    kinds, rivals = relatives.kinds.take(words, 1), relatives.rivals.take(words, 1)

    def soft_maximum(counted: NDArray[np.bool_], extra: Floats, sharpness: float = 1.0) -> Floats:
        return _soft_maximum(logits, counted, extra, sharpness)

    ours = soft_maximum(kinds, own)
    soft_odds = ours - soft_maximum(rivals, least_rival)
    sharp_ours = soft_maximum(kinds, own, _SHARPENING)
    breadth = np.broadcast_to(relatives.breadth[:, None], own.shape)
    shares = np.exp(logits - logits[:, :1])
    return {
        "bias": np.ones_like(own),
        "rule_margin": LOGIT_SCALE * margins,
        "odds": sharp_ours - soft_maximum(rivals, least_rival, _SHARPENING),
        "near_odds": ours - soft_maximum(relatives.near_rivals.take(words, 1), least_rival),
        "capped_odds": np.maximum(soft_odds, -2),
        "broad_odds": breadth * soft_odds,
        "breadth": breadth,
        "topic": (shares * relatives.closeness.take(words, 1)).sum(axis=2) / shares.sum(axis=1),
        "typicality": np.minimum(relatives.direction @ (images - space.mean).T, _TYPICAL_ENOUGH),
    }


def _soft_maximum(
    logits: Floats, counted: NDArray[np.bool_], extra: Floats, sharpness: float
) -> Floats:
    # In float64 one scale holds every term, so the powers are taken once for all targets.
    top = logits.max(axis=1).astype(np.float64)
    powers = np.exp(sharpness * (logits - top[:, None]))
    total = np.einsum("tiw,iw->ti", counted, powers) + np.exp(sharpness * (extra - top))
    return np.asarray(top + np.log(total) / sharpness, dtype=np.float32)


def everyday_odds(images: Floats, batch: LabelBatch) -> Floats:
    """Return targets x images. Among all the lexicon's words, some odd one often fits by chance."""
    rows, relatives = batch.vocabulary.everyday_rows, batch.relatives
    logits = LOGIT_SCALE * (images @ batch.vocabulary.lexicon.vectors[rows].T)
    own = LOGIT_SCALE * (batch.vectors @ images.T)
    ours = _soft_maximum(logits, relatives.kinds[:, None, rows], own, 1.0)
    # The worst word stands in for the rivals of a label so broad that it has none.
    return ours - _soft_maximum(logits, relatives.rivals[:, None, rows], logits.min(axis=1), 1.0)


def strongest_rivals(top: TopWords, batch: LabelBatch) -> list[list[str]]:
    """Return, as targets x images, the word or the negative that fits best in the label's place."""
    is_rival = batch.relatives.rivals.take(top.words, 1)
    best = np.arange(len(top.images)), is_rival.argmax(axis=2)
    to_negatives = batch.to_negatives(top.images)
    word_wins = is_rival.any(axis=2) & (top.logits[best] > LOGIT_SCALE * to_negatives.max(axis=2))
    tables = top.words[best].tolist(), to_negatives.argmax(axis=2).tolist(), word_wins.tolist()
    return [
        [
            batch.vocabulary.lexicon.words[word] if wins else target.negatives[negative]
            for word, negative, wins in zip(*rows, strict=True)
        ]
        for target, *rows in zip(batch.targets, *tables, strict=True)
    ]


class OpenEvidence(NamedTuple):
    """What the open detector says of some boxes and one label. Each field has a row a box."""

    logits: Floats
    """As `label_logits` gives them."""
    crowding: Floats
    """As `crowding` gives it."""

    @classmethod
    def of(cls, proposals: Sequence[Proposal], label: str) -> "OpenEvidence":
        logits = np.array([it.open_logits.get(label, HOPELESS_LOGIT) for it in proposals])
        usual = np.logaddexp(logits, _USUAL_PICTURE_LOGIT) - logits
        pairs = zip(proposals, usual.tolist(), strict=True)
        return cls(logits, np.array([it.crowding.get(label, other) for it, other in pairs]))


def label_logits(by_query: Floats) -> Floats:
    """From a target's queries x boxes to its boxes. A kind speaks for it, with half a voice."""
    return np.asarray((by_query[0] + by_query.max(axis=0)) / 2)


def crowding(logits: Floats, shows_it: NDArray[np.bool_]) -> float:
    """Return by how far a label's log-odds over a whole picture exceed those on one object.

    Some labels light up half of a picture, and a true object draws several of the boxes.
    """
    in_all, on_it = np.logaddexp.reduce(logits, initial=0.0), np.logaddexp.reduce(logits[shows_it])
    return float(in_all - on_it)


def open_evidence(
    proposed: OpenEvidence, margins: Floats, guard: Floats, everyday: Floats
) -> dict[str, Floats]:
    """For a label that the detector does not know. `guard` is the log-odds of the crops alone."""
    return {
        "bias": np.ones_like(margins),
        "proposer": proposed.logits,
        "crowding": proposed.crowding,
        "rule_margin": LOGIT_SCALE * margins,
        "guard": guard,
        "everyday_odds": everyday,
    }


def doubt_of_likeness(agreement: Floats, crowded: Floats | None) -> Floats:
    """Return the log-odds against crops that lie near a target's examples.

    A like background brings a crop near too. But then other words describe it, and the open
    detector does not single it out. Neither speaks for a crop, so the distance stays a limit.
    """
    doubt = _AGREEMENT_WEIGHT * (_USUAL_AGREEMENT - agreement)
    if crowded is not None:
        doubt = doubt + _CROWDING_WEIGHT * (crowded - _USUAL_CROWDING)
    return np.maximum(doubt, 0)


def needs_proposer(proposal: Proposal, thing: str) -> bool:
    """Tell whether `open_evidence` scores the box, and not the guard alone.

    No detector speaks for a whole frame, and a sure 'chair' is proposal enough for 'furniture'.
    """
    if proposal.source.is_classified and proposal.detector_class:
        return not wordnet().are_related(proposal.detector_class, thing)
    return proposal.source.localized


def box_evidence(
    proposals: Sequence[Proposal], labels: Sequence[str], class_names: tuple[str, ...]
) -> dict[str, Floats]:
    """Each piece is labels x boxes, or one row for all. With no `class_names`, no class counts.

    Of a phrase, give only the thing.
    """
    rows = np.array([_shape(proposal) for proposal in proposals], dtype=np.float32)
    box, smallness, faint, confidence = rows.T[:, None]
    classes = [each.detector_class if each.source.is_classified else None for each in proposals]
    bearings = np.array([[_bearing(it, label, class_names) for it in classes] for label in labels])
    speaks_for, speaks_against = ((bearings == it).astype(np.float32) for it in (_FOR, _AGAINST))
    return {
        "box": box,
        "smallness": smallness,
        "faint": faint,
        "class_for": speaks_for,
        "class_for_confidence": speaks_for * confidence,
        "class_against": speaks_against,
        "class_against_confidence": speaks_against * confidence,
    }


def _shape(proposal: Proposal) -> tuple[float, float, float, float]:
    confidence = min(max(proposal.confidence, 0.0), 1.0)
    if not proposal.source.localized:
        return 0.0, 0.0, 0.0, confidence
    smallness = max(math.log2(_SHARP_SIDE_PX / math.sqrt(proposal.box.area)), 0.0)
    return 1.0, smallness, float(proposal.source is Source.FAINT), confidence


@lru_cache(maxsize=32768)
def _bearing(detector_class: str | None, label: str, class_names: tuple[str, ...]) -> int:
    """A 'dog' box speaks for 'animal' and against 'cat', and says nothing about 'beagle'."""
    nouns = wordnet()
    if detector_class is not None:
        if detector_class not in class_names:
            return _SILENT
        if nouns.is_always(detector_class, label):
            return _FOR
        if nouns.are_related(detector_class, label):
            return _SILENT
        # A table's crop shows the mug on it, and the detector would have called a mug a cup.
        is_a_stand = is_furniture(detector_class) and not is_furniture(label)
        if is_a_stand and nouns.is_covered(label, class_names):
            return _AGAINST
    # A detector gives some wrong name to whatever it never learned, so only a label that it
    # could have given is doubted for not being given.
    return _AGAINST if any(nouns.are_synonyms(name, label) for name in class_names) else _SILENT


@lru_cache(maxsize=4096)
def is_furniture(name: str) -> bool:
    return wordnet().are_related(name, "furniture")
