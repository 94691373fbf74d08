"""`zsoc find` on several image topics of a bag."""

import json
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import rgbd, room
from support.bags import EPOCH_NS, image, write_bag
from support.fakes import BlobDetector, ColourEncoder

from zsoc_ros.sources.bags.reader import Bag

MUGS = [room.thing("mug", 3, 0), room.thing("mug", 3, 3)]
# Where each camera stands and looks. Two of them see the first mug, and one the second.
POSES = {"front": (0.5, 0, 0), "side": (3, -2, np.pi / 2), "rear": (1, 3, 0)}
RULE = "--no-guard --fixed-threshold 0.8"
MUG = "--target mug --negatives apple"
BOTH = "--topic /front/image --topic /rear/image"
DEPTHS = "--depth-topic /front/depth --depth-topic /rear/depth --target-frame map"


def entries():
    for name in POSES:
        mount = rgbd.transforms(0, f"{name}_base", name, rgbd.MOUNT_AT, rgbd.MOUNT)
        yield "/tf_static", EPOCH_NS, mount
        yield f"/{name}/camera_info", EPOCH_NS, rgbd.camera_info(frame_id=name)
    for step in range(3):
        for order, (name, pose) in enumerate(POSES.items(), start=1):
            stamp_ns = EPOCH_NS + step * 10**8 + order * 10**7
            rgb, depth_m = room.render(MUGS, pose)
            moved = rgbd.robot_at(stamp_ns, *pose)
            moved.transforms[0].child_frame_id = f"{name}_base"
            yield "/tf", stamp_ns, moved
            yield f"/{name}/image", stamp_ns, image(rgb, stamp_ns, name)
            yield f"/{name}/depth", stamp_ns, rgbd.depth_image(depth_m, stamp_ns, frame_id=name)
        yield "/broken/image", stamp_ns, replace(image(rgb, stamp_ns), data=np.zeros(3, np.uint8))


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("bags") / "drive", entries())


@pytest.fixture
def loads(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    loads, engine = [], "zsoc_ros.perception.engine"
    monkeypatch.setattr(f"{engine}.load_detector", lambda _: loads.append(1) or BlobDetector())
    monkeypatch.setattr(f"{engine}.load_encoder", lambda _: ColourEncoder())
    monkeypatch.setattr(f"{engine}.load_open_detector", lambda _: None)
    return loads


@pytest.fixture
def find(zsoc, bag, loads):
    return lambda words: zsoc("find", bag, *words.split(), *RULE.split())


def frames(outcome):
    assert outcome[0] == 0, outcome[2]
    return list(map(json.loads, outcome[1].splitlines()))


def test_each_topic_gives_what_it_gives_alone_in_the_order_of_time(find, loads):
    both = frames(find(f"{MUG} {BOTH} {DEPTHS} --json"))
    assert len(loads) == 1
    assert [frame["topic"] for frame in both] == ["/front/image", "/rear/image"] * 3
    for first, name, y in ((0, "front", 0), (1, "rear", 3)):
        words = f"--topic /{name}/image --depth-topic /{name}/depth --target-frame map"
        assert both[first::2] == frames(find(f"{MUG} {words} --json"))
        assert both[first]["objects"][0]["position"][1] == pytest.approx(y, abs=0.1)


def test_lines_name_their_topic_and_a_camera_may_lack_depth(find, bag):
    depths = "--depth-topic none --depth-topic /rear/depth --target-frame map"
    front, rear = find(f"{MUG} {BOTH} {depths}")[1].splitlines()
    assert front.startswith(f"{bag} /front/image: mug from") and "last at" not in front
    assert rear.startswith(f"{bag} /rear/image: mug from") and rear.endswith("in map")


def test_an_object_that_two_cameras_saw_is_remembered_once(find, zsoc):
    words = " ".join(f"--topic /{it}/image --depth-topic /{it}/depth" for it in POSES)
    status, _, err = find(f"{words} --target-frame map --memory-file memory.db")
    assert status == 0 and "holds 3 views" in err
    answer = zsoc("recall", "memory.db", "--json", *MUG.split(), *RULE.split())[1]
    assert sorted(round(it["position"][1]) for it in json.loads(answer)["objects"]) == [0, 3]


def test_each_camera_has_its_own_place_in_a_folder_and_in_a_bag(find):
    assert (
        find(f"{MUG} {BOTH} --out drawn")[0] == find(f"{MUG} {BOTH} {DEPTHS} --out a.mcap")[0] == 0
    )
    with closing(Bag(Path("a.mcap"))) as written:
        counts = {name: topic.message_count for name, topic in written.topics.items()}
    for name in ("front/image", "rear/image"):
        assert len(list(Path("drawn/drive", name).glob("*.jpg"))) == 3
        assert counts.pop(f"/{name}") == 3
        for output in ("accepted", "accepted_3d", "debug_image/compressed"):
            assert counts.pop(f"/zsoc/{name}/{output}") == 3
    assert not counts


def test_a_broken_camera_costs_the_other_nothing(find):
    status, out, err = find(f"{MUG} --topic /broken/image --topic /front/image --out a.mcap")
    assert status == 2 and "no frame on /broken/image" in err
    assert "/front/image: mug from" in out and "broken" not in out and Path("a.mcap").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--topic /front/image --topic front/image", "another image topic"),
        (f"{BOTH} --depth-topic /front/depth", "one --depth-topic for each --topic"),
        (f"{BOTH} {DEPTHS} --info-topic /front/camera_info", "one --info-topic for each"),
        (f"{BOTH} --topic /top/image", "no image topic /top/image"),
        (f"{BOTH} --out a.mp4", "shows one camera"),
    ],
)
def test_bad_flags_are_refused_before_the_models_load(find, loads, words, cause):
    status, _, err = find(f"{MUG} {words}")
    assert status == 2 and cause in err and not loads
