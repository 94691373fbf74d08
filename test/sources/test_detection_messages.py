import math

import pytest
from support.bags import true_boxes
from support.fakes import ColourEncoder, scene

from zsoc_ros import Finder, Settings, ZsocError
from zsoc_ros.sources.detection_messages import proposals_from


@pytest.mark.parametrize(
    ("fit", "theirs"),
    [
        ("letterbox", (200, 190, 300, 290)),
        ("top_left", (200, 50, 300, 150)),
        ("stretch", (200, 800 / 9, 300, 800 / 3)),
        ("crop", (320 / 3, 800 / 9, 2560 / 9, 800 / 3)),
    ],
)
def test_boxes_come_back_from_the_networks_size(fit, theirs):
    settings = Settings(detections_width=640, detections_height=640, detections_fit=fit)
    (found,) = proposals_from(true_boxes([("cup", theirs)], 0), 1280, 720, settings)
    assert found.box == pytest.approx((400, 100, 600, 300))


def test_numbers_are_named_by_their_place_though_names_repeat():
    settings = Settings(detections_classes=["N/A", "", "N/A", "cup"])
    message = true_boxes([(name, (0, 0, 9, 9), "k") for name in ("3", "1", "4", "dog")], 0)
    found = proposals_from(message, 20, 20, settings)
    assert [each.detector_class for each in found] == ["cup", None, "4", "dog"]
    assert {each.id for each in found} == {"k"}


def test_a_turned_box_is_enclosed_and_a_lost_one_left_out():
    boxes = (10, 20, 50, 30), (500, 0, 600, 9), (math.nan, 0, 9, 9)
    message = true_boxes([("cup", box) for box in boxes], 0)
    message.detections[0].bbox.center.theta = math.pi / 2
    (found,) = proposals_from(message, 100, 100, Settings())
    assert found.box == pytest.approx((25, 5, 35, 45))


def test_the_detector_topic_is_refused_outside_the_node():
    settings = Settings(detector="topic", fixed_threshold=0.8, guard=False)
    finder = Finder(settings, encoder=ColourEncoder())
    finder.set_target("mug", ["apple"])
    with pytest.raises(ZsocError, match="in the node only"):
        finder.find(scene())
