"""Targets that are shown by example."""

from dataclasses import replace

import numpy as np
import pytest
from support.fakes import BlobDetector, ColourEncoder, fake_finder, scene

from zsoc_ros import Finder, Settings, ZsocError
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import Observation, Observations, Proposal, Source
from zsoc_ros.core.targets import MAX_EXAMPLES, ExampleTarget, Targets
from zsoc_ros.targets.examples import subject_of

APPLE = scene(("apple", (60, 40, 100, 80)))
MUG = scene(("mug", (60, 40, 100, 80)))
WHOLE = Proposal(Box(0, 0, 160, 120), None, 0.0, Source.ONLY_FRAME)
BOTH = scene(("apple", (10, 10, 40, 40)), ("mug", (100, 60, 140, 100)))


def at(distance):
    """A unit vector at this distance from at(0); a negative one lies on the other side."""
    angle = 2 * np.arcsin(distance / 2)
    return np.array([np.cos(angle), np.sin(angle)], dtype=np.float32)


def taught(*examples, distance=0.5):
    vectors = np.array([[each] * 3 for each in examples])
    return ExampleTarget("thing", vectors, distance, None, "")


def box(x0, x1, **fields):
    return Proposal(Box(x0, 0, x1, 50), "blob", 0.9, **fields)


def decide(target, images, proposals=None, min_score=None):
    proposals = proposals or [box(100 * row, 100 * row + 50) for row in range(len(images))]
    observations = Observations(160, 120, None, tuple(map(Observation, proposals, images)))
    result = fake_finder().decide(observations, Targets((replace(target, min_score=min_score),)))
    return [seen.best for seen in result.objects]


def reasons(*arguments, **options):
    return [each.reason for each in decide(*arguments, **options)]


def test_the_default_min_score_accepts_exactly_what_is_within_the_distance():
    same, near, far = decide(taught(at(0)), [at(0), at(0.499), at(0.501)])
    assert [same.reason, near.reason, far.reason] == ["accepted", "accepted", "distance"]
    assert 1 > np.float32(same.score) > near.score > near.min_score > far.score
    assert np.sqrt(2 - 2 * near.similarity) == pytest.approx(0.499, abs=1e-5)
    assert np.sqrt(2 - 2 * near.similarity_threshold) == pytest.approx(0.5)


def test_min_score_moves_the_distance():
    images = [at(0.45), at(0.55)]
    assert reasons(taught(at(0)), images, min_score=0.99) == ["distance", "distance"]
    assert reasons(taught(at(0)), images, min_score=0.5) == ["accepted", "accepted"]


def test_most_examples_must_be_near_so_one_stray_changes_nothing():
    target = taught(at(0), at(0.1), at(-1.2))
    assert reasons(target, [at(0.3), at(-1.2)]) == ["accepted", "distance"]


def test_a_box_meets_the_nearer_crop_and_a_whole_frame_the_whole_picture():
    target = ExampleTarget("thing", np.array([[at(0), at(1), at(-1)]]), 0.3, None, "")
    assert reasons(target, [at(0), at(1), at(-1)]) == ["distance", "accepted", "accepted"]
    frame = [WHOLE]
    assert reasons(target, [at(0)], frame) + reasons(target, [at(1)], frame) == [
        "accepted",
        "distance",
    ]


def test_one_object_gives_one_accept():
    proposals = [box(0, 52), box(0, 50), WHOLE]
    assert reasons(taught(at(0)), [at(0.3), at(0.2), at(0)], proposals) == [
        "duplicate",
        "accepted",
        "duplicate",
    ]


def test_the_subject_is_the_surest_central_box_of_some_size():
    aside = Proposal(Box(0, 0, 52, 100), "person", 0.99)
    speck = Proposal(Box(48, 48, 52, 52), "fly", 0.95)
    table = Proposal(Box(0, 0, 100, 100), "table", 0.4)
    mug = Proposal(Box(35, 30, 70, 70), "cup", 0.8)
    assert subject_of([table, aside, speck, mug], 100, 100) == mug
    assert subject_of([aside, speck], 100, 100) is None


def test_a_taught_target_stands_beside_a_label_with_the_guard_off():
    finder = fake_finder(target="mug")
    target = finder.teach_target("Part 7", [APPLE], distance=0.4, add=True)
    assert (target.source, target.distance) == ("examples", 0.4)
    assert "the 'blob' in it" in target.note
    found = {each.label: each.box for each in finder.find(BOTH).accepted}
    assert found == {"Part 7": Box(10, 10, 40, 40), "mug": Box(100, 60, 140, 100)}
    finder.remove_target("part_7")
    assert [each.label for each in finder.find(BOTH).accepted] == ["mug"]


def test_an_example_is_padded_as_a_crop_as_well_as_stretched_as_a_frame():
    class Spy(ColourEncoder):
        def embed_crops(self, cutouts):
            calls.extend(it.is_whole for it in cutouts)
            return super().embed_crops(cutouts)

    calls = []
    fake_finder(Spy(), BlobDetector()).teach_target("thing", APPLE, distance=0.4)
    assert calls == [True, False, False]


def test_teaching_needs_no_detector_of_its_own():
    finder = Finder(Settings(detector="topic", guard=False, rule="anp"), encoder=ColourEncoder())
    assert "(whole)" in finder.teach_target("thing", [APPLE]).note


def test_a_default_distance_and_a_stray_example_are_warned_of(caplog):
    target = fake_finder().teach_target("thing", [APPLE, MUG, APPLE])
    assert target.distance == 0.72
    assert fake_finder().teach_target("thing", [APPLE] * 3).distance == 0.6
    assert "zsoc threshold" in caplog.text
    assert target.note.endswith("example 2")


@pytest.mark.parametrize(
    ("pictures", "options", "cause"),
    [
        ([], {}, "not 0"),
        ([APPLE] * (MAX_EXAMPLES + 1), {}, "not 21"),
        ([APPLE[:8]], {}, "160x8"),
        ([APPLE / 255], {}, "uint8"),
        ([APPLE], {"distance": float("nan")}, "distance"),
        ([APPLE], {"distance": 61}, "from 0 to 2"),
        ([APPLE], {"min_score": 2}, "min_score"),
    ],
)
def test_bad_examples_are_refused_and_the_targets_stay(pictures, options, cause):
    finder = fake_finder(target="mug")
    with pytest.raises(ZsocError, match=cause):
        finder.teach_target("thing", pictures, **options)
    assert [each.label for each in finder.targets] == ["mug"]
