import numpy as np
import pytest

from zsoc_ros import ZsocError
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import Frame, Observation, Observations, Proposal
from zsoc_ros.tracking.recent_crops import CROPS_A_TRACK, MAX_TRACKS, RecentCrops

PICTURE = np.arange(243, dtype=np.uint8).reshape(9, 9, 3)


def frame(*pairs):
    items = [Observation(Proposal(Box(0, 0, 9, 9), None, 1, id=it), crop) for it, crop in pairs]
    return Frame(PICTURE), Observations(9, 9, 0, tuple(items))


def test_a_track_keeps_its_last_few_different_crops():
    recent = RecentCrops()
    for number in range(8):
        crop = np.full(4, number, dtype=np.float32)
        for same in (crop, crop, crop.copy()):
            recent.add(*frame(("7", same), ("8", None), (None, crop)))
    assert [each[0] for each in recent.of_track("7")[0]] == list(range(8))[-CROPS_A_TRACK:]
    assert len(recent.one_of_each()) == 1
    with pytest.raises(ZsocError, match=r"no recent track '9'; the last frame had 7, 8$"):
        recent.of_track("9")


def test_a_track_that_was_never_embedded_keeps_its_picture():
    recent = RecentCrops()
    recent.add(*frame(("8", None)))
    recent.add(*frame())
    crops, (picture,) = recent.of_track("8")
    assert (crops, picture.tolist()) == ([], PICTURE.tolist())


def test_the_track_that_left_longest_ago_goes_first():
    recent, crop = RecentCrops(), np.ones(4, dtype=np.float32)
    for number in range(2 * MAX_TRACKS):
        recent.add(*frame(("still", crop), (str(number), crop)))
    assert len(recent.one_of_each()) == MAX_TRACKS
    assert len(recent.of_track("still")[0]) == 1
    with pytest.raises(ZsocError):
        recent.of_track("0")
