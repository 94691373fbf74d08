import pytest
from hypothesis import given
from hypothesis import strategies as st

from zsoc_ros.core.labels import clean_label
from zsoc_ros.negatives.replies import parse_names


@pytest.mark.parametrize(
    "reply",
    [
        '{"names": ["Wine glass", "bowl", "vase"]}',
        '```json\n["wine glass", "bowl", "vase"]\n```',
        '[{"name": "wine glass"}, {"name": "bowl"}, {"name": "vase"}]',
        '{"names": ["wine glass", "bowl", "vase", "flower p',
        "['wine glass', 'bowl', 'vase']",
        "Sure! Here:\n\n1. **Wine glass**: it is tall.\n2) A bowl - round\n3. Vase (tall)\nBye!",
        "- wine glass\n* bowl\n• vase",
        "1. wine glass 2. bowl 3. vase",
        "Some look-alikes: wine glass, bowl, and vase.",
        "wine glass\nbowl\nvase\n",
        "<think>cup, jug, tankard</think>wine glass; bowl; vase",
    ],
)
def test_lists_in_any_form(reply):
    assert parse_names(reply) == ["wine glass", "bowl", "vase"]


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "[]",
        '{"names": []}',
        "I'm sorry, but I can't help with that.",
        "Sorry, no.",
        "A mug is a kind of cup, often made of clay, which people use for hot drinks.",
        "Mugs look like many things.",
    ],
)
def test_prose_and_refusals_hold_no_names(reply):
    assert parse_names(reply) == []


@given(st.text(st.sampled_from(list('ab 1.,;:-*"[]{}\\\n\x00é'))))
def test_whatever_comes_gives_only_valid_labels(reply):
    assert all(clean_label(name) == name for name in parse_names(reply))
