"""The player, and the files that go with it."""

import subprocess
import sys

import pytest
from PIL import Image as Picture
from sensor_msgs.msg import Image
from support.fakes import scene
from support.nodes import ROOT, client_node, wait_until

from zsoc_ros import Settings
from zsoc_ros.settings import changed
from zsoc_ros.sources.image_messages import decode_message, stamp_ns
from zsoc_ros.sources.user_files import read_parameters

PLAYER = [sys.executable, ROOT / "scripts" / "player_node", "--ros-args"]


def test_it_plays_a_folder_in_order_past_a_broken_file_and_exits(tmp_path):
    pictures = [scene((label, (10, 20, 50, 70))) for label in ("apple", "mug")]
    for name, rgb in zip("ac", pictures, strict=True):
        Picture.fromarray(rgb).save(tmp_path / f"{name}.png")
    (tmp_path / "b.png").write_text("broken")
    given = [f"source:={tmp_path}", "loop:=false", "hold_s:=0.6"]
    command = [*PLAYER, "-r", "__ns:=/played", *(word for it in given for word in ("-p", it))]
    with client_node("/played") as client:
        images = []
        client.create_subscription(Image, "image", images.append, 20)
        player = subprocess.run(command, capture_output=True, text=True, timeout=120)
        wait_until(lambda: images and (decode_message(images[-1]) == pictures[1]).all())
    assert (player.returncode, player.stderr.count("b.png")) == (0, 1)
    assert (decode_message(images[0]) == pictures[0]).all()
    assert stamp_ns(images[0].header) < stamp_ns(images[-1].header)


def test_a_missing_source_ends_it_with_the_cause(tmp_path):
    command = [*PLAYER, "-p", f"source:={tmp_path}/nothing.mp4"]
    player = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert player.returncode == 2
    assert "nothing.mp4 does not exist" in player.stderr


@pytest.mark.parametrize("name", ["realsense", "cpu"])
def test_the_parameter_files_hold_real_settings(name):
    assert changed(Settings(), read_parameters(ROOT / "config" / f"{name}.yaml")) != Settings()
