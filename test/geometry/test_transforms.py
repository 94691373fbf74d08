import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from zsoc_ros.geometry.transforms import Transform, TransformTree, UnknownTransformError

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
        ("map", 0, "starts 1.00 s after"),
        ("mapp", 1, "'mapp' is not in tf; did you mean 'map'"),
        ("island", 1, "separate trees"),
    ],
)
def test_what_is_unknown_is_refused_with_both_frames(target, time_s, cause):
    tree = along_x((1, 0), (2, 1))
    tree.add("island", "palm", None, Transform((0, 0, 0), STILL))
    with pytest.raises(UnknownTransformError, match=f"from 'base' to '{target}': .*{cause}"):
        tree.lookup(target, "base", time_s * S)


def test_a_restart_and_old_age_forget_transforms():
    for tree, time_s in ((along_x((50, 5), (1, 0)), 20), (along_x((1, 0), (90, 1), (91, 1)), 1)):
        with pytest.raises(UnknownTransformError):
            tree.lookup("map", "base", time_s * S)


def test_broken_transforms_are_ignored_and_a_loop_ends():
    tree = along_x((1, 7))
    tree.add("map", "base", S, Transform((np.nan, 0, 0), STILL))
    tree.add("map", "base", S, Transform((1, 0, 0), (0, 0, 0, 0)))
    assert tree.lookup("map", "base", S)[0, 3] == 7
    tree.add("base", "map", None, Transform((0, 0, 0), STILL))
    with pytest.raises(UnknownTransformError):
        tree.lookup("odom", "base", S)
