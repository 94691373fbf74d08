"""Approach poses in a costmap that comes as Nav2 or a map server sends it, over real DDS."""

import array
import math
import os

import numpy as np
import pytest
from geometry_msgs.msg import Point, Point32, PolygonStamped
from map_msgs.msg import OccupancyGridUpdate
from nav_msgs.msg import OccupancyGrid
from support.nodes import on_executor, running_node, wait_until
from support.robot import LATCHED, Goal, finder_client
from support.room import thing
from support.rover import remembering

MUG, THERE = thing("mug", 3, 0.5), (0.5, 0.0, 0.0)
TOPIC = "global_costmap/costmap"
ABSENT = "nothing publishes the costmap"


def cells(costs):
    return array.array("b", costs.astype(np.int8).tobytes())


def grid(barrier_x=None, frame="map"):
    """Its cells are 0.1 m wide, from (-1, -4)."""
    costs = np.zeros((80, 80))
    if barrier_x:
        costs[:, round(10 * barrier_x) + 10] = 100
    message = OccupancyGrid(data=cells(costs))
    message.header.frame_id, message.header.stamp.sec, message.info.resolution = frame, 5, 0.1
    message.info.height, message.info.width = costs.shape
    message.info.origin.position = Point(x=-1.0, y=-4.0)
    return message


def barrier(x, cost=100, *, sec=0):
    update = OccupancyGridUpdate(x=round(10 * x) + 10, y=0, width=1, height=80)
    update.header.stamp.sec, update.data = sec, cells(np.full(80, cost))
    return update


def outline(behind_m, ahead_m, half_width_m, sec=0):
    message = PolygonStamped()
    message.header.stamp.sec = sec
    corners = ((-behind_m, -1), (ahead_m, -1), (ahead_m, 1), (-behind_m, 1))
    message.polygon.points = [Point32(x=THERE[0] + x, y=y * half_width_m) for x, y in corners]
    return message


class Navigation:
    def __init__(self, robot):
        self.robot, self.node, self.publishers = robot, robot.node, {}

    def send(self, message, qos=LATCHED):
        topic = {
            OccupancyGrid: TOPIC,
            OccupancyGridUpdate: f"{TOPIC}_updates",
            PolygonStamped: "global_costmap/published_footprint",
        }[type(message)]
        if topic not in self.publishers:
            self.publishers[topic] = self.node.client.create_publisher(type(message), topic, qos)
        self.publishers[topic].publish(message)

    def stand(self):
        reply = self.robot.recall("mug")
        (mug,) = reply.objects
        return mug.approach_pose.pose.position.x if mug.has_approach_pose else reply.message

    def stands_at(self, x):
        return isinstance(at := self.stand(), float) and math.isclose(at, x, abs_tol=0.06)

    def find(self):
        goal = Goal(finder_client(self.node), "mug").has_seen(0)
        while not goal.reply.done():
            self.robot.show([MUG], THERE)
            self.node.status()
        return goal.outcome()[1]


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("costmap")
    (folder / "wary").touch()
    env = {**os.environ, "FAKE_MODELS": str(folder)}
    with remembering(folder, f"costmap:={TOPIC}", env=env) as robot:
        robot.drive([MUG], [THERE])
        yield robot


@pytest.fixture
def nav(robot):
    yield (nav := Navigation(robot))
    for publisher in nav.publishers.values():
        on_executor(robot.node.client, robot.node.client.destroy_publisher, publisher)
    for _ in range(3):
        robot.node.status(ABSENT)


def test_one_that_was_asked_for_and_is_absent_gives_no_pose_and_says_so(nav):
    cause = f"{ABSENT} {nav.node.namespace}/{TOPIC}; start it, or mend the remapping"
    assert nav.stand().endswith(cause)
    result = nav.find()
    assert (result.has_pose, result.has_approach_pose) == (True, False)
    assert result.error_msg == f"no approach pose: {cause}"
    nav.publishers[TOPIC] = nav.node.client.create_publisher(OccupancyGrid, TOPIC, LATCHED)
    wait_until(lambda: "no costmap has come" in nav.stand())


def test_a_remapping_to_its_own_name_asks_for_it_too():
    with running_node(target_frame="map", ros_args=["-r", "costmap:=costmap"]) as node:
        assert "no approach poses" in node.status(ABSENT).message


def test_recall_and_the_action_stop_before_a_barrier_or_say_why_not(nav):
    nav.send(grid(1.6))
    wait_until(lambda: nav.stands_at(1.15))
    assert nav.find().approach_pose.pose.position.x == pytest.approx(1.15)
    nav.send(grid(frame="odom"))
    wait_until(lambda: "the costmap is in the frame 'odom', not 'map'" in str(nav.stand()))


@pytest.mark.parametrize("qos", [LATCHED, 5], ids=["latched", "volatile"])
def test_updates_change_it(nav, qos):
    wait_until(lambda: nav.send(grid(), qos) or nav.stands_at(1.9))
    wait_until(lambda: nav.send(barrier(1.6), qos) or nav.stands_at(1.15))
    wait_until(lambda: nav.send(barrier(1.6, 0, sec=6)) or nav.stands_at(1.9))
    wait_until(lambda: nav.send(barrier(7.5)) or "does not fit" in str(nav.stand()))


@pytest.mark.parametrize(("sec", "x"), [(6, 1.15), (4, 1.45)])
def test_a_latched_update_counts_if_it_is_newer_than_the_grid(nav, sec, x):
    nav.send(barrier(1.6, sec=sec))
    wait_until(nav.publishers[f"{TOPIC}_updates"].get_subscription_count)
    nav.node.status()
    nav.send(grid(1.9))
    wait_until(lambda: nav.stands_at(x))


def test_the_footprint_that_nav2_publishes_turns_about_the_robots_base(nav):
    nav.send(grid(1.9))
    wait_until(lambda: nav.send(outline(0.2, 0.8, 0.3), 5) or nav.stands_at(0.95))


@pytest.mark.parametrize(
    "now", [barrier(5, sec=600), outline(0.2, 0.2, 0.2, sec=600)], ids=["update", "footprint"]
)
def test_a_grid_whose_updates_were_missed_gives_no_pose_until_a_whole_one_comes(nav, now):
    nav.send(barrier(5))
    nav.send(grid())
    wait_until(lambda: nav.send(now) or "were missed" in str(nav.stand()))
    cleared = OccupancyGridUpdate(width=80, height=80, data=grid(1.6).data)
    cleared.header.stamp.sec = 601
    nav.send(cleared)
    wait_until(lambda: nav.stands_at(1.15))
    nav.send(grid())
    for _ in range(2):
        nav.node.status()
    assert nav.stands_at(1.15)
    (fresh := grid()).header.stamp.sec = 602
    nav.send(fresh)
    wait_until(lambda: nav.stands_at(1.9))


@pytest.mark.parametrize(("sec", "has_updates"), [(9, True), (600, False)])
def test_a_grid_from_just_before_the_node_came_or_a_static_map_is_current(nav, sec, has_updates):
    if has_updates:
        nav.send(barrier(5, sec=sec))
    nav.send(grid())
    wait_until(lambda: nav.send(outline(0.2, 0.8, 0.3, sec)) or nav.stands_at(1.9))
    for _ in range(3):
        nav.node.status()
    assert nav.stands_at(1.9)


def test_a_footprint_that_is_offered_and_never_comes_gives_no_pose(nav):
    topic = "global_costmap/published_footprint"
    nav.publishers[topic] = nav.node.client.create_publisher(PolygonStamped, topic, 5)
    nav.send(grid())
    wait_until(lambda: "no footprint has come" in str(nav.stand()))


def test_a_footprint_with_no_base_inside_it_may_turn_about_any_of_its_points(nav):
    nav.send(grid(2.5))
    wait_until(lambda: nav.send(outline(-0.2, 1.2, 0.3), 5) or nav.stands_at(1.25))


@pytest.mark.parametrize(
    "beat", [outline(0.2, 0.2, 0.2), grid(1.6), barrier(5)], ids=["footprint", "grid", "update"]
)
def test_a_map_may_be_silent_but_one_that_kept_a_beat_goes_stale(nav, beat):
    nav.send(grid(1.6))
    wait_until(lambda: nav.stands_at(1.15))
    for _ in range(15):
        nav.node.status()
    assert nav.stands_at(1.15)

    def goes_stale():
        for _ in range(10):
            nav.send(beat)
            nav.node.status()
        return any("is stale" in nav.node.status().message for _ in range(20))

    # The first beats may all be sent before the node has found their publisher.
    wait_until(goes_stale)
    assert "is stale" in nav.stand()
    wait_until(lambda: nav.send(beat) or nav.stands_at(1.15))
