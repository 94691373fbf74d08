"""Real weights, where look-alikes share their colours and scores waver."""

import itertools
from dataclasses import replace

import cv2
import numpy as np
import pytest
from support.fakes import observe
from support.pictures import BUS, CAT, COFFEE

from zsoc_ros import Finder
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import Frame, Proposal, Source
from zsoc_ros.sources.pictures import read_picture

STEP_NS = 33_000_000
PLACE = Proposal(Box(200.0, 120.0, 400.0, 280.0), None, 0.9)


@pytest.fixture(scope="module")
def finder(real_settings, real_encoder, real_detector):
    """It takes each frame's boxes from the test, as it would from another node."""
    names = tuple(real_detector.class_names)
    settings = replace(real_settings, detector="topic", detections_classes=names)
    return Finder(settings, encoder=real_encoder)


def on_a_wall(path):
    grey = cv2.cvtColor(cv2.resize(read_picture(path), (200, 160)), cv2.COLOR_RGB2GRAY)
    rgb = np.full((480, 640, 3), 150, np.uint8)
    rgb[120:280, 200:400] = cv2.equalizeHist(grey)[..., None]
    return rgb


def process(stream, rgb, at, proposal):
    return stream.process(Frame(rgb, at * STEP_NS, boxes=[proposal]))


def accepted(*arguments):
    return process(*arguments).result.accepted


def test_a_swap_between_things_of_the_very_same_colours_is_noticed(finder):
    finder.set_target("cat", min_score=0.5)
    stream, film = finder.stream(), [on_a_wall(CAT)] * 3 + [on_a_wall(COFFEE)]
    found = [len(accepted(stream, rgb, at, PLACE)) for at, rgb in enumerate(film)]
    assert found == [1, 1, 1, 0]


def test_a_swap_in_the_dark_is_noticed(finder):
    stream, film = finder.stream(), [on_a_wall(CAT) // 20, on_a_wall(COFFEE) // 20]
    assert [process(stream, rgb, at, PLACE).work.crop_count for at, rgb in enumerate(film)] == [
        1,
        1,
    ]


def test_the_detectors_flicker_does_not_reach_the_accepts(finder, real_detector):
    rgb = read_picture(BUS)
    people = [each for each in real_detector.detect(rgb) if each.detector_class == "person"]
    sure = max(people, key=lambda each: each.confidence)
    unsure = replace(sure, confidence=0.2, source=Source.FAINT)
    finder.set_target("person", min_score=0.0001)
    scores = [accepted(finder.stream(), rgb, 0, it)[0].score for it in (sure, unsure)]
    assert scores[0] > scores[1]
    finder.set_target("person", min_score=sum(scores) / 2)
    stream, sightings = finder.stream(), itertools.cycle([sure, sure, sure, unsure])
    assert all(accepted(stream, rgb, at, next(sightings)) for at in range(12))


def test_many_labels_get_the_decisions_that_each_gets_alone(
    real_settings, real_encoder, real_detector
):
    finder = Finder(real_settings, encoder=real_encoder, detector=real_detector)
    observations, alone = observe(finder, read_picture(COFFEE)), []
    labels = {"red cup": None, "spoon": ["fork", "knife"], "tableware": None}
    for label, negatives in labels.items():
        finder.set_target(label, negatives)
        alone += [finder.decide(observations, finder.targets).objects]
    finder.clear_targets()
    for label, negatives in labels.items():
        finder.set_target(label, negatives, add=True)
    together = finder.decide(observations, finder.targets).objects
    for seen, *singles in zip(together, *alone, strict=True):
        expected = [each.best for each in singles]
        assert [(it.reason, it.rival) for it in seen.decisions] == [
            (it.reason, it.rival) for it in expected
        ]
        assert [it.score for it in seen.decisions] == pytest.approx(
            [it.score for it in expected], abs=1e-4
        )
