"""The node's `Finder`, which comes and goes with the lifecycle."""

import gc
import logging
import threading
import time
import weakref
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from rclpy.node import Node

from zsoc_ros.core.errors import ZsocError, describe
from zsoc_ros.core.targets import AnyRequest, Targets
from zsoc_ros.models.runtimes import release_memory
from zsoc_ros.perception.default_model import with_model
from zsoc_ros.perception.engine import starting_requests
from zsoc_ros.perception.finder import Finder
from zsoc_ros.perception.memory import check_memory_file
from zsoc_ros.ros.parameters import LiveSettings
from zsoc_ros.ros.process import following_steps
from zsoc_ros.settings import DECLARATIONS, Settings, without_targets
from zsoc_ros.support import folders
from zsoc_ros.targets.saved import SavedTargets, taught_under
from zsoc_ros.tracking.recent_crops import RecentCrops

MIN_SCORE_IS_IDLE = "min_score has no effect on labels while the guard is off"

_RELEASE_S = 20.0
_LONGEST_PAUSE_S = 5.0

log = logging.getLogger(__name__)


class FinderLoader:
    def __init__(self, node: Node, settings: LiveSettings) -> None:
        self.finder: Finder | None = None
        self.failure = ""
        """Why the last load failed, if it did."""
        self.step = ""
        """What the load that is under way began last."""
        self.recent_crops = RecentCrops()
        self.is_retargeted = False
        """`target` was set while there was no finder, so it wins over the saved targets."""
        self.on_late_negatives: Callable[[], None] = lambda: None
        self._settings, self._at_launch = settings, settings.current
        path = own_file(node, self._at_launch, "targets")
        self._path = path if self._at_launch.persist_targets else None
        self._saved: SavedTargets | None = None
        self._revision = 0
        self._unloaded: weakref.WeakSet[object] = weakref.WeakSet()
        self._min_scores: dict[str, float | None] = {}
        self._settled = threading.Event()
        self._settled.set()

    @property
    def is_loading(self) -> bool:
        return not self._settled.is_set()

    @property
    def targets(self) -> Targets:
        """Their revision never goes back, whatever becomes of the finder."""
        finder = self.finder
        return finder.targets if finder else Targets((), self._revision)

    def expect_load(self) -> None:
        """Make requests wait from now on, for a `load` that another thread is about to start."""
        self._settled.clear()

    def load(self) -> bool:
        """Log the cause of a failure, since rclpy swallows what a transition raises."""
        with self._settings.lock:
            self.expect_load()
            settings = self._settings.current
        started_s = time.monotonic()
        try:
            with following_steps(partial(setattr, self, "step")):
                finder = self._made(settings)
            # A parameter may have been set meanwhile, and the next one must meet the finder.
            with self._settings.lock:
                finder.retune(self._settings.current)
                self.finder, self.failure, self.is_retargeted = finder, "", False
        except Exception as error:
            self.failure = f"cannot load the models: {describe(error)}"
            log.error("%s", self.failure)
        else:
            self.save(finder)
            log.info("Loaded in %.1f s", time.monotonic() - started_s)
            _warn_of_idle_settings(finder)
        finally:
            self._settled.set()
            self.step = ""
        return self.finder is not None

    def unload(self) -> None:
        """Let go of the finder. `release` then frees its memory."""
        if self.finder:
            # A scan in the background holds the open detector alone.
            self._unloaded.update(filter(None, (self.finder, self.finder.open_detector)))
            self._revision = self.finder.targets.revision + 1
            self._min_scores = {each.label: each.min_score for each in self.finder.targets}
        self.finder, self.recent_crops = None, RecentCrops()

    def release(self) -> None:
        """Wait for the work that still holds the finder, such as a frame or a teaching."""
        thread = threading.Thread(target=self._release_once_unused, name="release", daemon=True)
        thread.start()
        thread.join(_RELEASE_S)
        if thread.is_alive():
            log.warning("The models are still at work, and will be freed when that ends")

    def wait(self) -> Finder:
        """Return the finder, once a load that is under way has ended."""
        self._settled.wait()
        finder = self.finder
        if finder is None:
            raise ZsocError(self.failure or "the node is not configured; configure it first")
        return finder

    def save(self, finder: Finder) -> str:
        """Under `persist_targets`, write the targets. Return what went wrong, if anything did."""
        try:
            if self._saved:
                self._saved.write(finder.targets)
        except ZsocError as error:
            fault = f"a restart would not bring these targets back: {error}"
            log.warning("%s", fault)
            return fault
        return ""

    def _release_once_unused(self) -> None:
        pause_s = 0.1
        while self._unloaded:
            time.sleep(pause_s)
            gc.collect()  # An exception's traceback may hold the finder in a cycle.
            pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)
        release_memory()

    def _made(self, settings: Settings) -> Finder:
        taught = taught_under(self._path) if self._path else ""
        settings = with_model(settings, taught_under=taught)
        log.info("Loading %s and the detector %s", settings.model, settings.detector)
        requests = _requests(settings)
        if settings.target and not self.is_retargeted:
            # The parameters carry a target over a cleanup, but have no place for its min_score.
            requests[-1] = replace(requests[-1], min_score=self._min_scores.get(settings.target))
        check_memory_file(settings)
        if settings.rooms_file and not settings.target_frame:
            raise ZsocError(
                "rooms_file needs a target_frame; set it to the rooms' frame, such as map"
            )
        finder = Finder(without_targets(settings))
        finder.warm_up()
        if settings.memory_file:
            finder.memory().warm_up()
        self._set_first_targets(finder, requests)
        return finder

    def _set_first_targets(self, finder: Finder, requests: list[AnyRequest]) -> None:
        saved = None
        if self._path:
            fingerprint = finder.fingerprint
            self._saved = SavedTargets(self._path, fingerprint, _requests(self._at_launch))
            saved = None if self.is_retargeted else finder.read_saved(self._saved)
        if saved is None:
            for request in requests:
                finder.apply(request, add=True)
            saved = Targets(finder.targets.items)
        revision = max(self._revision, saved.revision) + bool(saved)
        finder.resume(replace(saved, revision=revision))
        for target in saved:
            finder.follow_llm(target, self.on_late_negatives)


def _requests(settings: Settings) -> list[AnyRequest]:
    """In the node, negatives with no target wait for the next one that the parameter names."""
    return starting_requests(settings if settings.target else replace(settings, negatives=()))


def _warn_of_idle_settings(finder: Finder) -> None:
    settings = finder.settings
    if settings.negatives and not settings.target:
        log.warning("negatives has no effect until the parameter target is set")
    if not settings.guard and settings.min_score != DECLARATIONS["min_score"].default:
        log.warning("%s", MIN_SCORE_IS_IDLE)


def own_file(node: Node, settings: Settings, folder: str) -> Path:
    """In the cache, for what this node hands on to its next process."""
    # ROS allows only letters, digits, underscores and slashes in a node's full name.
    name = node.get_fully_qualified_name().strip("/").replace("/", ".")
    return folders.cache_dir(settings) / folder / f"{node.context.get_domain_id()}.{name}.json"
