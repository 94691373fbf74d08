"""A frozen timm network without its classifier, which stands in for CLIP in the benchmark."""

from collections.abc import Callable, Sequence

import numpy as np
import timm
import torch
from PIL import Image

from zsoc_ros.core.arrays import Floats, Rgb, unit
from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.models.devices import Batcher, choose_device
from zsoc_ros.models.fingerprints import fingerprint
from zsoc_ros.models.hub import fetch_all
from zsoc_ros.settings import Settings
from zsoc_ros.support.cache import Cache, content_key

_WEIGHTS = "model.safetensors"


class Trunk:
    """Gives each picture's pooled features as a unit vector, and caches them."""

    def __init__(self, repo: str, settings: Settings) -> None:
        # In float32 on any device, so that one cache serves them all.
        self._place = choose_device(settings).place
        folder = fetch_all(repo, ["config.json", _WEIGHTS], settings)
        try:
            model = timm.create_model(f"local-dir:{folder}", pretrained=True, num_classes=0)
        except Exception as error:  # A foreign configuration fails in many ways.
            raise ZsocError(
                f"timm cannot load {repo} ({first_line(error)}); name one of its own models, "
                "such as timm/resnet50.a1_in1k"
            ) from error
        config = timm.data.resolve_model_data_config(model)
        self.fingerprint = fingerprint(folder / _WEIGHTS, config)
        self._prepare = timm.data.create_transform(**config)
        self._network = Batcher(model.eval().to(self._place), pads=False)
        self._cache = Cache(settings, ["papers/thresholds/benchmark/trunk.py"])

    def embed_files(self, contents: Sequence[bytes], decode: Callable[[bytes], Rgb]) -> Floats:
        return self.embed_photos([decode(content) for content in contents])

    def embed_photos(self, photos: Sequence[Rgb]) -> Floats:
        keys = [content_key(self.fingerprint, str(rgb.shape), rgb.tobytes()) for rgb in photos]
        known = self._cache.get(keys)
        if missing := {key: rgb for key, rgb in zip(keys, photos, strict=True) if key not in known}:
            vectors = self._features(list(missing.values()))
            new = {key: vector.tobytes() for key, vector in zip(missing, vectors, strict=True)}
            self._cache.put(new)
            known |= new
        return np.stack([np.frombuffer(known[key], dtype=np.float32) for key in keys])

    @torch.inference_mode()
    def _features(self, photos: Sequence[Rgb]) -> Floats:
        pixels = torch.stack([self._prepare(Image.fromarray(rgb)) for rgb in photos])
        pixels = pixels.to(self._place, memory_format=torch.channels_last)
        return unit(self._network.run(pixels).cpu().numpy())
