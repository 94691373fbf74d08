"""Labels that the detector never learned."""

from dataclasses import replace

import numpy as np
import pytest
from support.fakes import BlobDetector, ColourEncoder, scene
from support.pictures import BUS, CARDBOARD_BOX, HEADLIGHT_BOX, MOTORCYCLES, TWO_MEN

from zsoc_ros import Finder, Settings, ZsocError
from zsoc_ros.core.boxes import Box, iou
from zsoc_ros.core.frames import Frame
from zsoc_ros.core.results import nearest_miss, on_boxes, why_missed
from zsoc_ros.core.targets import Targets
from zsoc_ros.models.detectors.open_detector import load_open_detector
from zsoc_ros.sources.pictures import read_picture
from zsoc_ros.targets.saved import SavedTargets


class Counted:
    def __init__(self, detector):
        self._detector, self.calls = detector, 0
        self.template, self.embed_queries = detector.template, detector.embed_queries
        self.fingerprint, self.scan = detector.fingerprint, detector.scan

    def detect(self, rgb, queries):
        self.calls += 1
        return self._detector.detect(rgb, queries)


@pytest.fixture(scope="module")
def real_owl(real_settings):
    return load_open_detector(real_settings)


@pytest.fixture
def owl(real_owl):
    return Counted(real_owl)


@pytest.fixture
def finder(real_settings, real_encoder, real_detector, owl):
    return Finder(real_settings, encoder=real_encoder, detector=real_detector, open_detector=owl)


@pytest.fixture(scope="module")
def garage():
    return read_picture(MOTORCYCLES[0])


def test_one_run_finds_each_label_and_none_changes_another(finder, owl, garage):
    finder.set_target("headlight")
    (alone,) = finder.find(garage).accepted
    assert iou(alone.box, Box(*HEADLIGHT_BOX)) > 0.5
    for label in ("cardboard box", "motorcycle", "fire extinguisher"):
        finder.set_target(label, add=True)
    accepted = finder.find(garage).accepted
    assert owl.calls == 2
    assert {seen.label for seen in accepted} == {"headlight", "cardboard box", "motorcycle"}
    (together,) = (seen for seen in accepted if seen.label == "headlight")
    assert together.box == alone.box
    assert together.score == pytest.approx(alone.score, abs=1e-4)
    assert [it.reason for it in together.decisions if it.label == "motorcycle"] == ["not_proposed"]
    assert any(iou(seen.box, Box(*CARDBOARD_BOX)) > 0.5 for seen in accepted)


def test_an_example_proposes_boxes_in_another_picture_and_after_a_restart(
    real_settings, real_encoder, real_detector, real_owl, garage, tmp_path, caplog
):
    def new_finder(**models):
        return Finder(real_settings, encoder=real_encoder, detector=real_detector, **models)

    finder, (x0, y0, x1, y1) = new_finder(open_detector=real_owl), HEADLIGHT_BOX
    target = finder.teach_target("part", [garage[y0:y1, x0:x1]])
    best = finder.find(read_picture(MOTORCYCLES[1])).accepted[0]
    # The right camera sees it some 55 pixels further left.
    assert iou(best.box, Box(x0 - 55, y0, x1 - 55, y1)) > 0.5
    assert best.detector_class is None

    saved = SavedTargets(tmp_path / "targets.json", finder.fingerprint, [])
    saved.write(finder.targets)
    assert np.array_equal(finder.read_saved(saved).items[0].open_queries, target.open_queries)
    assert new_finder().read_saved(saved).items[0].open_queries is None
    assert "'part' proposes no boxes" in caplog.text


def test_what_a_person_wears_is_seen_and_may_be_negated(finder):
    finder.set_target("person wearing a tie")
    finder.set_target("person not wearing a tie", add=True)
    finder.set_target("person not wearing a helmet", add=True)
    people = finder.find(read_picture(TWO_MEN)).accepted
    right = max(people, key=lambda seen: seen.box.center[0])
    assert [it.reason for it in right.decisions] == ["accepted", "relation", "accepted"]
    assert not any(seen.decisions[0].accepted and seen.decisions[1].accepted for seen in people)


def test_it_does_not_run_while_yolo_knows_every_target(finder, owl):
    for label in ("bus", "sofa", "beagle", "red mug"):
        finder.set_target(label, add=True)
    assert [seen.label for seen in finder.find(read_picture(BUS)).accepted] == ["bus"]
    assert owl.calls == 0


def test_the_negatives_count_in_the_score(finder, garage):
    finder.set_target("headlight", ["banana", "sofa"])
    easy = finder.find(garage).accepted[0]
    finder.set_target("headlight", ["headlamp", "motorcycle lamp"])
    (hard,) = (seen for seen in finder.find(garage).objects if seen.box == easy.box)
    assert 1 - hard.score > 1.5 * (1 - easy.score)


def test_a_miss_says_which_stage_lost_it(finder, garage):
    finder.set_target("headlight", min_score=0.9999)
    nearest = nearest_miss(on_boxes(finder.find(garage), "headlight"))
    assert "of the 0.9999 needed" in why_missed(nearest)
    nearest = nearest_miss(on_boxes(finder.find(np.zeros_like(garage)), "headlight"))
    assert why_missed(nearest) == "nothing was boxed for it"


def test_a_label_that_came_too_late_for_a_frame_is_pending_on_it(finder, garage):
    observations = finder.stills().process(Frame(garage)).observations
    late = Targets((finder.set_target("headlight"),))
    assert {seen.best.reason for seen in finder.decide(observations, late).objects} == {"pending"}


class FixedBoxes:
    template = "{}"

    def __init__(self, logits):
        self._logits = logits

    def embed_queries(self, texts):
        return np.ones((len(texts), 1), np.float32)

    def detect(self, rgb, queries):
        return np.array([*self._logits]), np.tile([*self._logits.values()], (len(queries), 1))


def test_a_thing_that_both_detectors_box_is_one_object_and_the_rule_needs_a_sure_box():
    settings = Settings(fixed_threshold=0.8, guard=False, target="mug", negatives="apple")
    both, sure, doubtful = (10, 10, 50, 50), (70, 10, 100, 50), (110, 10, 150, 50)
    proposer = FixedBoxes({(11, 11, 50, 51): 1.0, (12, 9, 48, 50): 0.5, sure: 0.0, doubtful: -3.0})
    finder = Finder(
        settings, encoder=ColourEncoder(), detector=BlobDetector(), open_detector=proposer
    )
    rgb = scene(("mug", both))
    rgb[10:50, 70:150, 2] = 100  # Too dark for the blob detector.
    reasons = {tuple(seen.box): seen.best.reason for seen in finder.find(rgb).objects}
    assert reasons == {both: "accepted", sure: "accepted", doubtful: "not_proposed"}


def test_an_offline_robot_without_it_starts_only_if_it_is_left_out(
    real_settings, real_encoder, tmp_path, monkeypatch
):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    settings = replace(real_settings, offline=True, target="headlight")
    with pytest.raises(ZsocError, match=r"zsoc prepare.*open_detector: none"):
        Finder(settings, encoder=real_encoder)
    finder = Finder(replace(settings, open_detector="none"), encoder=real_encoder)
    finder.set_target("bus", add=True)
    assert [seen.label for seen in finder.find(read_picture(BUS)).accepted] == ["bus"]
