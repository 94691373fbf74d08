"""The console of a node whose user lets it send the robot, as a client of `go_to_object`."""

import threading
from typing import Annotated, Any

from action_msgs.srv import CancelGoal
from pydantic import Field
from rclpy.action import ActionClient
from rclpy.node import Node

from zsoc_ros.action import GoToObject
from zsoc_ros.console.desk import Label, for_the_page, tool
from zsoc_ros.console.replies import Reply
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import clean_label
from zsoc_ros.ros.console import NodeDesk

_ANSWERING_S = 5.0


class DrivingDesk(NodeDesk):
    def __init__(self, node: Node, *parts: Any) -> None:
        super().__init__(node, *parts)
        self._action = node.resolve_topic_name("go_to_object")
        self._going = ActionClient(node, GoToObject, self._action)
        self._cancel = node.create_client(CancelGoal, f"{self._action}/_action/cancel_goal")
        self._status: Reply = {"state": "idle", "message": ""}

    @tool(is_read_only=False)
    def go_to_object(
        self,
        label: Label = "",
        id: Annotated[str, Field(description="Of a remembered object.")] = "",
    ) -> Reply:
        """Send the robot to search for something and stand before it. THE ROBOT MOVES.

        It takes the place of a search that is under way, and returns at once. A search may take
        minutes: follow it with search_status, and end it with stop.
        """
        self._check_the_search_node()
        goal = GoToObject.Goal(label=clean_label(label) if label or not id else "", id=id)
        # Each goal has its own, so that the end of one that was pre-empted tells nothing.
        self._status = status = {"state": "searching", "message": "setting off"}

        async def follow() -> None:
            def note(message: Any) -> None:
                status["message"] = message.feedback.reason

            handle = await self._going.send_goal_async(goal, note)
            status.update(_of_result((await handle.get_result_async()).result))

        self._node.executor.create_task(follow)
        return dict(status)

    @tool(is_read_only=False)
    def stop(self) -> Reply:
        """End the search that is under way, whoever has started it. The robot then stops."""
        self._check_the_search_node()
        answered = threading.Event()

        async def cancel() -> None:
            await self._cancel.call_async(CancelGoal.Request())  # No id means all goals.
            answered.set()

        self._node.executor.create_task(cancel)
        if not answered.wait(_ANSWERING_S):
            raise ZsocError("the search node does not answer; stop the robot in another way")
        return {"message": "the robot has been told to stop"}

    @tool(is_read_only=True)
    def search_status(self) -> Reply:
        """Tell how the last search from here goes: 'idle', 'searching', 'found' or 'ended'.

        `message` says where the robot is going and why, or why the search has ended. `id` is of
        what was found, or else of the best guess, and `checked` lists the places that were tried.
        """
        if self._status["state"] == "searching" and not self._going.server_is_ready():
            self._status = {"state": "ended", "message": "the search node has gone"}
        return dict(self._status)

    @for_the_page
    def overview(self) -> Reply:
        return super().overview() | {"search": self.search_status()}

    def _check_the_search_node(self) -> None:
        if not self._going.server_is_ready():
            raise ZsocError(f"nothing serves {self._action}; start search_node")


def _of_result(result: Any) -> Reply:
    is_found, found = result.error_code == result.FOUND, result.object
    return {
        "state": "found" if is_found else "ended",
        "message": f"at {found.label} {found.id}" if is_found else result.error_msg,
        "id": found.id,
        "checked": list(result.checked),
    }
