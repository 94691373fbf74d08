"""What people say of objects lasts, teaches, and leaves other labels alone."""

import numpy as np
import pytest
from support.fakes import BlobDetector, fake_finder, scene
from support.patrols import AGAIN, APPLE, AWAY, DAY_NS, MUG, OTHER_MUG, THERE, on_disk, only
from support.room import Block, Drive, thing

from zsoc_ros import ZsocError
from zsoc_ros.decision.lessons import Lesson, Samples
from zsoc_ros.memory.answers import Question
from zsoc_ros.memory.corrections import Correction
from zsoc_ros.memory.forgetting import forget

NONE = np.zeros(0)
PICTURE = scene(("mug", (10, 10, 60, 60)), ("apple", (90, 10, 140, 60)))


def say(finder, found, *correction):
    return finder.memory().correct(found.id, Correction(*correction))


def ids(objects):
    return sorted(it.id for it in objects)


def test_what_is_not_it_stays_so_after_a_restart_with_its_twin_until_it_is_undone(
    finder, drive, reopen
):
    drive([MUG, OTHER_MUG, APPLE], *THERE)
    mugs, apples = finder.recall("mug"), finder.recall("apple")
    assert say(finder, mugs[0], "is_not", "Mugs") == f"object {mugs[0].id} is not 'Mugs'"
    finder = reopen()
    assert finder.recall("mug") == finder.recall("mug").maybe == []
    assert [it.score for it in finder.recall("apple")] == [it.score for it in apples]
    assert {"mug", "apple"} & {it.name for it in finder.inventory()} == {"apple"}
    assert say(finder, mugs[0], "undo").startswith("took back")
    assert ids(finder.recall("mug")) == ids(mugs)


def test_the_later_word_counts_and_a_confirmed_twin_stays(finder, drive):
    drive([MUG, OTHER_MUG], *THERE)
    first, second = finder.recall("mug")
    for found, kind in ((first, "is_not"), (second, "is_not"), (first, "is")):
        say(finder, found, kind, "mug")
    found = only(finder.recall("mug"))
    assert (found.id, found.said) == (first.id, (("is_not", "mug"), ("is", "mug")))


def test_a_name_finds_it_when_it_has_moved_and_its_kind_still_does(finder, drive):
    drive([MUG, APPLE], *THERE)
    assert finder.recall("Bob's flask") == []
    say(finder, only(finder.recall("mug")), "is", "Bob's flask")
    assert only(finder.recall("mug")).name == "Bob's flask"
    drive([thing("mug", 3, -0.7), APPLE], *AWAY, *THERE)
    there, gone = finder.recall("bob\N{RIGHT SINGLE QUOTATION MARK}s flask")
    assert (there.present, there.moved_from, there.name) == (True, gone.position, "Bob's flask")
    assert sorted(it.name for it in finder.inventory()) == ["Bob's flask", "apple"]


def test_live_results_follow_at_once_even_if_another_program_corrects(finder, drive, reopen):
    drive([MUG, APPLE], *THERE)
    mug, apple = (only(finder.recall(it)) for it in ("mug", "apple"))
    finder.set_target("mug")

    def left_edges():
        return [it.box.x0 for it in finder.find(PICTURE).accepted]

    assert left_edges() == [10]
    say(reopen(), mug, "is_not", "mug")
    assert left_edges() == []
    assert finder.find(PICTURE).objects[0].best.reason == "corrected"
    say(reopen(), apple, "is", "mug")
    assert left_edges() == [90]


def test_a_personal_name_is_not_given_to_the_others_of_its_kind():
    own, other = np.eye(2, dtype=np.float32)
    for is_personal in (True, False):
        lesson = Lesson(own[None], NONE, NONE, is_personal)
        logits = lesson.applied(
            np.array([0.0, 4.0]), Samples(np.array([own, other]), np.full(2, 99))
        )
        assert (logits > 3).tolist() == [True, not is_personal]


def test_a_tiny_crop_is_not_confirmed_by_its_embedding_alone():
    own, other = np.eye(2, dtype=np.float32)
    lesson, images, sides_px = (
        Lesson(own[None], NONE, own[None], False),
        np.array([own, own]),
        [99, 20],
    )
    assert lesson.likeness(Samples(images, sides_px)).tolist() == [1, 0]
    assert lesson.likeness(Samples(images, sides_px, np.array([other, own]))).tolist() == [0, 1]


def test_what_stands_before_a_rejected_thing_stays(finder, drive, monkeypatch):
    detect = BlobDetector.detect

    def by_colour(self, rgb):
        return [it for colour in np.eye(3, dtype=np.uint8) for it in detect(self, rgb * colour)]

    monkeypatch.setattr(BlobDetector, "detect", by_colour)
    drive([thing("mug", 2.7, 0), Block((3.3, 0, 0.6), (0.4, 1.2, 1.2), "cucumber")], *THERE)
    before = ids(finder.recall("mug"))
    for found in finder.recall("cucumber"):
        say(finder, found, "is_not", "mug")
    assert ids(finder.recall("mug")) == before != []


@pytest.mark.parametrize("name", ["red mug", "Bob's flask", "my flask", "ball"])
def test_a_room_or_a_choice_keeps_what_was_said(path, scanner, name):
    (rooms := path.with_name("rooms.yaml")).write_text(
        "Bob's room: [[0, -3], [5, -3], [5, 3], [0, 3]]"
    )
    finder = fake_finder(scanner=scanner, memory_file=path, target_frame="map", rooms_file=rooms)
    Drive(finder.stream())([MUG, APPLE], *THERE)
    say(finder, mug := only(finder.recall("mug")), "is", name)
    for label in (f"{name} in Bob's room", f"nearest {name}"):
        assert only(finder.recall(label)).id == mug.id
    say(finder, mug, "is_not", name)
    say(finder, mug, "is", "mug")
    assert finder.recall(f"{name} in Bob's room") == []
    assert only(finder.recall("mug")).id == mug.id


def test_a_given_name_and_the_objects_own_label_both_answer(finder, drive):
    drive([APPLE], *THERE)
    say(finder, apple := only(finder.recall("apple")), "is", "fruit")
    assert only(finder.inventory()).name == "apple"
    say(finder, apple, "is", "my bottle")
    targets = [finder.set_target(it, add=True) for it in ("apple", "my bottle")]
    assert sorted(it.label for it in finder.memory().recall(targets, Question())) == [
        "apple",
        "my bottle",
    ]


def test_of_two_that_are_the_same_the_one_that_was_seen_lately_answers(finder, drive):
    drive([MUG], *THERE)
    drive.stamp_ns += DAY_NS
    drive([thing("mug", -1, 0)], *AWAY[:2])
    new, old = finder.recall("mug", order="latest")
    say(finder, new, "same_as", old.id)
    assert only(finder.recall("mug")).position == new.position


def test_two_that_are_the_same_answer_once(finder, drive):
    drive([MUG, OTHER_MUG], *THERE)
    double, original = finder.recall("mug")
    say(finder, double, "same_as", original.id)
    assert only(finder.recall("mug")).id == only(finder.inventory()).id == original.id
    assert only(finder.recall("mug")).said == (("same_as", original.id),)
    say(finder, original, "undo")
    assert len(finder.recall("mug")) == 2


def test_the_same_as_one_that_is_gone_has_moved_however_it_looks(finder, drive):
    drive([MUG], *THERE)
    since_ns, mug = drive.stamp_ns, only(finder.recall("mug"))
    drive([APPLE], *AWAY, *AGAIN)
    apple = only(finder.recall("apple"))
    say(finder, apple, "same_as", mug.id)
    there, _ = finder.recall("mug")
    assert (there.id, there.moved_from) == (apple.id, mug.position)
    assert only(finder.memory().changes(since_ns)).kind == "moved"


@pytest.mark.parametrize(
    ("key", "correction", "cause"),
    [
        ("99", ("is", "mug"), "no object has the id '99'"),
        ("1", ("is", " "), "label is empty"),
        ("1", ("same_as", "1"), "is itself"),
        ("1", ("same_as", "x"), "no object has the id 'x'"),
        ("1", ("undo",), "nothing has been said"),
        ("1", ("was", "mug"), "one of is, is_not"),
    ],
)
def test_a_bad_correction_is_named_and_stores_nothing(finder, drive, key, correction, cause):
    drive([MUG], *THERE)
    finder.recall("mug")
    with pytest.raises(ZsocError, match=cause):
        finder.memory().correct(key, Correction(*correction))
    assert only(finder.recall("mug")).said == ()


def test_forgetting_erases_what_was_said(finder, drive, path):
    drive([MUG, OTHER_MUG, APPLE], *THERE)
    (mug, twin), apple = finder.recall("mug"), only(finder.recall("apple"))
    say(finder, mug, "is", "Ottilie's mug")
    say(finder, apple, "same_as", mug.id)
    finder.recall("Ottilie's mug")
    forget(finder.memory().file, [mug.id])
    assert b"ttilie" not in on_disk(path)
    assert only(finder.recall("mug")).id == twin.id
    assert finder.recall("apple") == []


def test_two_without_a_place_that_are_the_same_stay_one_maybe(finder, drive):
    drive.sense = lambda rgb, depth_m: (rgb, np.where(rgb[..., 2] > 200, np.nan, depth_m))
    drive([MUG, OTHER_MUG], THERE[0])
    double, original = finder.recall("mug").maybe
    say(finder, double, "same_as", original.id)
    assert only(finder.recall("mug").maybe).id == original.id
