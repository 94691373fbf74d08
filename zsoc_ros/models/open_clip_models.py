"""From a checkpoint to open_clip's model, and to how its pictures are prepared."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.models.checkpoint import Checkpoint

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

    from zsoc_ros.models.siglip import load_siglip

    options = {}
    if checkpoint.layout == "tag":
        preprocessing = dict(checkpoint.recipe["preprocess_cfg"])
        options = {"pretrained": str(checkpoint.weights), "force_preprocess_cfg": preprocessing}
    with loading(checkpoint):
        if checkpoint.layout == "siglip":
            return load_siglip(checkpoint).eval()
        name = open_clip_name(checkpoint)
        return open_clip.create_model(name, require_pretrained=True, **options).eval()


def preprocessing_of(model: Any) -> dict[str, Any]:
    """Return open_clip's whole configuration, with `size` as a height and a width."""
    import open_clip

    config = vars(open_clip.transform.PreprocessCfg(**model.visual.preprocess_cfg))
    size = config["size"]
    return {**config, "size": (size, size) if isinstance(size, int) else tuple(size)}
