"""All that is there, each thing under its best everyday name."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import logit, softmax

from zsoc_ros.core.arrays import Floats
from zsoc_ros.memory.association import OTHER_SIZE
from zsoc_ros.memory.corrections import Said
from zsoc_ros.memory.identity import without_doubles
from zsoc_ros.memory.names import Names
from zsoc_ros.memory.object_table import Batch, Models, ObjectTable
from zsoc_ros.memory.objects import SLACK_M
from zsoc_ros.memory.scoring import Candidate
from zsoc_ros.targets.wordnet import wordnet

# The label under which the file notes its ids. No target has it.
_LABEL = ""
_LEAST_DOUBT = 0.001
# An object that a person has named speaks for its parts.
_CALLED_MERIT = 100
_SURELY_LIKE = 0.5


class Inventory:
    def __init__(self, table: ObjectTable, models: Models, names: Names, said: Said) -> None:
        self._table, self._models, self._names, self._said = table, models, names, said
        self._called = said.names()

    def present(self) -> list[Candidate]:
        known = self._table.summaries()
        whole = self.listed(known["id"][known["state"]["present"]].tolist())
        self._table.note_answers(_LABEL, {(it.id, part) for it in whole for part in it.parts})
        return whole

    def listed(self, ids: Sequence[int]) -> list[Candidate]:
        """A score is the name's share among all names. Walls, floors and parts are left out."""
        found = []
        for batch in self._table.batches(self._models, ids) if ids else ():
            batch = batch.rows(np.isfinite(batch.known["span_m"]) & batch.embeddings.any(axis=1))
            rows = zip(batch.known, batch.embeddings, self._named(batch), strict=True)
            for known, image, (name, share, is_a_thing) in rows:
                # The part that looks most like a whole thing speaks for the others.
                merit = known["objectness"] + (known["smallness"] + np.log(known["count"])) / 2
                merit += _CALLED_MERIT * (known["id"] in self._called)
                if is_a_thing:
                    own = known.copy(), image.copy(), float(merit), True
                    found.append(Candidate(*own, doubt=max(1 - share, _LEAST_DOUBT), name=name))
        answered = self._table.answered() | self._called.keys()
        whole = without_doubles(found, self._table.sightings, [answered], self._may_be_one)
        return [it._replace(logit=float(logit(1 - it.doubt))) for it in whole]

    def names(self, ids: Sequence[int]) -> dict[int, str]:
        """An object that is not embedded yet has only what a person called it."""
        found = {key: self._called.get(key, "") for key in ids}
        for batch in self._table.batches(self._models, ids) if ids else ():
            batch = batch.rows(np.asarray(batch.embeddings.any(axis=1)))
            found |= zip(
                batch.known["id"].tolist(), (it[0] for it in self._named(batch)), strict=True
            )
        return found

    def _named(self, batch: Batch) -> list[tuple[str, float, bool]]:
        """Return each one's name, that name's share, and whether it is a thing of its own."""
        if not len(batch.known):
            return []
        ids, words = batch.known["id"], self._names.words
        fits = self._names.fits(batch)
        for word in self._said.denied.intersection(words):
            fits[self._likeness(word, batch) < -_SURELY_LIKE, words.index(word)] = -np.inf
        shares = softmax(fits, axis=1)
        named = [
            (words[own[: len(words)].argmax()], float(own.max()), own.argmax() < len(words))
            for own in shares
        ]
        guesses = [name for name, *_ in named]
        # What looks just like an object that has a name, as that one does once it is moved.
        best = np.full(len(ids), _SURELY_LIKE)
        for name in sorted({*self._called.values()}):
            likeness = self._likeness(name, batch)
            for row in np.flatnonzero(likeness > best):
                named[row], best[row] = (name, float(likeness[row]), True), likeness[row]
        for row in np.flatnonzero(np.isin(ids, [*self._called])):
            named[row] = self._called[ids[row]], 1.0, True
        # To agree that it is a fruit does not stop it from being an apple.
        return [
            (guess if _is_broader(name, guess) else name, share, is_a_thing)
            for (name, share, is_a_thing), guess in zip(named, guesses, strict=True)
        ]

    def _likeness(self, name: str, batch: Batch) -> Floats:
        """From 1 for what was said to have that name, to -1 for what was said not to."""
        lesson, rulings = self._said.lesson(name), self._said.rulings(name)
        likeness = lesson.likeness(batch.samples) if lesson else np.zeros(len(batch.known))
        for row in np.flatnonzero(np.isin(batch.known["id"], [*rulings])):
            likeness[row] = 1 if rulings[batch.known["id"][row]].is_it else -1
        return np.asarray(likeness)

    def _may_be_one(self, a: Candidate, b: Candidate) -> bool:
        are_called = a.id in self._called and b.id in self._called
        return a.name == b.name or (not are_called and _share_a_place(a, b))


def _is_broader(name: str, guess: str) -> bool:
    given, own = wordnet().meaning(name), wordnet().meaning(guess)
    return bool(given.senses & own.above and not given.senses & own.senses)


def _share_a_place(a: Candidate, b: Candidate) -> bool:
    """A mug lies within a table's boxes too, so two names need one place and a like size."""
    reach_m = max(a.known["length_m"], b.known["length_m"]) / 2 + SLACK_M / 4
    is_near = math.dist(a.known["position"], b.known["position"]) < reach_m
    is_as_large = abs(math.log(a.known["span_m"] / b.known["span_m"])) < OTHER_SIZE
    return is_near and is_as_large
