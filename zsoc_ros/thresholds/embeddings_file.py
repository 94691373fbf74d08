"""Embeddings in a NumPy archive: what `zsoc threshold` saves, or a user's own."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.support.files import atomic_path, check_format_version

FORMAT_VERSION = 1
SUFFIX = ".npz"
_COLUMNS = ("paths", "groups", "labels")


@dataclass(frozen=True, eq=False)
class Embeddings:
    """Each list has an entry for each vector."""

    vectors: Floats
    paths: list[str] | None = None
    groups: list[str] | None = None
    """Equal for the crops of one object."""
    labels: list[str] | None = None
    fingerprint: str = ""
    """Of the model, or empty if it is not known."""

    def save(self, path: Path) -> None:
        content: dict[str, Any] = {
            key: each for key, each in vars(self).items() if each is not None
        }
        with atomic_path(path) as draft, draft.open("wb") as file:
            np.savez(file, format_version=FORMAT_VERSION, **content)

    @classmethod
    def load(cls, path: Path) -> "Embeddings":
        try:
            if not zipfile.is_zipfile(path):
                raise ValueError("not a whole archive" if path.exists() else "no such file")
            with np.load(path, allow_pickle=False) as file:
                version = {"format_version": np.asarray(file.get("format_version", 1)).item()}
                check_format_version(version, path, newest=FORMAT_VERSION)
                vectors = _unit_rows(file["vectors"])
                paths, groups, labels = (_column(file.get(n), n, len(vectors)) for n in _COLUMNS)
                fingerprint = str(file.get("fingerprint", ""))
        except (
            *(OSError, EOFError, KeyError, ValueError, MemoryError, RuntimeError),
            *(zipfile.BadZipFile, zlib.error),
        ) as error:
            raise ZsocError(
                f"cannot read embeddings from {path} ({first_line(error)}); save them with "
                "numpy.savez(file, vectors=...), a row for each picture"
            ) from error
        return cls(vectors, paths, groups, labels, fingerprint)


def is_embeddings_file(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX and not path.is_dir()


def _unit_rows(given: NDArray[Any]) -> Floats:
    if np.ndim(given) != 2 or given.dtype.kind not in "fiu" or not given.size:
        raise ValueError("vectors is not a table of numbers")
    vectors = given.astype(np.float32, copy=False)
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    if not (is_sound := np.isfinite(lengths) & (lengths > 0)).all():
        raise ValueError(f"row {is_sound.argmin()} of vectors is zero or not finite")
    vectors /= lengths[:, None]
    return vectors


def _column(given: NDArray[Any] | None, name: str, count: int) -> list[str] | None:
    if given is None:
        return None
    if np.shape(given) != (count,):
        raise ValueError(f"{name} has the shape {np.shape(given)}, for {count} vectors")
    return [str(each) for each in given.astype(str)]
