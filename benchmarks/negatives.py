"""Prints the paper's Table 4: macro F1 for each source of negatives, on folders of class folders.

    ./run python benchmarks/negatives.py FOLDER... --llm-url URL --llm-model NAME

Without an LLM its rows are left out. Its answers are saved, so each label is asked about once.
The last rows show what the model would do if it had no calibration.
"""

import argparse
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml
from rich.console import Console
from rich.table import Table

from zsoc_ros import Settings
from zsoc_ros.cli.options import add_settings, settings_from
from zsoc_ros.core.labels import plain
from zsoc_ros.core.targets import Target, TargetRequest
from zsoc_ros.decision.starting_calibration import starting_calibration
from zsoc_ros.models.calibration import find_calibration
from zsoc_ros.models.encoders.caching_encoder import CachingEncoder
from zsoc_ros.papers.datasets.class_folders import Node
from zsoc_ros.papers.datasets.embedding import embed_dataset
from zsoc_ros.papers.one_class.experiment import Experiment
from zsoc_ros.papers.one_class.job import read_datasets
from zsoc_ros.papers.one_class.methods import Context
from zsoc_ros.papers.one_class.negatives import TargetSource
from zsoc_ros.papers.one_class.tasks import Sampler
from zsoc_ros.settings import DECLARATIONS
from zsoc_ros.support.progress import progress
from zsoc_ros.targets.llm import Llm
from zsoc_ros.targets.maker import TargetMaker
from zsoc_ros.targets.negatives import MAX_LATE, cleaned
from zsoc_ros.targets.phrases import read

WRITTEN = Path(__file__).with_name("model_written_negatives.yaml")
LLM_SETTINGS = ("llm_url", "llm_model", "llm_timeout_s")
ENOUGH_NAMES = 5
OTHER_METHODS = ("mnp_ft", "guarded")
# The tasks have as many positives as negatives, as the guard's score assumes.
MIN_SCORE = 0.5

Targets = dict[str, Target]


def by_source(
    labels: Sequence[str], settings: Settings, new_maker: Callable[[Settings], TargetMaker]
) -> Iterator[tuple[str, Targets]]:
    """Yield the name of each source of negatives, with the targets that it gives."""

    def maker(source: str) -> TargetMaker:
        return new_maker(replace(settings, negative_source=source))

    def made(by: TargetMaker, workers: int = 1) -> Targets:
        with ThreadPoolExecutor(workers) as pool:
            targets = pool.map(by.make, map(TargetRequest, labels))
            return dict(zip(labels, progress(targets, "Making targets", len(labels)), strict=True))

    yield "The lexicon", (of_lexicon := made(maker("lexicon")))
    if Llm.from_settings(settings) is None:
        return
    alone, mixed = maker("llm"), maker("auto")
    of_llm = made(alone, workers=MAX_LATE)
    if any("timed out" in it.note for it in of_llm.values()):
        raise SystemExit("the LLM was too slow for some labels; raise --llm-timeout-s")
    counts = [0 if it.source == "lexicon" else int(it.note.split()[0]) for it in of_llm.values()]
    enough = sum(count >= ENOUGH_NAMES for count in counts)
    print(f"Of {len(labels)} labels, the LLM gave {ENOUGH_NAMES} usable names or more for {enough}")
    print(f"It gave none for {counts.count(0)}, and {np.mean(counts):.1f} on average")
    yield "The LLM", of_llm
    yield "The LLM and the lexicon", made(mixed)

    written = yaml.safe_load(WRITTEN.read_text())
    if all(plain(label) in written for label in labels):
        names = {it: cleaned(read(it).described, written[plain(it)].split(", ")) for it in labels}
        for title, by in (("Model-written", alone), ("Model-written and the lexicon", mixed)):
            yield title, {it: by.with_answer(of_lexicon[it], names[it]) for it in labels}


class Ready:
    """Stands in for the benchmark's `TargetSource`."""

    def __init__(self, targets: Targets) -> None:
        self._targets = targets

    def make(self, nodes: Iterable[Node], _, label: Callable, **__) -> dict[Node, Target]:
        return {node: self._targets[label(node)] for node in nodes}


class Row(NamedTuple):
    name: str
    source: Ready | TargetSource
    context: Context
    method: str = "anp_ft"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+")
    add_settings(
        parser, without=DECLARATIONS.keys() - {"model", "runtime", "threads", *LLM_SETTINGS}
    )
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    settings = replace(settings_from(arguments), min_score=MIN_SCORE)

    encoder = CachingEncoder(settings)
    embedded = [embed_dataset(each, encoder) for each in read_datasets(tuple(arguments.folders))]
    labels = sorted(
        {it.dataset.labels[leaf] for it in embedded for leaf in it.dataset.taxonomy.leaves}
    )
    sources = {
        name: Ready(targets)
        for name, targets in by_source(labels, settings, lambda it: TargetMaker(encoder, it))
    }
    own = TargetSource("dataset", encoder, settings)
    estimate = starting_calibration(encoder, own.lexicon, settings)
    calibration = find_calibration(encoder.fingerprint, settings) or estimate
    context = Context(settings, calibration, encoder, own.lexicon, retriever=None)
    rows = [
        Row("None", sources["The lexicon"], context, "ft"),
        *(Row(name, source, context) for name, source in sources.items()),
        Row("The data set's names", own, context),
        Row(
            "The lexicon, estimated", sources["The lexicon"], replace(context, calibration=estimate)
        ),
    ]
    print(f"Fixed threshold {calibration.fixed_threshold}; estimated {estimate.fixed_threshold}")
    print(f"The estimate's cosines: {estimate.provenance}")

    def macro_f1s(row: Row, method: str) -> list[float]:
        experiments = (
            Experiment(it, it.dataset.labels.get, row.source, row.context, Sampler(), shots=0)
            for it in embedded
        )
        return [each.run(method).metrics["macro_f1"].mean() for each in experiments]

    names = (it.dataset.name for it in embedded)
    table = Table("Negatives", *names, "Mean", *(f"Mean, {it}" for it in OTHER_METHODS))
    for row in progress(rows, "Scoring"):
        f1s = macro_f1s(row, row.method)
        others = [np.mean(macro_f1s(row, it)) for it in OTHER_METHODS if row.method != "ft"]
        table.add_row(row.name, *(f"{it:.1f}" for it in (*f1s, np.mean(f1s), *others)))
    Console(width=150).print(table)


if __name__ == "__main__":
    main()
