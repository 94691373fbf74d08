"""What a recall answers, and what it leaves alone."""

import math
from dataclasses import replace

import pytest
from support.fakes import BlobDetector, ColourEncoder, fake_finder, scene
from support.patrols import APPLE, AWAY, MUG, OTHER_MUG, THERE, only
from support.room import Block, thing

from zsoc_ros import ZsocError
from zsoc_ros.core.targets import TargetRequest
from zsoc_ros.memory.answers import Question


def test_the_order_and_the_radius(finder, drive):
    near, far = thing("mug", 2, -2.2), thing("mug", 3, 1.5)
    drive([near, far], (1, -2.2, 0), (1, 1.5, 0))

    def ys(**question):
        return [round(it.position[1], 1) for it in finder.recall("mug", **question)]

    assert ys(order="latest") == ys(order="nearest") == [1.5, -2.2]
    assert ys(order="nearest", point=(0, -3, 0)) == [-2.2, 1.5]
    assert ys(point=(2, -2, 0.5), radius_m=0.5) == [-2.2]


def test_a_labels_choice_is_among_all_the_objects_and_not_within_each_view(finder, drive):
    drive([thing("mug", 2, -2.2, 0.4), thing("mug", 3, 1.5)], (0.5, -2.2, 0), (1, 1.5, 0))
    for label, y in (("nearest mug", 1.5), ("farthest mug", -2.2), ("largest mug", -2.2)):
        assert only(finder.recall(label)).position[1] == pytest.approx(y, abs=0.05)
    with pytest.raises(ZsocError, match="'leftmost' means nothing in a map"):
        finder.recall("leftmost mug")


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        ({"order": "best"}, "order must be one of surest"),
        ({"radius_m": 1}, "radius_m needs a point"),
        ({"point": (1, 2)}, "three numbers"),
        ({"point": (1, 2, math.nan)}, "three numbers"),
        ({"standoff_m": math.inf}, "standoff_m"),
    ],
)
def test_a_bad_question_is_named(finder, question, cause):
    with pytest.raises(ZsocError, match=cause):
        finder.recall("mug", **question)


def test_every_object_is_answered_at_once(finder, drive):
    mugs = [Block((3, y / 4, z / 4), (0.1,) * 3, "mug") for y in range(-4, 5) for z in (1, 2)]
    behind = [it._replace(centre=(-1.8, *it.centre[1:])) for it in mugs]
    left = [it._replace(centre=(it.centre[1] + 0.6, 2.4, it.centre[2])) for it in mugs]
    for row, robot in ((mugs, (0.5, 0, 0)), (behind, (0.7, 0, math.pi)), (left, (0.6, 0, 1.57))):
        drive(row, robot)
    answer = finder.recall("mug")
    assert (len(answer), answer.complete) == (54, True)


def test_asking_runs_no_image_network_and_changes_no_object(finder, drive, path):
    drive([MUG, APPLE], *THERE)
    finder.memory().catch_up()
    encoder, detector = ColourEncoder(), BlobDetector()
    other = fake_finder(encoder, detector, memory_file=path)
    before = finder.memory().file.db.read("SELECT * FROM objects")
    assert len(other.recall("mug")) == len(other.recall("apple")) == 1
    assert (encoder.crop_batches, detector.calls) == ([], 0)
    assert finder.memory().file.db.read("SELECT * FROM objects") == before


def test_an_answer_says_whether_work_is_waiting(finder, drive):
    drive([MUG], *THERE)
    memory, targets = finder.memory(), [finder.set_target("mug")]
    assert not memory.recall(targets, Question()).complete
    memory.catch_up()
    assert memory.recall(targets, Question()).complete


def test_singular_and_plural_agree(finder, drive):
    drive([MUG, OTHER_MUG], *THERE)
    one, many = ([(it.id, it.score) for it in finder.recall(label)] for label in ("mug", "mugs"))
    assert (len(one), one) == (2, many)


def test_the_standing_targets_negatives_count(finder, drive):
    drive([MUG], *THERE)
    target = finder.set_target("mug", ["bowl", "vase"])
    assert finder.target_for(TargetRequest("mug")).negatives == target.negatives


def test_a_near_miss_comes_back_as_a_maybe_with_its_picture(finder, drive):
    drive([MUG], *THERE)
    finder.teach_target("my cup", [scene(("mug", (20, 20, 90, 90)))], distance=0.5)
    score = only(finder.recall("my cup")).score
    answer = finder.recall("my cup", min_score=(1 + score) / 2)
    assert (answer, only(answer.maybe).score) == ([], score)
    assert answer.maybe[0].picture[..., 2].max() > 240


@pytest.mark.parametrize(
    ("side_m", "lead", "counts"),
    [(0.4, 1, (1, 0)), (0.4, -0.001, (0, 1)), (0.07, 1, (0, 1)), (0.07, -1, (0, 0))],
)
def test_a_thing_whose_material_is_in_doubt_is_a_maybe(finder, drive, side_m, lead, counts):
    drive([thing("mug", 3, 0.5, side_m)], *THERE)
    mug = finder.make_target(TargetRequest("mug"))
    (wooden,) = finder.make_target(TargetRequest("wooden mug")).contrasts
    wooden = wooden._replace(directions=lead * mug.vector[None])
    answer = finder.memory().recall_all([replace(mug, contrasts=(wooden,))], Question())
    assert (len(answer), len(answer.maybe)) == counts


def test_one_object_by_its_id_and_a_limit(finder, drive):
    drive([MUG, OTHER_MUG], *THERE)
    first, second = finder.recall("mug")
    memory, targets = finder.memory(), [finder.set_target("mug")]
    assert only(memory.recall(targets, Question(limit=1))).id == first.id
    for sought in (targets, []):
        assert only(memory.recall(sought, Question(id=second.id))).position == second.position
    with pytest.raises(ZsocError, match="no object has the id 't3'"):
        memory.recall([], Question(id="t3"))


def test_an_inventory_names_what_is_there_under_the_ids_of_a_recall(finder, drive):
    bench = Block((3, -1.2, 0.3), (0.6, 0.9, 0.3), "cucumber")
    on_it = Block((2.8, -1.2, 0.56), (0.12,) * 3, "apple")
    drive([MUG, APPLE, bench, on_it], *THERE)
    drive([MUG, bench, on_it], *AWAY, *THERE)
    recalled = [it for label in ("mug", "apple", "cucumber") for it in finder.recall(label)]
    there = {it.id: it.label for it in recalled if it.present}
    assert ({it.id: it.label for it in finder.inventory()}, len(there)) == (there, 3)


def test_the_work_for_some_views_includes_what_a_later_one_showed_too(finder, drive):
    drive([MUG], *THERE)
    memory, target = finder.memory(), finder.set_target("mug")
    while steps := memory.steps_for(range(2), target, []):
        steps[0]()
    assert len(memory.recall([target], Question())) == 1
