"""A detection cannot say that it is no box, so a whole frame is published only by choice."""

import pytest
from support.fakes import scene
from support.nodes import image_message, labels, running_node

# Too dim for the detector.
CLOSE_UP = scene(("apple", (0, 0, 160, 120))) // 3


@pytest.mark.parametrize(
    ("settings", "published"),
    [({}, []), ({"whole_frame": True}, ["apple"]), ({"detector": "none"}, ["apple"])],
)
def test_it_is_among_the_decisions_but_is_no_detection(settings, published):
    with running_node(target="apple", min_score=0.05, **settings) as node:
        image = image_message(CLOSE_UP)
        assert labels(node.show(image)) == published
        decisions = node.reply_to(image, node.decisions).decisions
        assert [it.localized for it in decisions if it.accepted] == [False]
