"""The file that holds the threshold estimators' weights for one model."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.settings import Settings
from zsoc_ros.support import folders
from zsoc_ros.support.files import DATA_DIR, atomic_path, check_format_version

FORMAT_VERSION = 1
SHIPPED_DIR = DATA_DIR / "thresholds"
REMEDY = "make it again with zsoc calibrate --thresholds"

Tensors = dict[str, Floats]


@dataclass(frozen=True)
class ThresholdWeights:
    model: str
    fingerprint: str
    networks: dict[str, Tensors]
    """By the estimator's name."""
    axes: Floats | None
    """The axes onto which vectors are projected to find neighbours. None keeps them whole."""
    provenance: dict[str, Any]

    def save(self, path: Path) -> None:
        tensors = {
            f"{network}.{name}": np.ascontiguousarray(tensor)
            for network, own in self.networks.items()
            for name, tensor in own.items()
        }
        if self.axes is not None:
            tensors["words.axes"] = np.ascontiguousarray(self.axes)
        metadata = {
            "format_version": str(FORMAT_VERSION),
            "model": self.model,
            "fingerprint": self.fingerprint,
            "provenance": json.dumps(self.provenance),
        }
        with atomic_path(path) as draft:
            draft.write_bytes(save(tensors, metadata))

    @classmethod
    def load(cls, path: Path) -> "ThresholdWeights":
        networks: dict[str, Tensors] = {}
        try:
            with safe_open(path, "numpy") as file:
                about = file.metadata() or {}
                version = {"format_version": int(about["format_version"])}
                check_format_version(version, path, newest=FORMAT_VERSION)
                for key in file.keys():  # noqa: SIM118
                    network, name = key.split(".", 1)
                    tensor = np.asarray_chkfinite(file.get_tensor(key), dtype=np.float32)
                    networks.setdefault(network, {})[name] = tensor
            axes, provenance = (
                networks.pop("words", {}).get("axes"),
                json.loads(about["provenance"]),
            )
            return cls(about["model"], about["fingerprint"], networks, axes, provenance)
        except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
            raise ZsocError(f"{path} is damaged ({first_line(error)}); {REMEDY}") from error


def find_threshold_weights(fingerprint: str, settings: Settings) -> ThresholdWeights | None:
    """Return the user's weights for this model, else the shipped ones, and never another's."""
    if not fingerprint.isalnum():  # It may come from a user's file, and becomes a file's name.
        return None
    own = folders.threshold_weights(fingerprint, settings)
    path = own if own.exists() else SHIPPED_DIR / own.name
    if not path.exists():
        return None
    weights = ThresholdWeights.load(path)
    if weights.fingerprint != fingerprint:
        raise ZsocError(f"{path} is for other weights, those of {weights.model}; {REMEDY}")
    return weights
