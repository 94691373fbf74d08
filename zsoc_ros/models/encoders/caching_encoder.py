"""An encoder that remembers, for work that sees the same inputs again."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.core.boxes import Cutout
from zsoc_ros.core.declarations import AUTO
from zsoc_ros.models.encoders.checkpoint import find_checkpoint
from zsoc_ros.models.encoders.encoder import Encoder, load_encoder
from zsoc_ros.models.runtimes import OPENVINO_RUNTIME, runtime_name
from zsoc_ros.models.stored_outputs import StoredOutputs, Usage, loading_late
from zsoc_ros.settings import Settings
from zsoc_ros.support.cache import Cache, content_key

Item = TypeVar("Item")

# Saved after this many, so that an interrupted run loses seconds.
_SAVE_EVERY = 32
_CODE = (
    *("models/encoders", "models/devices.py", "sources/pictures.py"),
    *("models/openvino/network.py", "models/openvino/store.py"),
)


class CachingEncoder:
    """Keeps vectors by model, runtime, code and content. The model loads only if it must."""

    def __init__(self, settings: Settings, usage: Usage | None = None) -> None:
        """`usage` counts the crops."""
        self._settings = settings
        self._checkpoint = find_checkpoint(settings)
        self._cache = Cache(settings, _CODE)
        self._vectors = StoredOutputs(settings, _CODE)
        self._crops = StoredOutputs(settings, _CODE, usage)
        self.fingerprint = self._checkpoint.fingerprint
        self._runtime_key = content_key("runtime", self.fingerprint)
        self._runtime: str | None = runtime_name(settings)
        self._may_fall_back = settings.runtime == AUTO and self._runtime == OPENVINO_RUNTIME
        if self._may_fall_back:
            # Only loading shows whether OpenVINO can run it here, so the last load's word is kept.
            known = self._cache.get([self._runtime_key])
            self._runtime = known[self._runtime_key].decode() if known else None

    @property
    def runtime(self) -> str:
        return self._runtime or self._encoder.runtime

    @cached_property
    def _encoder(self) -> Encoder:
        with loading_late():
            encoder = load_encoder(self._settings, self._checkpoint)
        self._runtime = encoder.runtime
        if self._may_fall_back:
            self._cache.put({self._runtime_key: encoder.runtime.encode()})
        return encoder

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        keys = [self._key("text", text) for text in texts]
        return self._recall(keys, texts, lambda missing: self._encoder.embed_texts(missing))

    def embed_photos(self, photos: Sequence[Rgb]) -> Floats:
        keys = [self._pixel_key("photo", photo) for photo in photos]
        return self._recall(keys, photos, lambda missing: self._encoder.embed_photos(missing))

    def embed_crops(self, cutouts: Sequence[Cutout]) -> Floats:
        keys = [self._pixel_key("frame" if it.is_whole else "padded", it.pixels) for it in cutouts]
        return self._recall(
            keys, cutouts, lambda missing: self._encoder.embed_crops(missing), self._crops
        )

    def embed_files(self, contents: Sequence[bytes], decode: Callable[[bytes], Rgb]) -> Floats:
        """Like `embed_photos`, but a file that was seen before is not even decoded."""

        def embed(missing: list[bytes]) -> Floats:
            photos = [decode(content) for content in missing]
            return self._encoder.embed_photos(photos)

        return self._recall([self._key("file", content) for content in contents], contents, embed)

    def _key(self, *parts: str | bytes) -> bytes:
        return content_key(self.fingerprint, *parts)

    def _pixel_key(self, kind: str, rgb: Rgb) -> bytes:
        return self._key(kind, str(rgb.shape), rgb.tobytes())

    def _recall(
        self,
        contents: list[bytes],
        items: Sequence[Item],
        embed: Callable[[list[Item]], Floats],
        store: StoredOutputs | None = None,
    ) -> Floats:
        def run(batch: list[Item]) -> list[bytes]:
            return [vector.tobytes() for vector in embed(batch)]

        store, runtime = store or self._vectors, self.runtime
        keys = [content_key(runtime, content) for content in contents]
        known = store.get(keys)
        missing = [
            pair for pair in dict(zip(keys, items, strict=True)).items() if pair[0] not in known
        ]
        if missing and self._encoder.runtime != runtime:
            return self._recall(contents, items, embed, store)
        for start in range(0, len(missing), _SAVE_EVERY):
            batch = dict(missing[start : start + _SAVE_EVERY])
            known |= store.make(list(batch), partial(run, list(batch.values())))
        return np.stack([np.frombuffer(known[key], dtype=np.float32) for key in keys])
