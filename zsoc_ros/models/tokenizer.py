"""Text to the token numbers that a model was trained on."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.models.checkpoint import Checkpoint
from zsoc_ros.models.open_clip_models import loading, open_clip_name

_SIGLIP_END_TOKEN = 1


class Tokenizer:
    """Threads may share it, which Hugging Face's own tokenizers do not allow."""

    def __init__(self, checkpoint: Checkpoint, length: int) -> None:
        with loading(checkpoint):
            if checkpoint.layout == "siglip":
                self._tokenize = _siglip(checkpoint, length)
            else:
                self._tokenize = _open_clip(checkpoint)
        self._lock = threading.Lock()

    def __call__(self, texts: Sequence[str]) -> NDArray[np.int64]:
        with self._lock:
            return np.asarray(self._tokenize(list(texts)), dtype=np.int64)


def _siglip(checkpoint: Checkpoint, length: int) -> Callable[[list[str]], Any]:
    import tokenizers

    tokenizer = tokenizers.Tokenizer.from_file(str(checkpoint.weights.with_name("tokenizer.json")))
    tokenizer.enable_truncation(length)
    # The text tower pools its last position, so the padding is part of the input.
    tokenizer.enable_padding(length=length, pad_id=_SIGLIP_END_TOKEN, pad_token="</s>")
    return lambda texts: [tokenizer.encode(text).ids for text in texts]


def _open_clip(checkpoint: Checkpoint) -> Callable[[list[str]], Any]:
    import open_clip

    name = open_clip_name(checkpoint)
    if "hf_tokenizer_name" in open_clip.get_model_config(name).get("text_cfg", {}):
        name = f"local-dir:{checkpoint.weights.parent}"
    tokenizer = open_clip.get_tokenizer(name)
    return lambda texts: tokenizer(texts).numpy()
