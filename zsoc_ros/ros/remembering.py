"""The node's memory at work: keeping frames, scanning them and publishing `~/objects`.

Both threads here give way to the camera and to requests.
"""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from weakref import WeakKeyDictionary

from rclpy.node import Node
from std_msgs.msg import Header
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from zsoc_ros.core.errors import ZsocError, describe
from zsoc_ros.core.frames import Frame
from zsoc_ros.geometry.positions import Point, as_point
from zsoc_ros.memory.keeper import Keeper
from zsoc_ros.perception.finder import Finder
from zsoc_ros.ros import messages
from zsoc_ros.ros.loader import FinderLoader
from zsoc_ros.ros.outputs import Problem, create_output
from zsoc_ros.settings import Settings
from zsoc_ros.sources.rgbd import GeometryLookup, frame_name

_WAITING_FRAMES = 20
_IDLE_S = 0.2
# `~/objects` is brought up to date for at most a fifth of the time.
_REST_RATIO = 4
_FAULT_LASTS_S, _RETRY_S = 10.0, 2.0
_FAR_BEHIND = 20
_BLIND_S = 2.0

log = logging.getLogger(__name__)


class Remembering:
    def __init__(self, node: Node, loader: FinderLoader, settings: Settings) -> None:
        self.is_on = bool(settings.memory_file)
        self.robot: Point | None = None
        """Where a camera last was."""
        self.first_steps: Callable[[], list[Callable[[], None]]] = list
        """Returns the work that a search waits for."""
        self._node, self._loader = node, loader
        self._frame_id = frame_name(settings.target_frame)
        self._objects = create_output(node, Detection3DArray, "~/objects", latched=True)
        self._markers = create_output(node, MarkerArray, "~/object_markers", latched=True)
        self._frames: deque[tuple[str, Frame, float]] = deque(maxlen=_WAITING_FRAMES)
        self._has_frames = threading.Event()
        self._keepers: WeakKeyDictionary[Finder, dict[str, Keeper]] = WeakKeyDictionary()
        """One for each camera, by its name."""
        self._turn, self._is_wanted = threading.Lock(), False
        self._keeping, self._forgot_s = threading.Lock(), 0.0
        self._placed_s: dict[str, float] = {}
        """When each camera last gave a frame that could be kept."""
        self._looking, self._look_s, self._looked = threading.Condition(), math.inf, set[str]()
        """A search wants each camera's first frame from that time on, and has those of these."""
        self._erasures: int | None = None
        self._shown: object = None
        """The targets, settings and rooms that `~/objects` answers."""
        self._shown_state: object = None
        self._view_count = self._unscanned_count = self._unembedded_count = 0
        self._rested_s = 0.0
        self._fault, self._fault_s = "", 0.0
        if self.is_on:
            for name, work in (("keeping", self._keep), ("scanning", self._scan)):
                threading.Thread(target=self._repeat, args=(work,), name=name, daemon=True).start()

    def offer(self, camera: str, frame: Frame, arrived_s: float, found: GeometryLookup) -> None:
        """Never waits."""
        if (pose := found.geometry.pose) is not None:
            self.robot = as_point(pose[:3, 3])
            self._placed_s = self._placed_s | {camera: time.monotonic()}
        if pose is not None or found.geometry.wrong_since_ns:
            self._frames.append((camera, replace(frame, geometry=found.geometry), arrived_s))
            self._has_frames.set()

    @property
    def is_seeing(self) -> bool:
        return bool(self._seeing())

    def look(self, timeout_s: float) -> str:
        """Keep the cameras' next frames, though the place has its views. Return why none came."""
        with self._looking:
            self._look_s, self._looked = time.monotonic(), set()
            self._looking.wait_for(
                lambda: self._looked and self._looked >= self._seeing(), timeout_s
            )
            self._look_s = math.inf
        cause = "no frame with depth and a pose has come; the zsoc node's diagnostics say why"
        faults = (it.message for it in self.problems() if it.is_error)
        return "" if self._looked else next(faults, cause)

    def _seeing(self) -> set[str]:
        return {name for name, it in self._placed_s.items() if time.monotonic() < it + _BLIND_S}

    @contextmanager
    def for_a_request(self) -> Iterator[None]:
        """Stop the scanning meanwhile. For one thread."""
        self._is_wanted = True
        with self._turn:
            self._is_wanted = False
            yield

    @contextmanager
    def forgetting(self) -> Iterator[None]:
        """No frame that arrived before the block's end is kept after it."""
        with self.for_a_request(), self._keeping:
            yield
            self._forgot_s, self._erasures, self._shown = time.monotonic(), None, None

    def figures(self) -> dict[str, str]:
        return {
            "memory_views": str(self._view_count),
            "memory_views_unscanned": str(self._unscanned_count),
            "memory_objects_unembedded": str(self._unembedded_count),
        }

    def problems(self) -> Iterator[Problem]:
        if self._fault and time.monotonic() - self._fault_s < _FAULT_LASTS_S:
            yield Problem("memory", f"the memory fails: {self._fault}", is_error=True)
        if self._unscanned_count > _FAR_BEHIND:
            cause = f"{self._unscanned_count} views wait to be scanned, and a recall misses them"
            yield Problem("scanning", f"{cause}; wait, or drive more slowly")

    def _repeat(self, work: Callable[[], None]) -> None:
        while True:
            try:
                work()
            except Exception as error:
                if not isinstance(error, ZsocError) and describe(error) != self._fault:
                    log.exception("The memory failed")
                self._fault, self._fault_s = describe(error), time.monotonic()
                time.sleep(_RETRY_S)

    def _keep(self) -> None:
        self._has_frames.wait()
        self._has_frames.clear()
        while self._frames:
            camera, frame, arrived_s = self._frames.popleft()
            if finder := self._loader.finder:
                keepers = self._keepers.setdefault(finder, {})
                if camera not in keepers:
                    keepers[camera] = finder.memory().keeper()
                with self._keeping:
                    # Another process may have erased something too.
                    erasures, known = finder.memory().file.erasures, self._erasures
                    if known is not None and erasures != known:
                        self._forgot_s = time.monotonic()
                    self._erasures = erasures
                    if arrived_s > self._forgot_s:
                        self._offer(keepers[camera], camera, frame, arrived_s)

    def _offer(self, keeper: Keeper, camera: str, frame: Frame, arrived_s: float) -> None:
        is_wanted = arrived_s > self._look_s and camera not in self._looked
        if keeper.offer(frame, is_wanted=is_wanted) and is_wanted:
            with self._looking:
                self._looked.add(camera)
                self._looking.notify()

    def _scan(self) -> None:
        has_worked = False
        if not self._is_wanted:
            with self._turn:
                has_worked = self._take_a_step(self._loader.finder)
        if not has_worked:
            time.sleep(_IDLE_S)

    def _take_a_step(self, finder: Finder | None) -> bool:
        asked = self._loader.targets.revision, finder and (finder.settings, finder.rooms)
        # Another process may write too, as `zsoc forget` does.
        state = finder.memory().file.db.version if finder else None
        is_due = state != self._shown_state and time.monotonic() > self._rested_s
        if asked != self._shown or is_due:
            self._publish(finder)
            self._shown, self._shown_state = asked, state
        if finder is None:
            return False
        memory = finder.memory()
        scans, embeddings = memory.scans(), memory.embeddings()
        self._view_count, self._unscanned_count = memory.file.view_count(), len(scans)
        self._unembedded_count = len(embeddings)
        # One of each, so that a robot that outruns the scans still gets answers.
        for step in self.first_steps()[:1] or (*scans[:1], *embeddings[:1]):
            if not self._is_wanted:
                step()
        return bool(scans or embeddings)

    def _publish(self, finder: Finder | None) -> None:
        started_s = time.monotonic()
        objects = finder.memory().present(finder.targets) if finder else []
        header = Header(stamp=self._node.get_clock().now().to_msg(), frame_id=self._frame_id)
        placed = messages.remembered_3d(objects, header)
        self._objects.publish(placed)
        self._markers.publish(messages.markers(placed, are_remembered=True))
        self._rested_s = time.monotonic() + _REST_RATIO * (time.monotonic() - started_s)
