"""The shipped guard with real weights. Each picture is observed once."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from support.pictures import BUS, BUS_BOX, CAT, COFFEE

from zsoc_ros import Finder
from zsoc_ros.core import rules
from zsoc_ros.core.boxes import Box, iou
from zsoc_ros.core.targets import TargetRequest, Targets
from zsoc_ros.sources.pictures import read_picture

MOTORCYCLE = CAT.with_name("motorcycle_left.png")
ROCKET = CAT.with_name("rocket.jpg")


@pytest.fixture(scope="module")
def finder(real_settings, real_encoder, real_detector):
    return Finder(real_settings, encoder=real_encoder, detector=real_detector)


@pytest.fixture(scope="module")
def ask(finder, real_settings):
    observe = cache(lambda path: finder.observer.observe(read_picture(path)))

    def decide(path, label, negatives=(), own_min_score=None, **settings):
        finder.retune(replace(real_settings, **settings))
        target = finder.maker.make(TargetRequest.checked(label, negatives, own_min_score))
        return finder.judge.decide(observe(path), Targets((target,)))

    return decide


@pytest.mark.parametrize("use_detector_class", [True, False])
@pytest.mark.parametrize("label", ["bus", "the buses", "vehicle"])
def test_one_bus_and_not_the_people_in_front_of_it(ask, label, use_detector_class):
    (found,) = ask(BUS, label, use_detector_class=use_detector_class).accepted
    assert iou(found.box, Box(*BUS_BOX)) > 0.9


@pytest.mark.parametrize("label", ["person", "people"])
def test_the_people_and_not_the_bus(ask, label):
    assert [seen.detector_class for seen in ask(BUS, label).accepted] == ["person"] * 4


@pytest.mark.parametrize(
    ("picture", "right", "wrong"),
    [
        (CAT, "animal", "vehicle"),
        (CAT, "tabby cat", "siamese cat"),
        (COFFEE, "espresso", "fruit"),
        (ROCKET, "rocket", "lighthouse"),
    ],
)
def test_broad_narrow_and_unlearned_things(ask, picture, right, wrong):
    assert len(ask(picture, right).accepted) == 1
    assert ask(picture, wrong).accepted == []


def test_the_colour_must_fit(ask):
    assert ask(MOTORCYCLE, "red motorcycle").objects[0].best.accepted
    blue = ask(MOTORCYCLE, "blue motorcycle")
    assert blue.accepted == []
    assert (blue.objects[0].best.reason, blue.objects[0].best.rival) == (
        "attribute",
        "red motorcycle",
    )


def test_a_users_negative_wins_over_the_score_and_the_detector(ask):
    assert ask(CAT, "animal", ["teapot"]).accepted
    result = ask(CAT, "animal", ["cat"])
    assert result.accepted == []
    best = max(result.objects, key=lambda seen: seen.score).best
    assert (best.reason, best.rival) == ("negative", "cat")


def test_the_whole_frame_gives_way_to_a_box(ask):
    (frame,) = [seen for seen in ask(CAT, "cat").objects if not seen.localized]
    assert (frame.best.reason, frame.score > 0.9) == ("duplicate", True)


def test_min_score_is_the_targets_else_the_settings(ask):
    assert ask(BUS, "tram").accepted == []
    assert ask(BUS, "tram", min_score=0.001).accepted
    assert ask(BUS, "tram", own_min_score=0.001).accepted[0].best.min_score == 0.001


@pytest.mark.parametrize("rule", rules.RULES)
def test_without_the_guard_the_papers_rule_decides(ask, rule):
    result = ask(BUS, "bus", guard=False, rule=rule)
    assert [seen.detector_class for seen in result.objects].count("person") == 4
    for (decision,) in (seen.decisions for seen in result.objects):
        margin = decision.similarity - decision.similarity_threshold
        assert decision.reason == ("accepted" if margin >= 0 else "rule")
        assert decision.score == pytest.approx(1 / (1 + np.exp(-100 * margin)), abs=1e-4)
    assert all(seen.localized for seen in result.objects)


def test_black_white_and_noise_accept_nothing(finder, real_settings, real_detector):
    finder.retune(real_settings)
    labels = [*real_detector.class_names[::2], "animal", "vehicle", "fruit", "furniture", "tool"]
    labels += ["red mug", "fire extinguisher", "door", "keys", "screwdriver"]
    targets = Targets(tuple(finder.maker.make(TargetRequest(label)) for label in labels))
    noise = np.random.default_rng(1).integers(0, 256, (240, 320, 3), dtype=np.uint8)
    for rgb in (np.zeros_like(noise), np.full_like(noise, 255), noise):
        result = finder.judge.decide(finder.observer.observe(rgb), targets)
        assert len(result.objects[0].decisions) == 50
        assert [seen.label for seen in result.accepted] == []
