"""Estimate an image-to-image distance threshold from unlabelled pictures, videos or bags."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from zsoc_ros.cli.options import ENCODER_SETTINGS, add_settings, settings_from
from zsoc_ros.cli.source_options import add_frame_options, selection_from
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.settings import DECLARATIONS, Settings
from zsoc_ros.support.files import check_writable
from zsoc_ros.thresholds import CLUSTERS, DEFAULT, ESTIMATORS
from zsoc_ros.thresholds.embeddings_file import SUFFIX, Embeddings, is_embeddings_file

if TYPE_CHECKING:
    from zsoc_ros.thresholds.estimate import Estimator

_SETTINGS = {*ENCODER_SETTINGS, "detector", "detector_confidence", "max_boxes", "max_rate_hz"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="+",
        type=Path,
        metavar="SOURCE",
        help=f"Folders of pictures, videos and bags, or one {SUFFIX} file of embeddings.",
    )
    aim = parser.add_mutually_exclusive_group(required=True)
    for flag, meaning in (("--tpr", "of one kind to accept"), ("--tnr", "of two kinds to refuse")):
        description = f"The share of the pairs {meaning}, as 0.8 or 80%%."
        aim.add_argument(flag, type=_rate, metavar="X", help=description)
    parser.add_argument("--method", choices=ESTIMATORS, help=f"The estimator. ({DEFAULT})")
    parser.add_argument(
        "--boxes", action="store_true", help="In pictures, take the detector's boxes: for scenes."
    )
    parser.add_argument(
        "--save-embeddings", type=Path, metavar=f"F{SUFFIX}", help="Write the paths and vectors."
    )
    parser.add_argument("--json", action="store_true", help="Print one JSON object.")
    add_frame_options(parser)
    add_settings(parser, without=DECLARATIONS.keys() - (_SETTINGS - {"template"}))


def run(arguments: argparse.Namespace) -> int:
    settings, out = settings_from(arguments), arguments.save_embeddings
    if out:
        if not is_embeddings_file(out):
            raise ZsocError(f"--save-embeddings takes the name of a {SUFFIX} file, not {out}")
        check_writable(out.parent)
    read = _saved if any(map(is_embeddings_file, arguments.sources)) else _embedded
    embeddings, estimator = read(arguments, settings)
    if out and len(embeddings.vectors):
        embeddings.save(out)
    found = estimator.threshold(
        embeddings.vectors, embeddings.groups, tpr=arguments.tpr, tnr=arguments.tnr
    )
    if arguments.json:
        print(json.dumps(found._asdict()))
        return 0
    count = len(set(embeddings.groups)) if embeddings.groups else len(embeddings.vectors)
    print(
        f"Distance {found.distance:.3f}: estimated TPR {found.estimated_tpr:.1%} and TNR "
        f"{found.estimated_tnr:.2%}, by {found.method} from {count} pictures or objects"
    )
    if read is _embedded:
        print(f"It holds for the model {settings.model} alone.")
    return 0


def _embedded(arguments: argparse.Namespace, settings: Settings) -> tuple[Embeddings, "Estimator"]:
    from zsoc_ros.sources.discovery import check_options, discover
    from zsoc_ros.thresholds.estimate import check_count, choose_estimator
    from zsoc_ros.thresholds.source_embedder import SourceEmbedder

    sources, selection = discover(arguments.sources), selection_from(arguments, settings)
    check_options(sources, arguments.topic, selection)
    if not arguments.boxes and all(source.kind == "picture" for source in sources):
        check_count(len(sources))
    embedder = SourceEmbedder(settings, arguments.topic, selection)
    estimator = choose_estimator(embedder.encoder.fingerprint, settings, arguments.method)
    return embedder.embed(sources, boxes=arguments.boxes), estimator


def _saved(arguments: argparse.Namespace, settings: Settings) -> tuple[Embeddings, "Estimator"]:
    from zsoc_ros.thresholds.estimate import choose_estimator

    path, *others = arguments.sources
    frames = arguments.topic, arguments.start, arguments.end, arguments.every != 1
    if others or arguments.boxes or any(frames):
        raise ZsocError(
            f"a {SUFFIX} file comes alone, with no other source and no choice of frames"
        )
    if arguments.save_embeddings:
        raise ZsocError(f"{path} holds the embeddings already; leave --save-embeddings out")
    embeddings = Embeddings.load(path)
    if not embeddings.fingerprint and arguments.method not in (None, CLUSTERS):
        raise ZsocError(f"{path} has no fingerprint of its model, so only {CLUSTERS} can judge it")
    return embeddings, choose_estimator(embeddings.fingerprint, settings, arguments.method)


def _rate(text: str) -> float:
    number = text.strip().replace(",", ".")
    try:
        rate = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        rate = 0
    if not 0 < rate < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not between 0 and 1; write 0.8 or 80%")
    return rate
