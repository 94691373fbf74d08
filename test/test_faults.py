"""What is kept on disk, when its writer is killed, the disk is full, or two processes share it."""

import random
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from zsoc_ros import Settings
from zsoc_ros.models.calibration import Calibration
from zsoc_ros.support.cache import Cache
from zsoc_ros.support.files import atomic_path, write_text

PRELUDE = """
import os, resource, signal, sys
from pathlib import Path
from zsoc_ros import Settings, ZsocError
from zsoc_ros.support import cache
folder = Path(sys.argv[1])
def die(*_): os.kill(os.getpid(), signal.SIGKILL)
def fill_disk(): resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
"""
# For each kind of file that users keep, how to write one that holds `text`.
WRITERS = {
    "calibration": """
from zsoc_ros.models.calibration import Calibration
def write(text): Calibration("model", "print", "{}", 0.1, {"note": text}).save(folder / "kept")
""",
    "report": """
from zsoc_ros.support.files import write_json
def write(text): write_json(folder / "kept", {"note": text}, format_version=1)
""",
}


def start(code, folder, *arguments):
    command = [sys.executable, "-c", PRELUDE + code, folder, *arguments]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


def run(code, folder):
    with start(code, folder) as process:
        _, errors = process.communicate(timeout=120)
    return process.returncode, errors


def names(folder):
    return sorted(each.name for each in folder.iterdir())


@pytest.mark.parametrize("kind", WRITERS)
def test_a_killed_writer_keeps_the_old_file_and_its_drafts_do_not_pile_up(kind, tmp_path):
    for _ in range(2):
        code = WRITERS[kind] + "write('old'); os.fsync = die; write('new')"
        assert run(code, tmp_path)[0] == -signal.SIGKILL
        assert '"old"' in (tmp_path / "kept").read_text()
        assert len(names(tmp_path)) == 2
    Calibration("model", "print", "{}", 0.2, {}).save(tmp_path / "kept")
    assert names(tmp_path) == ["kept"]


def test_the_draft_of_a_living_writer_is_left_alone(tmp_path):
    (tmp_path / ".hidden").mkdir()
    with atomic_path(tmp_path / "slow") as draft:
        draft.write_text("whole")
        assert run(WRITERS["report"] + "write('quick')", tmp_path) == (0, "")
    assert (tmp_path / "slow").read_text() == "whole"
    assert names(tmp_path) == [".hidden", "kept", "slow"]


def test_a_full_disk_is_named_and_keeps_the_old_file(tmp_path):
    write_text(tmp_path / "kept", "old")
    _, errors = run(WRITERS["calibration"] + "fill_disk(); write('x' * 200_000)", tmp_path)
    assert f"ZsocError: cannot write {tmp_path / 'kept'}: File too large" in errors
    assert (names(tmp_path), (tmp_path / "kept").read_text()) == (["kept"], "old")


@pytest.mark.parametrize(
    ("fault", "status", "warning"),
    [("cache._used_bytes = die", -signal.SIGKILL, ""), ("fill_disk()", 0, "without the cache")],
    ids=["killed", "full disk"],
)
def test_the_cache_outlives_a_write_that_fails(fault, status, warning, tmp_path):
    cache = Cache(Settings(cache_dir=tmp_path))
    cache.put({b"old": b"value"})
    # More than sqlite holds in memory, so that some of it has reached the file.
    large = "{bytes([n]): bytes(100_000) for n in range(100)}"
    ended = run(f"{fault}\ncache.Cache(Settings(cache_dir=folder)).put({large})", tmp_path)
    assert ended[0] == status
    assert warning in ended[1]
    cache.put({b"new": b"value"})
    assert cache.get([b"old", b"\0", b"new"]) == {b"old": b"value", b"new": b"value"}


def test_two_processes_share_one_cache(tmp_path):
    code = """
shared, name = cache.Cache(Settings(cache_dir=folder)), sys.argv[2].encode()
for n in range(60):
    shared.put({name + bytes([n]): name * 1000, b"both": name * 1000})
    assert shared.get([b"both"])[b"both"] in (b"a" * 1000, b"b" * 1000)
"""
    with start(code, tmp_path, "a") as first, start(code, tmp_path, "b") as second:
        assert [each.communicate(timeout=120)[1] for each in (first, second)] == ["", ""]
    entries = {name + bytes([n]): name * 1000 for name in (b"a", b"b") for n in range(60)}
    assert Cache(Settings(cache_dir=tmp_path)).get(list(entries)) == entries


def test_damage_anywhere_in_the_cache_never_gives_a_wrong_value(tmp_path):
    cache, rng = Cache(Settings(cache_dir=tmp_path)), random.Random(0)
    entries = {bytes([n]) * 4: bytes([n]) * 20 for n in range(100)}
    cache.put(entries)
    whole = cache.path.read_bytes()
    for _ in range(150):
        damaged = bytearray(whole[: rng.choice([len(whole), len(whole), rng.randrange(9999)]) + 1])
        for _ in range(rng.choice([1, 30])):
            damaged[rng.randrange(rng.choice([min(120, len(damaged)), len(damaged)]))] ^= 0x15
        cache.path.write_bytes(damaged)
        assert cache.get(list(entries)).items() <= entries.items()


def test_a_cache_with_another_table_is_rebuilt(tmp_path):
    cache = Cache(Settings(cache_dir=tmp_path))
    with closing(sqlite3.connect(cache.path)) as database:
        database.execute("CREATE TABLE entries (other)")
    assert cache.get([b"key"]) == {}
    cache.put({b"key": b"value"})
    assert cache.get([b"key"]) == {b"key": b"value"}
