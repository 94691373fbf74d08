"""The node's `Finder`, which comes and goes with the lifecycle."""

import logging
import threading
import time
from collections.abc import Callable

from zsoc_ros.core.errors import ZsocError, describe
from zsoc_ros.finder import Finder
from zsoc_ros.models.memory import release_memory
from zsoc_ros.settings import Settings

log = logging.getLogger(__name__)


class Models:
    def __init__(self) -> None:
        self.finder: Finder | None = None
        self.failure = ""
        """Why the last load failed, if it did."""
        self._settled = threading.Event()
        self._settled.set()

    @property
    def is_loading(self) -> bool:
        return not self._settled.is_set()

    def expect_load(self) -> None:
        """Make requests wait from now on, for a `load` that another thread is about to start."""
        self._settled.clear()

    def load(self, current_settings: Callable[[], Settings]) -> bool:
        """Log the cause of a failure, since rclpy swallows what a transition raises."""
        self.expect_load()
        started_s = time.monotonic()
        settings = current_settings()
        log.info("Loading %s and the detector %s", settings.model, settings.detector)
        try:
            finder = Finder(settings)
            finder.warm_up()
            # A parameter may have been set meanwhile.
            finder.retune(current_settings())
        except Exception as error:
            self.failure = f"cannot load the models: {describe(error)}"
            log.error("%s", self.failure)
        else:
            self.finder, self.failure = finder, ""
            log.info("Loaded in %.1f s", time.monotonic() - started_s)
        finally:
            self._settled.set()
        return self.finder is not None

    def unload(self) -> None:
        self.finder = None
        release_memory()

    def wait(self) -> Finder:
        """Return the finder, once a load that is under way has ended."""
        self._settled.wait()
        finder = self.finder
        if finder is None:
            raise ZsocError(self.failure or "the node is not configured; configure it first")
        return finder
