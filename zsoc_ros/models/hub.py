"""Files from the Hugging Face hub. What is on disk is used without asking the network."""

import logging
from collections.abc import Sequence
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from zsoc_ros import folders
from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.settings import Settings

# The shipped calibration and lexicon vectors belong to these very weights.
_REVISIONS = {"google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"}

log = logging.getLogger(__name__)


def fetch_all(repo: str, names: Sequence[str], settings: Settings) -> Path:
    """Return a folder that holds each of the files `names`."""
    paths = [fetch(repo, [name], settings) for name in names]
    return paths[0].parent


def fetch(repo: str, names: Sequence[str], settings: Settings) -> Path:
    """Return the first of the alternative files `names` that the repository has."""
    hub_dir, revision = folders.hub_dir(settings), _REVISIONS.get(repo)
    try:
        for name in names:
            cached = try_to_load_from_cache(repo, name, cache_dir=hub_dir, revision=revision)
            if isinstance(cached, str):
                return Path(cached)
    except ValueError as error:
        raise ZsocError(f"'{repo}' is neither a folder nor a hub repository's name") from error
    reason = "offline is set"
    for name in [] if settings.offline else names:
        log.info("Downloading %s of %s", name, repo)
        try:
            return Path(hf_hub_download(repo, name, cache_dir=hub_dir, revision=revision))
        except Exception as error:  # The hub's client passes on its HTTP library's errors.
            reason = first_line(error)
    raise ZsocError(
        f"cannot get {names[0]} of {repo} ({reason}); check the name, run once with a network, "
        "or give the path of a folder that holds the model"
    )
