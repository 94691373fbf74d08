"""Object detectors from Hugging Face's transformers, such as DETR and RT-DETR."""

from pathlib import Path

import torch
import transformers

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.core.frames import Proposal
from zsoc_ros.models.devices import choose_device
from zsoc_ros.models.runtimes import naming_a_full_gpu
from zsoc_ros.settings import Settings


class TransformersDetector:
    def __init__(self, folder: Path, confidence: float, settings: Settings) -> None:
        device = choose_device(settings)
        self._device, self._is_half = device.place, device.is_half
        self._confidence = confidence
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        if not transformers.is_torch_available():
            raise ZsocError(
                f"an hf: detector needs transformers, whose release {transformers.__version__} "
                f"refuses torch {torch.__version__}; install a later torch, or use YOLO weights"
            )
        try:
            self._processor = transformers.AutoImageProcessor.from_pretrained(folder)
            model = transformers.AutoModelForObjectDetection.from_pretrained(
                folder, use_safetensors=True, trust_remote_code=False
            )
        except Exception as error:  # Each architecture fails in its own way.
            raise ZsocError(f"cannot load the detector {folder}: {first_line(error)}") from error
        with naming_a_full_gpu():
            self._model = model.eval().to(self._device)
        self._names: dict[int, str] = model.config.id2label
        self.class_names = tuple(name for name in self._names.values() if name != "N/A")

    @naming_a_full_gpu()
    def detect(self, rgb: Rgb) -> list[Proposal]:
        pixels = torch.tensor(rgb.copy()).permute(2, 0, 1)
        inputs = self._processor(
            images=pixels, input_data_format="channels_first", return_tensors="pt"
        )
        with torch.inference_mode(), torch.autocast(self._device.type, enabled=self._is_half):
            outputs = self._model(**inputs.to(self._device))
        (found,) = self._processor.post_process_object_detection(
            outputs, threshold=self._confidence, target_sizes=[rgb.shape[:2]]
        )
        rows = zip(*(found[key].tolist() for key in ("boxes", "labels", "scores")), strict=True)
        return [Proposal(Box(*edges), self._names[kind], score) for edges, kind, score in rows]
