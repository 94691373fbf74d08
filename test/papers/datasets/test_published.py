"""The published layouts, on miniature trees."""

import json

import pytest
import torch
from support.class_folders import paint

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.papers.datasets.published import PUBLISHED, read_dataset

TREES = {
    "inaturalist": {
        "2021_valid/00000_Animalia_P_Aves_O_Corvidae_Pica_pica/a.jpg": "Pica pica",
        "2021_valid/00001_Fungi_P_C_O_F_Amanita_muscaria/b.jpg": "Amanita muscaria",
    },
    "sun397": {
        "SUN397/a/art_gallery/sun_a.jpg": "art gallery",
        "SUN397/c/church/indoor/sun_b.jpg": "indoor church",
    },
    "food101": {
        "food-101/images/apple_pie/1.jpg": "apple pie",
        "food-101/images/churros/2.jpg": "churros",
        "food-101/images/churros/of_the_training_split.jpg": None,
    },
    "dtd": {"dtd/dtd/images/banded/a.jpg": "banded", "dtd/dtd/images/woven/b.jpg": "woven"},
    "pets": {
        "oxford-iiit-pet/images/Bengal_1.jpg": "Bengal",
        "oxford-iiit-pet/images/shiba_inu_2.jpg": "Shiba Inu",
    },
    "eurosat": {"eurosat/2750/Forest/a.jpg": "forest", "eurosat/2750/SeaLake/b.jpg": "lake or sea"},
    "imagenet": {"val/n01/a.JPEG": "tench", "val/n02/b.JPEG": "goldfish"},
}
LISTS = {
    "SUN397/ClassName.txt": "/a/art_gallery\n/c/church/indoor\n",
    "food-101/meta/test.json": json.dumps({"churros": ["churros/2"], "apple_pie": ["apple_pie/1"]}),
    "dtd/dtd/labels/test1.txt": "woven/b.jpg\nbanded/a.jpg\n",
    "oxford-iiit-pet/annotations/test.txt": "shiba_inu_2 2 2 1\nBengal_1 1 1 1\n",
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_each_picture_gets_its_label(name, tmp_path):
    for file in TREES[name]:
        paint(tmp_path / file)
    for file, text in LISTS.items():
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).write_text(text)
    # What torchvision makes of ImageNet's development kit.
    torch.save(({"n01": ("tench", "Tinca"), "n02": ("goldfish",)}, []), tmp_path / "meta.bin")
    dataset = read_dataset(f"{name}:{tmp_path}")
    found = {
        str(path.relative_to(tmp_path)): dataset.labels[leaf] for leaf, path in dataset.samples
    }
    assert found == {file: label for file, label in TREES[name].items() if label}
    assert len(dataset.taxonomy.levels) == (7 if name == "inaturalist" else 1)


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_wrong_root_is_told_what_belongs_there(name, tmp_path):
    with pytest.raises(ZsocError, match=f"should hold {PUBLISHED[name][1]}"):
        read_dataset(f"{name}:{tmp_path}")


def test_a_misspelt_name():
    with pytest.raises(ZsocError, match="did you mean 'food101'"):
        read_dataset("food:/data")
