"""Three ways to run an episode: the search by itself, the released example, and the ROS nodes."""

import math
import sys
import time
from dataclasses import replace

import numpy as np
from search_house import ROBOT_RADIUS_M, Episode, Outcome, Pose, World

from zsoc_ros import Finder
from zsoc_ros.core.frames import NS_PER_S, Base, Frame, Geometry
from zsoc_ros.core.targets import TargetRequest
from zsoc_ros.geometry.approach import Planner
from zsoc_ros.geometry.cameras import Camera
from zsoc_ros.geometry.free_space import Footprint, FreeSpace
from zsoc_ros.memory.answers import Question
from zsoc_ros.search.procedure import Advice, Event, Search, Verdict

# The networks get a frame this often on the way. A robot's own keep more, and fall behind.
_FRAME_EVERY_M = 2.0
_SPEED_M_S, _STOP_S = 0.4, 5.0
# Through ROS, the renderer shares the cores with the nodes.
_BETWEEN_FRAMES_S = 0.5
_PATROL_NS, _DAY_NS = 1_700_000_000 * NS_PER_S, 86_400 * NS_PER_S


class Robot:
    """Time stands still while the networks work."""

    def __init__(self, world: World, finder: Finder, start: Pose) -> None:
        self.trail, self.goals, self.driven_m = [start], [], 0.0
        self._world, self._keeper = world, finder.memory(creates=True).keeper()
        self._stamp_ns = _PATROL_NS + world.house.day * _DAY_NS + 3600 * NS_PER_S
        floor, footprint = world.map, Footprint(ROBOT_RADIUS_M)
        space = FreeSpace.of_costmap(floor.costs, floor.cell_m, (*floor.origin, 0), footprint)
        self.planner = Planner(footprint, space)

    @property
    def position(self) -> tuple[float, float, float]:
        return (*self.trail[-1][:2], self._world.mount[2, 3])

    def frame(self, pose: Pose) -> Frame:
        world, (rgb, depth_m) = self._world, self._world.sense(pose)
        front, *_, offset = np.linalg.inv(world.mount)[:3].T.round(3).tolist()
        about = Camera(world.house.k), world.module.camera_pose(*pose), Base(offset, True, front)
        return Frame(rgb, self._stamp_ns, Geometry(depth_m, *about))

    def look(self) -> None:
        self._stamp_ns += round(_STOP_S * NS_PER_S)
        self._keeper.offer(self.frame(self.trail[-1]), is_wanted=True)

    def drive(self, goal: Pose, *, watches: bool = True):
        """Yield how it goes, at each frame and at the end."""
        self.goals.append(goal)
        if (route := self._world.map.route(self.trail[-1], goal)) is None:
            yield Event.FAILED
            return
        unseen_m = 0.0
        for count, pose in enumerate(route, start=1):
            step_m = math.dist(pose[:2], self.trail[-1][:2])
            self.trail.append(pose)
            self.driven_m, unseen_m = self.driven_m + step_m, unseen_m + step_m
            self._stamp_ns += round(step_m / _SPEED_M_S * NS_PER_S)
            if watches and unseen_m >= _FRAME_EVERY_M and count < len(route):
                self._keeper.offer(self.frame(pose))
                unseen_m = 0.0
                yield Event.DRIVING
        yield Event.ARRIVED


def search(world: World, finder: Finder, episode: Episode, most_m: float) -> Outcome:
    """What the search node does, but for ROS."""
    robot, events = Robot(world, finder, episode.start), iter([Event.START])
    target = finder.target_for(TargetRequest(episode.label))
    own = Search(finder, target, Question(), lambda: robot.planner, robot.look)

    def report(event: Event) -> Advice:
        """Every view is scanned, but the crops that the search does not wait for are left."""
        while steps := own.steps(range(sys.maxsize)):
            for step in steps:
                step()
        advice = own.advise(event, robot.position)
        must_wait = advice.verdict == Verdict.CARRY_ON and event != Event.DRIVING
        return report(event) if must_wait else advice

    while True:
        verdict, _, stop = report(next(events))
        if verdict == Verdict.GO and robot.driven_m + stop.path_m <= most_m:
            events = robot.drive(stop.pose)
        elif verdict != Verdict.CARRY_ON:
            position = own.best.position if verdict == Verdict.FOUND else None
            return Outcome(position, robot.trail, robot.goals, own.checked)


class _BlindPlanner(Planner):
    """As released: it knows nothing of the camera."""

    def field_of_view(self, views):
        return None


def released_example(world: World, finder: Finder, episode: Episode, _most_m: float) -> Outcome:
    """It drives to each sure answer, the nearest first, until a picture has an accepted box."""
    robot, target = Robot(world, finder, episode.start), finder.set_target(episode.label)
    planner = _BlindPlanner(robot.planner.footprint, robot.planner.costmap)
    answer = finder.memory().recall([target], Question("nearest"), planner, robot.position)
    for place in (it for it in answer if it.present and it.approach):
        *_, last = robot.drive(place.approach, watches=False)
        result = finder.stills().process(robot.frame(robot.trail[-1])).result
        seen = [it for it in result.accepted if it.position]
        if last == Event.ARRIVED and seen:
            position = max(seen, key=lambda it: it.score).position
            return Outcome(position, robot.trail, robot.goals, [])
    return Outcome(None, robot.trail, robot.goals, [])


def through_ros(world: World, settings, episode: Episode, most_m: float) -> Outcome:
    """The real nodes as processes, and the simulated robot, in the clock's own time."""
    from support.searching import searching

    from zsoc_ros.ros.search_node import PARAMETERS

    names = "memory_file", "detector", "threads", "robot_radius_m"
    own = replace(settings, memory_file=str(settings.memory_file))
    robot = world.map, episode.start, world.sense, world.house.k, world.mount, _SPEED_M_S
    given = {it: getattr(own, it) for it in names}
    with searching(
        robot, real=True, node_timeout_s=PARAMETERS["node_timeout_s"][0], **given
    ) as rig:
        goal = rig.send(label=episode.label, max_distance_m=most_m, timeout_s=0.0)
        moving_s = [time.monotonic()]
        while not goal.reply.done():
            rig.robot.film()
            time.sleep(_BETWEEN_FRAMES_S)
            moving_s += [time.monotonic()] * (rig.robot.is_driving or goal.reply.done())
        timings = (
            ("acknowledged_ms", round(1000 * goal.acknowledged_s, 1)),
            ("longest_stop_s", round(np.diff(moving_s).max(initial=0), 1)),
            ("took_s", round(moving_s[-1] - moving_s[0])),
        )
        result = goal.reply.result().result
        at, checked = result.object.pose.pose.position, [*result.checked, result.error_msg]
        position = None if result.error_code else (at.x, at.y, at.z)
        return Outcome(position, rig.robot.trail, rig.robot.goals, checked, timings)
