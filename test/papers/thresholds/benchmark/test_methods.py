import pytest
from support.clusters import clouds

from zsoc_ros.papers.thresholds.benchmark.methods import CLUSTERING_OF, PseudoLabeller, calibrated
from zsoc_ros.papers.thresholds.benchmark.options import CLUSTERINGS, CURVE_CALIBRATIONS
from zsoc_ros.papers.thresholds.labelled import mae_comb, true_curves


@pytest.mark.parametrize("name", CURVE_CALIBRATIONS)
def test_a_calibration_moves_the_training_curve_to_its_target(name):
    training, target = (true_curves(clouds(60, 4, spread, size=12)) for spread in (0.5, 0.7))
    assert mae_comb(calibrated(name, training, target), target) < 0.7 * mae_comb(training, target)


@pytest.mark.parametrize("name", CLUSTERINGS)
def test_a_clustering_recovers_plain_classes(name):
    test = clouds(8, 12, spread=0.5, seed=1)
    estimated = PseudoLabeller(CLUSTERING_OF[name], clouds(8, 12), seed=0).curves(test)
    assert mae_comb(estimated, true_curves(test)) < 0.03
