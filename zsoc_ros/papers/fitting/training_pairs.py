"""Pairs of a picture and a label, right and wrong, for the guard to learn from."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Floats, Indices
from zsoc_ros.core.boxes import Box, iou, shared_area
from zsoc_ros.core.frames import Frame, Observations, Proposal
from zsoc_ros.evaluation.recordings.matching import MIN_IOU
from zsoc_ros.evaluation.truth.box_files import AnnotatedPicture
from zsoc_ros.evaluation.truth.boxes import TrueBox
from zsoc_ros.models.encoders.encoder import Encoder
from zsoc_ros.papers.datasets.embedding import Embedded, embed_labels
from zsoc_ros.perception.finder import Finder
from zsoc_ros.support.progress import progress
from zsoc_ros.targets.lexicon import LEXICON_TEMPLATE
from zsoc_ros.targets.wordnet import wordnet


@dataclass(frozen=True, eq=False)
class ObservedScene:
    observations: Observations
    truth: tuple[TrueBox, ...]
    class_names: tuple[str, ...]
    """The detector's."""

    @cached_property
    def matches(self) -> list[str | None]:
        """For each observation, the label of the true box that it shows."""
        proposals = [item.proposal for item in self.observations.items]
        return [
            true_label(each.box, self.truth) if each.source.localized else None
            for each in proposals
        ]


def observe_scenes(scenes: Iterable[AnnotatedPicture], finder: Finder) -> list[ObservedScene]:
    def observe(scene: AnnotatedPicture) -> Observations:
        return finder.stills().process(Frame(scene.rgb), fallbacks=True).observations

    return [
        ObservedScene(observe(scene), scene.boxes, finder.class_names)
        for scene in progress(scenes, "Observing scenes")
    ]


def true_label(box: Box, truth: Sequence[TrueBox]) -> str | None:
    overlaps = [(iou(box, true.box), true.label) for true in truth if not true.crowd]
    overlap, label = max(overlaps, default=(0.0, ""))
    return label if overlap >= MIN_IOU else None


_NEAR_CLASSES = 30
# For each label: how many right pictures, look-alikes and random ones, and their shares of its
# weight. Random ones are told apart by any fit, so most of the wrong half goes to look-alikes.
_DRAWS = ((12, 0.5), (30, 0.4), (15, 0.1))
# The lexicon's negatives, good ones as from an LLM, and useless ones.
_NEGATIVE_SHARES = (0.6, 0.25, 0.15)
_NEGATIVE_COUNT = 10
_BROAD_WEIGHT = 1.5
_SCENE_WEIGHT = 3.0
# Above these, words such as 'whole' and 'entity' that nobody asks for.
_BROADEST_DEPTH = 4


class LabelPairs(NamedTuple):
    """One label's examples."""

    label: str
    negatives: tuple[str, ...]
    """Empty: the lexicon's."""
    rows: Indices
    is_right: NDArray[np.bool_]
    weights: Floats


def photo_pairs(data: Embedded, encoder: Encoder, rng: np.random.Generator) -> Iterator[LabelPairs]:
    """`rows` are rows of `data.images`."""
    of_rows = [data.dataset.labels[sample.leaf] for sample in data.dataset.samples]
    names, classes = np.unique(of_rows, return_inverse=True)
    labels = [*names.tolist(), *_broad_labels(names.tolist(), least_kinds=4)]
    vectors = embed_labels(labels, LEXICON_TEMPLATE, encoder)
    for number, label in enumerate(labels):
        is_broad = number >= len(names)
        is_right = np.array([is_broad and wordnet().is_always(name, label) for name in names])
        is_right |= names == label
        ranked = np.argsort(-(vectors[: len(names)] @ vectors[number]), kind="stable")
        # Relatives are neither right nor wrong. For one class, they can only be among the nearest.
        wrong = [
            other
            for place, other in enumerate(ranked)
            if not is_right[other]
            and not (
                (is_broad or place < 3 * _NEAR_CLASSES)
                and wordnet().are_related(label, names[other])
            )
        ]
        if not wrong:
            continue
        pools = [
            is_right[classes],
            np.isin(classes, wrong[:_NEAR_CLASSES]),
            np.isin(classes, wrong),
        ]
        drawn = [
            rng.permutation(np.flatnonzero(pool))[:count]
            for pool, (count, _) in zip(pools, _DRAWS, strict=True)
        ]
        rows = np.concatenate(drawn)
        weights = np.concatenate(
            [
                np.full(len(each), share / len(each))
                for each, (_, share) in zip(drawn, _DRAWS, strict=True)
            ]
        ) * (_BROAD_WEIGHT if is_broad else 1)
        choices = [[], wrong[:_NEGATIVE_COUNT], list(rng.permutation(wrong)[:_NEGATIVE_COUNT])]
        for chosen, share in zip(choices, _NEGATIVE_SHARES, strict=True):
            negatives = tuple(str(names[other]) for other in chosen)
            yield LabelPairs(label, negatives, rows, is_right[classes[rows]], share * weights)


def scene_pairs(scenes: Sequence[ObservedScene]) -> Iterator[LabelPairs]:
    """`rows` count through the observations of all the scenes."""
    nouns = wordnet()
    boxes = [
        (item.proposal, matched, scene)
        for scene in scenes
        for item, matched in zip(scene.observations.items, scene.matches, strict=True)
    ]
    names = sorted({true.label for scene in scenes for true in scene.truth})
    for label in [*names, *_broad_labels(names, least_kinds=2)]:
        kinds = {name for name in names if nouns.is_always(name, label)}
        relatives = {name for name in names if nouns.are_related(name, label)}
        is_right = np.array([matched in kinds for _, matched, _ in boxes])
        # An unmatched box may show something that the truth has no class for.
        is_wrong = np.array(
            [
                matched not in relatives
                if matched
                else label in names and _misses(proposal, scene, relatives)
                for proposal, matched, scene in boxes
            ]
        )
        rows = np.flatnonzero(is_right | is_wrong)
        # A label with a box or two says little, and one with hundreds says more, but not all.
        right_count = max(int(is_right.sum()), 3)
        weight = _SCENE_WEIGHT * (right_count / 3) ** 0.5
        shares = np.where(is_right[rows], 0.5 / right_count, 0.5 / max(is_wrong.sum(), 1))
        yield LabelPairs(label, (), rows, is_right[rows], (weight * shares).astype(np.float32))


def _misses(proposal: Proposal, scene: ObservedScene, labels: set[str]) -> bool:
    return not any(
        true.label in labels and shared_area(true.box, proposal.box) for true in scene.truth
    )


def _broad_labels(names: Sequence[str], *, least_kinds: int) -> list[str]:
    """Return the names of what several classes are kinds of: 'dog', 'vehicle', 'fruit'."""
    nouns = wordnet()
    counts = Counter(synset for name in names for synset in nouns.meaning(name).above)
    candidates = {
        nouns.name(synset)
        for synset, count in counts.items()
        if count >= least_kinds and len(nouns.ancestors([synset])) > _BROADEST_DEPTH
    }
    return [
        label
        for label in sorted(candidates - set(names))
        if sum(nouns.is_always(name, label) for name in names) >= least_kinds
    ]
