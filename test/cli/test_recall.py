"""`zsoc find --memory-file`, and `zsoc recall`."""

import json
import re

import pytest
from PIL import Image
from support import room
from support.bags import write_bag
from support.fakes import BlobDetector, ColourEncoder, scene
from support.room import thing

from zsoc_ros.sources.bags.reader import Bag

BLOCKS = [thing("mug", 3, 0.5), thing("mug", 3, -0.5), thing("apple", 3.2, 1.2)]
DEPTH = ("--topic", "/camera/image", "--depth-topic", "/camera/depth", "--target-frame", "map")
PLAIN = ("--no-guard", "--fixed-threshold", "0.8")


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    entries = room.recorded(BLOCKS, [(0.5, 0, 0), (1, -0.3, 0.15)])
    return write_bag(tmp_path_factory.mktemp("bags") / "drive", entries)


@pytest.fixture(autouse=True)
def _fake_models(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name, model in (("detector", BlobDetector()), ("encoder", ColourEncoder())):
        monkeypatch.setattr(f"zsoc_ros.perception.engine.load_{name}", lambda _, it=model: it)
    monkeypatch.setattr("zsoc_ros.perception.engine.load_open_detector", lambda _: None)


@pytest.fixture
def recall(zsoc, bag):
    status, out, log = zsoc("find", bag, *DEPTH, *PLAIN, "--memory-file", "my room?.db")
    assert (status, out, "holds 2 views" in log) == (0, "", True), log
    return lambda *flags: zsoc("recall", "my room?.db", *PLAIN, *flags)


def test_a_bag_is_remembered_with_no_target_and_asked_by_name_or_by_example(recall):
    answer = json.loads(recall("--target", "mug", "--target", "cucumber", "--json")[1])
    assert answer["frame"] == "map"
    assert sorted(round(it["position"][1], 1) for it in answer["objects"]) == [-0.5, 0.5]
    Image.fromarray(scene(("apple", (20, 20, 90, 90)))).save("fruit.png")
    by_example = "--example", "fruit.png", "--distance", "0.5", "--name", "fruit"
    absent, found = recall("--target", "cucumber", *by_example)[1].splitlines()
    assert absent == "cucumber: not seen"
    assert re.match(r"fruit: id \d, score 1.00, at \[3\.", found)


def test_a_pose_where_the_robot_stood_is_at_its_base_and_not_at_its_camera(zsoc, tmp_path):
    bag = write_bag(tmp_path / "close", room.recorded([thing("mug", 3, 0)], [(2.02, 0.02, 0)]))
    assert zsoc("find", bag, *DEPTH, *PLAIN, "--memory-file", "close.db")[0] == 0
    (mug,) = json.loads(zsoc("recall", "close.db", *PLAIN, "--target", "mug", "--json")[1])[
        "objects"
    ]
    assert mug["approach"][:2] == pytest.approx((2.02, 0.02), abs=0.02)


def test_the_page_has_the_map_and_a_picture_of_each_and_keeps_labels_as_text(recall, tmp_path):
    assert recall("--target", "mug", "--target", "<b>$x$", "--out", "map.html")[0] == 0
    page = (tmp_path / "map.html").read_text()
    assert (page.count("data:image/webp"), page.count("data:image/jpeg")) == (1, 2)
    assert "<b>" not in page
    assert (tmp_path / "map.html").stat().st_mode & 0o777 == 0o600


def test_an_inventory_counts_by_name(recall, zsoc):
    assert zsoc("inventory", "my room?.db", *PLAIN)[:2] == (0, "2 mug\n1 apple\n")


def test_forget_erases_by_id_or_everything(recall, zsoc):
    def ids():
        return [it["id"] for it in json.loads(recall("--target", "mug", "--json")[1])["objects"]]

    first, second = ids()
    assert zsoc("forget", "my room?.db")[0] == 2
    assert zsoc("forget", "my room?.db", first)[1].startswith(f"erased {first} from")
    assert ids() == [second]
    assert (zsoc("forget", "my room?.db", "--everything")[0], ids()) == (0, [])


def test_a_parameter_files_memory_is_not_written_to(zsoc, bag, tmp_path):
    (tmp_path / "robot.yaml").write_text("/**:\n  ros__parameters: {memory_file: robot.db}\n")
    assert zsoc("find", bag, *DEPTH, *PLAIN, "--target", "mug", "--config", "robot.yaml")[0] == 0
    assert not (tmp_path / "robot.db").exists()


def test_find_gives_the_last_place_of_each_of_two_mugs(zsoc, bag):
    *_, last = zsoc("find", bag, *DEPTH, *PLAIN, "--target", "mug")[1].splitlines()
    ys = re.findall(r"\[\S+ (\S+), \S+\]", last)
    assert sorted(round(float(y), 1) for y in ys) == [-0.5, 0.5]


def test_a_written_bag_holds_the_positions(zsoc, bag, tmp_path):
    assert zsoc("find", bag, *DEPTH, *PLAIN, "--target", "apple", "--out", "found.mcap")[0] == 0
    placed = [it.content for it in Bag(tmp_path / "found.mcap").messages(["/zsoc/accepted_3d"], 0)]
    assert [it.header.frame_id for it in placed] == ["map"] * 2
    (apple,) = placed[0].detections
    at = apple.bbox.center.position
    assert (at.x, at.y, at.z) == pytest.approx((3.1, 1.2, 0.45), abs=0.06)
    assert apple.results[0].pose.pose == apple.bbox.center


def test_what_cannot_work_is_refused_by_name(zsoc, bag, recall):
    remember = "find", bag, "--memory-file", "new.db"
    for (status, _, log), cause in (
        (zsoc(*remember), "needs depth and poses"),
        (zsoc(*remember, *DEPTH[:4]), "needs a target_frame"),
        (zsoc(*remember, *DEPTH, "--json"), "add --target"),
        (zsoc(*remember, *DEPTH[:5], "moon", *PLAIN), "nothing was remembered"),
        (zsoc("recall", "missing.db", "--target", "mug"), "No such file"),
        (recall(), "nothing to recall"),
        (recall("--target", "mug", "--out", "my room?.db"), "is not a page"),
        (recall("--target", "mug", "--target-frame", "odom"), "in the frame 'map', not 'odom'"),
    ):
        assert (status, cause in log) == (2, True), log
