"""The built-in nouns and their embeddings: negatives without an LLM."""

import logging
import threading
import zlib
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from zsoc_ros.core.arrays import Floats, unit
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import prompt
from zsoc_ros.models.encoders.encoder import Encoder
from zsoc_ros.settings import Settings
from zsoc_ros.support import folders
from zsoc_ros.support.cache import content_key
from zsoc_ros.support.files import atomic_path
from zsoc_ros.support.progress import progress
from zsoc_ros.targets.phrases import thing_of
from zsoc_ros.targets.wordnet import LEXICON_DIR, spelling, wordnet

# Fixed, so that a user's own template does not cost minutes of embedding.
LEXICON_TEMPLATE = "a photo of a {}"
# A word this close to the label is another name for it, whatever WordNet says.
SYNONYM_SIMILARITY = 0.95
_BATCH_SIZE = 64

log = logging.getLogger(__name__)


class Lexicon:
    def __init__(self, encoder: Encoder, settings: Settings) -> None:
        self._encoder = encoder
        self._prepared_dir = folders.model_dir(settings) / "lexicon"
        self._cache_dir = folders.cache_dir(settings) / "lexicon"
        self._vectors: Floats | None = None
        self._lock = threading.Lock()
        entries = wordnet().words
        self.words = tuple(entry.text for entry in entries)
        self.rows = {word: row for row, word in enumerate(self.words)}
        self.is_background = np.array([not (each.synsets or each.parents) for each in entries])
        self._padded = [f" {spelling(word)} " for word in self.words]
        self._rows_naming: dict[str, list[int]] = defaultdict(list)
        self._rows_under: dict[str, list[int]] = defaultdict(list)
        for row, entry in enumerate(entries):
            for synset in entry.synsets:
                self._rows_naming[synset].append(row)
            for synset in entry.parents:
                self._rows_under[synset].append(row)

    @property
    def vectors(self) -> Floats:
        """A unit vector for each word."""
        return self.load()

    @cached_property
    def mean(self) -> Floats:
        return np.asarray(self.vectors.mean(axis=0))

    def load(self) -> Floats:
        """Read the vectors, or make them for a model that has none yet."""
        with self._lock:
            if self._vectors is None:
                self._vectors = self._load_or_embed()
            return self._vectors

    def nearest(self, label: str, vector: Floats, count: int) -> list[str]:
        """Return the words most like `label` that are not it, its kinds or its parents.

        `vector` is the label's embedding under `LEXICON_TEMPLATE`.
        """
        meaning = wordnet().meaning(thing_of(label))
        similarity = self.vectors @ vector
        barred = (
            self.is_background
            | self.within(meaning.senses)
            | self.naming(meaning.above)
            | self.containing(meaning.forms)
            | (similarity > SYNONYM_SIMILARITY)
        )
        ranked = np.argsort(-similarity, kind="stable")
        return [self.words[row] for row in ranked[~barred[ranked]][:count]]

    def kinds(self, label: str, vector: Floats, count: int) -> list[str]:
        """Return the label's other names and its kinds, those most like it first."""
        meaning = wordnet().meaning(label)
        rows = np.flatnonzero(self.within(meaning.senses))
        ranked = rows[np.argsort(-(self.vectors[rows] @ vector), kind="stable")]
        words = (self.words[row] for row in ranked)
        return [word for word in words if spelling(word) not in meaning.forms][:count]

    def naming(self, synsets: frozenset[str] | set[str]) -> NDArray[np.bool_]:
        """Mark the words for these very synsets."""
        return self._mark(self._rows_naming, synsets)

    def within(self, synsets: frozenset[str] | set[str]) -> NDArray[np.bool_]:
        """Mark the words for these synsets and for all their kinds."""
        family = {*synsets, *wordnet().descendants(synsets)}
        return self.naming(family) | self._mark(self._rows_under, family)

    def containing(self, forms: frozenset[str]) -> NDArray[np.bool_]:
        found = [[part in word for word in self._padded] for part in (f" {f} " for f in forms)]
        return np.asarray(np.any(found, axis=0))

    def _mark(
        self, rows: dict[str, list[int]], synsets: frozenset[str] | set[str]
    ) -> NDArray[np.bool_]:
        marks = np.zeros(len(self.words), dtype=bool)
        marks[[row for synset in synsets for row in rows.get(synset, ())]] = True
        return marks

    def _load_or_embed(self) -> Floats:
        name = vectors_name(self._encoder, self.words)
        for path in (LEXICON_DIR / name, self._prepared_dir / name, self._cache_dir / name):
            try:
                return _unpack(_read_whole(path))
            except FileNotFoundError:
                continue
            except (OSError, KeyError, ValueError, SafetensorError) as error:
                log.warning("Rebuilding the damaged %s: %s", path, error)
        log.info("Embedding %d nouns for this model, once; a CPU takes minutes", len(self.words))
        vectors = embed_words(self._encoder, self.words)
        try:
            save_vectors(self._cache_dir / name, vectors)
        except ZsocError as error:
            log.warning("The next start will embed them again: %s", error)
        return _unpack(_pack(vectors))  # Rounded now as the next start will read them.


def vectors_name(encoder: Encoder, words: Sequence[str]) -> str:
    return f"{encoder.fingerprint}-{content_key(LEXICON_TEMPLATE, *words).hex()[:8]}.safetensors"


def embed_words(encoder: Encoder, words: Sequence[str]) -> Floats:
    prompts = [prompt(LEXICON_TEMPLATE, word) for word in words]
    starts = progress(range(0, len(prompts), _BATCH_SIZE), "Embedding the lexicon")
    return np.concatenate([encoder.embed_texts(prompts[at : at + _BATCH_SIZE]) for at in starts])


def save_vectors(path: Path, vectors: Floats) -> None:
    tensors = _pack(vectors)
    with atomic_path(path) as draft:
        draft.write_bytes(save(tensors, {"format_version": "1", "crc32": _checksum(tensors)}))


def _read_whole(path: Path) -> dict[str, np.ndarray]:
    tensors = load_file(path)
    with safe_open(path, "numpy") as file:
        stated = (file.metadata() or {}).get("crc32")
    if stated and stated != _checksum(tensors):
        raise ValueError("its checksum is wrong")
    return tensors


def _checksum(tensors: dict[str, np.ndarray]) -> str:
    return str(zlib.crc32(b"".join(tensors[name].tobytes() for name in sorted(tensors))))


def _pack(vectors: Floats) -> dict[str, np.ndarray]:
    # Prompts share most of their direction, so eight bits go further on the rest alone.
    mean = vectors.mean(axis=0)
    step = np.maximum(np.abs(vectors - mean).max(axis=1, keepdims=True), 1e-9) / 127
    return {"mean": mean, "step": step, "levels": np.round((vectors - mean) / step).astype(np.int8)}


def _unpack(tensors: dict[str, np.ndarray]) -> Floats:
    return unit(tensors["mean"] + tensors["step"] * tensors["levels"])
