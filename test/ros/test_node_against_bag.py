"""What `zsoc find` does with a bag is what the live node does."""

import itertools
import json

import numpy as np
import pytest
from PIL import Image
from rclpy.serialization import deserialize_message
from std_msgs.msg import Header
from support.bags import filmed, write_bag
from support.fakes import BlobDetector, ColourEncoder, fake_finder, scene
from support.nodes import fake_calibration, image_message, running_node
from support.pictures import CAT, COFFEE
from vision_msgs.msg import Detection2DArray

from zsoc_ros.ros import messages
from zsoc_ros.sources.bags import writer
from zsoc_ros.sources.bags.schemas import DETECTIONS, standard_types
from zsoc_ros.sources.discovery import open_recording
from zsoc_ros.sources.image_messages import stamp_ns
from zsoc_ros.sources.recordings import Selection


def test_ros_reads_a_written_message_as_the_one_that_the_node_publishes():
    finder = fake_finder(target="mug", negatives="apple")
    result = finder.find(scene(("mug", (10, 10, 31, 40)), ("apple", (90, 50, 120, 90))))
    written = writer.results().accepted(result, writer.header(5 * 10**9 + 7, "camera"))
    content = bytes(standard_types().serialize_cdr(written, DETECTIONS))
    header = Header(frame_id="camera")
    header.stamp.sec, header.stamp.nanosec = 5, 7
    assert len(written.detections) == 1
    published = messages.results.accepted(result, header)
    assert deserialize_message(content, Detection2DArray) == published


def decided_live(node, frames):
    decided = []
    for rgb, (_, _, recorded) in zip(frames, filmed(frames), strict=True):
        node.show(message := image_message(rgb, stamp_ns(recorded.header)))
        decided.append(node.reply_to(message, node.decisions))
    return decided


@pytest.fixture
def replay(zsoc, capsys, monkeypatch, tmp_path):
    def replay(frames, encoder, detector, *flags):
        capsys.readouterr()
        monkeypatch.setattr("zsoc_ros.perception.engine.load_encoder", lambda _: encoder)
        monkeypatch.setattr("zsoc_ros.perception.engine.load_detector", lambda _: detector)
        monkeypatch.setattr("zsoc_ros.perception.engine.load_open_detector", lambda _: None)
        _, out, _ = zsoc("find", write_bag(tmp_path / "run", filmed(frames)), "--json", *flags)
        return [json.loads(line) for line in out.splitlines()]

    return replay


def assert_same(live, replayed):
    for message, line in zip(live, replayed, strict=True):
        assert stamp_ns(message.header) == line["stamp_ns"]
        decided = [(seen, it) for seen in line["objects"] for it in seen["decisions"]]
        for theirs, (seen, ours) in zip(message.decisions, decided, strict=True):
            x0, y0, x1, y1 = seen["box"]
            assert theirs.id == (seen.get("id") or "")
            assert (theirs.reason, theirs.rival) == (ours["reason"], ours["rival"])
            assert theirs.score == pytest.approx(ours["score"], abs=1e-3)
            center = theirs.bbox.center.position
            assert (center.x, center.y, theirs.bbox.size_x, theirs.bbox.size_y) == pytest.approx(
                ((x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0), abs=0.05
            )


def test_the_same_clip_gives_the_same_tracks_and_spends_the_same_crops(replay, tmp_path):
    def frame(step):
        objects = [("mug", (10 + 2 * step, 20, 50 + 2 * step, 60))]
        # More come at once than the budget can embed. One is hidden for a moment, and one leaves.
        newcomers = [("mug", (20 + 40 * at, 150, 40 + 40 * at, 170)) for at in range(4)]
        objects += newcomers[step == 8 :] if step >= 3 else []
        objects += [("apple", (200, 30, 220, 50))] if step < 10 else []
        return scene(*objects, width=320, height=240)

    frames = list(map(frame, range(14)))
    with running_node(target="mug", crop_budget=1) as node:
        live = decided_live(node, frames)
    flags = "--target", "mug", "--crop-budget", 1, "--calibration", fake_calibration(tmp_path)
    assert_same(live, replay(frames, ColourEncoder(), BlobDetector(), *flags))

    (moving,) = {each.decisions[0].id for each in live}
    assert moving
    assert "pending" in {each.reason for each in live[3].decisions}
    assert sum(each.accepted for each in live[-1].decisions) == 5


def test_the_same_photos_give_the_same_decisions(
    replay, real_settings, real_encoder, real_detector
):
    cat, coffee = (np.asarray(Image.open(path).convert("RGB")) for path in (CAT, COFFEE))
    frames = [cat, np.zeros_like(cat), coffee]
    with running_node(real=True, detector=real_settings.detector, device="cpu") as node:
        assert node.set_target("cat").success
        live = decided_live(node, frames)
    assert [any(it.accepted for it in each.decisions) for each in live] == [True, False, False]
    assert live[2].decisions
    assert_same(live, replay(frames, real_encoder, real_detector, "--target", "cat"))


def test_a_walk_gives_the_same_finds_with_both_detectors_on(
    zsoc, capsys, real_settings, shared_data, tmp_path
):
    with open_recording(shared_data / "walks/kitchen", "/camera/color/image_raw/compressed") as bag:
        frames = [it.decode() for it in itertools.islice(Selection().shots(bag), 164, 204, 2)]
    labels = "mug", "game controller"
    settings = {"detector": real_settings.detector, "device": "cpu", "negative_source": "lexicon"}
    with running_node(real=True, **settings) as node:
        assert all(node.set_target(label, add=True).success for label in labels)
        live = decided_live(node, frames)
    capsys.readouterr()
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    flags += [f"--target={label}" for label in labels]
    _, out, _ = zsoc("find", write_bag(tmp_path / "walk", filmed(frames)), "--json", *flags)
    replayed = [json.loads(line) for line in out.splitlines()]
    assert_same(live, replayed)
    assert {it.label for each in live for it in each.decisions if it.accepted} == set(labels)
