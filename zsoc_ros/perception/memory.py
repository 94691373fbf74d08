"""A memory's file, with the models that fill it and answer from it."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from zsoc_ros.cache import content_key
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Frame
from zsoc_ros.core.labels import prompt
from zsoc_ros.core.targets import AnyTarget, Target, Targets
from zsoc_ros.geometry.approach import Planner
from zsoc_ros.geometry.free_space import Footprint
from zsoc_ros.geometry.positions import Point
from zsoc_ros.memory.detections import Detections
from zsoc_ros.memory.file import MemoryFile
from zsoc_ros.memory.forgetting import forget_objects
from zsoc_ros.memory.keeper import Keeper
from zsoc_ros.memory.objects import RememberedObject
from zsoc_ros.memory.views import Viewpoint
from zsoc_ros.models.detectors.detector import Detector
from zsoc_ros.models.detectors.open_detector import OpenDetector, Owl
from zsoc_ros.models.encoders.encoder import Encoder
from zsoc_ros.perception.recall import Answer, Question, Recall
from zsoc_ros.perception.replay import CropCache, Judge, Replay
from zsoc_ros.progress import progress
from zsoc_ros.settings import Settings

log = logging.getLogger(__name__)


def open_memory_file(settings: Settings, *, creates: bool) -> MemoryFile:
    if not settings.memory_file:
        raise ZsocError("nothing is remembered; set memory_file")
    path = Path(settings.memory_file).expanduser()
    return MemoryFile(path, settings.target_frame.removeprefix("/"), creates=creates)


def check_memory_file(settings: Settings) -> None:
    """Create it, or refuse it, before the models load."""
    if settings.memory_file and not settings.target_frame:
        raise ZsocError("memory_file needs a target_frame; set it to a fixed frame, such as map")
    if settings.memory_file:
        open_memory_file(settings, creates=True).close()


class Memory:
    """Threads may share it. A view is kept at once and scanned later, since that is slow."""

    def __init__(
        self,
        file: MemoryFile,
        judge: Judge,
        encoder: Encoder,
        detector: Detector | None,
        open_detector: OpenDetector | None,
    ) -> None:
        self.file, self._judge, self._crops = file, judge, CropCache(encoder)
        # A prompted YOLO has no output that would hold for every label.
        self._detector, self._owl = (
            detector,
            open_detector if isinstance(open_detector, Owl) else None,
        )
        names = detector.class_names if detector else ()
        self._model = content_key(self._owl.fingerprint if self._owl else "", *names).hex()[:16]
        self._asking = threading.Lock()

    def keeper(self) -> Keeper:
        """Start on one camera's frames."""
        self.file.drop_detections_but(self._model)
        keeper = Keeper(self.file, self._judge.settings.memory_max_mb)
        keeper.shrink()
        return keeper

    def recorder(self) -> Callable[[Frame], None]:
        """Return what keeps and scans one camera's frames, for a caller that can wait."""
        keeper = self.keeper()

        def remember(frame: Frame) -> None:
            if keeper.offer(frame):
                for at in self.unscanned():
                    self.scan(at)

        return remember

    def unscanned(self) -> list[Viewpoint]:
        """Views that are new, partly erased, or were scanned by other detectors."""
        return self.file.unscanned(self._model)

    def scan(self, at: Viewpoint) -> None:
        erasures = self.file.erasures
        if view := self.file.view(at):
            found = Detections.of(view, self._detector, self._owl)
            self.file.add_detections(at, self._model, found, erasures)

    def recall(
        self,
        targets: Targets,
        question: Question,
        planner: Planner | None = None,
        robot: Point | None = None,
        *,
        is_interrupted: Callable[[], bool] = lambda: False,
    ) -> Answer:
        """Approach poses need a `planner`. The robot is by default at the last view."""
        if not (self._detector or self._owl):
            raise ZsocError("no detector has boxed the views; set detector or open_detector")
        targets = Targets(tuple(map(self._with_open_queries, targets)))
        with self._asking:
            replay = Replay(self.file, self._model, self._judge, self._crops, targets)
            recall = Recall(replay, question, planner, robot, is_interrupted)
            return recall.answer()

    def recall_all(self, targets: Targets, question: Question) -> list[RememberedObject]:
        """For a caller that can wait for the views to be scanned. The notes are logged."""
        if waiting := self.unscanned():
            log.info("Scanning %d views that these detectors have not seen", len(waiting))
            for at in progress(waiting, "Views", len(waiting)):
                self.scan(at)
        planner = Planner(Footprint(self._judge.settings.robot_radius_m))
        objects, notes, _ = self.recall(targets, question, planner)
        for note in notes:
            log.warning("%s", note)
        return objects

    def forget(self, ids: Sequence[str]) -> int:
        """Return how many views showed those objects."""
        with self._asking:
            self._crops.clear()
            return forget_objects(self.file, list(ids))

    def forget_everything(self) -> None:
        with self._asking, self.file.erasing():
            self._crops.clear()
            self.file.erase_everything()

    def _with_open_queries(self, target: AnyTarget) -> AnyTarget:
        """A live frame is spared the open detector where it can be, but here it has run already."""
        if not (self._owl and isinstance(target, Target)) or target.open_queries is not None:
            return target
        queries = self._owl.embed_queries([prompt(self._owl.template, target.thing)])
        return replace(target, open_queries=queries)
