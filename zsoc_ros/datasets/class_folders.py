"""Labelled pictures, and reading them from a folder of class folders."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import clean_label
from zsoc_ros.datasets.label_files import key, read_labels
from zsoc_ros.datasets.taxonomy import Node, Taxonomy
from zsoc_ros.sources.pictures import is_picture

FOLDERS = "folders"
LABELS_FILE = "labels.tsv"


class Sample(NamedTuple):
    leaf: Node
    path: Path


class Skipped(NamedTuple):
    reason: str
    path: Path


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    layout: str
    """`FOLDERS`, or the name of a published data set."""
    root: Path
    samples: list[Sample]
    """Sorted."""
    labels: Mapping[Node, str]
    """For the leaves and all their ancestors."""
    skipped: list[Skipped]

    def __post_init__(self) -> None:
        leaves = {sample.leaf for sample in self.samples}
        if len(leaves) < 2:
            found = f"only the class '{'/'.join(min(leaves))}'" if leaves else "no class"
            raise ZsocError(
                f"{self.root} has {found} with readable pictures; a task needs two or more "
                "classes, each a folder of pictures"
            )

    @cached_property
    def taxonomy(self) -> Taxonomy:
        return Taxonomy([sample.leaf for sample in self.samples])


def nodes_of(samples: Iterable[Sample]) -> list[Node]:
    leaves = {sample.leaf for sample in samples}
    return sorted({leaf[: depth + 1] for leaf in leaves for depth in range(len(leaf))})


def read_class_folders(root: Path) -> Dataset:
    """A folder with no pictures further down is a class. Those above it are its ancestors."""
    if not root.is_dir():
        raise ZsocError(f"{root} is not a folder; give a folder that holds one for each class")
    skipped: list[Skipped] = []
    samples = sorted(_scan(root, (), skipped, frozenset()))
    name = Path(os.path.normpath(root.absolute())).name
    return Dataset(name, FOLDERS, root, samples, _labels(root, nodes_of(samples)), skipped)


def _scan(folder: Path, node: Node, skipped: list[Skipped], above: frozenset[Path]) -> list[Sample]:
    real = folder.resolve()
    if real in above:
        skipped.append(Skipped("circular link", folder))
        return []
    try:
        entries = sorted(each for each in folder.iterdir() if not _is_hidden(each))
    except OSError as error:
        raise ZsocError(f"cannot read {folder}: {error.strerror}") from error
    below: list[Sample] = []
    own: list[Sample] = []
    for entry in entries:
        if entry.is_dir():
            below += _scan(entry, (*node, entry.name), skipped, above | {real})
        elif is_picture(entry):
            own.append(Sample(node, entry))
        elif node or entry.name != LABELS_FILE:
            skipped.append(Skipped("stray file", entry))
    if below or not node:
        skipped += [Skipped("picture beside class folders", sample.path) for sample in own]
        return below
    if not own:
        skipped.append(Skipped("empty class", folder))
    return own


def _is_hidden(path: Path) -> bool:
    return path.name.startswith(".") or path.name == "__MACOSX"


def _labels(root: Path, nodes: list[Node]) -> dict[Node, str]:
    path = root / LABELS_FILE
    table = read_labels(path) if path.exists() else {}
    parents = {node[:-1] for node in nodes}
    labels = {}
    for node in nodes:
        label = table.get(key("/".join(node))) or table.get(key(node[-1]))
        if table and not label and node not in parents:
            raise ZsocError(f"{path} has no label for the folder '{'/'.join(node)}'; add a line")
        try:
            # Some tokenizers drop a hyphen, which would join the words on its two sides.
            labels[node] = label or clean_label(node[-1].replace("_", " ").replace("-", " "))
        except ZsocError as error:
            raise ZsocError(f"{root.joinpath(*node)}: {error}") from error
    return labels
