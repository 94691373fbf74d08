"""Files from the Hugging Face hub. What is on disk is used without asking the network.

In `model_dir` a repository is a folder of plain files, since the links in Hugging Face's own cache
do not survive scp or a FAT stick.
"""

import logging
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import huggingface_hub
from huggingface_hub.errors import EntryNotFoundError
from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.settings import Settings
from zsoc_ros.support import folders
from zsoc_ros.support.files import atomic_path, read_text, write_text

REVISION_FILE = "revision.txt"
_REVISIONS = {
    # The shipped calibration and lexicon vectors belong to these very weights.
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "google/owlvit-base-patch32": "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
}

log = logging.getLogger(__name__)


class MissingFileError(ZsocError):
    """It is not on disk, and cannot be downloaded."""


def fetch_all(repo: str, names: Sequence[str], settings: Settings) -> Path:
    """Return a folder that holds each of the files `names`."""
    paths = [fetch(repo, [name], settings) for name in names]
    return paths[0].parent


def fetch(repo: str, names: Sequence[str], settings: Settings) -> Path:
    """Return the first of the alternative files `names` that the repository has."""
    folder = _own_folder(repo, settings)
    for name in names:
        path = folder / name if folder else _in_shared_cache(repo, name, _REVISIONS.get(repo))
        if path and path.is_file():
            return path
    reason = "offline is set"
    for name in [] if settings.offline else names:
        try:
            return _download(repo, name, folder)
        except EntryNotFoundError as error:
            reason = first_line(error)
        except Exception as error:  # The hub's client passes on its HTTP library's errors.
            reason = first_line(error)
            break
    raise MissingFileError(
        f"cannot get {names[0]} of {repo} ({reason}); check the name, and run zsoc prepare with a "
        f"network to put it in {folders.model_dir(settings)}"
    )


def _own_folder(repo: str, settings: Settings) -> Path | None:
    """None stands for Hugging Face's cache, which shares downloads with other programs."""
    try:
        validate_repo_id(repo)
    except ValueError as error:
        raise ZsocError(f"'{repo}' is neither a folder nor a hub repository's name") from error
    folder = folders.hub_dir(settings) / repo.replace("/", "--")
    return folder if settings.model_dir or folder.is_dir() else None


def _in_shared_cache(repo: str, name: str, revision: str | None) -> Path | None:
    cached = huggingface_hub.try_to_load_from_cache(repo, name, revision=revision)
    return Path(cached) if isinstance(cached, str) else None


def _download(repo: str, name: str, folder: Path | None) -> Path:
    revision = _REVISIONS.get(repo)
    if folder and (folder / REVISION_FILE).is_file():
        revision = read_text(folder / REVISION_FILE).strip()
    if folder and (shared := _in_shared_cache(repo, name, revision)):
        log.info("Copying %s of %s from Hugging Face's cache", name, repo)
        _pin(folder, shared.parents[name.count("/")].name)
        with atomic_path(folder / name) as draft:
            shutil.copyfile(shared, draft)
        return folder / name
    # This fails at once without a network, where the download would retry for a minute.
    url = huggingface_hub.hf_hub_url(repo, name, revision=revision)
    found = huggingface_hub.get_hf_file_metadata(url)
    log.info("Downloading %s of %s (%.1f MB)", name, repo, (found.size or 0) / 1e6)
    if folder and found.commit_hash:
        revision = found.commit_hash
        _pin(folder, revision)
    download = partial(huggingface_hub.hf_hub_download, repo, name, revision=revision)
    if not folder:
        return Path(download())
    # The client never resumes or removes the part file of a process that was killed.
    with atomic_path(folder / name) as draft:
        Path(download(local_dir=draft.parent)).replace(draft)
    return folder / name


def _pin(folder: Path, revision: str) -> None:
    """Files that are fetched later must belong to the same weights."""
    if not (folder / REVISION_FILE).exists():
        write_text(folder / REVISION_FILE, f"{revision}\n")
