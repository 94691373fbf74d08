import shutil
import sqlite3
import tempfile
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from support.bags import (
    EPOCH_NS,
    STEP_NS,
    filmed,
    moving_mug,
    png,
    write_bag,
    write_ros1,
    write_ros1_mcap,
)

from zsoc_ros import ZsocError
from zsoc_ros.sources.bags.reader import Bag
from zsoc_ros.sources.bags.writer import new
from zsoc_ros.sources.discovery import decoded_frames, discover, open_recording
from zsoc_ros.sources.recordings import Selection
from zsoc_ros.support.progress import listening

FRAMES = moving_mug(12)
ENTRIES = list(filmed(FRAMES))
EVERYTHING = Selection()


def read(path, selection=EVERYTHING, topic=None):
    (source,) = discover([path])
    with open_recording(source.path, topic) as recording:
        return list(decoded_frames(recording, selection)), recording.warnings


def assert_frames(frames, numbers):
    assert [shot.time_ns for shot, _ in frames] == [number * STEP_NS for number in numbers]
    assert [shot.stamp_ns - EPOCH_NS for shot, _ in frames] == [n * STEP_NS for n in numbers]
    assert all(np.array_equal(rgb, FRAMES[n]) for (_, rgb), n in zip(frames, numbers, strict=True))


def only_file(folder):
    (file,) = (each for each in folder.iterdir() if each.name != "metadata.yaml")
    return file


def with_sql(bag, script):
    with closing(sqlite3.connect(only_file(bag))) as database:
        database.executescript(script)
    return bag


def humble(path):
    script = "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3"
    return with_sql(write_bag(path, ENTRIES, "sqlite3"), script)


def with_unknown_types(path):
    script = f"""
        INSERT INTO topics VALUES (9, '/odd', 'acme/msg/Odd', 'cdr', '', '');
        INSERT INTO message_definitions VALUES (9, 'acme/msg/Odd', 'unknown', '', '');
        INSERT INTO messages VALUES (99, 9, {EPOCH_NS + 3 * STEP_NS}, x'0001000042');
    """
    return with_sql(write_bag(path, ENTRIES, "sqlite3"), script)


def split(path, parts, storage="mcap", compression=None):
    path.mkdir()
    files = []
    for number, entries in enumerate(parts):
        part = write_bag(path.parent / f"{path.name}_{number}", entries, storage, compression)
        document = yaml.safe_load((part / "metadata.yaml").read_text())
        files += document["rosbag2_bagfile_information"]["files"]
        shutil.move(only_file(part), path)
    document["rosbag2_bagfile_information"] |= {
        "files": files,
        "relative_file_paths": [file["path"] for file in files],
    }
    (path / "metadata.yaml").write_text(yaml.safe_dump(document))
    return path


def without_metadata(bag):
    (bag / "metadata.yaml").unlink()
    return bag


OVERLAPPING = [ENTRIES[:4] + ENTRIES[4:8:2], ENTRIES[5:8:2] + ENTRIES[8:]]
FORMS = {
    "mcap": lambda path: write_bag(path, ENTRIES),
    "sqlite3": lambda path: write_bag(path, ENTRIES, "sqlite3"),
    "humble": humble,
    "unknown types": with_unknown_types,
    "compressed images": lambda path: write_bag(path, filmed(FRAMES, make=png)),
    "ros1": lambda path: write_ros1(path.with_suffix(".bag"), ENTRIES),
    "ros1 lz4": lambda path: write_ros1(path.with_suffix(".bag"), ENTRIES, "lz4"),
    "ros1 mcap": lambda path: write_ros1_mcap(path.with_suffix(".mcap"), ENTRIES),
    "unordered": lambda path: write_ros1_mcap(path.with_suffix(".mcap"), ENTRIES[::-1]),
    "zstd chunks": lambda path: write_bag(path, ENTRIES, compression="storage"),
    "zstd messages": lambda path: write_bag(path, ENTRIES, "sqlite3", "message"),
    "zstd file": lambda path: write_bag(path, ENTRIES, "sqlite3", "file"),
    "bare zstd file": lambda path: only_file(write_bag(path, ENTRIES, compression="file")),
    "bare mcap": lambda path: only_file(write_bag(path, ENTRIES)),
    "bare db3": lambda path: only_file(write_bag(path, ENTRIES, "sqlite3")),
    "no metadata": lambda path: without_metadata(write_bag(path, ENTRIES, "sqlite3", "message")),
    "its metadata.yaml": lambda path: write_bag(path, ENTRIES) / "metadata.yaml",
    "folder named x.bag": lambda path: write_bag(path.with_suffix(".bag"), ENTRIES),
    "odd name": lambda path: write_bag(path, ENTRIES, "sqlite3").rename(path.with_name("a #1?")),
    "overlapping parts": lambda path: split(path, OVERLAPPING),
    "overlapping zstd parts": lambda path: split(path, OVERLAPPING, "sqlite3", "file"),
    "parts without metadata": lambda path: without_metadata(split(path, OVERLAPPING)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_frames(form, tmp_path):
    bag = FORMS[form](tmp_path / "run")
    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    frames, warnings = read(bag)
    assert_frames(frames, range(12))
    assert bool(warnings) == (form == "parts without metadata")
    assert_frames(read(bag, Selection(3 * STEP_NS, 9 * STEP_NS, every=2))[0], [3, 5, 7, 9])
    assert before == {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    "write",
    [
        lambda path, entries: only_file(write_bag(path, entries)),
        lambda path, entries: only_file(write_bag(path, entries, "sqlite3")),
        lambda path, entries: only_file(write_bag(path, entries, compression="storage")),
        lambda path, entries: only_file(write_bag(path, entries, compression="file")),
        lambda path, entries: write_ros1(path.with_suffix(".bag"), entries),
        lambda path, entries: write_ros1(path.with_suffix(".bag"), entries, "lz4"),
        lambda path, entries: write_ros1_mcap(path.with_suffix(".mcap"), entries),
    ],
)
def test_a_bag_that_is_cut_short_gives_what_is_readable(write, tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (40, 120, 160, 3), dtype=np.uint8)
    file = write(tmp_path / "run", filmed(noise))
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 7 // 10])
    frames, (warning,) = read(file)
    # sqlite loses up to a page of rows, and a compressor up to a block.
    assert 20 <= len(frames) <= 28
    assert np.array_equal([rgb for _, rgb in frames], noise[: len(frames)])
    assert file.name in warning


def test_messages_that_are_still_in_the_write_ahead_log_are_read(tmp_path):
    file = only_file(write_bag(tmp_path / "live", ENTRIES, "sqlite3"))
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        rows = database.execute("SELECT * FROM messages WHERE id > 4").fetchall()
        database.executescript("DELETE FROM messages WHERE id > 4; PRAGMA journal_mode=WAL")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        left = shutil.copytree(file.parent, tmp_path / "left", ignore=lambda *_: ["live.db3-shm"])
    before = {each: each.read_bytes() for each in left.iterdir()}
    assert_frames(read(left)[0], range(12))
    assert before == {each: each.read_bytes() for each in left.iterdir()}


def test_a_lost_part_costs_only_its_own_frames(tmp_path):
    bag = split(tmp_path / "run", [ENTRIES[:4], ENTRIES[4:6], ENTRIES[6:8], ENTRIES[8:]])
    (bag / "run_1.mcap").unlink()
    (bag / "run_2.mcap").write_bytes(b"")
    frames, warnings = read(bag)
    assert_frames(frames, [0, 1, 2, 3, 8, 9, 10, 11])
    assert "run_1.mcap is missing" in warnings[0]
    assert "run_2.mcap is unreadable" in warnings[1]


@pytest.mark.parametrize("content", [b"", b"hello", b"\x89MCAP0\r\n", b"#ROSBAG V2.0\n\xff\xff"])
def test_a_file_with_nothing_readable_is_refused(content, tmp_path):
    (tmp_path / "run.mcap").write_bytes(content)
    with pytest.raises(ZsocError, match=r"nothing can be read from .*run\.mcap"):
        read(tmp_path / "run.mcap")


def test_one_part_is_unpacked_at_a_time(tmp_path, monkeypatch):
    bag = split(tmp_path / "run", [ENTRIES[:4], ENTRIES[4:8], ENTRIES[8:]], compression="file")
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    stages = set()
    with listening(lambda stage, *_: stages.add(stage)), open_recording(bag) as recording:
        on_disk = [[f.name for f in scratch.glob("*/*")] for _ in EVERYTHING.shots(recording)]
    assert on_disk == [[f"run_{number // 4}.mcap"] for number in range(12)]
    assert not list(scratch.iterdir())
    assert {f"Unpacking run_{number}.mcap.zstd" for number in range(3)} <= stages


def test_a_full_disk_is_named_before_unpacking(tmp_path, monkeypatch):
    bag = FORMS["zstd file"](tmp_path / "run")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100))
    with pytest.raises(ZsocError, match=r"no room to unpack .*set TMPDIR"):
        read(bag)


@pytest.mark.parametrize("write", [write_bag, write_ros1])
def test_chosen_topics_come_in_time_order(write, tmp_path):
    def says(topic, step):
        return topic, EPOCH_NS + step, new("std_msgs/msg/String", f"at {step}")

    entries = [says("/a", 0), says("/a", 5), says("/b", 2), says("/c", 3), says("/b", 9)]
    with closing(Bag(write(tmp_path / "run.bag", entries))) as bag:
        heard = [(topic, time, it.data) for topic, time, it in bag.messages(["/a", "/b"])]
    assert heard == [("/a", 0, "at 0"), ("/b", 2, "at 2"), ("/a", 5, "at 5"), ("/b", 9, "at 9")]


def test_bad_frames_are_skipped_and_counted(tmp_path):
    entries = list(filmed(FRAMES[:5]))
    for _, _, message in entries[1:3]:
        message.data = message.data[:-1]
    bag = write_bag(tmp_path / "run", entries, "sqlite3")
    frames, warnings = read(with_sql(bag, "UPDATE messages SET data = x'00010000' WHERE id = 5"))
    assert_frames(frames, [0, 3])
    assert "skipping each bad message on /image" in warnings[0]
    assert "skipped 2 of 4 frames; the first: at 0:00.10" in warnings[1]


def test_the_rate_cap_goes_by_stamps(tmp_path):
    frames, _ = read(write_bag(tmp_path / "run", ENTRIES), Selection(max_rate_hz=2.5))
    assert_frames(frames, [0, 4, 8])


def test_a_window_without_frames_is_an_error(tmp_path):
    with pytest.raises(ZsocError, match=r"no readable frame from 1:00\.00 .* lasts 0:01\.10"):
        read(write_bag(tmp_path / "run", ENTRIES), Selection(start_ns=600 * STEP_NS))


def test_every_real_bag_gives_frames_or_one_line(shared_data):
    outcomes = {}
    for source in discover([shared_data / "bags"]):
        try:
            outcomes[str(source.name)] = len(read(source.path)[0])
        except ZsocError as error:
            outcomes[str(source.name)] = str(error)
    assert outcomes.pop("images.bag") == 3
    assert "several cameras" in outcomes.pop("short_image_data")
    with pytest.raises(ZsocError, match=r"no frame on .* can be decoded: .* too short"):
        read(shared_data / "bags/short_image_data", topic="test/sensor_msgs/image")
    assert "depth" in outcomes.pop("spot/compressedDepth.bag")
    assert outcomes.pop("spot/raw.bag") == outcomes.pop("spot/compressed.bag") == 1
    assert len(outcomes) == 7
    assert all("has no image topic; it has " in cause for cause in outcomes.values())
