import numpy as np
import pytest
from PIL import Image
from support import rgbd
from support.bags import EPOCH_NS, image, write_bag
from support.fakes import on_a_floor, scene

from zsoc_ros import Settings
from zsoc_ros.evaluation.speed.timing import Footage

UPRIGHT = on_a_floor(scene(("mug", (10, 20, 40, 60))))


@pytest.mark.parametrize(("kind", "rotation"), [("bag", "auto"), ("bag", 90), ("picture", 90)])
def test_a_turned_camera_is_timed_on_the_pictures_that_a_robot_would_see(kind, rotation, tmp_path):
    rgb = np.rot90(UPRIGHT)
    if kind == "bag":
        mount = rgbd.transforms(0, "base_link", "camera", (0, 0, 1), rgbd.rolled(90))
        entries = [("/tf_static", EPOCH_NS, mount), ("/image", EPOCH_NS, image(rgb, EPOCH_NS))]
        write_bag(tmp_path / "run", entries)
        footage = Footage([], tmp_path / "run")
    else:
        Image.fromarray(rgb).save(tmp_path / "a.png")
        footage = Footage([], pictures=[tmp_path / "a.png"])
    (frame,) = footage.frames(Settings(image_rotation=rotation))
    assert np.array_equal(frame.upright, UPRIGHT)
