"""The networks' outputs in the cache, each with the time that it took to make."""

import struct
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from zsoc_ros.core.errors import ModelError, ZsocError
from zsoc_ros.settings import Settings
from zsoc_ros.support.cache import Cache

_SECONDS = struct.Struct("<d")


@dataclass
class Usage:
    """What some networks have been asked for."""

    seconds: float = 0.0
    """An output from the cache counts as long as it took to make, since a robot has no cache."""
    made_count: int = 0
    recalled_count: int = 0


class StoredOutputs:
    def __init__(
        self, settings: Settings, made_by: Sequence[str], usage: Usage | None = None
    ) -> None:
        self._cache = Cache(settings, [*made_by, "models/stored_outputs.py"])
        self._usage = usage or Usage()

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        stored = self._cache.get(keys)
        self._usage.seconds += sum(_SECONDS.unpack_from(each)[0] for each in stored.values())
        self._usage.recalled_count += len(stored)
        return {key: each[_SECONDS.size :] for key, each in stored.items()}

    def make(self, keys: Sequence[bytes], run: Callable[[], list[bytes]]) -> dict[bytes, bytes]:
        """`run` gives an output for each key. It is timed, so its network must be loaded."""
        started_s = time.perf_counter()
        outputs = dict(zip(keys, run(), strict=True))
        took_s = time.perf_counter() - started_s
        self._usage.seconds += took_s
        self._usage.made_count += len(keys)
        share = _SECONDS.pack(took_s / len(keys))
        self._cache.put({key: share + output for key, output in outputs.items()})
        return outputs


@contextmanager
def loading_late() -> Iterator[None]:
    """A model that loads in the midst of a source must not have that source blamed."""
    try:
        yield
    except ZsocError as error:
        raise ModelError(error) from error
