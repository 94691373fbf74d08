"""What is kept, and what becomes of the file."""

import itertools
import math
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pytest
from support import room
from support.fakes import BlobScanner, ColourEncoder, fake_finder, scene
from support.nodes import fake_calibration
from support.patrols import on_disk, views
from support.room import Block, Drive, thing

from zsoc_ros import ZsocError
from zsoc_ros.core.frames import Frame, Geometry
from zsoc_ros.geometry.cameras import Camera

MUG, APPLE = thing("mug", 3, 0.5), thing("apple", 3.2, -0.6)
THERE = [(0.5, 0, 0), (1, -0.3, 0.15), (1.5, 0.2, 0)]
ROUND = [(x, y, turn * math.pi / 4) for x in (0, 1) for y in (-1, 1) for turn in range(8)]


def test_standing_still_adds_nothing_despite_noise_light_a_passer_by_and_a_restart(finder, path):
    random, sizes = np.random.default_rng(0), set()
    for stream in (finder.stream(), fake_finder(memory_file=path).stream()):
        for second in range(12):
            walker = Block((2.2, second * 0.5 - 3, 0.9), (0.3, 0.4, 1.8), (90, 20, 20))
            rgb, depth_m = room.render([MUG, walker], (0.5, 0, 0))
            rgb = (rgb * random.uniform(0.85, 1) + random.normal(0, 4, rgb.shape)).clip(0, 255)
            depth_m *= random.normal(1, 0.01, depth_m.shape)
            pose = room.camera_pose(0.5 + random.normal(0, 0.003), 0, 0)
            geometry = {"depth": depth_m, "camera": room.INTRINSICS, "pose": pose}
            stream.update(rgb.astype(np.uint8), second * 20 * 10**9, **geometry)
            sizes.add(path.stat().st_size)
    assert (len(views(finder)), len(sizes)) == (1, 1)


def test_a_patrol_keeps_only_the_last_two_views_of_a_place(finder, drive):
    for lap in range(11):
        drive.stamp_ns += 60 * 10**9
        drive([MUG], (0.5 + 0.025 * lap, 0, 0))
    assert [it.at.id for it in views(finder)] == [10, 11]


def test_a_robot_that_outruns_the_scans_has_a_bounded_backlog(reopen, monkeypatch):
    monkeypatch.setattr("zsoc_ros.memory.file._MOST_WAITING", 4)

    def waiting_after(*places):
        finder = reopen()
        memory = finder.memory(creates=True)
        keeper = memory.keeper()
        for robot in places:
            rgb, depth_m = room.render([MUG], robot)
            geometry = Geometry(depth_m, Camera(room.INTRINSICS), room.camera_pose(*robot))
            keeper.offer(Frame(rgb, next(stamps_ns), geometry), is_wanted=True)
        return [it.id for it in memory.file.unscanned()]

    stamps_ns = itertools.count(10**9, 10**9)
    assert waiting_after(THERE[2], *[THERE[0]] * 9) == [1, 7, 8, 9, 10]
    # What an earlier run has stored, such as a file that was upgraded, is always scanned.
    assert waiting_after(*[THERE[0]] * 9) == [1, 7, 8, 9, 10, 16, 17, 18, 19]


def test_it_stays_under_its_cap_and_a_repeated_view_goes_before_an_older_one(path, caplog):
    finder = fake_finder(memory_file=path, memory_max_mb=2)
    stream, random = finder.stream(), np.random.default_rng(0)
    for second, x in enumerate([0, 1, 1.1, *range(2, 30)]):
        rgb = random.integers(0, 90, (240, 320, 3), np.uint8)
        geometry = {"depth": random.uniform(1, 5, (240, 320)), "camera": room.INTRINSICS}
        stream.update(rgb, second * 60 * 10**9, pose=room.camera_pose(x, 0, 0), **geometry)
        assert len(on_disk(path)) <= 2_000_000
        if len(kept := [it.at.id for it in views(finder)]) == second:
            assert kept[:2] == [1, 3] or kept[0] > 1
            first_dropped = {*range(1, second + 2)} - {*kept}
    assert (first_dropped, kept[-1], caplog.text.count("memory_max_mb")) == ({2}, 31, 1)
    assert 1 not in kept


def test_the_cap_is_the_files_own_and_opening_it_never_shrinks_it(path, caplog):
    Drive(fake_finder(memory_file=path, memory_max_mb=5000).stream())([MUG], *ROUND)

    def cap_mb(**settings):
        finder = fake_finder(memory_file=path, **settings)
        Drive(finder.stream())([MUG], (0.3, 0, 0))
        assert len(views(finder)) > len(ROUND)
        return finder.memory().file.db.read("SELECT value FROM meta WHERE key = 'max_mb'")[0][0]

    assert cap_mb() == 5000
    assert 1 < cap_mb(memory_max_mb=1) < 5
    assert "MB already" in caplog.text


def test_it_is_private_to_the_user(drive, path):
    drive([MUG], *THERE)
    assert {each.stat().st_mode & 0o777 for each in path.parent.iterdir()} == {0o600}


def test_it_is_read_while_it_is_written(finder, drive, path):
    drive([MUG], THERE[0])
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN")
        assert other.execute("SELECT count(*) FROM views").fetchone() == (1,)
        drive([MUG, APPLE], *THERE[1:])
        assert len(fake_finder(memory_file=path).recall("apple")) == 1


def test_a_kill_loses_nothing_that_was_kept(path):
    script = f"""
import itertools
from support.fakes import fake_finder
from support.room import Drive, thing
drive = Drive(fake_finder(memory_file={str(path)!r}).stream())
for count in itertools.count(1):
    drive([thing("mug", 3, 0.5)], (0.5, 0, 0.4 * (count - 1)))
    print(count, flush=True)
"""
    test_folder = Path(__file__).parents[1]
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, cwd=test_folder, stdout=subprocess.PIPE) as writer:
        assert [int(writer.stdout.readline()) for _ in range(4)] == [1, 2, 3, 4]
        writer.kill()
    finder = fake_finder(memory_file=path)
    assert (len(finder.recall("mug")), len(views(finder)) >= 4) == (1, True)


def test_a_full_disk_is_named_and_the_file_still_answers(finder, drive, path):
    drive([MUG], *THERE[:2])
    finder.memory().catch_up()
    drive([MUG], THERE[2])
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1, limits[1]))
    try:
        with pytest.raises(ZsocError, match=r"cannot write the memory .* check its disk's space"):
            drive([MUG], *ROUND)
        answer = finder.recall("mug")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert not answer.complete
    drive([MUG], (0, 0, 2))
    assert (len(views(finder)), finder.recall("mug")[0].id) == (4, answer[0].id)


def test_a_file_from_other_models_is_embedded_again_and_keeps_its_ids(finder, drive, path):
    class Encoder(ColourEncoder):
        fingerprint = "other"

        @staticmethod
        def _direction(text):
            return ColourEncoder._direction(text)[::-1].copy()

    drive([MUG], *THERE)
    (before,), other = finder.recall("mug"), fake_finder(Encoder(), memory_file=path)
    with pytest.raises(ZsocError, match="was made with another model"):
        other.recall("mug")
    other.stream()
    assert [it.id for it in (*other.recall("mug"), *finder.recall("mug"))] == [before.id] * 2


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE pictures SET jpeg = x'00' WHERE view = 3",
        "UPDATE pictures SET depth_png = NULL",
        "UPDATE views SET pose = x'01', lens = '{' WHERE id > 1",
        "UPDATE crops SET jpeg = x'00' WHERE rank = 0",
        "UPDATE objects SET summary = 'x', sightings = x'01' WHERE id = ?",
        "UPDATE objects SET embedding = x'01', history = NULL WHERE id = ?",
        "UPDATE crops SET box = '[' WHERE object = ?",
    ],
)
def test_damage_costs_only_what_is_damaged(finder, drive, path, statement):
    drive([MUG, APPLE], *THERE[:2])
    (mug,), (apple,) = finder.recall("mug"), finder.recall("apple")
    drive([MUG, APPLE], THERE[2])
    execute(path, statement.replace("?", apple.id))
    assert [it.id for it in finder.recall("mug")] == [mug.id]
    drive([MUG, APPLE], (1, 0.6, -0.2))
    answer = finder.recall("mug")
    assert ([it.id for it in answer], answer.complete) == ([mug.id], True)
    assert len(finder.recall("apple")) == 1


def test_opening_it_twice_in_one_process_keeps_its_locks(finder, drive, path):
    drive([MUG], THERE[0])
    script = f"import sqlite3; sqlite3.connect({str(path)!r}, 0).execute('PRAGMA journal_mode=OFF')"
    fake_finder(memory_file=path).memory().file.close()
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "database is locked" in done.stderr


def test_processes_may_create_one_file_together(path):
    script = f"""
import pathlib, sys
from zsoc_ros.memory.file import MemoryFile
print(flush=True), sys.stdin.read()
MemoryFile(pathlib.Path({str(path)!r}), "map", creates=True).close()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with ExitStack() as stack:
        command = [sys.executable, "-c", script]
        processes = [stack.enter_context(subprocess.Popen(command, **pipes)) for _ in range(3)]
        for each in processes:
            each.stdout.readline()
        for each in processes:
            each.stdin.close()
    assert [it.returncode for it in processes] == [0, 0, 0]


def test_a_read_only_folder_still_answers(finder, drive, path, monkeypatch):
    drive([MUG], *THERE)
    (mug,) = finder.recall("mug")
    finder.memory().file.close()
    # Rights do not bind root.
    monkeypatch.setattr("zsoc_ros.memory.database.os.access", lambda *_: False)
    assert [it.id for it in fake_finder(memory_file=path).recall("mug")] == [mug.id]
    assert list(path.parent.iterdir()) == [path]


def test_track_numbers_go_on_after_a_restart(finder, path):
    numbers = finder.memory(creates=True).file.track_numbers()
    first_run = [next(numbers) for _ in range(1500)]
    assert first_run == list(range(1, 1501))
    assert next(fake_finder(memory_file=path).memory().file.track_numbers()) > 1500


def execute(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(statement)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (
            lambda it: execute(it, "UPDATE meta SET value = 'odom' WHERE key = 'frame'"),
            "'odom', not",
        ),
        (lambda it: execute(it, "UPDATE meta SET value = 3 WHERE key LIKE 'format%'"), "upgrade"),
        (lambda it: execute(it, "DROP TABLE meta"), "is it the right file"),
        (lambda it: it.write_text("notes " * 100), "is it the right file"),
        (lambda it: it.write_bytes(it.read_bytes()[:9000]), "is it the right file"),
    ],
)
def test_a_wrong_file_is_refused_by_name_and_left_alone(finder, drive, path, spoil, cause):
    drive([MUG], THERE[0])
    finder.memory().file.close()
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(ZsocError, match=cause):
        fake_finder(memory_file=path, target_frame="map").stream()
    assert path.read_bytes() == before


def test_what_is_missing_is_named(finder, path):
    with pytest.raises(ZsocError, match="set memory_file"):
        fake_finder().recall("mug")
    with pytest.raises(ZsocError, match="No such file"):
        finder.recall("mug")
    assert not path.exists()
    with pytest.raises(ZsocError, match="needs its depth, camera and pose"):
        finder.stream().update(scene(), 0)


def test_a_still_picture_is_never_kept(finder):
    Drive(finder.stream())
    rgb, depth_m = room.render([MUG], THERE[0])
    finder.find(rgb, depth=depth_m, camera=room.INTRINSICS, pose=room.camera_pose(*THERE[0]))
    assert views(finder) == []


def test_an_answer_from_before_an_upgrade_stays_one_though_a_new_part_of_it_is_in_doubt(path):
    shutil.copy(Path(__file__).parents[1] / "compatibility/stored/v1/memory.db", path)
    guarded = {"guard": True, "calibration": str(fake_calibration(path.parent))}
    finder = fake_finder(scanner=BlobScanner(), memory_file=path, **guarded)
    (memory := finder.memory()).catch_up()
    scorer = memory.scorer(finder.for_memory(finder.set_target("apple")))
    (batch,) = memory.file.objects.batches(memory.models, [2])
    (old,) = scorer.candidates(batch)
    whole = old._replace(logit=2.5, doubt=1.0, parts=(99, old.id))
    better = old._replace(logit=9.0, own_logit=9.0, parts=(98,))
    assert [it.is_sure for it in scorer.settled([whole, better])] == [True, True]
