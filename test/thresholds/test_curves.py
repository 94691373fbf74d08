import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.metrics import silhouette_score
from support.clusters import clouds

from zsoc_ros.papers.thresholds.benchmark.report import scores
from zsoc_ros.papers.thresholds.labelled import mae_comb, true_curves
from zsoc_ros.thresholds.curves import GRID, Curves, distances
from zsoc_ros.thresholds.features import Hierarchy


def test_the_curves_count_pairs_as_defined():
    data = clouds(30, 9, spread=1.5)
    apart, same = pdist(data.vectors), pdist(data.labels[:, None]) == 0
    curves = true_curves(data)
    assert curves.tpr == pytest.approx([np.mean(apart[same] < d) for d in GRID], abs=2e-3)
    assert curves.tnr == pytest.approx([np.mean(apart[~same] >= d) for d in GRID], abs=2e-3)
    assert np.mean(apart[same] < curves.distance_for_tpr(0.8)) == pytest.approx(0.8, abs=0.01)
    assert np.mean(apart[~same] >= curves.distance_for_tnr(0.9)) == pytest.approx(0.9, abs=0.01)


def test_errors_against_a_curve_that_is_shifted():
    def ramps(start):
        return Curves(((GRID - start) / 0.5).clip(0, 1), ((1.5 - GRID) / 0.5).clip(0, 1))

    assert mae_comb(ramps(0.6), ramps(0.5)) == pytest.approx(0.1 / 2)
    found = scores(ramps(0.45), ramps(0.5))
    assert (found["tpr_at_80"], found["tpr_error_at_90"]) == pytest.approx((70, 10))
    assert found["tnr_error_at_80"] == pytest.approx(0)


def test_the_best_cut_has_the_silhouette_of_the_true_classes():
    data = clouds(3, 14)
    apart = distances(data.vectors @ data.vectors.T) * ~np.eye(42, dtype=bool)
    tree = Hierarchy(apart, "average")
    assert tree.counts[tree.silhouettes.argmax()] == 3
    assert tree.silhouettes.max() == pytest.approx(
        silhouette_score(data.vectors, data.labels), 1e-4
    )
