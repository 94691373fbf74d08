"""Fills `model_dir` with all that a start needs."""

import filecmp
import logging
import shutil
from dataclasses import replace
from pathlib import Path

from zsoc_ros import folders
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.files import atomic_path, check_writable
from zsoc_ros.installation.manifest import refuse_damaged, write_manifest
from zsoc_ros.models import calibration
from zsoc_ros.models.detectors.detector import find_detector_files
from zsoc_ros.models.encoders.checkpoint import find_checkpoint
from zsoc_ros.settings import Settings
from zsoc_ros.thresholds import weights_file

log = logging.getLogger(__name__)


def prepare(settings: Settings, *, download_only: bool) -> Path:
    """Return the folder. What it already holds is not fetched or made again."""
    folder = folders.model_dir(settings).absolute()
    check_writable(folder)
    refuse_damaged(folder)
    # What a start would put in the cache goes into the folder, where a start also looks.
    settings = replace(settings, model_dir=str(folder), cache_dir=str(folder))
    # The detector first: it is small, and so its failure comes early.
    _gather_detector(settings, folder)
    checkpoint = find_checkpoint(settings)
    _warn_if_outside(folder, "model", checkpoint.weights.parent)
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
        if not _bring(path, folder / path.name):
            raise ZsocError(f"{folder} holds another {path} than this folder; delete or rename one")
    elif path:
        _warn_if_outside(folder, "detector", path)


def _gather_calibration(fingerprint: str, settings: Settings, folder: Path) -> bool:
    for path_of in (calibration.default_path, weights_file.default_path):
        # Where zsoc calibrate wrote it, if that ran without model_dir.
        usual = path_of(fingerprint, replace(settings, model_dir=""))
        wanted = path_of(fingerprint, settings)
        if usual.is_file() and not _bring(usual, wanted):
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


def _bring(source: Path, destination: Path) -> bool:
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
