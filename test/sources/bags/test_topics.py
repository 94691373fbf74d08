from contextlib import closing

import numpy as np
import pytest
from support.bags import EPOCH_NS, image, png, write_bag
from support.fakes import scene

from zsoc_ros import ZsocError
from zsoc_ros.sources.bags.camera import choose_image_topic
from zsoc_ros.sources.bags.reader import Bag
from zsoc_ros.sources.bags.writer import new

MESSAGES = {
    "/front": image(scene(), 0),
    "/rear/compressed": png(scene(), 0),
    "/zsoc/debug_image": image(scene(), 0),
    "/infra": image(np.zeros((4, 4), np.uint8), 0, encoding="mono8"),
    "/range": image(np.zeros((4, 4), np.uint16), 0, encoding="16UC1"),
    "/front/compressed": png(scene(), 0),
    "/front_depth/ir": image(np.zeros((4, 4), np.uint16), 0, encoding="16UC1"),
    "/raw": image(np.zeros((4, 4), np.uint16), 0, encoding="16UC1"),
    "/chatter": new("std_msgs/msg/String", "hello"),
}


def choose(tmp_path, topics, wanted=None):
    # Far apart, so that most topics start late.
    entries = [(name, EPOCH_NS + n * 10**10, MESSAGES[name]) for n, name in enumerate(topics)]
    with closing(Bag(write_bag(tmp_path / "run", entries))) as bag:
        return choose_image_topic(bag, wanted)


@pytest.mark.parametrize(
    ("topics", "wanted", "chosen"),
    [
        (["/range", "/infra", "/zsoc/debug_image", "/front", "/chatter"], None, "/front"),
        (["/range", "/infra"], None, "/infra"),
        (["/range", "/raw", "/front_depth/ir"], None, "/front_depth/ir"),
        (["/raw"], "/raw", "/raw"),
        (["/front/compressed", "/front"], None, "/front"),
        (["/front", "/rear/compressed"], "rear/compressed", "/rear/compressed"),
    ],
)
def test_the_camera_is_chosen(topics, wanted, chosen, tmp_path):
    assert choose(tmp_path, topics, wanted) == chosen


@pytest.mark.parametrize(
    ("topics", "wanted", "cause"),
    [
        (["/front", "/rear/compressed"], None, r"--topic: /front \(colour\), /rear/compressed"),
        (["/chatter"], None, r"no image topic; it has /chatter \(std_msgs/msg/String\)"),
        (["/front", "/range"], "/range", "is depth; choose a colour"),
        (["/range"], None, r"only /range \(depth\)"),
        (["/front", "/chatter"], "/chatter", r"no image topic /chatter; it has /front"),
    ],
)
def test_otherwise_the_topics_are_listed(topics, wanted, cause, tmp_path):
    with pytest.raises(ZsocError, match=cause):
        choose(tmp_path, topics, wanted)
