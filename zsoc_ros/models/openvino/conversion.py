"""From PyTorch to OpenVINO. It needs no data from the user."""

import logging
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import openvino
import torch
from PIL import Image

from zsoc_ros.core.arrays import Floats, unit
from zsoc_ros.core.errors import first_line
from zsoc_ros.models.openvino.network import INT8_HINTS, Network
from zsoc_ros.models.runtimes import ConversionError
from zsoc_ros.settings import Settings
from zsoc_ros.support.progress import progress

# The default model's towers reach 0.998. One that falls under this keeps its float weights.
_LEAST_COSINE = 0.99
PROBE_TEXTS = ("a photo of a fire extinguisher", "a photo of a dog")

log = logging.getLogger(__name__)


class _Wrapped(torch.nn.Module):
    """torch.export takes a module, and finds the weights among its children."""

    def __init__(self, model: torch.nn.Module, forward: Callable[[Any], torch.Tensor]) -> None:
        super().__init__()
        self.model, self._forward = model, forward

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self._forward(inputs)


def least_cosine(outputs: Floats, expected: Floats) -> float:
    return float((unit(outputs) * unit(expected)).sum(axis=-1).min())


class Tower(NamedTuple):
    forward: Callable[[Any], torch.Tensor]
    probes: np.ndarray
    """Inputs on which the converted tower must agree with PyTorch."""
    agreement: Callable[[Floats, Floats], float] = least_cosine


def save_towers(
    name: str, model: torch.nn.Module, towers: Mapping[Path, Tower], settings: Settings
) -> None:
    log.info("Converting %s for this CPU, once; it takes about a minute", name)
    for path, (forward, probes, agreement) in progress(towers.items(), f"Converting {name}"):
        with _converting(name):
            network = _smallest_faithful(_Wrapped(model, forward), probes, settings, agreement)
        _save(network, path)


def save_detector(name: str, model: torch.nn.Module, size: Sequence[int], path: Path) -> None:
    """It takes RGB bytes. The sides stay open, so that a frame needs little padding."""
    log.info("Converting %s for this CPU, once", name)
    network = _Wrapped(model, lambda rgb: model(rgb.permute(0, 3, 1, 2).float() / 255))
    for _ in progress([name], f"Converting {name}"):
        with _converting(name):
            sides = {1: torch.export.Dim.AUTO, 2: torch.export.Dim.AUTO}
            example = torch.zeros(1, *size, 3, dtype=torch.uint8)
            program = torch.export.export(network, (example,), dynamic_shapes=(sides,))
            converted = openvino.convert_model(program)
            converted.reshape([1, -1, -1, 3])
        _save(converted, path)


def _smallest_faithful(
    tower: torch.nn.Module,
    probes: np.ndarray,
    settings: Settings,
    measure: Callable[[Floats, Floats], float],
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


def probe_pictures(height: int, width: int) -> np.ndarray:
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
