"""Files from RealSense's own recorder."""

from pathlib import Path

import pytest
from support.rgbd import box_of, result_with

from zsoc_ros import Settings
from zsoc_ros.geometry.positions import locate
from zsoc_ros.sources.bags.rgbd import DepthTopics, open_rgbd
from zsoc_ros.sources.discovery import decoded_frames, open_recording
from zsoc_ros.sources.recordings import Selection

RECORDED = Path(__file__).parents[1] / "recorded"
DEPTH = "/device_0/sensor_0/Depth_0/image/data"


@pytest.mark.parametrize(
    ("name", "depth"),
    [("realsense_2.55.bag", DEPTH), ("realsense_2.59.db3", f"{DEPTH}/compressedDepth")],
)
def test_the_colour_is_chosen_and_the_depth_is_scaled_and_registered(name, depth):
    places = []
    with (
        open_recording(RECORDED / name) as recording,
        open_rgbd(recording, DepthTopics(depth), Settings()) as rgbd,
    ):
        for shot, rgb in decoded_frames(recording, Selection()):
            assert (tuple(rgb[140, 220]), shot.turns_by_tf) == ((255, 0, 0), 0)
            geometry = rgbd.lookup(shot, rgb).geometry
            places.append(locate(result_with(box_of(rgb)), geometry).objects[0].position)
    assert places == [pytest.approx((0.3, 0.1, 1.5), abs=0.005)] * 3
    assert not recording.warnings
