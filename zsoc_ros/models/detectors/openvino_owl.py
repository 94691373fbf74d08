"""OWL's two towers in OpenVINO, in int8."""

from contextlib import nullcontext
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.models.detectors.owl_checkpoint import OwlCheckpoint
from zsoc_ros.models.openvino.network import INT8_HINTS, RIGHT_OF_WAY, Network
from zsoc_ros.models.openvino.store import Facts, converted
from zsoc_ros.models.runtimes import OPENVINO_RUNTIME
from zsoc_ros.settings import Settings

# Frames wait for one label's queries, but not for a long list.
_QUERIES_OF_A_LABEL = 16


class OpenVinoTowers:
    runtime = OPENVINO_RUNTIME

    def __init__(self, checkpoint: OwlCheckpoint, settings: Settings) -> None:
        def convert(folder: Path) -> Facts:
            from zsoc_ros.models.openvino.conversion import convert_owl

            return convert_owl(checkpoint, settings, folder)

        self._squared = checkpoint.squared
        with converted(f"owl-{checkpoint.fingerprint}", convert, settings) as (folder, _):
            self._image = Network(folder / "image.xml", INT8_HINTS, settings)
            self._text = Network(folder / "text.xml", INT8_HINTS, settings)

    def image(self, rgb: Rgb) -> Floats:
        return self._image(self._squared(rgb))

    def text(self, tokens: NDArray[np.int64]) -> Floats:
        with RIGHT_OF_WAY.asked_for() if len(tokens) <= _QUERIES_OF_A_LABEL else nullcontext():
            return np.stack([self._text(row) for row in tokens])
