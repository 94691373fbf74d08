from fractions import Fraction

import av
import numpy as np
import pytest

from zsoc_ros import ZsocError
from zsoc_ros.sources.videos import Video, is_video

COUNT = 30


def write_video(path, codec="h264", *, ticks=range(COUNT), sound_s=0, rotation=0):
    """A white square moves right by two pixels a frame. A tick is 1/30 s."""
    with av.open(str(path), "w") as container:
        video = container.add_stream(codec, rate=30, width=128, height=96, pix_fmt="yuv420p")
        sound = container.add_stream("pcm_s16le", rate=8000, layout="mono") if sound_s else None
        if rotation:
            video.set_display_rotation(rotation)
        noise = np.random.default_rng(0)
        for number, tick in enumerate(ticks):
            rgb = noise.integers(0, 60, (96, 128, 3), np.uint8)
            rgb[8:40, 2 * number : 2 * number + 32] = 255
            frame = av.VideoFrame.from_ndarray(rgb, format="rgb24")
            frame.pts, frame.time_base = tick, Fraction(1, 30)
            container.mux(video.encode(frame))
        container.mux(video.encode())
        for second in range(sound_s):
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), layout="mono")
            silence.sample_rate, silence.pts = 8000, 8000 * second
            container.mux(sound.encode(silence))
    return path


def times_s(video):
    return [shot.time_ns / 1e9 for shot in video.shots()]


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        *((name, "h264") for name in ("a.mp4", "a.mkv", "a.avi", "a.ts", "A.MTS", "a.h264")),
        ("a.hevc", "hevc"),
        ("a.mpg", "mpeg2video"),
        ("a.webm", "libvpx"),
    ],
)
def test_every_container_gives_the_same_frames_at_the_same_times(name, codec, tmp_path):
    path = write_video(tmp_path / name, codec)
    assert is_video(path)
    video = Video(path)
    left_edges = [np.argmax(shot.decode()[24, :, 1] > 160) for shot in video.shots()]
    assert left_edges == [2 * number for number in range(COUNT)]
    assert times_s(video) == pytest.approx(np.arange(COUNT) / 30, abs=0.001)
    assert (video.rate_hz, video.warnings) == (pytest.approx(30), [])


def test_longer_sound_does_not_make_a_video_cut_short(tmp_path):
    video = Video(write_video(tmp_path / "a.mkv", sound_s=3))
    assert (len(times_s(video)), video.warnings) == (COUNT, [])


def test_a_pause_keeps_its_length_and_is_no_damage(tmp_path):
    ticks = [*range(15), *range(90, 105)]
    video = Video(write_video(tmp_path / "a.mkv", ticks=ticks))
    assert times_s(video) == pytest.approx(np.array(ticks) / 30, abs=0.001)
    assert video.warnings == []


@pytest.mark.parametrize("name", ["a.mkv", "a.avi"])
def test_a_video_that_is_cut_short_is_read_with_a_warning(name, tmp_path):
    content = write_video(tmp_path / name, "mpeg4").read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) * 3 // 4])
    video = Video(tmp_path / name)
    assert 0 < len(times_s(video)) < COUNT
    assert "cut short" in video.warnings[-1]
    assert "of its 0:01.00" in video.warnings[-1]


def test_time_goes_on_through_recordings_that_were_joined(tmp_path):
    part = write_video(tmp_path / "part.ts", ticks=range(48)).read_bytes()
    (tmp_path / "both.ts").write_bytes(2 * part)
    assert times_s(Video(tmp_path / "both.ts")) == pytest.approx(np.arange(96) / 30, abs=0.001)


def test_a_phones_video_is_turned_as_a_player_shows_it(tmp_path):
    rgb = next(Video(write_video(tmp_path / "a.mp4", rotation=-90)).shots()).decode()
    assert rgb.shape == (128, 96, 3)
    assert rgb[16, 72].min() > 200


def test_what_holds_no_video_is_named(tmp_path):
    (tmp_path / "code.ts").write_text("export const answer = 42;\n")
    with pytest.raises(ZsocError, match=r"code\.ts cannot be read as a video"):
        Video(tmp_path / "code.ts")
