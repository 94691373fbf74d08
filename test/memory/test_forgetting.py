"""Forgetting erases that object, all of it, and nothing else."""

import math
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from support.fakes import BlobDetector, fake_finder
from support.patrols import AWAY, MUG, THERE, jumped, on_disk, only, views
from support.room import Block, Drive, thing

from zsoc_ros import ZsocError
from zsoc_ros.memory.file import MemoryFile
from zsoc_ros.memory.forgetting import forget

APPLE = thing("apple", 3.2, -0.6)
RED, GREEN, BLUE = range(3)


def pixels(finder, colour):
    return [int((it.rgb[..., colour] - it.rgb.mean(axis=2) > 80).sum()) for it in views(finder)]


def test_forgetting_an_object_erases_it_from_every_picture_and_leaves_the_rest(finder, drive, path):
    drive([MUG, APPLE], *THERE)
    (mug,), (apple,) = finder.recall("mug"), finder.recall("apple")
    query = "SELECT jpeg FROM crops WHERE object = ?"
    with closing(sqlite3.connect(path)) as db:
        pieces = [jpeg[-120:-20] for (jpeg,) in db.execute(query, [mug.id])]
    assert any(piece in on_disk(path) for piece in pieces)
    with pytest.raises(ZsocError, match="no object has the id '99'"):
        forget(finder.memory().file, [mug.id, "99"])
    assert len(finder.recall("mug")) == 1

    assert forget(finder.memory().file, [mug.id]) == f"erased {mug.id} from 3 views"
    assert not any(piece in on_disk(path) for piece in pieces)
    assert all((it.rgb == 128).all(axis=2).mean() < 0.05 for it in views(finder))
    assert not any(
        (it.rgb[..., 2].astype(int) - it.rgb[..., 1] > 100).any() for it in views(finder)
    )
    assert not any(
        np.nanmin(abs(it.points - MUG.centre).max(axis=2)) < 0.15 for it in views(finder)
    )
    assert (finder.recall("mug"), finder.recall("apple")[0].id) == ([], apple.id)
    drive([MUG], (2, 0.5, 0))
    assert finder.recall("mug")[0].id not in (mug.id, apple.id)


def test_forgetting_everything_leaves_no_picture_on_the_disk(finder, drive, path):
    drive([MUG], *THERE)
    (mug,) = finder.recall("mug")
    assert b"JFIF" in on_disk(path)
    forget(finder.memory().file, everything=True)
    assert not any(mark in on_disk(path) for mark in (b"JFIF", b"PNG", b"mug", b"blob"))
    assert finder.recall("mug") == []
    drive([MUG], THERE[-1])
    assert finder.recall("mug")[0].id != mug.id


def test_a_frame_that_was_being_scanned_does_not_bring_back_what_was_forgotten(path):
    class Detector(BlobDetector):
        def detect(self, rgb):
            if self.is_armed:
                forget(finder.memory().file, everything=True)
            return super().detect(rgb)

    Detector.is_armed = False
    finder = fake_finder(detector=Detector(), memory_file=path)
    Drive(finder.stream())([MUG], THERE[0])
    Detector.is_armed = True
    assert (finder.recall("mug"), b"JFIF" in on_disk(path)) == ([], False)


def test_what_stands_in_a_gone_objects_place_stays(finder, drive):
    drive([MUG], *THERE)
    drive([MUG._replace(paint="apple")], *AWAY, *THERE)
    mug, apple, red = only(finder.recall("mug")), only(finder.recall("apple")), pixels(finder, RED)
    forget(finder.memory().file, [mug.id])
    assert (only(finder.recall("apple")).id, pixels(finder, RED)) == (apple.id, red)
    assert not any(pixels(finder, BLUE))


def test_both_sides_of_a_thing_go(finder, drive):
    bench = Block((2, 0, 0.4), (1.2, 1.2, 0.6), "cucumber")
    drive([bench], (-0.8, 0, 0), *((x, 0, math.pi) for x in (4.4, 4.9, 5.4)))
    forget(finder.memory().file, [only(finder.recall("cucumber")).id])
    assert (finder.recall("cucumber"), any(pixels(finder, GREEN))) == ([], False)


def test_what_the_robot_carried_goes_from_all_along_its_path(finder, drive):
    for step in range(6):
        x = -1 + 0.6 * step
        drive([thing("mug", x + 0.8, 0.1, 0.1)], (x, 0, 0))
    forget(finder.memory().file, [only(finder.recall("mug")).id])
    assert not any(pixels(finder, BLUE))


def test_a_neighbour_stays_though_the_map_has_jumped_as_far(finder, drive):
    things = [MUG, thing("apple", 3, 0)]
    drive(things, *THERE)
    drive.map_error = jumped(0, 0.5, 0)
    drive(things, THERE[-1], *THERE)
    mug, red = only(finder.recall("mug")), pixels(finder, RED)
    forget(finder.memory().file, [mug.id])
    assert not any(pixels(finder, BLUE))
    assert pixels(finder, RED) == pytest.approx(red, rel=0.1)


def test_an_old_file_that_cannot_be_written_is_not_said_to_be_erased(path, monkeypatch):
    shutil.copy(Path(__file__).parents[1] / "compatibility/stored/v1/memory.db", path)
    monkeypatch.setattr("zsoc_ros.memory.database.os.access", lambda *_: False)
    with (
        closing(MemoryFile(path, "", creates=False)) as file,
        pytest.raises(ZsocError, match="cannot write the memory"),
    ):
        forget(file, everything=True)


@pytest.mark.parametrize("is_known", [True, False])
def test_a_thing_inside_its_box_stays_if_it_was_asked_for_and_else_is_named(
    finder, drive, is_known
):
    back, seat = ((3.3, 0.5, 0.45), (0.1, 1.4, 0.9)), ((3, 0.5, 0.15), (0.7, 1.4, 0.3))
    mug = Block((2.95, 0.5, 0.45), (0.15,) * 3, "mug")
    route = (0.8, -1.5, 0.75), (1.2, -1.5, 0.85), (0.6, -1.2, 0.6)
    drive([mug], *route, *AWAY)
    drive([mug, Block(*back, "apple"), Block(*seat, "apple")], *route)
    sofa, file = only(finder.recall("apple")), finder.memory().file
    (key,) = {*map(str, file.objects.summaries()["id"])} - {sofa.id}
    if is_known:
        finder.correct(key, "is", "Bob's mug")
    blue, done = sum(pixels(finder, BLUE)), forget(file, [sofa.id])
    assert finder.recall("apple") == []
    assert [it.id for it in finder.recall("Bob's mug")] == [key] * is_known
    assert sum(pixels(finder, BLUE)) / blue == pytest.approx(int(is_known), abs=0.2 * is_known)
    assert done.endswith(f"of it: {key}") != is_known
