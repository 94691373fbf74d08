"""Common names for taxa, which CLIP knows better than scientific ones (Appendix E)."""

import json
from pathlib import Path

from zsoc_ros.cache import Cache, content_key
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.datasets.label_files import key, read_labels
from zsoc_ros.datasets.taxonomy import Node
from zsoc_ros.settings import Settings
from zsoc_ros.targets.llm import Llm


class CommonNames:
    """From a file or the LLM. A taxon that has none keeps its scientific name."""

    def __init__(self, source: str, settings: Settings) -> None:
        self._table = {} if source == "llm" else read_labels(Path(source).expanduser())
        self._llm = Llm.from_settings(settings) if source == "llm" else None
        if source == "llm" and self._llm is None:
            raise ZsocError(
                "common_names is llm, but none is set up; set llm_url or OPENAI_API_KEY"
            )
        self._cache = Cache(settings)
        self.labels: dict[Node, str] = {}
        self.unnamed: set[Node] = set()

    def label(self, taxon: Node) -> str:
        if taxon not in self.labels:
            name = self._ask(self._llm, taxon) if self._llm else self._table.get(key(taxon[-1]))
            if not name:
                self.unnamed.add(taxon)
            self.labels[taxon] = name or taxon[-1]
        return self.labels[taxon]

    def _ask(self, llm: Llm, taxon: Node) -> str:
        lineage = f" (in {', '.join(taxon[:-1])})" if taxon[:-1] else ""
        question = (
            f"List up to 3 English common names of the taxon {json.dumps(taxon[-1])}{lineage}, "
            "the most usual first. Answer with a list of short names and nothing else."
        )
        entry = content_key("common name", llm.model, question)
        saved = self._cache.get([entry])
        if entry not in saved:
            saved[entry] = next(iter(llm.ask_for_names(question, 3)), "").encode()
            self._cache.put(saved)
        return saved[entry].decode()
