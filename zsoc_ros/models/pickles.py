"""Checks pickled weights before a PyTorch that cannot load them safely does.

Before 2.6, Ultralytics falls back to a plain `torch.load`, and `weights_only` itself can be got
round (CVE-2025-32434). So the pickle is first run here, with inert stand-ins for all that it names.
"""

import importlib
import pickle
import re
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any

import torch

from zsoc_ros.core.errors import ZsocError

# What a pickle may call; what it may only name or fill in; and where layers may come from.
_FUNCTIONS = re.compile(
    r"torch\._utils\._rebuild_(tensor|tensor_v2|parameter)|torch\.(Size|device)"
    r"|(builtins|__builtin__)\.set|_codecs\.encode|numpy\.(dtype|_?core\.multiarray\.scalar)"
    r"|pathlib(\._local)?\.(Posix|Windows)Path|ultralytics(\.yolo)?\.utils\.IterableSimpleNamespace"
)
_DATA = re.compile(
    r"torch\.([A-Za-z0-9]+Storage|b?float\d+)"
    r"|ultralytics(\.yolo)?\.utils\.(loss|tal)\.\w*(Loss|Assigner)\d*"
    # Layers that Ultralytics has since renamed, and maps when it loads.
    r"|ultralytics\.nn\.(modules\.block\.Silence|tasks\.YOLOv10DetectionModel)"
)
_LAYER_MODULES = re.compile(
    r"(torch|ultralytics)\.nn\.modules(\.\w+)?|ultralytics\.nn\.(tasks|distill_model)"
)


def loads_safely() -> bool:
    """The same test as in Ultralytics."""
    return hasattr(torch.serialization, "get_unsafe_globals_in_checkpoint")


def refuse_code(path: Path) -> None:
    """Raise unless PyTorch guards the loading, or the file holds only tensors and known layers."""
    if loads_safely():
        return
    with path.open("rb") as file:
        # PyTorch goes by the first bytes, where zipfile would look at the last.
        if file.read(4) != b"PK\x03\x04":
            raise ZsocError("it is damaged, or older than PyTorch 1.6; save it again")
        with zipfile.ZipFile(file) as archive:
            for member in archive.infolist():
                if member.filename.lower().endswith(".pkl"):
                    with archive.open(member) as content:
                        _DryRun(content).load()


class _Inert:
    """Can be made and filled, as a pickle does with a layer, but not called."""

    def __init__(self, *_arguments: object) -> None:
        raise ZsocError("it calls a class, where weights only fill one in")

    def __setstate__(self, _state: object) -> None:
        pass


def _inert(*_arguments: object) -> _Inert:
    return _Inert.__new__(_Inert)


def _forward_method(owner: object, name: str) -> _Inert:
    """Older segmenting weights keep `Detect.forward` as an attribute."""
    if not (owner is _Inert or isinstance(owner, _Inert)) or name not in (
        "forward",
        "forward_fuse",
    ):
        raise ZsocError(f"it asks for the attribute {name!r:.80}, which weights do not need")
    return _inert()


class _DryRun(pickle.Unpickler):
    def persistent_load(self, _storage: Any) -> _Inert:
        return _inert()

    def find_class(self, module: str, name: str) -> Any:
        full_name = f"{module}.{name}"
        if full_name == "collections.OrderedDict":
            return OrderedDict
        if full_name in ("builtins.getattr", "__builtin__.getattr"):
            return _forward_method
        if _FUNCTIONS.fullmatch(full_name):
            return _inert
        if _DATA.fullmatch(full_name) or _is_layer(module, name):
            return _Inert
        raise ZsocError(f"it names {full_name:.80}, which is neither a tensor nor a known layer")


def _is_layer(module: str, name: str) -> bool:
    found = _LAYER_MODULES.fullmatch(module) and getattr(
        importlib.import_module(module), name, None
    )
    return isinstance(found, type) and issubclass(found, torch.nn.Module)
