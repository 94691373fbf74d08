"""Where things are kept on the user's machine."""

from pathlib import Path

import platformdirs

from zsoc_ros.settings import Settings

MANIFEST = "prepared.json"
"""What `zsoc prepare` leaves in `model_dir`."""


def model_dir(settings: Settings) -> Path:
    if settings.model_dir:
        return Path(settings.model_dir).expanduser()
    return platformdirs.user_data_path("zsoc_ros") / "models"


def hub_dir(settings: Settings) -> Path:
    return model_dir(settings) / "hub"


def threshold_weights(fingerprint: str, settings: Settings) -> Path:
    return model_dir(settings) / "thresholds" / f"{fingerprint}.safetensors"


def cache_dir(settings: Settings) -> Path:
    if settings.cache_dir:
        return Path(settings.cache_dir).expanduser()
    return platformdirs.user_cache_path("zsoc_ros")
