import pytest

from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import Proposal, Source
from zsoc_ros.decision.duplicates import ScoredBox, duplicates
from zsoc_ros.decision.evidence import box_evidence
from zsoc_ros.targets.phrases import thing_of

CLASSES = ("dog", "cat", "mouse", "cup", "couch", "person", "dining table")
LARGE, INSIDE, APART = Box(0, 0, 200, 200), Box(20, 20, 80, 80), Box(300, 0, 400, 90)


@pytest.mark.parametrize(
    ("detector_class", "label", "bearing"),
    [
        ("dog", "dogs", "for"),
        ("dog", "animal", "for"),
        ("dog", "brown dog", "for"),
        ("couch", "sofa", "for"),
        ("dog", "cat", "against"),
        ("dog", "beagle", None),
        ("cup", "fire extinguisher", None),
        ("dining table", "mug", "against"),
        ("dining table", "workbench", None),
        ("mouse", "animal", None),
        ("17", "cat", None),
    ],
)
def test_what_the_detectors_class_says(detector_class, label, bearing):
    evidence = box_evidence([Proposal(LARGE, detector_class, 0.8)], (thing_of(label),), CLASSES)
    assert [side for side in ("for", "against") if evidence[f"class_{side}"][0]] == (
        [bearing] if bearing else []
    )
    unused = box_evidence([Proposal(LARGE, detector_class, 0.8)], (label,), ())
    assert not unused["class_for"][0] and not unused["class_against"][0]


@pytest.mark.parametrize(
    ("second", "logit", "by_class", "is_duplicate"),
    [
        (Proposal(Box(5, 5, 200, 200), "person", 0.5), 4.9, True, True),
        (Proposal(Box(150, 0, 300, 100), "hand", 0.5), 1.0, True, True),
        (Proposal(Box(150, 0, 300, 100), "hand", 0.5), 4.9, True, False),
        (Proposal(APART, "bus", 0.5), 1.0, True, False),
        (Proposal(INSIDE, "person", 0.5), 1.0, True, False),
        (Proposal(Box(0, 0, 120, 200), "person", 0.5), 4.9, True, True),
        (Proposal(INSIDE, "tie", 0.5), 4.9, True, True),
        (Proposal(INSIDE, "person", 0.1, Source.FAINT), 4.9, True, True),
        (Proposal(INSIDE, "tie", 0.5), 4.9, False, True),
        (Proposal(Box(150, 0, 300, 100), "hand", 0.5), 1.0, False, False),
    ],
)
def test_which_boxes_show_one_object(second, logit, by_class, is_duplicate):
    ranked = [ScoredBox(Proposal(LARGE, "person", 0.9), 5.0), ScoredBox(second, logit)]
    assert duplicates(ranked, by_class=by_class) == [1] * is_duplicate


def test_a_car_in_front_of_a_bus_is_a_second_vehicle():
    bus, car = Proposal(LARGE, "bus", 0.9), Proposal(INSIDE, "car", 0.9)
    ranked = [ScoredBox(bus, 9.0, is_named=True), ScoredBox(car, 5.0, is_named=True)]
    assert duplicates(ranked, by_class=True) == []


def test_a_sure_box_beats_a_faint_one_that_scores_higher():
    faint, sure = Proposal(INSIDE, "dog", 0.1, Source.FAINT), Proposal(LARGE, "dog", 0.9)
    assert duplicates([ScoredBox(faint, 9.0), ScoredBox(sure, 3.0)], by_class=True) == [0]


@pytest.mark.parametrize("lacks_attribute", [True, False])
def test_the_carpet_under_a_beige_sofa_is_no_blue_sofa(lacks_attribute):
    carpet = ScoredBox(Proposal(LARGE, "bed", 0.4), 3.5, is_related=False)
    sofa = Proposal(Box(0, 0, 150, 100), "couch", 0.8)
    refused = ScoredBox(sofa, 1.0, accepted=False, is_named=True, lacks_attribute=lacks_attribute)
    assert (0 in duplicates([carpet, refused], by_class=True)) == lacks_attribute


@pytest.mark.parametrize(("name", "inner"), [("bed", INSIDE), (None, Box(0, 0, 150, 100))])
def test_a_small_refused_box_or_the_open_detectors_own_does_not_undo_a_find(name, inner):
    found = ScoredBox(Proposal(LARGE, name, 0.4), 3.5, is_related=False)
    refused = ScoredBox(Proposal(inner, "couch", 0.8), 1.0, accepted=False, lacks_attribute=True)
    assert 0 not in duplicates([found, refused], by_class=True)
