"""Fills `model_dir` with all that a start needs, and records digests that reveal a bad copy."""

import filecmp
import logging
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.models import calibration
from zsoc_ros.models.detectors.detector import find_detector_files
from zsoc_ros.models.detectors.open_detector import find_open_detector
from zsoc_ros.models.detectors.yolo_weights import PUBLISHED_NAME
from zsoc_ros.models.encoders.checkpoint import find_checkpoint
from zsoc_ros.settings import Settings
from zsoc_ros.support import folders
from zsoc_ros.support.files import (
    atomic_path,
    check_writable,
    read_json,
    sha256,
    sweep_tree,
    write_json,
)
from zsoc_ros.support.folders import MANIFEST

FORMAT_VERSION = 1
# Only what can be made again. Calibrations and the like are the user's to change.
_PREPARED_FOLDERS = ("hub", "lexicon", "openvino")

log = logging.getLogger(__name__)


def prepare(settings: Settings, *, download_only: bool) -> Path:
    """Return the folder. What it already holds is not fetched or made again."""
    folder = folders.model_dir(settings).absolute()
    check_writable(folder)
    refuse_damaged(folder)
    # The part files of a run that was killed would be copied to the robot.
    sweep_tree(folder)
    # What a start would put in the cache goes into the folder, where a start also looks.
    settings = replace(settings, model_dir=str(folder), cache_dir=str(folder))
    # The detector first: it is small, and so its failure comes early.
    _gather_detector(settings, folder)
    checkpoint = find_checkpoint(settings)
    _warn_if_outside(folder, "model", checkpoint.weights.parent)
    if owl := find_open_detector(settings, prepares=True):
        _warn_if_outside(folder, "open detector", owl.folder)
    is_calibrated = _gather_calibration(checkpoint.fingerprint, settings, folder)
    if not download_only:
        # A threshold changes nothing that is made here, and may be fitted afterwards.
        _start_once(settings if is_calibrated else replace(settings, fixed_threshold=0.0))
    write_manifest(folder)
    return folder


def _gather_detector(settings: Settings, folder: Path) -> None:
    path = find_detector_files(settings)
    if path and path.is_file() and Path(settings.detector).name == settings.detector:
        # A bare name is also found in the working folder, which the robot will not have.
        if not _copy_in(path, folder / path.name):
            raise ZsocError(f"{folder} holds another {path} than this folder; delete or rename one")
    elif path:
        _warn_if_outside(folder, "detector", path)


def _gather_calibration(fingerprint: str, settings: Settings, folder: Path) -> bool:
    for path_of in (calibration.default_path, folders.threshold_weights):
        # Where zsoc calibrate wrote it, if that ran without model_dir.
        usual = path_of(fingerprint, replace(settings, model_dir=""))
        wanted = path_of(fingerprint, settings)
        if usual.is_file() and not _copy_in(usual, wanted):
            log.warning("Keeping %s; delete it to take %s in its place", wanted, usual)
    if settings.calibration:
        _warn_if_outside(folder, "calibration", Path(settings.calibration).expanduser())
    if calibration.find_calibration(fingerprint, settings):
        return True
    log.warning(
        "%s has no calibration yet; run zsoc calibrate --model-dir %s", settings.model, folder
    )
    return False


def _start_once(settings: Settings) -> None:
    from zsoc_ros.perception.finder import Finder

    log.info("Loading the models, and compiling what this machine needs")
    Finder(settings).warm_up()


def _copy_in(source: Path, destination: Path) -> bool:
    """Return False if a different file is there already. That one is the user's too, and stays."""
    if destination.exists():
        return filecmp.cmp(source, destination, shallow=False)
    log.info("Copying %s", source)
    with atomic_path(destination) as draft:
        shutil.copyfile(source, draft)
    return True


def _warn_if_outside(folder: Path, setting: str, path: Path) -> None:
    if not path.absolute().is_relative_to(folder):
        log.warning("The %s %s is not in the folder; copy it to the robot too", setting, path)


# The manifest: a digest of each prepared file.


def write_manifest(folder: Path) -> None:
    digests = {
        path.relative_to(folder).as_posix(): sha256(path) for path in _prepared_files(folder)
    }
    write_json(folder / MANIFEST, {"sha256": digests}, format_version=FORMAT_VERSION)


def read_manifest(folder: Path) -> dict[str, str]:
    """Return each file's digest by its path in the folder; none if it was never prepared."""
    if not (folder / MANIFEST).is_file():
        return {}
    try:
        digests = read_json(folder / MANIFEST, newest_version=FORMAT_VERSION).get("sha256")
        if not isinstance(digests, dict):
            raise ZsocError(f"{folder / MANIFEST} lists no files")
    except ZsocError as error:
        raise ZsocError(f"{error}; copy it again, or delete it and run zsoc prepare") from error
    return digests


def refuse_damaged(folder: Path) -> None:
    """Name a file that has changed since it was prepared. One that is gone is not damaged."""
    digests = read_manifest(folder)
    for path in _prepared_files(folder):
        expected = digests.get(path.relative_to(folder).as_posix())
        if expected and sha256(path) != expected:
            raise ZsocError(
                f"{path} is not as it was prepared; copy it again, or delete it and run "
                "zsoc prepare"
            )


def _prepared_files(folder: Path) -> Iterator[Path]:
    weights = [path for path in folder.glob("*.pt") if PUBLISHED_NAME.fullmatch(path.name)]
    for path in sorted(
        [*weights, *(p for name in _PREPARED_FOLDERS for p in (folder / name).rglob("*"))]
    ):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if path.is_file() and not is_hidden and path.suffix != ".lock":
            yield path
