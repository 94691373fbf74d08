"""OWL-ViT and OWLv2 against transformers' own pipeline, and what a wrong model is told."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file, save_file
from support.fakes import BlobDetector, ColourEncoder
from support.pictures import COFFEE
from support.tiny_owl import save_tiny_owl

from zsoc_ros import Finder, Settings, ZsocError
from zsoc_ros.core.arrays import sigmoid
from zsoc_ros.core.boxes import Box, iou
from zsoc_ros.models.detectors.open_detector import find_open_detector, load_open_detector
from zsoc_ros.models.detectors.owl_checkpoint import OwlCheckpoint, OwlTokenizer
from zsoc_ros.sources.pictures import read_picture

OWL_VIT = "google/owlvit-base-patch32"
QUERIES = ["a photo of a coffee cup", "a photo of a spoon"]
REFERENCE = Settings(device="cpu", runtime="torch")


def by_transformers(model, processor, rgb, texts):
    """Return the boxes, unclipped, and the logits as queries x boxes."""
    with torch.no_grad():
        outputs = model(**processor(text=[texts], images=Image.fromarray(rgb), return_tensors="pt"))
    (found,) = processor.post_process_grounded_object_detection(outputs, -1, [rgb.shape[:2]])
    return found["boxes"].numpy(), outputs.logits[0].numpy().T


def clipped(boxes, rgb):
    return boxes.clip(0, rgb.shape[1::-1] * 2)


@pytest.fixture(scope="module")
def real_folder():
    return find_open_detector(replace(REFERENCE, open_detector=OWL_VIT)).folder


@pytest.fixture(scope="module")
def expected(real_folder):
    model = transformers.OwlViTForObjectDetection.from_pretrained(real_folder)
    processor = transformers.OwlViTProcessor(
        transformers.OwlViTImageProcessor.from_pretrained(real_folder),
        transformers.CLIPTokenizer.from_pretrained(real_folder, pad_token="!", model_max_length=16),
    )
    rgb = read_picture(COFFEE)
    boxes, logits = by_transformers(model, processor, rgb, QUERIES)
    return clipped(boxes, rgb), logits


@pytest.fixture(scope="module")
def int8(real_folder):
    return load_open_detector(Settings(runtime="openvino"))


@pytest.fixture
def tiny_folder(tmp_path):
    return save_tiny_owl(tmp_path, "OwlViT")[2]


def test_the_reference_gives_the_boxes_and_logits_of_transformers(expected):
    detector = load_open_detector(REFERENCE)
    scan = detector.scan(read_picture(COFFEE))
    assert detector.runtime == "torch-float32"
    # The two resize a picture with different libraries, a grey level apart.
    assert np.abs(scan.boxes - expected[0]).mean() < 0.2
    assert np.abs(scan.logits(detector.embed_queries(QUERIES)) - expected[1]).mean() < 0.02


def test_int8_finds_what_transformers_finds(int8, expected):
    scan = int8.scan(read_picture(COFFEE))
    assert int8.runtime == "openvino-int8"
    for ours, theirs in zip(scan.logits(int8.embed_queries(QUERIES)), expected[1], strict=True):
        assert sigmoid(theirs.max()) > 0.1
        assert iou(Box(*scan.boxes[ours.argmax()]), Box(*expected[0][theirs.argmax()])) > 0.9
        assert ours.max() == pytest.approx(theirs.max(), abs=0.3)


def test_a_warm_start_loads_neither_torch_nor_transformers(int8):
    script = """
import sys, numpy, zsoc_ros
from zsoc_ros.models.detectors.open_detector import load_open_detector
detector = load_open_detector(zsoc_ros.Settings(runtime="openvino", offline=True))
detector.scan(numpy.zeros((48, 64, 3), "uint8")).logits(detector.embed_queries(["a mug"]))
print("torch" in sys.modules, "transformers" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False False\n"


def test_the_default_models_run_where_transformers_refuses_torch(yolo_weights, real_folder):
    """As it does with a Jetson's, which is older than 2.6. It reads the version as done here."""
    script = """
import importlib.metadata, sys
version = importlib.metadata.version
importlib.metadata.version = lambda it: "2.5.0a0+nv24.8" if it == "torch" else version(it)
import transformers, zsoc_ros
from zsoc_ros.sources.pictures import read_picture
assert not transformers.is_torch_available()
finder = zsoc_ros.Finder(zsoc_ros.Settings(detector=sys.argv[1], device="cpu", runtime="torch"))
finder.set_target("saucer")
print([it.label for it in finder.find(read_picture(Path(sys.argv[2]))).accepted if it.localized])
try:
    zsoc_ros.Finder(zsoc_ros.Settings(detector="hf:" + sys.argv[3]))
except zsoc_ros.ZsocError as error:
    print(error)
"""
    command = [sys.executable, "-c", "from pathlib import Path" + script]
    found, refusal = subprocess.check_output(
        [*command, yolo_weights, COFFEE, real_folder], text=True
    ).splitlines()
    assert "saucer" in found
    assert "refuses torch" in refusal and "damaged" not in refusal


@pytest.mark.parametrize(
    ("settings", "files", "cause"),
    [
        ({"offline": True}, {}, "offline is set"),
        ({}, {}, "cannot get config.json"),
        ({}, {"prepared.json": "{}"}, "was prepared without"),
        ({}, {"hub/google--owlvit-base-patch32/config.json": "{"}, "config.json"),
    ],
)
def test_the_default_one_is_never_left_out_unasked(tmp_path, monkeypatch, settings, files, cause):
    def download(*_):
        raise ConnectionError("there is no network")

    monkeypatch.setattr("zsoc_ros.models.hub._download", download)
    monkeypatch.setattr("zsoc_ros.perception.engine.load_detector", lambda _: BlobDetector())
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    settings = Settings(model_dir=tmp_path, fixed_threshold=0.8, **settings)
    with pytest.raises(ZsocError, match=f"{cause}.*open_detector: none"):
        Finder(settings, encoder=ColourEncoder())
    chosen = Finder(replace(settings, open_detector="None"), encoder=ColourEncoder())
    assert chosen.open_detector is None


def test_texts_become_the_tokens_of_transformers_and_keep_their_end(real_folder):
    texts = ["A  Mug's 2nd\thandle", "cafe\u0301 crème", "消火器 🧯", "", "very " * 40 + "long"]
    theirs = transformers.CLIPTokenizer.from_pretrained(real_folder, pad_token="!")
    tokenize = OwlTokenizer(OwlCheckpoint.read(OWL_VIT, real_folder))
    padded = theirs(texts, padding="max_length", truncation=True, max_length=16)
    assert tokenize(texts).tolist() == padded["input_ids"]
    for row in tokenize(["bad \udcff byte", "a <|endoftext|> mug"]):
        assert np.flatnonzero(row == theirs.eos_token_id).tolist() == [np.flatnonzero(row)[-1]]


@pytest.mark.parametrize("runtime", ["torch", "openvino"])
@pytest.mark.parametrize("family", ["OwlViT", "Owlv2"])
def test_each_family_fits_a_picture_to_its_square_as_transformers_does(tmp_path, family, runtime):
    model, processor, folder = save_tiny_owl(tmp_path, family)
    settings = Settings(device="cpu", runtime=runtime, cache_dir=tmp_path)
    detector = load_open_detector(replace(settings, open_detector=folder))
    for size in ((128, 64), (64, 128)):
        rgb = np.array(Image.fromarray(read_picture(COFFEE)).resize((4, 4)).resize(size))
        boxes, logits = by_transformers(model, processor, rgb, ["mug", "spoon"])
        boxes = clipped(boxes, rgb)
        inside = (boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= 1
        assert inside.all() == (family == "OwlViT")
        scan = detector.scan(rgb)
        assert scan.boxes == pytest.approx(boxes[inside], abs=1)
        queries = detector.embed_queries(["mug", "spoon"])
        assert scan.logits(queries) == pytest.approx(logits[:, inside], abs=0.1)
    sliver = detector.scan(np.zeros((1, 900, 3), np.uint8))
    assert sliver.logits(queries).shape == (2, len(sliver.boxes))
    assert (sliver.boxes <= (900, 1, 900, 1)).all()


@pytest.mark.parametrize("runtime", ["torch", "openvino"])
def test_threads_get_their_own_answers(tiny_folder, tmp_path, runtime):
    settings = Settings(device="cpu", runtime=runtime, cache_dir=tmp_path)
    shared, alone = (
        load_open_detector(replace(settings, open_detector=tiny_folder)) for _ in range(2)
    )

    def ask(detector, number):
        scan = detector.scan(np.full((40, 50, 3), 8 * number, np.uint8))
        return scan.logits(detector.embed_queries([f"thing {number}", "mug"]))

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(ask, [shared] * 24, range(24)))
    assert np.allclose(answers, [ask(alone, number) for number in range(24)], atol=1e-4)


def test_a_known_query_runs_no_network(tiny_folder, monkeypatch):
    detector = load_open_detector(replace(REFERENCE, open_detector=tiny_folder))
    first = detector.embed_queries(["mug", "cup"])
    monkeypatch.setattr("zsoc_ros.models.detectors.torch_owl.TorchTowers.text", None)
    assert (detector.embed_queries(["cup", "mug", "cup"]) == first[[1, 0, 1]]).all()


def test_the_fingerprint_follows_the_content(tiny_folder, tmp_path):
    folders = tiny_folder, shutil.copytree(tiny_folder, tmp_path / "copy")
    own, copy, other = (
        load_open_detector(replace(REFERENCE, open_detector=folder)).fingerprint
        for folder in (*folders, save_tiny_owl(tmp_path, "Owlv2")[2])
    )
    assert own == copy != other


@pytest.mark.parametrize(
    ("file", "content", "advice"),
    [
        ("config.json", '{"model_type": "detr"}', "is no OWL-ViT or OWLv2"),
        ("config.json", "[]", "is no OWL-ViT or OWLv2"),
        ("preprocessor_config.json", "{}", "needs image_mean"),
        ("model.safetensors", "half a file", "if a file is damaged"),
        ("vocab.json", "{}", "cannot read vocab.json"),
        ("merges.txt", None, "lacks merges.txt"),
    ],
)
def test_a_wrong_folder_is_refused_in_one_line(tiny_folder, file, content, advice):
    (tiny_folder / file).unlink()
    if content:
        (tiny_folder / file).write_text(content)
    with pytest.raises(ZsocError, match=advice) as refusal:
        load_open_detector(replace(REFERENCE, open_detector=tiny_folder))
    assert "\n" not in str(refusal.value) and "open_detector: none" in str(refusal.value)


def test_weights_without_the_heads_are_refused(tiny_folder):
    path = tiny_folder / "model.safetensors"
    kept = {name: it.clone() for name, it in load_file(path).items() if "box_head" not in name}
    save_file(kept, path)
    with pytest.raises(ZsocError, match="lacks box_head"):
        load_open_detector(replace(REFERENCE, open_detector=tiny_folder))


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("/no/such/owl", "is not a folder"),
        ("an owl", "neither a folder nor a hub"),
        ("google/owlv2-base-patch16", "zsoc prepare"),
        ("other/detr", "is no OWL-ViT or OWLv2"),
    ],
)
def test_a_wrong_name_is_refused_before_any_weights_are_fetched(tmp_path, name, advice):
    (tmp_path / "hub/other--detr").mkdir(parents=True)
    (tmp_path / "hub/other--detr/config.json").write_text('{"model_type": "detr"}')
    with pytest.raises(ZsocError, match=advice):
        find_open_detector(replace(REFERENCE, open_detector=name, offline=True, model_dir=tmp_path))
