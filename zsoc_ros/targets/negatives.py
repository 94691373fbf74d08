"""Generates a label's negatives: from a saved answer, else the LLM, else the lexicon."""

import logging
import re
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import NamedTuple

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import clean_negatives, plain
from zsoc_ros.core.targets import NegativeSource
from zsoc_ros.settings import Settings
from zsoc_ros.support import folders
from zsoc_ros.support.cache import content_key
from zsoc_ros.support.files import read_json, write_json
from zsoc_ros.targets.lexicon import Lexicon
from zsoc_ros.targets.llm import (
    EXAMPLE_NAMES,
    Llm,
    LlmError,
    look_alikes_question,
    relatives_question,
)
from zsoc_ros.targets.wordnet import spelling, wordnet

LATE_LIMIT_S = 300.0
"""Ollama gives up loading a model when the request ends, and by itself after this long."""
MAX_LATE = 8
_NEIGHBOURS = 6
_ENOUGH = 5
"""Of an LLM's names."""

log = logging.getLogger(__name__)


class Negatives(NamedTuple):
    words: tuple[str, ...]
    source: NegativeSource
    note: str
    """Where they came from in a few words, and why if that was not the first choice."""


class NegativeGenerator:
    def __init__(self, lexicon: Lexicon, settings: Settings) -> None:
        self._lexicon = lexicon
        self._count = settings.negative_count
        self._llm = Llm.from_settings(settings)
        self._uses_saved = settings.negative_source != "lexicon"
        is_mixed = settings.negative_source == "auto"
        self._share = _share_in_a_mix(self._count) if is_mixed else self._count
        self._saved = SavedAnswers(folders.cache_dir(settings) / "negatives")
        self._prepared = SavedAnswers(folders.model_dir(settings) / "negatives")
        self._late: dict[str, Future[list[str]]] = {}
        self._lock = threading.Lock()

    def announce(self) -> None:
        log.info("Negatives come from %s", f"the LLM {self._llm}" if self._llm else "the lexicon")

    def generate(
        self, label: str, vector: Floats, stop: threading.Event | None = None
    ) -> Negatives:
        """Never fails for the LLM's sake. `vector` is as for `Lexicon.nearest`."""
        llm_model = self._llm.model if self._llm else None
        saved = usable(label, self._recall(label, llm_model) if self._uses_saved else ())
        if saved:
            return self._topped_up(label, vector, saved, "cache", "the LLM's saved answer")
        if self._llm is None:
            return self._from_lexicon(label, vector, "")
        # Or a burst of requests would take the turn of the one that stands.
        if stop and stop.is_set():
            return self._from_lexicon(label, vector, ", because a later request replaces it")
        try:
            names = self._llm.wait_for(self._ask(self._llm, label, vector), stop)
        except LlmError as error:
            log.warning("Negatives for '%s' come from the lexicon: %s", label, str(error))
            reason = f", because the LLM failed: {error}"
            if (late := self.late_answer(label)) and not late.done():
                reason += "; it is still being asked"
                late.add_done_callback(partial(_warn_if_failed, label))
            return self._from_lexicon(label, vector, reason)
        return self.from_answer(label, vector, names)

    def late_answer(self, label: str) -> Future[list[str]] | None:
        """Return the answer that `generate` gave up on, which may still come."""
        return self._late.get(plain(label))

    def from_answer(self, label: str, vector: Floats, names: list[str]) -> Negatives:
        return self._topped_up(label, vector, names[: self._share], "llm", "the LLM")

    def _ask(self, llm: Llm, label: str, vector: Floats) -> Future[list[str]]:
        """The answer is cleaned and saved, whether anyone still waits for it or not."""
        neighbours = self._lexicon.nearest(label, vector, _NEIGHBOURS)
        # Not `self`, which would keep the models in memory after a cleanup.
        saved, count = self._saved, self._count

        def follow_up(names: list[str]) -> str | None:
            is_stuck = len(cleaned(label, names, neighbours)) < min(count, _ENOUGH) <= len(names)
            return relatives_question(plain(label), count) if is_stuck else None

        question = look_alikes_question(plain(label), count)
        with self._lock:
            if (answer := self._late.get(plain(label))) and not answer.done():
                return answer
            if len(self._late) >= MAX_LATE:
                self._late = {name: it for name, it in self._late.items() if not it.done()}
            # A server that hangs must not collect a thread for each label.
            may_be_late, answer = len(self._late) < MAX_LATE, Future()
            limit_s = max(llm.timeout_s, LATE_LIMIT_S if may_be_late else 0)
            reply = llm.start(question, count, limit_s, follow_up)
            if may_be_late:
                self._late[plain(label)] = answer

        def keep(reply: Future[list[str]]) -> None:
            try:
                if not (names := cleaned(label, reply.result(), neighbours)[:count]):
                    raise LlmError(f"{llm} answered with no usable names")
                share = _share_in_a_mix(count)
                saved.save(label, llm.model, names[:share], further=names[share:])
            except Exception as error:
                answer.set_exception(error)
            else:
                answer.set_result(names)

        reply.add_done_callback(keep)
        return answer

    def _recall(self, label: str, llm_model: str | None) -> tuple[str, ...]:
        answers = (
            each.load(label, llm_model, at_least=self._share)
            for each in (self._saved, self._prepared)
        )
        return next(filter(None, answers), ())

    def _from_lexicon(self, label: str, vector: Floats, reason: str) -> Negatives:
        words = self._lexicon.nearest(label, vector, self._count)
        return Negatives(
            tuple(words), "lexicon", f"{len(words)} negatives from the lexicon{reason}"
        )

    def _topped_up(
        self, label: str, vector: Floats, words: list[str], source: NegativeSource, origin: str
    ) -> Negatives:
        words = words[: self._count]
        note = f"{len(words)} negatives from {origin}"
        if len(words) < self._count:
            note += f", topped up with {self._count - len(words)} from the lexicon"
            spare = self._lexicon.nearest(label, vector, 3 * self._count)
            words = usable(label, [*words, *spare])[: self._count]
        return Negatives(tuple(words), source, note)


def _share_in_a_mix(count: int) -> int:
    """How many of the negatives are the LLM's. Its first names are its best."""
    return max(count // 2, _ENOUGH)


def _warn_if_failed(label: str, late: Future[list[str]]) -> None:
    if error := late.exception():
        log.warning("The lexicon's negatives for '%s' stay: %s", label, str(error))


def cleaned(label: str, names: Sequence[str], neighbours: Sequence[str] = ()) -> list[str]:
    """Keep the usable names of an LLM's answer.

    A model that runs out of ideas pads the label, as in 'forklift vehicle', or shortens it. Saved
    answers are spared this test, since a user may have meant 'forklift charger'.
    """
    # A small model may only repeat the question's example.
    if tuple(names[:3]) == EXAMPLE_NAMES[:3]:
        names = [name for name in names if name not in EXAMPLE_NAMES]
    in_order = spelling(label).split()
    own = set(in_order)

    def is_reworded(name: str) -> bool:
        words = set(spelling(name.replace("/", " ")).split())
        return (own <= words or words <= own) and not wordnet().is_listed(name)

    kept = usable(label, (name for name in names if not is_reworded(name)), neighbours)
    # 'Shiny bolt' must be among the first for 'rusty bolt', or a mix would not check the adjective.
    return sorted(
        kept, key=lambda name: len(own) > 1 and spelling(name).split()[-1:] != in_order[-1:]
    )


def usable(label: str, suggestions: Iterable[str], neighbours: Sequence[str] = ()) -> list[str]:
    """Drop the label itself, its synonyms, plurals, parents and kinds, and repeats.

    Each of those is true of the target too, so as a negative it would reject the target.
    A label that WordNet lacks is placed by `neighbours`, its nearest words: if half of those of
    'Birman' are cats, 'cat' is its parent.
    """
    nouns = wordnet()
    neighbours = () if nouns.meaning(label).senses else neighbours
    kept: list[str] = []
    seen_forms: set[str] = set()
    for suggestion in suggestions:
        forms = nouns.meaning(suggestion).forms
        covered = sum(nouns.is_always(neighbour, suggestion) for neighbour in neighbours)
        is_parent = covered >= max(len(neighbours) / 2, 2)
        if not (forms & seen_forms or is_parent or nouns.are_related(label, suggestion)):
            kept.append(suggestion)
            seen_forms |= forms
    return kept


FORMAT_VERSION = 1


class SavedAnswers:
    """A file's `negatives` always count. Its `further` names count if more are wanted."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def load(self, label: str, llm_model: str | None, *, at_least: int = 0) -> tuple[str, ...]:
        """Return what `llm_model` answered for `label`; with None, what any model did."""
        path = self._path(label)
        try:
            if not path.exists():
                return ()
            saved = read_json(path, newest_version=FORMAT_VERSION)
            names, further = saved.get("negatives"), saved.get("further", [])
            if not (isinstance(names, list) and isinstance(further, list)):
                raise ZsocError(f"{path} has no list of negatives")
            negatives = clean_negatives((names + further)[: max(at_least, len(names))])
        except (ZsocError, OSError) as error:
            log.warning("Ignoring the saved negatives for '%s': %s", label, error)
            return ()
        return negatives if llm_model in (None, saved.get("llm_model")) else ()

    def save(
        self, label: str, llm_model: str, negatives: list[str], further: Sequence[str] = ()
    ) -> None:
        content = {
            "label": plain(label),
            "llm_model": llm_model,
            "negatives": negatives,
            "further": list(further),
        }
        try:
            write_json(self._path(label), content, format_version=FORMAT_VERSION)
        except ZsocError as error:
            log.warning("The LLM will be asked about '%s' again: %s", label, error)

    def _path(self, label: str) -> Path:
        readable = re.sub(r"[^a-z0-9]+", "-", plain(label)).strip("-")[:40] or "label"
        return self._folder / f"{readable}-{content_key(plain(label)).hex()[:12]}.json"
