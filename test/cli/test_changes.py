"""Rooms, changes and corrections at the command line, on two days' bags."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from support import room
from support.bags import EPOCH_NS, write_bag
from support.fakes import BlobDetector, ColourEncoder
from support.patrols import AGAIN, APPLE, DAY_NS, MUG, THERE
from support.room import thing

from zsoc_ros.cli.main import main
from zsoc_ros.sources.times import parse_moment

ROOMS = """
Kitchen: [[2, 0], [6, 0], [6, 3], [2, 3]]
hall: [[2, 0], [6, 0], [6, -3], [2, -3]]
=shed: [[-2, -3], [2, -3], [2, 3], [-2, 3]]
"""
BEHIND, NIGHT = thing("cucumber", -1, 0), "2023-11-15T06:00Z"
DEPTH = ("--topic", "/camera/image", "--depth-topic", "/camera/depth", "--target-frame", "map")
PLAIN = ("--no-guard", "--fixed-threshold", "0.8")


@pytest.fixture(scope="module")
def patrols(tmp_path_factory):
    """Overnight the mug goes to the hall, and the apple is eaten."""
    folder = tmp_path_factory.mktemp("patrols")
    monday = room.recorded([MUG, APPLE, BEHIND], [(1, 0, 3.14), *THERE])
    tuesday = room.recorded([thing("mug", 3, -0.2), BEHIND], AGAIN, start_ns=EPOCH_NS + DAY_NS)
    bags = write_bag(folder / "monday", monday), write_bag(folder / "tuesday", tuesday)
    with pytest.MonkeyPatch.context() as patch:
        for name, model in (("detector", BlobDetector()), ("encoder", ColourEncoder())):
            patch.setattr(f"zsoc_ros.perception.engine.load_{name}", lambda _, it=model: it)
        patch.setattr("zsoc_ros.perception.engine.load_open_detector", lambda _: None)
        words = "find", *bags, *DEPTH, *PLAIN, "--memory-file", folder / "memory.db"
        assert main([*map(str, words)]) == 0
        yield folder


@pytest.fixture
def ask(zsoc, patrols, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(patrols / "memory.db", tmp_path)
    Path("rooms.yaml").write_text(ROOMS)

    def run(verb, *flags):
        status, out, log = zsoc(verb, "memory.db", *PLAIN, "--rooms-file", "rooms.yaml", *flags)
        assert status == 0, log
        return json.loads(out) if "--json" in flags else out.splitlines()

    return run


def table(name):
    with Path(name).open(newline="") as file:
        return list(csv.DictReader(file))


def test_a_room_is_asked_for_by_a_flag_or_in_the_label(ask):
    for question in (("mug", "--room", "the Hall"), ("mug in the hall",)):
        (mug,) = ask("recall", "--json", "--target", *question)["objects"]
        assert (mug["room"], mug["present"]) == ("hall", True)
    assert ask("recall", "--target", "apple", "--room", "hall") == [
        "apple: not seen in the room 'hall'"
    ]
    assert ask("inventory") == ["1 cucumber", "1 mug"]
    assert ask("inventory", "--room", "hall") == ["1 mug"]


def test_a_bag_is_searched_by_room_only_with_positions_in_the_map(zsoc, ask, patrols):
    words = "find", patrols / "monday", *PLAIN, "--rooms-file", "rooms.yaml", "--target"
    assert ", 3 frames, " in zsoc(*words, "mug in the kitchen", *DEPTH)[1]
    for label, flags, cause in (
        ("mug in the hall", DEPTH, "was in the room 'Kitchen'"),
        ("mug in the =shed", DEPTH[:4], "no position in target_frame"),
    ):
        _, out, log = zsoc(*words, label, *flags)
        assert (out.endswith("not found\n"), cause in log) == (True, True), log


def test_changes_are_told_with_what_was_not_seen_again(ask):
    *lines, unseen = ask("changes", "--since", NIGHT)
    assert sorted(it.split(maxsplit=1)[1].split(",")[0] for it in lines) == [
        "gone: apple",
        "moved: mug",
    ]
    assert unseen == "not seen again in the room '=shed': cucumber"
    told = ask("changes", "--since", NIGHT, "--room", "hall", "--json")
    (moved,) = told["changes"]
    assert (told["frame"], moved["kind"], moved["object"]["label"]) == ("map", "moved", "mug")
    assert moved["at_ns"] > parse_moment(NIGHT)
    assert ask("changes", "--since", "2023-11-01", "--until", NIGHT) == ["no change was seen"]


def test_an_age_that_is_past_the_last_view_says_so(zsoc, ask):
    status, out, log = zsoc("changes", "memory.db", *PLAIN, "--since", "1d")
    assert (status, "The last view is from 2023-11-1" in log) == (0, True)
    assert out.endswith("not seen again: cucumber, mug\n")


def test_a_correction_lasts_and_can_be_undone(zsoc, ask):
    def ids(label):
        found = ask("recall", "--target", label, "--json")["objects"]
        return [it["id"] for it in found if it["present"]]

    (mug,) = ids("mug")
    assert zsoc("correct", "memory.db", mug, "--is-not", "mug")[1] == f"object {mug} is not 'mug'\n"
    assert ids("mug") == []
    assert zsoc("correct", "memory.db", mug, "--undo")[0] == 0
    assert ids("mug") == [mug]
    assert zsoc("correct", "memory.db", mug, "--is", "Bob's mug")[0] == 0
    assert ids("Bob's mug") == [mug]


def test_tables_keep_names_as_text_and_are_private(zsoc, ask):
    (mug,) = ask("recall", "--target", "mug in the hall", "--json")["objects"]
    assert zsoc("correct", "memory.db", mug["id"], "--is", '=1+1,"x";@y')[0] == 0
    ask("inventory", "--out", "all.csv")
    rows = {it["room"]: it for it in table("all.csv")}
    assert rows.keys() == {"hall", "'=shed"}
    assert rows["hall"]["name"] == rows["hall"]["label"] == "'=1+1,\"x\";'@y"
    assert float(rows["hall"]["y"]) == pytest.approx(-0.2, abs=0.05)
    assert parse_moment(rows["hall"]["last_seen"]) == mug["last_seen_ns"]
    assert Path("all.csv").stat().st_mode & 0o777 == 0o600
    ask("recall", "--target", "apple", "--out", "apple.csv")
    assert [(it["label"], it["present"]) for it in table("apple.csv")] == [("apple", "False")]
    ask("changes", "--since", NIGHT, "--out", "changes.csv")
    kinds = {it["name"]: it["kind"] for it in table("changes.csv")}
    assert (kinds["apple"], kinds["cucumber"]) == ("gone", "not_seen_again")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("inventory --room attic --rooms-file rooms.yaml", "the rooms are: Kitchen, hall, =shed"),
        ("inventory --room hall", "set rooms_file"),
        ("inventory --rooms-file room.yaml", "cannot read room.yaml"),
        ("inventory --out memory.db", "is not a page or a table"),
        ("changes --since tuesday", "'tuesday' is not a time"),
        ("changes --since 1d --until 2d --no-guard --rule anp", "swap them"),
        ("correct 1", "--is"),
        ("correct 1 --is cup --undo", "not allowed with"),
        ("correct t1 --is cup", "t1"),
        ("correct 1 --same-as 99", "no object has the id"),
    ],
)
def test_what_cannot_work_is_refused_by_name(zsoc, ask, words, cause):
    verb, *flags = words.split()
    status, _, log = zsoc(verb, "memory.db", *flags)
    assert (status, cause in log) == (2, True), log
