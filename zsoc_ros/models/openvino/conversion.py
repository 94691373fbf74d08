"""From PyTorch to OpenVINO. It needs no data from the user."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import openvino
import torch
from PIL import Image

from zsoc_ros.core.arrays import Floats, unit
from zsoc_ros.core.errors import first_line
from zsoc_ros.models.detectors.owl_checkpoint import OwlCheckpoint, OwlTokenizer
from zsoc_ros.models.detectors.owl_network import OwlModel
from zsoc_ros.models.detectors.yolo import Yolo
from zsoc_ros.models.encoders.checkpoint import Checkpoint
from zsoc_ros.models.encoders.open_clip_models import Tokenizer, load_model, preprocessing_of
from zsoc_ros.models.openvino.network import INT8_HINTS, Network
from zsoc_ros.models.openvino.store import Facts
from zsoc_ros.models.runtimes import ConversionError
from zsoc_ros.settings import Settings
from zsoc_ros.support.progress import progress

# The default model's towers reach 0.998. One that falls under this keeps its float weights.
_LEAST_COSINE = 0.99
_PROBE_TEXTS = ("a photo of a fire extinguisher", "a photo of a dog")

log = logging.getLogger(__name__)


class _Wrapped(torch.nn.Module):
    """torch.export takes a module, and finds the weights among its children."""

    def __init__(self, model: torch.nn.Module, forward: Callable[[Any], torch.Tensor]) -> None:
        super().__init__()
        self.model, self._forward = model, forward

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self._forward(inputs)


def convert_clip(checkpoint: Checkpoint, settings: Settings, folder: Path) -> Facts:
    model = load_model(checkpoint)
    log.info("Converting %s for this CPU, once; it takes about a minute", checkpoint.name)
    config = preprocessing_of(model)
    mean, std = (255 * torch.tensor(config[name]) for name in ("mean", "std"))
    tokens = Tokenizer(checkpoint, model.context_length)(_PROBE_TEXTS)

    def encode_rgb(rgb: torch.Tensor) -> Any:
        return model.encode_image(((rgb.float() - mean) / std).permute(0, 3, 1, 2))

    towers = {
        "image": (_Wrapped(model, encode_rgb), _probe_pictures(*config["size"])),
        "text": (_Wrapped(model, model.encode_text), tokens),
    }
    for name, (tower, probes) in progress(towers.items(), f"Converting {checkpoint.name}"):
        with _converting(checkpoint.name):
            network = _smallest_faithful(tower, probes, settings)
        _save(network, folder / f"{name}.xml")
    return {**config, "context_length": model.context_length}


def convert_owl(checkpoint: OwlCheckpoint, settings: Settings, folder: Path) -> Facts:
    model = OwlModel(checkpoint)
    log.info("Converting %s for this CPU, once; it takes about a minute", checkpoint.name)
    side = checkpoint.side_px
    towers = {
        "image": (model.image, _probe_pictures(side, side), _boxes_cosine),
        "text": (model.text, OwlTokenizer(checkpoint)(_PROBE_TEXTS), _least_cosine),
    }
    for name, (tower, probes, measure) in progress(towers.items(), f"Converting {checkpoint.name}"):
        with _converting(checkpoint.name):
            network = _smallest_faithful(_Wrapped(model, tower), probes, settings, measure)
        _save(network, folder / f"{name}.xml")
    return {}


def convert_yolo(weights: Path, settings: Settings, folder: Path) -> Facts:
    predictor = Yolo(weights, 0.5, replace(settings, device="cpu")).predictor
    if predictor is None:
        return {}
    model = predictor.model.model
    head = model.model[-1]
    if type(head).__name__ not in ("Detect", "v10Detect"):
        return {}
    log.info("Converting %s for this CPU, once", weights.name)
    head.export = head.dynamic = True
    network = _Wrapped(model, lambda rgb: model(rgb.permute(0, 3, 1, 2).float() / 255))
    height, width = predictor.imgsz
    for _ in progress([weights], f"Converting {weights.name}"):
        with _converting(weights.name):
            # The sides stay open, so that a frame of any shape needs little padding.
            sides = {1: torch.export.Dim.AUTO, 2: torch.export.Dim.AUTO}
            example = torch.zeros(1, height, width, 3, dtype=torch.uint8)
            program = torch.export.export(network, (example,), dynamic_shapes=(sides,))
            converted = openvino.convert_model(program)
            converted.reshape([1, -1, -1, 3])
        _save(converted, folder / "yolo.xml")
    return {
        "class_names": list(predictor.model.names.values()),
        "size": [height, width],
        "stride": int(predictor.model.stride),
        "gives_corners": bool(head.end2end),
    }


def _least_cosine(outputs: Floats, expected: Floats) -> float:
    return float((unit(outputs) * unit(expected)).sum(axis=-1).min())


def _boxes_cosine(outputs: Floats, expected: Floats) -> float:
    """Of the boxes, their shifts and scales, and their embeddings, each over a whole picture.

    Neighbouring patches compete for an object, so a few rows change much in any arithmetic.
    """
    parts = (np.split(it, [4, 5, 6], axis=-1) for it in (outputs, expected))
    return min(
        _least_cosine(ours.reshape(len(ours), -1), theirs.reshape(len(theirs), -1))
        for ours, theirs in zip(*parts, strict=True)
    )


def _smallest_faithful(
    tower: torch.nn.Module,
    probes: np.ndarray,
    settings: Settings,
    measure: Callable[[Floats, Floats], float] = _least_cosine,
) -> Any:
    # Importing NNCF makes PyTorch warn that there is no CUDA.
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
    import nncf

    inputs = torch.from_numpy(probes)
    with torch.no_grad():
        expected = tower(inputs).numpy()
        exact = openvino.convert_model(torch.export.export(tower, (inputs[:1],)))
    exact.reshape(list(inputs[:1].shape))
    logging.getLogger("nncf").setLevel(logging.ERROR)
    for candidate in (nncf.compress_weights(exact.clone()), exact):
        network = Network(candidate, INT8_HINTS, settings)
        cosine = measure(np.stack([network(probe) for probe in probes]), expected)
        if cosine >= _LEAST_COSINE:
            return candidate
        log.warning("A converted tower reaches a cosine of only %.3f, and is set aside", cosine)
    raise ValueError(f"its output has a cosine of {cosine:.3f} to PyTorch's")


def _probe_pictures(height: int, width: int) -> np.ndarray:
    from sklearn.datasets import load_sample_images

    photos = map(Image.fromarray, load_sample_images().images)
    return np.stack([np.asarray(photo.resize((width, height))) for photo in photos])


@contextmanager
def _converting(name: str) -> Iterator[None]:
    try:
        # NNCF draws its own bar on standard output, which is kept for results.
        with warnings.catch_warnings(), redirect_stdout(StringIO()):
            warnings.simplefilter("ignore")
            yield
    except Exception as error:  # Each architecture fails in its own way.
        raise ConversionError(
            f"cannot convert {name} to OpenVINO ({first_line(error)}); set runtime to torch"
        ) from error


def _save(network: Any, path: Path) -> None:
    try:
        openvino.save_model(network, path, compress_to_fp16=False)
    except RuntimeError as error:
        raise OSError("saving failed; is the disk full?") from error
