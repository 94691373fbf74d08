"""What the first release stored with its default, SigLIP, keeps that model under `model: auto`."""

import json
import os
import shutil
from pathlib import Path

import pytest
from support.fakes import ColourEncoder, fake_finder

from zsoc_ros import Finder, Settings
from zsoc_ros.core.targets import ExampleRequest
from zsoc_ros.installation.preparation import write_manifest
from zsoc_ros.models import calibration
from zsoc_ros.models.fingerprints import DEFAULT_FINGERPRINT, EARLIER_FINGERPRINT
from zsoc_ros.perception.default_model import with_model
from zsoc_ros.settings import DEFAULT_MODEL, EARLIER_MODEL
from zsoc_ros.sources.pictures import read_picture
from zsoc_ros.sources.user_files import read_targets
from zsoc_ros.support import folders
from zsoc_ros.targets.examples import ExampleTargetMaker
from zsoc_ros.targets.lexicon import Lexicon
from zsoc_ros.targets.saved import SavedTargets, taught_under
from zsoc_ros.thresholds import weights_file

V1, V2 = (Path(__file__).parent / "stored" / name for name in ("v1", "v2"))
# As the first release shipped them, and as its zsoc calibrate wrote them.
CALIBRATION = calibration.SHIPPED_DIR / f"{EARLIER_FINGERPRINT}-55969408.json"
THRESHOLDS = weights_file.SHIPPED_DIR / f"{EARLIER_FINGERPRINT}.safetensors"


def chosen(*, prepares=False, **settings):
    return with_model(Settings(**settings), prepares=prepares).model


def download(model, model_dir):
    folder = model_dir / "hub" / model.replace("/", "--")
    folder.mkdir(parents=True)
    for name in ("config.json", "preprocessor_config.json", "tokenizer.json", "model.safetensors"):
        (folder / name).write_text('{"model_type": "siglip"}')


@pytest.fixture
def model_dir(tmp_path, monkeypatch):
    """On a machine whose shared cache has no model."""
    monkeypatch.setattr("zsoc_ros.models.hub._in_shared_cache", lambda *_: None)
    return tmp_path


def test_a_new_user_gets_siglip_2_and_no_warning(model_dir, caplog, real_encoder):
    assert real_encoder.fingerprint == DEFAULT_FINGERPRINT
    for more in ({}, {"offline": True}, {"fixed_threshold": 0.04}, {"model": "Auto"}):
        assert chosen(model_dir=model_dir, **more) == DEFAULT_MODEL
    assert not caplog.text


def test_a_model_that_is_named_is_taken(caplog):
    old = {"calibration": CALIBRATION, "targets_file": V1 / "targets.yaml"}
    assert chosen(model=DEFAULT_MODEL, **old) == DEFAULT_MODEL
    assert chosen(model=EARLIER_MODEL, **old) == EARLIER_MODEL
    assert not caplog.text


def test_a_calibration_keeps_its_model(monkeypatch, caplog):
    encoder = ColourEncoder()
    encoder.fingerprint, asked = EARLIER_FINGERPRINT, []
    monkeypatch.setattr(
        "zsoc_ros.perception.engine.load_encoder", lambda it: asked.append(it.model) or encoder
    )
    finder = Finder(settings := Settings(calibration=CALIBRATION, detector="none"))
    finder.retune(settings)
    assert asked == [finder.settings.model] == [EARLIER_MODEL]
    assert finder.is_guarded
    assert f"{CALIBRATION} is for it" in caplog.text
    assert chosen(calibration=calibration.DEFAULT_CALIBRATION) == DEFAULT_MODEL


@pytest.mark.parametrize(
    ("file", "path_of"),
    [(CALIBRATION, calibration.default_path), (THRESHOLDS, folders.threshold_weights)],
)
def test_what_was_fitted_keeps_its_model_until_it_is_fitted_again(
    file, path_of, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    (own := path_of(EARLIER_FINGERPRINT, Settings())).parent.mkdir(parents=True)
    shutil.copy(file, own)
    assert chosen() == chosen(model_dir=tmp_path / "robot", prepares=True) == EARLIER_MODEL
    path_of(DEFAULT_FINGERPRINT, Settings()).touch()
    assert chosen() == DEFAULT_MODEL


def test_a_fixed_threshold_keeps_siglip_where_that_has_been_used(model_dir):
    for model in (EARLIER_MODEL, DEFAULT_MODEL):
        download(model, model_dir)
    assert chosen(model_dir=model_dir, fixed_threshold=0.04) == EARLIER_MODEL
    assert chosen(model_dir=model_dir) == DEFAULT_MODEL


def test_a_robot_keeps_the_model_that_it_has_until_it_is_prepared_again(model_dir):
    download(EARLIER_MODEL, model_dir)
    assert chosen(model_dir=model_dir, offline=True) == EARLIER_MODEL
    write_manifest(model_dir)
    assert chosen(model_dir=model_dir) == EARLIER_MODEL
    assert chosen(model_dir=model_dir, prepares=True, offline=True) == EARLIER_MODEL
    assert chosen(model_dir=model_dir, prepares=True) == DEFAULT_MODEL
    download(DEFAULT_MODEL, model_dir)
    assert chosen(model_dir=model_dir) == DEFAULT_MODEL


def test_such_a_robot_has_no_lexicon_to_embed():
    encoder = ColourEncoder()
    encoder.fingerprint = EARLIER_FINGERPRINT
    assert Lexicon(encoder, Settings()).vectors.shape[1] == 768
    assert not encoder.texts


def test_distances_keep_their_model(tmp_path, caplog):
    assert chosen(targets_file=V2 / "targets.yaml") == DEFAULT_MODEL
    assert [it.label for it in read_targets(V2 / "targets.yaml")] == ["fire extinguisher", "part"]
    file = tmp_path / "targets.yaml"
    file.write_text("targets: [mug, {label: part, examples: a.png}]")
    assert chosen(targets_file=file) == DEFAULT_MODEL
    file.write_text("model: own/clip\ntargets: [{label: part, examples: a.png, distance: 0.5}]")
    assert chosen(targets_file=file) == "own/clip"
    assert not caplog.text
    assert chosen(targets_file=file, model=DEFAULT_MODEL) == DEFAULT_MODEL
    assert "are for own/clip, not for" in caplog.text
    assert chosen(targets_file=V1 / "targets.yaml") == EARLIER_MODEL


def test_each_model_has_its_own_default_distance():
    def distance(fingerprint):
        encoder = ColourEncoder()
        encoder.fingerprint = fingerprint
        return ExampleTargetMaker(None, encoder).make(request).distance

    request = ExampleRequest.checked("part", [read_picture(V1 / "part.png")])
    assert distance(DEFAULT_FINGERPRINT) < distance(EARLIER_FINGERPRINT) == 0.6


def restored(name, fingerprint, folder):
    path, encoder = Path(shutil.copy(V1 / "siglip" / name, folder)), ColourEncoder()
    encoder.fingerprint = fingerprint
    return fake_finder(encoder).read_saved(SavedTargets(path, fingerprint, []))


def test_saved_labels_go_on_under_the_new_model(tmp_path):
    assert not taught_under(V1 / "siglip/named_targets.json")
    (mug,) = restored("named_targets.json", DEFAULT_FINGERPRINT, tmp_path)
    assert (mug.label, mug.negatives, mug.min_score) == ("mug", ("bowl", "vase"), 0.95)


def test_saved_examples_keep_their_model(tmp_path):
    taught = taught_under(V1 / "siglip/taught_targets.json")
    assert with_model(Settings(), taught_under=taught).model == EARLIER_MODEL
    _, part = restored("taught_targets.json", taught, tmp_path)
    assert (part.vectors.shape, part.distance) == ((1, 3, 768), 0.5)
    # Nor does an old calibration take the model from under examples of the new one.
    settings = Settings(calibration=CALIBRATION)
    assert with_model(settings, taught_under=DEFAULT_FINGERPRINT).model == DEFAULT_MODEL


@pytest.mark.needs_ros
def test_a_node_that_lacks_its_examples_model_says_so_and_leaves_them(tmp_path):
    nodes = pytest.importorskip("support.nodes", reason="needs ROS")
    path = tmp_path / f"targets/{os.environ['ROS_DOMAIN_ID']}.upgraded.zsoc.json"
    path.parent.mkdir()
    shutil.copy(V1 / "siglip/taught_targets.json", path)
    options = {"persist_targets": True, "cache_dir": str(tmp_path), "detector": "none"}
    options |= {"model_dir": str(tmp_path), "offline": True, "autostart": False}
    with nodes.running_node(real=True, namespace="/upgraded", **options) as node:
        assert not node.transition("configure")
        assert "since the saved targets were taught with it" in node.log
        assert f"cannot get config.json of {EARLIER_MODEL}" in node.log
    assert len(json.loads(path.read_text())["targets"]) == 2
