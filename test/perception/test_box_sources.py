import logging
from dataclasses import replace

import numpy as np
import pytest
from support.fakes import BlobDetector, ColourEncoder, fake_finder, observe, scene
from support.rgbd import box_of

from zsoc_ros import Finder, Settings
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import Proposal


class Listed(BlobDetector):
    def detect(self, rgb):
        return [
            Proposal(Box(*box), name, confidence)
            for box, name, confidence in (
                ((0, 0, 60, 60), "car", 0.9),
                ((1, 0, 60, 60), "twin", 0.5),
                ((5, 5, 60, 60), "faint repeat", 0.2),
                ((70, 0, 75, 5), "faint speck", 0.2),
                ((70, 70, 100, 100), "faint", 0.1),
                ((110, 70, 140, 100), "past the budget", 0.05),
            )
        ]


def looked_at(fallbacks=True, **settings):
    items = observe(fake_finder(detector=Listed(), **settings), scene(), fallbacks).items
    return [(item.proposal.detector_class, item.source.value) for item in items]


def test_new_faint_boxes_within_the_budget_then_the_whole_frame():
    car = ("car", "detector")
    assert looked_at(faint_boxes=1) == [car, ("faint", "faint"), (None, "whole_frame")]
    assert looked_at(faint_boxes=0, whole_frame=False) == looked_at(False) == [car]


def test_with_no_detector_the_whole_frame_is_the_one_box():
    settings = Settings(detector="none", guard=False, fixed_threshold=0.8, target="mug")
    (seen,) = Finder(settings, encoder=ColourEncoder()).find(scene(("mug", (0, 0, 9, 9)))).accepted
    assert (seen.box, seen.localized) == ((0, 0, 160, 120), False)


def test_a_model_with_no_guard_runs_the_rule_alone_and_warns(caplog):
    with caplog.at_level(logging.WARNING):
        finder = fake_finder(guard=True, target="apple")
    assert "no fitted guard" in caplog.text
    (seen,) = finder.find(scene(("apple", (10, 10, 40, 40)))).objects
    assert seen.best.accepted


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_the_networks_see_a_turned_picture_upright_and_boxes_stay_in_its_pixels(degrees):
    class Picky(BlobDetector):
        def detect(self, rgb):
            assert np.array_equal(rgb, upright)
            return [replace(it, outline=(it.box[:2],)) for it in super().detect(rgb)]

    upright = scene(("mug", (10, 20, 40, 70)), ("apple", (100, 60, 140, 100)))
    rgb = np.rot90(upright, degrees // 90)
    (mug,) = fake_finder(detector=Picky(), target="mug", image_rotation=degrees).find(rgb).accepted
    assert mug.box == box_of(rgb[..., 2:])
    assert mug.outline == ({90: (20, 150), 180: (150, 100), 270: (100, 10)}[degrees],)
