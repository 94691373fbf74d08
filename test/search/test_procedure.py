"""Whole searches of the made-up room, with a robot that is at once where it is sent."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit
from support.driving import room_map
from support.fakes import ColourEncoder, fake_finder
from support.nodes import fake_calibration
from support.patrols import DAY_NS
from support.room import INTRINSICS, camera_pose, render, thing

from zsoc_ros.core.arrays import unit
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import NS_PER_S, Frame, Geometry
from zsoc_ros.core.targets import TargetRequest
from zsoc_ros.decision.relatives import LOGIT_SCALE
from zsoc_ros.geometry.approach import Planner
from zsoc_ros.geometry.cameras import Camera
from zsoc_ros.geometry.free_space import Footprint, FreeSpace
from zsoc_ros.memory.answers import Question
from zsoc_ros.search.leads import Leads
from zsoc_ros.search.places import Coverage
from zsoc_ros.search.procedure import Event, Search, Verdict
from zsoc_ros.sources.made_up import Block

MUG, OTHER_MUG, START = thing("mug", 4, 0.3), thing("mug", 3.5, 2.9), (0.0, 0.0, 0.0)
FOOTPRINT = Footprint(0.3)
ROOMS = "north: [[-2, 1.5], [6, 1.5], [6, 3.5], [-2, 3.5]]"


class Encoder(ColourEncoder):
    blur = 0.0
    """How far a picture's embedding is off its colour's."""

    def embed_photos(self, photos):
        return unit(super().embed_photos(photos) + self.blur * self._direction("blur"))


class Robot:
    range_m = math.inf
    """Of its depth."""

    def __init__(self, folder, blocks, *, has_costmap=True):
        (rooms := folder / "rooms.yaml").write_text(ROOMS)
        files = {"memory_file": folder / "memory.db", "rooms_file": str(rooms)}
        self.encoder, calibration = Encoder(), str(fake_calibration(folder))
        self.finder = fake_finder(self.encoder, guard=True, calibration=calibration, **files)
        self.blocks, self.pose, self._stamp_ns, floor = blocks, START, 0, room_map()
        space = FreeSpace.of_costmap(floor.costs, floor.cell_m, (*floor.origin, 0), FOOTPRINT)
        self.planner = Planner(FOOTPRINT, space if has_costmap else None)
        self._keeper = self.finder.memory(creates=True).keeper()

    def look(self):
        rgb, depth_m = render(self.blocks, self.pose)
        depth_m[depth_m > self.range_m] = math.nan
        self._stamp_ns += 20 * NS_PER_S
        geometry = Geometry(depth_m, Camera(INTRINSICS), camera_pose(*self.pose))
        self._keeper.offer(Frame(rgb, self._stamp_ns, geometry), is_wanted=True)

    def wait(self, time_ns):
        self._stamp_ns += time_ns

    def restart_clock(self):
        self._stamp_ns, self._keeper = 0, self.finder.memory().keeper()

    def begin(self, label="", key="", min_score=None):
        request = label and TargetRequest.checked(label, ["pear"], min_score)
        target = self.finder.target_for(request) if request else None
        return Search(self.finder, target, Question(id=key), lambda: self.planner, self.look)

    def search(self, label="", key="", min_score=None, *, explores=True):
        """Return the last advice and the search."""
        advice = self.report(search := self.begin(label, key, min_score), Event.START)
        while advice.verdict == Verdict.GO and (explores or advice.stop.lead):
            self.pose = advice.stop.pose
            advice = self.report(search, Event.ARRIVED)
        return advice, search

    def report(self, search, event):
        """As in the node, but that no view is worked on unless the search waits for it."""
        while (advice := search.advise(event, (*self.pose[:2], 0.5))).verdict == Verdict.CARRY_ON:
            search.steps()[0]()
        return advice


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


def test_a_stop_waits_for_no_earlier_view_but_giving_up_does(tmp_path):
    robot = Robot(tmp_path, [MUG], has_costmap=False)
    robot.look()
    assert robot.search("mug")[0].verdict == Verdict.FOUND
    assert [it.id for it in robot.finder.memory().file.unscanned()] == [1]

    robot.blocks, robot.pose = [MUG, thing("apple", 4, -0.6)], START
    robot.look()
    robot.pose = 0.0, 0.0, math.pi
    assert robot.search("apple")[0].verdict == Verdict.FOUND


def test_on_the_way_it_watches_the_newest_view_and_turns_aside(tmp_path):
    robot = Robot(tmp_path, [MUG])
    robot.pose = 0.0, 0.0, math.pi
    advice, search = robot.search("mug", explores=False)
    assert (advice.verdict, advice.stop.lead) == (Verdict.GO, None)
    for robot.pose in ((0.0, 0.0, 2.0), (0.0, 0.0, -2.0), (0.0, 0.0, -1.5), START):
        robot.look()
    advice = robot.report(search, Event.DRIVING)
    assert advice.reason.startswith("turning aside: mug")
    assert len(robot.finder.memory().file.unscanned()) == 2


def test_likeness_to_the_missing_object_does_not_make_up_for_an_attribute(tmp_path):
    robot = Robot(tmp_path, [MUG], has_costmap=False)
    robot.search("mug")
    blue, embeddings = [np.array([[[0, 0, 255]]])], []
    for robot.encoder.blur in (0.0, 0.4):
        embeddings += [*robot.encoder.embed_photos(blue)]
    # The remembered mug is plainly wooden, and the next one not quite.
    (wooden,) = robot.finder.make_target(TargetRequest("wooden mug")).contrasts
    direction = np.linalg.pinv(embeddings) @ (2, wooden.least_lead - 0.3) / LOGIT_SCALE
    mug = robot.finder.target_for(TargetRequest.checked("mug", ["pear"], 0.6))
    target = replace(mug, contrasts=(wooden._replace(directions=direction[None]),))
    robot.blocks, robot.pose = [thing("mug", 4, -0.6)], START
    robot.begin = lambda *_: Search(
        robot.finder, target, Question(), lambda: robot.planner, robot.look
    )
    advice, search = robot.search()
    assert advice.verdict == Verdict.EXHAUSTED
    assert search.checked[-1].endswith("it may not be as the label describes it")


def test_a_maybe_that_looks_like_the_missing_object_is_found(tmp_path):
    robot = Robot(tmp_path, [MUG])
    min_score = float(expit(logit(robot.search("mug")[1].best.score) - 0.2))
    robot.blocks, robot.pose, robot.encoder.blur = [OTHER_MUG], (0.0, 0.0, math.pi), 0.4
    advice, search = robot.search("mug", min_score=min_score)
    assert advice.verdict == Verdict.FOUND
    assert math.dist(search.best.position, OTHER_MUG.centre) < 0.2
    by_name = robot.finder.target_for(TargetRequest.checked("mug", ["pear"], min_score))
    assert search.best.id in [
        it.id for it in robot.finder.memory().recall([by_name], Question()).maybe
    ]


def test_a_look_alike_that_was_there_all_along_is_not_the_missing_object(tmp_path):
    robot = Robot(tmp_path, [OTHER_MUG], has_costmap=False)
    robot.pose, robot.encoder.blur = (1.0, 2.9, 0.0), 0.4
    robot.look()
    robot.finder.memory().catch_up()
    robot.blocks, robot.pose, robot.encoder.blur = [MUG, OTHER_MUG], (2.0, 0.3, 0.0), 0.0
    first = robot.search("mug")[1].best
    assert math.dist(first.position, MUG.centre) < 0.2
    robot.blocks, robot.encoder.blur = [OTHER_MUG], 0.4
    advice, search = robot.search("mug", min_score=float(expit(logit(first.score) - 0.2)))
    assert (advice.verdict, search.checked[-1].endswith("too low")) == (Verdict.EXHAUSTED, True)


def test_likeness_to_a_missing_maybe_makes_no_more_than_a_maybe(tmp_path):
    robot = Robot(tmp_path, [MUG], has_costmap=False)
    first = robot.search("mug")[1].best
    robot.blocks, robot.pose, robot.encoder.blur = [thing("mug", 4, -0.6)], START, 0.4
    robot.look()
    robot.finder.memory().catch_up()
    target = robot.finder.target_for(TargetRequest.checked("mug", ["pear"], 1.0))
    (leads := Leads(robot.finder, target, Question(), range(0))).recall()
    (by_name,) = (
        it for it in robot.finder.memory().recall([target], Question()).maybe if it.present
    )
    assert by_name.score < leads.all[0].object.score == pytest.approx(first.score)


@pytest.mark.parametrize("restarts", [False, True])
def test_views_from_before_the_object_was_missed_rule_out_no_place(tmp_path, monkeypatch, restarts):
    robot, trusts = Robot(tmp_path, [MUG]), []
    robot.search("mug")
    robot.blocks = []
    robot.search("mug", explores=False)
    before = len(robot.finder.memory().file.viewpoints())
    if restarts:
        robot.restart_clock()
    for robot.pose in ((0.0, 0.0, math.pi), (1.0, 2.0, math.pi), (1.0, -2.0, math.pi)):
        robot.look()

    def spied(floor, camera, size_m, views):
        trusts.extend(it.trust for it in views)
        return Coverage(floor, camera, size_m, [])

    monkeypatch.setattr("zsoc_ros.search.procedure.Coverage", spied)
    robot.pose = 0.0, 1.0, math.pi / 2
    robot.search("mug", explores=False)
    assert (trusts.count(0), np.count_nonzero(trusts)) == (before, 4)


def test_a_missing_maybe_counts_against_no_other(tmp_path):
    robot = Robot(tmp_path, [MUG], has_costmap=False)
    robot.search("mug")
    robot.blocks, robot.pose, robot.encoder.blur = [thing("mug", 4, -0.6)], START, 0.75
    robot.look()
    (memory := robot.finder.memory()).catch_up()
    target = robot.finder.target_for(TargetRequest.checked("mug", ["pear"], 1.0))
    (leads := Leads(robot.finder, target, Question(), range(9))).recall()
    by_name = [it.score for it in memory.recall([target], Question()).maybe if it.present]
    assert [it.object.score for it in leads.all] == by_name != []


def test_a_failed_drive_does_not_count_as_a_look(tmp_path):
    robot = Robot(tmp_path, [MUG])
    robot.encoder.blur = 0.75
    robot.report(search := robot.begin("mug", min_score=0.5), Event.START)
    robot.pose = robot.report(search, Event.FAILED).stop.pose
    assert robot.report(search, Event.ARRIVED).verdict == Verdict.GO
    assert search.checked[-1].endswith("leaves doubt")


def test_a_maybe_that_it_has_only_passed_gets_a_look(tmp_path):
    robot = Robot(tmp_path, [MUG], has_costmap=False)
    search = robot.begin("mug", min_score=1.0)
    for side in (2.2, math.pi, -2.2):
        x, y = MUG.centre[0] + math.cos(side), MUG.centre[1] + math.sin(side)
        robot.pose = x, y, side + math.pi
        robot.look()
    robot.finder.memory().catch_up()
    assert robot.report(search, Event.START).verdict == Verdict.GO


@pytest.mark.parametrize(("free_m", "looks"), [(9.0, 2), (0.5, 1)])
def test_a_doubt_gets_a_second_look_only_from_as_near(tmp_path, free_m, looks):
    robot, floor = Robot(tmp_path, [MUG]), room_map()
    x, y = floor.origin[:, None, None] + np.indices(floor.costs.shape)[::-1] * floor.cell_m
    is_near = np.hypot(x - MUG.centre[0], y - MUG.centre[1]) < 1.6
    floor.costs[is_near & ((abs(y - MUG.centre[1]) > free_m) | (x > 3.4 + free_m / 2))] = -1
    space = FreeSpace.of_costmap(floor.costs, floor.cell_m, (*floor.origin, 0), FOOTPRINT)
    robot.planner, robot.encoder.blur = Planner(FOOTPRINT, space), 0.75
    advice, search = robot.search("mug", min_score=0.5)
    assert (advice.verdict, len(search.checked)) == (Verdict.FOUND, looks)
    assert math.dist(robot.pose[:2], MUG.centre[:2]) < 1.6


def test_an_id_is_not_followed_to_another_of_its_kind(tmp_path):
    robot = Robot(tmp_path, [MUG], has_costmap=False)
    key = robot.search("mug")[1].best.id
    robot.blocks, robot.pose, robot.encoder.blur = [thing("mug", 4, -0.6)], START, 0.75
    assert robot.search("mug")[0].verdict == Verdict.FOUND
    assert robot.search(key=key)[0].verdict == Verdict.EXHAUSTED


def test_it_does_not_stand_on_a_flat_thing_to_look_at_another(tmp_path):
    (other := tmp_path / "other").mkdir()
    usual = Robot(other, [MUG]).search("mug")[0].stop.pose
    plate = Block((usual.x, usual.y, 0.02), (0.25, 0.25, 0.04), "apple")
    robot = Robot(tmp_path, [MUG, plate])
    robot.pose = 1.0, 0.0, 0.0
    advice, _ = robot.search("mug")
    assert advice.verdict == Verdict.FOUND
    assert math.dist(advice.stop.pose[:2], usual[:2]) > 0.4


def test_a_new_find_that_is_unlike_the_missing_object_comes_last(tmp_path):
    robot = Robot(tmp_path, [MUG], has_costmap=False)
    min_score = float(expit(logit(robot.search("mug")[1].best.score) - 2.5))
    robot.blocks, robot.pose, robot.encoder.blur = [thing("mug", 4, -0.6)], START, 0.75
    advice, search = robot.search("mug", min_score=min_score)
    assert (advice.verdict, search.checked[0].endswith("is too low")) == (Verdict.FOUND, True)


def test_giving_up_waits_for_the_views_from_the_way(tmp_path):
    robot = Robot(tmp_path, [MUG], has_costmap=False)
    robot.search("mug")
    robot.pose = START
    stop = robot.report(search := robot.begin("mug"), Event.START).stop
    robot.blocks, robot.pose = [OTHER_MUG], (1.0, 0.0, 0.9)
    robot.look()
    robot.pose = stop.pose
    advice = robot.report(search, Event.ARRIVED)
    assert advice.verdict == Verdict.GO
    assert math.dist(advice.stop.lead.position, OTHER_MUG.centre) < 0.2


def test_an_object_that_was_out_of_reach_is_tried_before_giving_up(tmp_path):
    robot, floor = Robot(tmp_path, [MUG]), room_map()
    whole, robot.pose = robot.planner, (-1.0, 0.0, 0.0)
    robot.look()
    floor.costs[:, 40:] = -1
    space = FreeSpace.of_costmap(floor.costs, floor.cell_m, (*floor.origin, 0), FOOTPRINT)
    robot.planner = Planner(FOOTPRINT, space)
    advice = robot.report(search := robot.begin("mug"), Event.START)
    assert advice.stop.lead is None
    robot.planner = whole
    while advice.verdict == Verdict.GO:
        robot.pose = advice.stop.pose
        advice = robot.report(search, Event.ARRIVED)
    assert advice.verdict == Verdict.FOUND


def test_an_id_without_a_place_is_refused_with_advice(tmp_path):
    robot = Robot(tmp_path, [MUG])
    robot.range_m = 3.0
    robot.look()
    (memory := robot.finder.memory()).catch_up()
    (key,) = memory.file.objects.summaries()["id"]
    with pytest.raises(ZsocError, match="has no place"):
        robot.begin(key=str(key))


def test_it_gives_each_hint_once(tmp_path):
    robot = Robot(tmp_path, [MUG], has_costmap=False)
    robot.look()
    assert robot.search("apple")[0].reason.count("costmap") == 1


def test_an_object_that_went_weeks_ago_makes_no_other_wait(tmp_path):
    robot = Robot(tmp_path, [MUG], has_costmap=False)
    min_score = float(expit(logit(robot.search("mug")[1].best.score) - 2.5))
    robot.blocks = []
    robot.search("mug")
    robot.wait(21 * DAY_NS)
    robot.blocks, robot.pose, robot.encoder.blur = [thing("mug", 4, -0.6)], START, 0.75
    advice, search = robot.search("mug", min_score=min_score)
    assert (advice.verdict, any("too low" in it for it in search.checked)) == (Verdict.FOUND, False)


def test_an_id_is_followed_through_several_moves(tmp_path):
    robot = Robot(tmp_path, [], has_costmap=False)
    # At the third place it looks more as it did at the first than at the second.
    for y, robot.encoder.blur in ((0.9, 0.0), (0.0, 0.3), (-0.9, 0.05)):
        robot.blocks = [thing("mug", 4, y)]
        for robot.pose in ((1.5, 0.0, 0.0), (2.0, 0.2, 0.0), (1.2, -0.3, 0.05)):
            robot.look()
        robot.finder.memory().catch_up()
        robot.wait(DAY_NS)
    for key in ("1", "2"):
        robot.pose = 1.5, 0.0, 0.0
        advice, search = robot.search(key=key)
        assert (advice.verdict, search.best.id) == (Verdict.FOUND, "3")
        assert search.best.moved_from[1] == pytest.approx(0, abs=0.1)
