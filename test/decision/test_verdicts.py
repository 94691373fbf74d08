"""From scores to decisions, on made-up boxes: relations, choices and competing targets."""

from dataclasses import replace

import numpy as np
import pytest
from support.fakes import fake_finder

from zsoc_ros.core.boxes import Box, turned_box
from zsoc_ros.core.frames import Geometry, Observation, Observations, Proposal, Source
from zsoc_ros.core.results import Result, SeenObject, why_missed
from zsoc_ros.core.targets import TargetRequest
from zsoc_ros.decision.verdicts import Score, Verdicts
from zsoc_ros.geometry.cameras import Camera
from zsoc_ros.geometry.positions import locate

WIDTH, HEIGHT = 400, 300
TABLE = Box(100, 100, 300, 250)
CUPS = {
    "on": Box(180, 80, 210, 115),
    "under": Box(180, 225, 210, 260),
    "above": Box(180, 10, 210, 45),
    "left": Box(5, 200, 35, 235),
    "right": Box(310, 200, 340, 235),
}


@pytest.fixture(scope="module")
def target():
    finder = fake_finder()

    def make(label):
        made = finder.make_target(TargetRequest(label))
        return replace(made, relations=tuple(replace(it, is_boxed=True) for it in made.relations))

    return make


def item(box, detector_class="cup", is_embedded=True, **fields):
    embedding = np.zeros(128, np.float32) if is_embedded else None
    return Observation(Proposal(box, detector_class, 0.9, **fields), embedding)


def scored(items, detector_class="cup", similarity=0.1):
    """The boxes of one class score well, and the rest badly."""
    return {
        it: Score(
            5 if it.proposal.detector_class == detector_class else -5, similarity, 0, "", "guard"
        )
        for it in items
        if it.embedding is not None
    }


def decide(items, scores, size=(WIDTH, HEIGHT), turns=0):
    """Return targets x boxes."""
    observations = Observations(*size, None, tuple(items), quarter_turns=turns)
    min_scores = dict.fromkeys(scores, 0.9)
    verdicts = Verdicts(observations, scores, min_scores, is_guarded=True, by_class=True)
    return [verdicts.of(target, 0.9) for target in scores]


def reasons(items, target):
    return [each.reason for each in decide(items, {target: scored(items)})[0]]


@pytest.mark.parametrize("turns", [0, 1], ids=["upright", "on its side"])
@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("cup on the table", ["on"]),
        ("cup that is not on the table", ["under", "above", "left", "right"]),
        ("cup under the table", ["under"]),
        ("cup above the table", ["above"]),
        ("cup to the left of the table", ["left"]),
        ("cup right of the table", ["right"]),
        ("cup next to the table", ["on", "under", "right"]),
        ("cup in front of the table", ["under"]),
        ("cup on the sofa", []),
        ("leftmost cup", ["left"]),
        ("cup on the right", ["right"]),
        ("highest cup", ["above"]),
        ("highest cup next to the table", ["on"]),
    ],
)
def test_a_relation_and_a_choice_pick_their_cup(target, label, expected, turns):
    boxes = [turned_box(box, -turns, WIDTH, HEIGHT) for box in (*CUPS.values(), TABLE)]
    items = [*map(item, boxes[:-1]), item(boxes[-1], "dining table")]
    size = (HEIGHT, WIDTH) if turns else (WIDTH, HEIGHT)
    (decisions,) = decide(items, {target(label): scored(items)}, size, turns)
    assert [name for name, it in zip(CUPS, decisions, strict=False) if it.accepted] == expected


def test_a_miss_names_the_relation(target):
    items = [item(CUPS["left"])]
    ((decision,),) = decide(items, {target("cup on a table"): scored(items)})
    assert why_missed(decision) == "its best box was refused as not on 'table'"


def test_the_open_detector_may_box_the_other_thing(target):
    wanted = target("cup on a pallet")
    for logit, reason in ((0.0, "accepted"), (-3.0, "relation")):
        pallet = item(TABLE, None, open_logits={wanted.relations[0].key: logit})
        assert reasons([item(CUPS["on"]), pallet], wanted)[0] == reason


def test_a_choice_waits_only_for_a_likely_box_that_would_win_it(target):
    def with_a_waiting(*box_and_class):
        items = [item(CUPS["on"]), item(*box_and_class, is_embedded=False)]
        return reasons(items, target("leftmost cup"))[0]

    assert with_a_waiting(CUPS["left"], "cup") == "pending"
    assert with_a_waiting(CUPS["right"], "cup") == "accepted"
    assert with_a_waiting(CUPS["left"], "bus") == "accepted"


@pytest.mark.parametrize(("label", "by_depth"), [("nearest cup", 1), ("largest cup", 0)])
def test_depth_overrules_the_size_in_the_picture(target, label, by_depth):
    items = [item(Box(50, 50, 150, 150)), item(Box(250, 50, 300, 100))]
    (decisions,) = decide(items, {target(label): scored(items)})
    assert [it.accepted for it in decisions] == [True, False]
    objects = (
        SeenObject(it.proposal.box, (own,)) for it, own in zip(items, decisions, strict=True)
    )
    depth_m = np.full((HEIGHT, WIDTH), 9.0, np.float32)
    depth_m[50:150, 50:150], depth_m[50:100, 250:300] = 4.0, 1.0
    camera = Camera(np.array([[300.0, 0, 200], [0, 300, 150], [0, 0, 1]]))
    located = locate(Result(WIDTH, HEIGHT, 0, 0, tuple(objects)), Geometry(depth_m, camera))
    assert [seen.box for seen in located.accepted] == [items[by_depth].proposal.box]


@pytest.mark.parametrize(
    ("worse", "better", "is_kept"),
    [
        ("socket", "mug", False),
        ("beer can", "soup can", False),
        ("dog", "beagle", True),
        ("vehicle", "bus", True),
        ("couch", "sofa", True),
        ("mug", "leftmost mug", True),
        ("birman", "cat", True),
    ],
)
def test_targets_compete_for_a_box_unless_one_is_a_kind_of_the_other(
    target, worse, better, is_kept
):
    items = [item(TABLE)]
    scores = {target(worse): scored(items), target(better): scored(items, similarity=0.2)}
    (lost,), (won,) = decide(items, scores)
    assert won.accepted
    assert (lost.reason, lost.rival) == (("accepted", "") if is_kept else ("other_target", better))


def test_the_score_settles_it_between_labels_that_the_detector_knows(target):
    cow = item(TABLE, "cow")
    scores = {
        target("cow"): {cow: Score(9, 0.1, 0, "", "guard")},
        target("sheep"): {cow: Score(3, 0.2, 0, "", "guard")},
    }
    assert [own.reason for (own,) in decide([cow], scores)] == ["accepted", "other_target"]


def test_a_target_that_rejects_a_box_takes_it_from_no_other(target):
    items = [item(TABLE)]
    scores = {target("socket"): scored(items), target("mug"): scored(items, "none", 0.2)}
    assert [own.reason for (own,) in decide(items, scores)] == ["accepted", "guard"]


@pytest.mark.parametrize("table_logit", [3.5, 9.0])
def test_furniture_is_not_the_thing_that_stands_on_it(target, table_logit):
    table, mug = item(TABLE, "dining table"), item(Box(180, 110, 210, 145))
    scores = {table: Score(table_logit, 0, 0, "", "guard"), mug: Score(2.5, 0, 0, "", "guard")}
    (decisions,) = decide([table, mug], {target("mug"): scores})
    assert [it.reason for it in decisions] == ["duplicate", "accepted"]
    (decisions,) = decide([table, mug], {target("table"): scores})
    assert [it.reason for it in decisions] == ["accepted", "duplicate"]


def test_one_object_has_one_accept_whichever_sources_boxed_it(target):
    items = [
        item(Box(100, 100, 300, 250), "dog"),
        item(Box(100, 100, 225, 250), "dog"),
        item(Box(95, 120, 290, 280), "cat"),
        item(Box(110, 110, 170, 170), "dog", source=Source.FAINT),
        item(Box(90, 90, 330, 280), None, source=Source.OPEN, open_logits={"dog": 0.0}),
        item(Box(0, 0, WIDTH, HEIGHT), None, source=Source.WHOLE_FRAME),
    ]
    logits = 8, 7, 3, 4, 4, 9
    scores = {it: Score(logit, 0, 0, "", "guard") for it, logit in zip(items, logits, strict=True)}
    (decisions,) = decide(items, {target("dog"): scores})
    assert [it.reason for it in decisions] == ["accepted", *["duplicate"] * 5]
