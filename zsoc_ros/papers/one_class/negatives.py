"""The benchmark's negatives: chosen for each class, or retrieved by each query image."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core import rules
from zsoc_ros.core.arrays import Floats, Indices
from zsoc_ros.core.errors import ZsocError, did_you_mean
from zsoc_ros.core.labels import plain, prompt
from zsoc_ros.core.targets import Target, TargetRequest
from zsoc_ros.models.encoders.encoder import Encoder
from zsoc_ros.papers.datasets.class_folders import Node, Taxonomy
from zsoc_ros.papers.datasets.embedding import embed_labels
from zsoc_ros.settings import Settings, changed
from zsoc_ros.sources.user_files import read_targets
from zsoc_ros.support.progress import progress
from zsoc_ros.targets.lexicon import LEXICON_TEMPLATE, Lexicon
from zsoc_ros.targets.llm import Llm
from zsoc_ros.targets.maker import TargetMaker

Labeller = Callable[[Node], str]

NEGATIVE_SOURCES = ("auto", "dataset", "lexicon", "llm")
_SHORTLIST = 64
_BATCH_SIZE = 512


class TargetSource:
    """Makes a target for each class as the pipeline would, and keeps it for later sweeps."""

    def __init__(self, source: str, encoder: Encoder, settings: Settings) -> None:
        self._source = source
        self._encoder = encoder
        self._settings = settings
        self._listed = {} if source in NEGATIVE_SOURCES else _read_negatives(source)
        self.kind = "file" if source not in NEGATIVE_SOURCES else source
        if source == "auto":
            self.kind = "llm" if Llm.from_settings(settings) else "lexicon"
            source = settings.negative_source
        generated = source if self.kind == "llm" else "lexicon"
        self._maker = TargetMaker(encoder, changed(settings, {"negative_source": generated}))
        self.lexicon = self._maker.lexicon
        self._made: dict[TargetRequest, Target] = {}
        self._vectors: dict[str, Floats] = {}

    def with_count(self, count: int) -> "TargetSource":
        settings = changed(self._settings, {"negative_count": count})
        return TargetSource(self._source, self._encoder, settings)

    def make(
        self, nodes: Iterable[Node], taxonomy: Taxonomy, label: Labeller, *, hierarchical: bool
    ) -> dict[Node, Target]:
        labels = {node: label(node) for node in progress(sorted(set(nodes)), "Naming classes")}
        self._embed(labels.values())
        leaves = [] if hierarchical or self.kind != "dataset" else list(map(label, taxonomy.leaves))
        targets = {}
        for node, name in progress(labels.items(), "Choosing negatives"):
            negatives: tuple[str, ...] = ()
            if self.kind == "dataset":
                others = map(label, taxonomy.siblings(node)) if hierarchical else leaves
                negatives = self._nearest(name, others)
            elif self.kind == "file":
                negatives = self._from_file(name)
            request = TargetRequest(name, negatives)
            if request not in self._made:
                self._made[request] = self._maker.make(request)
            targets[node] = self._made[request]
        return targets

    def _nearest(self, label: str, others: Iterable[str]) -> tuple[str, ...]:
        """Appendix B: the other classes whose names are most like the target's."""
        names = sorted(set(map(plain, others)) - {plain(label)})
        if not names:
            raise ZsocError(
                f"the classes beside '{label}' have that label too, so the data set gives it no "
                "negatives; rename them, or use another negative_source"
            )
        similarity = self._embed(names) @ self._embed([label])[0]
        ranked = np.argsort(-similarity, kind="stable")
        return tuple(names[index] for index in ranked[: self._settings.negative_count])

    def _from_file(self, label: str) -> tuple[str, ...]:
        if not self._listed.get(plain(label)):
            hint = did_you_mean(plain(label), set(self._listed) - {plain(label)}) or "; add them"
            raise ZsocError(f"{self._source} has no negatives for '{label}'{hint}")
        return self._listed[plain(label)]

    def _embed(self, labels: Iterable[str]) -> Floats:
        labels = list(labels)
        new = sorted(set(labels) - self._vectors.keys())
        if new:
            vectors = embed_labels(new, self._settings.template, self._encoder)
            self._vectors.update(zip(new, vectors, strict=True))
        return np.stack([self._vectors[label] for label in labels])


def _read_negatives(source: str) -> Mapping[str, tuple[str, ...]]:
    path = Path(source).expanduser()
    if not path.is_file():
        raise ZsocError(
            f"negative_source '{source}' is neither a file nor one of "
            f"{', '.join(NEGATIVE_SOURCES)}{did_you_mean(source, NEGATIVE_SOURCES)}"
        )
    return {plain(request.label): request.negatives for request in read_targets(path)}


class Retriever:
    """Searches the lexicon once for each image, however many tasks that image is in."""

    def __init__(self, images: Floats, lexicon: Lexicon, encoder: Encoder) -> None:
        self._images = images
        self._lexicon = lexicon
        self._encoder = encoder
        self._allowed: dict[str, NDArray[np.bool_]] = {}

    def thresholds(self, label: str, rows: Indices) -> Floats:
        """Eq. 2 over every word that could be a negative of `label`."""
        allowed = self._allowed_for(label)
        words, similarities = self._shortlists
        best: Floats = np.where(allowed[words[rows]], similarities[rows], -np.inf).max(axis=1)
        # A broad label can bar a whole shortlist.
        unanswered = np.isinf(best)
        if unanswered.any():
            images = self._images[rows[unanswered]]
            best[unanswered] = rules.mnp(images, self._lexicon.vectors[allowed])
        return best

    @cached_property
    def _shortlists(self) -> tuple[Indices, Floats]:
        words, similarities = [], []
        for start in range(0, len(self._images), _BATCH_SIZE):
            to_all = self._images[start : start + _BATCH_SIZE] @ self._lexicon.vectors.T
            words.append(np.argpartition(-to_all, _SHORTLIST, axis=1)[:, :_SHORTLIST].copy())
            similarities.append(np.take_along_axis(to_all, words[-1], axis=1))
        return np.concatenate(words), np.concatenate(similarities)

    def _allowed_for(self, label: str) -> NDArray[np.bool_]:
        if label not in self._allowed:
            (vector,) = self._encoder.embed_texts([prompt(LEXICON_TEMPLATE, label)])
            words = self._lexicon.nearest(label, vector, len(self._lexicon.words))
            allowed = np.zeros(len(self._lexicon.words), dtype=bool)
            allowed[[self._lexicon.rows[word] for word in words]] = True
            self._allowed[label] = allowed
        return self._allowed[label]
