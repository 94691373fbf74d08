"""Stops dependencies from reporting usage, installing packages or running code in weights."""

import os
import sys

_SWITCHES = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    # Ultralytics sends events, probes DNS and checks PyPI only when it believes itself online.
    "YOLO_OFFLINE": "true",
    "YOLO_AUTOINSTALL": "false",
    # Weights are pickles; this loads only tensors and known layers from them.
    "ULTRALYTICS_SAFE_LOAD": "true",
}


def silence_dependencies() -> None:
    """Call this before importing them: they read their switches once, on import."""
    os.environ.update(_SWITCHES)
    # Beside a Jetson's torch it would announce that no model will work, which is not true of ours.
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    # Its older releases have no switch. OpenVINO and NNCF do without it when it fails to import.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
