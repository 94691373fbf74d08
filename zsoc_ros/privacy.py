"""Stops dependencies from reporting usage, installing packages or running code in weights."""

import os

_SWITCHES = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # Ultralytics sends events, probes DNS and checks PyPI only when it believes itself online.
    "YOLO_OFFLINE": "true",
    "YOLO_AUTOINSTALL": "false",
    # Weights are pickles; this loads only tensors and known layers from them.
    "ULTRALYTICS_SAFE_LOAD": "true",
}


def silence_dependencies() -> None:
    """Call this before importing them: they read their switches once, on import."""
    os.environ.update(_SWITCHES)
