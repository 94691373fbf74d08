from zsoc_ros.evaluation.recordings.matching import Miss, Verdict
from zsoc_ros.evaluation.recordings.recommendation import recommend
from zsoc_ros.evaluation.recordings.tally import Tally


def advice(*frames, min_score=0.9):
    """Each frame is its best score, and whether the target is in view."""
    tally = Tally(None, min_score)
    for score, is_in_view in frames:
        unfound = Verdict(1, misses=[Miss(None, None)]) if is_in_view else Verdict(0)
        found = Verdict(1) if is_in_view else Verdict(0, false_finds=[None])
        tally.add(unfound, [(score, found)])
    return recommend(tally, clip_starts=[0])


def appearance(score, count=4):
    return [(score, True)] * count


def clutter(score, count=4):
    return [(score, False)] * count


def test_the_value_lies_between_the_true_and_the_false():
    found = advice(*appearance(0.6), *clutter(0.2), *appearance(0.7), *clutter(0.3))
    assert found.min_score == 0.4
    assert (found.check.first_frame, found.check.present.f1, found.check.tuned.f1) == (6, 0, 1)


def test_the_checked_part_does_not_steer_the_tuning():
    tuned = {
        advice(*appearance(0.6), *clutter(0.2), *appearance(score)).check.tuned_min_score
        for score in (0.1, 0.3, 0.95)
    }
    assert tuned == {0.4}


def test_a_value_that_fails_the_check_is_not_recommended():
    found = advice(*appearance(0.6), *clutter(0.2), *appearance(0.95), *clutter(0.8))
    assert (found.min_score, found.check.tuned_min_score) == (0.9, 0.4)
    assert "did worse" in found.reason


def test_a_value_that_finds_nothing_in_the_check_is_not_recommended():
    found = advice(*appearance(0.6), *clutter(0.2), *appearance(0.1), *clutter(0.8))
    assert (found.min_score, found.check.tuned_min_score) == (0.9, 0.4)


def test_a_good_present_value_stays():
    assert advice(*appearance(0.95), *clutter(0.2), *appearance(0.95)).min_score == 0.9


def test_close_scores_get_as_many_digits_as_they_need():
    assert (
        0.9991 < advice(*appearance(0.9993), *clutter(0.9991), *appearance(1)).min_score <= 0.9993
    )


def test_an_appearance_is_kept_whole_if_there_is_another():
    found = advice(*appearance(0.6, 20), *clutter(0.2), *appearance(0.6, 3))
    assert (found.check.first_frame, "weak" in found.reason) == (22, False)
    assert "weak" in advice(*clutter(0.2), *appearance(0.6, 20)).reason


def test_too_little_truth_gets_no_value():
    assert advice(*appearance(0.6, 2), *clutter(0.2), *appearance(0.6, 3)).min_score is None
    assert advice(*clutter(0.2)).min_score is None
