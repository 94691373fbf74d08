"""Calibration files: what was fitted for one model under one template."""

import base64
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.settings import Settings
from zsoc_ros.support import folders
from zsoc_ros.support.cache import content_key
from zsoc_ros.support.files import DATA_DIR, read_json, write_json

# The file's format depends on these names and on what each one measures.
PICTURE_EVIDENCE = (
    "bias",
    "rule_margin",
    "odds",
    "near_odds",
    "capped_odds",
    "broad_odds",
    "breadth",
    "topic",
    "typicality",
)
BOX_EVIDENCE = (
    "box",
    "smallness",
    "faint",
    "class_for",
    "class_for_confidence",
    "class_against",
    "class_against_confidence",
)


@dataclass(frozen=True, eq=False)
class ImageSpace:
    """How a model's image embeddings spread: their mean, and their covariance in brief."""

    mean: Floats
    axes: Floats
    """The principal axes, one to a row."""
    variances: Floats
    """Along each axis, then one for every other direction."""

    def scaled(self, direction: Floats, power: float, ridge: float = 0.0) -> Floats:
        """Multiply by the covariance, with `ridge` mean variances added, to some power."""
        along, rest = self.variances[:-1], self.variances[-1]
        mean_variance = (along.sum() + rest * (len(self.mean) - len(along))) / len(self.mean)
        gains = (self.variances + ridge * mean_variance) ** power
        parts = self.axes @ direction
        scaled = gains[-1] * direction + ((gains[:-1] - gains[-1]) * parts) @ self.axes
        return np.asarray(scaled, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class GuardWeights:
    """A logistic regression: the log-odds are the weighted sum of the named evidence."""

    space: ImageSpace
    weights: Mapping[str, float]

    def to_json(self) -> dict[str, Any]:
        return {
            "weights": dict(self.weights),
            "mean": _as_text(self.space.mean, "<f4"),
            "axes": _as_text(self.space.axes, "<f2"),
            "variances": _as_text(self.space.variances, "<f4"),
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "GuardWeights":
        """Raises KeyError, TypeError or ValueError if something is missing or out of shape."""
        weights = {name: float(saved["weights"][name]) for name in PICTURE_EVIDENCE + BOX_EVIDENCE}
        if not all(map(math.isfinite, weights.values())):
            raise ValueError("a weight of the guard is not a number")
        mean, variances = _as_array(saved["mean"], "<f4"), _as_array(saved["variances"], "<f4")
        axes = _as_array(saved["axes"], "<f2").reshape(len(variances) - 1, len(mean))
        return cls(ImageSpace(mean, axes, variances), weights)


def _as_text(array: Floats, dtype: str) -> str:
    return base64.b64encode(array.astype(dtype).tobytes()).decode()


def _as_array(text: str, dtype: str) -> Floats:
    return np.frombuffer(base64.b64decode(text), dtype=dtype).astype(np.float32)


FORMAT_VERSION = 1
SHIPPED_DIR = DATA_DIR / "calibrations"
DEFAULT_CALIBRATION = SHIPPED_DIR / "2b4c9538f24e8f6f-55969408.json"


@dataclass(frozen=True)
class Calibration:
    model: str
    fingerprint: str
    template: str
    fixed_threshold: float
    provenance: dict[str, Any]
    """How it was fitted, and on what. No decision depends on it."""
    guard: GuardWeights | None = None

    def save(self, path: Path) -> None:
        content = vars(self) | {"guard": self.guard and self.guard.to_json()}
        write_json(path, content, format_version=FORMAT_VERSION)

    @classmethod
    def load(cls, path: Path) -> "Calibration":
        saved = read_json(path, newest_version=FORMAT_VERSION)
        try:
            texts = [str(saved[key]) for key in ("model", "fingerprint", "template")]
            fixed_threshold = float(saved["fixed_threshold"])
            if not -1 <= fixed_threshold <= 1:
                raise ValueError(f"fixed_threshold {fixed_threshold} is not a cosine")
            guard = GuardWeights.from_json(saved["guard"]) if saved.get("guard") else None
            provenance = saved.get("provenance", {})
            return cls(texts[0], texts[1], texts[2], fixed_threshold, provenance, guard)
        except (KeyError, TypeError, ValueError) as error:
            raise ZsocError(
                f"{path} is not a whole calibration ({error}); make it again with zsoc calibrate"
            ) from error


def default_guard() -> GuardWeights:
    """Return the default model's guard, from which other models borrow what they cannot fit."""
    guard = Calibration.load(DEFAULT_CALIBRATION).guard
    assert guard, "it is shipped with one"
    return guard


def default_path(fingerprint: str, settings: Settings) -> Path:
    """Where a calibration is found without the `calibration` setting."""
    name = f"{fingerprint}-{content_key(settings.template).hex()[:8]}.json"
    return folders.model_dir(settings) / "calibrations" / name


def find_calibration(fingerprint: str, settings: Settings) -> Calibration | None:
    """Return the calibration of this model and template, and never that of another."""
    if settings.calibration:
        path = Path(settings.calibration).expanduser()
    else:
        own = default_path(fingerprint, settings)
        path = own if own.exists() else SHIPPED_DIR / own.name
        if not path.exists():
            return None
    calibration = Calibration.load(path)
    if (calibration.fingerprint, calibration.template) != (fingerprint, settings.template):
        raise ZsocError(
            f"{path} is for {calibration.model} under '{calibration.template}', not for the "
            f"weights of {settings.model} under '{settings.template}'; run zsoc calibrate for these"
        )
    return calibration
