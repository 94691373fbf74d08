"""A pose lies in space that is known to be free for the robot, and is connected to it."""

import copy
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation
from support import rgbd, room
from support.room import Block

from zsoc_ros.core.frames import Base, Geometry
from zsoc_ros.geometry.approach import NoApproachError, Planner, Sought
from zsoc_ros.geometry.cameras import Camera
from zsoc_ros.geometry.free_space import Footprint, FreeSpace
from zsoc_ros.geometry.seen_floor import DepthView

MUG, SIZE = (3.0, 0.0, 0.5), (0.1, 0.1, 0.1)
CELL_M, RADIUS_M = 0.05, 0.35
ROUND = Footprint(RADIUS_M)
START = -1, 0, 0
SMALL = Block((0, 0, 1.3), (6.1, 6, 2.6))
CRATE = Block((2.3, 0, 0.15), (1.2, 6, 0.3))


def view(blocks=(), robot=START, *, floor_z=0.0, spoil=lambda it: it, walls=room.WALLS):
    pose = room.camera_pose(*robot)
    pose[2, 3] += floor_z
    depth_m = spoil(room.render(blocks, robot, walls)[1])
    return DepthView(Geometry(depth_m, Camera(room.INTRINSICS), pose), (rgbd.WIDTH, rgbd.HEIGHT))


def by_views(*views, base=None, floor_z=0.0, **planner):
    views = [copy.copy(it) for it in views]
    for each in views:
        each.base = base or None
    sought = Sought((*MUG[:2], MUG[2] + floor_z), SIZE, np.array([it.pose[:3, 3] for it in views]))
    return Planner(ROUND, **planner).approach(sought, 1.0, (0, 0, 0), views)


def seen(blocks, eye_m, down_degrees=0, walls=room.WALLS):
    """From over the origin, along x."""
    pose = np.eye(4)
    pose[:3, :3] = (Rotation.from_euler("y", down_degrees, degrees=True) * rgbd.MOUNT).as_matrix()
    pose[2, 3] = eye_m
    geometry = Geometry(room.depth_from(blocks, pose, walls), Camera(room.INTRINSICS), pose)
    return DepthView(geometry, (rgbd.WIDTH, rgbd.HEIGHT))


def base_under(camera, z=0.0, *, is_on_floor=False, behind_m=rgbd.MOUNT_AT[0]):
    place = np.r_[camera.pose[:2, 3] - (behind_m, 0), z, 1]
    return Base((np.linalg.inv(camera.pose) @ place)[:3].tolist(), is_on_floor)


def hall_with(drop_m, edge_x):
    hall = Block((2.0, 0.0, 1.3 - drop_m / 2), (8.02, 7.02, 2.6 + drop_m))
    return hall, Block((edge_x - 2, 0, -drop_m / 2), (4, 7, drop_m))


FOOTPRINT = base_under(view(), is_on_floor=True)


def kept(share):
    return lambda it: np.where(np.random.default_rng(0).random(it.shape) < share, it, np.nan)


def without(region):
    def spoil(depth_m):
        depth_m[region] = np.nan
        return depth_m

    return spoil


@pytest.mark.parametrize("floor_z", [0, -0.6, -0.3, -2, 0.8, 30])
def test_it_goes_as_far_as_the_floor_is_seen_to_be_free_at_whatever_height(floor_z):
    assert by_views(view(floor_z=floor_z), floor_z=floor_z) == pytest.approx((2, 0, 0), abs=0.05)
    assert 1.1 < by_views(view([CRATE], floor_z=floor_z), floor_z=floor_z).x <= 1.7 - RADIUS_M


def test_it_stays_on_the_side_from_which_the_camera_looked():
    x, y, _ = by_views(view([Block((2.1, 0, 0.15), (0.8, 0.8, 0.3))]))
    assert (x <= 1.7 - RADIUS_M, abs(y) < 0.2) == (True, True)


def test_objects_on_one_floor_share_the_work_on_a_view():
    camera = view([CRATE])
    assert by_views(camera) == by_views(camera)
    assert camera.look(0.0, RADIUS_M) is camera.look(0.0, RADIUS_M)


def test_noise_and_pinholes_do_not_stop_it():
    def spoil(depth_m):
        depth_m = rgbd.spoilt(depth_m)
        return np.where(depth_m > 0, depth_m, np.nan)

    assert 0.8 < by_views(view([CRATE], spoil=spoil)).x <= 1.7 - RADIUS_M


@pytest.mark.parametrize(
    "obstacle",
    [
        Block((2.3, 0, 0.06), (1.2, 6, 0.12)),
        Block((2.3, 0, 0.72), (1.2, 6, 0.04)),
        Block((1.72, 0, 0.25), (0.04, 6, 0.03)),
    ],
    ids=["a pallet", "a table top", "a rail"],
)
def test_it_stops_before_what_is_low_or_overhangs(obstacle):
    assert 1 < by_views(view([obstacle])).x <= 1.7 - RADIUS_M


@pytest.mark.parametrize("drop_m", [0.18, 0.6, 3])
def test_it_stops_before_a_drop(drop_m):
    hall, landing = hall_with(drop_m, 1.7)
    camera = view([landing], walls=hall)
    assert 1 < by_views(camera, base=FOOTPRINT).x <= 1.7 - RADIUS_M
    # To any other robot, the landing could as well be a platform before it.
    for base in (None, base_under(camera), base_under(camera, 0.1)):
        assert by_views(camera, base=base).x <= 1.7 - RADIUS_M


@pytest.mark.parametrize("drop_m", [0.15, 0.18, 0.28])
@pytest.mark.parametrize("is_on_floor", [True, False])
def test_the_ground_beyond_a_step_under_the_picture_is_no_floor(drop_m, is_on_floor):
    hall, landing = hall_with(drop_m, 1.0)
    camera = seen([landing], 0.6, walls=hall)
    assert by_views(camera, base=base_under(camera, is_on_floor=is_on_floor)).x < 0.6


def test_a_platform_that_fills_the_view_is_no_floor_to_a_robot_that_knows_its_base():
    camera = view([Block((3, 0, 0.1), (6.6, 7, 0.2))])
    assert by_views(camera, base=base_under(camera))[:2] == pytest.approx(START[:2], abs=0.05)


@pytest.mark.parametrize(
    ("height_m", "eye_m", "base_z"),
    [
        *((0.15, 0.4, 0.15), (0.15, 0.4, 0.3), (0.3, 0.6, 0.5), (0.45, 0.8, 0.5)),
        *((0.15, 0.4, None), (0.3, 0.6, None), (0.55, 1, None)),
    ],
)
@pytest.mark.parametrize("walls", [room.WALLS, SMALL])
def test_a_pallet_or_a_bed_is_no_floor(height_m, eye_m, base_z, walls):
    camera = seen([Block((1.8, 0, height_m / 2), (2.4, 2, height_m))], eye_m, walls=walls)
    assert by_views(camera, base=base_z and base_under(camera, base_z)).x <= 0.6 - RADIUS_M


def test_a_table_that_is_all_the_camera_sees_is_no_floor():
    camera = seen([Block((1.6, 0, 0.72), (2.8, 2.2, 0.04))], 1.2, 35)
    assert by_views(camera)[:2] == pytest.approx((0, 0), abs=0.05)


def test_a_high_base_link_goes_on_once_its_ground_has_been_seen():
    first, second = view(robot=(-1.8, 0, 0)), view(robot=(0, 0, 0))
    assert by_views(first, base=base_under(first, 0.1)).x == pytest.approx(2, abs=0.05)
    assert by_views(second, base=base_under(second, 0.4)).x == pytest.approx(0, abs=0.05)
    assert by_views(first, second, base=base_under(first, 0.4)).x == pytest.approx(2, abs=0.05)


def test_a_camera_on_the_nose_does_not_make_the_ground_before_it_free():
    camera = seen([Block((0.55, 0, 0.72), (0.9, 1.6, 0.05))], 1.2, walls=SMALL)
    base = base_under(camera, behind_m=0.25)
    assert by_views(camera, base=base).x == pytest.approx(-0.25, abs=0.03)


def test_without_a_base_the_unseen_ground_behind_the_camera_is_not_taken_for_free():
    camera = seen([Block((-0.5, 0, 1), (0.2, 3, 2))], 1.2, 30, walls=SMALL)
    assert by_views(camera)[:2] == pytest.approx((0, 0), abs=0.05)


def test_a_head_that_is_tilted_too_far_to_see_a_desk_does_not_go_under_it():
    camera = seen([Block((2, 0, 0.95), (1, 2, 0.04))], 0.8, 25)
    assert by_views(camera, base=base_under(camera, is_on_floor=True)).x <= 1.5 - RADIUS_M


@pytest.mark.parametrize(("width_m", "is_across"), [(0.15, False), (0.5, False), (1, True)])
def test_it_crosses_a_pit_only_on_a_bridge_of_its_own_width(width_m, is_across):
    hall, landing = hall_with(1, 0.6)
    far, bridge = Block((3.8, 0, -0.5), (4.8, 7, 1)), Block((1, 0, -0.02), (1, width_m, 0.04))
    assert (by_views(view([landing, far, bridge], walls=hall), base=FOOTPRINT).x > 1) == is_across


@pytest.mark.parametrize(
    "spoil",
    [
        lambda _: None,
        kept(0),
        kept(0.02),
        without(np.s_[185:200]),
        without(np.s_[np.arange(rgbd.HEIGHT) % 20 > 0]),
    ],
    ids=["none", "empty", "sparse", "a gap on the way", "a lidar's lines"],
)
def test_where_the_depth_shows_nothing_it_does_not_go(spoil):
    assert by_views(view(spoil=spoil)).x < 0.3


@pytest.mark.parametrize("black", [CRATE, Block((2.3, 0, 0.72), (1.2, 6, 0.06))])
def test_a_thing_that_returns_no_depth_is_not_free(black):
    is_black = room.render([black], START)[1] < room.render([], START)[1]
    assert by_views(view([black], spoil=without(is_black))).x <= 1.7 - RADIUS_M


def test_where_the_robot_has_stood_is_free_until_something_is_seen_there():
    stood = view(robot=(3, 1.2, -math.pi / 2), spoil=kept(0))
    assert by_views(stood, base=FOOTPRINT) == pytest.approx((3, 1.2, -math.pi / 2), abs=0.05)
    x, y, _ = by_views(stood, view([Block((3, 1.1, 0.2), (0.4, 0.4, 0.4))]), base=FOOTPRINT)
    assert math.dist((x, y), (3, 1.1)) > 0.2 + RADIUS_M


def test_without_free_floor_near_it_says_so():
    with pytest.raises(NoApproachError, match="the depth shows no free floor near it"):
        by_views(view(robot=(-1.5, 0, 0), spoil=kept(0)))


def grid(*rectangles, fill=0):
    """From -1 to 7 along x, and -4 to 4 along y. Each rectangle is x0, y0, x1, y1 and a cost."""
    costs = np.full((160, 160), fill, np.int8)
    for *corners, cost in rectangles:
        x0, y0, x1, y1 = np.round(np.add(corners, (1, 4, 1, 4)) / CELL_M).astype(int)
        costs[y0:y1, x0:x1] = cost
    return costs


def inflated(costs, inscribed_m=0.22, reach_m=0.7, scaling=3.0):
    """As Nav2's inflation layer and its publisher do."""
    away_m = ndimage.distance_transform_edt(costs != 100) * CELL_M
    raw = (252 * np.exp(-scaling * (away_m - inscribed_m).clip(0))).astype(int)
    graded = np.where((away_m <= reach_m) & (raw > 0), 1 + 97 * (raw - 1) // 251, 0)
    return np.maximum(costs, np.where(away_m <= inscribed_m, 99, graded)).astype(np.int8)


def by_costmap(costs, standoff_m=1.0, robot=(0, 0, 0), footprint=ROUND, views=(), **options):
    space = FreeSpace.of_costmap(costs, CELL_M, (-1, -4, 0), footprint, **options)
    return Planner(footprint, space).approach(
        Sought(MUG, SIZE, np.zeros((1, 3))), standoff_m, robot, views
    )


def door(width_m, cost=100):
    return (1, -4, 1.1, 0, cost), (1, width_m, 1.1, 4, cost)


def test_in_the_open_it_is_at_the_standoff_on_the_cameras_side_and_never_on_the_object():
    assert by_costmap(grid()) == pytest.approx((2, 0, 0), abs=0.12)
    assert 2.5 < by_costmap(grid(), standoff_m=0).x <= 2.95 - RADIUS_M


def test_at_a_long_table_it_goes_round_to_the_near_edge():
    x, y, yaw = by_costmap(grid((1.2, -0.5, 4.5, 0.5, 100)))
    assert abs(y) >= 0.5 + RADIUS_M
    assert math.dist((x, y), MUG[:2]) < 1.3
    assert yaw == pytest.approx(math.atan2(-y, 3 - x))


def test_it_is_not_behind_the_wall_at_which_the_object_stands():
    counter, wall = (1.5, -1.5, 3.2, 1.5, 100), (3.2, -3, 3.3, 3, 100)
    x, y, _ = by_costmap(grid(counter, wall))
    assert x < 3.2
    assert math.dist((x, y), MUG[:2]) == pytest.approx(1.85, abs=0.1)


@pytest.mark.parametrize(
    ("cost", "fill"), [(100, 0), (99, 0), (90, 0), (65, 30), (50, 10), (-1, 0)]
)
def test_it_is_on_the_robots_side_of_whatever_is_not_known_to_be_free(cost, fill):
    costs = grid((1.5, -4, 1.6, 4, cost), fill=fill)
    assert by_costmap(costs).x == pytest.approx(1.125)
    assert by_costmap(costs, robot=(5, 0, 0)).x == pytest.approx(2, abs=0.06)


@pytest.mark.parametrize("cost", [65, 90, 100])
@pytest.mark.parametrize(
    "strays",
    [
        [(6, 3, 6.05, 3.05, 99)],
        [(1.5, 0, 1.55, 0.05, 99)],
        [(2.5, 0, 2.55, 0.05, 99), (2.55, 0, 2.6, 0.05, 100)],
        [(6, -4, 6.15, 4, 99), (6.05, -4, 6.1, 4, 100)],
    ],
)
def test_a_stray_99_makes_no_grid_an_inflated_one(cost, strays):
    assert by_costmap(grid((1.5, -4, 4, 4, cost), *strays)).x == pytest.approx(1.125)


@pytest.mark.parametrize("cost", [100, 99, 65])
def test_it_keeps_clear_of_a_zone_that_is_drawn_after_the_inflation(cost):
    costs = np.maximum(inflated(grid((6, -4, 7, 4, 100))), grid((1.5, -4, 4, 4, cost)))
    assert by_costmap(costs).x == pytest.approx(1.125)


@pytest.mark.parametrize(("width_m", "is_through"), [(0.05, False), (0.5, False), (0.8, True)])
def test_it_crosses_unknown_ground_only_by_a_way_of_its_own_width(width_m, is_through):
    costs = grid((0.7, -4, 1.4, 4, -1), (0.7, 0, 1.4, width_m, 0), (1, 0.4, 1.05, 0.45, -1))
    assert (by_costmap(costs).x > 1) == is_through


@pytest.mark.parametrize("eye_m", [0.3, 0.72, 1.2])
def test_it_is_not_under_a_table_of_which_the_costmap_has_only_the_legs(eye_m):
    legs = ((x, y, x + 0.05, y + 0.05, 100) for x in (1.6, 3.35) for y in (-0.55, 0.5))
    costs, top = inflated(grid(*legs)), Block((2.5, 0, 0.72), (1.8, 1.1, 0.04))
    x, y, _ = by_costmap(costs, views=[seen([top], eye_m)])
    assert np.hypot(*(np.abs([x - 2.5, y]) - (0.9, 0.55)).clip(0)) >= RADIUS_M
    assert math.dist((x, y), MUG[:2]) < 2


def test_a_person_counts_until_a_later_view_shows_the_place_empty():
    there, gone = view([Block((2, 0, 0.85), (0.3, 0.5, 1.7))]), view()
    assert by_costmap(grid(), views=[there, gone]) == by_costmap(grid())
    assert by_views(there, gone) == by_views(gone)
    assert 0.5 < math.dist(by_costmap(grid(), views=[gone, there])[:2], (2, 0)) < 1.5


def test_a_view_that_is_a_little_off_takes_nothing_from_a_narrow_corridor():
    costs = grid((-1, 0.45, 7, 4, 100), (-1, -4, 7, -0.4, 100))
    walls = [Block((2, y - 0.07, 1), (8, 0.1, 2)) for y in (0.5, -0.45)]
    views = view(walls, floor_z=-0.03), view(walls, floor_z=0.03)
    assert by_costmap(costs, views=views) == by_costmap(costs)


def test_the_edge_of_the_grid_is_unknown():
    assert by_costmap(grid()[:, :50]).x == pytest.approx(1.125)


@pytest.mark.parametrize(("reach_m", "scaling"), [(0.25, 10), (0.55, 3), (2, 1), (4, 0.3)])
def test_inflation_is_free_however_wide_it_is(reach_m, scaling):
    costs = inflated(grid(*door(0.5), (2.2, -1, 4, 1, 100)), 0.22, reach_m, scaling)
    assert 1.1 + RADIUS_M < by_costmap(costs).x <= 2.2 - RADIUS_M


@pytest.mark.parametrize(
    ("costs", "footprint", "is_through"),
    [
        (grid(*door(0.7)), ROUND, True),
        (grid(*door(0.55)), ROUND, False),
        (grid(*door(0.8)), Footprint(0.6, 0.335), True),
        (inflated(grid(*door(0.8)), 0.335), Footprint(0.6), True),
        (inflated(grid(*door(0.6)), 0.335), ROUND, False),
    ],
)
def test_it_goes_through_the_doors_that_the_robot_fits(costs, footprint, is_through):
    assert (by_costmap(costs, footprint=footprint).x > 1) == is_through


def test_a_long_robot_has_room_to_turn_though_only_its_width_is_marked():
    costs, corner_m = inflated(grid((2, -4, 4, 4, 100)), 0.335), math.hypot(0.99, 0.67) / 2
    assert 1.2 < by_costmap(costs, is_footprint_known=False).x <= 2 - corner_m


def test_a_robot_in_a_closet_is_not_taken_to_be_outside_it():
    costs = grid((-0.35, -0.35, 0.35, 0.35, 100), (-0.25, -0.25, 0.25, 0.25, 0))
    with pytest.raises(NoApproachError, match="the robot is not in"):
        by_costmap(costs)


def test_a_turned_grid_gives_the_same():
    straight = grid((1.5, -4, 1.6, 4, 100))
    turned = FreeSpace.of_costmap(np.rot90(straight), CELL_M, (7, -4, math.pi / 2), ROUND)
    x, _, _ = Planner(ROUND, turned).approach(Sought(MUG, SIZE, np.zeros((1, 3))), 1, (0, 0, 0), ())
    assert x == pytest.approx(by_costmap(straight).x)


@pytest.mark.parametrize(
    ("costs", "robot", "cause"),
    [
        (grid(fill=-1), (0, 0, 0), "the robot is not in"),
        (grid(), (40, 0, 0), "the robot is not in"),
        (grid((-1, -4, 0, -3, 0), fill=-1), (-0.5, -3.5, 0), "no free space near it"),
        (grid((-1, 2, 7, 2.1, 100)), (3, 3, 0), "has a view of it"),
    ],
)
def test_when_there_is_none_it_says_why(costs, robot, cause):
    with pytest.raises(NoApproachError, match=cause):
        by_costmap(costs, robot=robot)


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(st.floats(1, 5), st.floats(-2, 2), st.sampled_from([100, 99, 90, 65, -1])),
        max_size=8,
    ),
    st.floats(0.1, 0.6),
)
def test_a_pose_is_always_a_radius_from_all_that_is_not_free(squares, radius_m):
    costs = grid(*((x, y, x + 0.6, y + 0.6, cost) for x, y, cost in squares))
    x, y, _ = by_costmap(costs, footprint=Footprint(radius_m))
    middles = (np.argwhere(costs != 0)[:, ::-1] + 0.5) * CELL_M - (1, 4)
    gaps_m = (np.abs(middles - (x, y)) - CELL_M / 2).clip(0)
    assert np.linalg.norm(gaps_m, axis=1).min(initial=9) >= radius_m - 1e-6


def camera_of(eye_m, down_degrees, turned_degrees=0):
    """On a robot at the origin, whose front is along x."""
    pose = np.eye(4)
    turn = Rotation.from_euler("yz", (down_degrees, turned_degrees), degrees=True)
    pose[:3, :3], pose[2, 3] = (turn * rgbd.MOUNT).as_matrix(), eye_m
    front, *_, offset = np.linalg.inv(pose)[:3].T.tolist()
    geometry = Geometry(None, Camera(room.INTRINSICS), pose, Base(offset, True, front))
    return DepthView(geometry, (rgbd.WIDTH, rgbd.HEIGHT))


@pytest.mark.parametrize(
    ("z", "mount", "least_m", "most_m"),
    [
        (0.05, (1.1, 15), 1.5, 1.7),
        (0.8, (1.1, 15), 0.95, 1.05),
        (1.2, (0.3, 0), 2.4, 2.6),
        (0.05, (1.0, 75), 0.4, 0.8),
        (0.5, (0.5, 0, 90), 0.95, 1.05),
    ],
    ids=["on the floor", "on a table", "over a low camera", "under a steep one", "to the side"],
)
def test_it_stands_where_the_camera_has_the_object_in_its_picture(z, mount, least_m, most_m):
    camera, position = camera_of(*mount), (4.0, 0.0, z)
    space = FreeSpace.of_costmap(np.zeros((200, 200), np.int8), CELL_M, (-2, -5, 0), ROUND)
    sought = Sought(position, SIZE, camera.pose[None, :3, 3])
    x, y, yaw = Planner(ROUND, space).approach(sought, 1.0, (0, 0, 0), [camera])
    assert least_m < math.dist((x, y), position[:2]) < most_m
    from_the_robot = Rotation.from_euler("z", -yaw).apply(np.subtract(position, (x, y, 0)))
    across, down, depth = room.INTRINSICS @ np.linalg.solve(camera.pose, [*from_the_robot, 1])[:3]
    assert across / depth == pytest.approx(rgbd.WIDTH / 2, abs=2)
    assert 10 < down / depth < rgbd.HEIGHT - 10
