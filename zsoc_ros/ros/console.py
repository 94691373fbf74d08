"""The console as the node serves it: with the live picture, the targets and the problems."""

import logging
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future
from typing import Annotated, Any, TypeVar

from pydantic import Field
from rclpy.action import ActionClient
from rclpy.node import Node

from zsoc_ros.action import FindObject
from zsoc_ros.console.desk import Desk, Label, Offer, for_the_page, tool, understood
from zsoc_ros.console.replies import Reply
from zsoc_ros.console.server import Server
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import clean_label
from zsoc_ros.core.targets import TargetRequest
from zsoc_ros.geometry.approach import Planner
from zsoc_ros.geometry.positions import Point
from zsoc_ros.ros.cameras import Cameras
from zsoc_ros.ros.loader import FinderLoader
from zsoc_ros.ros.outputs import Diagnostics, about
from zsoc_ros.ros.requests.target_queue import TargetChange, TargetQueue
from zsoc_ros.settings import Settings
from zsoc_ros.sources.result_messages import box_of

Value = TypeVar("Value")
Timeout = Annotated[float, Field(gt=0, le=120, description="How long to look, in seconds.")]
_OF_THE_MEMORY = ("recall", "inventory", "changes", "correct")

log = logging.getLogger(__name__)


def serve_console(settings: Settings, desk: Desk) -> None:
    server = Server(settings, settings.console_host, settings.console_port)
    server.start(desk)
    # Never the token itself, since the whole ROS graph can read the log.
    log.info("The console is at %s, and its token is in %s", server.url, server.token_path)


class NodeDesk(Desk):
    def __init__(
        self,
        node: Node,
        loader: FinderLoader,
        cameras: Cameras,
        queue: TargetQueue,
        diagnostics: Diagnostics,
    ) -> None:
        super().__init__(loader.wait)
        self._node, self._loader, self._cameras = node, loader, cameras
        self._queue, self._diagnostics = queue, diagnostics
        self._finding = ActionClient(node, FindObject, "~/find_object")

    def offers(self) -> Iterator[tuple[Callable[..., Reply], Offer]]:
        for method, offer in super().offers():
            if self._cameras.remembering.is_on or method.__name__ not in _OF_THE_MEMORY:
                yield method, offer

    @tool(is_read_only=False)
    def find(
        self,
        label: Label,
        timeout_s: Timeout = 10,
        with_pictures: Annotated[bool, Field(description="Add the camera's picture.")] = False,
    ) -> Reply:
        """Look for something in the camera's present view. The robot does not move.

        It ends another look that is under way, and leaves the targets as they are. `box` is in
        the camera's pixels, and `position` in metres in `frame`. `message` says why it was not
        found, or why it has no position.
        """
        goal = FindObject.Goal(label=clean_label(label), timeout_s=float(timeout_s))
        reply = {"reading": understood(self._finder(), goal.label)["reading"]}

        async def look() -> Any:
            handle = await self._finding.send_goal_async(goal)
            return (await handle.get_result_async()).result

        result = self._on_the_executor(look())
        if result.error_code not in (result.FOUND, result.NOT_FOUND):
            raise ZsocError(result.error_msg)
        reply |= _of_result(result)
        if with_pictures:
            camera = self._cameras.name_of(result.detection.header.frame_id)
            reply["picture"] = self._cameras.previews[camera].latest(is_looking=False)["picture"]
        return reply

    @tool(is_read_only=False)
    def set_target(
        self,
        label: Label,
        add: Annotated[bool, Field(description="Keep the other targets.")] = False,
    ) -> Reply:
        """Have the robot look for this from now on, and publish it on its ROS topics.

        Without `add`, it takes the place of all targets. `reading` says how it was understood.
        """
        wanted = TargetRequest.checked(label)
        return self._change(lambda it, stop: it.apply(wanted, add=add, stop=stop), not add)

    @tool(is_read_only=False)
    def remove_target(self, label: str) -> Reply:
        """Stop looking for one of the targets."""
        return self._change(lambda it, _stop: it.remove_target(label), replaces_all=False)

    @for_the_page
    def overview(self) -> Reply:
        is_ready, has_memory = self._loader.finder is not None, self._cameras.remembering.is_on
        reply = super().overview() if is_ready and has_memory else {"rooms": {}}
        problems = [
            {"message": about(status.camera, it.message), "is_error": it.is_error}
            for status in self._diagnostics.latest
            for it in status.problems
            if it.kind not in ("target", "cameras")  # The page shows both in its own way.
        ]
        return reply | {
            "name": self._node.get_fully_qualified_name(),
            "memory": has_memory,
            "is_ready": is_ready,
            "problems": problems,
            "cameras": [*self._cameras.previews],
            "targets": self._labels(),
        }

    @for_the_page
    def live(self, camera: str = "", after: str = "") -> Reply:
        """A picture whose key is `after` is not sent again."""
        if camera not in (previews := self._cameras.previews):
            raise ZsocError(f"there is no camera '{camera[:60]}'")
        is_looking = bool(self._loader.targets or self._cameras.action.goal)
        reply = previews[camera].latest(is_looking=is_looking)
        return {"key": after} if reply["key"] == after else reply

    def _surroundings(self) -> tuple[Planner | None, Point | None]:
        return self._cameras.costmap.planner(), self._cameras.remembering.robot

    def _labels(self) -> list[str]:
        return [it.label for it in self._loader.targets]

    def _change(self, change: TargetChange, replaces_all: bool) -> Reply:
        done = self._on_the_executor(self._queue.change(lambda: change, replaces_all=replaces_all))
        if not done.success:
            raise ZsocError(done.message)
        read = {"reading": done.target.reading or done.target.label} if done.target else {}
        return {"message": done.message, **read, "targets": self._labels()}

    def _on_the_executor(self, work: Coroutine[Any, Any, Value]) -> Value:
        """Wait for it. The node's queues and rclpy's clients belong to that thread."""
        outcome: Future[Value] = Future()

        async def run() -> None:
            try:
                outcome.set_result(await work)
            except Exception as error:
                outcome.set_exception(error)

        self._node.executor.create_task(run)
        return outcome.result()


def _of_result(result: Any) -> Reply:
    reply = {"found": result.error_code == result.FOUND, "message": result.error_msg}
    if reply["found"]:
        box, best = box_of(result.detection.bbox), result.detection.results[0]
        reply |= {"score": round(best.hypothesis.score, 5), "box": [round(it, 2) for it in box]}
    if result.has_pose:
        place = result.pose.pose.position
        reply["frame"] = result.pose.header.frame_id
        reply["position"] = [round(it, 4) for it in (place.x, place.y, place.z)]
    return reply
