"""Generates a label's negatives: from a saved answer, else the LLM, else the lexicon."""

import logging
import threading
from typing import NamedTuple

from zsoc_ros import folders
from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import plain
from zsoc_ros.core.targets import NegativeSource
from zsoc_ros.negatives.cleaning import usable
from zsoc_ros.negatives.lexicon import Lexicon
from zsoc_ros.negatives.llm import Llm, LlmError
from zsoc_ros.negatives.saved import SavedAnswers
from zsoc_ros.settings import Settings

_NEIGHBOURS = 6

log = logging.getLogger(__name__)


class Negatives(NamedTuple):
    words: tuple[str, ...]
    source: NegativeSource
    note: str
    """Where they came from in a few words, and why if that was not the first choice."""


def llm_for(settings: Settings) -> Llm | None:
    """Return the LLM that `negative_source` selects."""
    llm = None if settings.negative_source == "lexicon" else Llm.from_settings(settings)
    if llm is None and settings.negative_source == "llm":
        raise ZsocError("negative_source is llm, but none is set up; set llm_url or OPENAI_API_KEY")
    return llm


class NegativeGenerator:
    def __init__(self, lexicon: Lexicon, settings: Settings) -> None:
        self._lexicon = lexicon
        self._count = settings.negative_count
        self._llm = llm_for(settings)
        self._uses_saved = settings.negative_source != "lexicon"
        self._saved = SavedAnswers(folders.cache_dir(settings) / "negatives")
        self._prepared = SavedAnswers(folders.model_dir(settings) / "negatives")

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
        try:
            answer = self._llm.look_alikes(plain(label), self._count, stop)
            answer = usable(label, answer, self._lexicon.nearest(label, vector, _NEIGHBOURS))
            if not answer:
                raise LlmError(f"{self._llm} answered with no usable names")
        except LlmError as error:
            log.warning("Negatives for '%s' come from the lexicon: %s", label, error)
            return self._from_lexicon(label, vector, f", because the LLM failed: {error}")
        self._saved.save(label, self._llm.model, answer[: self._count])
        return self._topped_up(label, vector, answer, "llm", "the LLM")

    def _recall(self, label: str, llm_model: str | None) -> tuple[str, ...]:
        return self._saved.load(label, llm_model) or self._prepared.load(label, llm_model)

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
