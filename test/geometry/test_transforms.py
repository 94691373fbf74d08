import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from zsoc_ros import ZsocError
from zsoc_ros.geometry.transforms import LATEST, Transform, TransformTree, UnknownTransformError

S = 10**9
STILL = (0, 0, 0, 1)


def along_x(*points):
    tree = TransformTree()
    for time_s, x in points:
        tree.add("map", "base", round(time_s * S), Transform((x, 0, 0), STILL))
    return tree


@pytest.mark.parametrize("seed", range(6))
def test_it_agrees_with_scipy_between_stamps_and_across_branches(seed):
    random = np.random.default_rng(seed)
    turns = Rotation.from_quat(random.normal(size=(4, 4)))
    shifts = random.normal(size=(4, 3))
    links = [("odom", "base", S), ("odom", "base", 2 * S), ("base", "camera", None)]
    tree = TransformTree()
    for link, shift, turn in zip([*links, ("odom", "dock", None)], shifts, turns, strict=True):
        tree.add(*link, Transform(tuple(shift), tuple(turn.as_quat())))
    point = random.normal(size=3)
    in_base = turns[2].apply(point) + shifts[2]
    in_odom = Slerp([1, 2], turns[:2])(1.3).apply(in_base) + 0.7 * shifts[0] + 0.3 * shifts[1]
    in_dock = turns[3].inv().apply(in_odom - shifts[3])
    assert (tree.lookup("dock", "camera", 13 * S // 10) @ [*point, 1])[:3] == pytest.approx(in_dock)


def test_messages_may_come_out_of_order_and_twice():
    tree = along_x((1, 10), (3, 30), (2, 0), (2, 40))
    assert [tree.lookup("map", "base", n * S // 2)[0, 3] for n in (2, 3, 6)] == [10, 25, 30]


@pytest.mark.parametrize(
    ("target", "time_s", "cause"),
    [
        ("map", 4, "'map' to 'base' ends 2.00 s before the image"),
        ("map", 0.5, "starts 0.50 s after"),
        ("mapp", 1, "'mapp' is not in tf; did you mean 'map'"),
        ("island", 1, "separate trees"),
    ],
)
def test_what_is_unknown_is_refused_with_both_frames(target, time_s, cause):
    tree = along_x((1, 0), (2, 1))
    tree.add("island", "palm", None, Transform((0, 0, 0), STILL))
    with pytest.raises(UnknownTransformError, match=f"from 'base' to '{target}': .*{cause}"):
        tree.lookup(target, "base", round(time_s * S))


def x_at(tree, time_s):
    return tree.lookup("map", "base", round(time_s * S))[0, 3]


@pytest.mark.parametrize("late_s", [93, 50, 0])
def test_a_late_transform_leaves_the_history(late_s):
    assert x_at(along_x((99, 0), (100, 10), (late_s, 7), (late_s, 7)), 99.5) == 5


def test_a_stamp_of_zero_takes_the_latest_time_that_all_links_share():
    tree = along_x((1, 10), (3, 30))
    tree.add("base", "arm", S, Transform((100, 0, 0), STILL))
    tree.add("base", "arm", 2 * S, Transform((200, 0, 0), STILL))
    tree.add("arm", "camera", None, Transform((1000, 0, 0), STILL))
    assert tree.lookup("map", "camera", LATEST)[0, 3] == 1220


def test_a_change_of_parent_keeps_the_past_and_is_not_interpolated():
    tree = along_x((1, 10), (2, 20))
    tree.add("map", "lift", None, Transform((100, 0, 0), STILL))
    tree.add("lift", "base", 3 * S, Transform((1, 0, 0), STILL))
    assert [x_at(tree, time_s) for time_s in (1.5, 2.5, 3, 0)] == [15, 20, 101, 101]


def test_a_restart_keeps_only_the_new_run_and_what_is_static():
    tree = along_x((1, 10), (1.5, 15), (5, 50), (1.1, 0), (1.9, 8))
    tree.add("base", "camera", None, Transform((0, 0, 0), STILL))
    for _ in range(2):
        tree.restart(S)
        assert tree.lookup("map", "camera", 3 * S // 2)[0, 3] == pytest.approx(4)


def test_one_stamp_from_the_far_future_does_not_block_the_rest_for_ever():
    assert x_at(along_x((10**6, 0), *((time_s, time_s) for time_s in range(1, 7))), 2.5) == 2.5


def test_old_age_and_a_long_gap_leave_no_transform():
    for later_s, cause in ((range(6, 92), "starts 24.00 s after"), ([30], "has a gap of 29 s")):
        with pytest.raises(UnknownTransformError, match=cause):
            x_at(along_x((1, 0), *((time_s, 1) for time_s in later_s)), 5)


def test_a_transform_that_was_ignored_is_named():
    tree = TransformTree()
    tree.add("map", "base", S, Transform((1, 0, 0), (0, 0, 0, 0)))
    with pytest.raises(UnknownTransformError, match="'base' has a NaN or no unit quaternion"):
        x_at(tree, 1)


def test_broken_transforms_are_ignored_and_a_loop_ends():
    tree = along_x((1, 7))
    tree.add("map", "base", S, Transform((np.nan, 0, 0), STILL))
    tree.add("map", "base", S, Transform((1, 0, 0), (0, 0, 0, 0)))
    assert tree.lookup("map", "base", S)[0, 3] == 7
    tree.add("base", "map", None, Transform((0, 0, 0), STILL))
    with pytest.raises(UnknownTransformError):
        tree.lookup("odom", "base", S)


TICKS = np.arange(1, 5, 0.05)


def camera_x(tree, time_s=3.01):
    return tree.camera_pose("map", "base", round(time_s * S))[0, 3]


def driving(speed=0.5, ticks=TICKS):
    return [(time_s, speed * time_s) for time_s in ticks]


@pytest.mark.parametrize(
    ("second", "apart_m"),
    [(TICKS + 0.025, 2), (TICKS + 0.001, 0.3), (TICKS, 2), (TICKS[::20] + 0.02, 1)],
    ids=["in turn", "close", "same stamps", "seldom"],
)
def test_a_second_publisher_is_refused(second, apart_m):
    others = [(time_s, x + apart_m) for time_s, x in driving(ticks=second)]
    with pytest.raises(ZsocError, match=r"'map' to 'base' leaps to and fro by \d.\d m; two nodes"):
        camera_x(along_x(*sorted(driving() + others)))


def test_one_that_differs_in_heading_or_parent_or_is_static_is_refused():
    turned, adopted, static = (along_x(*driving()) for _ in range(3))
    quaternion = tuple(Rotation.from_euler("z", 0.3).as_quat())
    for time_s, x in driving(ticks=TICKS + 0.02):
        turned.add("map", "base", round(time_s * S), Transform((x, 0, 0), quaternion))
        adopted.add("odom", "base", round(time_s * S), Transform((x, 0, 0), STILL))
    static.add("map", "base", None, Transform((0, 0, 0), STILL))
    for tree, cause in (
        (turned, "leaps to and fro"),
        (adopted, "the parent of 'base' changes to and fro"),
        (static, "/tf and /tf_static disagree"),
    ):
        with pytest.raises(ZsocError, match=cause):
            camera_x(tree)
    assert camera_x(static, 60) == 0


def test_a_jump_of_the_map_gives_the_pose_on_one_side_and_never_one_between():
    tree = along_x(*((time_s, 2.0 * (time_s > 3.01)) for time_s in TICKS))
    assert [camera_x(tree, time_s) for time_s in (2.9, 3.02, 3.04, 3.1)] == [0, 0, 2, 2]


def test_a_fast_vehicle_with_uneven_stamps_does_not_leap():
    jitter_s = np.random.default_rng(0).uniform(-0.005, 0.005, len(TICKS))
    tree = along_x(*zip(TICKS + jitter_s, 30 * TICKS, strict=True))
    assert camera_x(tree) == pytest.approx(90.3, abs=0.2)


def test_small_corrections_far_from_the_origin_of_odom_do_not_leap():
    tree, far = TransformTree(), np.array([80.0, 0, 0])
    tree.add("odom", "base", None, Transform(tuple(far), STILL))
    for step, time_s in enumerate(TICKS):
        turn = Rotation.from_euler("z", 0.015 * (-1) ** (step // 5))
        correction = Transform(tuple(far - turn.apply(far)), tuple(turn.as_quat()))
        tree.add("map", "odom", round(time_s * S), correction)
    assert camera_x(tree) == pytest.approx(80, abs=0.01)


def test_two_static_publishers_are_refused_but_a_later_word_counts():
    tree = TransformTree()
    for heard_s, x in ((1, 0), (1.1, 2)):
        tree.add("map", "base", None, Transform((x, 0, 0), STILL), round(heard_s * S))
    with pytest.raises(ZsocError, match="two messages on /tf_static disagree on 'map' to 'base'"):
        camera_x(tree)
    tree.add("map", "base", None, Transform((3, 0, 0), STILL), 60 * S)
    assert camera_x(tree) == 3


def test_a_slow_localiser_is_not_interpolated_across_a_jump_and_two_of_them_are_refused():
    one, two = TransformTree(), TransformTree()
    for time_s in range(1, 7):
        one.add("map", "odom", time_s * S, Transform((2.0 * (time_s > 3), 0, 0), STILL))
        two.add("map", "odom", time_s * S, Transform((2.0 * (time_s % 2), 0, 0), STILL))
    assert [one.camera_pose("map", "odom", round(it * S))[0, 3] for it in (3.4, 3.6)] == [0, 2]
    with pytest.raises(ZsocError, match="leaps to and fro"):
        two.camera_pose("map", "odom", round(3.4 * S))


def test_a_head_that_pans_in_coarse_steps_keeps_its_pose():
    tree = TransformTree()
    for time_s in np.arange(1, 9, 0.02):
        turn = Rotation.from_euler("z", 0.8 * np.sin(1.5 * np.floor(10 * time_s) / 10))
        tree.add("map", "base", round(time_s * S), Transform((1, 0, 0), tuple(turn.as_quat())))
    assert [camera_x(tree, it) for it in np.linspace(2, 8, 18)] == pytest.approx([1] * 18)
