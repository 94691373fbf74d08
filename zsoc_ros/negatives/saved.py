"""The LLM's earlier answers, a file for each label."""

import logging
import re
from pathlib import Path

from zsoc_ros.cache import content_key
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import clean_negatives, plain
from zsoc_ros.files import read_json, write_json

FORMAT_VERSION = 1

log = logging.getLogger(__name__)


class SavedAnswers:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def load(self, label: str, llm_model: str | None) -> tuple[str, ...]:
        """Return what `llm_model` answered for `label`; with None, what any model did."""
        path = self._path(label)
        try:
            if not path.exists():
                return ()
            saved = read_json(path, newest_version=FORMAT_VERSION)
            if not isinstance(saved.get("negatives"), list):
                raise ZsocError(f"{path} has no list of negatives")
            negatives = clean_negatives(saved["negatives"])
        except (ZsocError, OSError) as error:
            log.warning("Ignoring the saved negatives for '%s': %s", label, error)
            return ()
        return negatives if llm_model in (None, saved.get("llm_model")) else ()

    def save(self, label: str, llm_model: str, negatives: list[str]) -> None:
        content = {"label": plain(label), "llm_model": llm_model, "negatives": negatives}
        try:
            write_json(self._path(label), content, format_version=FORMAT_VERSION)
        except ZsocError as error:
            log.warning("The LLM will be asked about '%s' again: %s", label, error)

    def _path(self, label: str) -> Path:
        readable = re.sub(r"[^a-z0-9]+", "-", plain(label)).strip("-")[:40] or "label"
        return self._folder / f"{readable}-{content_key(plain(label)).hex()[:12]}.json"
