"""Prints the end-to-end table for things that the detector never learned, beside OWL-ViT alone.

    ./run python benchmarks/robot_views.py FOLDER...

Each FOLDER holds pictures and one COCO JSON file. Its labels are those with three boxes or more
that the detector does not know. With several folders, the weights are also fitted again with each
left out in turn. --sources compares the sources of negatives; add --llm-url and --llm-model for an
LLM's. The networks' outputs are cached, so only the first run is slow.
"""

import argparse
import logging
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from negatives import LLM_SETTINGS, by_source
from rich.console import Console
from rich.table import Table
from scipy.optimize import minimize
from scipy.special import expit

from zsoc_ros import Finder, Settings
from zsoc_ros.cli.options import add_settings, settings_from
from zsoc_ros.core.boxes import Box, iou
from zsoc_ros.core.frames import Frame, Observations, Source
from zsoc_ros.core.results import NOT_PROPOSED
from zsoc_ros.core.targets import Target, TargetRequest, Targets
from zsoc_ros.decision import evidence
from zsoc_ros.decision.decider import open_pieces
from zsoc_ros.evaluation.truth.box_files import read_annotated_pictures, read_coco
from zsoc_ros.models.detectors.caching_detectors import CachingDetector, CachingScanner
from zsoc_ros.models.detectors.open_detector import find_open_detector
from zsoc_ros.models.encoders.caching_encoder import CachingEncoder
from zsoc_ros.perception.default_model import with_model
from zsoc_ros.settings import DECLARATIONS
from zsoc_ros.support.progress import progress
from zsoc_ros.targets.maker import TargetMaker
from zsoc_ros.targets.negatives import usable

LEAST_BOXES = 3
MIN_IOU = 0.5
OWL_MIN_SCORE, OWL_LEAST_SCORE, OWL_SAME_BOX_IOU = 0.2, 0.01, 0.4
LEAST_MARGIN_WEIGHT = 0.05
# Few proposed boxes are right. This moves the log-odds to the scale of the guard, whose are for
# even odds, and so sets where the default min_score falls.
PRIOR_SHIFT = 2.6


class Claim(NamedTuple):
    box: Box
    score: float
    accepted: bool


class Observed(NamedTuple):
    folder: Path
    targets: tuple[Target, ...]
    truth: dict[str, list[Box]]
    observations: Observations
    by_owl: dict[str, list[Claim]]


Claims = dict[str, list[Claim]]
Weights = dict[Path, dict[str, float]]


def observe(
    folder: Path, finder: Finder, owl: CachingScanner, skip: list[str], every: int
) -> Iterator[Observed]:
    files = sorted(folder.rglob("*.json"))
    if len(files) != 1:
        raise SystemExit(f"{folder} must hold one COCO JSON file, not {len(files)}")
    truth = read_coco(files[0])
    pictures = list(islice(read_annotated_pictures(folder, truth), 0, None, every))
    counts = Counter(true.label for picture in pictures for true in picture.boxes)
    labels = [it for it in truth.labels if counts[it] >= LEAST_BOXES and it not in skip]
    made = (finder.make_target(TargetRequest(label)) for label in labels)
    targets = tuple(target for target in made if target.open_queries is not None)
    print(f"{folder.name}: {', '.join(target.label for target in targets) or 'no label is left'}")
    for picture in progress(pictures if targets else [], folder.name):
        boxes = defaultdict(list)
        for true in picture.boxes:
            boxes[true.label].append(true.box)
        seen = finder.stills().process(Frame(picture.rgb), Targets(), later=targets).observations
        by_owl = {
            it.label: owl_alone(*owl.detect(picture.rgb, it.open_queries[:1])) for it in targets
        }
        yield Observed(folder, targets, boxes, seen, by_owl)


def owl_alone(boxes: np.ndarray, logits: np.ndarray) -> list[Claim]:
    """The label alone is the query, and overlapping boxes are suppressed."""
    scores, kept = expit(logits[0]), []
    for row in np.argsort(-scores)[: (scores >= OWL_LEAST_SCORE).sum()]:
        box = Box(*boxes[row].tolist())
        if not any(iou(box, better.box) > OWL_SAME_BOX_IOU for better in kept):
            kept.append(Claim(box, scores[row], scores[row] >= OWL_MIN_SCORE))
    return kept


def decided(finder: Finder, view: Observed, min_score: float | None = None) -> Claims:
    claims = defaultdict(list)
    # One at a time, as a robot would ask.
    for target in view.targets:
        queries = [(target, min_score)] if min_score else None
        for seen in finder.decide(view.observations, Targets((target,)), queries).objects:
            if seen.localized and seen.best.reason not in ("duplicate", NOT_PROPOSED):
                claims[target.label].append(Claim(seen.box, seen.score, seen.best.accepted))
    return claims


def without_open_detector(view: Observed) -> Observed:
    items = tuple(
        replace(item, proposal=replace(item.proposal, open_logits={}))
        for item in view.observations.items
        if item.source is not Source.OPEN
    )
    targets = tuple(replace(target, open_queries=None) for target in view.targets)
    return view._replace(targets=targets, observations=replace(view.observations, items=items))


def training_rows(finder: Finder, view: Observed) -> Iterator[tuple[str, dict[str, float], bool]]:
    for target in view.targets:
        label, truth = target.label, view.truth[target.label]
        if not (
            items := [it for it in view.observations.items if label in it.proposal.open_logits]
        ):
            continue
        boxes = [it.proposal for it in items]
        scores = finder.score_crops(target, np.stack([it.embedding for it in items]))
        pieces = open_pieces(scores, evidence.OpenEvidence.of(boxes, label))
        for row, found in enumerate(boxes):
            is_right = any(iou(found.box, it) >= MIN_IOU for it in truth)
            yield label, {name: it[row] for name, it in pieces.items()}, is_right


def fit(rows: list[tuple[str, dict[str, float], bool]], names: Sequence[str]) -> dict[str, float]:
    """A logistic regression. As in the guard, the rule's margin must keep some weight."""
    labels, pieces, truths = zip(*rows, strict=True)
    # So that a label with many boxes does not drown the others.
    counts = Counter(labels)
    shares = np.array([counts[label] for label in labels]) ** -0.5
    shares, truths = shares / shares.mean(), np.array(truths)
    table = np.array([[each[name] for name in names] for each in pieces])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = table @ weights
        losses = np.logaddexp(0, logits) - truths * logits
        return shares @ losses, (shares * (expit(logits) - truths)) @ table

    bounds = [(LEAST_MARGIN_WEIGHT if name == "rule_margin" else None, None) for name in names]
    fitted = minimize(loss, np.zeros(len(names)), jac=True, bounds=bounds).x
    weights = dict.fromkeys(evidence.OPEN_WEIGHTS, 0.0) | dict(zip(names, fitted, strict=True))
    return weights | {"bias": weights["bias"] + PRIOR_SHIFT}


def held_out_weights(finder: Finder, views: list[Observed], names: Sequence[str]) -> Weights:
    """Return, for each folder, the weights that the others give."""
    rows = defaultdict(list)
    for view in progress(views, "Fitting"):
        rows[view.folder] += training_rows(finder, view)
    on_all = fit([row for own in rows.values() for row in own], names)
    print("Fitted on all:", ", ".join(f"{name} {it:.2f}" for name, it in on_all.items() if it))
    return {
        folder: fit([row for other, own in rows.items() if other != folder for row in own], names)
        for folder in rows
    }


def held_out(
    finder: Finder, weights: Weights, view: Observed, min_score: float | None = None
) -> Claims:
    with patch.dict(evidence.OPEN_WEIGHTS, weights[view.folder]):
        return decided(finder, view, min_score)


def other_negatives(
    views: list[Observed], settings: Settings, new_maker: Callable[[Settings], TargetMaker]
) -> Iterator[tuple[str, list[Observed]]]:
    """Yield each source's name, and the views with its targets. Negatives change no box."""
    targets = {target.label: target for view in views for target in view.targets}
    sources, maker = dict(by_source(list(targets), settings, new_maker)), new_maker(settings)
    names = sorted({label for view in views for label in view.truth})
    vectors = np.stack([maker.make(TargetRequest(name)).vector for name in names])

    def with_own_names(target: Target) -> Target:
        ranked = [names[row] for row in np.argsort(-(vectors @ target.vector))]
        negatives = usable(target.label, ranked)[: settings.negative_count]
        return maker.remake(TargetRequest(target.label, tuple(negatives)), "cache")

    sources["The data sets' names"] = {label: with_own_names(it) for label, it in targets.items()}
    for name, made in sources.items():
        yield name, [it._replace(targets=tuple(made[t.label] for t in it.targets)) for it in views]


def matched(claims: list[Claim], truth: list[Box]) -> list[tuple[Claim, bool]]:
    """As in COCO, the surest claim chooses first, and each true box counts once."""
    left, pairs = list(truth), []
    for claim in sorted(claims, key=lambda it: (not it.accepted, -it.score)):
        best = max(left, key=lambda true: iou(claim.box, true), default=None)
        pairs.append((claim, is_right := bool(best) and iou(claim.box, best) >= MIN_IOU))
        if is_right:
            left.remove(best)
    return pairs


def figures(views: list[Observed], claims: list[Claims]) -> list[str]:
    by_label = defaultdict(list)
    for view, own in zip(views, claims, strict=True):
        for label in (target.label for target in view.targets):
            truth = view.truth[label]
            by_label[view.folder, label].append((len(truth), matched(own[label], truth)))
    aps, recalls, founds, accepts, absents = [], [], [], [], []
    for pictures in by_label.values():
        true_count = sum(count for count, _ in pictures)
        ranked = sorted((it for _, own in pictures for it in own), key=lambda it: -it[0].score)
        hits = np.array([is_right for _, is_right in ranked], dtype=float)
        precisions = np.cumsum(hits) / np.arange(1, len(hits) + 1)
        aps.append((np.maximum.accumulate(precisions[::-1])[::-1] * hits).sum() / true_count)
        said = [(count, [right for it, right in own if it.accepted]) for count, own in pictures]
        accepts += [right for _, own in said for right in own]
        recalls.append(sum(sum(own) for _, own in said) / true_count)
        founds.append(np.mean([own[:1] == [True] for count, own in said if count]))
        absents += [bool(own) for count, own in said if not count]
    shares = (f"{np.mean(each):.3f}" if each else "-" for each in (accepts, recalls, founds))
    return [f"{100 * np.mean(aps):.1f}", *shares, f"{np.mean(absents):.1%}" if absents else "-"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--skip", nargs="+", default=[], help="Labels to leave out.")
    parser.add_argument("--every", type=int, default=1, help="Use only every Nth picture.")
    parser.add_argument("--sources", action="store_true", help="Compare the sources of negatives.")
    own = {"cache_dir", "model", "calibration", "detector", "threads", *LLM_SETTINGS}
    add_settings(parser, without=DECLARATIONS.keys() - own)
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")

    settings = with_model(replace(settings_from(arguments), negative_source="lexicon"))
    owl = CachingScanner(find_open_detector(settings), settings)
    encoder, detector = CachingEncoder(settings), CachingDetector(settings)
    finder = Finder(settings, encoder=encoder, detector=detector, open_detector=owl)
    views = [
        view
        for folder in arguments.folders
        for view in observe(folder, finder, owl, arguments.skip, arguments.every)
    ]
    if not views:
        raise SystemExit("no folder has a label that the detector does not know")
    table = Table(f"{len(views)} pictures", "mAP", "Precision", "Recall", "Found", "Absent")

    def add(name: str, claims: Callable[[Observed], Claims], views: list[Observed] = views) -> None:
        table.add_row(name, *figures(views, [claims(view) for view in progress(views, name)]))

    add("open_detector: none", lambda view: decided(finder, without_open_detector(view)))
    add("OWL-ViT alone", lambda view: view.by_owl)
    add("Shipped weights", partial(decided, finder))
    if len({view.folder for view in views}) > 1:
        names = list(evidence.OPEN_WEIGHTS)
        weights = held_out_weights(finder, views, names)
        for score in (settings.min_score, 0.8, 0.95):
            add(
                f"Each folder held out, min_score {score}",
                partial(held_out, finder, weights, min_score=score),
            )
        new_maker = partial(TargetMaker, encoder, open_detector=owl, class_names=finder.class_names)
        for name, renewed in (
            other_negatives(views, settings, new_maker) if arguments.sources else ()
        ):
            add(f"Held out. {name}", partial(held_out, finder, weights), renewed)
        # The guard's rivals are negatives too, so they go first.
        names = [it for it in names if it not in ("guard", "everyday_odds")]
        for name, rule in (
            ("Held out, without the guard", settings.rule),
            ("And without negatives", "ft"),
        ):
            finder.retune(replace(settings, rule=rule))
            add(name, partial(held_out, finder, held_out_weights(finder, views, names)))
    Console(width=150).print(table)


if __name__ == "__main__":
    # Every crop is scored many times over.
    with patch("zsoc_ros.decision.decider._CACHED_CROPS", math.inf):
        main()
