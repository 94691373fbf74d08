"""The paper's data sets and ImageNet, as torchvision lays them out. Nothing is downloaded."""

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from zsoc_ros.core.errors import ZsocError, did_you_mean, first_line
from zsoc_ros.papers.datasets.class_folders import (
    Dataset,
    Node,
    Sample,
    name_key,
    nodes_of,
    read_class_folders,
    read_labels,
)
from zsoc_ros.settings import Settings, changed
from zsoc_ros.support.cache import Cache, content_key
from zsoc_ros.targets.llm import Llm

INATURALIST = "inaturalist"
Contents = tuple[list[Sample], dict[Node, str]]
"""The samples, and the labels that are not simply their nodes' names."""

_INATURALIST_SPLITS = ("2021_train_mini", "2021_valid", "2021_train")
_EUROSAT_LABELS = {
    "AnnualCrop": "annual crop land",
    "HerbaceousVegetation": "brushland or shrubland",
    "Highway": "highway or road",
    "Industrial": "industrial buildings",
    "Pasture": "pasture land",
    "PermanentCrop": "permanent crop land",
    "Residential": "residential buildings",
    "SeaLake": "lake or sea",
}


def read_dataset(text: str) -> Dataset:
    """Read a folder of class folders, or `NAME:ROOT` for a published data set."""
    path = Path(text).expanduser()
    name, colon, folder = text.partition(":")
    if not colon or path.exists():
        return read_class_folders(path)
    if name not in PUBLISHED:
        raise ZsocError(
            f"'{text}' is neither a folder nor NAME:ROOT with one of {', '.join(PUBLISHED)}"
            + did_you_mean(name, PUBLISHED)
        )
    root, (read, expected) = Path(folder).expanduser(), PUBLISHED[name]
    if not root.is_dir():
        raise ZsocError(f"{root} is not a folder; give the one that holds {expected}")
    from torchvision import datasets

    try:
        samples, labels = read(datasets, root)
    except (RuntimeError, OSError, ValueError, LookupError) as error:
        cause = first_line(error).partition(". You can use download")[0]
        raise ZsocError(f"cannot read {name} ({cause}); {root} should hold {expected}") from error
    names = {node: node[-1].replace("_", " ") for node in nodes_of(samples)}
    return Dataset(name, name, root, sorted(samples), names | labels, [])


def _flat(classes: Sequence[str], files: Iterable[tuple[Path | str, int]]) -> list[Sample]:
    return [Sample((classes[index],), Path(path)) for path, index in files]


def _listed(found: Any, files: Sequence[Path]) -> list[Sample]:
    # These readers have no public list of files, and iterating would decode every picture.
    return _flat(found.classes, zip(files, found._labels, strict=True))


def _inaturalist(datasets: Any, root: Path) -> Contents:
    split = next((each for each in _INATURALIST_SPLITS if (root / each).is_dir()), "2021_valid")
    found = datasets.INaturalist(root, version=split)
    leaves = []
    for category in found.all_categories:
        _, *ranks, genus, epithet = category.split("_")
        leaves.append((*ranks, genus, f"{genus} {epithet}"))
    return [
        Sample(leaves[index], root / split / found.all_categories[index] / file)
        for index, file in found.index
    ], {}


def _sun397(datasets: Any, root: Path) -> Contents:
    found = datasets.SUN397(root)
    # 'church/indoor' is an indoor church.
    labels: dict[Node, str] = {
        (name,): " ".join(reversed(name.split("/"))).replace("_", " ") for name in found.classes
    }
    return _listed(found, found._image_files), labels


def _food101(datasets: Any, root: Path) -> Contents:
    found = datasets.Food101(root, split="test")
    return _listed(found, found._image_files), {}


def _dtd(datasets: Any, root: Path) -> Contents:
    found = datasets.DTD(root, split="test")
    return _listed(found, found._image_files), {}


def _pets(datasets: Any, root: Path) -> Contents:
    found = datasets.OxfordIIITPet(root, split="test")
    return _listed(found, found._images), {}


def _eurosat(datasets: Any, root: Path) -> Contents:
    found = datasets.EuroSAT(root)
    return _flat(found.classes, found.samples), {
        (name,): _EUROSAT_LABELS.get(name, name.lower()) for name in found.classes
    }


def _imagenet(datasets: Any, root: Path) -> Contents:
    found = datasets.ImageNet(root, split="val")
    return _flat(found.wnids, found.samples), {
        (wnid,): names[0] for wnid, names in zip(found.wnids, found.classes, strict=True)
    }


PUBLISHED: dict[str, tuple[Callable[[Any, Path], Contents], str]] = {
    INATURALIST: (_inaturalist, " or ".join(f"{split}/" for split in _INATURALIST_SPLITS)),
    "sun397": (_sun397, "SUN397/"),
    "food101": (_food101, "food-101/"),
    "dtd": (_dtd, "dtd/dtd/"),
    "pets": (_pets, "oxford-iiit-pet/"),
    "eurosat": (_eurosat, "eurosat/2750/"),
    "imagenet": (_imagenet, "ILSVRC2012_devkit_t12.tar.gz and ILSVRC2012_img_val.tar"),
}
"""Each set's reader, and what it looks for under ROOT."""


class CommonNames:
    """Common names for iNaturalist's taxa, which CLIP knows better than Latin (Appendix E).

    They come from a file or the LLM. A taxon that has none keeps its scientific name.
    """

    def __init__(self, source: str, settings: Settings) -> None:
        self._table = {} if source == "llm" else read_labels(Path(source).expanduser())
        asked = changed(settings, {"negative_source": "llm"})
        self._llm = Llm.from_settings(asked) if source == "llm" else None
        self._cache = Cache(settings)
        self.labels: dict[Node, str] = {}
        self.unnamed: set[Node] = set()

    def label(self, taxon: Node) -> str:
        if taxon not in self.labels:
            name = (
                self._ask(self._llm, taxon) if self._llm else self._table.get(name_key(taxon[-1]))
            )
            if not name:
                self.unnamed.add(taxon)
            self.labels[taxon] = name or taxon[-1]
        return self.labels[taxon]

    def _ask(self, llm: Llm, taxon: Node) -> str:
        lineage = f" (in {', '.join(taxon[:-1])})" if taxon[:-1] else ""
        question = (
            f"List up to 3 English common names of the taxon {json.dumps(taxon[-1])}{lineage}, "
            "the most usual first. Answer with a list of short names and nothing else."
        )
        entry = content_key("common name", llm.model, question)
        saved = self._cache.get([entry])
        if entry not in saved:
            saved[entry] = next(iter(llm.ask_for_names(question, 3)), "").encode()
            self._cache.put(saved)
        return saved[entry].decode()
