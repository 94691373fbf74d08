import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pytest

from zsoc_ros import ZsocError
from zsoc_ros.sources.videos import Video, is_video

COUNT = 30


def write_video(path, codec="h264", *, ticks=range(COUNT), sound_s=0, rotation=0, **muxing):
    """A white square moves right by two pixels a frame. A tick is 1/30 s."""
    with av.open(str(path), "w", options=muxing) as container:
        pixels = {"mjpeg": "yuvj420p", "gif": "rgb8"}.get(codec, "yuv420p")
        video = container.add_stream(codec, rate=30, width=128, height=96, pix_fmt=pixels)
        video.codec_context.gop_size = 20
        sound_codec = "pcm_s16le" if path.suffix in (".mkv", ".avi") else "aac"
        sound = container.add_stream(sound_codec, rate=8000, layout="mono") if sound_s else None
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
        if sound:
            container.mux(sound.encode())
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


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.avi", "a.ts", "a.flv"])
@pytest.mark.parametrize(
    "options",
    [
        {"sound_s": 3},
        {"ticks": [*range(10), *range(10, 40, 3), 41, 90, 91, 150]},
        {"ticks": range(300, 330)},
        {"ticks": [0]},
    ],
    ids=["longer sound", "changing rate", "late start", "one frame"],
)
def test_a_sound_video_gets_no_warning(name, options, tmp_path):
    video = Video(write_video(tmp_path / name, **options))
    assert (len(times_s(video)), video.warnings) == (len(options.get("ticks", range(COUNT))), [])


def test_what_an_edit_list_leaves_out_is_not_missing(tmp_path):
    video = Video(write_video(tmp_path / "a.mp4", ticks=range(-12, 18)))
    assert (len(times_s(video)), video.warnings) == (18, [])


def test_real_videos_get_no_warning(shared_data):
    for path in filter(is_video, (shared_data / "video").iterdir()):
        video = Video(path)
        assert times_s(video) and video.warnings == [], path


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


KINDS = [
    ("a.mp4", "h264", {"movflags": "faststart"}),
    ("hevc.mp4", "hevc", {"movflags": "faststart"}),
    ("a.mkv", "h264", {}),
    ("live.mkv", "h264", {"live": "1"}),
    ("a.webm", "libvpx", {}),
    ("a.avi", "mjpeg", {}),
    ("a.ts", "h264", {}),
    ("hevc.ts", "hevc", {}),
    ("a.flv", "h264", {}),
]
WITHOUT_A_LENGTH = [
    ("a.gif", "gif", {}),
    ("a.mjpeg", "mjpeg", {}),
    ("a.y4m", "rawvideo", {}),
    ("a.ogv", "libvpx", {}),
]


def packets_in(path):
    with av.open(str(path)) as container:
        return [(it.pos, it.size) for it in container.demux(video=0) if it.size]


@pytest.mark.parametrize(("name", "codec", "muxing"), KINDS + WITHOUT_A_LENGTH)
def test_the_loss_of_the_last_frame_alone_is_reported(name, codec, muxing, tmp_path):
    path = write_video(tmp_path / name, codec, ticks=range(48), **muxing)
    video = Video(path)
    assert (len(times_s(video)), video.warnings) == (48, [])
    start, size = next(it for it in reversed(packets_in(path)) if it[0] is not None)
    path.write_bytes(path.read_bytes()[: start + size // 2])
    times_s(video := Video(path))
    assert "cut short" in video.warnings[-1]


@pytest.mark.parametrize(("name", "codec", "muxing"), [KINDS[0], KINDS[2], KINDS[5]])
def test_a_cut_between_two_frames_is_reported(name, codec, muxing, tmp_path):
    path = write_video(tmp_path / name, codec, **muxing)
    start, size = packets_in(path)[-2]
    path.write_bytes(path.read_bytes()[: start + size + 4 * (path.suffix == ".mkv")])
    assert len(times_s(video := Video(path))) == COUNT - 1
    assert "cut short" in video.warnings[-1]


@pytest.mark.parametrize("filling", [b"", b"\0", b"\xa5"], ids=["gone", "zeros", "junk"])
@pytest.mark.parametrize(("name", "codec", "muxing"), KINDS)
def test_damage_in_the_middle_is_reported(name, codec, muxing, filling, tmp_path):
    path = write_video(tmp_path / name, codec, ticks=range(90), **muxing)
    content, packets = path.read_bytes(), packets_in(path)
    start, end = packets[45][0] + 7, packets[49][0] + 30
    path.write_bytes(content[:start] + filling * (end - start) + content[end:])
    assert len(times_s(video := Video(path))) >= 40
    assert video.warnings


def test_a_search_that_ends_early_is_told_of_the_damage_on_its_way(tmp_path):
    path = write_video(tmp_path / "a.mkv", ticks=range(150))
    content, start = path.read_bytes(), packets_in(path)[45][0]
    path.write_bytes(content[:start] + bytes(5000) + content[start + 5000 :])
    video = Video(path)
    assert list(video.shots(0, 3 * 10**9)) and "damaged" in video.warnings[-1]


def test_many_damaged_videos_in_a_row_do_not_hang(tmp_path):
    """A decoder's thread that needs Python would, while Python frees that decoder."""
    script = """
import pathlib, sys
from zsoc_ros.sources.videos import Video
for end_ns in (10**8, None) * 100:
    list(Video(pathlib.Path(sys.argv[1])).shots(0, end_ns))
"""
    path = write_video(tmp_path / "a.mp4", "hevc", movflags="faststart")
    content, start = path.read_bytes(), packets_in(path)[15][0]
    path.write_bytes(content[:start] + content[start + 3000 :])
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, timeout=300)
    assert done.returncode == 0 and b"damaged" in done.stderr


def test_time_goes_on_through_recordings_that_were_joined(tmp_path):
    part = write_video(tmp_path / "part.ts", ticks=range(48)).read_bytes()
    (tmp_path / "both.ts").write_bytes(2 * part)
    video = Video(tmp_path / "both.ts")
    assert times_s(video) == pytest.approx(np.arange(96) / 30, abs=0.001)
    assert video.warnings == []


def test_a_phones_video_is_turned_as_a_player_shows_it(tmp_path):
    rgb = next(Video(write_video(tmp_path / "a.mp4", rotation=-90)).shots()).decode()
    assert rgb.shape == (128, 96, 3)
    assert rgb[16, 72].min() > 200


def test_what_holds_no_video_is_named(tmp_path):
    (tmp_path / "code.ts").write_text("export const answer = 42;\n")
    with pytest.raises(ZsocError, match=r"code\.ts cannot be read as a video"):
        Video(tmp_path / "code.ts")
