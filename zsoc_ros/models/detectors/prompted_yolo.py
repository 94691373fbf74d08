"""YOLOE and YOLO-World, with the targets as their prompts."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.core.frames import Proposal
from zsoc_ros.models.detectors.open_detector import LEAST_LOGIT
from zsoc_ros.models.encoders.encoder import load_encoder
from zsoc_ros.settings import Settings

# open_clip's names for the text towers that they were trained with. Ultralytics' own loader would
# install a package from GitHub, and download past `offline` and `model_dir`.
TEXT_MODELS = {
    "clip:ViT-B/32": "ViT-B-32-quickgelu/openai",
    "mobileclip:blt": "MobileCLIP-B/datacompdr_lt",
    "mobileclip2:b": "MobileCLIP2-B/dfndr2b",
}

Predict = Callable[[Any, Rgb, float], list[Proposal]]
"""From one of Ultralytics' models, a picture and the least confidence."""


def takes_prompts(model: Any) -> bool:
    """An export, a prompt-free YOLOE and a fused one keep the classes that they have."""
    if not isinstance(model.model, torch.nn.Module) or not hasattr(model.model, "set_classes"):
        return False
    *_, head = model.model.get_submodule("model").children()
    return not (hasattr(head, "lrpc") or getattr(head, "is_fused", False))


def has_own_classes(model: Any) -> bool:
    """A YOLOE that was saved without prompts has only numbers for names."""
    return not takes_prompts(model) or any(hasattr(model.model, it) for it in ("pe", "txt_feats"))


class PromptedYolo:
    """An `OpenDetector`."""

    template = "{}"

    def __init__(self, model: Any, predict: Predict, settings: Settings) -> None:
        self._model, self._predict = model, predict
        self._is_world = hasattr(model.model, "txt_feats")
        self._queries = np.empty(0, dtype=np.float32)
        self._lock = threading.Lock()
        own = getattr(model.model, "text_model", "mobileclip:blt")
        name = TEXT_MODELS.get("clip:ViT-B/32" if self._is_world else own, own)
        self._text_tower = load_encoder(
            replace(settings, model=name, runtime="torch", device="cpu")
        )

    def embed_queries(self, texts: Sequence[str]) -> Floats:
        return self._text_tower.embed_texts(texts)

    def detect(self, rgb: Rgb, queries: Floats) -> tuple[Floats, Floats]:
        with self._lock:
            if not np.array_equal(queries, self._queries):
                self._set_prompts(queries)
            found = self._predict(self._model, rgb, 1 / (1 + np.exp(-LEAST_LOGIT)))
        # It names only the best query of a box. The others get just too little.
        logits = np.full((len(queries), len(found)), LEAST_LOGIT - 0.1, dtype=np.float32)
        for column, each in enumerate(found):
            odds = each.confidence / max(1 - each.confidence, 1e-6)
            logits[int(each.detector_class or 0), column] = np.log(odds)
        return np.array([each.box for each in found], dtype=np.float32).reshape(-1, 4), logits

    @torch.no_grad()
    def _set_prompts(self, queries: Floats) -> None:
        network, names = self._model.model, [str(row) for row in range(len(queries))]
        vectors = torch.tensor(queries)[None].to(next(network.parameters()))
        if self._is_world:
            network.txt_feats, network.names = vectors, dict(enumerate(names))
            network.model[-1].nc = len(names)
        else:
            network.set_classes(names, network.model[-1].get_tpe(vectors))
        self._model.predictor, self._queries = None, queries
