"""What people have said of objects. It outranks the networks, for that one label alone."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import clean_label, plain
from zsoc_ros.core.targets import AnyTarget, Target
from zsoc_ros.decision.lessons import Lesson
from zsoc_ros.memory.database import Database
from zsoc_ros.memory.object_table import Models, ObjectTable
from zsoc_ros.targets.wordnet import wordnet

KINDS = ("is", "is_not", "same_as", "undo")
_CURLY = "\N{RIGHT SINGLE QUOTATION MARK}"
_OWNER = re.compile(r"^(?:my|our|your|his|her|their|.+'s|.+s') (?=\w)")


class Correction(NamedTuple):
    kind: str
    """One of `KINDS`. 'undo' takes back the last that was said of the object."""
    value: str = ""
    """A label, or for 'same_as' an id."""


class Ruling(NamedTuple):
    """Whether an object is what a label names."""

    is_it: bool
    is_exact: bool
    """It was said in the label's very words, so it holds for the label's attributes too."""
    newest: int
    """The highest id at that time. Later objects are no parts of what was ruled on."""


class _Row(NamedTuple):
    id: int
    object: int
    kind: str
    value: str
    newest: int


class Said:
    """All corrections at one moment, the oldest first."""

    def __init__(self, rows: Iterable[_Row], vectors: Mapping[int, tuple[Floats, Floats]]) -> None:
        """`vectors` are the embedding and the look of each object that has been embedded."""
        self._rows, self._vectors = list(rows), vectors
        self.links = [(it.object, int(it.value)) for it in self._rows if it.kind == "same_as"]
        """Each is an object, and the one that it is the same as."""
        self.denied = {_key(it.value) for it in self._rows if it.kind == "is_not"}
        """The labels that some object is not."""
        self._same: dict[int, set[int]] = {}
        for pair in self.links:
            group = {key for it in pair for key in self.same(it)}
            self._same |= dict.fromkeys(group, group)
        self.lesson = lru_cache(maxsize=256)(self._lesson)

    def same(self, key: int) -> set[int]:
        """Return the ids of the one object, its own included."""
        return self._same.get(key, {key})

    def of(self, key: int) -> tuple[Correction, ...]:
        return tuple(
            Correction(it.kind, it.value) for it in self._rows if it.object in self.same(key)
        )

    def names(self) -> dict[int, str]:
        """Return what each object was last called, unless that has been denied since."""
        called: dict[int, list[str]] = {}
        for row in (it for it in self._rows if it.kind != "same_as"):
            for key in self.same(row.object):
                others = [it for it in called.get(key, []) if _key(it) != _key(row.value)]
                called[key] = others + [row.value] * (row.kind == "is")
        # To agree that it is a mug does not take away the name "Bob's mug".
        return {
            key: max(reversed(own), key=lambda it: _is_personal(_key(it)))
            for key, own in called.items()
            if own
        }

    def rulings(self, label: str, thing: str = "") -> dict[int, Ruling]:
        """By id. `thing` is the label without its attributes: what is no mug is no red mug."""
        label, thing, found = _key(label), _key(thing or label), dict[int, Ruling]()
        for row in (it for it in self._rows if it.kind != "same_as"):
            said = _key(row.value)
            ruling = Ruling(row.kind == "is", said == label, row.newest)
            for key in self.same(row.object) if said in (label, thing) else ():
                # To be a mug does not make it Bob's, nor undo that it is no red one.
                is_settled = _is_personal(label) or (key in found and found[key].is_exact)
                if ruling.is_exact or not (ruling.is_it and is_settled):
                    found[key] = ruling
        return found

    def rulings_for(self, target: AnyTarget) -> dict[int, Ruling]:
        return self.rulings(*_words(target))

    def lesson_for(self, target: AnyTarget) -> Lesson | None:
        return self.lesson(*_words(target))

    def _lesson(self, label: str, thing: str = "") -> Lesson | None:
        if not (rulings := self.rulings(label, thing)):
            return None
        known = [
            (it.is_it, *self._vectors[key]) for key, it in rulings.items() if key in self._vectors
        ]
        confirmed = np.array([embedding for is_it, embedding, _ in known if is_it])
        rejected = np.array([embedding for is_it, embedding, _ in known if not is_it])
        looks = np.array([look for is_it, _, look in known if is_it and look.any()])
        return Lesson(confirmed, rejected, looks, _is_personal(_key(label)))


class Corrections:
    def __init__(self, db: Database, table: ObjectTable, models: Models) -> None:
        self._db, self._table, self._models = db, table, models
        self._said, self._version = Said((), {}), (-1, -1)

    def said(self, *, waits: bool = True) -> Said:
        """Without `waits`, it may be a moment old: a frame must not wait for a write."""
        with self._db.if_free(waits=waits) as is_free:
            if is_free and (version := self._db.version) != self._version:
                self._said, self._version = self._read(), version
        return self._said

    def _read(self) -> Said:
        rows = _rows(self._db)
        ids = {it.object for it in rows} | {int(it.value) for it in rows if it.kind == "same_as"}
        vectors = {
            int(known["id"]): (embedding, look)
            for batch in (self._table.batches(self._models, sorted(ids)) if ids else ())
            for known, _, _, look, embedding in zip(*batch, strict=True)
            if embedding.any()
        }
        return Said(rows, vectors)


def correct(db: Database, table: ObjectTable, key: str, correction: Correction) -> str:
    """Return what was done, in words. After an error, nothing was."""
    kind, value = correction
    if kind not in KINDS:
        raise ZsocError(f"a correction is one of {', '.join(KINDS)}, not {kind[:40]!r}")
    db.check_is_the_file()
    with db.writing():
        own, other = table.checked_id(key), None
        if kind == "undo":
            same = Said(rows := _rows(db), {}).same(own)
            if not (last := next((it for it in reversed(rows) if it.object in same), None)):
                raise ZsocError(f"nothing has been said of object {own}")
            db.write("DELETE FROM corrections WHERE id = ?", last.id)
            return f"took back that {_sentence(last.object, last.kind, last.value)}"
        if kind == "same_as" and (other := table.checked_id(value)) == own:
            raise ZsocError(f"object {own} is itself; name another object")
        value = str(other) if other else clean_label(value)
        statement = "INSERT INTO corrections SELECT NULL, ?, ?, ?, ?, max(id) FROM objects"
        db.write(statement, own, kind, value, other)
    return _sentence(own, kind, value)


def corrected(db: Database) -> set[int]:
    return {it.object for it in _rows(db)}


def forget_names(db: Database, keys: Iterable[int]) -> set[int]:
    """Before objects are erased. Return their ids, with those that were called the same."""
    said = Said(_rows(db), {})
    same = {it for key in keys for it in said.same(key)}
    # A name of a person's own would outlive the object, among the answers that its twin gave.
    for name in {_key(it.value) for key in same for it in said.of(key)}:
        if not wordnet().is_listed(name):
            db.write("DELETE FROM answers WHERE replace(label, ?, '''') = ?", _CURLY, name)
    return same


def _rows(db: Database) -> list[_Row]:
    query = "SELECT id, object, kind, value, newest FROM corrections ORDER BY id"
    return [_Row(*it) for it in db.read(query)]


def _sentence(key: int, kind: str, value: str) -> str:
    told = {"is": f"'{value}'", "is_not": f"not '{value}'", "same_as": f"object {value}"}
    return f"object {key} is {told[kind]}"


def _words(target: AnyTarget) -> tuple[str, str]:
    return target.subject, target.thing if isinstance(target, Target) else ""


@lru_cache(maxsize=4096)
def _key(label: str) -> str:
    return wordnet().singular(plain(label.replace(_CURLY, "'")).strip('"“”'))


def _is_personal(key: str) -> bool:
    """A plumber's snake is a kind of tool, and WordNet knows it."""
    return bool(_OWNER.match(key)) and not wordnet().is_listed(key)
