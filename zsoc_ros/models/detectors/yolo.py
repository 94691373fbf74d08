"""Ultralytics models as the detector."""

import logging
import threading
from copy import deepcopy
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch.nn import functional

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.boxes import Box, Outline
from zsoc_ros.core.declarations import AUTO
from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.core.frames import Proposal
from zsoc_ros.models.detectors.open_detector import loading_open_detector
from zsoc_ros.models.detectors.prompted_yolo import PromptedYolo, has_own_classes, takes_prompts
from zsoc_ros.models.devices import Device, choose_device
from zsoc_ros.models.pickles import refuse_code
from zsoc_ros.models.runtimes import naming_a_full_gpu
from zsoc_ros.settings import Settings


class Yolo:
    """Detection, segmentation, pose and oriented-box weights, in any format that is exported."""

    def __init__(self, weights: Path, confidence: float, settings: Settings) -> None:
        device = choose_device(settings)
        self._options: dict[str, Any] = {
            "device": device.place,
            "quantize": 16 if device.is_half else None,
            "verbose": False,
        }
        self._confidence, self._lock = confidence, threading.Lock()
        try:
            ultralytics = _import_ultralytics()
            if weights.suffix.lower() == ".pt":
                refuse_code(weights)
            self._model = ultralytics.YOLO(str(weights))
            if self._model.task == "classify":
                raise ZsocError("it is a classifier, and gives no boxes")
            # Other families and formats prepare a picture in their own ways.
            is_plain = type(self._model) is ultralytics.YOLO and weights.suffix.lower() == ".pt"
            if device.is_gpu and is_plain and self._model.model.yaml.get("channels", 3) == 3:
                self._options["predictor"] = _predictor_on(device, self._model)
            names = self._model.names.values()
            self.class_names = tuple(names) if has_own_classes(self._model) else ()
            # A copy, so that its own classes stay as they are.
            is_prompted = settings.open_detector == AUTO and takes_prompts(self._model)
            copy = deepcopy(self._model) if is_prompted else None
            self.detect(np.zeros((64, 64, 3), dtype=np.uint8))
        except Exception as error:  # Each weight format fails in its own way.
            raise ZsocError(f"cannot load the detector {weights}: {first_line(error)}") from error
        self.predictor = self._model.predictor
        if not self.class_names and settings.open_detector == "none":
            raise ZsocError(
                f"{weights} has no classes, and boxes only the labels that it is asked for; use "
                "other weights here, or search with open_detector: auto"
            )
        with loading_open_detector():
            self.prompted = PromptedYolo(copy, self._predict, settings) if copy else None

    def detect(self, rgb: Rgb) -> list[Proposal]:
        with self._lock:
            return self._predict(self._model, rgb, self._confidence) if self.class_names else []

    @naming_a_full_gpu()
    def _predict(self, model: Any, rgb: Rgb, confidence: float) -> list[Proposal]:
        picture = rgb if "predictor" in self._options else cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
        thread_count = torch.get_num_threads()
        try:
            (found,) = model.predict(picture, conf=float(confidence), **self._options)
        finally:
            # Ultralytics' first call takes a thread away from the whole process.
            torch.set_num_threads(thread_count)
        boxes = (found.boxes if found.obb is None else found.obb).cpu()
        rows = zip(boxes.xyxy.tolist(), boxes.cls.tolist(), boxes.conf.tolist(), strict=True)
        polygons = [()] * len(boxes) if found.masks is None else found.masks.xy
        return [
            Proposal(Box(*edges), found.names[int(kind)], score, outline=_outline(polygon))
            for (edges, kind, score), polygon in zip(rows, polygons, strict=True)
        ]


def _predictor_on(device: Device, model: Any) -> type:
    """Return the model's predictor, made to take RGB and to letterbox the frame's one upload."""
    from ultralytics.data.augment import LetterBox

    def preprocess(predictor: Any, pictures: list[Rgb]) -> torch.Tensor:
        letterbox: Any = LetterBox(predictor.imgsz, auto=True, stride=predictor.model.stride)
        layout = letterbox.get_params({"img": pictures[0]})
        pixels = device.uploaded(pictures[0]).float()
        pixels = functional.interpolate(pixels, layout["new_unpad"][::-1], mode="bilinear").round()
        margins = [layout[side] for side in ("left", "right", "top", "bottom")]
        pixels = functional.pad(pixels, margins, value=letterbox.padding_value) / 255
        return pixels.half() if predictor.model.fp16 else pixels

    usual = model.task_map[model.task]["predictor"]
    return type(usual.__name__, (usual,), {"preprocess": preprocess})


def _outline(polygon: Any) -> Outline | None:
    return tuple((float(x), float(y)) for x, y in polygon) if len(polygon) >= 3 else None


def _import_ultralytics() -> Any:
    from PIL import Image

    # Its handler prints to standard output, which is kept for results.
    logger = logging.getLogger("ultralytics")
    logger.addFilter(_is_trouble)
    open_picture = Image.open
    import ultralytics

    logger.handlers = logging.getLogger("zsoc_ros").handlers[:]
    # It patches Pillow to look for a HEIF plug-in whenever a picture is broken.
    Image.open = open_picture
    return ultralytics


def _is_trouble(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.ERROR
