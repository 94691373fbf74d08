"""The choice of the next place, on a grid and with no camera."""

import math

import numpy as np
import pytest

from zsoc_ros.geometry.field_of_view import FieldOfView
from zsoc_ros.geometry.free_space import Footprint, FreeSpace, at
from zsoc_ros.search.places import Coverage, Floor, Seen

CELL_M, ROBOT = 0.05, (6.0, 2.0)
CAMERA = FieldOfView(1.1, 0.0, 0.0, math.radians(35), math.radians(-36), math.radians(6), 600.0)
LEFT, RIGHT = (1.5, 1.5, 2.5, 2.5), (9.5, 1.5, 10.5, 2.5)
WALLS = (0, 0, 12, 0.1), (0, 3.9, 12, 4), (0, 0, 0.1, 4), (11.9, 0, 12, 4)


def space(*boxes, origin=(0, 0, 0)):
    costs = np.zeros((80, 240), np.int8)
    for x0, y0, x1, y1 in np.divide([*WALLS, *boxes], CELL_M).round().astype(int):
        costs[y0:y1, x0:x1] = 100
    return FreeSpace.of_costmap(costs, CELL_M, origin, Footprint(0.3))


def seen(box, z, range_m=9.0, trust=1.0):
    x0, y0, x1, y1 = box
    xy = np.mgrid[x0 + 0.02 : x1 : 0.05, y0 + 0.02 : y1 : 0.05].reshape(2, -1).T
    return Seen(np.c_[xy, np.full(len(xy), z)], np.full(len(xy), range_m), trust)


def hall(*views, camera=CAMERA, boxes=()):
    """Its floor has been seen well, and its two tables from afar."""
    known = [seen((0, 0, 1.5, 4), 0, 1), seen((2.5, 0, 9.5, 4), 0, 1), seen((10.5, 0, 12, 4), 0, 1)]
    known += [seen((0, 0, 12, 1.5), 0, 1), seen((0, 2.5, 12, 4), 0, 1)]
    known += [*(seen(it, 1.2, 1) for it in WALLS), seen(LEFT, 0.7), seen(RIGHT, 0.7)]
    return Coverage(Floor(space(LEFT, RIGHT, *boxes), ROBOT), camera, 0.1, [*known, *views])


def faces(pose, box, turned=0.0):
    middle = np.add(box[:2], box[2:]) / 2
    bearing = math.atan2(middle[1] - pose.y, middle[0] - pose.x)
    is_ahead = abs(math.remainder(bearing - pose.yaw - turned, math.tau)) < CAMERA.half_width
    return is_ahead and math.dist(middle, pose[:2]) < 2


@pytest.mark.parametrize(("known", "other"), [(LEFT, RIGHT), (RIGHT, LEFT)])
def test_it_goes_to_what_was_seen_least_well_or_longest_ago(known, other):
    assert faces(hall(seen(known, 0.7, 1)).next_place().pose, other)
    assert faces(hall(seen(known, 0.7, 1, 0.7), seen(other, 0.7, 1, 0.1)).next_place().pose, other)


def test_it_finishes_a_room_before_it_drives_to_a_more_promising_one():
    near, far = (3.5, 1.75, 4, 2.25), (10, 1.25, 10.75, 2.75)
    floors = (0, 0, 3.5, 4), (4, 0, 10, 4), (10.75, 0, 12, 4), (0, 0, 12, 1.25), (0, 2.75, 12, 4)
    views = [seen(it, 0, 1) for it in floors] + [seen(it, 1.2, 1) for it in WALLS]
    floor = Floor(space(near, far), (2.0, 2.0))
    coverage = Coverage(floor, CAMERA, 0.1, [*views, seen(near, 0.7), seen(far, 0.7)])
    assert faces(coverage.next_place().pose, near)


def test_it_passes_over_what_is_higher_than_the_camera():
    coverage = hall(seen(LEFT, 1.2), seen(RIGHT, 0.7, 1))
    assert coverage.next_place() is None


def test_a_camera_that_looks_sideways_is_turned_to_the_place():
    pose, _ = hall(seen(LEFT, 0.7, 1), camera=CAMERA._replace(yaw=math.pi / 2)).next_place()
    assert faces(pose, RIGHT, math.pi / 2)


def test_it_keeps_to_a_room():
    for box, end_x in ((LEFT, 0), (RIGHT, 12)):
        (coverage := hall()).keep_to(np.array([(6, 0), (end_x, 0), (end_x, 4), (6, 4)]))
        assert faces(coverage.next_place().pose, box)


def test_it_never_chooses_a_place_behind_a_shut_door():
    assert hall(seen(LEFT, 0.7, 1), boxes=[(7, 0, 7.1, 4)]).next_place() is None


@pytest.mark.parametrize("origin", [(0, 0, 0), (-30, 7, 2.0)])
def test_with_no_views_it_looks_at_each_table_from_free_space_and_then_ends(origin):
    grid, poses = space(LEFT, RIGHT, origin=origin), []
    coverage = Coverage(Floor(grid, grid.in_metres(np.divide(ROBOT, CELL_M))), CAMERA, 0.1, [])
    while place := coverage.next_place():
        coverage.strike_off(place.pose)
        x, y = (cell := grid.in_cells(place.pose)) * CELL_M
        poses.append(place.pose._replace(x=x, y=y, yaw=place.pose.yaw - origin[2]))
        assert at(grid.clearance_m, cell) >= 0.3
        assert len(poses) < 60
    assert all(any(faces(it, box) for it in poses) for box in (LEFT, RIGHT))


def test_a_way_goes_round_a_wall():
    floor = Floor(space((7, 0, 7.1, 3)), (6, 1))
    assert floor.path_m((4, 1)) == pytest.approx(2, abs=0.3)
    assert 5 < floor.path_m((8, 1)) < 6.5


def test_it_stands_on_no_flat_thing_that_the_memory_knows():
    x, y, _ = hall().next_place().pose
    coverage = hall()
    coverage.keep_off(np.array([(x, y, 0.01), (50, 50, 0.01)]))
    assert math.dist(coverage.next_place().pose[:2], (x, y)) > 0.4


def test_it_looks_first_where_small_things_have_stood():
    for box in (LEFT, RIGHT):
        (coverage := hall()).favour(np.array([(box[0] + 0.5, 2.0, 0.75)]))
        assert faces(coverage.next_place().pose, box)


def test_a_tall_shelf_with_two_things_comes_before_a_table_with_one():
    coverage = hall(seen(LEFT, 1.2), seen(RIGHT, 0.7, 1, 0.4))
    coverage.favour(np.array([(2.3, 1.8, 0.8), (2.3, 2.2, 0.8), (9.8, 2.0, 0.75)]))
    assert faces(coverage.next_place().pose, LEFT)


def test_a_thing_in_a_tall_shelf_shows_that_the_shelf_is_worth_a_look():
    coverage = hall(seen(LEFT, 1.2), seen(RIGHT, 0.7, 1))
    coverage.favour(np.array([(2.3, 2.0, 0.8), (6.0, 1.0, 0.02)]))
    assert faces(coverage.next_place().pose, LEFT)
