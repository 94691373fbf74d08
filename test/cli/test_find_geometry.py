"""`zsoc find` on bags whose drivers break the conventions: the true position, or none and why."""

import json

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import rgbd
from support.bags import EPOCH_NS, STEP_NS, image, write_bag
from support.fakes import UprightDetector, fake_finder, on_a_floor, scene
from support.rgbd import camera_info, depth_image, transforms

LEVEL = Rotation.identity()
AT = (0.6, -0.2, 2.0)
IN_BASE = pytest.approx((2.1, -0.6, 0.7), abs=0.012)
RGB, DEPTH_M = rgbd.view(AT, radius_m=0.08)
IMAGE, INFO = "/camera/color/image", "/camera/color/camera_info"
DEPTH, DEPTH_INFO = "/camera/depth/image", "/camera/depth/camera_info"
T = EPOCH_NS


def link(parent, child, shift=(0, 0, 0), turn=LEVEL):
    return "/tf_static", T + 10**8, transforms(0, parent, child, shift, turn)


def mount(frame="camera", turn=rgbd.MOUNT):
    return link("base_link", frame, rgbd.MOUNT_AT, turn)


def shot(frame="camera", stamp_ns=T, time_ns=T, depth=None, info=None, rgb=RGB):
    return [
        (IMAGE, time_ns, image(rgb, stamp_ns, frame)),
        (DEPTH, time_ns + 1000, depth or depth_image(DEPTH_M, stamp_ns, frame_id=frame)),
        (INFO, time_ns + 2000, info or camera_info(stamp_ns, frame_id=frame)),
    ]


@pytest.fixture
def find(zsoc, monkeypatch, tmp_path):
    """Returns each frame's first object, and the warnings."""

    def run(entries, *flags, depth=DEPTH, detector=None):
        def finder(settings):
            return fake_finder(detector=detector, image_rotation=settings.image_rotation)

        monkeypatch.setattr("zsoc_ros.perception.finder.Finder", finder)
        path = tmp_path / f"run{len(list(tmp_path.glob('run*')))}"
        write_bag(path, sorted(entries, key=lambda entry: entry[1]))
        flags = [*flags, *(["--depth-topic", depth] if depth else ["--no-track"])]
        status, output, log = zsoc(
            "find", path, "--json", "--target", "mug", "--negatives", "apple", *flags
        )
        assert status == 0, log
        firsts = [(json.loads(line)["objects"] or [{}])[0] for line in output.splitlines()]
        warnings = [line for line in log.splitlines() if str(path) in line and "WARN" in line]
        return [it.get("position" if depth else "box") for it in firsts], " ".join(warnings)

    return run


TO_BASE = "--target-frame", "base_link"


def test_a_simulators_link_frame(find):
    entries = [*shot("camera_link"), mount("camera_link", LEVEL)]
    places, warning = find(entries, *TO_BASE)
    assert places == [IN_BASE]
    assert "'camera_link' is no optical frame" in warning
    assert find(entries)[0] == [pytest.approx((2.0, -0.6, 0.2), abs=0.01)]


def test_depth_and_camera_info_may_name_the_link_of_the_images_optical_frame(find):
    others = {
        "depth": depth_image(DEPTH_M, T, frame_id="head"),
        "info": camera_info(frame_id="head"),
    }
    tf = [mount("head", LEVEL), link("head", "camera", turn=rgbd.MOUNT)]
    assert find([*shot(**others), *tf], *TO_BASE) == ([IN_BASE], "")


def test_depth_may_name_another_frame_that_tf_has_in_the_same_place(find):
    entries = [*shot(depth=depth_image(DEPTH_M, T, frame_id="ir")), link("camera", "ir"), mount()]
    assert find(entries, *TO_BASE) == ([IN_BASE], "")


def test_messages_with_no_frame_or_a_slash_before_it(find):
    entries = shot("", info=camera_info(frame_id="/camera"))
    assert find([*entries, mount()], *TO_BASE) == ([IN_BASE], "")
    places, warning = find([*shot(""), mount()], *TO_BASE)
    assert places == [None]
    assert "names no frame" in warning


def other_lens(frame, shift=(0, 0, 0), turn=LEVEL, focal=190.0):
    _, depth_m = rgbd.view(turn.inv().apply(np.subtract(AT, shift)), radius_m=0.08, focal=focal)
    depth = depth_image(rgbd.spoilt(depth_m), T, frame_id=frame)
    return [*shot(depth=depth), (DEPTH_INFO, T + 10**9, camera_info(frame_id=frame, focal=focal))]


def test_depth_through_another_lens_is_registered(find):
    assert find(other_lens("camera")) == ([pytest.approx(AT, abs=0.03)], "")


@pytest.mark.parametrize("focal", [190.0, rgbd.FOCAL])
def test_depth_from_another_place_is_registered(find, focal):
    pose = (0.2, 0.05, -0.1), Rotation.from_euler("yz", (4, 90), degrees=True)
    entries = [*other_lens("ir", *pose, focal), link("camera", "ir", *pose)]
    assert find(entries) == ([pytest.approx(AT, abs=0.03)], "")


def test_rectified_depth_is_registered_to_a_distorted_image(find):
    info, at = camera_info(d=[-0.4, 0, 0, 0, 0]), (0.9, 0.5, 2.0)
    pixel = cv2.projectPoints(
        np.array([at]), np.zeros(3), np.zeros(3), info.k.reshape(3, 3), info.d
    )
    x, y = np.ceil(pixel[0].ravel()).astype(int)
    rgb = scene(("mug", (x - 5, y - 5, x + 5, y + 5)), width=320, height=240)
    (picture, depth, own), rect = shot(rgb=rgb, info=info), f"{DEPTH}_rect"
    depth = rect, T, depth_image(rgbd.view(at, radius_m=0.05)[1], T)
    places, _ = find([picture, depth, own, (DEPTH_INFO, T, info)], depth=rect)
    assert places == [pytest.approx(at, abs=0.01)]


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        (other_lens("ir"), "not aligned to the image, and tf has no transform from its frame 'ir'"),
        (
            [*other_lens("ir")[:3], link("camera", "ir", (0.05, 0, 0))],
            "publish the depth's camera_info",
        ),
        (
            [*other_lens("ir"), link("camera", "ir", turn=Rotation.from_euler("y", np.pi))],
            "no depth lies in the image's view",
        ),
        (shot(depth=depth_image(0 * DEPTH_M, T)), "the depth is empty"),
        (shot(depth=depth_image(DEPTH_M, T, unit_m=1)), "under 0.05 m; set depth_scale"),
        (shot(depth=depth_image(DEPTH_M + 35, T)), "over 30 m; set depth_scale"),
        (shot(depth=depth_image(10**6 * DEPTH_M, T, "32FC1")), "over 200 m; set depth_scale"),
    ],
)
def test_what_the_data_does_not_settle_gives_no_position_and_the_cause(find, entries, cause):
    places, warning = find(entries)
    assert places == [None]
    assert cause in warning


def test_aligned_depth_beside_the_sensors_own_camera_info(find):
    entries = [*shot(), (DEPTH_INFO, T, camera_info(frame_id="ir", focal=190.0))]
    places, warning = find(entries)
    assert places == [pytest.approx(AT, abs=0.01)]
    assert "taken to be aligned" in warning


def test_float_depth_in_other_units(find):
    in_mm, in_cm = (shot(depth=depth_image(it * DEPTH_M, T, "32FC1")) for it in (1000, 100))
    places, warning = find(in_mm)
    assert places == [pytest.approx(AT, abs=0.01)]
    assert "taken as millimetres" in warning
    for entries in (in_cm, shot(depth=depth_image(DEPTH_M, T, "32FC1"))):
        assert find(entries, "--depth-scale", "0.01") == ([pytest.approx(AT, abs=0.01)], "")


def test_a_simulators_far_sky_is_not_another_unit(find):
    sky = depth_image(np.full_like(DEPTH_M, 1000), T + STEP_NS, "32FC1")
    entries = shot(depth=depth_image(DEPTH_M, T, "32FC1")) + shot("camera", *[T + STEP_NS] * 2, sky)
    assert find(entries)[0] == [pytest.approx(AT, abs=0.01), None]


def test_a_rectified_topic_goes_by_the_projection_and_a_right_camera_by_its_baseline(find):
    info = camera_info(focal=500.0, d=[-0.3, 0, 0, 0, 0], p=camera_info().p)
    info.p[3] = -0.12 * rgbd.FOCAL
    (_, _, picture), depth, _ = shot()
    for side, x in (("mono", 0.6), ("right", 0.72)):
        entries = [(f"/{side}/image_rect", T, picture), (f"/{side}/camera_info", T, info), depth]
        assert find(entries) == ([pytest.approx((x, -0.2, 2.0), abs=0.01)], "")


def test_each_frame_has_its_own_camera_info_through_a_zoom_and_beside_another_cameras(find):
    entries = []
    for step, focal in enumerate((300.0, 200.0, 360.0)):
        time_ns, (rgb, depth_m) = T + step * STEP_NS, rgbd.view(AT, focal=focal)
        depth, info = depth_image(depth_m, time_ns), camera_info(time_ns, focal=focal)
        entries += shot("camera", time_ns, time_ns, depth, info, rgb)
        entries.append((INFO, time_ns + 3000, camera_info(time_ns, frame_id="rear", focal=99.0)))
    assert find(entries) == ([pytest.approx(AT, abs=0.01)] * 3, "")


def approaching(image_stamp, depth_stamp, tf_stamp, depth_count=8):
    """The robot drives at a mug for eight frames. Each stamp is a function of the true time."""
    entries = [mount()]
    for step in range(8):
        time_ns, pose = T + step * 2 * STEP_NS, (0.1 * step, 0, 0)
        rgb, depth_m = rgbd.view(rgbd.seen_from((3.0, 0.3, 0.5), *pose))
        depth = depth_image(depth_m, depth_stamp(time_ns))
        taken = shot("camera", image_stamp(time_ns), time_ns, depth, rgb=rgb)
        entries += [it for it in taken if it[0] != DEPTH or step < depth_count]
        entries.append(("/tf", time_ns - 500, rgbd.robot_at(tf_stamp(time_ns), *pose)))
    return entries


def true(time_ns):
    return time_ns


def zero(_time_ns):
    return 0


def frozen(_time_ns):
    return T


@pytest.mark.parametrize(
    "stamps",
    [
        (zero, zero, zero),
        (zero, zero, true),
        (frozen, frozen, true),
        (true, zero, true),
        (zero, true, true),
    ],
)
def test_stamps_that_say_nothing_give_way_to_arrivals_and_never_to_an_old_depth(find, stamps):
    places, warning = find(approaching(*stamps, depth_count=6), "--target-frame", "map")
    assert places == [pytest.approx((3.0, 0.3, 0.5), abs=0.01)] * 6 + [None] * 2
    assert "paired by arrival" in warning


def test_a_depth_whose_stamp_has_stopped_is_old(find):
    entries = approaching(true, lambda time_ns: min(time_ns, T + 2 * STEP_NS), true)
    places, warning = find(entries, "--target-frame", "map")
    assert places == [pytest.approx((3.0, 0.3, 0.5), abs=0.01)] * 2 + [None] * 6
    assert "older than the image" in warning


def test_a_simulator_that_starts_at_zero_is_not_warned_of(find):
    entries = approaching(*[lambda time_ns: time_ns - T] * 3)
    assert find(entries, "--target-frame", "map") == (
        [pytest.approx((3, 0.3, 0.5), abs=0.01)] * 8,
        "",
    )


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_turned_camera_gives_the_same_finds_in_its_own_pixels(find, degrees):
    rgb = np.rot90(on_a_floor(scene(("mug", (10, 20, 40, 60)))), degrees // 90)
    frames = [(IMAGE, T + step * 10**9, image(rgb, T + step * 10**9)) for step in range(3)]
    found = [list(rgbd.box_of(rgb * (rgb > 127)))]

    def boxes(entries, *flags):
        return find(entries, *flags, depth=None, detector=UprightDetector())[0]

    tf = mount(turn=rgbd.rolled(degrees))
    assert boxes(frames) == boxes([*frames, tf], "--image-rotation", "0") == [None] * 3
    assert boxes([*frames, tf]) == boxes(frames, "--image-rotation", degrees) == found * 3
    assert boxes([*frames, tf], "--start", "1", "--end", "1") == found
