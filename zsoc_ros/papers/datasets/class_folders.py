"""A data set of labelled pictures, its tree of classes, and reading one from class folders."""

import csv
import io
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import clean_label
from zsoc_ros.sources.pictures import is_picture
from zsoc_ros.support.files import read_text

Node = tuple[str, ...]
"""A place in the tree of classes: the names that lead to it. The root is the empty tuple."""

FOLDERS = "folders"
LABELS_FILE = "labels.tsv"

_HEADINGS = ("folder", "name", "scientific name")
_LABEL_HEADINGS = ("label", "common name")


class Taxonomy:
    """Classes as the leaves of a tree. A flat data set is a tree of depth one."""

    def __init__(self, leaves: Sequence[Node]) -> None:
        """`leaves` is sorted, and holds a leaf once for each of its images."""
        self.leaves = list(dict.fromkeys(leaves))
        self._rows: dict[Node, range] = {}
        self._children: dict[Node, list[Node]] = defaultdict(list)
        start = 0
        for leaf, count in Counter(leaves).items():
            for node in (leaf[:depth] for depth in range(len(leaf) + 1)):
                if node and node not in self._rows:
                    self._children[node[:-1]].append(node)
                first = self._rows[node].start if node in self._rows else start
                self._rows[node] = range(first, start + count)
            start += count

    @property
    def levels(self) -> list[int]:
        """The levels at which tasks can be drawn; 0 is the leaves'."""
        return [level for level in range(max(map(len, self.leaves))) if self.candidates(level)]

    def rows(self, node: Node) -> range:
        """Return the images under `node`."""
        return self._rows[node]

    def candidates(self, level: int) -> list[Node]:
        """Return each leaf's `level`-th ancestor, if it has one that is not the whole tree."""
        ancestors = (leaf[: len(leaf) - level] for leaf in self.leaves if len(leaf) > level)
        return [node for node in ancestors if self._rows[node] != self._rows[()]]

    def family(self, node: Node) -> Node:
        """Return the parent; for an only child, the nearest ancestor that holds anything else."""
        ancestor = node[:-1]
        while ancestor and self._rows[ancestor] == self._rows[node]:
            ancestor = ancestor[:-1]
        return ancestor

    def siblings(self, node: Node) -> list[Node]:
        return [each for each in self._children[self.family(node)] if each != node[: len(each)]]

    def entropy_bits(self, level: int) -> float:
        """Eq. 5: the entropy of the target that is drawn at `level`."""
        counts = np.array(list(Counter(self.candidates(level)).values()))
        p = counts / counts.sum()
        return float((p * np.log2(1 / p)).sum())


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
        label = table.get(name_key("/".join(node))) or table.get(name_key(node[-1]))
        if table and not label and node not in parents:
            raise ZsocError(f"{path} has no label for the folder '{'/'.join(node)}'; add a line")
        try:
            # Some tokenizers drop a hyphen, which would join the words on its two sides.
            labels[node] = label or clean_label(node[-1].replace("_", " ").replace("-", " "))
        except ZsocError as error:
            raise ZsocError(f"{root.joinpath(*node)}: {error}") from error
    return labels


# Tables of two columns that give a folder or a taxon its label.


def name_key(name: str) -> str:
    """Return the form in which names are matched."""
    words = name.replace("\\", "/").replace("_", " ").casefold().split()
    return unicodedata.normalize("NFC", " ".join(words).strip("/"))


def read_labels(path: Path) -> dict[str, str]:
    """Return the labels by the `name_key` of their names. A heading row is optional."""
    rows = _rows(path)
    name_column, label_column = 0, 1
    for index, (_, cells) in enumerate(rows):
        names = [at for at, cell in enumerate(cells) if name_key(cell) in _HEADINGS]
        labels = [at for at, cell in enumerate(cells) if name_key(cell) in _LABEL_HEADINGS]
        if names and labels:
            name_column, label_column, rows = names[0], labels[0], rows[index + 1 :]
            width = len(cells)
            break
    else:
        width = 2
    table: dict[str, str] = {}
    for line, cells in rows:
        try:
            if len(cells) <= max(name_column, label_column) or any(cells[width:]):
                raise ZsocError("expected a name, a tab and a label")
            if re.search(r"\n.*[\t,;]", cells[name_column] + cells[label_column]):
                raise ZsocError("a quote takes in the lines above; close or remove it")
            label = clean_label(cells[label_column])
            if table.setdefault(name_key(cells[name_column]), label) != label:
                raise ZsocError(f"'{cells[name_column]}' already has another label")
        except ZsocError as error:
            raise ZsocError(f"{path}, line {line}: {error}") from error
    if not table:
        raise ZsocError(f"{path} holds no labels; write a name, a tab and a label on each line")
    return table


def _rows(path: Path) -> list[tuple[int, list[str]]]:
    text = read_text(path)
    delimiter = "\t" if "\t" in text else max(",;", key=text.count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise ZsocError(f"{path}, line {reader.line_num}: {error}; check its quotes") from error
    return [(line, cells) for line, cells in rows if any(cells) and not cells[0].startswith("#")]
