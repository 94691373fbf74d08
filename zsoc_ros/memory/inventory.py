"""All that is there, each thing under its best everyday name."""

import math

import numpy as np
from scipy.special import logit, softmax

from zsoc_ros.memory.association import OTHER_SIZE
from zsoc_ros.memory.identity import without_doubles
from zsoc_ros.memory.names import Names
from zsoc_ros.memory.object_table import Models, ObjectTable
from zsoc_ros.memory.objects import SLACK_M
from zsoc_ros.memory.scoring import Candidate

# The label under which the file notes its ids. No target has it.
_LABEL = ""
_LEAST_DOUBT = 0.001


def inventory(table: ObjectTable, models: Models, names: Names) -> list[Candidate]:
    """A score is the name's share among all names. Walls, floors and parts are left out."""
    found = []
    for batch in table.batches(models):
        is_there = batch.known["state"]["present"] & np.isfinite(batch.known["span_m"])
        there = batch.rows(is_there & batch.embeddings.any(axis=1))
        if not len(there.known):
            continue
        rows = zip(there.known, there.embeddings, softmax(names.fits(there), axis=1), strict=True)
        for known, image, own in rows:
            if own.argmax() < len(names.words):
                # The part that looks most like a whole thing speaks for the others.
                merit = float(
                    known["objectness"] + (known["smallness"] + np.log(known["count"])) / 2
                )
                name, doubt = names.words[own.argmax()], max(1 - float(own.max()), _LEAST_DOUBT)
                found.append(Candidate(known.copy(), image.copy(), merit, True, doubt, name=name))
    whole = without_doubles(found, table.sightings, table.answered(), _may_be_one)
    table.note_answers(_LABEL, {(it.id, part) for it in whole for part in it.parts})
    return [it._replace(logit=float(logit(1 - it.doubt))) for it in whole]


def _may_be_one(a: Candidate, b: Candidate) -> bool:
    """A mug lies within a table's boxes too, so two names need one place and a like size."""
    reach_m = max(a.known["length_m"], b.known["length_m"]) / 2 + SLACK_M / 4
    is_near = math.dist(a.known["position"], b.known["position"]) < reach_m
    is_as_large = abs(math.log(a.known["span_m"] / b.known["span_m"])) < OTHER_SIZE
    return a.name == b.name or (is_near and is_as_large)
