import numpy as np
import pytest

from zsoc_ros.core.boxes import Box
from zsoc_ros.core.results import Decision, SeenObject
from zsoc_ros.evaluation.recordings.matching import Claim, FrameMatch, Miss
from zsoc_ros.evaluation.recordings.metrics import FalseTracks, TargetMetrics
from zsoc_ros.evaluation.recordings.min_score import min_score_for_rate, recommend
from zsoc_ros.evaluation.recordings.scoring import by_score


def advice(*frames, min_score=0.9):
    """Each frame is its best score, and whether the target is in view."""
    metrics = TargetMetrics(None, min_score)
    for score, is_in_view in frames:
        unfound = FrameMatch(1, misses=[Miss(None, None)]) if is_in_view else FrameMatch(0)
        found = FrameMatch(1) if is_in_view else FrameMatch(0, false_finds=[None])
        metrics.add(unfound, [(score, found)])
    return recommend(metrics, clip_starts=[0])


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


def test_a_value_that_gains_nothing_in_the_check_is_not_recommended():
    found = advice(*appearance(0.6), *clutter(0.2), *appearance(0.95), *clutter(0.3))
    assert (found.min_score, found.check.tuned_min_score) == (0.9, 0.4)
    assert "gained nothing" in found.reason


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


def judged(track, score, reason="guard", *, localized=True):
    decision = Decision("mug", reason, score, 0.9, 0, 0, "")
    return Claim(SeenObject(Box(0, 0, 9, 9), (decision,), id=track, localized=localized), decision)


def test_a_track_counts_once_by_its_peak_and_a_pending_box_not_at_all():
    tracks = FalseTracks()
    for frame, score in enumerate((0.2, 0.7, 0.4)):
        boxes = [judged("1", score), judged("2", 0.3), judged("3", 0.0, "pending")]
        tracks.add(frame * 10**9, by_score(boxes))
    tracks.end_recording(frame_s=10)
    tracks.add(0, by_score([judged("1", 0.5)]))
    tracks.end_recording(frame_s=30)
    assert (sorted(tracks.peaks), tracks.minutes) == ([0.3, 0.5, 0.7], 1)


def test_the_whole_frame_is_not_one_endless_track():
    tracks = FalseTracks()
    for second in range(6):
        tracks.add(second * 10**9, by_score([judged("frame", 0.6, localized=False)]))
    tracks.end_recording(frame_s=1)
    assert list(tracks.peaks) == [0.6] * 3


@pytest.mark.parametrize("rate", [0.3, 1, 8])
def test_the_rate_is_kept_and_the_interval_holds_as_often_as_promised(rate):
    # Forty tracks a minute with uniform peaks, so that the true answer is known.
    rng, exact = np.random.default_rng(0), 1 - rate / 40
    budgets = [min_score_for_rate(rng.random(rng.poisson(400)), 10, rate) for _ in range(1000)]
    assert 0.93 < np.mean([each.min_score >= exact for each in budgets]) < 0.995
    assert np.mean([each.interval[0] <= exact <= each.interval[1] for each in budgets]) > 0.88
    assert all(each.false_tracks < 10 * rate for each in budgets)


def test_a_short_recording_gives_no_score_and_says_what_it_lacks():
    budget = min_score_for_rate([0.5], 2, 0.1)
    assert (budget.min_score, budget.interval) == (None, None)
    assert "no rate under 1.5 a minute; record 30 min" in budget.reason


@pytest.mark.parametrize("peak", [0.25, 0.9, 0.999, 0.99995, 1 - 2**-24])
def test_the_score_stops_the_peak_in_a_message_too(peak):
    peak = float(np.float32(peak))
    assert peak < np.float32(min_score_for_rate([peak], 3, 1).min_score) <= min(peak + 0.002, 1)


def test_a_false_find_that_scores_one_cannot_be_stopped():
    assert min_score_for_rate([1.0], 3, 1).min_score is None
