"""From depth and camera info to positions, in made-up scenes and a real one."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import skimage.data
from support import rgbd, weights
from support.rgbd import box_of, camera_info, depth_image, result_with, spoilt, view

from zsoc_ros import Settings
from zsoc_ros.core.boxes import Box
from zsoc_ros.geometry import positions
from zsoc_ros.models.detectors.detector import load_detector
from zsoc_ros.sources.rgbd import ImageHeader, RgbdBuffer

MS = 10**6
AT = (0.4, -0.2, 2.0)
RGB, DEPTH = view(AT)
BOX = box_of(RGB)


def locate(depths, result=None, info=None, **settings):
    buffer, result = RgbdBuffer(Settings(**settings)), result or result_with(BOX)
    for depth in depths if isinstance(depths, list) else [depths]:
        buffer.add_depth(depth_image(depth, 0) if isinstance(depth, np.ndarray) else depth)
    buffer.add_camera_info(info or camera_info())
    header = ImageHeader(result.stamp_ns, "camera", result.width, result.height)
    geometry, _, fault, _ = buffer.lookup(header, buffer.depths.match(result.stamp_ns))
    return SimpleNamespace(result=positions.locate(result, geometry), fault=fault)


def position(*arguments, **settings):
    located = locate(*arguments, **settings)
    assert not located.fault
    return located.result.objects[0].position


def error_m(*arguments, truth=AT, **settings):
    return np.linalg.norm(np.subtract(position(*arguments, **settings), truth))


@pytest.mark.parametrize("hole", [0, 0.85], ids=["solid", "hollow"])
@pytest.mark.parametrize("margin_px", [0, 4], ids=["tight", "loose"])
def test_holes_noise_and_a_far_wall_leave_it_within_2_cm_at_2_m(hole, margin_px):
    errors_m = []
    for seed in range(20):
        at = (*np.random.default_rng(seed).uniform(-0.5, 0.5, 2), 2.0)
        rgb, depth_m = view(at, hole=hole)
        result = result_with(box_of(rgb).grown(margin_px, margin_px))
        errors_m.append(error_m(spoilt(depth_m, seed), result, truth=at))
    print(f"worst error: {1000 * max(errors_m):.1f} mm")
    assert max(errors_m) < 0.02


def test_the_size_is_in_metres_and_never_zero():
    assert locate(DEPTH).result.objects[0].size == pytest.approx((0.3, 0.3, 0.01), abs=0.009)


def test_a_pole_in_front_and_a_floor_below_are_not_the_object():
    depth_m = DEPTH.copy()
    rows = np.arange(rgbd.HEIGHT)[:, None]
    floor_m = 2.0 + 0.08 * (BOX.y1 - rows).clip(-10) + 0 * depth_m
    depth_m = np.where(depth_m > 2, np.minimum(floor_m, depth_m), depth_m)
    depth_m[:, 212:228] = 1.0
    assert error_m(spoilt(depth_m)) < 0.02


CHAIR = Box(120, 60, 200, 180)


def backdrop(kind):
    """A wall at 3 m, or a floor that the chair stands on at 2 m."""
    rows = np.arange(rgbd.HEIGHT)[:, None] + np.zeros(rgbd.WIDTH)
    return np.full_like(rows, 3.0) if kind == "wall" else 2 / (1 + (rows - CHAIR.y1) / 220)


@pytest.mark.parametrize("kind", ["floor", "wall"])
def test_a_chair_that_gives_little_depth_is_not_placed_on_what_is_behind_it(kind):
    depth_m = backdrop(kind)
    depth_m[60:85, 120:200] = 0
    depth_m[118:124, 140:180] = 2.0
    assert position(depth_m, result_with(CHAIR))[2] == pytest.approx(2.0, abs=0.01)


@pytest.mark.parametrize("kind", ["floor", "wall"])
def test_a_flat_thing_lies_on_its_backdrop_even_behind_a_pole(kind):
    depth_m = backdrop(kind)
    near_m, far_m = depth_m[170, 160] - 0.01, depth_m[90, 160] + 0.01
    assert near_m <= position(depth_m, result_with(CHAIR))[2] <= far_m
    depth_m[:, 130:136] = 1.0
    assert near_m <= position(depth_m, result_with(CHAIR))[2] <= far_m


def test_a_mask_finds_the_object_behind_what_covers_most_of_its_box():
    depth_m = np.full_like(DEPTH, 1.0)
    corner = [(BOX.x0, BOX.y0), (BOX.x0 + 20, BOX.y0), (BOX.x0, BOX.y0 + 20)]
    cv2.fillPoly(depth_m, [np.int32(corner)], 2.0)
    assert position(depth_m)[2] == 1
    assert error_m(depth_m, result_with(BOX, outline=tuple(corner))) < 0.01


def test_units_encodings_and_resolutions_give_one_position():
    expected = pytest.approx(position(DEPTH), abs=1e-4)
    assert position(depth_image(DEPTH, 0, "32FC1")) == expected
    assert position(depth_image(DEPTH, 0, unit_m=0.00025), depth_scale=0.00025) == expected
    assert position(DEPTH[::2, ::2]) == expected


@pytest.mark.parametrize("value", [0, np.nan, np.inf, -1])
def test_an_object_without_depth_has_no_position_and_a_view_without_any_is_named(value):
    assert position(depth_image(np.where(DEPTH == 2, value, 5.0), 0, "32FC1")) is None
    assert "depth is empty" in locate(depth_image(np.full_like(DEPTH, value), 0, "32FC1")).fault


def test_a_hollow_object_against_the_sky_has_one():
    assert error_m(view(AT, hole=0.85)[1] % rgbd.WALL_M) < 0.01


@pytest.mark.parametrize("fields", [{"localized": False}, {"reason": "rule"}])
def test_a_whole_frame_or_a_rejected_box_gets_none(fields):
    assert position(DEPTH, result_with(BOX, **fields)) is None


def lens(fy=rgbd.FOCAL, skew=0.0, **given):
    info = camera_info(**given)
    info.k[4], info.k[1] = fy, skew
    return info


@pytest.mark.parametrize(
    "info",
    [
        camera_info(center=(171.3, 108.9)),
        camera_info(focal=90.0, model="equidistant", d=[-0.01, 0.04, -0.04, 0.007]),
        camera_info(focal=190.0, d=[-0.38, 0.14, 0, 0, -0.02]),
        lens(fy=400.0),
    ],
    ids=["off centre", "fisheye", "barrel", "squeezed from 16:9"],
)
def test_an_odd_lens_that_a_camera_can_have_is_taken(info):
    assert position(DEPTH, None, info)[2] == 2


def test_a_corner_where_the_distortion_cannot_be_undone_has_no_position():
    info, wall_m = camera_info(focal=200.0, d=[-0.4, 0, 0, 0, 0]), np.full_like(DEPTH, 2.0)
    assert position(wall_m, result_with((150, 110, 170, 130)), info)
    assert position(wall_m, result_with((275, 200, 295, 220)), info) is None


def test_the_depth_of_the_nearest_stamp_is_taken():
    depths = [depth_image(DEPTH * (1 + step), 33 * step * MS) for step in range(3)]
    assert position(depths, result_with(BOX, stamp_ns=40 * MS))[2] == 4


@pytest.mark.parametrize(
    ("depth", "info", "cause"),
    [
        (depth_image(DEPTH, 0, frame_id="ir"), None, "frame 'ir' and the image in 'camera'"),
        (DEPTH[:180], None, "the depth is 320x180 and the image 320x240"),
        (depth_image(DEPTH, 2001 * MS), None, "2.00 s newer"),
        (depth_image(DEPTH, 0, "rgb8"), None, "'rgb8' is not depth"),
        (DEPTH, camera_info(focal=0), "no usable focal length"),
        (DEPTH, camera_info(size=(848, 480)), "camera_info is for 848x480"),
        (DEPTH, camera_info(center=(319.5, 239.5)), "far from the middle of 320x240"),
        (DEPTH, camera_info(size=(640, 480), center=(160, 120)), "far from the middle of 640x480"),
        (DEPTH, camera_info(size=(0, 0), center=(320, 240)), "far from the middle of 320x240"),
        (DEPTH, camera_info(size=(240, 320)), "camera_info is for 240x320"),
        (DEPTH, camera_info(focal=3.6), "focal length 3.6 is not in pixels"),
        (DEPTH, camera_info(center=(160.3, 80.2)), "far from the middle of 320x240"),
        (
            DEPTH,
            camera_info(size=(640, 480), center=(377.3, 238.9)),
            "far from the middle of 640x480",
        ),
        (DEPTH, camera_info(focal=30.0), "focal length 30 is not in pixels"),
        (DEPTH, camera_info(focal=3e5), "is not in pixels"),
        (DEPTH, lens(fy=225.0), "no camera has the focal lengths 300 and 225"),
        (DEPTH, lens(fy=900.0), "no camera has the focal lengths"),
        (DEPTH, lens(skew=160.0), "with a skew of 160"),
        (DEPTH, camera_info(d=[-5, 0, 0, 0, 0]), "no lens has the distortion"),
        (DEPTH, camera_info(d=[40, 0, 0, 0, 0]), "no lens has the distortion"),
        (DEPTH, camera_info(d=[0, 0, 3, 3, 0]), "no lens has the distortion"),
        (DEPTH / 1000, None, "under 0.05 m; set depth_scale"),
        (depth_image(DEPTH, 10**15), None, "stamp both by one clock"),
        (DEPTH, camera_info(frame_id="ir"), "camera_info is in the frame 'ir'"),
        (DEPTH, camera_info(model="omni", d=[1]), "'omni' is not supported"),
    ],
)
def test_what_does_not_fit_is_refused_by_name(depth, info, cause):
    located = locate(depth, result_with(BOX, stamp_ns=MS), info)
    assert cause in located.fault
    assert located.result.objects[0].position is None


@pytest.mark.parametrize(
    ("model", "d"),
    [
        ("plumb_bob", [-0.3, 0.1, 0.002, -0.001, 0]),
        ("rational_polynomial", [0.5, -0.1, 0, 0, 0, 0.8, 0, 0]),
        ("equidistant", [0.02, -0.01, 0, 0]),
    ],
)
def test_distortion_binning_and_a_region_are_undone(model, d):
    at, fields = (1.1, 0.5, 2.0), {"size": (1280, 960), "focal": 700.0, "binning": (2, 2)}
    fields["roi"] = (500, 400, 640, 480)
    info = camera_info(model=model, d=d, **fields)
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    pixel, _ = project(np.array([[at]]), np.zeros(3), np.zeros(3), info.k.reshape(3, 3), info.d)
    x, y = (pixel.ravel() + 0.5 - (500, 400)) / 2
    scene = np.full_like(DEPTH, 2.0), result_with((x - 5, y - 5, x + 5, y + 5))
    assert error_m(*scene, info, truth=at) < 0.001
    assert error_m(*scene, camera_info(d=[], **fields), truth=at) > 0.05


@pytest.mark.parametrize("blank", ["k", "p"])
@pytest.mark.parametrize("rectified", [False, True])
def test_either_matrix_serves_for_one_that_is_blank_and_the_size_may_be_too(blank, rectified):
    info = camera_info()
    getattr(info, blank)[:] = info.width = info.height = 0
    assert error_m(DEPTH, None, info, rectified=rectified) < 0.005


def test_a_rectified_image_goes_by_the_projection():
    info = camera_info(focal=500.0, d=[-0.3, 0, 0, 0, 0], p=camera_info().p)
    assert error_m(DEPTH, None, info, rectified=True) < 0.005 < error_m(DEPTH, None, info)


@pytest.mark.needs_weights
def test_the_motorcycle_is_within_5_percent_in_millimetres_and_in_metres():
    rgb, _, disparity = skimage.data.stereo_motorcycle()
    # The calibration that scikit-image gives for the pair.
    focal, baseline_m, offset_px = 994.978, 0.193001, 31.086
    depth_m = focal * baseline_m / (disparity + offset_px)
    size = rgb.shape[1::-1]
    info = camera_info(size=size, focal=focal, center=(311.193, 254.877))

    def motorcycle(name):
        detector = load_detector(Settings(detector=str(weights.yolo(name)), device="cpu"))
        return next(each for each in detector.detect(rgb) if each.detector_class == "motorcycle")

    boxed, masked = motorcycle("yolo26n.pt"), motorcycle("yolo26n-seg.pt")
    mask = cv2.fillPoly(np.zeros(depth_m.shape, np.uint8), [np.int32(masked.outline)], 1)
    truth_m = np.median(depth_m[(mask > 0) & np.isfinite(disparity)])
    for found in (boxed, masked):
        result = result_with(found.box, size=size, outline=found.outline)
        in_mm, in_m = (
            position(depth_image(depth_m, 0, encoding), result, info)
            for encoding in ("16UC1", "32FC1")
        )
        print(f"truth {truth_m:.4f} m, 16UC1 {in_mm[2]:.4f} m, 32FC1 {in_m[2]:.4f} m")
        assert in_m[2] == pytest.approx(truth_m, rel=0.05)
        assert in_mm == pytest.approx(in_m, abs=0.001)
