"""A camera that was recorded as video gives the frames that it would have given raw."""

import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from support.bags import EPOCH_NS, STEP_NS, encoded, moving_mug, video_message, write_bag

from zsoc_ros import ZsocError
from zsoc_ros.sources.discovery import decoded_frames, open_recording
from zsoc_ros.sources.image_messages import decode_message
from zsoc_ros.sources.recordings import Selection
from zsoc_ros.sources.video_messages import VideoDecoder

FRAMES = moving_mug(50)[::5]
PACKETS = encoded(FRAMES)


def record(path, packets, kind="compressed", codec="h264", storage="mcap"):
    entries = [
        ("/image", EPOCH_NS + sent * STEP_NS, video_message(kind, codec, data, number * STEP_NS))
        for sent, (number, data) in enumerate(packets)
    ]
    return write_bag(path / "run", entries, storage)


def read(path, selection=None):
    """Return the numbers of the frames by their stamps, having checked their pictures."""
    with open_recording(path) as recording:
        frames = list(decoded_frames(recording, selection or Selection()))
    for shot, rgb in frames:
        assert shot.frame_id == "camera"
        assert is_like(rgb, FRAMES[shot.stamp_ns // STEP_NS])
    assert [shot.place for shot, _ in frames] == sorted({shot.place for shot, _ in frames})
    return [shot.stamp_ns // STEP_NS for shot, _ in frames], " ".join(recording.warnings)


def is_like(rgb, truth):
    return (np.abs(rgb.astype(int) - truth).max(axis=2) > 140).mean() < 0.006


@pytest.mark.parametrize(
    ("kind", "codec", "encoder"),
    [
        ("ffmpeg", "libx264", "libx264"),
        ("ffmpeg", "hevc_nvenc", "libx265"),
        ("ffmpeg", "h264;yuv420p;bgr8;rgb8", "libx264"),
        ("foxglove", "h264", "libx264"),
        ("foxglove", "h265", "libx265"),
        ("ffmpeg", "libvpx", "libvpx"),
        ("foxglove", "vp9", "libvpx-vp9"),
        ("foxglove", "av1", "libsvtav1"),
        ("compressed", "h264", "libx264"),
        ("compressed", "H.265", "libx265"),
    ],
)
def test_every_codec_in_every_message(kind, codec, encoder, tmp_path):
    # As root, SVT-AV1 gives its caller's thread real-time priority, which starves all later tests.
    with ThreadPoolExecutor(1) as aside:
        packets = aside.submit(encoded, FRAMES, encoder).result()
    assert os.sched_getscheduler(0) != os.SCHED_FIFO
    assert read(record(tmp_path, packets, kind, codec)) == ([*range(10)], "")


def test_a_bag_of_humble_needs_no_definition(tmp_path):
    path = record(tmp_path, PACKETS, "foxglove", storage="sqlite3")
    with closing(sqlite3.connect(path / "run.db3")) as database, database:
        database.execute("DELETE FROM message_definitions")
    assert read(path) == ([*range(10)], "")


@pytest.mark.parametrize("encoder", ["libx264", "libx265"])
def test_frames_that_are_sent_out_of_order_come_in_order(encoder, tmp_path):
    packets = encoded(FRAMES, encoder, gap=5, b_frames=2)
    assert packets != sorted(packets)
    assert read(record(tmp_path, packets, "ffmpeg", encoder)) == ([*range(10)], "")


def test_a_selection_may_start_between_key_frames_and_skip_some(tmp_path):
    selection = Selection(5 * STEP_NS, 8 * STEP_NS, every=2)
    assert read(record(tmp_path, PACKETS), selection) == ([5, 7], "")


def test_parameter_sets_may_come_once_in_a_message_of_their_own(tmp_path):
    def split(data):
        start = max(data.find(b"\0\0\1\x65"), 0)
        return data[:start], data[start:]

    packets = [(0, split(PACKETS[0][1])[0]), *((at, split(data)[1]) for at, data in PACKETS)]
    path = record(tmp_path, packets)
    assert read(path) == ([*range(10)], "")
    assert read(path, Selection(10 * STEP_NS)) == ([9], "")


@pytest.mark.parametrize("encoder", ["libx264", "libx265"])
def test_a_recording_that_starts_between_key_frames_says_what_it_skips(encoder, tmp_path):
    numbers, warning = read(record(tmp_path, encoded(FRAMES, encoder)[1:], "ffmpeg", encoder))
    assert numbers == [*range(4, 10)]
    assert "skipped 3 of 9 frames" in warning and "key frame" in warning


def test_damage_is_counted_and_the_next_key_frame_mends_it(tmp_path):
    packets = [(at, {3: b"rubbish", 7: b""}.get(at, data)) for at, data in PACKETS]
    numbers, warning = read(record(tmp_path, packets))
    assert numbers == [0, 1, 2, 4, 5, 6, 8, 9]
    assert "skipped 2 of 10 frames" in warning


def test_an_unknown_codec_is_named(tmp_path):
    with pytest.raises(ZsocError, match="the video codec 'h299' is not supported"):
        read(record(tmp_path, PACKETS, "foxglove", "h299"))


def test_each_picture_of_a_live_stream_comes_at_once_even_if_the_size_changes():
    decoder, wide = VideoDecoder(), [np.hstack([each, each]) for each in FRAMES]
    for rgb, (_, data) in zip(FRAMES + wide, PACKETS + encoded(wide), strict=True):
        ((_, picture),) = decoder.decode(video_message("foxglove", "h264", data, 0), None)
        assert is_like(decode_message(picture), rgb)


@pytest.mark.parametrize(
    ("options", "yuv"),
    [
        ({}, (91, 115, 209)),
        ({"colorspace": "bt709", "color_range": "tv"}, (79, 123, 207)),
        ({"color_range": "pc"}, (88, 112, 222)),
    ],
    ids=["BT.601", "BT.709", "full range"],
)
def test_the_streams_own_colour_space_is_used(options, yuv):
    planes = np.repeat(np.uint8(yuv), [64 * 64, 32 * 32, 32 * 32]).reshape(96, 64)
    ((_, data),) = encoded([planes], **options)
    ((_, picture),) = VideoDecoder().decode(video_message("foxglove", "h264", data, 0), None)
    assert decode_message(picture)[32, 32].tolist() == pytest.approx((219, 27, 60), abs=7)


def test_theora():
    truths = [*moving_mug(3), moving_mug(3)[-1]]
    with open_recording(Path(__file__).parent / "recorded" / "theora.mcap") as recording:
        frames = [rgb for _, rgb in decoded_frames(recording, Selection())]
    assert all(is_like(*pair) for pair in zip(frames, truths, strict=True))
    assert frames[0][40, 25].tolist() == pytest.approx((0, 0, 255), abs=5)
