import pytest
from support.rgbd import result_with

from zsoc_ros.tracking.confirmation import Confirmation


def confirmed(frames, step_s=0.03, **fields):
    """`frames` lists the left edges of each frame's boxes; so does the answer."""
    confirmation, answer = Confirmation(), []
    for number, lefts in enumerate(frames):
        boxes = [(left, 10, left + 20, 30) for left in lefts]
        result = result_with(*boxes, stamp_ns=round(number * step_s * 1e9), **fields)
        answer.append([streak.box.x0 for streak in confirmation.update(result, 3, number)])
    return answer


def test_a_miss_starts_the_count_again():
    assert confirmed([[0], [2], [], [4], [6], [8]]) == [[], [], [], [], [], [8]]


@pytest.mark.parametrize(("step_s", "expected"), [(0.03, []), (1, [120])])
def test_a_box_may_move_farther_between_slow_frames(step_s, expected):
    assert confirmed([[0], [60], [120]], step_s)[-1] == expected


def test_a_newcomer_does_not_borrow_its_neighbours_frames():
    assert confirmed([[50], [50], [10, 50]], step_s=1)[-1] == [50]


def test_the_whole_frame_is_never_confirmed():
    assert not any(confirmed([[0]] * 5, localized=False))


def tracked(*frames):
    """Each frame has one box, in one place, as its id and its reason."""
    confirmation = Confirmation()
    results = [result_with((0, 0, 20, 20), id=track, reason=reason) for track, reason in frames]
    return [bool(confirmation.update(result, 2, None)) for result in results]


def test_an_object_is_confirmed_across_a_change_of_id():
    assert tracked(("1", "accepted"), ("2", "accepted")) == [False, True]


def test_one_embedding_confirms_nothing_however_often_it_is_reused():
    confirmation, result = Confirmation(), result_with((0, 0, 20, 20), id="1")
    old = {result.objects[0].box}
    answers = [confirmation.update(result, 3, None, it) for it in ((), old, old, old, ())]
    assert list(map(bool, answers)) == [False, False, False, False, True]


def test_a_pending_frame_counts_neither_way():
    assert tracked(("1", "accepted"), ("1", "pending"), ("1", "accepted")) == [False, False, True]
