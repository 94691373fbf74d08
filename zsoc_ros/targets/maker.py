"""From a label to a `Target`. The only step that embeds text."""

import threading
from collections.abc import Sequence

import numpy as np

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.labels import prompt
from zsoc_ros.core.targets import NegativeSource, Target, TargetRequest
from zsoc_ros.models.detectors.open_detector import OpenDetector
from zsoc_ros.models.encoders.encoder import Encoder
from zsoc_ros.settings import Settings
from zsoc_ros.targets.attributes import contrasts, without_attributes
from zsoc_ros.targets.lexicon import LEXICON_TEMPLATE, Lexicon
from zsoc_ros.targets.negatives import NegativeGenerator, Negatives
from zsoc_ros.targets.wordnet import wordnet

_REMEMBERED_TEXTS = 1000
# The open detector is brittle about wording: asked for a heater, it boxes no radiator.
_KINDS_ASKED = 5


class TargetMaker:
    def __init__(
        self,
        encoder: Encoder,
        settings: Settings,
        open_detector: OpenDetector | None = None,
        class_names: Sequence[str] = (),
    ) -> None:
        """`open_detector` is asked for the labels that `class_names` do not cover."""
        self._encoder, self._open_detector, self._class_names = encoder, open_detector, class_names
        self._template = settings.template
        self.lexicon = Lexicon(encoder, settings)
        self.generator = NegativeGenerator(self.lexicon, settings)
        self._remembered: dict[str, Floats] = {}
        self._lock = threading.Lock()

    def make(self, request: TargetRequest, stop: threading.Event | None = None) -> Target:
        """Setting `stop` ends a wait for the LLM, and the lexicon stands in."""
        if request.negatives:
            return self.remake(request, "given")
        (lexicon_vector,) = self._embed(LEXICON_TEMPLATE, [request.label])
        return self._made(request, self.generator.generate(request.label, lexicon_vector, stop))

    def remake(self, request: TargetRequest, source: NegativeSource) -> Target:
        """Take the request's negatives as if they had just come from `source`."""
        note = f"{len(request.negatives)} negatives as {'given' if source == 'given' else 'saved'}"
        return self._made(request, Negatives(request.negatives, source, note))

    def _made(self, request: TargetRequest, negatives: Negatives) -> Target:
        label = request.label
        (lexicon_vector,) = self._embed(LEXICON_TEMPLATE, [label])
        is_embedded = negatives.source == "lexicon" and self._template == LEXICON_TEMPLATE
        if is_embedded and all(word in self.lexicon.rows for word in negatives.words):
            vectors = self.lexicon.vectors[[self.lexicon.rows[word] for word in negatives.words]]
        else:
            vectors = self._embed(self._template, negatives.words)
        others = contrasts(label)
        own_and_others = self._embed(self._template, [label, *others])
        return Target(
            label=label,
            negatives=negatives.words,
            source=negatives.source,
            note=negatives.note,
            min_score=request.min_score,
            vector=own_and_others[0],
            negative_vectors=vectors,
            lexicon_vector=lexicon_vector,
            contrasts=tuple(others),
            contrast_vectors=own_and_others[1:],
            open_queries=self._open_queries(label, lexicon_vector),
        )

    def _open_queries(self, label: str, lexicon_vector: Floats) -> Floats | None:
        thing, detector = without_attributes(label), self._open_detector
        if detector is None or wordnet().is_covered(thing, self._class_names):
            return None
        names = dict.fromkeys(
            [label, thing, *self.lexicon.kinds(thing, lexicon_vector, _KINDS_ASKED)]
        )
        return detector.embed_queries([prompt(detector.template, it) for it in names])

    def _embed(self, template: str, labels: Sequence[str]) -> Floats:
        """Recent texts are remembered, so going back to an earlier target costs nothing."""
        texts = [prompt(template, label) for label in labels]
        with self._lock:
            if len(self._remembered) > _REMEMBERED_TEXTS:
                self._remembered.clear()
            new = sorted(set(texts) - set(self._remembered))
            if new:
                self._remembered.update(zip(new, self._encoder.embed_texts(new), strict=True))
            return np.stack([self._remembered[text] for text in texts])
