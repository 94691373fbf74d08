"""What the pipeline needs from a detector, and from the `detector` setting to one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.frames import Proposal
from zsoc_ros.models import hub
from zsoc_ros.models.detectors.open_detector import OpenDetector
from zsoc_ros.models.detectors.yolo_weights import find_yolo_weights
from zsoc_ros.models.runtimes import torch_as_fallback, uses_openvino
from zsoc_ros.settings import Settings, takes_boxes_from_topic

FAINT_CONFIDENCE = 0.03
_TRANSFORMERS_FILES = ("config.json", "preprocessor_config.json", "model.safetensors")


class Detector(Protocol):
    @property
    def class_names(self) -> Sequence[str]: ...

    def detect(self, rgb: Rgb) -> list[Proposal]:
        """Return boxes in the pixels of `rgb`. Threads may call this at once."""


def prompted_half(detector: Detector | None) -> OpenDetector | None:
    """YOLOE and YOLO-World can be asked for any label, beside the classes that they have."""
    return getattr(detector, "prompted", None)


def load_detector(settings: Settings) -> Detector | None:
    """`none` and `topic` have no network."""
    # Each library takes seconds to import, so only the chosen one is.
    if (weights := find_detector_files(settings)) is None:
        return None
    confidence = settings.detector_confidence
    if settings.faint_boxes:
        confidence = min(confidence, FAINT_CONFIDENCE)
    if settings.detector.startswith("hf:"):
        from zsoc_ros.models.detectors.transformers_detector import TransformersDetector

        return TransformersDetector(weights, confidence, settings)
    if weights.suffix == ".pt" and uses_openvino(settings):
        from zsoc_ros.models.detectors.openvino_yolo import OpenVinoYolo

        with torch_as_fallback(settings):
            if detector := OpenVinoYolo.load(weights, confidence, settings):
                return detector
    from zsoc_ros.models.detectors.yolo import Yolo

    return Yolo(weights, confidence, settings)


def find_detector_files(settings: Settings) -> Path | None:
    """Return its file or folder, downloading what is missing. `none` and `topic` have neither."""
    if settings.detector.lower() == "none" or takes_boxes_from_topic(settings):
        return None
    if not settings.detector.startswith("hf:"):
        return find_yolo_weights(settings)
    name = settings.detector.removeprefix("hf:")
    folder = Path(name).expanduser()
    return folder if folder.is_dir() else hub.fetch_all(name, _TRANSFORMERS_FILES, settings)
