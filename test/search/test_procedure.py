"""Whole searches of the made-up room, with a robot that is at once where it is sent."""

import math

import pytest
from support.driving import room_map
from support.fakes import fake_finder
from support.nodes import fake_calibration
from support.room import INTRINSICS, camera_pose, render, thing

from zsoc_ros.core.frames import NS_PER_S, Frame, Geometry
from zsoc_ros.core.targets import TargetRequest
from zsoc_ros.geometry.approach import Planner
from zsoc_ros.geometry.cameras import Camera
from zsoc_ros.geometry.free_space import Footprint, FreeSpace
from zsoc_ros.memory.answers import Question
from zsoc_ros.search.procedure import Event, Search, Verdict

MUG, OTHER_MUG, START = thing("mug", 4, 0.3), thing("mug", 3.5, 2.9), (0.0, 0.0, 0.0)
FOOTPRINT = Footprint(0.3)
ROOMS = "north: [[-2, 1.5], [6, 1.5], [6, 3.5], [-2, 3.5]]"


class Robot:
    def __init__(self, folder, blocks, *, has_costmap=True):
        (rooms := folder / "rooms.yaml").write_text(ROOMS)
        files = {"memory_file": folder / "memory.db", "rooms_file": str(rooms)}
        self.finder = fake_finder(guard=True, calibration=str(fake_calibration(folder)), **files)
        self.blocks, self.pose, self._stamp_ns, floor = blocks, START, 0, room_map()
        space = FreeSpace.of_costmap(floor.costs, floor.cell_m, (*floor.origin, 0), FOOTPRINT)
        self._planner = Planner(FOOTPRINT, space if has_costmap else None)
        self._keeper = self.finder.memory(creates=True).keeper()

    def look(self):
        rgb, depth_m = render(self.blocks, self.pose)
        self._stamp_ns += 20 * NS_PER_S
        geometry = Geometry(depth_m, Camera(INTRINSICS), camera_pose(*self.pose))
        self._keeper.offer(Frame(rgb, self._stamp_ns, geometry), is_wanted=True)
        self.finder.memory().catch_up()

    def search(self, label="", key="", min_score=None, *, explores=True):
        """Return the last advice and the search."""
        request = label and TargetRequest.checked(label, ["pear"], min_score)
        target = self.finder.target_for(request) if request else None
        search = Search(self.finder, target, Question(id=key), lambda: self._planner, self.look)
        advice = search.advise(Event.START, (*self.pose[:2], 0.5))
        while advice.verdict == Verdict.GO and (explores or advice.stop.lead):
            self.pose = advice.stop.pose
            advice = search.advise(Event.ARRIVED, (*self.pose[:2], 0.5))
        return advice, search


def test_an_id_is_followed_to_where_the_object_was_moved(tmp_path):
    robot = Robot(tmp_path, [MUG])
    key = robot.search("mug")[1].best.id
    robot.blocks, robot.pose = [OTHER_MUG], (0.0, 0.0, math.pi)
    advice, search = robot.search(key=key)
    assert (advice.verdict, search.checked[0].endswith("it is gone")) == (Verdict.FOUND, True)
    assert math.dist(search.best.position, OTHER_MUG.centre) < 0.2

    robot.pose = START
    assert len(robot.search("mug")[1].checked) <= 2 < len(search.checked)


def test_it_passes_an_object_in_another_room(tmp_path):
    advice, search = Robot(tmp_path, [MUG, OTHER_MUG]).search("mug in the north")
    assert (advice.verdict, search.best.room) == (Verdict.FOUND, "north")


def test_a_maybe_that_has_had_its_looks_is_not_visited_again(tmp_path):
    robot = Robot(tmp_path, [MUG])
    _, first = robot.search("mug", min_score=1.0, explores=False)
    assert [it.endswith("is too low") for it in first.checked] == [True] * 3
    robot.pose = START
    _, second = robot.search("mug", min_score=1.0, explores=False)
    assert (second.checked, second.best.id) == ([], first.best.id)


@pytest.mark.parametrize(
    ("label", "verdict", "reason"),
    [
        ("mug", Verdict.FOUND, "at mug"),
        ("apple", Verdict.EXHAUSTED, "give the zsoc node a costmap"),
    ],
)
def test_without_a_costmap_it_tries_only_what_it_remembers(tmp_path, label, verdict, reason):
    advice, _ = Robot(tmp_path, [MUG], has_costmap=False).search(label)
    assert (advice.verdict, reason in advice.reason) == (verdict, True)
