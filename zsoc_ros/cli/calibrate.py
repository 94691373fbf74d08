"""Fit the fixed threshold and the guard for a model, or the estimators of zsoc threshold."""

import argparse
import json
from pathlib import Path

from zsoc_ros.cli.benchmark import add_option, options_from
from zsoc_ros.cli.options import ENCODER_SETTINGS, add_settings, settings_from
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.papers.one_class.options import DESCRIPTIONS, Options
from zsoc_ros.settings import DECLARATIONS, Settings
from zsoc_ros.support import folders
from zsoc_ros.support.files import check_writable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("datasets", nargs="+", metavar="DATASET", help=DESCRIPTIONS["datasets"])
    parser.add_argument(
        "--scenes", type=Path, metavar="FOLDER", help="Pictures with true boxes, for the guard."
    )
    parser.add_argument(
        "--truth", type=Path, help="The scenes' COCO JSON or YOLO labels. Default: their folder."
    )
    parser.add_argument("--every", type=int, default=1, metavar="N", help="Use every Nth scene.")
    parser.add_argument(
        "--thresholds", action="store_true", help="Train the estimators of zsoc threshold instead."
    )
    add_option(parser, "tasks")
    add_option(parser, "seed")
    parser.add_argument(
        "--out",
        metavar="FILE",
        help="Where to write it. Default: in model_dir, where the node finds it by itself.",
    )
    parser.add_argument("--json", action="store_true", help="Print one JSON object.")
    add_settings(parser, without=DECLARATIONS.keys() - {*ENCODER_SETTINGS, "guard", "detector"})


def run(arguments: argparse.Namespace) -> int:
    options, settings = options_from(arguments), settings_from(arguments)
    if arguments.every < 1:
        raise ZsocError(f"--every must be 1 or more, not {arguments.every}")
    if not arguments.scenes and (arguments.truth or arguments.every > 1):
        raise ZsocError("--truth and --every go with --scenes; name the scenes' folder")
    if arguments.thresholds:
        if arguments.scenes or arguments.tasks:
            raise ZsocError("--scenes and --tasks are not for --thresholds; leave them out")
        return _fit_thresholds(options, settings, as_json=arguments.json)

    from zsoc_ros.models.calibration import default_path
    from zsoc_ros.models.encoders.caching_encoder import CachingEncoder
    from zsoc_ros.papers.fitting.job import PLATEAU_DEPTH, SceneSource, calibrate
    from zsoc_ros.papers.one_class.job import read_datasets
    from zsoc_ros.papers.one_class.tasks import Sampler

    datasets, encoder = read_datasets(options.datasets), CachingEncoder(settings)
    path = _writable(options.out or default_path(encoder.fingerprint, settings))
    scenes = arguments.scenes and SceneSource(
        arguments.scenes, arguments.truth or arguments.scenes, arguments.every
    )
    sampler = Sampler(options.tasks, seed=options.seed)
    calibration = calibrate(datasets, encoder, settings, sampler, scenes)
    calibration.save(path)
    fit = calibration.provenance
    if arguments.json:
        fitted = {"fixed_threshold": calibration.fixed_threshold, "guard": bool(calibration.guard)}
        print(json.dumps({"path": str(path), **fitted, **fit}))
        return 0
    low, high = fit["plateau"]
    print(f"Fixed threshold {calibration.fixed_threshold:g}, with macro F1 {fit['macro_f1']:.1f}")
    print(f"Plateau {low:g} to {high:g}: within {PLATEAU_DEPTH} points of the best macro F1")
    if calibration.guard:
        print("Guard fitted" + (f", with {fit['scenes']} scenes" if scenes else ""))
    print(f"Wrote {path}" + ("; name it in the calibration setting" if options.out else ""))
    return 0


def _fit_thresholds(options: Options, settings: Settings, *, as_json: bool) -> int:
    from zsoc_ros.papers.thresholds.labelled import read_vector_datasets
    from zsoc_ros.papers.thresholds.training.trainer import fit_threshold_weights

    out = _writable(options.out) if options.out else None
    datasets = read_vector_datasets(options.datasets, settings)
    if not datasets[0].fingerprint.isalnum():
        raise ZsocError(
            f"{options.datasets[0]} does not say which model made it; add a fingerprint to it: "
            "any name of letters and digits"
        )
    found_at = folders.threshold_weights(datasets[0].fingerprint, settings)
    path = out or _writable(found_at)
    weights = fit_threshold_weights(datasets, settings, options.seed)
    weights.save(path)
    if as_json:
        print(json.dumps({"path": str(path), **weights.provenance}))
    else:
        print(f"Wrote {path}" + (f"; it is used once it is at {found_at}" if out else ""))
    return 0


def _writable(name: str | Path) -> Path:
    path = Path(name).expanduser()
    if path.is_dir():
        raise ZsocError(f"{path} is a folder; give --out the name of a file")
    check_writable(path.parent)
    return path
