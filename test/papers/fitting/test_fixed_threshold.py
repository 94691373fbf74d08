import numpy as np
import pytest

from zsoc_ros.papers.fitting.job import fit_fixed_threshold


def tasks(seed, negative_mean=0.0, positive_mean=0.2, count=300):
    means = np.repeat([positive_mean, negative_mean], 50)
    return np.random.default_rng(seed).normal(means, 0.02, (count, 100)).astype(np.float32)


def test_the_middle_of_a_plateau_is_steadier_than_its_peak():
    fits = [fit_fixed_threshold([tasks(seed)], 50) for seed in range(6)]
    assert [fit.threshold for fit in fits] == pytest.approx([0.1] * 6, abs=0.001)
    assert np.ptp([fit.peak for fit in fits]) > 0.003
    # Half a point is lost where 1% of one side is wrong, 2.33 deviations from its mean.
    assert fits[0].plateau == pytest.approx((0.0466, 0.1534), abs=0.002)


def test_two_humps_do_not_give_the_valley_between_them():
    low, high = tasks(0, 0.0, 0.2), tasks(1, 0.5, 0.7)
    fit = fit_fixed_threshold([low, high], 50)
    assert fit.macro_f1 > fit.peak_macro_f1 - 0.5
    assert fit.plateau[1] - fit.plateau[0] < 0.2
