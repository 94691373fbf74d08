"""The `~/find_object` action."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node

from zsoc_ros.action import FindObject
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.perception.finder import Finder
from zsoc_ros.ros.request_limit import BusyError, RequestLimit
from zsoc_ros.ros.search import Outcome, Search

log = logging.getLogger(__name__)


class FindAction:
    """Every goal is accepted, since a rejection cannot say why."""

    def __init__(self, node: Node, why_no_frames: Callable[[], str]) -> None:
        self.search: Search | None = None
        self._node = node
        self._why_no_frames = why_no_frames
        self._limit = RequestLimit("goals")
        self._preparing = ThreadPoolExecutor(max_workers=1, thread_name_prefix="goal")
        self._server = ActionServer(
            node,
            FindObject,
            "~/find_object",
            self._execute,
            callback_group=ReentrantCallbackGroup(),
            cancel_callback=lambda _handle: CancelResponse.ACCEPT,
        )

    def tick(self, finder: Finder | None, why_inactive: str) -> None:
        """Without a `finder` a goal waits, unless `why_inactive` says that none is to come."""
        search = self.search
        if search is None:
            return
        if search.handle.is_cancel_requested:
            search.end(Outcome.CANCELLED, "cancelled")
        elif why_inactive:
            search.end(Outcome.NOT_ACTIVE, why_inactive)
        elif finder and not search.is_claimed:
            search.is_claimed = True
            self._preparing.submit(search.prepare, finder)
        else:
            search.check_timeout(self._why_no_frames)

    def end(self, code: int, cause: str) -> None:
        if search := self.search:
            search.end(code, cause)

    async def _execute(self, handle: Any) -> Any:
        try:
            self._limit.admit()
            search = Search(handle, self._node.executor.wake)
        except BusyError as error:
            handle.abort()
            return Outcome(error_code=Outcome.BUSY, error_msg=str(error))
        except ZsocError as error:
            outcome = Outcome(error_code=Outcome.BAD_LABEL, error_msg=str(error))
        else:
            self.end(Outcome.PREEMPTED, f"pre-empted by a goal for '{search.request.label}'")
            self.search = search
            log.info("Goal: find '%s'", search.request.label)
            outcome = await search.outcome
            if self.search is search:
                self.search = None
        if handle.is_cancel_requested:
            outcome = Outcome(error_code=Outcome.CANCELLED, error_msg="cancelled")
            handle.canceled()
        elif outcome.error_code == Outcome.FOUND:
            handle.succeed()
        else:
            handle.abort()
        verdict = "found" if outcome.error_code == Outcome.FOUND else "ended"
        log.info("Goal %s", ": ".join(filter(None, (verdict, outcome.error_msg))))
        return outcome
