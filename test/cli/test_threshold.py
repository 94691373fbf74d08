import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import pdist
from support.bags import filmed, write_bag
from support.class_folders import use_encoder
from support.clusters import PixelEncoder, clouds, paint_clouds, save_clouds, train_briefly
from support.fakes import ColourEncoder, fake_finder, scene

from zsoc_ros.thresholds import source_embedder
from zsoc_ros.thresholds.embeddings_file import Embeddings


@pytest.fixture
def folder(tmp_path, monkeypatch):
    use_encoder(PixelEncoder(), monkeypatch.setattr)
    return paint_clouds(tmp_path / "things", clouds())


def test_the_distance_holds_for_the_saved_vectors(zsoc, folder, tmp_path):
    (folder / "cut.png").write_bytes(b"\x89PNG")
    saved = tmp_path / "saved.npz"
    status, out, err = zsoc(
        "threshold", folder, "--tpr", "80%", "--save-embeddings", saved, "--json"
    )
    found = json.loads(out)
    assert (status, list(found)) == (0, ["distance", "estimated_tpr", "estimated_tnr", "method"])
    assert "cut.png" in err
    with np.load(saved) as file:
        paths, vectors = file["paths"], file["vectors"]
    assert sorted(map(Path, paths)) == sorted(folder.glob("*/*.png"))
    same = pdist([[int(Path(each).parent.name[5:])] for each in paths]) == 0
    assert np.mean(pdist(vectors)[same] < found["distance"]) == pytest.approx(0.8, abs=0.05)
    assert json.loads(zsoc("threshold", saved, "--tpr", 0.8, "--json")[1]) == found
    assert "TNR 99.00%, by clusters from 96" in zsoc("threshold", saved, "--tnr", "0,99")[1]


def test_a_picture_over_the_limit_is_skipped(zsoc, folder, tmp_path, monkeypatch):
    monkeypatch.setattr("zsoc_ros.sources.embedding.MAX_PICTURE_BYTES", 100_000)
    huge = tmp_path / "huge.png"
    huge.write_bytes(min(folder.glob("*/*.png")).read_bytes() + bytes(100_000))
    status, _, errors = zsoc("threshold", folder, huge, "--tpr", "0.8")
    assert status == 0
    assert "huge.png" in errors


def test_weights_for_another_model_are_trained_and_then_found(zsoc, folder, tmp_path, monkeypatch):
    train_briefly(monkeypatch, steps=4)
    models = ("--model-dir", tmp_path / "models")
    status, out, _ = zsoc("calibrate", folder, "--thresholds", *models, "--json")
    assert status == 0
    assert json.loads(out)["command"].startswith("zsoc calibrate things --thresholds")
    assert "by neighbours" in zsoc("threshold", folder, "--tpr", 0.8, *models)[1]
    assert (
        "by opengcn" in zsoc("threshold", folder, "--tpr", 0.8, "--method", "opengcn", *models)[1]
    )


def test_a_bag_counts_objects_and_not_frames(zsoc, tmp_path, monkeypatch):
    use_encoder(ColourEncoder(), monkeypatch.setattr)
    monkeypatch.setattr(source_embedder, "Finder", lambda _: fake_finder())
    frames = [
        scene(("mug", (10 + step, 20, 40 + step, 60)), ("apple", (100, 70, 150, 110)))
        for step in range(45)
    ]
    bag, saved = write_bag(tmp_path / "run", filmed(frames)), tmp_path / "saved.npz"
    status, _, err = zsoc("threshold", bag, "--tpr", 0.8, "--save-embeddings", saved)
    assert status == 2
    assert "there are 2;" in err
    assert len(Embeddings.load(saved).vectors) == 2

    Image.fromarray(frames[0]).save(tmp_path / "scene.png")
    _, _, err = zsoc("threshold", tmp_path / "scene.png", "--tpr", 0.8, "--boxes")
    assert "there are 2;" in err


def test_a_track_gives_a_few_views_from_start_to_end():
    views = source_embedder._TrackSamples()
    for frame in range(3000):
        views.add(np.array([frame // 10]))
    assert [int(each[0]) for each in views.kept] == [0, 128, 256]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("things", "--tpr --tnr is required"),
        ("things --tpr 0.8 --tnr 0.9", "not allowed with"),
        ("things --tpr 80", "write 0.8 or 80%"),
        ("things --tpr 100%", "write 0.8 or 80%"),
        ("things --tnr nan", "write 0.8 or 80%"),
        ("things/class0 --tpr 0.8", "at least 40 different pictures or tracked objects"),
        ("things --tpr 0.8 --method opengcn", "zsoc calibrate --thresholds"),
        ("things --tpr 0.8 --save-embeddings things/class0/0.png", "name of a .npz file"),
        ("things --tpr 0.8 --every 2", "pictures have no times"),
        ("things own.npz --tpr 0.8", "comes alone"),
        ("own.npz --tpr 0.8 --method opengcn", "no fingerprint"),
        ("none.npz --tpr 0.8", "no such file"),
    ],
)
def test_bad_input_gets_one_line(zsoc, folder, monkeypatch, arguments, message):
    monkeypatch.chdir(folder.parent)
    save_clouds(folder.parent / "own.npz", clouds())
    status, out, err = zsoc("threshold", *arguments.split())
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert message in err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"embeddings": np.eye(50)}, "vectors"),
        ({"vectors": np.ones(50)}, "not a table"),
        ({"vectors": np.eye(50, 49)}, "row 49"),
        ({"vectors": np.eye(50), "groups": [1, 2]}, "groups has the shape"),
        ({"vectors": np.eye(50), "paths": [Path()] * 50}, "allow_pickle"),
        ({"vectors": np.eye(50), "format_version": 2}, "upgrade"),
    ],
)
def test_a_bad_file_of_embeddings_gets_one_line(zsoc, tmp_path, content, message):
    np.savez(tmp_path / "own.npz", **content)
    status, _, err = zsoc("threshold", tmp_path / "own.npz", "--tpr", 0.8)
    assert (status, len(err.splitlines())) == (2, 1)
    assert message in err
