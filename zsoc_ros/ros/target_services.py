"""The services and the parameters that change the targets."""

from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from std_srvs.srv import Trigger

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import clean_label
from zsoc_ros.core.targets import ExampleTarget, Target, TargetRequest
from zsoc_ros.perception.finder import Finder
from zsoc_ros.ros.lesson import Lesson
from zsoc_ros.ros.models import MIN_SCORE_IS_IDLE, Models
from zsoc_ros.ros.outputs import Outputs
from zsoc_ros.ros.parameters import LiveSettings
from zsoc_ros.ros.target_queue import Change, Outcome, TargetQueue
from zsoc_ros.settings import Settings
from zsoc_ros.srv import RemoveTarget, SetTarget, TeachTarget


class TargetServices:
    """The callbacks are coroutines, so the executor serves frames while a request waits."""

    def __init__(
        self, node: Node, models: Models, outputs: Outputs, settings: LiveSettings
    ) -> None:
        self._node, self._models, self._settings = node, models, settings
        self._queue = TargetQueue(node, models, outputs, self.mirror_in_parameters)
        self._has_new_negatives = False
        group = ReentrantCallbackGroup()
        node.create_service(SetTarget, "~/set_target", self._on_set, callback_group=group)
        node.create_service(TeachTarget, "~/teach_target", self._on_teach, callback_group=group)
        node.create_service(RemoveTarget, "~/remove_target", self._on_remove, callback_group=group)
        node.create_service(Trigger, "~/clear_targets", self._on_clear, callback_group=group)

    def abandon_waiting(self) -> None:
        self._queue.abandon_waiting()

    def apply_settings(self, settings: Settings, names: set[str]) -> None:
        """Take the parameters `names` as they are in `settings`, or raise ZsocError."""
        finder = self._models.finder
        # Unconfigured, the node reads its settings when it is configured.
        has_models = finder is not None or self._models.is_loading
        is_retargeted = "target" in names or ("negatives" in names and settings.target)
        # Checked first, so that nothing of a refused change is applied.
        request = self._request(settings, names) if is_retargeted else None
        if has_models and is_retargeted:
            self._queue.admit()
        if finder:
            _refuse_idle_min_score(finder, settings)
            finder.retune(settings)
        if has_models and is_retargeted:
            ticket = self._queue.submit(_replace_with(request), replaces_all=True)
            self._node.executor.create_task(self._queue.settle(ticket))
        elif is_retargeted:
            self._models.is_retargeted = True
        if "negatives" in names:
            # The parameters of one request come one by one, and tasks run only after the last.
            self._has_new_negatives = True
            self._node.executor.create_task(setattr, self, "_has_new_negatives", False)

    def mirror_in_parameters(self) -> None:
        """Keep `target` and `negatives` true: they show the first target that is not taught."""
        if (finder := self._models.finder) and self._queue.is_idle:
            first = next((each for each in finder.targets if isinstance(each, Target)), None)
            given = first.negatives if first and first.source == "given" else ()
            self._settings.record(target=first.label if first else "", negatives=given)

    def _request(self, settings: Settings, names: set[str]) -> TargetRequest | None:
        if not settings.target:
            return None
        # Negatives belong to the target that they were set for or with; with none yet, to the next.
        are_new = "negatives" in names or self._has_new_negatives
        are_theirs = are_new or self._settings.current.target in ("", settings.target)
        return TargetRequest.checked(settings.target, settings.negatives if are_theirs else ())

    async def _on_set(self, request: Any, response: Any) -> Any:
        def plan() -> Change:
            wanted = TargetRequest.checked(request.label, request.negatives, request.min_score)
            return lambda finder, stop: finder.apply(wanted, add=request.add, stop=stop)

        outcome = await self._queue.change(plan, replaces_all=not request.add)
        if outcome.target:
            response.negatives = list(outcome.target.negatives)
            response.source = outcome.target.source
        return _filled(response, outcome)

    async def _on_teach(self, request: Any, response: Any) -> Any:
        def plan() -> Change:
            lesson = Lesson(request, self._models.recent_crops)
            return lambda finder, _stop: finder.apply(lesson.request(finder), add=request.add)

        outcome = await self._queue.change(plan, replaces_all=not request.add, is_lesson=True)
        if isinstance(outcome.target, ExampleTarget):
            response.distance = float(outcome.target.distance)
        return _filled(response, outcome)

    async def _on_remove(self, request: Any, response: Any) -> Any:
        def plan() -> Change:
            label = clean_label(request.label)
            return lambda finder, _stop: finder.remove_target(label)

        return _filled(response, await self._queue.change(plan, replaces_all=False))

    async def _on_clear(self, _request: Any, response: Any) -> Any:
        outcome = await self._queue.change(lambda: _replace_with(None), replaces_all=True)
        response.success, response.message = outcome[:2]
        return response


def _refuse_idle_min_score(finder: Finder, settings: Settings) -> None:
    is_guarded = settings.guard and (finder.is_guarded or not finder.settings.guard)
    has_examples = any(isinstance(each, ExampleTarget) for each in finder.targets)
    if settings.min_score != finder.settings.min_score and not (is_guarded or has_examples):
        raise ZsocError(f"{MIN_SCORE_IS_IDLE}; turn it on first, or move fixed_threshold")


def _filled(response: Any, outcome: Outcome) -> Any:
    response.success, response.message, response.revision = outcome[:3]
    return response


def _replace_with(request: TargetRequest | None) -> Change:
    if request is None:
        return lambda finder, _stop: finder.clear_targets()
    return lambda finder, stop: finder.apply(request, add=False, stop=stop)
