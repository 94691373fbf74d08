import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zsoc_ros.core.labels import clean_label
from zsoc_ros.targets.replies import MAX_REPLY_CHARACTERS, parse_names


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


NAMES = ["wine glass", "bowl", "crème brûlée", "t-shirt", "m&m", "child's seat", "7 up can", "杯子"]
FORMS = [
    lambda names: json.dumps({"names": names}),
    lambda names: json.dumps(names, ensure_ascii=False, indent=2),
    lambda names: "\n".join(f"{number}. {name}" for number, name in enumerate(names, start=1)),
    lambda names: "\n".join(f"- **{name.title()}**: similar" for name in names),
    ", ".join,
]


@given(st.lists(st.sampled_from(NAMES), min_size=2), st.sampled_from(FORMS))
def test_any_list_in_any_form_comes_back(names, form):
    assert parse_names(form(names)) == names


@given(st.lists(st.sampled_from(NAMES), min_size=1), st.integers(12, 200))
def test_json_that_is_cut_off_gives_only_whole_names(names, length):
    parsed = parse_names(json.dumps({"names": names})[:length])
    assert parsed == names[: len(parsed)]


def test_the_end_of_a_long_reply_is_not_read():
    assert parse_names("- bowl\n" + " " * MAX_REPLY_CHARACTERS + "\n- vase") == ["bowl"]


@pytest.mark.parametrize(
    "thought",
    ["<think>" + "hm " * MAX_REPLY_CHARACTERS, "1. cat\n2. pig\n"],
    ids=["long", "unopened"],
)
def test_thoughts_of_any_length_are_passed_over(thought):
    assert parse_names(f"{thought}</think>wolf, fox") == ["wolf", "fox"]
