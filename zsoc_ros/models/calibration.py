"""Calibration files: what was fitted for one model under one template."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from zsoc_ros import folders
from zsoc_ros.cache import content_key
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.files import DATA_DIR, read_json, write_json
from zsoc_ros.models.guard_weights import GuardWeights
from zsoc_ros.settings import Settings

FORMAT_VERSION = 1
SHIPPED_DIR = DATA_DIR / "calibrations"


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
