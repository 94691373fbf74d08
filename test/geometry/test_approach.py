import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import rgbd, room

from zsoc_ros.core.frames import Geometry
from zsoc_ros.geometry.approach import Costmap, Lookout, NoApproachError, WithoutCostmap
from zsoc_ros.geometry.cameras import Camera

MUG, SIZE = (3.0, 0.0, 0.5), (0.1, 0.1, 0.1)
CELL_M = 0.05


def lookout(robot, blocks=None):
    depth_m = None if blocks is None else room.render(blocks, robot)[1]
    geometry = Geometry(depth_m, Camera(room.INTRINSICS), room.camera_pose(*robot))
    return Lookout(geometry, (rgbd.WIDTH, rgbd.HEIGHT))


def by_views(*views):
    return WithoutCostmap().approach(MUG, SIZE, views, 1.0, (0, 0, 0))


def test_a_place_that_the_camera_was_at_is_preferred():
    views = lookout((0, 0, 0), []), lookout((3, 1.3, -math.pi / 2))
    assert by_views(*views) == pytest.approx((3, 1.2, -math.pi / 2))


def test_from_afar_it_goes_only_as_near_as_the_depth_shows_the_way_clear():
    assert by_views(lookout((0, 0, 0), [])) == pytest.approx((2, 0, 0))
    low_table = room.Block((2.5, 0, 0.15), (1.6, 1, 0.3))
    assert by_views(lookout((0, 0, 0), [low_table])) == pytest.approx((1.4, 0, 0), abs=0.02)
    assert by_views(lookout((0, 0, 0))) == pytest.approx((0.1, 0, 0))


def test_a_camera_straight_above_has_no_side():
    with pytest.raises(NoApproachError, match="straight above"):
        by_views(lookout((2.9, 0, 0)))


def grid(*rectangles, fill=0):
    """From -1 to 7 along x, and -4 to 4 along y. Each rectangle is x0, y0, x1, y1 and a cost."""
    costs = np.full((160, 160), fill, np.int8)
    for *corners, cost in rectangles:
        x0, y0, x1, y1 = np.round(np.add(corners, (1, 4, 1, 4)) / CELL_M).astype(int)
        costs[y0:y1, x0:x1] = cost
    return Costmap(costs, CELL_M, (-1, -4, 0))


def by_costmap(costmap, standoff_m=1.0, robot=(0, 0, 0)):
    return costmap.approach(MUG, SIZE, [lookout((0, 0, 0))], standoff_m, robot)


def test_in_the_open_it_is_at_the_standoff_on_the_cameras_side():
    assert by_costmap(grid()) == pytest.approx((2, 0, 0), abs=0.12)


def test_at_a_long_table_it_goes_round_to_the_near_edge():
    x, y, yaw = by_costmap(grid((1.2, -0.5, 4.5, 0.5, 100)))
    assert abs(y) >= 0.8
    assert math.dist((x, y), MUG[:2]) < 1.3
    assert yaw == pytest.approx(math.atan2(-y, 3 - x))


def test_it_is_not_behind_the_wall_at_which_the_object_stands():
    counter, wall = (1.5, -1.5, 3.2, 1.5, 100), (3.2, -3, 3.3, 3, 100)
    x, y, _ = by_costmap(grid(counter, wall))
    assert x < 3.2
    assert math.dist((x, y), MUG[:2]) == pytest.approx(1.8, abs=0.1)


def test_it_is_on_the_robots_side_of_a_barrier():
    costmap = grid((1.5, -4, 1.6, 4, 100))
    assert by_costmap(costmap).x == pytest.approx(1.2, abs=0.06)
    assert by_costmap(costmap, robot=(5, 0, 0)).x == pytest.approx(2, abs=0.06)


def test_an_inflated_costmap_sets_the_clearance_itself():
    costmap = grid((2.5, -4, 7, 4, 99), (2.6, -4, 7, 4, 100))
    assert by_costmap(costmap, standoff_m=0.1).x == pytest.approx(2.475)


def test_a_turned_grid_gives_the_same():
    straight = grid((1.5, -4, 1.6, 4, 100))
    turned = Costmap(np.rot90(straight.costs), CELL_M, (7, -4, math.pi / 2))
    assert by_costmap(turned)[0] == pytest.approx(by_costmap(straight)[0])


@pytest.mark.parametrize(
    ("costmap", "robot", "cause"),
    [
        (grid(fill=-1), (0, 0, 0), "the robot is not in"),
        (grid(), (40, 0, 0), "the robot is not in"),
        (grid((-1, -4, 0, -3, 0), fill=-1), (-0.5, -3.5, 0), "no free space near it"),
        (grid((-1, 2, 7, 2.1, 100)), (3, 3, 0), "has a view of it"),
    ],
)
def test_when_there_is_none_it_says_why(costmap, robot, cause):
    with pytest.raises(NoApproachError, match=cause):
        by_costmap(costmap, robot=robot)


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.floats(1, 5), st.floats(-2, 2), st.sampled_from([100, -1])), max_size=8)
)
def test_a_pose_is_always_in_known_space_and_clear_of_obstacles(squares):
    costmap = grid(*((x, y, x + 0.6, y + 0.6, cost) for x, y, cost in squares))
    x, y, _ = by_costmap(costmap)
    assert costmap.costs[int((y + 4) / CELL_M), int((x + 1) / CELL_M)] == 0
    obstacles = (np.argwhere(costmap.costs == 100)[:, ::-1] + 0.5) * CELL_M - (1, 4)
    assert np.linalg.norm(obstacles - (x, y), axis=1).min(initial=9) >= 0.3
