"""Each piece of the guard's evidence, on numbers small enough to work out by hand.

Fitted weights depend on what each piece measures, so a change here outdates every calibration.
"""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import Proposal, Source
from zsoc_ros.decision.evidence import (
    box_evidence,
    doubt_of_likeness,
    everyday_odds,
    picture_evidence,
    strongest_rivals,
)
from zsoc_ros.decision.relatives import LabelBatch, Relatives, TopWords

WORDS = ("dog", "kitten", "car", "animal", "spoon")
CLOSENESS = np.array([1.0, 1.2, 0.1, 0.8, 0.0])
BREADTH = 0.7


def among(*words):
    return np.isin(WORDS, words)


def seen(*, cat=25, teapot=20, along=0.5, **logits):
    """The label is 'cat', and its negative 'teapot'. Each word is given as its logit."""
    label, negative, direction = np.eye(3)
    relatives = Relatives(
        kinds=among("kitten"),
        rivals=among("dog", "car", "spoon"),
        near_rivals=among("dog"),
        closeness=CLOSENESS,
        direction=10 * direction,
        breadth=np.array(BREADTH),
    )
    vocabulary = SimpleNamespace(
        relatives=lambda _target: relatives,
        space=SimpleNamespace(mean=0.2 * direction),
        lexicon=SimpleNamespace(words=WORDS),
    )
    target = SimpleNamespace(vector=label, negatives=("teapot",), negative_vectors=negative[None])
    logits = {"dog": 24, "kitten": 26, "car": 25.5, "animal": 27, "spoon": 10} | logits
    values = np.array([[logits[word] for word in WORDS]], dtype=np.float32)
    ranked = np.argsort(-values)
    image = np.array([[cat / 100, teapot / 100, along]])
    return TopWords(image, ranked, values[:, ranked[0]]), LabelBatch([target], vocabulary)


def pieces(**changes):
    evidence = picture_evidence(*seen(**changes), margins=np.array([[-0.03]]))
    return {name: value.item() for name, value in evidence.items()}


def test_each_piece_about_a_picture():
    ours, theirs = np.array([25, 26]), np.array([24, 25.5, 10, 20])
    soft_odds = logsumexp(ours) - logsumexp(theirs)
    expected = {
        "bias": 1,
        "rule_margin": -3,
        "odds": (logsumexp(2.5 * ours) - logsumexp(2.5 * theirs)) / 2.5,
        "near_odds": logsumexp(ours) - logsumexp([24, 20]),
        "capped_odds": soft_odds,
        "broad_odds": BREADTH * soft_odds,
        "breadth": BREADTH,
        "topic": softmax([24, 26, 25.5, 27, 10]) @ CLOSENESS,
        "typicality": 3,
    }
    assert pieces() == pytest.approx(expected, abs=1e-4)


def test_a_parent_of_the_label_speaks_neither_for_nor_against_it():
    assert pieces(animal=35)["odds"] == pytest.approx(pieces()["odds"], abs=1e-4)


def test_the_last_word_kept_stands_in_for_the_rivals_that_were_not():
    evidence = pieces(teapot=0, spoon=23)
    assert evidence["near_odds"] == pytest.approx(
        logsumexp([25, 26]) - logsumexp([24, 23]), abs=1e-4
    )


def test_extreme_evidence_is_capped():
    evidence = pieces(car=45, along=0.9)
    assert (evidence["capped_odds"], evidence["typicality"]) == (-2, 5)
    assert evidence["odds"] == pytest.approx(-19, abs=0.1)


@pytest.mark.parametrize(
    ("changes", "rival"), [({}, "car"), ({"dog": 29}, "dog"), ({"teapot": 26}, "teapot")]
)
def test_the_rival_is_the_word_or_the_negative_that_fits_best(changes, rival):
    assert strongest_rivals(*seen(**changes)) == [[rival]]


def test_the_everyday_odds_leave_out_rare_words_parents_and_negatives():
    top, batch = seen()
    batch.vocabulary.everyday_rows = np.flatnonzero(among("kitten", "dog", "animal", "spoon"))
    # Along the first axis the crop is at 0.25, so these give the logits of `seen`.
    batch.vocabulary.lexicon.vectors = np.outer([24, 26, 25.5, 27, 10], [0.04, 0, 0])
    expected = logsumexp([25, 26]) - logsumexp([24, 10, 10])
    assert everyday_odds(top.images, batch).item() == pytest.approx(expected, abs=1e-4)


def test_each_piece_about_a_box():
    proposals = [
        Proposal(Box(0, 0, 200, 200), "cat", 0.8),
        Proposal(Box(0, 0, 16, 64), "dog", 0.6),
        Proposal(Box(0, 0, 64, 64), "cat", 0.1, Source.FAINT),
        Proposal(Box(0, 0, 32, 32), None, 0.0, Source.WHOLE_FRAME),
    ]
    evidence = box_evidence(proposals, ["cat"], ("cat", "dog"))
    assert {name: np.round(row.tolist(), 4).tolist() for name, (row,) in evidence.items()} == {
        "box": [1, 1, 1, 0],
        "smallness": [0, 2, 1, 0],
        "faint": [0, 0, 1, 0],
        "class_for": [1, 0, 0, 0],
        "class_for_confidence": [0.8, 0, 0, 0],
        "class_against": [0, 1, 1, 1],
        "class_against_confidence": [0, 0.6, 0.1, 0],
    }


def test_other_words_or_a_crowded_picture_count_against_an_example_and_nothing_for_it():
    agreement, crowded = np.array([0.95, 0.8, 0.5, 0.8]), np.array([0.0, 2.0, 2.0, 5.0])
    assert (doubt_of_likeness(agreement, crowded) > 0).tolist() == [False, False, True, True]
    assert doubt_of_likeness(agreement, None).tolist() == pytest.approx([0, 0, 5, 0])
