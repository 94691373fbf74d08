"""Everyday names, against which a label is weighed: a lemon is no tennis ball."""

from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.labels import prompt
from zsoc_ros.decision.relatives import LOGIT_SCALE
from zsoc_ros.memory.object_table import Batch
from zsoc_ros.models.detectors.label_free import everyday, everyday_queries
from zsoc_ros.models.detectors.open_detector import Scanner
from zsoc_ros.models.encoders.encoder import Encoder
from zsoc_ros.settings import Settings
from zsoc_ros.support.cache import Cache, content_key
from zsoc_ros.targets.lexicon import LEXICON_TEMPLATE, Lexicon
from zsoc_ros.targets.wordnet import wordnet

# The things of one name differ in size by about this factor.
_USUAL_SPREAD = 1.5
# In log-odds. To the networks a mug looks much like a bucket, and a plate like a frisbee.
_LOOK_WEIGHT, _SIZE_WEIGHT, _UNCOMMON = 0.5, 3.0, 1.5


class Names:
    def __init__(
        self, encoder: Encoder, lexicon: Lexicon, scanner: Scanner | None, settings: Settings
    ) -> None:
        self.words = (*everyday().sizes_m, *everyday().goods_m)
        self._encoder, self._lexicon = encoder, lexicon
        self._scanner, self._settings = scanner, settings

    @cached_property
    def queries(self) -> Floats | None:
        """The open detector's, one for each everyday thing."""
        return everyday_queries(self._scanner, self._settings) if self._scanner else None

    @cached_property
    def vectors(self) -> Floats:
        """CLIP's, one for each everyday thing."""
        return self._embedded(tuple(everyday().sizes_m))

    def load(self) -> None:
        _ = self._with_surroundings

    def odds(self, batch: Batch, thing: str, own: Floats) -> Floats:
        """Weigh each object's logit for a thing against the everyday things that are not it.

        The open detector has a vote too.
        """
        logits = LOGIT_SCALE * batch.embeddings @ self.vectors.T
        if self.queries is not None and batch.looks.size:
            logits += batch.looks @ self.queries.T + batch.known["bias"][:, None]
        lengths_m = batch.known["length_m"]
        logits += self._priors(lengths_m)[:, : logits.shape[1]]
        own = own - _SIZE_WEIGHT * odd_size(lengths_m, usual_size_m(thing))
        return np.asarray(own - logsumexp(logits[:, _rivals_of(thing)], axis=1))

    def fits(self, batch: Batch) -> Floats:
        """Return objects x names, for choosing one. The surroundings follow the words."""
        vectors, queries = self._with_surroundings
        logits = LOGIT_SCALE * batch.embeddings @ vectors.T
        if queries is not None and batch.looks.size:
            logits += _LOOK_WEIGHT * batch.looks @ queries.T
        logits[:, : len(self.words)] += self._priors(batch.known["length_m"])
        return logits

    def _priors(self, lengths_m: Floats) -> Floats:
        """Return objects x words. A rare thing, or one of another size, must fit better."""
        sizes_m = np.array([*everyday().sizes_m.values(), *everyday().goods_m.values()])
        is_uncommon = np.array([it not in everyday().common for it in self.words])
        odd = odd_size(lengths_m[:, None], sizes_m)
        return np.asarray(-_SIZE_WEIGHT * odd - _UNCOMMON * is_uncommon, np.float32)

    @cached_property
    def _with_surroundings(self) -> tuple[Floats, Floats | None]:
        names = (*everyday().goods_m, *everyday().surroundings)
        scanner, queries = self._scanner, self.queries
        if scanner and queries is not None:
            queries = np.concatenate([queries, everyday_queries(scanner, self._settings, names)])
        return np.concatenate([self.vectors, self._embedded(names)]), queries

    def _embedded(self, words: tuple[str, ...]) -> Floats:
        """Those that the lexicon lacks take seconds, so they are cached."""
        lexicon, store = self._lexicon, Cache(self._settings)
        new = [it for it in words if it not in lexicon.rows]
        key = content_key("names", self._encoder.fingerprint, *new)
        if (stored := store.get([key]).get(key)) is None:
            texts = [prompt(LEXICON_TEMPLATE, it) for it in new]
            stored = self._encoder.embed_texts(texts).astype(np.float32).tobytes()
            store.put({key: stored})
        own = dict(zip(new, np.frombuffer(stored, np.float32).reshape(len(new), -1), strict=True))
        return np.array(
            [own[it] if it in own else lexicon.vectors[lexicon.rows[it]] for it in words]
        )


def odd_size(length_m: Floats, usual_m: np.ndarray | float) -> Floats:
    """The logarithm of the ratio, beyond what is usual. It is 0 where either is unknown."""
    beyond = np.abs(np.log(length_m / usual_m)) - np.log(_USUAL_SPREAD)
    return np.asarray(np.nan_to_num(beyond).clip(0), np.float32)


@lru_cache(maxsize=1024)
def _rivals_of(thing: str) -> NDArray[np.bool_]:
    """Mark the everyday names that are not it, its kinds or its parents."""
    return np.array([not wordnet().are_related(it, thing) for it in everyday().sizes_m])


@lru_cache(maxsize=1024)
def usual_size_m(thing: str) -> float:
    """Return NaN for a thing that the list lacks."""
    forms, sizes_m = wordnet().meaning(thing).forms, everyday().sizes_m
    return next((size_m for name, size_m in sizes_m.items() if name in forms), np.nan)
