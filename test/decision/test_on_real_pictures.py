"""The shipped guard with real weights. Each picture is observed once."""

from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np
import pytest
from matplotlib.cbook import get_sample_data
from PIL import Image
from support.fakes import observe
from support.pictures import BUS, BUS_BOX, CAT, COFFEE

from zsoc_ros import Finder
from zsoc_ros.core.arrays import unit
from zsoc_ros.core.boxes import Box, iou
from zsoc_ros.core.frames import Observation, Proposal
from zsoc_ros.core.targets import TargetRequest, Targets
from zsoc_ros.decision.conditions import holds, unmet_contrast
from zsoc_ros.decision.evidence import picture_evidence
from zsoc_ros.decision.relatives import Vocabulary
from zsoc_ros.models.calibration import find_calibration
from zsoc_ros.sources.discovery import decoded_frames, open_recording
from zsoc_ros.sources.pictures import read_picture
from zsoc_ros.sources.recordings import Selection
from zsoc_ros.targets.attributes import ATTRIBUTES

MOTORCYCLE = CAT.with_name("motorcycle_left.png")
ROCKET = CAT.with_name("rocket.jpg")


@pytest.fixture(scope="module")
def finder(real_settings, real_encoder, real_detector):
    return Finder(real_settings, encoder=real_encoder, detector=real_detector)


@pytest.fixture(scope="module")
def observed(finder):
    return cache(lambda path: observe(finder, read_picture(path), fallbacks=True))


@pytest.fixture(scope="module")
def ask(finder, observed, real_settings):
    def decide(path, label, negatives=(), own_min_score=None, **settings):
        finder.retune(replace(real_settings, **settings))
        target = finder.make_target(TargetRequest.checked(label, negatives, own_min_score))
        return finder.decide(observed(path), Targets((target,)))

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


def test_a_label_knows_the_detectors_classes_that_it_is_a_kind_of(finder):
    targets = (finder.make_target(TargetRequest(it)) for it in ("red wheelchair", "chair", "sofa"))
    assert [list(it.broader_classes) for it in targets] == [["chair"], [], []]


def test_the_colour_must_fit(ask):
    assert ask(MOTORCYCLE, "red motorcycle").objects[0].best.accepted
    blue = ask(MOTORCYCLE, "blue motorcycle")
    assert blue.accepted == []
    assert (blue.objects[0].best.reason, blue.objects[0].best.rival) == (
        "attribute",
        "red motorcycle",
    )


@pytest.mark.parametrize(
    ("label", "right", "wrong"),
    [
        ("red grapefruit", "Fruit/Red-Grapefruit", "Fruit/Lime"),
        ("white cabbage", "Vegetables/Cabbage", "Vegetables/Red-Beet"),
        ("red apple", "Fruit/Apple/Red-Delicious", "Fruit/Apple/Granny-Smith"),
    ],
)
def test_a_colour_may_name_a_variety(
    finder, real_settings, real_encoder, shared_data, label, right, wrong
):
    finder.retune(replace(real_settings, min_score=0.5))
    target = finder.make_target(TargetRequest(label))
    paths = [min((shared_data / "classes/grocery" / it).iterdir()) for it in (right, wrong)]
    images = real_encoder.embed_photos([read_picture(path) for path in paths])
    assert finder.decide_on_photos(images, target)[1].tolist() == [True, False]


MATERIALS = ("wooden", *ATTRIBUTES["wooden"].rivals)


def materials(finder, thing, item):
    targets = {it: finder.make_target(TargetRequest(f"{it} {thing}")) for it in MATERIALS}
    return [it for it in MATERIALS if not unmet_contrast(targets[it].contrasts, item)]


def test_a_spoon_is_metal_and_nothing_else(finder, observed):
    spoon = next(it for it in observed(COFFEE).items if it.proposal.detector_class == "spoon")
    assert materials(finder, "teaspoon", spoon) == ["metal"]
    for material, is_refused in (("metal", True), ("wooden", False)):
        negated = finder.make_target(TargetRequest(f"teaspoon that is not {material}"))
        assert bool(unmet_contrast(negated.contrasts, spoon)) == is_refused


def test_wooden_chairs_pass_for_no_other_material(finder, real_settings, shared_data):
    finder.retune(real_settings)
    with open_recording(shared_data / "walks/kitchen", None) as recording:
        frames = islice(decoded_frames(recording, Selection()), 0, None, 60)
        items = [it for _, rgb in frames for it in observe(finder, rgb).items]
    chairs = [it for it in items if it.proposal.detector_class == "chair"]
    said = [word for it in chairs for word in materials(finder, "chair", it)]
    assert set(said) == {"wooden"} and len(said) > len(chairs) / 2


def test_what_is_worn_shows_in_the_crop_alone(finder, real_settings, real_encoder):
    finder.retune(real_settings)
    with get_sample_data("grace_hopper.jpg") as file:
        (image,) = real_encoder.embed_photos([np.array(Image.open(file))])
    item = Observation(Proposal(Box(0, 0, 512, 600), "person", 0.9), image)
    for thing, is_worn in (("a hat", True), ("glasses", True), ("a backpack", False)):
        for word, expected in (("wearing", is_worn), ("not wearing", not is_worn)):
            (relation,) = finder.make_target(TargetRequest(f"person {word} {thing}")).relations
            assert holds(relation, item, {item: item.proposal.box}) == expected, (word, thing)


def test_an_attribute_may_be_negated(ask):
    assert ask(MOTORCYCLE, "motorcycle that is not blue").accepted
    assert not ask(MOTORCYCLE, "motorcycle that is not red").accepted


def test_a_relation_is_checked_without_an_open_detector(ask):
    # Of the four, one is barely in view.
    assert len(ask(BUS, "person without a helmet").accepted) >= 3
    assert ask(BUS, "person wearing a helmet").accepted == []
    assert ask(BUS, "person on a bicycle").accepted == []


def test_the_leftmost_person(ask):
    leftmost = min(ask(BUS, "person").accepted, key=lambda seen: seen.box.center[0])
    assert [seen.box for seen in ask(BUS, "leftmost person").accepted] == [leftmost.box]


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


@pytest.mark.parametrize(
    ("rule", "equation"),
    [
        ("ft", lambda nearest, average: 0.04),
        ("anp", lambda nearest, average: average),
        ("mnp", lambda nearest, average: nearest),
        ("anp_ft", lambda nearest, average: 0.3 * average + 0.7 * 0.04),
        ("mnp_ft", lambda nearest, average: 0.3 * nearest + 0.7 * 0.04),
    ],
)
def test_without_the_guard_the_papers_rule_decides(finder, observed, ask, rule, equation):
    result = ask(BUS, "bus", guard=False, rule=rule, fixed_threshold=0.04, alpha=0.3)
    target = finder.make_target(TargetRequest("bus"))
    negatives = target.negative_vectors
    crops = [it.embedding for it in observed(BUS).items if not it.source.is_fallback]
    assert [seen.detector_class for seen in result.objects].count("person") == 4
    for crop, seen in zip(crops, result.objects, strict=True):
        threshold = equation(max(negatives @ crop), unit(negatives.sum(axis=0)) @ crop)
        margin = target.vector @ crop - threshold
        assert seen.best.similarity_threshold == pytest.approx(threshold, abs=1e-5)
        assert seen.best.reason == ("accepted" if margin >= 0 else "rule")
        assert seen.score == pytest.approx(1 / (1 + np.exp(-100 * margin)), abs=1e-3)


@pytest.fixture(scope="module")
def evidence_for(finder, observed, real_settings):
    """Return the guard's evidence on a whole picture, by name."""
    space = find_calibration(finder.fingerprint, real_settings).guard.space
    vocabulary = Vocabulary(finder.lexicon, space)

    def pieces(path, label, margin=0.0):
        image = observed(path).items[-1].embedding
        batch = vocabulary.batch([finder.make_target(TargetRequest(label))])
        words = vocabulary.top_words(image[None])
        named = picture_evidence(words, batch, np.array([[margin]]))
        return {name: value.item() for name, value in named.items()}

    return pieces


@pytest.mark.parametrize(("right", "wrong"), [("cat", "dog"), ("animal", "vehicle")])
def test_each_piece_of_evidence_favours_the_right_label(evidence_for, right, wrong):
    ours, theirs = evidence_for(CAT, right), evidence_for(CAT, wrong)
    for name in ("odds", "near_odds", "capped_odds", "broad_odds"):
        assert ours[name] > 0 > theirs[name], name
    assert ours["topic"] > theirs["topic"]
    assert ours["typicality"] > theirs["typicality"]


def test_the_evidence_is_capped_and_carries_the_rules_margin(evidence_for):
    far = evidence_for(CAT, "forklift", margin=-0.03)
    assert (far["capped_odds"], far["rule_margin"]) == pytest.approx((-2, -3))
    assert far["odds"] < -5
    assert evidence_for(CAT, "animal")["breadth"] > far["breadth"] + 3


def test_black_white_and_noise_accept_nothing(finder, real_settings, real_detector):
    finder.retune(real_settings)
    labels = [*real_detector.class_names[::2], "animal", "vehicle", "fruit", "furniture", "tool"]
    labels += ["red mug", "fire extinguisher", "door", "keys", "screwdriver"]
    targets = Targets(tuple(finder.make_target(TargetRequest(label)) for label in labels))
    noise = np.random.default_rng(1).integers(0, 256, (240, 320, 3), dtype=np.uint8)
    for rgb in (np.zeros_like(noise), np.full_like(noise, 255), noise):
        result = finder.decide(observe(finder, rgb), targets)
        assert len(result.objects[0].decisions) == 50
        assert [seen.label for seen in result.accepted] == []
