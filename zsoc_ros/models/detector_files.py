"""From the `detector` setting to files on disk, without loading a network."""

from pathlib import Path

from zsoc_ros.models import hub
from zsoc_ros.models.yolo_weights import find_yolo_weights
from zsoc_ros.settings import Settings

_TRANSFORMERS_FILES = ("config.json", "preprocessor_config.json", "model.safetensors")


def find_detector_files(settings: Settings) -> Path | None:
    """Return its file or folder, downloading what is missing. `none` and `topic` have neither."""
    if settings.detector.lower() in ("none", "topic"):
        return None
    if not settings.detector.startswith("hf:"):
        return find_yolo_weights(settings)
    name = settings.detector.removeprefix("hf:")
    folder = Path(name).expanduser()
    return folder if folder.is_dir() else hub.fetch_all(name, _TRANSFORMERS_FILES, settings)
