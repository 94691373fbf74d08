"""The node as a process, with real weights."""

import array
import signal

import psutil
import pytest
from sensor_msgs.msg import CompressedImage
from support.nodes import image_message, labels, running_node, wait_until
from support.pictures import BUS, BUS_BOX, CAT, HEADLIGHT_BOX, MOTORCYCLES
from zsoc_ros.srv import TeachTarget

from zsoc_ros.core.boxes import Box, iou
from zsoc_ros.sources.pictures import read_picture


def box_of(message):
    x, y = message.bbox.center.position.x, message.bbox.center.position.y
    return Box(x, y, x, y).grown(message.bbox.size_x / 2, message.bbox.size_y / 2)


def learns_a_thing_from_pictures_and_finds_it_in_another(node):
    left, right = MOTORCYCLES
    reply = node.call(
        TeachTarget,
        "teach_target",
        label="exhibit 12",
        images=[image_message(read_picture(left)[:, ::-1])],
        compressed_images=[CompressedImage(data=array.array("B", left.read_bytes()))],
    )
    assert reply.success, reply.message
    # Small, and in a corner of another scene.
    scene = read_picture(CAT).repeat(2, axis=0).repeat(2, axis=1)
    scene[:250, :371] = read_picture(right)[::2, ::2]
    accepted = node.show(scene)
    assert labels(accepted) == ["exhibit 12"]
    center = accepted.detections[0].bbox.center.position
    assert 100 < center.x < 270
    assert 70 < center.y < 180
    assert node.show(read_picture(BUS)).detections == []


def test_finds_the_bus_then_no_giraffe_learns_by_example_and_frees_its_memory(yolo_weights):
    rgb = read_picture(BUS)
    with running_node(real=True, detector=str(yolo_weights)) as node:
        reply = node.set_target("bus")
        assert (reply.success, reply.source, len(reply.negatives)) == (True, "lexicon", 10)
        image = image_message(rgb)
        accepted = node.show(image)
        assert labels(accepted) == ["bus"]
        (bus,) = accepted.detections
        assert iou(box_of(bus), Box(*BUS_BOX)) > 0.9
        assert bus.header == image.header
        assert 0.5 < bus.results[0].hypothesis.score <= 1
        decisions = node.reply_to(image, node.decisions)
        assert decisions.revision == reply.revision
        assert sum(each.detector_class == "person" for each in decisions.decisions) >= 3

        assert node.set_target("giraffe").success
        assert node.show(rgb).detections == []
        learns_a_thing_from_pictures_and_finds_it_in_another(node)

        def resident_mb():
            return psutil.Process(node.process.pid).memory_info().rss / 1e6

        loaded_mb = resident_mb()
        assert node.transition("deactivate")
        assert node.transition("cleanup")
        assert resident_mb() < loaded_mb - 500
        assert "Traceback" not in node.log


def test_a_label_that_yolo_never_learned_is_found_where_yolo_boxes_nothing(yolo_weights):
    garage, headlight = read_picture(MOTORCYCLES[0]), Box(*HEADLIGHT_BOX)
    with running_node(real=True, detector=str(yolo_weights)) as node:
        assert node.set_target("motorcycle").success
        image = image_message(garage)
        # YOLO and CLIP both take the part of a bicycle at the edge for one, as docs/limits.md says.
        assert "motorcycle" in labels(node.show(image))
        by_yolo = node.reply_to(image, node.decisions).decisions
        assert max(iou(box_of(each), headlight) for each in by_yolo) < 0.1

        assert node.set_target("headlight").success
        (found,) = wait_until(lambda: node.show(garage).detections, "the headlight")
        assert found.results[0].hypothesis.class_id == "headlight"
        assert iou(box_of(found), headlight) > 0.5


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_torch_loads_ends_it_quietly(yolo_weights, number):
    with running_node(real=True, detector=str(yolo_weights)) as node:
        wait_until(lambda: "Loading" in node.log)
        node.process.send_signal(number)
        assert node.process.wait(30) == 0
        assert "Traceback" not in node.log
        assert "Loaded" not in node.log


@pytest.mark.parametrize(
    ("bad", "cause"),
    [({"detector": "/nowhere/missing.pt"}, "missing.pt"), ({"device": "cuda:99"}, "device to cpu")],
)
def test_a_bad_path_or_a_missing_gpu_is_one_logged_cause(yolo_weights, bad, cause):
    with running_node(real=True, **{"detector": str(yolo_weights), **bad}) as node:
        reply = node.set_target("bus")
        assert not reply.success
        assert cause in reply.message
        assert node.status(cause).level == b"\x02"
        assert node.log.count("[ERROR]") == 1
