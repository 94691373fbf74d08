"""The soak's camera, client and LLM. Each is a generator that yields how long it waits."""

import heapq
import itertools
import random
import time
from collections.abc import Generator, Iterator

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image
from soak_record import HANG_S, Record, SoakError
from support.llm_server import HANG, fake_llm
from zsoc_ros.action import FindObject
from zsoc_ros.msg import DecisionArray, TargetArray
from zsoc_ros.srv import SetTarget

from zsoc_ros.targets.wordnet import wordnet

RATE_HZ = 30
# A first start downloads and compiles the models.
START_S = 1800
BAD_FRAMES = (
    Image(width=640, height=480, step=1920, encoding="rgb8", data=[0] * 100),
    Image(encoding="rgb8"),
    Image(width=1, height=1, step=4, encoding="32FC1", data=[0] * 4),
)


class Robot:
    def __init__(self, node, frames: list[Image], label: str, record: Record) -> None:
        self._node, self._frames, self._label, self._record = node, frames, label, record
        self._random = random.Random(0)
        self._nouns = [word.text for word in wordnet().words]
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._set_target = node.create_client(SetTarget, "zsoc/set_target")
        self._find = ActionClient(node, FindObject, "zsoc/find_object")
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(TargetArray, "zsoc/targets", record.add_targets, latched)
        node.create_subscription(DecisionArray, "zsoc/decisions", record.add_decisions, 100)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)
        with fake_llm("") as server:
            self.llm_url, self._llm_port = server.url, server.server_port

    def run(self, process, usage) -> None:
        self._play([self._first_target()], process, START_S)
        self._record.start()
        actors = [self._camera(), self._targets(), self._goals(), self._llm(), self._watch(usage)]
        self._play(actors, process, self._record.duration_s)

    def _play(self, actors: list[Iterator[float]], process, duration_s: float) -> None:
        end_s = time.monotonic() + duration_s
        queue = [(0.0, number) for number in range(len(actors))]
        while queue and time.monotonic() < end_s:
            if process.poll() is not None:
                raise SoakError("the node crashed")
            self._executor.spin_once(timeout_sec=max(queue[0][0] - time.monotonic(), 0))
            while queue and queue[0][0] <= time.monotonic():
                _, number = heapq.heappop(queue)
                if (wait_s := next(actors[number], None)) is not None:
                    heapq.heappush(queue, (time.monotonic() + wait_s, number))

    def _first_target(self) -> Iterator[float]:
        while not (self._set_target.service_is_ready() and self._find.server_is_ready()):
            yield 0.2
        yield from self._ask(self._label, add=False, patience_s=START_S)

    def _camera(self) -> Iterator[float]:
        frames, counts = itertools.cycle(self._frames), self._record.counts
        for reliability in itertools.cycle(("RELIABLE", "BEST_EFFORT")):
            qos = QoSProfile(depth=1, reliability=ReliabilityPolicy[reliability])
            camera, due_s = self._node.create_publisher(Image, "image", qos), time.monotonic()
            for number in range(RATE_HZ * self._random.randint(20, 40)):
                # In runs, since a single one would mostly be dropped unread.
                is_bad = number % 300 >= 291
                image = self._random.choice(BAD_FRAMES) if is_bad else next(frames)
                image.header.stamp = self._node.get_clock().now().to_msg()
                camera.publish(image)
                counts["bad frames sent" if is_bad else "frames sent"] += 1
                due_s = max(due_s + 1 / RATE_HZ, time.monotonic())
                yield due_s - time.monotonic()
            self._node.destroy_publisher(camera)
            counts["camera restarts"] += 1
            yield self._random.uniform(0, 3)

    def _targets(self) -> Iterator[float]:
        while True:
            # New labels, so that no saved answer spares the LLM.
            for label, add in ((self._noun(), False), (self._label, True), (self._noun(), True)):
                yield self._random.uniform(1, 5)
                yield from self._ask(label, add=add)

    def _ask(self, label: str, *, add: bool, patience_s: float = HANG_S) -> Iterator[float]:
        asked = self._set_target.call_async(SetTarget.Request(label=label, add=add))
        reply = yield from _reply(asked, f"set_target '{label}'", patience_s)
        if not reply.success:
            raise SoakError(f"set_target '{label}' failed: {reply.message}")
        source = "LLM" if reply.source == "llm" else reply.source
        self._record.counts.update(("target changes", f"targets with negatives from the {source}"))

    def _goals(self) -> Iterator[float]:
        for fate in itertools.cycle(("found", "timed out", "cancelled")):
            yield self._random.uniform(2, 8)
            label = self._label if fate == "found" else self._noun()
            goal = FindObject.Goal(label=label, timeout_s=20.0 if fate == "found" else 3.0)
            handle = yield from _reply(self._find.send_goal_async(goal), "a goal")
            if fate == "cancelled":
                yield self._random.uniform(0, 1)
                handle.cancel_goal_async()
            ended = yield from _reply(handle.get_result_async(), f"the goal '{label}'")
            is_found = ended.result.error_code == FindObject.Result.FOUND
            self._record.counts[
                "goals that found" if is_found else "goals that ended otherwise"
            ] += 1

    def _llm(self) -> Iterator[float]:
        for fault in itertools.cycle((HANG, 500, "I cannot help with that.")):
            lists = [", ".join(self._noun() for _ in range(10)) for _ in range(20)]
            for answers in (lists, [fault]):
                with fake_llm(*answers, port=self._llm_port):
                    yield 12
            yield 8

    def _watch(self, usage) -> Iterator[float]:
        record = self._record
        before_s = sum(usage.cpu_times()[:2]), time.process_time()
        while record.now_s - record.last_result_s < HANG_S:
            record.memory_mb.append((record.now_s, usage.memory_info().rss / 1e6))
            record.busy_s["node"] = sum(usage.cpu_times()[:2]) - before_s[0]
            record.busy_s["harness"] = time.process_time() - before_s[1]
            yield 1
        raise SoakError(f"no result for {HANG_S:g} s")

    def _noun(self) -> str:
        return self._random.choice(self._nouns)

    def _on_diagnostics(self, message) -> None:
        for status in message.status:
            figures = {each.key: each.value for each in status.values}
            if status.hardware_id.startswith(self._node.get_namespace()) and figures:
                self._record.counts["bad frames skipped"] = int(figures["frames_skipped"])


def _reply(future, what: str, patience_s: float = HANG_S) -> Generator[float, None, object]:
    deadline_s = time.monotonic() + patience_s
    while not future.done():
        if time.monotonic() > deadline_s:
            raise SoakError(f"no answer to {what} in {patience_s:g} s")
        yield 0.1
    return future.result()
