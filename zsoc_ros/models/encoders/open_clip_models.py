"""From a checkpoint to open_clip's model, its tokenizer, and how its pictures are prepared."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.models.encoders.checkpoint import Checkpoint

GREY = 127
"""What a crop is padded with."""


@contextmanager
def loading(checkpoint: Checkpoint) -> Iterator[None]:
    try:
        yield
    except ZsocError:
        raise
    except Exception as error:  # Each weight format fails in its own way.
        raise ZsocError(
            f"cannot load {checkpoint.name} from {checkpoint.weights} ({first_line(error)}); "
            "if the file is damaged, delete it and get it again"
        ) from error


def open_clip_name(checkpoint: Checkpoint) -> str:
    if checkpoint.layout == "tag":
        return str(checkpoint.recipe["architecture"])
    return f"local-dir:{checkpoint.weights.parent}"


def load_model(checkpoint: Checkpoint) -> Any:
    import open_clip

    from zsoc_ros.models.encoders.siglip import load_siglip
    from zsoc_ros.models.pickles import refuse_code

    options = {}
    if checkpoint.layout == "tag":
        preprocessing = dict(checkpoint.recipe["preprocess_cfg"])
        options = {"pretrained": str(checkpoint.weights), "force_preprocess_cfg": preprocessing}
    with loading(checkpoint):
        if checkpoint.layout == "siglip":
            return load_siglip(checkpoint).eval()
        if checkpoint.weights.suffix == ".bin":
            refuse_code(checkpoint.weights)
        name = open_clip_name(checkpoint)
        return open_clip.create_model(name, require_pretrained=True, **options).eval()


def preprocessing_of(model: Any) -> dict[str, Any]:
    """Return open_clip's whole configuration, with `size` as a height and a width."""
    import open_clip

    config = vars(open_clip.transform.PreprocessCfg(**model.visual.preprocess_cfg))
    size = config["size"]
    return {**config, "size": (size, size) if isinstance(size, int) else tuple(size)}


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
    pad = "<pad>" if checkpoint.siglip_generation == "SigLIP2" else "</s>"
    tokenizer.enable_padding(length=length, pad_id=tokenizer.token_to_id(pad), pad_token=pad)
    # Both were trained on lower case, but only the first one's tokenizer sees to that.
    return lambda texts: [tokenizer.encode(text.lower()).ids for text in texts]


def _open_clip(checkpoint: Checkpoint) -> Callable[[list[str]], Any]:
    import open_clip

    name = open_clip_name(checkpoint)
    if "hf_tokenizer_name" in open_clip.get_model_config(name).get("text_cfg", {}):
        name = f"local-dir:{checkpoint.weights.parent}"
    tokenizer = open_clip.get_tokenizer(name)
    return lambda texts: tokenizer(texts).numpy()
