"""The whole benchmark, as the command line and the evaluation node run it."""

from dataclasses import replace
from pathlib import Path

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.decision.starting_calibration import starting_calibration
from zsoc_ros.models.calibration import find_calibration
from zsoc_ros.models.encoders.caching_encoder import CachingEncoder
from zsoc_ros.papers.datasets.class_folders import Dataset
from zsoc_ros.papers.datasets.embedding import embed_dataset
from zsoc_ros.papers.datasets.published import INATURALIST, CommonNames, read_dataset
from zsoc_ros.papers.one_class.experiment import SWEEP_FUNCTIONS, Experiment
from zsoc_ros.papers.one_class.methods import METHODS, Context, fitted_guard
from zsoc_ros.papers.one_class.negatives import Retriever, TargetSource
from zsoc_ros.papers.one_class.options import Options
from zsoc_ros.papers.one_class.report import Report, Section, new_report
from zsoc_ros.papers.one_class.tasks import Sampler
from zsoc_ros.settings import Settings
from zsoc_ros.support.files import check_writable
from zsoc_ros.support.progress import progress


def run_benchmark(options: Options, settings: Settings) -> Report:
    """Refuses what it can before the embedding, which may take hours."""
    datasets = read_datasets(options.datasets)
    _check(options, datasets)
    names = CommonNames(options.common_names, settings) if options.common_names else None
    encoder = CachingEncoder(settings)
    calibration = find_calibration(encoder.fingerprint, settings)
    source = TargetSource(options.negative_source, encoder, settings)
    uses_fixed = any("fixed_threshold" in METHODS[name].uses for name in options.methods)
    if uses_fixed and calibration is None and settings.fixed_threshold is None:
        calibration = starting_calibration(encoder, source.lexicon, settings)
    if any("guard" in METHODS[name].uses for name in options.methods):
        fitted_guard(settings, calibration)
    report = new_report(options, settings, encoder, calibration, source.kind)
    for dataset in datasets:
        data = embed_dataset(dataset, encoder)
        own_names = names if dataset.layout == INATURALIST else None
        levels = data.dataset.taxonomy.levels if _is_hierarchical(options, dataset) else []
        retriever = Retriever(data.images, source.lexicon, encoder)
        experiment = Experiment(
            data=data,
            label=own_names.label if own_names else dataset.labels.__getitem__,
            source=source,
            context=Context(settings, calibration, encoder, source.lexicon, retriever),
            sampler=Sampler(options.tasks, options.positive_rate, options.seed, tuple(levels)),
            shots=options.shots,
        )
        methods = progress(options.methods, f"Running the methods on {dataset.name}")
        predictions = {name: experiment.run(name) for name in methods}
        sweeps = {
            name: list(SWEEP_FUNCTIONS[name](experiment, predictions)) for name in options.sweeps
        }
        report.add(Section(experiment, predictions, sweeps, own_names))
    if options.out:
        from zsoc_ros.papers.one_class.report_files import write_report

        write_report(report, Path(options.out).expanduser())
    return report


def read_datasets(texts: tuple[str, ...]) -> list[Dataset]:
    """Data sets of one name are told apart by what was typed."""
    datasets = [read_dataset(text) for text in texts]
    names = [dataset.name for dataset in datasets]
    return [
        replace(dataset, name=text) if names.count(dataset.name) > 1 else dataset
        for dataset, text in zip(datasets, texts, strict=True)
    ]


def _is_hierarchical(options: Options, dataset: Dataset) -> bool:
    if options.sampling == "auto":
        return dataset.layout == INATURALIST
    return options.sampling == "hierarchical"


def _check(options: Options, datasets: list[Dataset]) -> None:
    if options.common_names and all(dataset.layout != INATURALIST for dataset in datasets):
        raise ZsocError("common_names is for inaturalist:ROOT; class folders take a labels.tsv")
    for dataset in datasets:
        if options.sampling == "hierarchical" and max(map(len, dataset.taxonomy.leaves)) == 1:
            raise ZsocError(f"{dataset.root} has no nested folders; use uniform sampling")
    if options.out:
        check_writable(Path(options.out).expanduser())
