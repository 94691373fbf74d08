import json

import pytest
from PIL import Image

from zsoc_ros import ZsocError
from zsoc_ros.evaluation.truth.box_files import read_annotated_pictures, read_box_truth

MUG = ("mug", (20, 10, 60, 40), False)


def write(root, files):
    for name, text in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            Image.new("RGB", (200, 100)).save(path)
        else:
            path.write_bytes(text.encode())


def read(root, truth):
    return {
        str(scene.path.relative_to(root)): [
            (true.label, tuple(map(round, true.box)), true.crowd) for true in scene.boxes
        ]
        for scene in read_annotated_pictures(root, read_box_truth(root / truth))
    }


def coco(image=None, annotation=None):
    return json.dumps(
        {
            "images": [
                {"id": 7, "file_name": "C:\\old\\A.JPG", "width": 200, "height": 100}
                | (image or {}),
                {"id": 8, "file_name": "empty.png"},
            ],
            "annotations": [
                {"image_id": 7, "category_id": 3, "bbox": [20, 10, 40, 30]} | (annotation or {}),
                {"image_id": 7, "category_id": 3, "bbox": [0, 0, 9, 9], "iscrowd": 1},
            ],
            "categories": [{"id": 3, "name": "mug"}],
        }
    )


def test_coco_labels_only_the_pictures_that_it_lists(tmp_path):
    write(tmp_path, {"a.jpg": None, "empty.png": None, "other.png": None, "t.json": coco()})
    assert read(tmp_path, "t.json") == {
        "a.jpg": [MUG, ("mug", (0, 0, 9, 9), True)],
        "empty.png": [],
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[]", "not COCO JSON"),
        (coco()[:-9], "not valid JSON"),
        (coco({"file_name": "b.jpg"}), "matches none of the pictures"),
        (coco({"width": 100, "height": 200}), "as 100x200, but it is 200x100"),
        (coco({"id": 8}), "same id"),
        (coco(annotation={"category_id": 4}), "category 4, which is not listed"),
        (coco(annotation={"bbox": [1, 2, -3, 4]}), "bbox of annotation 1"),
    ],
)
def test_bad_coco_is_named(text, cause, tmp_path):
    write(tmp_path, {"a.jpg": None, "t.json": text})
    with pytest.raises(ZsocError, match=cause):
        read(tmp_path, "t.json")


def test_a_name_that_fits_two_pictures_is_refused(tmp_path):
    write(tmp_path, {"left/a.jpg": None, "right/a.jpg": None, "t.json": coco()})
    with pytest.raises(ZsocError, match=r"could mean .*left.* or .*right"):
        read(tmp_path, "t.json")


@pytest.mark.parametrize("truth", [".", "data.yaml", "labels"])
@pytest.mark.parametrize(
    "line",
    [
        "1 0.2 0.25 0.2 0.3",
        "\ufeff\r\n1\t0,2 0,25 0,2 0,3\r\n",
        "1 0.2 0.25 0.2 0.3 0.87",
        "1 0.1 0.1 0.3 0.2 0.2 0.4",
    ],
)
def test_yolo_pairs_twin_folders_and_takes_a_missing_file_as_empty(truth, line, tmp_path):
    pictures = dict.fromkeys(["images/train/a.jpg", "images/val/a.jpg", "images/val/b.jpg"])
    labels = {"labels/train/a.txt": "", "labels/val/a.txt": line, "data.yaml": "names: [no, mug]"}
    write(tmp_path, pictures | labels)
    assert read(tmp_path, truth) == dict(zip(pictures, [[], [MUG], []], strict=True))


@pytest.mark.parametrize(("name", "text"), [("Classes.TXT", "mug"), ("DATA.YML", "names: [mug]")])
def test_the_file_of_class_names_may_be_in_any_letter_case(name, text, tmp_path):
    write(tmp_path, {"a.jpg": None, "a.txt": "0 0.2 0.25 0.2 0.3", name: text})
    assert read(tmp_path, ".") == {"a.jpg": [MUG]}


def test_the_labels_of_one_split_leave_the_other_unscored(tmp_path):
    labels = {"val/labels/a.txt": "0 0.2 0.25 0.2 0.3", "val/labels/classes.txt": "mug\n"}
    write(tmp_path, {"train/images/a.jpg": None, "val/images/a.jpg": None, **labels})
    assert read(tmp_path, "val/labels") == {"val/images/a.jpg": [MUG]}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.txt": "0 .5 .5 .1 .1"}, "no class names"),
        ({"classes.txt": "mug"}, "no YOLO label files"),
        ({"classes.txt": "mug", "a.txt": "\n1 .5 .5 .1 .1"}, "line 2: class 1 has no name"),
        ({"classes.txt": "mug", "a.txt": "0 40 25 40 30"}, "not in fractions"),
        ({"classes.txt": "mug", "a.txt": "mug .5 .5 .1 .1"}, "expected 'class x y"),
        ({"classes.txt": "mug", "d.yaml": "names: [cup]", "a.txt": ""}, "different classes"),
    ],
)
def test_bad_yolo_is_named(files, cause, tmp_path):
    write(tmp_path, {"a.jpg": None, **files})
    with pytest.raises(ZsocError, match=cause):
        read(tmp_path, ".")
