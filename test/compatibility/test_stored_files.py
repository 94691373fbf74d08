"""Files as a release wrote them must open whole. Never rewrite one: add a folder for a version."""

import json
import shutil
from pathlib import Path

import pytest
from support.fakes import fake_finder, scene
from support.pinning import json_shape, missing, recorded

from zsoc_ros import Settings
from zsoc_ros.core.targets import TargetRequest
from zsoc_ros.geometry.rooms import read_rooms
from zsoc_ros.installation.preparation import read_manifest, refuse_damaged
from zsoc_ros.models import hub
from zsoc_ros.models.calibration import default_path, find_calibration
from zsoc_ros.settings import changed
from zsoc_ros.sources.user_files import read_parameters, read_targets
from zsoc_ros.targets.negatives import SavedAnswers
from zsoc_ros.targets.saved import SavedTargets
from zsoc_ros.thresholds.embeddings_file import Embeddings
from zsoc_ros.thresholds.weights_file import find_threshold_weights

V1 = Path(__file__).parent / "stored" / "v1"
# Through the folder, so that the files' names are held too.
SETTINGS = Settings(model_dir=V1 / "model_dir", offline=True)


def test_a_calibration():
    found = find_calibration("colours", SETTINGS)
    assert (found.model, found.fixed_threshold, found.provenance) == ("own", 0.125, {"tasks": 10})
    space = found.guard.space
    arrays = [each.tolist() for each in (space.mean, space.axes, space.variances)]
    assert arrays == [[0.5, 0.25], [[0, 1]], [2, 0.125]]
    written = json.loads(default_path("colours", SETTINGS).read_text())["guard"]["weights"]
    assert found.guard.weights.items() >= written.items()


def test_rooms():
    assert read_rooms(V1 / "rooms.yaml").polygons["Küche"].tolist() == [[0, 0], [4, 0], [4, 3.5]]


def test_threshold_weights():
    found = find_threshold_weights("colours", SETTINGS)
    assert (found.model, found.provenance) == ("own", {"seed": 3})
    assert found.networks["opengcn"]["head.bias"].tolist() == [1, 2]
    assert found.axes.tolist() == [[0, 1]]


def test_saved_negatives():
    saved = SavedAnswers(V1 / "model_dir" / "negatives")
    assert saved.load("coffee mug", "small") == ("bowl", "crème pot")


def test_a_prepared_folder():
    assert hub.fetch("some/clip", ["config.json"], SETTINGS).read_text() == "{}\n"
    assert len(read_manifest(V1 / "model_dir")) == 2
    refuse_damaged(V1 / "model_dir")


def test_a_targets_file():
    plain, tuned, taught = read_targets(V1 / "targets.yaml")
    assert plain == TargetRequest.checked("fire extinguisher")
    assert tuned == TargetRequest.checked("coffee mug", ["wine glass", "bowl"], 0.95)
    assert (taught.label, taught.distance, taught.pictures[0].shape) == ("part", 0.5, (48, 48, 3))


def test_a_parameter_file():
    assert changed(Settings(), read_parameters(V1 / "parameters.yaml")) == Settings(
        target="coffee mug",
        negatives=("wine glass", "bowl"),
        min_score=0.95,
        guard=False,
        image_transport="compressed",
        max_boxes=6,
    )


def test_a_nodes_saved_targets(tmp_path):
    # A copy, since one that does not open is moved aside.
    path, finder = Path(shutil.copy(V1 / "saved_targets.json", tmp_path)), fake_finder()
    finder.resume(finder.read_saved(SavedTargets(path, "colours", [TargetRequest("cucumber")])))
    named, taught = finder.targets
    assert (named.negatives, named.min_score, taught.distance) == (("bowl", "vase"), 0.25, 0.5)
    result = finder.find(scene(("apple", (10, 10, 40, 40)), ("mug", (100, 60, 140, 100))))
    assert (sorted(each.label for each in result.accepted), result.revision) == (["mug", "part"], 2)


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_memory(tmp_path, version):
    # A copy, since it is written to. The mug was taken away, and the map jumped after that.
    finder = fake_finder(memory_file=shutil.copy(V1.with_name(version) / "memory.db", tmp_path))
    memory = finder.memory()
    assert (memory.file.frame, memory.file.jumps().epoch) == ("map", 1)
    (apple,), (mug,) = finder.recall("apple"), finder.recall("mug")
    assert [(it.id, it.present) for it in (mug, apple)] == [("1", False), ("2", True)]
    assert apple.position == pytest.approx((3.1, -0.1, 0.45), abs=0.06)
    assert next(memory.file.track_numbers()) == 1001


def test_embeddings():
    found = vars(Embeddings.load(V1 / "embeddings.npz"))
    assert found | {"vectors": found["vectors"].tolist()} == {
        "vectors": [[1, 0], [0, 1]],
        "paths": ["a.jpg", "b.jpg"],
        "groups": ["1", "2"],
        "labels": ["mug", "bowl"],
        "fingerprint": "colours",
    }


@pytest.mark.parametrize("name", ["evaluate", "benchmark", "benchmark_thresholds"])
def test_a_report_has_only_keys_that_are_still_written(name):
    # Nothing here reads a report again, so it is users' programs that must open old and new alike.
    report = json.loads((V1 / "reports" / f"{name}.json").read_text())
    assert report["format_version"] == 1
    assert list(missing(json_shape(report), recorded(f"json/{name}"))) == []
