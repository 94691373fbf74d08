"""Frames in, over real DDS: QoS, silence, rate and broken images."""

import array
import threading

import cv2
import pytest
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, Image
from support.fakes import scene
from support.nodes import (
    client_node,
    image_message,
    labels,
    on_executor,
    running_node,
    stamped,
    wait_until,
)
from support.robot import Goal, finder_client

APPLE = scene(("apple", (10, 20, 50, 70)))


def jpeg(rgb):
    content = cv2.imencode(".jpg", rgb[..., ::-1])[1].tobytes()
    return stamped(CompressedImage(format="jpeg", data=array.array("B", content)))


def stream_until_accepted(node, camera):
    before = len(node.accepted)

    def publish_and_look():
        camera.publish(image_message(APPLE))
        return node.accepted[before:]

    return wait_until(publish_and_look, "a result")[0]


def test_a_camera_may_start_late_and_restart_with_the_other_qos():
    with running_node(target="apple") as node:
        node.wait_until_active()
        for name in ("BEST_EFFORT", "RELIABLE", "BEST_EFFORT"):
            qos = QoSProfile(depth=1, reliability=ReliabilityPolicy[name])
            camera = node.client.create_publisher(Image, "image", qos)

            def matches(qos=qos, topic=camera.topic_name):
                subscriptions = node.client.get_subscriptions_info_by_topic(topic)
                return [each.qos_profile.reliability for each in subscriptions] == [qos.reliability]

            wait_until(matches, f"a {name} subscription")
            assert labels(stream_until_accepted(node, camera)) == ["apple"]
            on_executor(node.client, node.client.destroy_publisher, camera)


def test_qos_overrides_win_and_a_mismatch_is_named():
    topic = "/pinned_camera/image"
    arguments = ["-r", f"image:={topic}"]
    arguments += ["-p", f"qos_overrides.{topic}.subscription.reliability:=reliable"]
    with running_node(target="apple", ros_args=arguments) as node:
        lossy = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        node.client.create_publisher(Image, topic, lossy)
        assert "qos_overrides" in node.status("another reliability").message
        assert "unknown" not in node.log


def test_silence_names_its_cause_and_the_topics_that_exist():
    with running_node() as node:
        node.client.create_publisher(Image, "front/image_raw", 1)
        status = node.status(f"remap image (image topics: {node.namespace}/front/image_raw")
        assert status.level == b"\x01"
        assert f"nothing publishes Image on {node.namespace}/image" in status.message
        assert f"no target is set; call {node.namespace}/zsoc/set_target" in status.message
        wait_until(lambda: "no target is set" in node.log and "no images" in node.log)

        node.client.create_publisher(CompressedImage, "image/compressed", 1)
        node.status("set image_transport to compressed")
        node.camera.publish(image_message(APPLE))
        node.status("has a publisher, but no messages arrive")
        assert node.accepted == []


def test_remapping_moves_the_compressed_topic_and_a_broken_jpeg_is_skipped():
    remap = ["-r", "image:=front/image_raw"]
    with running_node(target="apple", image_transport="compressed", ros_args=remap) as node:
        camera = node.client.create_publisher(CompressedImage, "front/image_raw/compressed", 5)
        assert labels(node.show(jpeg(APPLE), camera=camera)) == ["apple"]
        broken = jpeg(APPLE)
        broken.data = broken.data[: len(broken.data) * 3 // 4]
        camera.publish(broken)
        node.status("damaged")
        assert labels(node.show(jpeg(APPLE), camera=camera)) == ["apple"]
        assert len(node.accepted) == 2


def test_bad_frames_are_skipped_and_counted_with_one_warning(steered, tmp_path):
    with running_node(target="apple", env=steered) as node:
        node.show(APPLE)
        short = image_message(APPLE)
        short.data = short.data[:100]
        for count in (1, 2, 3):
            node.camera.publish(short)
            wait_until(lambda count=count: node.figures()["frames_skipped"] == str(count))
        assert node.log.count("too short") == 1
        assert "inference failed" not in node.log

        (tmp_path / "fail_frames").touch()
        node.camera.publish(image_message(APPLE))
        assert node.status("the test broke the frames").level == b"\x02"
        (tmp_path / "fail_frames").unlink()

        portrait = scene(("apple", (5, 200, 45, 260)), width=51, height=301)
        (found,) = node.show(portrait).detections
        assert (found.bbox.center.position.y, found.bbox.size_y) == (230, 60)
        assert node.show(scene()).detections == []


def test_the_newest_frame_wins(steered, tmp_path):
    with running_node(target="apple", env=steered) as node:
        first = node.show(APPLE)
        (tmp_path / "hold_frames").touch()
        frames = [image_message(APPLE) for _ in range(4)]
        for dropped in frames[1:3]:
            dropped.encoding = "refused if decoded"
        for received, frame in enumerate(frames, start=2):
            node.camera.publish(frame)
            wait_until((tmp_path / "holding_frames").exists)
            wait_until(lambda count=str(received): node.figures()["frames_received"] == count)
        (tmp_path / "hold_frames").unlink()
        node.reply_to(frames[-1], node.accepted)
        expected = [first.header, frames[0].header, frames[-1].header]
        assert [each.header for each in node.accepted] == expected
        figures = node.figures()
        assert (figures["frames_dropped"], figures["frames_skipped"]) == ("2", "0")


def test_the_rate_cap_goes_by_stamp_and_survives_a_looping_bag():
    with running_node(target="apple", max_rate_hz=1) as node:
        node.show(APPLE, 100 * 10**9)
        node.camera.publish(image_message(APPLE, 100_500_000_000))
        wait_until(lambda: node.figures()["frames_received"] == "2")
        node.show(APPLE, 101 * 10**9)
        node.show(APPLE, 5 * 10**9)
        assert [each.header.stamp.sec for each in node.accepted] == [100, 101, 5]
        assert node.set_parameter("max_rate_hz", 0).successful
        node.show(APPLE, 5 * 10**9 + 1)


@pytest.mark.parametrize("clock_runs", [True, False], ids=["1 kHz", "paused"])
def test_sim_time_stops_neither_frames_nor_services_nor_diagnostics(clock_runs):
    done = threading.Event()

    def run_clock(publisher):
        message = Clock()
        message.clock.sec = 77
        while clock_runs and not done.wait(0.001):
            publisher.publish(message)

    with running_node(use_sim_time=True) as node, client_node("/sim") as simulator:
        thread = threading.Thread(
            target=run_clock, args=[simulator.create_publisher(Clock, "/clock", 1)]
        )
        thread.start()
        try:
            assert node.set_target("apple").success
            assert all(labels(node.show(APPLE)) == ["apple"] for _ in range(10))
            node.status()
            wait_until(lambda: node.diagnostics[-1].header.stamp.sec == (77 if clock_runs else 0))
        finally:
            done.set()
            thread.join()


def test_two_nodes_in_two_namespaces_keep_apart():
    both = scene(("apple", (10, 10, 40, 40)), ("mug", (100, 60, 140, 100)))
    with running_node() as left, running_node() as right:
        left.set_target("apple")
        right.set_target("mug")
        assert labels(left.show(both)) == ["apple"]
        assert labels(right.show(both)) == ["mug"]
        assert (len(left.accepted), len(right.accepted)) == (1, 1)
        assert (left.figures()["targets"], right.figures()["targets"]) == ("apple", "mug")


def test_a_misspelt_qos_override_is_named_and_a_goal_still_ends():
    topic = "/misspelt_camera/image"
    arguments = ["-r", f"image:={topic}"]
    arguments += ["-p", f"qos_overrides.{topic}.subscription.reliability:=besteffort"]
    with running_node(target="apple", ros_args=arguments) as node:
        assert "besteffort" in node.status(f"cannot subscribe to {topic}").message
        _, result = Goal(finder_client(node), "mug", timeout_s=0.1).outcome()
        assert "qos_overrides" in result.error_msg
