"""OWL's two towers in OpenVINO, in int8."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.models.detectors.owl_checkpoint import OwlCheckpoint, OwlTokenizer
from zsoc_ros.models.openvino.network import INT8_HINTS, RIGHT_OF_WAY, Network
from zsoc_ros.models.openvino.store import Facts, converted
from zsoc_ros.models.runtimes import OPENVINO_RUNTIME
from zsoc_ros.settings import Settings

# Frames wait for one label's queries, but not for a long list.
_QUERIES_OF_A_LABEL = 16


class OpenVinoTowers:
    runtime = OPENVINO_RUNTIME

    def __init__(self, checkpoint: OwlCheckpoint, settings: Settings) -> None:
        convert = partial(_convert, checkpoint, settings)
        self._squared = checkpoint.squared
        with converted(f"owl-{checkpoint.fingerprint}", convert, settings) as (folder, _):
            self._image = Network(folder / "image.xml", INT8_HINTS, settings)
            self._text = Network(folder / "text.xml", INT8_HINTS, settings)

    def image(self, rgb: Rgb) -> Floats:
        return self._image(self._squared(rgb))

    def text(self, tokens: NDArray[np.int64]) -> Floats:
        with RIGHT_OF_WAY.asked_for() if len(tokens) <= _QUERIES_OF_A_LABEL else nullcontext():
            return np.stack([self._text(row) for row in tokens])


def _convert(checkpoint: OwlCheckpoint, settings: Settings, folder: Path) -> Facts:
    from zsoc_ros.models.detectors.owl_network import OwlModel
    from zsoc_ros.models.openvino import conversion

    def boxes_cosine(outputs: Floats, expected: Floats) -> float:
        """Of the boxes, their shifts and scales, and their embeddings, each over a whole picture.

        Neighbouring patches compete for an object, so a few rows change much in any arithmetic.
        """
        parts = (np.split(it, [4, 5, 6], axis=-1) for it in (outputs, expected))
        return min(
            conversion.least_cosine(ours.reshape(len(ours), -1), theirs.reshape(len(theirs), -1))
            for ours, theirs in zip(*parts, strict=True)
        )

    model = OwlModel(checkpoint)
    pictures = conversion.probe_pictures(checkpoint.side_px, checkpoint.side_px)
    tokens = OwlTokenizer(checkpoint)(conversion.PROBE_TEXTS)
    towers = {
        folder / "image.xml": conversion.Tower(model.image, pictures, boxes_cosine),
        folder / "text.xml": conversion.Tower(model.text, tokens),
    }
    conversion.save_towers(checkpoint.name, model, towers, settings)
    return {}
