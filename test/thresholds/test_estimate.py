import shutil
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from safetensors.numpy import save_file
from support import clusters

from zsoc_ros import Settings
from zsoc_ros.core.arrays import unit
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.models.fingerprints import DEFAULT_FINGERPRINT
from zsoc_ros.papers.thresholds.labelled import true_curves
from zsoc_ros.support.folders import threshold_weights
from zsoc_ros.thresholds import DEFAULT, ESTIMATORS
from zsoc_ros.thresholds.estimate import choose_estimator
from zsoc_ros.thresholds.weights_file import SHIPPED_DIR, ThresholdWeights

SHIPPED = SHIPPED_DIR / f"{DEFAULT_FINGERPRINT}.safetensors"
clouds = partial(clusters.clouds, size=768)


def estimate(
    vectors, groups=None, *, fingerprint=SHIPPED.stem, settings=None, method=None, **rates
):
    estimator = choose_estimator(fingerprint, settings or Settings(), method)
    return estimator.threshold(vectors, groups, **{"tpr": 0.8} | rates)


@pytest.mark.parametrize("method", ESTIMATORS)
def test_each_method_finds_plain_classes_in_any_order(method):
    data = clouds(12, 10)
    found = estimate(data.vectors, method=method)
    assert (found.method, found.estimated_tpr) == (method, 0.8)
    assert true_curves(data).at(found.distance)[0] == pytest.approx(0.8, abs=0.06)
    assert estimate(data.vectors[::-1], method=method) == found
    strict = estimate(data.vectors, method=method, tpr=None, tnr=0.9)
    assert true_curves(data).at(strict.distance)[1] == pytest.approx(0.9, abs=0.02)


def test_a_long_track_and_copies_count_once():
    vectors = clouds().vectors
    alone = estimate(vectors).distance
    views = unit(vectors[0] + 0.008 * np.random.default_rng(0).standard_normal((300, 768)))
    together = np.concatenate([vectors, views])
    assert estimate(together, [*range(96), *[0] * 300]).distance == pytest.approx(alone, abs=0.005)
    assert estimate(together).distance < alone - 0.2
    assert estimate(np.tile(vectors, (3, 1))).distance == pytest.approx(alone, abs=0.005)


def test_the_frames_of_a_parked_robot_do_not_crowd_out_the_rest():
    vectors = clouds().vectors
    parked = np.concatenate([vectors, np.tile(vectors[0], (5000, 1))])
    assert estimate(parked).distance == pytest.approx(estimate(vectors).distance, abs=0.005)


def test_too_few_objects_are_refused_with_the_count():
    vectors = clouds().vectors
    for few, groups in (
        (vectors[:12], None),
        (vectors, clouds().labels),
        (np.tile(vectors[:12], (9, 1)), None),
    ):
        with pytest.raises(ZsocError, match=r"at least 40 .* there are 12;"):
            estimate(few, groups)
    with pytest.raises(ZsocError, match="not unit vectors"):
        estimate(vectors * np.nan)


def test_memory_does_not_grow_with_the_pairs(monkeypatch, tmp_path):
    monkeypatch.setattr("zsoc_ros.thresholds.estimate._MOST_SAMPLES", 1)
    vectors = clouds(100, 1000, size=32).vectors
    settings = Settings(model_dir=str(tmp_path))
    replace(ThresholdWeights.load(SHIPPED), axes=None).save(
        threshold_weights(SHIPPED.stem, settings)
    )
    tracemalloc.start()
    estimate(vectors, settings=settings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6


def test_the_default_needs_no_torch():
    code = (
        "import sys, numpy, zsoc_ros; from zsoc_ros.thresholds.estimate import choose_estimator;"
        f"estimator = choose_estimator('{SHIPPED.stem}', zsoc_ros.Settings());"
        "found = estimator.threshold(numpy.eye(50, 768), tpr=0.8);"
        f"assert found.method == '{DEFAULT}' and 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_another_model_never_gets_the_shipped_weights(tmp_path, caplog):
    vectors, settings = clouds().vectors, Settings(model_dir=str(tmp_path))
    assert estimate(vectors, fingerprint="other").method == "clusters"
    assert "zsoc calibrate --thresholds" in caplog.text
    with pytest.raises(ZsocError, match="has no threshold weights"):
        estimate(vectors, fingerprint="other", method="opengcn")
    (tmp_path / "thresholds").mkdir()
    shutil.copy(SHIPPED, threshold_weights("other", settings))
    with pytest.raises(ZsocError, match="is for other weights"):
        estimate(vectors, fingerprint="other", settings=settings)


def test_the_shipped_weights_are_small_and_saw_no_test_set():
    assert SHIPPED.stat().st_size < 5e6
    names = {each["name"] for each in ThresholdWeights.load(SHIPPED).provenance["datasets"]}
    assert names == {"cars", "imagenet"}


def test_a_bad_file_of_weights_is_refused(tmp_path):
    settings = Settings(model_dir=str(tmp_path))
    path, weights = threshold_weights(SHIPPED.stem, settings), ThresholdWeights.load(SHIPPED)

    def with_mean(mean):
        replace(weights, networks={DEFAULT: weights.networks[DEFAULT] | {"mean": mean}}).save(path)

    for spoil, message in (
        (lambda: with_mean(np.zeros(3)), "does not fit"),
        (lambda: with_mean(np.full(3, np.nan)), "is damaged"),
        (lambda: path.write_bytes(SHIPPED.read_bytes()[:-9]), "is damaged"),
        (lambda: save_file({}, path, {"format_version": "2"}), "upgrade zsoc_ros"),
    ):
        spoil()
        with pytest.raises(ZsocError, match=message):
            estimate(clouds().vectors, settings=settings)
