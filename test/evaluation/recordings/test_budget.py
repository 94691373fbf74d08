import numpy as np
import pytest

from zsoc_ros.core.boxes import Box
from zsoc_ros.core.results import Decision, SeenObject
from zsoc_ros.evaluation.recordings.budget import FalseTracks, within_budget
from zsoc_ros.evaluation.recordings.matching import Judged
from zsoc_ros.evaluation.recordings.replay import by_score


def judged(track, score, reason="guard", *, localized=True):
    decision = Decision("mug", reason, score, 0.9, 0, 0, "")
    return Judged(SeenObject(Box(0, 0, 9, 9), (decision,), id=track, localized=localized), decision)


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
    budgets = [within_budget(rng.random(rng.poisson(400)), 10, rate) for _ in range(1000)]
    assert 0.93 < np.mean([each.min_score >= exact for each in budgets]) < 0.995
    assert np.mean([each.interval[0] <= exact <= each.interval[1] for each in budgets]) > 0.88
    assert all(each.false_tracks < 10 * rate for each in budgets)


def test_a_short_recording_gives_no_score_and_says_what_it_lacks():
    budget = within_budget([0.5], 2, 0.1)
    assert (budget.min_score, budget.interval) == (None, None)
    assert "no rate under 1.5 a minute; record 30 min" in budget.reason


@pytest.mark.parametrize("peak", [0.25, 0.9, 0.999, 0.99995, 1 - 2**-24])
def test_the_score_stops_the_peak_in_a_message_too(peak):
    peak = float(np.float32(peak))
    assert peak < np.float32(within_budget([peak], 3, 1).min_score) <= min(peak + 0.002, 1)


def test_a_false_find_that_scores_one_cannot_be_stopped():
    assert within_budget([1.0], 3, 1).min_score is None
