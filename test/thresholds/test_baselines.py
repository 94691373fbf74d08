import numpy as np
import pytest
from support.clusters import clouds

from zsoc_ros.thresholds.benchmark.corruptions import CORRUPTIONS, corrupt
from zsoc_ros.thresholds.benchmark.curve_calibrations import calibrated
from zsoc_ros.thresholds.benchmark.metrics import mae_comb, true_curves
from zsoc_ros.thresholds.benchmark.options import CLUSTERINGS, CURVE_CALIBRATIONS
from zsoc_ros.thresholds.benchmark.pseudo_labels import PseudoLabeller


@pytest.mark.parametrize("name", CURVE_CALIBRATIONS)
def test_a_calibration_moves_the_training_curve_to_its_target(name):
    training, target = (true_curves(clouds(60, 4, spread, size=12)) for spread in (0.5, 0.7))
    assert mae_comb(calibrated(name, training, target), target) < 0.7 * mae_comb(training, target)


@pytest.mark.parametrize("name", CLUSTERINGS)
def test_a_clustering_recovers_plain_classes(name):
    test = clouds(8, 12, spread=0.5, seed=1)
    estimated = PseudoLabeller(name, clouds(8, 12), seed=0).curves(test)
    assert mae_comb(estimated, true_curves(test)) < 0.03


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_a_corruption_repeats_and_leaves_the_picture_recognisable(name):
    rgb = np.random.default_rng(0).integers(256, size=(8, 8, 3), dtype=np.uint8)
    rgb = rgb.repeat(16, axis=0).repeat(16, axis=1)
    changed = corrupt(rgb, name)
    assert np.array_equal(changed, corrupt(rgb, name))
    assert 0.7 < np.corrcoef(rgb.ravel(), changed.ravel())[0, 1] < 0.99
