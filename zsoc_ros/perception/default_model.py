"""What `model: auto` stands for: SigLIP 2, unless the user has something that only SigLIP can use.

SigLIP was the default of the first release. One model's embeddings and cosines mean nothing to
another, so an upgrade must not change the model under what was made with it.
"""

import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from zsoc_ros.core.declarations import AUTO
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.models.calibration import Calibration, default_path
from zsoc_ros.models.fingerprints import DEFAULT_FINGERPRINT, EARLIER_FINGERPRINT
from zsoc_ros.settings import DEFAULT_MODEL, EARLIER_MODEL, Settings
from zsoc_ros.sources.user_files import model_of_distances
from zsoc_ros.support import folders

# No picture and text are this alike under SigLIP.
_TOP_COSINE = 0.25

log = logging.getLogger(__name__)


def with_model(settings: Settings, *, taught_under: str = "", prepares: bool = False) -> Settings:
    """Return the settings with a name in place of `auto`.

    `taught_under` is the fingerprint of a node's saved examples. `prepares` allows a download.
    """
    named = model_of_distances(settings)
    if settings.model == AUTO:
        settings = replace(settings, model=_chosen(settings, named, taught_under, prepares))
    if named and named != settings.model:
        log.warning(
            "The distances in %s are for %s, not for %s; take new ones from zsoc threshold",
            *(settings.targets_file, named, settings.model),
        )
    return settings


def _chosen(settings: Settings, named: str | None, taught_under: str, prepares: bool) -> str:
    if taught_under == EARLIER_FINGERPRINT:
        cause = "the saved targets were taught with it"
    elif taught_under == DEFAULT_FINGERPRINT:
        cause = ""
    elif named is None:
        cause = f"{settings.targets_file} has distances, and no 'model:' to say that they are newer"
    elif named:
        return named
    else:
        cause = _fitted_for_earlier(settings, prepares) or _only_earlier_at_hand(settings, prepares)
    if cause:
        log.warning(
            "Keeping %s, since %s. Set model to that name to stay with it; docs/models.md says "
            "how to move to %s, which finds more",
            *(EARLIER_MODEL, cause, DEFAULT_MODEL),
        )
    return EARLIER_MODEL if cause else DEFAULT_MODEL


def _fitted_for_earlier(settings: Settings, prepares: bool) -> str:
    if settings.calibration:
        # A damaged one is named when it is needed.
        with suppress(ZsocError):
            fitted = Calibration.load(Path(settings.calibration).expanduser()).fingerprint
            return f"{settings.calibration} is for it" * (fitted == EARLIER_FINGERPRINT)
    # zsoc prepare also gathers what zsoc calibrate wrote without a model_dir.
    for place in [settings, *[replace(settings, model_dir="")] * prepares]:
        own = (_own_files(it, place) for it in (EARLIER_FINGERPRINT, DEFAULT_FINGERPRINT))
        for earlier, default in zip(*own, strict=True):
            with suppress(OSError):
                if earlier.exists() and not default.exists():
                    return f"{earlier} is for it"
    # A number does not say which model it was chosen for, but only one who has SigLIP has used it.
    is_in_reach = settings.fixed_threshold is not None and settings.fixed_threshold < _TOP_COSINE
    if is_in_reach and _is_on_disk(EARLIER_MODEL, settings):
        return "fixed_threshold may have been chosen for it"
    return ""


def _own_files(fingerprint: str, settings: Settings) -> tuple[Path, Path]:
    return default_path(fingerprint, settings), folders.threshold_weights(fingerprint, settings)


def _only_earlier_at_hand(settings: Settings, prepares: bool) -> str:
    """A robot that was prepared does not expect a download at its start."""
    with suppress(OSError):
        is_prepared = (folders.model_dir(settings) / folders.MANIFEST).is_file() and not prepares
        if (settings.offline or is_prepared) and not _is_on_disk(DEFAULT_MODEL, settings):
            cause = "it alone is on disk until zsoc prepare is run with a network"
            return cause * _is_on_disk(EARLIER_MODEL, settings)
    return ""


def _is_on_disk(model: str, settings: Settings) -> bool:
    # Imported late, since zsoc doctor must get far enough to name a library that is broken.
    with suppress(ZsocError, OSError, ImportError):
        from zsoc_ros.models.encoders.checkpoint import find_checkpoint

        return bool(find_checkpoint(replace(settings, model=model, offline=True)))
    return False
