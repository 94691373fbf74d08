"""Fits the guard: the spread of the image embeddings, then a logistic regression."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.decomposition import PCA

from zsoc_ros.core import rules
from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.frames import Proposal
from zsoc_ros.core.targets import TargetRequest
from zsoc_ros.decision.evidence import box_evidence, picture_evidence
from zsoc_ros.decision.relatives import TopWords, Vocabulary
from zsoc_ros.models.calibration import (
    BOX_EVIDENCE,
    PICTURE_EVIDENCE,
    GuardWeights,
    ImageSpace,
    default_guard,
)
from zsoc_ros.models.encoders.encoder import Encoder
from zsoc_ros.papers.datasets.embedding import Embedded
from zsoc_ros.papers.fitting.training_pairs import (
    LabelPairs,
    ObservedScene,
    photo_pairs,
    scene_pairs,
)
from zsoc_ros.settings import Settings
from zsoc_ros.support.progress import progress
from zsoc_ros.targets.maker import TargetMaker

_AXES = 128
_NAMES = PICTURE_EVIDENCE + BOX_EVIDENCE
# The pieces overlap, and a free fit would play them off against each other in ways that hold
# only on its own data. So what plainly speaks for a label may not count against it.
_BOUNDS = {
    **dict.fromkeys(_NAMES, (0.0, np.inf)),
    **dict.fromkeys(("bias", "breadth", "topic", "box", "smallness"), (-np.inf, np.inf)),
    **dict.fromkeys(("faint", "class_against", "class_against_confidence"), (-np.inf, 0.0)),
    # The odds say most of what the margin says, but the rule's settings must keep some effect.
    "rule_margin": (0.05, np.inf),
}
_PENALTY = 0.05


class _Table(NamedTuple):
    evidence: Floats
    """A column for each of `_NAMES`."""
    is_right: np.ndarray
    weights: np.ndarray


def fit_guard(
    photos: Sequence[Embedded],
    scenes: Sequence[ObservedScene],
    encoder: Encoder,
    settings: Settings,
    *,
    seed: int,
) -> GuardWeights:
    """`settings.fixed_threshold` must be set. With no scenes, boxes weigh as they do by default."""
    space = _image_space(np.concatenate([data.images for data in photos]))
    gatherer = _EvidenceTables(space, encoder, settings)
    rng = np.random.default_rng(seed)
    tables = []
    for data in photos:
        tables += gatherer.tables(data.images, photo_pairs(data, encoder, rng))
    if scenes:
        items = [item for scene in scenes for item in scene.observations.items]
        images = np.array([item.embedding for item in items], dtype=np.float32)
        proposals = [item.proposal for item in items]
        tables += gatherer.tables(images, scene_pairs(scenes), proposals, scenes[0].class_names)
    weights = _regress(_Table(*map(np.concatenate, zip(*tables, strict=True))))
    if scenes:
        weights["faint"] = round(weights["faint"] + _faint_prior(scenes), 4)
    else:
        weights |= _shipped_box_weights()
    return GuardWeights(space, weights)


def _image_space(images: Floats) -> ImageSpace:
    # With few pictures, the later axes would be those pictures' own.
    count = max(min(_AXES, len(images) // 8, images.shape[1] // 2), 1)
    pca = PCA(count, svd_solver="full").fit(images)
    rest = (images.var(axis=0, ddof=1).sum() - pca.explained_variance_.sum()) / (
        images.shape[1] - count
    )
    variances = np.maximum([*pca.explained_variance_, rest], 1e-6).astype(np.float32)
    space = ImageSpace(pca.mean_, pca.components_, variances)
    # As rounded in the file, so that the fit sees what the node will.
    return GuardWeights.from_json(GuardWeights(space, dict.fromkeys(_NAMES, 0.0)).to_json()).space


class _EvidenceTables:
    """Gathers evidence with the pipeline's own code."""

    def __init__(self, space: ImageSpace, encoder: Encoder, settings: Settings) -> None:
        self._settings = settings
        self._maker = TargetMaker(encoder, replace(settings, negative_source="lexicon"))
        self._vocabulary = Vocabulary(self._maker.lexicon, space)

    def tables(
        self,
        images: Floats,
        pairs: Iterable[LabelPairs],
        proposals: Sequence[Proposal] = (),
        class_names: tuple[str, ...] = (),
    ) -> list[_Table]:
        settings, tables = self._settings, []
        parts = [
            self._vocabulary.top_words(images[at : at + 512]) for at in range(0, len(images), 512)
        ]
        top = TopWords(*map(np.concatenate, zip(*parts, strict=True)))
        for label, negatives, rows, is_right, weights in progress(pairs, "Weighing evidence"):
            if not len(rows):
                continue
            target = self._maker.make(TargetRequest(label, negatives))
            chosen = images[rows]
            threshold = rules.thresholds(
                settings.rule,
                chosen,
                target.negative_vectors,
                settings.fixed_threshold,
                settings.alpha,
            )
            margin = chosen @ target.vector - threshold
            evidence = picture_evidence(
                top.rows(rows), self._vocabulary.batch([target]), margin[None]
            )
            if not proposals:
                tables.append(_Table(_columns(evidence), is_right, weights))
                continue
            # Each box teaches twice: as a thing that the detector knows, and as a new one.
            for known in (class_names, ()):
                about_boxes = box_evidence([proposals[row] for row in rows], (label,), known)
                tables.append(_Table(_columns(evidence | about_boxes), is_right, weights / 2))
        return tables


def _columns(evidence: Mapping[str, Floats]) -> Floats:
    return np.column_stack([evidence.get(name, 0 * evidence["bias"])[0] for name in _NAMES])


def _regress(table: _Table) -> dict[str, float]:
    # Not scikit-learn's, which cannot bound a weight's sign.
    scale = np.sqrt((table.evidence**2).mean(axis=0)).clip(min=1.0)
    evidence = (table.evidence / scale).astype(np.float64)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = evidence @ weights
        value = table.weights @ (np.logaddexp(0, logits) - table.is_right * logits)
        slope = (table.weights * (expit(logits) - table.is_right)) @ evidence
        return value + _PENALTY * weights @ weights, slope + 2 * _PENALTY * weights

    bounds = np.array([_BOUNDS[name] for name in _NAMES]) * scale[:, None]
    fit = minimize(loss, np.zeros(len(_NAMES)), jac=True, bounds=bounds, method="L-BFGS-B")
    return {
        name: round(float(weight), 4) for name, weight in zip(_NAMES, fit.x / scale, strict=True)
    }


def _faint_prior(scenes: Sequence[ObservedScene]) -> float:
    """The regression sees right and wrong in balance, but a faint box is seldom an object."""
    # One of each to begin with keeps the shares above zero.
    is_object: dict[bool, list[bool]] = {False: [True, False], True: [True, False]}
    for scene in scenes:
        for item, matched in zip(scene.observations.items, scene.matches, strict=True):
            if item.source.localized:
                is_object[item.source.is_fallback].append(matched is not None)
    return min(float(np.log(np.mean(is_object[True]) / np.mean(is_object[False]))), 0.0)


def _shipped_box_weights() -> dict[str, float]:
    """They are log-odds that a box adds, and owe more to the detector than to CLIP."""
    weights = default_guard().weights
    return {name: weights[name] for name in BOX_EVIDENCE}
