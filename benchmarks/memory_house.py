"""The memory on patrols of the rendered house, scored by the house's own measure.py."""

import importlib
import json
import shutil
import sqlite3
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
from memory_walks import Open, read_frames
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from zsoc_ros import Finder, Settings
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.core.targets import TargetRequest
from zsoc_ros.memory.answers import Change, Question
from zsoc_ros.memory.corrections import Correction
from zsoc_ros.memory.scoring import MOST_BEHIND, WEIGHTS, doubts

# Under this there is no doubt, and an object would only blur the fit.
_LEAST_LOGIT = -3
# The least likely answer has these odds. At even odds, a first answer is too often withheld.
_SURE_AT_ODDS = 0.65


class Day(NamedTuple):
    number: int
    truth: dict
    truth_file: Path
    file: Path
    time_share: float
    """CPU time until all was scanned and embedded, against the patrol's duration."""


class House:
    def __init__(self, folder: Path, patrols: list[Path], scratch: Path, open_finder: Open) -> None:
        sys.path.insert(0, str(folder))
        self._measure = importlib.import_module("measure")
        self._patrols, self._scratch, self._open = patrols, scratch, open_finder
        self._targets, self._days = {}, {}

    def rows(self) -> Iterator[tuple[str, ...]]:
        yield "", "All labels at once", "Each label alone"
        counts, ratios = (
            defaultdict(lambda: np.zeros((2, len(self._patrols), 2), int)),
            defaultdict(list),
        )
        for seed, patrol in enumerate(self._patrols):
            histories = [], []
            for day in self._remembered(patrol):
                for alone, history in enumerate(histories):
                    figures = self._figures(day, history, alone=bool(alone))
                    shown = self._measure.shown(figures)
                    print(
                        f"{patrol.name}, day {day.number}{', alone' * alone}: {shown}", flush=True
                    )
                    for name, pair in figures.items():
                        counts[name][alone, seed] += pair
                kind = "a later" if day.number else "a first"
                ratios[f"{kind} patrol's CPU time, against its duration"].append(day.time_share)
            for name, pair in self._after_corrections(patrol).items():
                counts[f"after corrections: {name}"][0, seed] += pair
            sizes = [it.file.stat().st_size for it in self._remembered(patrol)]
            if len(sizes) > 2:
                name = f"the file after {len(sizes)} days, against after two"
                ratios[name].append(sizes[-1] / sizes[1])
        for name, both in counts.items():
            yield name.capitalize(), *map(_mean_over_seeds, both)
        for name, values in ratios.items():
            if measured := [it for it in values if np.isfinite(it)]:
                yield name.capitalize(), f"{np.mean(measured):.2f}x"

    def first_day(self) -> tuple[Path, list[str]]:
        """Return its memory, and the labels that are there."""
        day = next(self._remembered(self._patrols[0]))
        return day.file, self._measure.asked(day.truth)

    def fitted_weights(self) -> dict[str, float]:
        """Each true object's likeliest part is a right answer, and all elsewhere are wrong ones.

        The present weights choose that part, so fit again until they stay.
        """
        rows, are_right = [], []
        for day in (it for patrol in self._patrols for it in self._remembered(patrol)):
            finder = self._open(day.file)
            for batch in finder.memory().file.objects.batches(finder.memory().models):
                known = batch.known
                batch = batch.rows(known["state"]["present"] & np.isfinite(known["span_m"]))
                for target in map(finder.for_memory, self._asked(finder, day.truth)):
                    scorer = finder.memory().scorer(target)
                    scores = finder.score_boxes(target, scorer.observations(batch))
                    pieces = scorer.evidence(batch, scores)
                    logits, taken = sum(WEIGHTS[name] * it for name, it in pieces.items()), set()
                    behind = (logits.max() - logits).clip(0, MOST_BEHIND)
                    pieces = {**pieces, "behind": behind * doubts(pieces)}
                    for row in np.argsort(-logits)[: (logits > _LEAST_LOGIT).sum()]:
                        true = self._true_id(day.truth, target.label, batch.known["position"][row])
                        if true is None or true not in taken:
                            rows.append([it[row] for it in pieces.values()])
                            are_right.append(true is not None)
                        taken.add(true)
        model = LogisticRegression(fit_intercept=False, max_iter=1000).fit(rows, are_right)
        weights = dict(zip(pieces, model.coef_[0].tolist(), strict=True))
        weights["bias"] += logit(Settings().min_score) - np.log(_SURE_AT_ODDS)
        return {name: round(float(it), 2) for name, it in weights.items()}

    def _true_id(self, truth: dict, label: str, position: np.ndarray) -> int | None:
        answer = {"label": label, "position": position, "present": True, "score": 1}
        ((_, true),) = self._measure.matched(truth, [answer])
        return true["id"] if true else None

    def _remembered(self, patrol: Path) -> Iterator[Day]:
        """Each day's memory goes on from a copy of the one before."""
        day = None
        for number in range(len(list(patrol.glob("day*.json")))):
            if (patrol, number) not in self._days:
                self._days[patrol, number] = self._remember(patrol, number, day)
            yield (day := self._days[patrol, number])

    def _remember(self, patrol: Path, number: int, before: Day | None) -> Day:
        truth_file = patrol / f"day{number}.json"
        truth = json.loads(truth_file.read_text())
        file = self._scratch / f"{patrol.name}-day{number}.db"
        if file.exists():
            # As if it had just been made: it knows only the ids that were given the day before.
            with closing(sqlite3.connect(file, isolation_level=None)) as db:
                db.execute("DELETE FROM answers")
                if before:
                    db.execute("ATTACH ? AS before", [str(before.file)])
                    db.execute("INSERT INTO answers SELECT * FROM before.answers")
            return Day(number, truth, truth_file, file, np.nan)
        if before:
            shutil.copy(before.file, file)
        finder = self._open(file)
        stream, started_s = finder.stream(), time.process_time()
        for frame in read_frames(patrol / f"day{number}", finder.settings):
            stream.take(frame)
        finder.memory().catch_up()
        finder.memory().file.close()
        duration_s = np.ptp([it["stamp_ns"] for it in truth["frames"]]) / NS_PER_S
        time_share = (time.process_time() - started_s) / duration_s
        return Day(number, truth, truth_file, file, time_share)

    def _asked(self, finder: Finder, truth: dict) -> list:
        labels = [*self._measure.asked(truth), *truth["absent"]]
        for label in set(labels) - self._targets.keys():
            self._targets[label] = finder.make_target(TargetRequest(label))
        return [self._targets[it] for it in labels]

    def _answers(self, day: Day, *, alone: bool) -> tuple[list[dict], list[dict]]:
        """Asked together, as measure.py asks, an object goes to the label that fits it best."""
        finder, sure, maybe = self._open(day.file), [], []
        targets = self._asked(finder, day.truth)
        for asked in [[it] for it in targets] if alone else [targets]:
            answer = finder.memory().recall(asked, Question(), with_pictures=False)
            for into, objects in ((sure, answer), (maybe, answer.maybe)):
                into += [{**vars(it), "plan": None} for it in objects if it.position]
        finder.memory().file.close()
        return sure, maybe

    def _inventory(self, day: Day) -> dict[str, tuple[int, int]]:
        """An entry counts for a small thing if it is at its place, and not far larger."""
        finder, measure = self._open(day.file), self._measure
        entries = finder.memory().recall([], Question(), with_pictures=False)
        finder.memory().file.close()
        there = [it for it in day.truth["objects"] if it["change"] != "removed"]
        small = [it for it in there if it["small"] and it["seen_px"] >= measure.VISIBLE_PX]
        listed = named = 0
        for true in small:
            near = (it for it in entries if measure.is_at(vars(it), true))
            labels = {it.label for it in near if max(it.size) < 3 * max(true["size"])}
            listed += bool(labels)
            named += bool(labels & {true["label"], *true["synonyms"]})
        return {
            "inventory entries, to true objects": (len(entries), len(there)),
            "small things in the inventory": (listed, len(small)),
            "small things named rightly": (named, len(small)),
        }

    def _changes(self, day: Day) -> dict[str, tuple[int, int]]:
        """A change is told if one of its kind is at its place.

        One is false if nothing came or went at its place, or at the place that it moved from.
        """
        finder, is_at = self._open(day.file), self._measure.is_at
        since_ns = day.truth["frames"][0]["stamp_ns"] - 1
        changes = finder.memory().changes(since_ns, with_pictures=False)
        finder.memory().file.close()
        kinds = {"added": "appeared", "removed": "gone", "moved": "moved"}
        small = [it for it in day.truth["objects"] if it["small"] and it["change"] in kinds]
        told = sum(
            any(it.kind == kinds[true["change"]] and is_at(vars(it.object), true) for it in changes)
            for true in small
        )
        before = json.loads(day.truth_file.with_name(f"day{day.number - 1}.json").read_text())
        then, now = (
            {(it["id"], *it["centre"]): it for it in truth["objects"] if it["change"] != "removed"}
            for truth in (before, day.truth)
        )
        left, came = (
            [a[key] for key in a.keys() - b.keys()] for a, b in ((then, now), (now, then))
        )

        def is_true(change: Change) -> bool:
            own, places = change.object, left if change.kind == "gone" else came
            ends = [(own.position, places), *[(own.moved_from, left)] * (change.kind == "moved")]
            return all(any(is_at({"position": at}, it) for it in some) for at, some in ends)

        return {
            "changes told": (told, len(small)),
            "false changes, to days": (sum(not is_true(it) for it in changes), 1),
        }

    def _after_corrections(self, patrol: Path) -> dict[str, tuple[int, int]]:
        """Each answer and maybe of the first day is marked right or wrong, and a patrol follows."""
        first, *later = self._remembered(patrol)
        if not later:
            return {}
        marked = first._replace(file=Path(shutil.copy(first.file, self._scratch / "marked.db")))
        sure, maybe = self._answers(marked, alone=True)
        finder = self._open(marked.file)
        for answer, true in self._measure.matched(first.truth, sure + maybe):
            said = Correction("is" if true else "is_not", answer["label"])
            finder.memory().correct(answer["id"], said)
        finder.memory().file.close()
        # Corrections change no object, so the second patrol need not be remembered again.
        day = later[0]._replace(file=Path(shutil.copy(later[0].file, self._scratch / "next.db")))
        with closing(sqlite3.connect(day.file, isolation_level=None)) as db:
            db.execute("ATTACH ? AS marked", [str(marked.file)])
            db.execute("DELETE FROM answers")
            for table in ("answers", "corrections"):
                db.execute(f"INSERT INTO {table} SELECT * FROM marked.{table}")
        found = self._measure.finding(day.truth, self._answers(day, alone=False)[0])
        both = tuple(np.add(found["small things found"], found["furniture found"]))
        return {"objects found": both, "answers right": found["answers right"]}

    def _figures(self, day: Day, history: list, *, alone: bool) -> dict[str, tuple[int, int]]:
        measure, (sure, maybe) = self._measure, self._answers(day, alone=alone)
        figures = measure.finding(day.truth, sure)
        for name, own in (("objects found", sure), ("found with the maybes", sure + maybe)):
            found = measure.finding(day.truth, own)
            figures[name] = tuple(np.add(found["small things found"], found["furniture found"]))
        if not alone:
            figures |= self._inventory(day) | (self._changes(day) if day.number else {})
        if history:
            figures |= measure.lasting(history[-1], day.truth, sure)
        if len(history) == 7:
            # Only what nobody has moved in the whole week.
            truths = [*(truth for truth, _ in history[1:]), day.truth]
            things = [it for truth in truths for it in truth["objects"]]
            moved = {it["id"] for it in things if it["change"] not in ("none", "hidden")}
            stayed = {
                **day.truth,
                "objects": [it for it in day.truth["objects"] if it["id"] not in moved],
            }
            kept = measure.lasting(history[0], stayed, sure)["still present, with their id"]
            figures["with their id after seven days"] = kept
        history.append((day.truth, sure))
        return figures


def _mean_over_seeds(pairs: np.ndarray) -> str:
    counts, totals = pairs[pairs[:, 1] > 0].T
    if not len(totals):
        return ""
    return f"{np.mean(counts / totals):.3f}; {counts.sum()} of {totals.sum()}"
