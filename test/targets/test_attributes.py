import pytest

from zsoc_ros.targets.attributes import contrasts, without_attributes
from zsoc_ros.targets.wordnet import wordnet


@pytest.mark.parametrize(
    ("label", "thing", "contrast"),
    [
        ("Red_Mug", "mug", "blue mug"),
        ("open wooden door", "door", "closed wooden door"),
        ("man in a red shirt", "man in a red shirt", "man in a green shirt"),
        ("black bear", "black bear", None),
        ("orange", "orange", None),
        ("tropicana orange juice", "tropicana orange juice", None),
        ("red and white flag", "flag", None),
    ],
)
def test_attributes(label, thing, contrast):
    assert without_attributes(label) == thing
    assert contrast in contrasts(label) if contrast else contrasts(label) == []


@pytest.mark.parametrize(
    ("label", "kinds", "others"),
    [
        ("mouse", ["house mouse", "computer mouse"], ["rat"]),
        ("bats", ["fruit bat", "baseball bat"], ["bird"]),
        ("dog", ["beagle"], ["hot dog"]),
        ("people", ["firefighter", "person wearing a hat"], ["statue"]),
    ],
)
def test_a_word_keeps_its_usual_senses(label, kinds, others):
    assert [each for each in kinds + others if wordnet().is_always(each, label)] == kinds
