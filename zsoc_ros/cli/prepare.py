"""Download and compile the models into a folder, so that a robot starts without a network."""

import argparse

from zsoc_ros.cli.options import add_settings, settings_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--download-only",
        action="store_true",
        help="Compile nothing, for a robot with another kind of processor. Run zsoc prepare there.",
    )
    add_settings(parser, without=("cache_dir", "cache_max_mb"))


def run(arguments: argparse.Namespace) -> int:
    from zsoc_ros.installation.preparation import prepare

    folder = prepare(settings_from(arguments, prepares=True), download_only=arguments.download_only)
    size_mb = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6
    print(f"Prepared {folder} ({size_mb:.0f} MB).")
    if arguments.download_only:
        print("Copy it to the robot, and compile there: zsoc prepare --offline --model-dir COPY")
    else:
        print("On a robot, set model_dir to this folder or a copy of it.")
    return 0
