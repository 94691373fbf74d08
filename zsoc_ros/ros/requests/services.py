"""The services and the parameters that change the targets."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from rcl_interfaces.srv import SetParameters, SetParametersAtomically
from rclpy.node import Node
from std_srvs.srv import Trigger

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import checked_min_score, clean_label
from zsoc_ros.core.targets import (
    ExampleRequest,
    ExampleTarget,
    Target,
    TargetRequest,
    check_example_count,
    checked_distance,
)
from zsoc_ros.perception.finder import Finder
from zsoc_ros.ros.loader import MIN_SCORE_IS_IDLE, FinderLoader
from zsoc_ros.ros.outputs import Outputs
from zsoc_ros.ros.parameters import LiveSettings
from zsoc_ros.ros.rclpy_internals import OrderedRequests
from zsoc_ros.ros.requests.target_queue import Reply, TargetChange, TargetQueue
from zsoc_ros.settings import Settings
from zsoc_ros.sources.image_messages import decode_message
from zsoc_ros.sources.pictures import decode_picture, reduced
from zsoc_ros.srv import RemoveTarget, SetTarget, TeachTarget
from zsoc_ros.thresholds.estimate import LEAST_OBJECTS, choose_estimator
from zsoc_ros.tracking.recent_crops import RecentCrops

MAX_PICTURE_BYTES = 128_000_000
"""Of one request, in all: twenty raw pictures of 1080p."""
_TPR, _TNR = 0.8, 0.99


class TargetServices:
    """The callbacks are coroutines, so the executor serves frames while a request waits."""

    def __init__(
        self,
        node: Node,
        requests: OrderedRequests,
        loader: FinderLoader,
        outputs: Outputs,
        settings: LiveSettings,
        turns_of: Callable[[Any], int],
    ) -> None:
        self._turns_of = turns_of
        self._node, self._loader, self._settings = node, loader, settings
        self.queue = TargetQueue(node, loader, outputs, self.mirror_in_parameters)
        self._requests = requests
        self._negatives_request: int | None = None
        """The number of the request that last set `negatives`."""
        requests.serve(SetTarget, "~/set_target", self._on_set)
        requests.serve(TeachTarget, "~/teach_target", self._on_teach)
        requests.serve(RemoveTarget, "~/remove_target", self._on_remove)
        requests.serve(Trigger, "~/clear_targets", self._on_clear)
        requests.adopt(SetParameters, SetParametersAtomically)

    def apply_settings(self, settings: Settings, names: set[str]) -> None:
        """Take the parameters `names` as they are in `settings`, or raise ZsocError."""
        finder = self._loader.finder
        # Unconfigured, the node reads its settings when it is configured.
        has_models = finder is not None or self._loader.is_loading
        is_retargeted = "target" in names or ("negatives" in names and settings.target)
        # Checked first, so that nothing of a refused change is applied.
        request = self._request(settings, names) if is_retargeted else None
        if has_models and is_retargeted:
            self.queue.admit()
        if finder:
            _refuse_idle_min_score(finder, settings)
            finder.retune(settings)
        if has_models and is_retargeted:
            pending = self.queue.submit(_replace_with(request), replaces_all=True)
            self._node.executor.create_task(self.queue.settle(pending))
        elif is_retargeted:
            self._loader.is_retargeted = True
        if "negatives" in names:
            self._negatives_request = self._requests.count

    def mirror_in_parameters(self) -> None:
        """Keep `target` and `negatives` true: they show the first target that is not taught."""
        if (finder := self._loader.finder) and self.queue.is_idle:
            # A stored label that is refused would stop the next configure.
            named = (it for it in finder.targets if isinstance(it, Target) and not it.refusal)
            first = next(named, None)
            given = first.negatives if first and first.source == "given" else ()
            self._settings.record(target=first.label if first else "", negatives=given)

    def _request(self, settings: Settings, names: set[str]) -> TargetRequest | None:
        if not settings.target:
            return None
        # Negatives belong to the target that they were set for or with; with none yet, to the next.
        # The parameters of one request come one by one.
        are_new = "negatives" in names or self._negatives_request == self._requests.count
        are_theirs = are_new or self._settings.current.target in ("", settings.target)
        return TargetRequest.checked(settings.target, settings.negatives if are_theirs else ())

    async def _on_set(self, request: Any, response: Any) -> Any:
        def plan() -> TargetChange:
            wanted = TargetRequest.checked(request.label, request.negatives, request.min_score)
            return lambda finder, stop: finder.apply(wanted, add=request.add, stop=stop)

        reply = await self.queue.change(plan, replaces_all=not request.add)
        if reply.target:
            response.negatives = list(reply.target.negatives)
            response.source = reply.target.source
        return _filled(response, reply)

    async def _on_teach(self, request: Any, response: Any) -> Any:
        def plan() -> TargetChange:
            examples = TeachRequest(request, self._loader.recent_crops, self._turns_of)
            return lambda finder, _stop: finder.apply(examples.decoded(finder), add=request.add)

        reply = await self.queue.change(plan, replaces_all=not request.add, has_examples=True)
        if isinstance(reply.target, ExampleTarget):
            response.distance = float(reply.target.distance)
        return _filled(response, reply)

    async def _on_remove(self, request: Any, response: Any) -> Any:
        def plan() -> TargetChange:
            label = clean_label(request.label)
            return lambda finder, _stop: finder.remove_target(label)

        return _filled(response, await self.queue.change(plan, replaces_all=False))

    async def _on_clear(self, _request: Any, response: Any) -> Any:
        reply = await self.queue.change(lambda: _replace_with(None), replaces_all=True)
        response.success, response.message = reply[:2]
        return response


def _refuse_idle_min_score(finder: Finder, settings: Settings) -> None:
    is_guarded = settings.guard and (finder.is_guarded or not finder.settings.guard)
    has_examples = any(isinstance(each, ExampleTarget) for each in finder.targets)
    if settings.min_score != finder.settings.min_score and not (is_guarded or has_examples):
        raise ZsocError(f"{MIN_SCORE_IS_IDLE}; turn it on first, or move fixed_threshold")


def _filled(response: Any, reply: Reply) -> Any:
    response.success, response.message, response.revision = reply[:3]
    return response


def _replace_with(request: TargetRequest | None) -> TargetChange:
    if request is None:
        return lambda finder, _stop: finder.clear_targets()
    return lambda finder, stop: finder.apply(request, add=False, stop=stop)


class TeachRequest:
    """One request of `~/teach_target`."""

    def __init__(self, request: Any, recent: RecentCrops, turns_of: Callable[[Any], int]) -> None:
        """Raises ZsocError for what can be refused without decoding a picture."""
        self._label = clean_label(request.label)
        self._distance = checked_distance(request.distance)
        self._min_score = checked_min_score(request.min_score)
        self._messages = [*request.images, *request.compressed_images]
        track = request.track_id
        self._crops, self._pictures = recent.of_track(track) if track else ([], [])
        self._recent = recent
        if not self._messages and not track:
            raise ZsocError("there is no example; give images, compressed_images or a track_id")
        check_example_count(len(self._messages) + len(self._crops) + len(self._pictures))
        if (size := sum(len(each.data) for each in self._messages)) > MAX_PICTURE_BYTES:
            raise ZsocError(
                f"the pictures take {size // 10**6} MB, over {MAX_PICTURE_BYTES // 10**6}; "
                "compress or shrink them"
            )
        self._turns = list(map(turns_of, self._messages))

    def decoded(self, finder: Finder) -> ExampleRequest:
        """Slow, so not for the executor."""
        pictures = [
            _picture(each, self._turns[at], at + 1) for at, each in enumerate(self._messages)
        ]
        request = ExampleRequest.checked(
            self._label,
            pictures + self._pictures,
            self._distance,
            self._min_score,
            crops=self._crops,
        )
        return request if request.distance else self._with_estimate(request, finder)

    def _with_estimate(self, request: ExampleRequest, finder: Finder) -> ExampleRequest:
        crops = self._recent.one_of_each()
        if len(crops) < LEAST_OBJECTS:
            remark = f"an estimate needs {LEAST_OBJECTS} recent tracks, and there are {len(crops)}"
            return replace(request, remark=remark)
        try:
            estimator = choose_estimator(finder.fingerprint, finder.settings)
            curves = estimator.curves(np.stack(crops))
        except ZsocError as error:
            return replace(request, remark=f"no estimate: {error}")
        # Among unlike things the TNR alone would allow any sibling, and among like ones the TPR.
        distance = min(curves.distance_for_tpr(_TPR), curves.distance_for_tnr(_TNR))
        tpr, tnr = curves.at(distance)
        remark = f"estimated from {len(crops)} recent tracks, for {tpr:.0%} TPR and {tnr:.0%} TNR"
        return replace(request, distance=distance, remark=remark)


def _picture(message: Any, quarter_turns: int, number: int) -> Rgb:
    try:
        if quarter_turns or hasattr(message, "encoding") or "bayer" in message.format.lower():
            return reduced(np.rot90(decode_message(message), quarter_turns))
        # Unlike a camera's frame, a photo is turned upright.
        return reduced(decode_picture(bytes(message.data)))
    except ZsocError as error:
        raise ZsocError(f"example {number}: {error}") from error
