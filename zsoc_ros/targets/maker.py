"""From a label to a `Target`. The only step that embeds text."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace

import numpy as np

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.labels import prompt
from zsoc_ros.core.targets import Contrast, NegativeSource, Relation, Target, TargetRequest
from zsoc_ros.geometry.rooms import Rooms
from zsoc_ros.models.detectors.open_detector import OpenDetector, Scanner
from zsoc_ros.models.encoders.encoder import Encoder
from zsoc_ros.settings import Settings
from zsoc_ros.targets.attributes import KIND_LEAD, VARIETY_COLOURS
from zsoc_ros.targets.lexicon import LEXICON_TEMPLATE, Lexicon
from zsoc_ros.targets.negatives import NegativeGenerator, Negatives
from zsoc_ros.targets.phrases import Link, Phrase, PhraseError, Quality, as_name, read
from zsoc_ros.targets.wordnet import wordnet

_REMEMBERED_TEXTS = 1000
# The open detector is brittle about wording: asked for a heater, it boxes no radiator.
_KINDS_ASKED = 5

log = logging.getLogger(__name__)


class TargetMaker:
    def __init__(
        self,
        encoder: Encoder,
        settings: Settings,
        open_detector: OpenDetector | None = None,
        class_names: Sequence[str] = (),
        rooms: Callable[[], Rooms] = Rooms,
    ) -> None:
        """`open_detector` is asked for the labels that `class_names` do not cover."""
        self._encoder, self._open_detector, self._class_names = encoder, open_detector, class_names
        self.open_fingerprint = (
            open_detector.fingerprint if isinstance(open_detector, Scanner) else ""
        )
        self._rooms = rooms
        self._template, self._count = settings.template, settings.negative_count
        self.lexicon = Lexicon(encoder, settings)
        self.generator = NegativeGenerator(self.lexicon, settings)
        self._remembered: dict[str, Floats] = {}
        self._lock = threading.Lock()

    def make(self, request: TargetRequest, stop: threading.Event | None = None) -> Target:
        """Setting `stop` ends a wait for the LLM, and the lexicon stands in."""
        if request.negatives:
            return self.remake(request, "given")
        phrase = self.read(request)
        (vector,) = self._embed(LEXICON_TEMPLATE, [phrase.described])
        if phrase.refusal:
            # It accepts nothing, so there is no cause to send it to an LLM.
            words = tuple(self.lexicon.nearest(phrase.described, vector, self._count))
            note = f"{len(words)} negatives from the lexicon"
            return self._made(request, phrase, Negatives(words, "lexicon", note))
        return self._made(request, phrase, self.generator.generate(phrase.described, vector, stop))

    def read(self, request: TargetRequest) -> Phrase:
        """Quick. It raises PhraseError for a label that `make` would refuse."""
        return _read(request, tuple(self._rooms().polygons))

    def remake(self, request: TargetRequest, source: NegativeSource) -> Target:
        """Take the request's negatives as if they had just come from `source`."""
        note = f"{len(request.negatives)} negatives as {'given' if source == 'given' else 'saved'}"
        return self._made(request, self.read(request), Negatives(request.negatives, source, note))

    def late_answer(self, target: Target) -> Future[list[str]] | None:
        """Return the LLM's answer to come, if the lexicon only stands in for it."""
        if target.source == "lexicon" and not target.refusal:
            return self.generator.late_answer(_read_again(target).described)
        return None

    def with_answer(self, target: Target, names: list[str]) -> Target:
        phrase, request = _read_again(target), TargetRequest(target.label, (), target.min_score)
        negatives = self.generator.from_answer(phrase.described, target.lexicon_vector, names)
        return self._made(request, phrase, negatives)

    def with_all_queries(self, target: Target) -> Target:
        """Ask the open detector also for what a detector of classes would find."""
        if target.refusal or not self.open_fingerprint:
            return target
        relations = tuple(
            replace(it, open_queries=self._open_queries(it.thing, it.thing), is_boxed=True)
            for it in target.relations
        )
        queries = self._open_queries(_read_again(target).described, target.thing)
        return replace(target, open_queries=queries, relations=relations)

    def _made(self, request: TargetRequest, phrase: Phrase, negatives: Negatives) -> Target:
        (lexicon_vector,) = self._embed(LEXICON_TEMPLATE, [phrase.described])
        is_embedded = negatives.source == "lexicon" and self._template == LEXICON_TEMPLATE
        if is_embedded and all(word in self.lexicon.rows for word in negatives.words):
            vectors = self.lexicon.vectors[[self.lexicon.rows[word] for word in negatives.words]]
        else:
            vectors = self._embed(self._template, negatives.words)
        if negatives.source in ("llm", "cache"):
            phrase = phrase.with_rivals_from(negatives.words)
        if phrase.refusal:
            log.error("'%s' is kept, but accepts nothing: %s", request.label, phrase.refusal)
        elif phrase.reading:
            log.info("'%s' is read as %s", request.label, phrase.reading)
        is_covered = wordnet().is_covered(phrase.thing, self._class_names)
        return Target(
            label=request.label,
            negatives=negatives.words,
            source=negatives.source,
            note=negatives.note,
            min_score=request.min_score,
            vector=self._embed(self._template, [phrase.described])[0],
            negative_vectors=vectors,
            lexicon_vector=lexicon_vector,
            thing=phrase.thing,
            contrasts=tuple(map(self._contrast, phrase.qualities)),
            relations=tuple(self._relation(phrase.thing, link) for link in phrase.links),
            broader_classes=self._broader_classes(phrase.thing),
            choice=phrase.choice,
            reading=phrase.reading,
            open_queries=None if is_covered else self._open_queries(phrase.described, phrase.thing),
            refusal=phrase.refusal,
            room=phrase.room,
            unplaced=phrase.subject,
        )

    def _broader_classes(self, thing: str) -> dict[str, Floats]:
        nouns = wordnet()
        names = [
            it
            for it in self._class_names
            if nouns.is_always(thing, it) and not nouns.are_synonyms(thing, it)
        ]
        if not names:
            return {}
        own, *others = self._embed(self._template, [thing, *names])
        return {name: own - other for name, other in zip(names, others, strict=True)}

    def _contrast(self, quality: Quality) -> Contrast:
        """Half of the evidence is against each rival, and half against the bare noun.

        A variety is held against the bare noun alone, as any kind is against its class.
        """
        rivals, least_lead, is_generic, colour, _, is_material = quality.attribute
        if is_material and not (quality.before or quality.is_negated):
            return self._material_contrast(quality)
        if colour in VARIETY_COLOURS and wordnet().are_related(quality.after, "produce"):
            kind, broader = quality.text(quality.word), quality.text()
            stated, bare = self._embed(self._template, [kind, broader])
            direction = (stated - bare)[None]
            return Contrast(kind, (broader,), direction, KIND_LEAD, quality.is_negated, colour)
        asked = quality._replace(after="object") if is_generic and not quality.before else quality
        texts = [quality.text(quality.word), quality.text()]
        texts += map(asked.text, (quality.word, *rivals))
        stated, bare, own, *others = self._embed(self._template, texts)
        directions = (stated - bare + own - np.stack(others)) / 2
        names = tuple(map(quality.text, rivals))
        return Contrast(texts[0], names, directions, least_lead, quality.is_negated, colour)

    def _material_contrast(self, quality: Quality) -> Contrast:
        """It must beat each rival twice: as a 'metal chair', and as a 'metal object'.

        Outlines suggest materials, and the two wordings seldom make the same mistake.
        """
        rivals, directions = quality.attribute.rivals, []
        for asked in (quality, quality._replace(after="object")):
            vectors = self._embed(self._template, [*map(asked.text, (quality.word, *rivals))])
            directions.append(vectors[0] - vectors[1:])
        names = tuple(map(quality.text, rivals)) * len(directions)
        return Contrast(quality.text(quality.word), names, np.concatenate(directions), 0.0, False)

    def _relation(self, thing: str, link: Link) -> Relation:
        other, nouns, before = link.other, wordnet(), f"{thing} {link.opening}"
        is_a_class = any(nouns.are_synonyms(name, other.thing) for name in self._class_names)
        # What is worn is small, and a detector of classes misses it too often for a negation.
        is_asked = link.kind == "with" or not is_a_class
        queries = self._open_queries(other.thing, other.thing) if is_asked else None
        has_a_class = any(nouns.are_related(name, other.thing) for name in self._class_names)
        qualities = other.qualities
        if link.kind == "with":
            qualities = tuple(it._replace(before=before) for it in qualities)
        # Models differ in how they favour short texts. Halfway to 'person wearing' that cancels.
        stated, bare, begun = self._embed(self._template, [f"{before} {link.named}", thing, before])
        return Relation(
            kind=link.kind,
            thing=other.thing,
            is_negated=link.is_negated,
            direction=stated - (bare + begun) / 2,
            contrasts=tuple(map(self._contrast, qualities)),
            is_boxed=has_a_class or queries is not None,
            open_queries=queries,
        )

    def _open_queries(self, described: str, thing: str) -> Floats | None:
        if (detector := self._open_detector) is None:
            return None
        (vector,) = self._embed(LEXICON_TEMPLATE, [described])
        names = dict.fromkeys([described, thing, *self.lexicon.kinds(thing, vector, _KINDS_ASKED)])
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


def _read_again(target: Target) -> Phrase:
    """As when it was made, whatever has become of the rooms."""
    return _read(TargetRequest(target.label), (target.room,) if target.room else ())


def _read(request: TargetRequest, rooms: tuple[str, ...]) -> Phrase:
    try:
        phrase = read(request.label, rooms)
    except PhraseError as error:
        if not request.is_stored:
            raise
        return replace(as_name(request.label), refusal=str(error))
    # Each box shows one thing, and the models score 'a photo of a mugs' differently.
    one = wordnet().singular(phrase.thing)
    described = phrase.described.removesuffix(phrase.thing) + one
    return phrase if request.label[0] in '"“' else replace(phrase, thing=one, described=described)
