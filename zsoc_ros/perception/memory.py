"""A memory's file, with the models that fill it and answer from it."""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from pathlib import Path

import numpy as np

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Frame
from zsoc_ros.core.results import Result
from zsoc_ros.core.targets import AnyTarget, Targets
from zsoc_ros.geometry.approach import Planner
from zsoc_ros.geometry.free_space import Footprint
from zsoc_ros.geometry.positions import Point
from zsoc_ros.memory.answers import Answer, Changes, Question, RememberedObject
from zsoc_ros.memory.approaches import Approaches
from zsoc_ros.memory.corrections import Correction, Corrections, Said, correct
from zsoc_ros.memory.file import MemoryFile
from zsoc_ros.memory.keeper import Keeper
from zsoc_ros.memory.names import Names
from zsoc_ros.memory.object_table import Models
from zsoc_ros.memory.pictures import scene
from zsoc_ros.memory.recall import Recall, can_be_recalled
from zsoc_ros.memory.recognition import recognised
from zsoc_ros.memory.scoring import Judge, Scorer
from zsoc_ros.memory.sightings import Detectors
from zsoc_ros.memory.updating import Updater
from zsoc_ros.models.detectors.detector import Detector
from zsoc_ros.models.detectors.open_detector import OpenDetector, Scanner, open_detector_name
from zsoc_ros.models.encoders.encoder import Encoder
from zsoc_ros.settings import Settings
from zsoc_ros.support.progress import progress
from zsoc_ros.targets.lexicon import Lexicon

_END_OF_TIME_NS = 2**63 - 1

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


def for_asking(settings: Settings) -> Settings | None:
    """Return settings without the detector, or None if views wait for it.

    A wrong file is refused before any model is loaded.
    """
    with closing(open_memory_file(settings, creates=False)) as file:
        if file.unscanned():
            return None
    return replace(settings, detector="none", open_detector=open_detector_name(settings) or "none")


class Memory:
    """Threads may share it. A view is kept at once; scanning and embedding are slow, and follow."""

    def __init__(
        self,
        file: MemoryFile,
        judge: Judge,
        encoder: Encoder,
        lexicon: Lexicon,
        detector: Detector | None,
        open_detector: OpenDetector | None,
    ) -> None:
        self.file, self._judge, self._encoder, self._detector = file, judge, encoder, detector
        # A prompted YOLO has no output that would hold for every label.
        self._scanner = open_detector if isinstance(open_detector, Scanner) else None
        self.models = Models(
            self._scanner.fingerprint if self._scanner else "", encoder.fingerprint
        )

        self._is_recording = False
        self.names = Names(encoder, lexicon, self._scanner, judge.settings)
        self.corrections = Corrections(file.db, file.objects, self.models)

    def warm_up(self) -> None:
        """Embed the everyday names now, which would slow down the first recall."""
        if self.names.queries is not None and self._judge.is_guarded:
            self.names.load()

    def keeper(self) -> Keeper:
        """Start on one camera's frames."""
        self.file.db.check_is_the_file()
        self._is_recording = True
        self.file.set_cap(self._judge.settings.memory_max_mb)
        return Keeper(self.file)

    def recorder(self) -> Callable[[Frame], None]:
        """Return what keeps and scans one camera's frames, for a caller that can wait."""
        keeper = self.keeper()

        def remember(frame: Frame) -> None:
            if keeper.offer(frame):
                # A sharper frame may yet take the place of the newest.
                for at in self.file.unscanned()[:-1]:
                    self._updater.scan(at)

        return remember

    def scans(self) -> list[Callable[[], None]]:
        """Return the steps that scan the views that wait, the oldest first."""
        return [partial(self._updater.scan, at) for at in self.file.unscanned()]

    def embeddings(self) -> list[Callable[[], None]]:
        """These come last, since a later view may bring clearer crops."""
        waiting = self.file.objects.unembedded(self.models.encoder)
        return [partial(self._updater.embed, key) for key in waiting]

    def steps_for(
        self, views: range, target: AnyTarget | None, ids: Sequence[int]
    ) -> list[Callable[[], None]]:
        """Return the next steps until these views count for the target, and for those objects."""
        if waiting := [at for at in self.file.unscanned() if at.id in views]:
            return [partial(self._updater.scan, at) for at in waiting]
        if not (views and (keys := self.file.objects.unembedded(self.models.encoder))):
            return []
        scorer, needed = target and self.scorer(self._judge.for_memory(target)), []
        for batch in self.file.objects.batches(self.models, keys):
            own, first, last = (batch.known[it] for it in ("id", "first", "last"))
            fits = np.isin(own, ids) | (scorer.may_fit(batch) if scorer else True)
            is_shown = (first["view"] < views.stop) & (views.start <= last["view"])
            needed += own[fits & is_shown].tolist()
        return [partial(self._updater.embed, key) for key in needed]

    def catch_up(self, *, scans: bool = True) -> None:
        for name, pending in (
            ("Views", self.scans if scans else list),
            ("Objects", self.embeddings),
        ):
            for step in progress(steps := pending(), name, len(steps)):
                step()

    def scorer(self, target: AnyTarget) -> Scorer:
        return Scorer(self._judge, self.names, self.file.objects, self.corrections.said(), target)

    def recall(
        self,
        targets: Iterable[AnyTarget],
        question: Question,
        planner: Planner | None = None,
        robot: Point | None = None,
        *,
        note: Callable[[str], None] = log.warning,
        with_pictures: bool = True,
    ) -> Answer:
        """Answer from what is stored. `note` is told why an object has no approach pose."""
        planner = planner or Planner(Footprint(self._judge.settings.robot_radius_m))
        approaches = Approaches(self.file, planner, note)
        asking = Recall(*self._about(), question, approaches, robot, with_pictures=with_pictures)
        return asking.answer([self._judge.for_memory(it) for it in targets])

    def present(self, targets: Targets) -> list[RememberedObject]:
        """For the standing targets. One that a map cannot answer must not fail the others."""
        rooms = self._judge.rooms
        own = [
            it for it in targets if can_be_recalled(it) and (not it.room or rooms.named(it.room))
        ]
        answer = self.recall(own, Question(), with_pictures=False) if own else ()
        return [it for it in answer if it.present]

    def recogniser(self) -> Callable[[Result, Targets], Result]:
        """Return what gives one camera's boxes their remembered ids."""
        present = lru_cache(maxsize=1)(lambda targets, _version: self.present(targets))

        def recognise(result: Result, targets: Targets) -> Result:
            if not any(it.position for it in result.accepted):
                return result
            return recognised(result, present(targets, self.file.db.version))

        return recognise

    def changes(
        self,
        since_ns: int,
        until_ns: int | None = None,
        room: str = "",
        *,
        with_pictures: bool = True,
    ) -> Changes:
        """Answer from what is stored."""
        if until_ns is not None and until_ns < since_ns:
            raise ZsocError("the second time is before the first one; swap them")
        asking = Recall(*self._about(), Question(room=room), with_pictures=with_pictures)
        until_ns = _END_OF_TIME_NS if until_ns is None else self.file.time_of(until_ns)
        return asking.changes(self.file.time_of(since_ns), until_ns)

    def correct(self, key: str, correction: Correction) -> str:
        """Return what was done, in words."""
        done = correct(self.file.db, self.file.objects, key, correction)
        self.corrections.said()  # The very next frame has it, even if the file is busy then.
        return done

    def scene(self, key: str) -> Rgb | None:
        table = self.file.objects
        return scene(self.file, [*table.pictures(table.checked_id(key))])

    def _about(self) -> tuple[MemoryFile, Models, Judge, Names, Said]:
        return self.file, self.models, self._judge, self.names, self.corrections.said()

    def recall_all(self, targets: Iterable[AnyTarget], question: Question) -> Answer:
        self.get_ready()
        return self.recall(targets, question)

    def get_ready(self, *, scans: bool = True) -> None:
        """For a caller that can wait until all is scanned and embedded."""
        # Embedding it anew would blind a robot that is using the file.
        if not self._is_recording and self.file.objects.has_other_encoder(self.models.encoder):
            raise ZsocError(
                f"{self.file.path} was made with another model than {self._judge.settings.model}; "
                "set model to that one, or remember something with this one to convert the file"
            )
        try:
            self.catch_up(scans=scans)
        except ZsocError as error:
            log.warning("The answer lacks the latest views: %s", error)

    @cached_property
    def _updater(self) -> Updater:
        least = self._judge.settings.detector_confidence
        detectors = Detectors(self._detector, least, self._scanner, self.names.queries)
        return Updater(self.file, detectors, self._encoder)
