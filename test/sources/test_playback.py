from itertools import islice

import cv2
import pytest
from support.fakes import scene

from zsoc_ros import ZsocError
from zsoc_ros.sources.playback import play


def test_a_video_plays_at_its_own_rate_and_loops(tmp_path):
    path = str(tmp_path / "clip.avi")
    writer = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"MJPG"), 8, (160, 120))
    for label in ("apple", "cucumber", "mug"):
        writer.write(scene((label, (0, 0, 160, 120)))[..., ::-1].copy())
    writer.release()
    showings = list(islice(play(path, hold_s=3, loop=True), 5))
    assert [each.rgb[0, 0].argmax() for each in showings] == [0, 1, 2, 0, 1]
    assert {each.duration_s for each in showings} == {1 / 8}


def test_a_folder_of_broken_pictures_does_not_loop_for_ever(tmp_path):
    for name in ("a.png", "b.png"):
        (tmp_path / name).write_text("broken")
    with pytest.raises(ZsocError, match=r"b\.png"):
        next(play(str(tmp_path), hold_s=1, loop=True))


def test_a_missing_webcam_is_named():
    with pytest.raises(ZsocError, match="cannot open the webcam 999"):
        play("999", hold_s=1, loop=True)
