import math

import numpy as np
import pytest
from support.fakes import fake_finder

from zsoc_ros import ZsocError
from zsoc_ros.geometry.rooms import Rooms, read_rooms, write_rooms

SQUARE = [[0, 0], [4, 0], [4, 4], [0, 4]]
ELL = [[4, 0], [8, 0], [8, 4], [6, 4], [6, 2], [4, 2]]
PANTRY = [[0, 0], [1, 0], [1, 1], [0, 1]]


@pytest.mark.parametrize("shift", [0, 5_400_000])
def test_a_place_is_in_the_smallest_room_around_it(shift):
    polygons = {"kitchen": SQUARE, "hall": ELL, "pantry": PANTRY}
    rooms = Rooms({name: np.add(it, shift) for name, it in polygons.items()})
    places = {(2, 2): "kitchen", (7, 3): "hall", (5, 3): "", (0.9, 0.9): "pantry", (-0.01, 2): ""}
    assert {it: rooms.at((*np.add(it, shift), 1.0)) for it in places} == places
    assert rooms.at(None) == rooms.at((math.nan, 0, 0)) == ""


def test_a_room_that_does_not_exist_is_refused_with_the_list():
    rooms = Rooms({"Living_Room": SQUARE, "hall": ELL})
    assert rooms.checked(" the living room") == "Living_Room"
    assert rooms.checked("") == ""
    with pytest.raises(ZsocError, match="no room 'attic'; the rooms are: Living_Room, hall"):
        rooms.checked("attic")
    with pytest.raises(ZsocError, match="set rooms_file"):
        Rooms().checked("attic")


@pytest.mark.parametrize("names", [["no", "010", "Küche: #1", "format_version"], ["rooms"], []])
def test_what_is_written_reads_back(tmp_path, names):
    write_rooms(path := tmp_path / "rooms.yaml", dict.fromkeys(names, ELL))
    polygons = read_rooms(path).polygons
    assert [(name, it.tolist()) for name, it in polygons.items()] == [(it, ELL) for it in names]


def test_a_typed_file_needs_only_the_rooms_and_may_close_its_outlines(tmp_path):
    path = tmp_path / "rooms.yaml"
    path.write_bytes(f"\ufeff# Ground floor\r\n101: {[*SQUARE, SQUARE[0]]}\r\n".encode())
    assert read_rooms(path).at((1, 1, 0)) == "101"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"hall: {SQUARE}\nhall: {ELL}", "line 2 .*'hall' is there twice"),
        (f"hall: {SQUARE}\nHall: {ELL}", "'Hall' is there twice"),
        ("hall: [[0, 0], [4, 0], [0, 3], [5, 4]]", "'hall' crosses itself"),
        ("hall: [[0, 0], [1, 1], [2, 2]]", "has no area"),
        ("hall: [[0, 0], [4, 3]]", "from 3 to 1000 corners, not 2"),
        ("hall: [[0, 0], [4,5, 0], [4, 3]]", "decimals with a point"),
        ("hall: [[0, 0], [nan, 0], [4, 3]]", "list of corners"),
        ("hall: {x: 1}", "list of corners"),
        ("hall:", "list of corners"),
        ("- hall", "a line for each room"),
        ("format_version: 2\nrooms: {}", "upgrade zsoc_ros"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(tmp_path, text, cause):
    (path := tmp_path / "rooms.yaml").write_text(text)
    with pytest.raises(ZsocError, match=f"rooms.yaml.*{cause}"):
        fake_finder(rooms_file=path)


def test_a_finder_follows_the_file_and_outlasts_a_slip_in_it(tmp_path, caplog):
    finder = fake_finder(rooms_file=(path := tmp_path / "rooms.yaml"))
    with pytest.raises(ZsocError, match=r"rooms\.yaml has no rooms yet"):
        finder.rooms.checked("hall")
    for name in ("hall", "shed"):
        write_rooms(path, {name: SQUARE})
        assert finder.rooms.at((1, 1, 0)) == name
    with pytest.raises(ZsocError, match="corners"):
        write_rooms(path, {"hall": SQUARE[:2]})
    assert list(read_rooms(path).polygons) == ["shed"]
    path.write_text("hall: [[0, 0")
    assert finder.rooms.at((1, 1, 0)) == "shed"
    assert "the rooms stay as they were" in caplog.text
